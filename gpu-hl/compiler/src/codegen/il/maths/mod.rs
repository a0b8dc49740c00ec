//! The maths functions in double precision, of which the hardware has none. Those of `f32` round
//! these.
//!
//! Polynomials are Taylor's, whose coefficients need no table. Each function computes its usual
//! case for every lane, and then replaces the result where an argument is special.

mod circular;
mod exact;
mod exponential;
mod pair;
mod special;

pub(super) use exact::fmod;

use super::double::Double;
use crate::ir::MathFn;

pub(super) fn function<'a>(function: MathFn, args: &[Double<'a>]) -> Double<'a> {
    let name = function.c_name();
    let x = args[0];
    let of_two = |body: fn(Double<'a>, Double<'a>) -> Double<'a>| {
        Double::call(name, [x, args[1]], |[x, y]| [body(x, y)])[0]
    };
    let body: fn(Double<'_>) -> Double<'_> = match function {
        MathFn::MulAdd => return x.mul_add(args[1], args[2]),
        MathFn::Atan2 => return circular::atan2(x, args[1]),
        MathFn::Pow => return of_two(exponential::pow),
        MathFn::Hypot => return of_two(exact::hypot),
        MathFn::Remainder => return of_two(exact::remainder),
        MathFn::NextAfter => return of_two(exact::next_after),
        MathFn::Logb => exact::logb,
        MathFn::Rsqrt => |x| x.peer(1.0) / x.sqrt(),
        MathFn::Exp => |x| exponential::exp(x.into(), 0),
        MathFn::Exp2 => |x| exponential::exp_in_base(x, exponential::LN_2),
        MathFn::Exp10 => |x| exponential::exp_in_base(x, exponential::LN_10),
        MathFn::ExpM1 => exponential::exp_m1,
        MathFn::Ln => |x| exponential::log(x, None),
        MathFn::Log2 => |x| exponential::log(x, Some(exponential::LOG2_E)),
        MathFn::Log10 => |x| exponential::log(x, Some(exponential::LOG10_E)),
        MathFn::Ln1p => exponential::ln_1p,
        MathFn::Cbrt => exponential::cbrt,
        MathFn::Sinh => exponential::sinh,
        MathFn::Cosh => exponential::cosh,
        MathFn::Tanh => exponential::tanh,
        MathFn::Asinh => exponential::asinh,
        MathFn::Acosh => exponential::acosh,
        MathFn::Atanh => exponential::atanh,
        MathFn::Sin => |x| circular::sin_cos(x)[0],
        MathFn::Cos => |x| circular::sin_cos(x)[1],
        MathFn::Tan => circular::tan,
        MathFn::Asin => |x| circular::atan2(x, circular::other_side(x)),
        MathFn::Acos => |x| circular::atan2(circular::other_side(x), x),
        MathFn::Atan => |x| circular::atan2(x, x.peer(1.0)),
        MathFn::Erf => |x| special::erf_erfc(x)[0],
        MathFn::Erfc => |x| special::erf_erfc(x)[1],
        MathFn::Gamma => special::gamma,
        MathFn::LnGamma => special::ln_gamma,
    };
    Double::call(name, [x], |[x]| [body(x)])[0]
}

/// The sum of `coefficient(n) x^n` for `n` below `terms`.
fn polynomial(x: Double<'_>, terms: u32, coefficient: impl Fn(u32) -> f64) -> Double<'_> {
    (0..terms - 1)
        .rev()
        .fold(x.peer(coefficient(terms - 1)), |sum, n| {
            sum.mul_add(x, coefficient(n))
        })
}

fn factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product()
}
