//! C's maths functions in plain arithmetic, for devices that have none or whose own are not
//! accurate enough. Lowering puts these formulas in place of the calls.
//!
//! They are written for a processor's vector registers. Each reduces its argument, evaluates one
//! short polynomial in the argument's own type, and has no table. Only rare arguments take a
//! branch. They need a fused multiply-add, but not subnormal numbers.

mod circular;
mod exact;
mod exponential;
mod format;
mod logarithm;
mod pair;
mod roots;
mod special;

use super::term::Term;
use crate::ir::{Builder, MathFn, Value};

/// Emits `function` of `args`. Of all maths functions, the formula calls only `MulAdd`.
pub(crate) fn emit(b: &mut Builder, function: MathFn, args: &[Value]) -> Value {
    let first_and_last = [args[0], args[args.len() - 1]];
    let [result] = Term::compute(b, first_and_last, |[x, y]| [formula(function, x, y)]);
    result
}

fn formula<'a>(function: MathFn, x: Term<'a>, y: Term<'a>) -> Term<'a> {
    match function {
        MathFn::Exp => exponential::exp(x),
        MathFn::Exp2 => exponential::exp2(x),
        MathFn::Exp10 => exponential::exp10(x),
        MathFn::ExpM1 => exponential::exp_m1(x),
        MathFn::Sinh => exponential::sinh(x),
        MathFn::Cosh => exponential::cosh(x),
        MathFn::Tanh => exponential::tanh(x),
        MathFn::Pow => exponential::pow(x, y),
        MathFn::Ln => logarithm::ln(x),
        MathFn::Log2 => logarithm::log2(x),
        MathFn::Log10 => logarithm::log10(x),
        MathFn::Ln1p => logarithm::ln_1p(x),
        MathFn::Asinh => logarithm::asinh(x),
        MathFn::Acosh => logarithm::acosh(x),
        MathFn::Atanh => logarithm::atanh(x),
        MathFn::Rsqrt => 1.0 / x.sqrt(),
        MathFn::Cbrt => roots::cbrt(x),
        MathFn::Hypot => roots::hypot(x, y),
        MathFn::Sin => circular::sin(x),
        MathFn::Cos => circular::cos(x),
        MathFn::Tan => circular::tan(x),
        MathFn::Asin => circular::asin(x),
        MathFn::Acos => circular::acos(x),
        MathFn::Atan => circular::atan(x),
        MathFn::Atan2 => circular::atan2(x, y),
        MathFn::Erf => special::erf(x),
        MathFn::Erfc => special::erfc(x),
        MathFn::Gamma => special::gamma(x),
        MathFn::LnGamma => special::ln_gamma(x),
        MathFn::Logb => exact::logb(x),
        MathFn::Remainder => exact::remainder(x, y),
        MathFn::NextAfter => exact::next_after(x, y),
        MathFn::MulAdd => unreachable!("every device has its own multiply-add"),
    }
}
