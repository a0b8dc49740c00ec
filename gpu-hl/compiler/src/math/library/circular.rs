//! The circular functions and their inverses.

use std::f64::consts::{self, FRAC_2_PI, FRAC_PI_4, PI};

use super::format::power;
use super::pair::{FRAC_PI_2, Pair, split};
use crate::ir::Scalar;
use crate::math::coefficients::{ASIN, ATAN, COS, SIN};
use crate::math::polynomial::Interval;
use crate::math::term::{Operand, Term};

/// π / 2 as a sum of `f32`s, and of `f64`s.
const QUARTER_TURN: [[f64; 3]; 2] = [
    [
        1.570_796_370_506_286_6,
        -4.371_138_828_673_793e-8,
        -1.715_124_510_005_881_9e-15,
    ],
    [FRAC_PI_2[0], FRAC_PI_2[1], -1.497_384_904_859_169_8e-33],
];

/// The digits of 2 / π in base 256, from three places before the point.
#[rustfmt::skip]
const TWO_OVER_PI: [u8; 147] = [
    0x00, 0x00, 0x00, 0xa2, 0xf9, 0x83, 0x6e, 0x4e, 0x44, 0x15, 0x29, 0xfc, 0x27, 0x57, 0xd1, 0xf5,
    0x34, 0xdd, 0xc0, 0xdb, 0x62, 0x95, 0x99, 0x3c, 0x43, 0x90, 0x41, 0xfe, 0x51, 0x63, 0xab, 0xde,
    0xbb, 0xc5, 0x61, 0xb7, 0x24, 0x6e, 0x3a, 0x42, 0x4d, 0xd2, 0xe0, 0x06, 0x49, 0x2e, 0xea, 0x09,
    0xd1, 0x92, 0x1c, 0xfe, 0x1d, 0xeb, 0x1c, 0xb1, 0x29, 0xa7, 0x3e, 0xe8, 0x82, 0x35, 0xf5, 0x2e,
    0xbb, 0x44, 0x84, 0xe9, 0x9c, 0x70, 0x26, 0xb4, 0x5f, 0x7e, 0x41, 0x39, 0x91, 0xd6, 0x39, 0x83,
    0x53, 0x39, 0xf4, 0x9c, 0x84, 0x5f, 0x8b, 0xbd, 0xf9, 0x28, 0x3b, 0x1f, 0xf8, 0x97, 0xff, 0xde,
    0x05, 0x98, 0x0f, 0xef, 0x2f, 0x11, 0x8b, 0x5a, 0x0a, 0x6d, 0x1f, 0x6d, 0x36, 0x7e, 0xcf, 0x27,
    0xcb, 0x09, 0xb7, 0x4f, 0x46, 0x3f, 0x66, 0x9e, 0x5f, 0xea, 0x2d, 0x75, 0x27, 0xba, 0xc7, 0xeb,
    0xe5, 0xf1, 0x7b, 0x3d, 0x07, 0x39, 0xf7, 0x8a, 0x52, 0x92, 0xea, 0x6b, 0xfb, 0x5f, 0xb1, 0x1f,
    0x8d, 0x5d, 0x08,
];

/// `x + x³ tail(x²)`, given `x` and its square.
fn odd_series<'a>(tail: &Interval, x: Term<'a>, square: Term<'a>) -> Term<'a> {
    (x * square).mul_add(tail.estrin(square), x)
}

/// An angle as the nearest whole number of quarter turns, and what is left.
#[derive(Clone, Copy)]
struct Angle<'a> {
    /// An integer, of which the lowest two bits count.
    quarters: Term<'a>,
    rest: Term<'a>,
}

impl<'a> Angle<'a> {
    /// Cody and Waite's method.
    fn of_moderate(size: Term<'a>) -> Self {
        let quarters = size.round_product(FRAC_2_PI, 0);
        let parts = size.pick(QUARTER_TURN[0], QUARTER_TURN[1]);
        let subtract = |rest, part: f64| quarters.value.mul_add(-part, rest);
        Self {
            quarters: quarters.bits,
            rest: parts.into_iter().fold(size, subtract),
        }
    }

    /// Payne and Hanek's method: a long multiplication by 2 / π, without the digits that make only
    /// whole turns. Each step takes the whole quarters out of the sum, so the sum stays exact for
    /// as long as its digits can still cancel.
    fn of_huge(size: Term<'a>) -> Self {
        // The first digit whose product with the last place of `size` is less than 4.
        let places = size.fraction_bits();
        let bits = size.to_bits();
        let first = ((bits >> places) - (size.bias() + places - 22)) >> 3;
        let scaled = (bits - ((first - 3) << (places + 3))).to_float();
        let first = first.cast(Scalar::U32);

        // No `f32` is within 2^-30 of a multiple of π / 2, and no `f64` within 2^-62. So many
        // digits leave a full mantissa beyond that.
        let digits = size.pick(12, 23);
        let zero = 0.0.like(size);
        let start = [scaled, zero, zero, zero];
        let [_, quarters, high, low] = Term::repeat(0..digits, start, |step, state| {
            let [scaled, quarters, high, low] = state;
            let scaled = scaled * power(-8);
            let digit = (first + step).look_up("two_over_pi", &TWO_OVER_PI);
            let mut product = Pair::product(scaled, digit.cast(size.scalar()));
            let turns = (product.high * 0.25).round_ties_even();
            product.high = turns.mul_add(-4.0, product.high);
            let sum = Pair { high, low } + product;
            let whole = sum.high.round_ties_even();
            [scaled, quarters + whole, sum.high - whole, sum.low]
        });
        let rest = Pair { high, low } * Pair::constant(FRAC_PI_2, size);
        Self {
            quarters: quarters.round_product(1.0, 0).bits,
            rest: (rest.high + rest.low).unless(!size.is_finite(), f64::NAN),
        }
    }

