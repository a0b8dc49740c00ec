//! Exponentials, logarithms, and what is made of them.

use std::f64::consts;

use super::pair::Pair;
use super::{factorial, polynomial};
use crate::codegen::il::double::{Double, power};

pub(super) const LN_2: [f64; 2] = [consts::LN_2, 2.319_046_813_846_299_6e-17];
pub(super) const LN_10: [f64; 2] = [consts::LN_10, -2.170_756_223_382_249_4e-16];
pub(super) const LOG2_E: [f64; 2] = [consts::LOG2_E, 2.035_527_374_093_103_3e-17];
pub(super) const LOG10_E: [f64; 2] = [consts::LOG10_E, 1.098_319_650_216_765e-17];
const THIRD: [f64; 2] = [1.0 / 3.0, 1.850_371_707_708_594e-17];

/// An exponential overflows or vanishes well before this.
const REACH: f64 = 1400.0;
/// From here on, e^-x is lost beside e^x, and 1 beside x squared.
const LARGE: [f64; 2] = [20.0, power(28)];

/// `p` and a whole `k` for which e^x is (1 + p) 2^k.
pub(super) fn exp_parts(x: Pair<'_>) -> [Double<'_>; 2] {
    Double::call("exp_parts", x.parts(), |[high, low]| {
        let low = low.unless(high.abs().gt(REACH), 0.0);
        let high = high.within(REACH);
        let k = (high * consts::LOG2_E).round_ties_even();
        let r = k.mul_add(-LN_2[0], high) + k.mul_add(-LN_2[1], low);
        [
            (r * r).mul_add(polynomial(r, 13, |n| factorial(n + 2).recip()), r),
            k,
        ]
    })
}

/// e^x, halved `halvings` times before it can overflow.
pub(super) fn exp(x: Pair<'_>, halvings: u32) -> Double<'_> {
    let [p, k] = exp_parts(x);
    (p + 1.0).ldexp(k.to_word() - halvings)
}

/// `ln_base` is the natural logarithm of the base.
pub(super) fn exp_in_base(x: Double<'_>, ln_base: [f64; 2]) -> Double<'_> {
    exp(Pair::from(x.within(REACH)).times(ln_base), 0)
}

pub(super) fn exp_m1(x: Double<'_>) -> Double<'_> {
    let [p, k] = exp_parts(x.into());
    let scale = x.peer(1.0).ldexp(k.to_word());
    scale
        .mul_add(p, scale - 1.0)
        .unless(x.gt(700.0), (p + 1.0).ldexp(k.to_word()))
        .unless(x.eq(0.0), x)
}

/// The logarithm of a positive, finite number, to about 65 bits: for a mantissa m, twice atanh((m -
/// 1) / (m + 1)).
pub(super) fn ln(x: Double<'_>) -> Pair<'_> {
    let parts = Double::call("ln_parts", [x], |[x]| {
        let exponent = x.exponent();
        // A condition that holds is -1.
        let exponent = exponent + x.ldexp(-exponent).lt(consts::FRAC_1_SQRT_2);
        let mantissa = x.ldexp(-exponent);
        let above = mantissa - 1.0;
        let below = Pair::sum(mantissa, 1.0);
        let first = above / below.high;
        let s = Pair {
            high: first,
            low: (-first).mul_add(below.low, (-first).mul_add(below.high, above)) / below.high,
        };
        let square = s * s;
        let tail = square.high * polynomial(square.high, 12, |n| f64::from(2 * n + 5).recip());
        let half = s + s * square * (s.peer(THIRD) + tail.into());
        (Pair::from(Double::from_word(exponent, true)).times(LN_2) + (half + half)).parts()
    });
    parts.into()
}

/// As `ln`, of a pair.
pub(super) fn ln_pair(x: Pair<'_>) -> Pair<'_> {
    ln(x.high) + (x.low / x.high).into()
}

/// `usual`, unless the logarithm of `x` is not finite.
fn or_special<'a>(usual: Double<'a>, x: Double<'a>) -> Double<'a> {
    usual
        .unless(!x.is_finite(), x)
        .unless(x.lt(0.0), f64::NAN)
        .unless(x.eq(0.0), f64::NEG_INFINITY)
}

/// `of_e` is the logarithm of e in the base, unless that is e.
pub(super) fn log(x: Double<'_>, of_e: Option<[f64; 2]>) -> Double<'_> {
    let natural = ln(x);
    or_special(of_e.map_or(natural, |factor| natural.times(factor)).high, x)
}

pub(super) fn ln_1p(x: Double<'_>) -> Double<'_> {
    let sum = Pair::sum(x, 1.0);
    or_special(ln_pair(sum).high, sum.high).unless(x.eq(0.0), x)
}

pub(super) fn pow<'a>(x: Double<'a>, y: Double<'a>) -> Double<'a> {
    let size = x.abs();
    let is_fraction = y.ne(y.round_ties_even());
    let half = y * 0.5;
    let is_odd = !is_fraction & half.ne(half.round_ties_even());
    let usual = exp(ln(size) * y.within(power(900)).into(), 0);
    let limit = x.peer(f64::INFINITY).unless(x.eq(0.0) ^ y.lt(0.0), 0.0);
    let result = usual
        .unless(x.eq(0.0) | !x.is_finite(), limit)
        .negated_if(is_odd & x.is_sign_negative());
    let is_undefined = x.is_nan() | y.is_nan() | x.lt(0.0) & x.is_finite() & is_fraction;
    result
        .unless(is_undefined, f64::NAN)
        .unless(y.eq(0.0) | x.eq(1.0), 1.0)
}

pub(super) fn cbrt(x: Double<'_>) -> Double<'_> {
    exp(ln(x.abs()).times(THIRD), 0)
        .copysign(x)
        .unless(x.eq(0.0) | !x.is_finite(), x)
}

pub(super) fn sinh(x: Double<'_>) -> Double<'_> {
    let size = x.abs();
    let grown = exp_m1(size);
    ((grown + grown / (grown + 1.0)) * 0.5)
        .unless(size.gt(LARGE[0]), exp(size.into(), 1))
        .copysign(x)
}

pub(super) fn cosh(x: Double<'_>) -> Double<'_> {
    let half = exp(x.abs().into(), 1);
    half + x.peer(0.25) / half
}

pub(super) fn tanh(x: Double<'_>) -> Double<'_> {
    let grown = exp_m1(x.within(LARGE[0]).abs() * 2.0);
    (grown / (grown + 2.0)).copysign(x)
}

/// The logarithm of 1 + `excess`, or for a large `x`, of 2 `x`.
fn inverse<'a>(x: Double<'a>, excess: Double<'a>) -> Double<'a> {
    let is_large = x.gt(LARGE[1]);
    let logarithm = ln_1p(excess.unless(is_large, x - 1.0));
    logarithm.unless(is_large, logarithm + consts::LN_2)
}

pub(super) fn asinh(x: Double<'_>) -> Double<'_> {
    let size = x.abs();
    inverse(size, size + x * x / (x.mul_add(x, 1.0).sqrt() + 1.0)).copysign(x)
}

pub(super) fn acosh(x: Double<'_>) -> Double<'_> {
    let above = x - 1.0;
    inverse(x, above + above.mul_add(above, above + above).sqrt()).unless(x.lt(1.0), f64::NAN)
}

pub(super) fn atanh(x: Double<'_>) -> Double<'_> {
    let size = x.abs();
    (ln_1p((size + size) / (-size + 1.0)) * 0.5).copysign(x)
}
