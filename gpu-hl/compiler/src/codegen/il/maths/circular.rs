//! The circular functions and their inverses.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, SQRT_2};

use super::pair::Pair;
use super::{factorial, polynomial};
use crate::codegen::il::double::{Double, power};
use crate::codegen::il::long::Long;
use crate::codegen::il::word::Word;

/// A quarter turn, as a sum.
const QUARTER: [f64; 3] = [
    FRAC_PI_2,
    6.123_233_995_736_766e-17,
    -1.497_384_904_859_169_8e-33,
];

/// The bits of 2 / π, from 64 places before the point.
#[rustfmt::skip]
const TWO_OVER_PI: [u32; 39] = [
    0, 0, 0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041,
    0xfe51_63ab, 0xdebb_c561, 0xb724_6e3a, 0x424d_d2e0, 0x0649_2eea, 0x09d1_921c, 0xfe1d_eb1c, 0xb129_a73e,
    0xe882_35f5, 0x2ebb_4484, 0xe99c_7026, 0xb45f_7e41, 0x3991_d639, 0x8353_39f4, 0x9c84_5f8b, 0xbdf9_283b,
    0x1ff8_97ff, 0xde05_980f, 0xef2f_118b, 0x5a0a_6d1f, 0x6d36_7ecf, 0x27cb_09b7, 0x4f46_3f66, 0x9e5f_ea2d,
    0x7527_bac7, 0xebe5_f17b, 0x3d07_39f7, 0x8a52_92ea, 0x6bfb_5fb1, 0x1f8d_5d08, 0x5603_3046,
];

/// How many of those words a product takes.
const WINDOW: usize = 6;

/// The quarter turns in `x`, which is at least 2^30, modulo 4, and the angle that is left: Payne
/// and Hanek's method.
fn reduce_large(x: Double<'_>) -> (Word<'_>, Double<'_>) {
    let Long { low, high } = x.bits();
    // Earlier bits of the constant make whole turns.
    let first = (high >> 20) - 1013;
    let mut words = TWO_OVER_PI.map(|word| low.peer(word)).to_vec();
    for step in [32, 16, 8, 4, 2, 1] {
        let skips = first & (32 * step as u32);
        let moved = |n: usize| {
            words
                .get(n + step)
                .map_or(words[n], |&later| words[n].unless(skips, later))
        };
        words = (0..step + WINDOW).map(moved).collect();
    }
    let shift = !first;
    let window: Vec<_> = (0..WINDOW)
        .rev()
        .map(|n| words[n] << first | words[n + 1] >> 1 >> shift)
        .collect();

    let mut product = [low.peer(0); WINDOW];
    for (place, factor) in [low, high & 0xf_ffff | 0x10_0000].into_iter().enumerate() {
        let mut carry = low.peer(0);
        for (total, &word) in product[place..].iter_mut().zip(&window) {
            let sum = Long::product(word, factor) + (*total).into() + carry.into();
            (*total, carry) = (sum.low, sum.high);
        }
    }
    // The top two bits count quarters. Read with a sign, the rest is the distance from the nearest.
    let top = product[WINDOW - 1];
    let mut fraction = Pair::from(Double::from_word(top.field(0, 30, true), true) * power(-30));
    for n in 1..4 {
        fraction = fraction
            + (Double::from_word(product[WINDOW - 1 - n], false) * power(-30 - 32 * n as i32))
                .into();
    }
    (
        (top + (1 << 29)) >> 30,
        fraction.times([QUARTER[0], QUARTER[1]]).high,
    )
}

pub(super) fn sin_cos(x: Double<'_>) -> [Double<'_>; 2] {
    Double::call("sin_cos", [x], |[x]| {
        let size = x.abs();
        let turns = (size * FRAC_2_PI).round_ties_even();
        let r = QUARTER
            .into_iter()
            .fold(size, |rest, part| turns.mul_add(-part, rest))
            .variable();
        let quarters = turns.to_word().variable();
        (size.ge(power(30)) & x.is_finite()).then(|| {
            let (count, angle) = reduce_large(size);
            quarters.set(count);
            r.set(angle);
        });
        let square = -(r * r);
        let sin = (r * square).mul_add(polynomial(square, 8, |n| factorial(2 * n + 3).recip()), r);
        let cos = polynomial(square, 10, |n| factorial(2 * n).recip());
        let is_odd = quarters & 1;
        [
            sin.unless(is_odd, cos)
                .negated_if(quarters << 30 ^ x.bits().high)
                .unless(x.eq(0.0), x),
            cos.unless(is_odd, sin).negated_if((quarters + 1) << 30),
        ]
    })
}

pub(super) fn tan(x: Double<'_>) -> Double<'_> {
    let [sin, cos] = sin_cos(x);
    sin / cos
}

/// The cosine of the angle whose sine is `x`.
pub(super) fn other_side(x: Double<'_>) -> Double<'_> {
    (-x).mul_add(x, 1.0).sqrt()
}

/// It finds the angle from the nearest multiple of an eighth turn.
pub(super) fn atan2<'a>(y: Double<'a>, x: Double<'a>) -> Double<'a> {
    Double::call("atan2", [y, x], |[y, x]| {
        let up = y.abs();
        let along = x.abs();
        let is_steep = up.gt(along);
        let short = up.unless(is_steep, along);
        let long = along.unless(is_steep, up);
        let ratio = (short / long)
            .unless(short.eq(long), 1.0)
            .unless(up.eq(0.0) & along.eq(0.0), 0.0);
        let is_diagonal = ratio.gt(SQRT_2 - 1.0);
        // The sum of two huge sides would overflow.
        let is_huge = long.gt(power(1000));
        let short = short.unless(is_huge, ratio);
        let long = long.unless(is_huge, 1.0);
        let t = ratio.unless(is_diagonal, (short - long) / (short + long));
        let square = -(t * t);
        let angle =
            (t * square).mul_add(polynomial(square, 21, |n| f64::from(2 * n + 3).recip()), t);

        let is_behind = x.is_sign_negative();
        let quarters = x.peer(0.0).unless(is_diagonal, 0.5);
        let quarters = quarters.unless(is_steep, -quarters + 1.0);
        let quarters = quarters.unless(is_behind, -quarters + 2.0);
        [quarters
            .mul_add(
                QUARTER[0],
                quarters.mul_add(QUARTER[1], angle.negated_if(is_steep ^ is_behind)),
            )
            .copysign(y)]
    })[0]
}
