//! Interval arithmetic on integers. It is what removes checks and narrows 64-bit arithmetic, so it
//! must never claim too much: every result contains all that the operation can give.

use crate::ir::{BinaryOp, Scalar};

/// The integers from `low` to `high`, both included. A float's range is that of the unsigned
/// integer of its size, and means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub(super) const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub(super) const fn only(value: i128) -> Self {
        Self::new(value, value)
    }

    pub(super) const fn all(scalar: Scalar) -> Self {
        let (low, high) = scalar.bounds();
        Self::new(low, high)
    }

    pub(super) fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub(super) fn fits(self, scalar: Scalar) -> bool {
        let (low, high) = scalar.bounds();
        low <= self.low && self.high <= high
    }

    pub(super) fn contains(self, value: i128) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub(super) fn includes(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// Ranges that share nothing meet only in code that cannot run, where `self` does as well as
    /// any.
    pub(super) fn intersect(self, other: Self) -> Self {
        let both = Self::new(self.low.max(other.low), self.high.min(other.high));
        if both.low <= both.high { both } else { self }
    }

    fn magnitude(self) -> i128 {
        self.low.abs().max(self.high.abs())
    }

    /// The range of a function that is monotonic in each argument.
    fn corners(self, other: Self, f: impl Fn(i128, i128) -> Option<i128>) -> Option<Self> {
        let row = |x| Some(Self::only(f(x, other.low)?).union(Self::only(f(x, other.high)?)));
        Some(row(self.low)?.union(row(self.high)?))
    }

    /// The results of `op` on `scalar`s before any wrapping, if they can be bounded. A divisor is
    /// never zero.
    pub(super) fn binary(op: BinaryOp, scalar: Scalar, x: Self, y: Self) -> Option<Self> {
        let bits = i128::from(scalar.bits());
        let natural = x.low >= 0 && y.low >= 0;
        let count = if y.low >= 0 && y.high < bits {
            y
        } else {
            Self::new(0, bits - 1)
        };
        let truth = |always: bool, never: bool| Some(Self::new(always.into(), (!never).into()));
        match op {
            BinaryOp::Add => x.corners(y, i128::checked_add),
            BinaryOp::Sub => x.corners(y, i128::checked_sub),
            BinaryOp::Mul => x.corners(y, i128::checked_mul),
            BinaryOp::MulHigh => x.corners(y, |x, y| Some(x.checked_mul(y)? >> bits)),
            BinaryOp::Div if y.low >= 0 => {
                x.corners(Self::new(y.low.max(1), y.high.max(1)), i128::checked_div)
            }
            BinaryOp::Div => Some(Self::new(-x.magnitude(), x.magnitude())),
            BinaryOp::Rem => {
                let most = (y.magnitude() - 1).max(0);
                Some(Self::new(x.low.clamp(-most, 0), x.high.clamp(0, most)))
            }
            BinaryOp::RemEuclid => {
                let most = (y.magnitude() - 1).max(0);
                Some(Self::new(
                    0,
                    if x.low >= 0 { most.min(x.high) } else { most },
                ))
            }
            BinaryOp::Min => x.corners(y, |x, y| Some(x.min(y))),
            BinaryOp::Max => x.corners(y, |x, y| Some(x.max(y))),
            BinaryOp::And => [x, y]
                .iter()
                .filter(|side| side.low >= 0)
                .map(|side| side.high)
                .min()
                .map(|high| Self::new(0, high)),
            BinaryOp::Or | BinaryOp::Xor if natural => {
                let ones = (x.high.max(y.high) as u128 + 1).next_power_of_two() as i128 - 1;
                let low = if op == BinaryOp::Or {
                    x.low.max(y.low)
                } else {
                    0
                };
                Some(Self::new(low, ones.min(x.high + y.high)))
            }
            BinaryOp::Shl => x.corners(count, |x, count| x.checked_mul(1 << count)),
            BinaryOp::Shr => x.corners(count, |x, count| Some(x >> count)),
            BinaryOp::Lt => truth(x.high < y.low, x.low >= y.high),
            BinaryOp::Le => truth(x.high <= y.low, x.low > y.high),
            BinaryOp::Eq | BinaryOp::Ne => {
                let same = x.single().is_some() && x == y;
                let apart = x.high < y.low || y.high < x.low;
                if op == BinaryOp::Eq {
                    truth(same, apart)
                } else {
                    truth(apart, same)
                }
            }
            BinaryOp::Or | BinaryOp::Xor | BinaryOp::CopySign | BinaryOp::Ldexp => None,
        }
    }
}

