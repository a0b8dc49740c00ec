//! The error and gamma functions.

use std::f64::consts::{FRAC_1_PI, FRAC_2_SQRT_PI, PI};

use super::circular::sin_cos;
use super::exponential::{exp, exp_parts, ln, ln_pair};
use super::pair::Pair;
use super::{factorial, polynomial};
use crate::codegen::il::double::{Double, power};
use crate::codegen::il::word::Word;

const HALF_LN_TAU: [f64; 2] = [0.918_938_533_204_672_8, -3.878_294_158_067_241_4e-17];
const LN_PI: [f64; 2] = [1.144_729_885_849_400_2, 1.026_595_116_270_782_6e-17];
/// The Bernoulli numbers from the second to the sixteenth.
const BERNOULLI: [f64; 8] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
];
/// Stirling's series is good enough from here on.
const STIRLING: u32 = 12;

/// Near zero, the series of `erf`. Elsewhere, the trapezoidal rule with steps of a half on an
/// integral for `erfc`, with Chiarella and Reichel's term for the integrand's pole.
pub(super) fn erf_erfc(x: Double<'_>) -> [Double<'_>; 2] {
    Double::call("erf_erfc", [x], |[x]| {
        let size = x.within(30.0).abs();
        let square = Pair::product(size, size);
        let near = x * polynomial(-square.high, 13, |n| {
            FRAC_2_SQRT_PI / (factorial(n) * f64::from(2 * n + 1))
        });

        let term = |n: u32| {
            let node = f64::from(n * n) / 4.0;
            x.peer(libm::exp(-node) * if n == 0 { 0.5 } else { 1.0 }) / (square.high + node)
        };
        let sum = (0..13).rev().fold(term(13), |sum, n| sum + term(n)) * size * FRAC_1_PI;
        let [p, k] = exp_parts(-square);
        let pole = x.peer(2.0) / (-exp((size * (4.0 * PI)).into(), 0) + 1.0);
        let far = sum.mul_add(p, sum).ldexp(k.to_word()) + pole.unless(size.gt(2.0 * PI), 0.0);

        let is_near = size.lt(0.5);
        [
            (-far + 1.0).copysign(x).unless(is_near, near),
            far.unless(x.lt(0.0), -far + 2.0)
                .unless(is_near, -near + 1.0),
        ]
    })
}

/// For a positive `z`. A small one is first raised by the recurrence.
fn stirling(z: Pair<'_>) -> Pair<'_> {
    let is_small = z.high.lt(f64::from(STIRLING));
    let whole = |n: u32| z.peer([n.into(), 0.0]);
    let divisor = whole(1).unless(
        is_small,
        (1..STIRLING).fold(z, |product, n| product * (z + whole(n))),
    );
    let z = z.unless(is_small, z + whole(STIRLING));
    let logarithm = ln_pair(z);
    let inverse = z.high.peer(1.0) / z.high;
    let series = polynomial(inverse * inverse, 8, |n| {
        BERNOULLI[n as usize] / f64::from((2 * n + 2) * (2 * n + 1))
    });
    let usual = z * (logarithm - whole(1)) - logarithm.times([0.5, 0.0])
        + z.peer(HALF_LN_TAU)
        + (series * inverse).into();
    // A pair cannot overflow.
    (usual - ln_pair(divisor)).unless(
        z.high.gt(power(1000)),
        (z.high * (logarithm.high - 1.0)).into(),
    )
}

/// The logarithm of the gamma function's magnitude, for a finite `x` that is no pole.
fn ln_size(x: Double<'_>) -> Pair<'_> {
    let parts = Double::call("ln_gamma_parts", [x], |[x]| {
        let is_negative = x.lt(0.0);
        let direct = stirling(Pair::from(x).unless(is_negative, Pair::sum(-x, 1.0)));
        let [sin, _] = sin_cos((x - x.round_ties_even()).abs() * PI);
        let reflected = direct.peer(LN_PI) - ln(sin) - direct;
        direct
            .unless(is_negative, reflected)
            .unless(x.abs().lt(power(-60)), -ln(x.abs()))
            .parts()
    });
    parts.into()
}

fn is_pole(x: Double<'_>) -> Word<'_> {
    x.lt(1.0) & x.eq(x.floor())
}

pub(super) fn gamma(x: Double<'_>) -> Double<'_> {
    let half = x.floor() * 0.5;
    let usual = exp(ln_size(x), 0).negated_if(x.lt(0.0) & half.ne(half.floor()));
    usual
        .unless(!x.is_finite(), x)
        .unless(is_pole(x), f64::NAN)
        .unless(x.eq(0.0), x.peer(1.0) / x)
}

pub(super) fn ln_gamma(x: Double<'_>) -> Double<'_> {
    ln_size(x)
        .high
        .unless(x.eq(1.0) | x.eq(2.0), 0.0)
        .unless(!x.is_finite(), x)
        .unless(is_pole(x), f64::INFINITY)
}
