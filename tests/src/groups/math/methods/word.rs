//! Operands and results as 64 bits, so that one kind of buffer serves all types.

use std::fmt::Debug;

use gpu_hl::ir::MathFn;
use gpu_hl::lang::{Val, code};
use gpu_hl::prelude::*;

use super::super::reference::{Format, bound, error};

pub(super) trait Word: Data + Debug + PartialEq {
    fn from_word(word: u64) -> Self;
    fn to_word(self) -> u64;
    fn unpack(word: Val<u64>) -> Val<Self>;
    fn pack(value: Val<Self>) -> Val<u64>;

    fn agrees(self, expected: Self, _near: Option<MathFn>) -> bool {
        self == expected
    }
}

impl Word for bool {
    fn from_word(word: u64) -> Self {
        word != 0
    }

    fn to_word(self) -> u64 {
        self.into()
    }

    fn unpack(word: Val<u64>) -> Val<Self> {
        code!(word != 0)
    }

    fn pack(value: Val<Self>) -> Val<u64> {
        value.cast()
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Word for $type {
            fn from_word(word: u64) -> Self {
                word as Self
            }

            fn to_word(self) -> u64 {
                self as u64
            }

            fn unpack(word: Val<u64>) -> Val<Self> {
                word.cast()
            }

            fn pack(value: Val<Self>) -> Val<u64> {
                value.cast()
            }
        }
    )*};
}
integers!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize);

macro_rules! floats {
    ($($type:ty)*) => {$(
        impl Word for $type {
            fn from_word(word: u64) -> Self {
                Self::from_bits(word as _)
            }

            fn to_word(self) -> u64 {
                self.to_bits().into()
            }

            fn unpack(word: Val<u64>) -> Val<Self> {
                Val::from_bits(word.cast())
            }

            fn pack(value: Val<Self>) -> Val<u64> {
                value.to_bits().cast()
            }

            fn agrees(self, expected: Self, near: Option<MathFn>) -> bool {
                let Some(function) = near else {
                    return self.to_bits() == expected.to_bits() || self.is_nan() && expected.is_nan();
                };
                let allowed = match size_of::<Self>() {
                    2 => 1.0,
                    4 => bound(function).unwrap_or_default(),
                    // Rust's result is itself not correctly rounded.
                    _ => bound(function).unwrap_or_default() + 2.0,
                };
                error::<Self>(function, self.into(), expected.into()) <= allowed
            }
        }
    )*};
}
floats!(f16 bf16 f32 f64);

/// The 16-bit float nearest to `x`, ties to even. The `half` crate rounds an `f64` twice.
pub(super) fn nearest<H: Format + Word>(x: f64) -> H {
    let unit = libm::ldexp(
        H::EPSILON,
        libm::ilogb(x.abs().clamp(H::MIN_POSITIVE, H::MAX)),
    );
    let rounded = ((x / unit).round_ties_even() * unit) as f32;
    H::from_word(if H::MAX < 1e5 {
        f16::from_f32(rounded).to_word()
    } else {
        bf16::from_f32(rounded).to_word()
    })
}
