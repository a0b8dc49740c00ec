//! Operations on floats. IEEE 754 defines each of them, so every machine gives the same bits.

use libm::Libm;

use super::{Arithmetic, Function, of_one, of_two};
use crate::ir::{BinaryOp, UnaryOp};

macro_rules! floats {
    ($($float:ident),*) => {$(
        impl Arithmetic for $float {
            fn unary(op: UnaryOp) -> Box<dyn Function> {
                match op {
                    UnaryOp::Neg => of_one(|x: Self| -x),
                    UnaryOp::Abs => of_one(Self::abs),
                    UnaryOp::Sqrt => of_one(Self::sqrt),
                    UnaryOp::Floor => of_one(Self::floor),
                    UnaryOp::Ceil => of_one(Self::ceil),
                    UnaryOp::Trunc => of_one(Self::trunc),
                    UnaryOp::Round => of_one(Self::round),
                    UnaryOp::RoundTiesEven => of_one(Self::round_ties_even),
                    _ => unreachable!("{op:?} does not take a float"),
                }
            }

            fn binary(op: BinaryOp) -> Box<dyn Function> {
                match op {
                    BinaryOp::Add => of_two(|x: Self, y: Self| x + y),
                    BinaryOp::Sub => of_two(|x: Self, y: Self| x - y),
                    BinaryOp::Mul => of_two(|x: Self, y: Self| x * y),
                    BinaryOp::Div => of_two(|x: Self, y: Self| x / y),
                    BinaryOp::Rem => of_two(Libm::<Self>::fmod),
                    // Rust's own `min` and `max` leave the order of the zeros open.
                    BinaryOp::Min => of_two(|x: Self, y: Self| {
                        if (x < y) | y.is_nan() | ((x == y) & x.is_sign_negative()) { x } else { y }
                    }),
                    BinaryOp::Max => of_two(|x: Self, y: Self| {
                        if (x > y) | y.is_nan() | ((x == y) & x.is_sign_positive()) { x } else { y }
                    }),
                    BinaryOp::CopySign => of_two(Self::copysign),
                    BinaryOp::Ldexp => of_two(Libm::<Self>::ldexp),
                    _ => unreachable!("{op:?} does not take floats"),
                }
            }
        }
    )*};
}
floats!(f32, f64);
