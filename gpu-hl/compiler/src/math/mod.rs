//! The maths that gpu-hl writes itself, once, on the IR's builder. Snippets and Rust kernels get
//! from here what C's library does not have, and `library` stands in for C's on some devices.
//!
//! Every function takes `F32`s or `F64`s and computes in that type. `docs/numerics.md` states the
//! errors.

mod bessel;
mod coefficients;
pub mod complex;
pub mod elementary;
pub(crate) mod library;
mod normal;
mod polynomial;
mod term;
mod turns;

use self::term::Term;
use crate::ir::{Builder, Scalar, Value};

/// A constant of the float type `scalar`.
pub fn float(b: &mut Builder, scalar: Scalar, value: f64) -> Value {
    if scalar == Scalar::F32 {
        b.constant(value as f32)
    } else {
        b.constant(value)
    }
}

/// A function of one float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    ErfInv,
    ErfcInv,
    Erfcx,
    NormCdf,
    NormCdfInv,
    SinPi,
    CosPi,
    J0,
    J1,
    Y0,
    Y1,
    I0,
    I1,
}

impl Special {
    pub fn emit(self, b: &mut Builder, x: Value) -> Value {
        let [result] = Term::compute(b, [x], |[x]| [self.of(x)]);
        result
    }

    fn of(self, x: Term<'_>) -> Term<'_> {
        match self {
            Self::ErfInv => normal::erfinv(x),
            Self::ErfcInv => normal::erfcinv(x),
            Self::Erfcx => normal::erfcx(x),
            Self::NormCdf => normal::cdf(x),
            Self::NormCdfInv => normal::inverse_cdf(x),
            Self::SinPi => turns::sin_pi(x),
            Self::CosPi => turns::cos_pi(x),
            Self::J0 => bessel::j0(x),
            Self::J1 => bessel::j1(x),
            Self::Y0 => bessel::y0(x),
            Self::Y1 => bessel::y1(x),
            Self::I0 => bessel::i0(x),
            Self::I1 => bessel::i1(x),
        }
    }
}