    /// The magnitude of `x`.
    fn of(x: Term<'a>) -> Self {
        let size = x.abs();
        let usual = Self::of_moderate(size);
        let is_huge = size.gt(x.pick(1e5, power(30)));
        let [quarters, rest] = (!is_huge).or_rarely([usual.quarters, usual.rest], || {
            let huge = Self::of_huge(size);
            [huge.quarters, huge.rest]
        });
        Self { quarters, rest }
    }

    /// An integer whose top bit is bit `n` of the number of quarters.
    fn bit_at_top(self, n: u64) -> Term<'a> {
        self.quarters << (self.rest.sign_place() - n)
    }

    /// The sine and the cosine of the rest, swapped for an odd number of quarters.
    fn sides(self) -> [Term<'a>; 2] {
        let square = self.rest * self.rest;
        let sin = odd_series(&SIN, self.rest, square);
        let cos = square.mul_add(COS.estrin(square), 1.0);
        let is_odd = self.bit_at_top(0).has_top_bit();
        [sin.unless(is_odd, cos), cos.unless(is_odd, sin)]
    }
}

pub(super) fn sin(x: Term<'_>) -> Term<'_> {
    let angle = Angle::of(x);
    angle.sides()[0].flipped_by(angle.bit_at_top(1) ^ x.to_bits())
}

/// The sine of an `x` from 0 to π / 2.
pub(super) fn acute_sin(x: Term<'_>) -> Term<'_> {
    Angle::of_moderate(x).sides()[0]
}

pub(super) fn cos(x: Term<'_>) -> Term<'_> {
    let angle = Angle::of(x);
    angle.sides()[1].flipped_by(angle.bit_at_top(1) ^ angle.bit_at_top(0))
}

pub(super) fn tan(x: Term<'_>) -> Term<'_> {
    let angle = Angle::of(x);
    let [opposite, adjacent] = angle.sides();
    (opposite / adjacent).flipped_by(angle.bit_at_top(0) ^ x.to_bits())
}

/// π / 2 less `angle`.
fn complement(angle: Term<'_>) -> Term<'_> {
    let [high, low] = split(FRAC_PI_2, angle);
    high - angle + low
}

/// Whether `|x|` is over 1/2. If so, also `acos |x|`, and otherwise `asin |x|`.
fn arc(x: Term<'_>) -> [Term<'_>; 2] {
    let size = x.abs();
    let is_steep = size.gt(0.5);
    // Half of the arc cosine has the sine √((1 - |x|) / 2).
    let square = (x * x).unless(is_steep, size.mul_add(-0.5, 0.5));
    let angle = odd_series(&ASIN, size.unless(is_steep, square.sqrt()), square);
    [is_steep, angle.unless(is_steep, angle + angle)]
}

pub(super) fn asin(x: Term<'_>) -> Term<'_> {
    let [is_steep, angle] = arc(x);
    angle.unless(is_steep, complement(angle)).copysign(x)
}

pub(super) fn acos(x: Term<'_>) -> Term<'_> {
    let [is_steep, angle] = arc(x);
    let steep = angle.unless(x.lt(0.0), PI - angle);
    complement(angle.copysign(x)).unless(is_steep, steep)
}

/// The arc tangent of `short / long`, which is from 0 to 1.
fn shallow_atan<'a>(short: Term<'a>, long: Term<'a>) -> Term<'a> {
    let ratio = short / long;
    odd_series(&ATAN, ratio, ratio * ratio).unless(short.eq(long), FRAC_PI_4)
}

/// The angle of a point in the first quadrant. It is π / 4 at the origin.
fn direction<'a>(up: Term<'a>, along: Term<'a>) -> Term<'a> {
    let is_steep = up.gt(along);
    let angle = shallow_atan(up.unless(is_steep, along), along.unless(is_steep, up));
    angle.unless(is_steep, consts::FRAC_PI_2 - angle)
}

pub(super) fn atan(x: Term<'_>) -> Term<'_> {
    direction(x.abs(), 1.0.like(x)).copysign(x)
}

pub(super) fn atan2<'a>(y: Term<'a>, x: Term<'a>) -> Term<'a> {
    let up = y.abs();
    let along = x.abs();
    let angle = direction(up, along).unless((up + along).eq(0.0), 0.0);
    let is_behind = x.to_bits().has_top_bit();
    angle.unless(is_behind, PI - angle).copysign(y)
}
