//! The digits of floats, as NumPy 2.3 and later choose them.
//!
//! A value gets the fewest digits that tell it from its neighbours in its own type, up to a
//! precision. All values of an array share a notation, and are padded so that their points line up.

use crate::{DType, bf16, f16};

/// The most decimals in an array, unless the format string says otherwise.
const PRECISION: usize = 8;
/// Magnitudes below this have an exponent.
const SMALL: f64 = 1e-4;
/// Nor does an array do without exponents if its magnitudes differ by more than this factor.
const WIDE_RANGE: f64 = 1e3;

/// How values of one real type are written.
#[derive(Clone, Copy)]
pub(super) struct Style {
    dtype: DType,
    /// The most decimals. Nothing for as many as are needed.
    precision: Option<usize>,
    /// Whether a value that is not negative has a `+`.
    has_plus: bool,
}

/// A finite value, in the parts that are lined up.
struct Digits {
    /// With the sign.
    whole: String,
    fraction: String,
    exponent: Option<i32>,
}

impl Digits {
    /// Takes apart what Rust prints.
    fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, ""));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        Self {
            whole: whole.into(),
            fraction: fraction.into(),
            exponent: exponent.parse().ok(),
        }
    }

    /// Such as `e+05`, with at least `width` characters after the `e`. It is empty without an
    /// exponent.
    fn suffix(&self, width: usize) -> String {
        self.exponent
            .map_or(String::new(), |exponent| format!("e{exponent:+0width$}"))
    }
}

impl Style {
    /// For the elements of an array.
    pub(super) fn new(dtype: DType, precision: Option<usize>) -> Self {
        Self {
            dtype,
            precision: precision.or(Some(PRECISION)),
            has_plus: false,
        }
    }

    /// The text of each value. All have the same width.
    pub(super) fn column(self, values: &[f64]) -> Vec<String> {
        let finite: Vec<f64> = values
            .iter()
            .copied()
            .filter(|value| value.is_finite())
            .collect();
        let is_scientific = self.needs_exponents(&finite);
        let mut digits: Vec<_> = finite
            .iter()
            .map(|&value| self.digits(value, is_scientific))
            .collect();
        let decimals = digits
            .iter()
            .map(|digits| digits.fraction.len())
            .max()
            .unwrap_or(0);
        let exponent_width = digits
            .iter()
            .map(|digits| digits.suffix(3).len().saturating_sub(1))
            .max()
            .unwrap_or(0);
        if is_scientific {
            // Before an exponent, a short fraction goes on with the value's true digits.
            for (digits, &value) in digits.iter_mut().zip(&finite) {
                if digits.fraction.len() < decimals {
                    *digits = Digits::parse(&self.signed(format!("{value:.decimals$e}")));
                }
            }
        }

        let mut digits = digits.iter();
        let mut word = |value: f64| {
            self.non_finite(value).unwrap_or_else(|| {
                let digits = digits.next().expect("each finite value has digits");
                let Digits {
                    whole, fraction, ..
                } = digits;
                format!(
                    "{whole}.{fraction:<decimals$}{}",
                    digits.suffix(exponent_width)
                )
            })
        };
        let words: Vec<_> = values.iter().map(|&value| word(value)).collect();
        let width = words.iter().map(String::len).max().unwrap_or(0);
        words.iter().map(|word| format!("{word:>width$}")).collect()
    }

    /// As [`column`](Self::column), for real and imaginary parts in turn.
    pub(super) fn complex_column(self, parts: &[f64]) -> Vec<String> {
        let every_other = |first| Vec::from_iter(parts.iter().copied().skip(first).step_by(2));
        let real = self.column(&every_other(0));
        let imaginary = Self {
            has_plus: true,
            ..self
        }
        .column(&every_other(1));
        let join = |(real, imaginary): (&String, &String)| {
            let (number, padding) = imaginary.split_at(imaginary.trim_end().len());
            format!("{real}{number}j{padding}")
        };
        real.iter().zip(&imaginary).map(join).collect()
    }

