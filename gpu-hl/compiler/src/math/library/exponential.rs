//! Exponentials, and what is made of them.
//!
//! Each writes its argument as `k ln 2 + r`, for a whole `k` and a small `r`. A polynomial gives
//! `e^r - 1`, and `2^k` is put together from its bits.

use std::f64::consts::{self, LOG2_E};

use super::logarithm::precise_ln;
use super::pair::{LN_2, LN_10, Pair, split};
use crate::math::coefficients::EXP;
use crate::math::term::{Operand, Term};

/// Beyond this, the exponential of an `x` is infinite or zero.
fn reach(x: Term<'_>) -> f64 {
    x.pick(110.0, 760.0)
}

/// Beyond this, 1 is lost beside the exponential of an `x`.
fn large(x: Term<'_>) -> f64 {
    x.pick(20.0, 40.0)
}

/// `e^r - 1`, for an `r` within `ln 2 / 2` of zero.
fn excess(r: Term<'_>) -> Term<'_> {
    (r * r).mul_add(EXP.estrin(r), r)
}

/// `e^r - 1`, and an integer with `k + offset` in its low bits.
fn reduce(x: Term<'_>, offset: u64) -> [Term<'_>; 2] {
    let k = x.round_product(LOG2_E, offset);
    let [high, low] = split(LN_2, x);
    let r = k.value.mul_add(-low, k.value.mul_add(-high, x));
    [excess(r), k.bits]
}

/// Two factors of `2^k`, given `k` plus twice the bias. Both are normal numbers even where their
/// product is not.
fn factors(bits: Term<'_>) -> [Term<'_>; 2] {
    let half = bits >> 1;
    [half, bits - half].map(Term::to_power_of_two)
}

/// `(1 + excess) 2^k`, with `bits` as for `factors`.
fn scaled<'a>(excess: Term<'a>, bits: Term<'a>) -> Term<'a> {
    let [first, second] = factors(bits);
    excess.mul_add(first, first) * second
}

pub(super) fn exp(x: Term<'_>) -> Term<'_> {
    let [excess, bits] = reduce(x.clamp(-reach(x), reach(x)), 2 * x.bias());
    scaled(excess, bits)
}

pub(super) fn exp2(x: Term<'_>) -> Term<'_> {
    let limit = reach(x) * LOG2_E;
    let x = x.clamp(-limit, limit);
    let k = x.round_product(1.0, 2 * x.bias());
    scaled(excess((x - k.value) * consts::LN_2), k.bits)
}

/// `e^x`, to less than one unit in the last place. So a result that is a float comes out exactly.
pub(super) fn precise_exp(Pair { high, low }: Pair<'_>) -> Term<'_> {
    let limit = reach(high);
    let low = 0.0.like(low).unless(high.abs().lt(limit), low);
    let high = high.clamp(-limit, limit);

    let k = high.round_product(LOG2_E, 2 * high.bias());
    let [ln_2_high, ln_2_low] = split(LN_2, high);
    let r_high = k.value.mul_add(-ln_2_high, high);
    let r_low = k.value.mul_add(-ln_2_low, low);
    let r = r_high + r_low;

    let linear = Pair::ordered_sum(1.0.like(r), r_high);
    let rest = (r * r).mul_add(EXP.estrin(r), linear.low + r_low);
    let [first, second] = factors(k.bits);
    (linear.high + rest) * first * second
}

pub(super) fn exp10(x: Term<'_>) -> Term<'_> {
    precise_exp(Pair::constant(LN_10, x) * x)
}

/// `e^x - 1`, where `e^x` is far from overflow and underflow. A zero loses its sign.
pub(super) fn moderate_exp_m1(x: Term<'_>) -> Term<'_> {
    let [excess, bits] = reduce(x, x.bias());
    let scale = bits.to_power_of_two();
    excess.mul_add(scale, scale - 1.0)
}

pub(super) fn exp_m1(x: Term<'_>) -> Term<'_> {
    // `2^k` may overflow though the result does not, so half of that is computed.
    let clamped = x.clamp(-large(x), x.pick(89.0, 710.0));
    let [excess, bits] = reduce(clamped, x.bias() - 1);
    let scale = bits.to_power_of_two();
    let half = excess.mul_add(scale, scale - 0.5);
    (half + half).unless(x.abs().lt(1e-20), x)
}

pub(super) fn sinh(x: Term<'_>) -> Term<'_> {
    let size = x.abs().at_most(reach(x));
    let [excess, bits] = reduce(size, 2 * x.bias() - 1);
    let half_exp = scaled(excess, bits);

    let scale = (bits - (x.bias() - 1)).to_power_of_two();
    let grown = excess.mul_add(scale, scale - 1.0);
    let usual = 0.5 * (grown + grown / (grown + 1.0));
    usual.unless(size.gt(large(x)), half_exp).copysign(x)
}

pub(super) fn cosh(x: Term<'_>) -> Term<'_> {
    let [excess, bits] = reduce(x.abs().at_most(reach(x)), 2 * x.bias() - 1);
    let half_exp = scaled(excess, bits);
    half_exp + 0.25 / half_exp
}

pub(super) fn tanh(x: Term<'_>) -> Term<'_> {
    let size = x.abs();
    let grown = moderate_exp_m1((size + size).at_most(large(x)));
    (grown / (grown + 2.0)).copysign(x)
}

pub(super) fn pow<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let size = x.abs();
    let usual = precise_exp(precise_ln(size) * y);

    let is_usual = x.gt(0.0) & x.is_finite() & y.is_finite();
    let [result] = is_usual.or_rarely([usual], || {
        let grows = ((size - 1.0) * y).gt(0.0);
        let limit = 0.0.like(x).unless(grows, f64::INFINITY);
        let is_limit = size.eq(0.0) | !size.is_finite() | !y.is_finite();
        let magnitude = usual.unless(is_limit, limit).unless(size.eq(1.0), 1.0);

        let is_odd = y.is_whole() & !(0.5 * y).is_whole();
        let is_complex = x.lt(0.0) & x.is_finite() & !y.is_whole();
        [magnitude
            .unless(is_odd, magnitude.copysign(x))
            .unless(is_complex | x.is_nan() | y.is_nan(), f64::NAN)
            .unless(y.eq(0.0) | x.eq(1.0), 1.0)]
    });
    result
}
