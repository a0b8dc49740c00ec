//! Operations on floats. Those that IEEE 754 does not pin down come from libm, so every machine
//! gives the same bits.

use libm::Libm;

use super::{Arithmetic, Function, of_one, of_three, of_two};
use crate::ir::{BinaryOp, MathFn, UnaryOp};

macro_rules! floats {
    ($($float:ident $math:ident),*) => {$(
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

        pub(super) fn $math(function: MathFn) -> Box<dyn Function> {
            type M = Libm<$float>;
            // Calling through a pointer costs little beside these functions, and lets them share
            // one loop.
            let one = |f: fn($float) -> $float| of_one(f);
            let two = |f: fn($float, $float) -> $float| of_two(f);
            match function {
                MathFn::Exp => one(M::exp),
                MathFn::Exp2 => one(M::exp2),
                // libm's `exp10f` can be 4 ULP out.
                MathFn::Exp10 => one(|x| libm::exp10(x.into()) as $float),
                MathFn::ExpM1 => one(M::expm1),
                MathFn::Ln => one(M::log),
                MathFn::Log2 => one(M::log2),
                MathFn::Log10 => one(M::log10),
                MathFn::Ln1p => one(M::log1p),
                MathFn::Logb => one(|x| match x {
                    0.0 => $float::NEG_INFINITY,
                    _ if x.is_finite() => M::ilogb(x) as $float,
                    _ => x.abs(),
                }),
                MathFn::Cbrt => one(M::cbrt),
                MathFn::Rsqrt => of_one(|x: $float| x.sqrt().recip()),
                MathFn::Sin => one(M::sin),
                MathFn::Cos => one(M::cos),
                MathFn::Tan => one(M::tan),
                MathFn::Asin => one(M::asin),
                MathFn::Acos => one(M::acos),
                MathFn::Atan => one(M::atan),
                MathFn::Sinh => one(M::sinh),
                MathFn::Cosh => one(M::cosh),
                MathFn::Tanh => one(M::tanh),
                MathFn::Asinh => one(M::asinh),
                // libm's gives a number for many negative arguments.
                MathFn::Acosh => one(|x| if x < 1.0 { $float::NAN } else { M::acosh(x) }),
                MathFn::Atanh => one(M::atanh),
                MathFn::Erf => one(M::erf),
                MathFn::Erfc => one(M::erfc),
                MathFn::Gamma => one(M::tgamma),
                MathFn::LnGamma => one(M::lgamma),
                MathFn::Pow => two(M::pow),
                MathFn::Atan2 => two(M::atan2),
                MathFn::Hypot => two(M::hypot),
                MathFn::Remainder => two(M::remainder),
                MathFn::NextAfter => two(M::nextafter),
                MathFn::MulAdd => of_three($float::mul_add),
                _ => unreachable!("the host lacks {function:?}"),
            }
        }
    )*};
}
floats!(f32 math_f32, f64 math_f64);