    fn needs_exponents(self, finite: &[f64]) -> bool {
        let magnitudes = || {
            finite
                .iter()
                .map(|value| value.abs())
                .filter(|&magnitude| magnitude != 0.0)
        };
        let greatest = magnitudes().fold(0.0, f64::max);
        let least = magnitudes().fold(f64::INFINITY, f64::min);
        greatest >= self.large().min(1e8)
            || least < self.round(SMALL)
            || self.round(greatest / least) > WIDE_RANGE
    }

    /// The magnitude from which a value's whole digits are not all significant.
    fn large(self) -> f64 {
        match self.dtype {
            DType::F16 | DType::BF16 => 1e3,
            DType::F32 => 1e6,
            _ => 1e16,
        }
    }

    /// The nearest value of the type.
    fn round(self, value: f64) -> f64 {
        match self.dtype {
            DType::F16 => f16::from_f64(value).into(),
            DType::BF16 => bf16::from_f64(value).into(),
            DType::F32 => (value as f32).into(),
            _ => value,
        }
    }

    /// The decimal with the fewest digits that is rounded to `value` in its type.
    fn shortest(self, value: f64) -> f64 {
        let parse = |text: String| text.parse().expect("Rust reads the floats that it prints");
        match self.dtype {
            DType::F64 => value,
            DType::F32 => parse(format!("{:e}", value as f32)),
            _ => (0..)
                .map(|decimals| parse(format!("{value:.decimals$e}")))
                .find(|&decimal| self.round(decimal) == value)
                .expect("enough digits give the value itself"),
        }
    }

    fn digits(self, value: f64, is_scientific: bool) -> Digits {
        let shortest = self.shortest(value);
        let shortest = if is_scientific {
            format!("{shortest:e}")
        } else {
            format!("{shortest}")
        };
        let needed = Digits::parse(&shortest).fraction.len();
        let decimals = self
            .precision
            .map_or(needed, |precision| precision.min(needed));
        let rounded = if is_scientific {
            format!("{value:.decimals$e}")
        } else {
            format!("{value:.decimals$}")
        };

        // Where two decimals are equally near, Rust's shortest is the greater and NumPy's the even
        // one.
        let is_exact = rounded
            .parse()
            .is_ok_and(|decimal| self.round(decimal) == value);
        let text = if is_exact || decimals < needed {
            rounded
        } else {
            shortest
        };
        let mut digits = Digits::parse(&self.signed(text));
        digits
            .fraction
            .truncate(digits.fraction.trim_end_matches('0').len());
        digits
    }

    fn signed(self, text: String) -> String {
        if self.has_plus && !text.starts_with('-') {
            format!("+{text}")
        } else {
            text
        }
    }

    fn non_finite(self, value: f64) -> Option<String> {
        (!value.is_finite()).then(|| self.signed(value.to_string().to_lowercase()))
    }

    /// A value by itself. One with neither a fraction nor an exponent ends in `whole_suffix`.
    fn scalar(self, value: f64, whole_suffix: &str) -> String {
        self.non_finite(value).unwrap_or_else(|| {
            let is_scientific = value != 0.0 && !(SMALL..self.large()).contains(&value.abs());
            let digits = self.digits(value, is_scientific);
            let Digits {
                whole, fraction, ..
            } = &digits;
            match (fraction.is_empty(), is_scientific) {
                (true, false) => format!("{whole}{whole_suffix}"),
                (true, true) => format!("{whole}{}", digits.suffix(3)),
                (false, _) => format!("{whole}.{fraction}{}", digits.suffix(3)),
            }
        })
    }
}

/// A tensor with no axes prints as a number does in Python.
pub(super) fn real_scalar(value: f64, dtype: DType, precision: Option<usize>) -> String {
    Style {
        dtype,
        precision,
        has_plus: false,
    }
    .scalar(value, ".0")
}

/// As [`real_scalar`]. `dtype` is that of the parts.
pub(super) fn complex_scalar(
    real: f64,
    imaginary: f64,
    dtype: DType,
    precision: Option<usize>,
) -> String {
    let style = Style {
        dtype,
        precision,
        has_plus: false,
    };
    if real == 0.0 && real.is_sign_positive() {
        return format!("{}j", style.scalar(imaginary, ""));
    }
    let signed = Style {
        has_plus: true,
        ..style
    };
    format!(
        "({}{}j)",
        style.scalar(real, ""),
        signed.scalar(imaginary, "")
    )
}
