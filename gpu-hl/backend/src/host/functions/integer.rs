//! Operations on integers, and on `Bool` as a `u8`.
//!
//! In two's complement, most operations give the same bits for signed and unsigned operands. Those
//! are compiled only for the unsigned type of each size.

use super::{Arithmetic, Function, of_one, of_two};
use crate::ir::{BinaryOp, UnaryOp};

/// The loop for `$op` if its result depends on whether `Self` is signed, and otherwise `$rest`.
/// `$wide` holds any product.
macro_rules! by_sign {
    ($op:ident, $wide:ty, $rest:expr) => {
        match $op {
            BinaryOp::Div => of_two(|x: Self, y: Self| if y == 0 { 0 } else { x.wrapping_div(y) }),
            BinaryOp::Rem => of_two(|x: Self, y| x.checked_rem(y).unwrap_or(0)),
            BinaryOp::RemEuclid => of_two(|x: Self, y| x.checked_rem_euclid(y).unwrap_or(0)),
            BinaryOp::MulHigh => {
                of_two(|x: Self, y: Self| ((x as $wide * y as $wide) >> Self::BITS) as Self)
            }
            BinaryOp::Shr => of_two(|x: Self, y: Self| x.wrapping_shr(y as u32)),
            BinaryOp::Min => of_two(Self::min),
            BinaryOp::Max => of_two(Self::max),
            _ => $rest,
        }
    };
}

macro_rules! integers {
    ($($signed:ty: $signed_wide:ty, $unsigned:ty: $unsigned_wide:ty;)*) => {$(
        impl Arithmetic for $unsigned {
            fn unary(op: UnaryOp) -> Box<dyn Function> {
                match op {
                    UnaryOp::Neg => of_one(Self::wrapping_neg),
                    UnaryOp::Not => of_one(|x: Self| !x),
                    UnaryOp::Abs => of_one(|x: Self| x),
                    UnaryOp::ReverseBits => of_one(Self::reverse_bits),
                    UnaryOp::CountOnes => of_one(Self::count_ones),
                    UnaryOp::LeadingZeros => of_one(Self::leading_zeros),
                    UnaryOp::TrailingZeros => of_one(Self::trailing_zeros),
                    _ => unreachable!("{op:?} does not take an integer"),
                }
            }

            fn binary(op: BinaryOp) -> Box<dyn Function> {
                by_sign!(op, $unsigned_wide, match op {
                    BinaryOp::Add => of_two(Self::wrapping_add),
                    BinaryOp::Sub => of_two(Self::wrapping_sub),
                    BinaryOp::Mul => of_two(Self::wrapping_mul),
                    BinaryOp::And => of_two(|x: Self, y: Self| x & y),
                    BinaryOp::Or => of_two(|x: Self, y: Self| x | y),
                    BinaryOp::Xor => of_two(|x: Self, y: Self| x ^ y),
                    BinaryOp::Shl => of_two(|x: Self, y: Self| x.wrapping_shl(y as u32)),
                    _ => unreachable!("{op:?} does not take integers"),
                })
            }
        }

        impl Arithmetic for $signed {
            fn unary(op: UnaryOp) -> Box<dyn Function> {
                match op {
                    UnaryOp::Abs => of_one(Self::unsigned_abs),
                    _ => <$unsigned>::unary(op),
                }
            }

            fn binary(op: BinaryOp) -> Box<dyn Function> {
                by_sign!(op, $signed_wide, <$unsigned>::binary(op))
            }
        }
    )*};
}
integers! {
    i8: i16, u8: u16;
    i16: i32, u16: u32;
    i32: i64, u32: u64;
    i64: i128, u64: u128;
}
