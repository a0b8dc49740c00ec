//! Logarithms, and what is made of them.
//!
//! Each writes its argument as `(1 + f) 2^e`, with `1 + f` from 1/√2 to √2. The logarithm of that
//! is `2 atanh(s)`, where `s = f / (2 + f)`. For a special argument `e` is not finite, and that
//! gives the result.

use std::f64::consts::{self, FRAC_1_SQRT_2};

use super::format::power;
use super::pair::{LN_2, LOG2_E, LOG10_2, LOG10_E, Pair, Precise, split};
use crate::math::coefficients::{ATANH, ATANH_TAIL};
use crate::math::term::{Operand, Term};

const TWO_THIRDS: Precise = [2.0 / 3.0, 3.700_743_415_417_188e-17];

/// `e` and `f`.
fn reduce(x: Term<'_>) -> [Term<'_>; 2] {
    let parts = x.decompose(FRAC_1_SQRT_2);
    [parts.exponent, parts.mantissa - 1.0]
}

/// `ln(1 + f) - f + addend`. Since `2 s = f - s f`, the error of `s` reaches only the lesser terms.
fn tail<'a>(f: Term<'a>, addend: Term<'a>) -> Term<'a> {
    let s = f / (f + 2.0);
    let square = s * s;
    s.mul_add(square.mul_add(ATANH.estrin(square), -f), addend)
}

/// `ln(x) + correction`, for a correction of the size of a rounding error.
fn corrected_ln<'a>(x: Term<'a>, correction: Option<Term<'a>>) -> Term<'a> {
    let [e, f] = reduce(x);
    let [high, low] = split(LN_2, x);
    let small = correction.map_or_else(|| e * low, |correction| e.mul_add(low, correction));
    e.mul_add(high, f + tail(f, small))
}

pub(super) fn ln(x: Term<'_>) -> Term<'_> {
    corrected_ln(x, None)
}

pub(super) fn ln_1p(x: Term<'_>) -> Term<'_> {
    let sum = x + 1.0;
    let lost = (x - (sum - 1.0)) / sum;
    corrected_ln(sum, Some(lost.unless(lost.is_nan(), 0.0))).copysign(x)
}

/// `ln(1 + f) * factor + addend`, for a small addend.
fn scaled_ln_1p<'a>(f: Term<'a>, factor: Precise, addend: Term<'a>) -> Term<'a> {
    let [high, low] = split(factor, f);
    let small = tail(f, 0.0.like(f)).mul_add(factor[0], f.mul_add(low, addend));
    f.mul_add(high, small)
}

pub(super) fn log2(x: Term<'_>) -> Term<'_> {
    let [e, f] = reduce(x);
    e + scaled_ln_1p(f, LOG2_E, 0.0.like(x))
}

pub(super) fn log10(x: Term<'_>) -> Term<'_> {
    let [e, f] = reduce(x);
    let [high, low] = split(LOG10_2, x);
    e.mul_add(high, scaled_ln_1p(f, LOG10_E, e * low))
}

/// The logarithm of a positive, finite number, with about ten bits more than its type has.
pub(super) fn precise_ln(x: Term<'_>) -> Pair<'_> {
    let [e, f] = reduce(x);
    let reciprocal = 1.0 / (f + 2.0);
    let s = f * reciprocal;
    let s_low = (-s).mul_add(f, s.mul_add(-2.0, f)) * reciprocal;

    // 2 atanh(s) is 2 s + s³ (2/3 + ...), and its slope is 2 + 2 s² + 2 s⁴ + ...
    let square = Pair::product(s, s);
    let z = square.high;
    let two_thirds = Pair::constant(TWO_THIRDS, x);
    let rest = z.mul_add(ATANH_TAIL.estrin(z), two_thirds.low);
    let cubic = square * s * Pair::ordered_sum(two_thirds.high, rest);
    let slope = z.mul_add(z.mul_add(2.0, 2.0), 2.0);
    let series = Pair::ordered_sum(s + s, cubic.high);
    let series_low = s_low.mul_add(slope, series.low + cubic.low);

    let whole = Pair::constant(LN_2, x) * e;
    let sum = Pair::ordered_sum(whole.high, series.high);
    [sum.high, sum.low + (whole.low + series_low)].into()
}

/// The logarithm of `1 + excess`. Where 1 is lost beside the square of `x`, it is that of `2 x`.
fn area<'a>(x: Term<'a>, excess: Term<'a>) -> Term<'a> {
    let is_large = x.gt(power(28));
    let logarithm = ln_1p(excess.unless(is_large, x - 1.0));
    logarithm.unless(is_large, logarithm + consts::LN_2)
}

pub(super) fn asinh(x: Term<'_>) -> Term<'_> {
    let size = x.abs();
    let ratio = size / (x.mul_add(x, 1.0).sqrt() + 1.0);
    area(size, size.mul_add(ratio, size)).copysign(x)
}

pub(super) fn acosh(x: Term<'_>) -> Term<'_> {
    let above = x - 1.0;
    let root = above.mul_add(above, above + above).sqrt();
    area(x, above + root).unless(x.lt(1.0), f64::NAN)
}

pub(super) fn atanh(x: Term<'_>) -> Term<'_> {
    let size = x.abs();
    (0.5 * ln_1p((size + size) / (1.0 - size))).copysign(x)
}
