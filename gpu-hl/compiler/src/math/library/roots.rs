//! The cube root, and the root of a sum of squares.

use std::f64::consts::FRAC_1_SQRT_2;

use super::format::power;
use crate::math::coefficients::CBRT;
use crate::math::term::{Operand, Term};

pub(super) fn cbrt(x: Term<'_>) -> Term<'_> {
    let parts = x.abs().decompose(FRAC_1_SQRT_2);
    let third = parts.exponent.round_product(1.0 / 3.0, x.bias());
    let left_over = third.value.mul_add(-3.0, parts.exponent);

    // What is left of the exponent is -1, 0 or 1, so a parabola gives any base to its power.
    let raise = |base: f64| {
        let even = (base + base.recip()) / 2.0 - 1.0;
        let odd = (base - base.recip()) / 2.0;
        left_over.mul_add(even, odd).mul_add(left_over, 1.0)
    };
    let cube = parts.mantissa * raise(2.0);
    let estimate = CBRT.estrin(parts.mantissa) * raise(libm::cbrt(2.0));

    // One step of Halley's method triples the digits.
    let error = (estimate * estimate).mul_add(-estimate, cube);
    let root = estimate.mul_add(error / error.mul_add(-2.0, 3.0 * cube), estimate);
    let usual = (root * third.bits.to_power_of_two()).copysign(x);
    x.unless(parts.exponent.is_finite(), usual)
}

pub(super) fn hypot<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let sum_of_squares = |x: Term<'a>, y: Term<'a>| x.mul_add(x, y * y);
    let sum = sum_of_squares(x, y);

    // In a lesser sum, the underflow of one square could matter.
    let is_usual = sum.gt(power(x.pick(-96, -960))) & sum.lt(f64::INFINITY);
    let [result] = is_usual.or_rarely([sum.sqrt()], || {
        let shift = x.pick(100, 700);
        let scale = power(-shift).like(x).unless(sum.lt(1.0), power(shift));
        let length = sum_of_squares(x * scale, y * scale).sqrt() / scale;
        let is_infinite = x.abs().eq(f64::INFINITY) | y.abs().eq(f64::INFINITY);
        [length.unless(is_infinite, f64::INFINITY)]
    });
    result
}
