//! Printing, in the form that C's `printf` gives on other devices.

use std::io::Write;

use super::Strand;
use crate::backend::host::code::Reg;
use crate::ir::{Constant, Scalar};

impl Strand {
    pub(super) fn print(&mut self, pieces: &[Box<str>], values: &[Reg]) {
        let mut text = String::new();
        for lane in self.active.runs().flatten() {
            text += &pieces[0];
            for (&value, piece) in values.iter().zip(&pieces[1..]) {
                text += &spell(Constant::from_bits(value.scalar, self.registers.lane(value, lane)));
                text += piece;
            }
        }
        // As with a driver's `printf`, a closed output is no failure of the kernel.
        let mut out = std::io::stdout().lock();
        _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    }
}

fn spell(value: Constant) -> String {
    match (value.scalar(), value.to_float()) {
        (Scalar::Bool, _) => (value.bits() != 0).to_string(),
        (Scalar::F32, Some(float)) => general(float, 9),
        (_, Some(float)) => general(float, 17),
        (_, None) => value.to_int().unwrap_or_default().to_string(),
    }
}

/// C's `%g`, with `digits` significant digits.
fn general(x: f64, digits: i32) -> String {
    let trim = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    let scientific = format!("{x:.*e}", digits as usize - 1);
    let Some((mantissa, Ok(exponent))) = scientific.split_once('e').map(|(m, e)| (m, e.parse::<i32>())) else {
        return scientific.to_lowercase();
    };
    match (-4..digits).contains(&exponent) {
        true => trim(&format!("{x:.*}", (digits - 1 - exponent) as usize)),
        false => format!("{}e{exponent:+03}", trim(mantissa)),
    }
}

#[test]
fn floats_are_spelt_as_in_c() {
    let floats = [0.1f32, -0.0, 100.0, 1e9, 123_456_792.0, 1.5e-5, 1.0 / 4096.0, f32::NAN, f32::NEG_INFINITY];
    let texts = ["0.100000001", "-0", "100", "1e+09", "123456792", "1.49999996e-05", "0.000244140625", "nan", "-inf"];
    assert_eq!(floats.map(|x| spell(x.into())), texts);
    assert_eq!(spell(f64::MAX.into()), "1.7976931348623157e+308");
}
