//! What kernels print: how values are formatted, and getting it out of the C library's buffer,
//! where drivers leave it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::ir::{Constant, Scalar};

/// Whether any kernel of this process prints. Until one does, a wait has nothing more to do.
static PRINTS: AtomicBool = AtomicBool::new(false);

/// Notes that a kernel which prints was compiled, so that waits flush the C library's buffer.
pub fn expect_prints() {
    PRINTS.store(true, Relaxed);
}

pub(crate) fn has_prints() -> bool {
    PRINTS.load(Relaxed)
}

/// Called when some work is known to have ended.
pub(crate) fn flush() {
    if has_prints() {
        // SAFETY: a null stream stands for all that are open for writing.
        unsafe { libc::fflush(std::ptr::null_mut()) };
    }
}

/// `value` as C's `printf` writes it on other devices.
pub(crate) fn format_value(value: Constant) -> String {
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
        if text.contains('.') {
            text.trim_end_matches('0').trim_end_matches('.')
        } else {
            text
        }
        .to_owned()
    };
    let scientific = format!("{x:.*e}", digits as usize - 1);
    let Some((mantissa, Ok(exponent))) = scientific
        .split_once('e')
        .map(|(m, e)| (m, e.parse::<i32>()))
    else {
        return scientific.to_lowercase();
    };
    match (-4..digits).contains(&exponent) {
        true => trim(&format!("{x:.*}", (digits - 1 - exponent) as usize)),
        false => format!("{}e{exponent:+03}", trim(mantissa)),
    }
}

#[test]
fn floats_are_formatted_as_in_c() {
    let floats = [
        0.1f32,
        -0.0,
        100.0,
        1e9,
        123_456_792.0,
        1.5e-5,
        1.0 / 4096.0,
        f32::NAN,
        f32::NEG_INFINITY,
    ];
    let texts = [
        "0.100000001",
        "-0",
        "100",
        "1e+09",
        "123456792",
        "1.49999996e-05",
        "0.000244140625",
        "nan",
        "-inf",
    ];
    assert_eq!(floats.map(|x| format_value(x.into())), texts);
    assert_eq!(format_value(f64::MAX.into()), "1.7976931348623157e+308");
}
