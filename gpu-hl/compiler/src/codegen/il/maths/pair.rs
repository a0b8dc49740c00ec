//! Numbers of about 106 bits, each the sum of two doubles, after Dekker. They must stay finite.

use crate::codegen::il::double::{Double, Operand};
use crate::codegen::il::word::Word;

#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    /// The nearest double.
    pub high: Double<'a>,
    pub low: Double<'a>,
}

impl<'a> From<Double<'a>> for Pair<'a> {
    fn from(high: Double<'a>) -> Self {
        Self {
            high,
            low: high.peer(0.0),
        }
    }
}

impl<'a> From<[Double<'a>; 2]> for Pair<'a> {
    fn from([high, low]: [Double<'a>; 2]) -> Self {
        Self { high, low }
    }
}

impl<'a> Pair<'a> {
    pub(super) fn sum(x: Double<'a>, y: impl Operand<'a>) -> Self {
        let (y, high) = (y.into_double(x), x + y);
        let taken = high - x;
        Self {
            high,
            low: (x - (high - taken)) + (y - taken),
        }
    }

    pub(super) fn product(x: Double<'a>, y: Double<'a>) -> Self {
        let high = x * y;
        Self {
            high,
            low: x.mul_add(y, -high),
        }
    }

    /// The sum of `large` and something far smaller.
    pub(super) fn ordered(large: Double<'a>, small: Double<'a>) -> Self {
        let high = large + small;
        Self {
            high,
            low: small - (high - large),
        }
    }

    pub(super) fn peer(self, parts: [f64; 2]) -> Self {
        parts.map(|part| self.high.peer(part)).into()
    }

    pub(super) fn parts(self) -> [Double<'a>; 2] {
        [self.high, self.low]
    }

    pub(super) fn times(self, constant: [f64; 2]) -> Self {
        self * self.peer(constant)
    }

    pub(super) fn unless(self, condition: Word<'a>, other: Self) -> Self {
        Self {
            high: self.high.unless(condition, other.high),
            low: self.low.unless(condition, other.low),
        }
    }
}

impl std::ops::Neg for Pair<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            high: -self.high,
            low: -self.low,
        }
    }
}

impl std::ops::Add for Pair<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, other.high);
        Self::ordered(high, low + (self.low + other.low))
    }
}

impl std::ops::Sub for Pair<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl std::ops::Mul for Pair<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let Self { high, low } = Self::product(self.high, other.high);
        Self::ordered(
            high,
            self.high
                .mul_add(other.low, self.low.mul_add(other.high, low)),
        )
    }
}
