//! Operations on floats.
//!
//! The hardware's `f32` takes subnormal numbers for zero, and its quotients and roots are not
//! rounded as IEEE 754 says. Those two are computed in double precision where there is any:
//! rounding twice then changes nothing.

use std::f32::consts::{LN_2, LOG2_E};

use super::convert::{narrow, to_half, widen};
use super::double::Double;
use super::long::Long;
use super::word::{SIGN, Word};
use crate::ir::{Approximation, BinaryOp, MathFn, UnaryOp};

/// The functions that `approximate` has.
pub(super) const APPROXIMATED: &[MathFn] = {
    use MathFn::{Cos, Exp, Exp2, Ln, Log2, Rsqrt, Sin};
    &[Rsqrt, Exp2, Exp, Log2, Ln, Sin, Cos]
};

/// The hardware's own form of a function of `f32`s, if it has one.
pub(super) fn approximate<'a>(approximation: Approximation, args: &[Word<'a>]) -> Option<Word<'a>> {
    let x = args[0];
    Some(match approximation {
        Approximation::Div => x.with("div_zeroop(infinity)", args[1]),
        Approximation::Sqrt => x.apply("sqrt_vec"),
        Approximation::Math(MathFn::Rsqrt) => x.apply("rsq_vec"),
        Approximation::Math(MathFn::Exp2) => x.apply("exp_vec"),
        Approximation::Math(MathFn::Exp) => x.with("mul_ieee", LOG2_E.to_bits()).apply("exp_vec"),
        Approximation::Math(MathFn::Log2) => x.apply("log_vec"),
        Approximation::Math(MathFn::Ln) => x.apply("log_vec").with("mul_ieee", LN_2.to_bits()),
        Approximation::Math(MathFn::Sin) => x.apply("sin_vec"),
        Approximation::Math(MathFn::Cos) => x.apply("cos_vec"),
        Approximation::Math(_) => return None,
    })
}

pub(super) fn unary_single(op: UnaryOp, x: Word<'_>) -> Word<'_> {
    match op {
        UnaryOp::Neg => x ^ SIGN,
        UnaryOp::Abs => x & !SIGN,
        UnaryOp::Sqrt => narrow(widen(x).sqrt()),
        UnaryOp::Floor => x.apply("round_neginf"),
        UnaryOp::Ceil => x.apply("round_plusinf"),
        UnaryOp::Trunc => x.apply("round_z"),
        UnaryOp::RoundTiesEven => x.apply("round_nearest"),
        // Adding a half would carry the float below it up to 1.
        UnaryOp::Round => x
            .with("add", x.peer(0.5f32.next_down().to_bits()).with_sign(x))
            .apply("round_z"),
        UnaryOp::FloatToHalf => to_half(x),
        _ => unreachable!("{op:?} is for integers"),
    }
}

pub(super) fn binary_single<'a>(op: BinaryOp, x: Word<'a>, y: Word<'a>) -> Word<'a> {
    match op {
        BinaryOp::Add => x.with("add", y),
        BinaryOp::Sub => x.with("sub", y),
        BinaryOp::Mul => x.with("mul_ieee", y),
        BinaryOp::Div => {
            let results = x.text.call("divide_f32", &[x, y], |args| {
                vec![narrow(widen(args[0]) / widen(args[1]))]
            });
            results[0]
        }
        BinaryOp::Rem => narrow(widen(x) % widen(y)),
        BinaryOp::Min | BinaryOp::Max => {
            let is_less = rank(x).lt(rank(y), true);
            let chosen = if op == BinaryOp::Min {
                y.unless(is_less, x)
            } else {
                x.unless(is_less, y)
            };
            chosen.unless(x.with("ne", x), y).unless(y.with("ne", y), x)
        }
        BinaryOp::CopySign => x.with_sign(y),
        BinaryOp::Ldexp => {
            // Three powers of two reach from the least float to the greatest.
            let mut left = y;
            (0..3).fold(x, |scaled, _| {
                let step = left.clamp(-126, 127);
                left = left - step;
                scaled.with("mul_ieee", (step + 127) << 23)
            })
        }
        BinaryOp::Eq => x.with("eq", y),
        BinaryOp::Ne => x.with("ne", y),
        BinaryOp::Lt => x.with("lt", y),
        BinaryOp::Le => y.with("ge", x),
        _ => unreachable!("{op:?} is for integers"),
    }
}

/// A signed integer that orders floats, with -0 below +0.
fn rank(x: Word<'_>) -> Word<'_> {
    x ^ x.is_negative() >> 1
}

pub(super) fn unary_double(op: UnaryOp, x: Double<'_>) -> Double<'_> {
    match op {
        UnaryOp::Neg => -x,
        UnaryOp::Abs => x.abs(),
        UnaryOp::Sqrt => x.sqrt(),
        UnaryOp::Floor => x.floor(),
        UnaryOp::Ceil => -(-x).floor(),
        UnaryOp::Trunc => x.trunc(),
        UnaryOp::RoundTiesEven => x.round_ties_even(),
        UnaryOp::Round => (x.abs() + 0.5f64.next_down()).floor().copysign(x),
        _ => unreachable!("{op:?} is not for doubles"),
    }
}

pub(super) fn binary_double<'a>(op: BinaryOp, x: Double<'a>, second: Long<'a>) -> Long<'a> {
    let y = Double::from(second);
    let result = match op {
        BinaryOp::Add => x + y,
        BinaryOp::Sub => x - y,
        BinaryOp::Mul => x * y,
        BinaryOp::Div => x / y,
        BinaryOp::Rem => x % y,
        BinaryOp::Min => y.unless(x.lt(y) | x.eq(y) & x.is_sign_negative() | y.is_nan(), x),
        BinaryOp::Max => y.unless(x.gt(y) | x.eq(y) & y.is_sign_negative() | y.is_nan(), x),
        BinaryOp::CopySign => x.copysign(y),
        BinaryOp::Ldexp => x.ldexp(second.low.clamp(-2200, 2200)),
        BinaryOp::Eq => return x.eq(y).into(),
        BinaryOp::Ne => return x.ne(y).into(),
        BinaryOp::Lt => return x.lt(y).into(),
        BinaryOp::Le => return y.ge(x).into(),
        _ => unreachable!("{op:?} is for integers"),
    };
    result.bits()
}
