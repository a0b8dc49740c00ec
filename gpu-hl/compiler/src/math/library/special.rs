//! The error and gamma functions.

use std::f64::consts::{FRAC_1_PI, PI};

use super::circular::acute_sin;
use super::exponential::{moderate_exp_m1, precise_exp};
use super::format::power;
use super::logarithm::precise_ln;
use super::pair::{Pair, Precise};
use crate::math::coefficients::LN_ERFC;
use crate::math::normal::erfcx_of_size;
use crate::math::polynomial::horner;
use crate::math::term::{Operand, Term};

const HALF_LN_TAU: Precise = [0.918_938_533_204_672_8, -3.878_294_158_067_241_4e-17];
/// The coefficients of Stirling's series: the Bernoulli numbers `B(n)` over `n (n - 1)`, for even
/// `n`.
const STIRLING_SERIES: [f64; 7] = [
    1.0 / 12.0,
    -1.0 / 360.0,
    1.0 / 1260.0,
    -1.0 / 1680.0,
    1.0 / 1188.0,
    -691.0 / 360_360.0,
    1.0 / 156.0,
];
/// That series is good enough from here on.
const STIRLING_START: u32 = 12;

/// It is `1 - exp(ln(erfc(x)))`, and that logarithm is nearly a parabola. So one polynomial covers
/// all arguments up to where the result rounds to 1.
pub(super) fn erf(x: Term<'_>) -> Term<'_> {
    let size = x.abs().at_most(x.pick(4.0, 6.0));
    moderate_exp_m1(size * LN_ERFC.estrin(size)).copysign(x)
}

pub(super) fn erfc(x: Term<'_>) -> Term<'_> {
    let tail = precise_exp(Pair::product(x, -x)) * erfcx_of_size(x);
    tail.unless(x.lt(0.0), 2.0 - tail)
}

/// `ln Γ(z)`, for a `z` of at least `STIRLING_START`.
fn stirling(z: Pair<'_>) -> Pair<'_> {
    let constant = |value: f64| Pair::from(value.like(z.high));
    let inverse = 1.0 / z.high;
    let mut logarithm = precise_ln(z.high);
    logarithm.low = z.low.mul_add(inverse, logarithm.low);

    let mut rest = Pair::constant(HALF_LN_TAU, z.high) - constant(0.5);
    let series = inverse * horner(&STIRLING_SERIES, inverse * inverse);
    rest = rest + series.into();
    let usual = (z - constant(0.5)) * (logarithm - constant(1.0)) + rest;

    // A pair must not overflow.
    let is_huge = z.high.gt(power(z.high.pick(100, 1000)));
    usual.unless(is_huge, (z.high * (logarithm.high - 1.0)).into())
}

/// `ln |Γ(x)|`, for a finite `x` that is no pole.
fn ln_size(x: Term<'_>) -> Pair<'_> {
    let size = x.abs();
    let one = 1.0.like(x);

    // The recurrence raises a small argument: Γ(size) is Γ(raised) / (size * rising).
    let is_small = size.lt(f64::from(STIRLING_START));
    let shift = 0.0.like(x).unless(is_small, f64::from(STIRLING_START));
    let raised = stirling(Pair::sum(size, shift));
    let rising = Term::repeat(1..STIRLING_START, Pair::from(one).parts(), |n, product| {
        (Pair::from(product) * Pair::sum(size, n.cast(x.scalar()))).parts()
    });
    let rising = Pair::from(rising);
    let divisor = Pair::from(one).unless(is_small, rising * size);

    // Euler's reflection: |Γ(-size)| is π / (size |sin(π size)| Γ(size)).
    let sine = acute_sin(PI * (x - x.round_ties_even()).abs()) * FRAC_1_PI;
    let reflected_divisor = (sine * size).unless(is_small, sine / (rising.high + rising.low));
    let is_negative = x.lt(0.0);
    let divisor = divisor.unless(is_negative, reflected_divisor.into());
    let raised = raised.unless(is_negative, -raised);

    // Near zero Γ(x) is 1 / x, and those divisors could underflow.
    let is_tiny = size.lt(power(-60));
    let divisor = divisor.unless(is_tiny, size.into());
    let raised = raised.unless(is_tiny, 0.0.like(x).into());

    let mut ln_divisor = precise_ln(divisor.high);
    ln_divisor.low = ln_divisor.low + divisor.low / divisor.high;
    (raised - ln_divisor).unless(!raised.high.is_finite(), raised)
}

fn is_pole(x: Term<'_>) -> Term<'_> {
    x.lt(1.0) & x.is_whole()
}

pub(super) fn gamma(x: Term<'_>) -> Term<'_> {
    let size = precise_exp(ln_size(x));
    let is_negative = x.lt(0.0) & !(0.5 * x.floor()).is_whole();
    size.unless(is_negative, -size)
        .unless(!x.is_finite(), x)
        .unless(is_pole(x), f64::NAN)
        .unless(x.eq(0.0), 1.0 / x)
}

pub(super) fn ln_gamma(x: Term<'_>) -> Term<'_> {
    ln_size(x)
        .high
        .unless(x.eq(1.0) | x.eq(2.0), 0.0)
        .unless(!x.is_finite(), x)
        .unless(is_pole(x), f64::INFINITY)
}
