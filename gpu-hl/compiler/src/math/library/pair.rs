//! Numbers of twice the usual precision, each the sum of two floats, after Dekker. They must stay
//! finite.

use std::f64::consts;

use crate::math::term::{Operand, Term};

/// A constant as the nearest `f64`, and what that lacks.
pub(super) type Precise = [f64; 2];

pub(super) const LN_2: Precise = [consts::LN_2, 2.319_046_813_846_299_6e-17];
pub(super) const LN_10: Precise = [consts::LN_10, -2.170_756_223_382_249_4e-16];
pub(super) const LOG2_E: Precise = [consts::LOG2_E, 2.035_527_374_093_103_3e-17];
pub(super) const LOG10_E: Precise = [consts::LOG10_E, 1.098_319_650_216_765e-17];
pub(super) const LOG10_2: Precise = [consts::LOG10_2, -2.803_728_127_785_170_4e-18];
pub(super) const FRAC_PI_2: Precise = [consts::FRAC_PI_2, 6.123_233_995_736_766e-17];

#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    /// The nearest float after a sum, and a few units from that after a product.
    pub high: Term<'a>,
    pub low: Term<'a>,
}

/// A positive constant as two floats of `x`'s type. Neither is negative, so an infinity times each
/// has one sign.
pub(super) fn split([nearest, rest]: Precise, x: Term<'_>) -> [f64; 2] {
    let single = nearest as f32;
    let rounded = x.pick(single.into(), nearest);
    let below = x.pick(single.next_down().into(), nearest.next_down());
    let lacks = |high: f64| nearest - high + rest;
    let high = if lacks(rounded) < 0.0 { below } else { rounded };
    [high, lacks(high)]
}

impl<'a> From<Term<'a>> for Pair<'a> {
    fn from(high: Term<'a>) -> Self {
        Self {
            high,
            low: 0.0.like(high),
        }
    }
}

impl<'a> From<[Term<'a>; 2]> for Pair<'a> {
    fn from([high, low]: [Term<'a>; 2]) -> Self {
        Self { high, low }
    }
}

impl<'a> Pair<'a> {
    /// `constant`, in the type of `x`.
    pub(super) fn constant(constant: Precise, x: Term<'a>) -> Self {
        split(constant, x).map(|part| part.like(x)).into()
    }

    pub(super) fn sum(x: Term<'a>, y: Term<'a>) -> Self {
        let high = x + y;
        let taken = high - x;
        Self {
            high,
            low: (x - (high - taken)) + (y - taken),
        }
    }

    /// As `sum`, where `large` is zero or has an exponent no less than that of `small`.
    pub(super) fn ordered_sum(large: Term<'a>, small: Term<'a>) -> Self {
        let high = large + small;
        Self {
            high,
            low: small - (high - large),
        }
    }

    pub(super) fn product(x: Term<'a>, y: Term<'a>) -> Self {
        let high = x * y;
        Self {
            high,
            low: x.mul_add(y, -high),
        }
    }

    pub(super) fn parts(self) -> [Term<'a>; 2] {
        [self.high, self.low]
    }

    pub(super) fn unless(self, condition: Term<'a>, other: Self) -> Self {
        Self {
            high: self.high.unless(condition, other.high),
            low: self.low.unless(condition, other.low),
        }
    }
}

impl std::ops::Neg for Pair<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.parts().map(|part| -part).into()
    }
}

impl std::ops::Add for Pair<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, other.high);
        Self::ordered_sum(high, low + (self.low + other.low))
    }
}

impl std::ops::Sub for Pair<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<'a> std::ops::Mul<Term<'a>> for Pair<'a> {
    type Output = Self;

    fn mul(self, factor: Term<'a>) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        [high, self.low.mul_add(factor, low)].into()
    }
}

impl std::ops::Mul for Pair<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let Self { high, low } = self * other.high;
        [high, self.high.mul_add(other.low, low)].into()
    }
}
