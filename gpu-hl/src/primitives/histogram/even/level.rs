//! The bounds of even bins, held without rounding.

use std::fmt;

use half::{bf16, f16};

pub(in super::super) use self::sealed::Bound;
use self::sealed::Sealed;

/// A number that can bound [even bins](crate::primitives::Bins::even): any integer or float, and
/// `i128` for a bound of 2^64.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither an integer nor a float")]
pub trait Level: Sealed {}

mod sealed {
    /// Two of one kind compare as their numbers do.
    #[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
    pub enum Bound {
        Integer(i128),
        Float(f64),
    }

    pub trait Sealed: Copy {
        fn value(self) -> Bound;
    }
}

macro_rules! levels {
    ($($kind:ident |$x:ident| $value:expr, $($type:ty)*;)*) => {$($(
        impl Level for $type {}
        impl Sealed for $type {
            fn value(self) -> Bound {
                let $x = self;
                Bound::$kind($value)
            }
        }
    )*)*};
}
levels! {
    Integer |x| x as i128, i8 u8 i16 u16 i32 u32 i64 u64 isize usize i128;
    Float |x| x.into(), f16 bf16 f32;
    Float |x| x, f64;
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}

impl Bound {
    /// The nearest `f64`.
    pub(super) fn to_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    /// The least integer that is no less, or the end of the range of `i128`.
    pub(super) fn ceil(self) -> i128 {
        match self {
            Self::Integer(integer) => integer,
            Self::Float(float) => float.ceil() as i128,
        }
    }

    /// Whether it is greater than `float`, which is one of its two neighbours in a type of floats.
    pub(super) fn exceeds(self, float: f64) -> bool {
        match self {
            // The neighbours of an integer are whole numbers.
            Self::Integer(integer) => integer > float as i128,
            Self::Float(own) => own > float,
        }
    }

    /// `(to - self) * factor` for a power of two, rounded once. `to` is no less, and has a value
    /// that this kind can hold.
    pub(super) fn distance(self, to: Self, factor: f64) -> f64 {
        match self {
            Self::Integer(integer) => to.ceil().abs_diff(integer) as f64 * factor,
            Self::Float(float) => to.to_f64() * factor - float * factor,
        }
    }

    /// An odd mantissa and an exponent of two whose product it is, or `None` for zero. It must be
    /// finite.
    pub(super) fn to_binary(self) -> Option<(i128, i32)> {
        let (mantissa, exponent) = match self {
            Self::Integer(integer) => (integer, 0),
            Self::Float(float) => {
                let digits = f64::MANTISSA_DIGITS as i32;
                let (fraction, exponent) = libm::frexp(float);
                (libm::ldexp(fraction, digits) as i128, exponent - digits)
            }
        };
        let zeros = mantissa.trailing_zeros();
        (mantissa != 0).then(|| (mantissa >> zeros, exponent + zeros as i32))
    }
}