/// `x op y` for integers or `Bool`s, right in its low `scalar.bits()` bits. Nothing for a divisor
/// of zero.
pub(in crate::ir) fn fold(op: BinaryOp, scalar: Scalar, x: i128, y: i128) -> Option<i128> {
    let count = y & i128::from(scalar.bits() - 1);
    Some(match op {
        BinaryOp::Add => x + y,
        BinaryOp::Sub => x - y,
        BinaryOp::Mul => x.wrapping_mul(y),
        BinaryOp::MulHigh => x.wrapping_mul(y) >> scalar.bits(),
        BinaryOp::Div => x.checked_div(y)?,
        BinaryOp::Rem => x.checked_rem(y)?,
        BinaryOp::RemEuclid => x.checked_rem_euclid(y)?,
        BinaryOp::And => x & y,
        BinaryOp::Or => x | y,
        BinaryOp::Xor => x ^ y,
        BinaryOp::Shl => x << count,
        BinaryOp::Shr => x >> count,
        BinaryOp::Min => x.min(y),
        BinaryOp::Max => x.max(y),
        BinaryOp::Eq => (x == y).into(),
        BinaryOp::Ne => (x != y).into(),
        BinaryOp::Lt => (x < y).into(),
        BinaryOp::Le => (x <= y).into(),
        BinaryOp::CopySign | BinaryOp::Ldexp => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::BinaryOp::*;
    use crate::ir::Constant;

    #[test]
    fn a_range_that_fits_holds_every_result() {
        let ops = [
            Add, Sub, Mul, MulHigh, Div, Rem, RemEuclid, And, Or, Xor, Shl, Shr, Min, Max, Eq, Ne,
            Lt, Le,
        ];
        let mut bounded = 0;
        for scalar in [Scalar::I8, Scalar::U8, Scalar::I64, Scalar::U64] {
            let (least, greatest) = scalar.bounds();
            let mut points = vec![
                least,
                least + 1,
                -9,
                -1,
                0,
                1,
                2,
                7,
                8,
                63,
                64,
                greatest - 1,
                greatest,
            ];
            points.retain(|&point| point >= least);
            let ranges: Vec<_> = points
                .iter()
                .flat_map(|&a| {
                    points
                        .iter()
                        .filter(move |&&b| a <= b)
                        .map(move |&b| Range::new(a, b))
                })
                .collect();
            let within = |range: Range| {
                points
                    .iter()
                    .copied()
                    .filter(move |&point| range.contains(point))
            };
            for (op, &x, &y) in ops
                .iter()
                .flat_map(|&op| ranges.iter().map(move |x| (op, x)))
                .flat_map(|(op, x)| ranges.iter().map(move |y| (op, x, y)))
            {
                let Some(range) =
                    Range::binary(op, scalar, x, y).filter(|range| range.fits(scalar))
                else {
                    continue;
                };
                bounded += 1;
                for result in
                    within(x).flat_map(|x| within(y).filter_map(move |y| fold(op, scalar, x, y)))
                {
                    let wrapped = Constant::from_int(scalar, result).to_int().unwrap();
                    assert!(
                        range.contains(wrapped),
                        "{op:?} {scalar} {x:?} {y:?} gave {wrapped}, outside {range:?}"
                    );
                }
            }
        }
        assert!(bounded > 100_000);
    }
}
