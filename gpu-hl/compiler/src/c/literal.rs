//! The values and types of number and character literals, as C gives them with a 64-bit `long`.

use super::types::Scalar;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Literal {
    /// The value lies in the type's range.
    Integer(i128, Scalar),
    /// The type holds the value exactly.
    Float(f64, Scalar),
    /// `I`, a `float complex`.
    ImaginaryUnit,
}

impl Literal {
    pub(super) fn scalar(self) -> Scalar {
        match self {
            Self::Integer(_, scalar) | Self::Float(_, scalar) => scalar,
            Self::ImaginaryUnit => Scalar::C32,
        }
    }
}

pub(super) fn number(spelling: &str) -> Result<Literal, String> {
    let text = spelling.to_ascii_lowercase();
    let parsed = match text.strip_prefix("0x") {
        Some(digits) if digits.contains(['.', 'p']) => float(digits, hexadecimal_float),
        Some(digits) => integer(digits, 16),
        None if text.contains(['.', 'e']) => float(&text, decimal_float),
        None if text.starts_with("0b") => integer(&text[2..], 2),
        None if text.starts_with('0') => integer(&text, 8),
        None => integer(&text, 10),
    };
    parsed.map_err(|why| format!("`{spelling}` {why}"))
}

const MALFORMED: &str = "is not a valid number";

fn integer(text: &str, radix: u32) -> Result<Literal, &'static str> {
    let (digits, suffix) = text.split_at(text.find(['u', 'l']).unwrap_or(text.len()));
    let well_formed = matches!(suffix, "" | "u" | "l" | "ll" | "ul" | "ull" | "lu" | "llu");
    if !well_formed || digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(MALFORMED);
    }
    let value = u64::from_str_radix(digits, radix).map_err(|_| "does not fit in 64 bits")?;
    let value = i128::from(value);
    let candidates: &[Scalar] = match (suffix.contains('u'), suffix.contains('l')) {
        (false, false) if radix == 10 => &[Scalar::I32, Scalar::I64],
        (false, false) => &[Scalar::I32, Scalar::U32, Scalar::I64],
        (false, true) => &[Scalar::I64],
        (true, false) => &[Scalar::U32],
        (true, true) => &[],
    };
    let narrowest = candidates.iter().find(|scalar| scalar.wrap(value) == value);
    Ok(Literal::Integer(value, *narrowest.unwrap_or(&Scalar::U64)))
}

fn float(text: &str, parse: fn(&str, Scalar) -> Option<f64>) -> Result<Literal, &'static str> {
    let (text, scalar) = match text.strip_suffix('f') {
        Some(text) => (text, Scalar::F32),
        None => (text.strip_suffix('l').unwrap_or(text), Scalar::F64),
    };
    parse(text, scalar)
        .map(|value| Literal::Float(value, scalar))
        .ok_or(MALFORMED)
}

/// Rounds straight to the literal's type: by way of `f64`, a `float` would round twice.
fn decimal_float(text: &str, scalar: Scalar) -> Option<f64> {
    match scalar {
        Scalar::F32 => text.parse::<f32>().ok().map(f64::from),
        _ => text.parse().ok(),
    }
}

fn hexadecimal_float(text: &str, scalar: Scalar) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0_u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if mantissa >> 64 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Digits this far down can only break a tie.
            mantissa |= u128::from(digit != 0);
            exponent += 4;
        }
    }

    let (precision, least_exponent) = if scalar == Scalar::F32 {
        (24, -149)
    } else {
        (53, -1074)
    };
    let width = i64::from(u128::BITS - mantissa.leading_zeros());
    let dropped = (width - precision)
        .max(least_exponent - exponent)
        .clamp(0, 100);
    if dropped > 0 {
        let odd = mantissa >> dropped & 1;
        mantissa = (mantissa + (1 << (dropped - 1)) - 1 + odd) >> dropped;
    }
    let value = libm::ldexp(
        mantissa as f64,
        (exponent + dropped).clamp(-4096, 4096) as i32,
    );
    Some(if scalar == Scalar::F32 {
        f64::from(value as f32)
    } else {
        value
    })
}

pub(super) fn character(spelling: &str) -> Result<Literal, String> {
    let code = |digits: &str, radix| {
        let valid = digits.chars().all(|c| c.is_digit(radix));
        u8::from_str_radix(digits, radix).ok().filter(|_| valid)
    };
    let byte = spelling[1..]
        .strip_suffix('\'')
        .and_then(|inner| match inner.as_bytes() {
            [b'\\'] => None,
            [byte] | [b'\\', byte @ (b'\\' | b'\'' | b'"' | b'?')] => Some(*byte),
            [b'\\', b'x', ..] => code(&inner[2..], 16),
            [b'\\', b'0'..=b'7', ..] if inner.len() <= 4 => code(&inner[1..], 8),
            // These stand for the codes 7 to 13, in this order.
            [b'\\', letter] => b"abtnvfr"
                .iter()
                .position(|l| l == letter)
                .map(|at| at as u8 + 7),
            _ => None,
        });
    match byte {
        Some(byte) => Ok(Literal::Integer(Scalar::I8.wrap(byte.into()), Scalar::I32)),
        None => Err("a character literal holds one ASCII character or one escape".to_owned()),
    }
}
