//! Values that rise evenly from lane to lane, or not at all, and the arithmetic that keeps them so.
//!
//! Most indices are ramps, so computing and checking them takes a few steps for a whole gang.

use std::ops::Range;

use crate::ir::{BinaryOp, Scalar};

/// Lane `n` has the representation `base + n * step`, wrapped to its type. The bits above the
/// type's mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ramp {
    pub base: u64,
    pub step: u64,
}

/// The integer of type `scalar` that the low `bits` stand for.
pub(super) fn integer(bits: u64, scalar: Scalar) -> i128 {
    if scalar.is_signed() {
        signed(bits, scalar).into()
    } else {
        (bits & (u64::MAX >> (64 - scalar.bits()))).into()
    }
}

fn signed(bits: u64, scalar: Scalar) -> i64 {
    let spare = 64 - scalar.bits();
    (bits << spare) as i64 >> spare
}

impl Ramp {
    pub(super) fn uniform(bits: u64) -> Self {
        Self {
            base: bits,
            step: 0,
        }
    }

    /// The ramp that has `value` at `lane`.
    pub(super) fn through(lane: usize, value: u64, step: u64) -> Self {
        Self {
            base: value.wrapping_sub(step.wrapping_mul(lane as u64)),
            step,
        }
    }

    pub(super) fn as_uniform(self) -> Option<u64> {
        (self.step == 0).then_some(self.base)
    }

    pub(super) fn at(self, lane: usize) -> u64 {
        self.base.wrapping_add(self.step.wrapping_mul(lane as u64))
    }

    /// The integers in the first and last of `lanes`, unless the ramp wraps between them.
    pub(super) fn ends(self, scalar: Scalar, lanes: &Range<usize>) -> Option<[i128; 2]> {
        let first = integer(self.at(lanes.start), scalar);
        let last = first + i128::from(signed(self.step, scalar)) * (lanes.len() as i128 - 1);
        (integer(last as u64, scalar) == last).then_some([first, last])
    }

    /// The same integers in another type.
    pub(super) fn cast(self, from: Scalar, to: Scalar, lanes: &Range<usize>) -> Option<Self> {
        if to.size() <= from.size() {
            return Some(self);
        }
        let [first, _] = self.ends(from, lanes)?;
        Some(Self::through(
            lanes.start,
            first as u64,
            signed(self.step, from) as u64,
        ))
    }

    /// `self op other` for integers, if that is a ramp over `lanes`.
    pub(super) fn binary(
        self,
        op: BinaryOp,
        other: Self,
        scalar: Scalar,
        lanes: &Range<usize>,
    ) -> Option<Self> {
        let both = |f: fn(u64, u64) -> u64| Self {
            base: f(self.base, other.base),
            step: f(self.step, other.step),
        };
        let power = || Some(1u64 << (other.as_uniform()? % u64::from(scalar.bits())));
        let divisor = || Some(integer(other.as_uniform()?, scalar));
        let quotient = |divisor| Some(Self::uniform(self.quotient(divisor, scalar, lanes)?));
        let remainder = |divisor| {
            let whole = self
                .quotient(divisor, scalar, lanes)?
                .wrapping_mul(divisor as u64);
            Some(Self {
                base: self.base.wrapping_sub(whole),
                ..self
            })
        };
        match op {
            BinaryOp::Add => Some(both(u64::wrapping_add)),
            BinaryOp::Sub => Some(both(u64::wrapping_sub)),
            BinaryOp::Mul if self.step == 0 => Some(other.times(self.base)),
            BinaryOp::Mul => Some(self.times(other.as_uniform()?)),
            BinaryOp::Shl => Some(self.times(power()?)),
            BinaryOp::Shr => quotient(power()?.into()),
            BinaryOp::Div => quotient(divisor()?),
            BinaryOp::Rem | BinaryOp::RemEuclid => remainder(divisor()?),
            BinaryOp::And => {
                remainder(Some(divisor()? + 1).filter(|modulus| modulus.count_ones() == 1)?)
            }
            BinaryOp::Eq
            | BinaryOp::Ne
            | BinaryOp::Lt
            | BinaryOp::Le
            | BinaryOp::Min
            | BinaryOp::Max => {
                // The difference of two ramps is monotonic: what holds of its sign at both ends
                // holds between them.
                let x = self.ends(scalar, lanes)?;
                let y = other.ends(scalar, lanes)?;
                let first = x[0].cmp(&y[0]);
                let last = x[1].cmp(&y[1]);
                let agreed = |test: fn(std::cmp::Ordering) -> bool| {
                    (test(first) == test(last)).then_some(test(first))
                };
                let truth = match op {
                    BinaryOp::Lt => agreed(|order| order.is_lt())?,
                    BinaryOp::Le => agreed(|order| order.is_le())?,
                    BinaryOp::Min => {
                        return Some(if agreed(|order| order.is_le())? {
                            self
                        } else {
                            other
                        });
                    }
                    BinaryOp::Max => {
                        return Some(if agreed(|order| order.is_ge())? {
                            self
                        } else {
                            other
                        });
                    }
                    _ => (first == last).then_some(first.is_eq() == (op == BinaryOp::Eq))?,
                };
                Some(Self::uniform(truth.into()))
            }
            _ => None,
        }
    }

    pub(super) fn times(self, factor: u64) -> Self {
        Self {
            base: self.base.wrapping_mul(factor),
            step: self.step.wrapping_mul(factor),
        }
    }

    /// The quotient that all of `lanes` share, if they do and nothing is negative.
    fn quotient(self, divisor: i128, scalar: Scalar, lanes: &Range<usize>) -> Option<u64> {
        let [first, last] = self.ends(scalar, lanes)?.map(|end| u64::try_from(end).ok());
        let divisor = u64::try_from(divisor).ok()?;
        let quotient = first?.checked_div(divisor)?;
        (last?.checked_sub(quotient * divisor)? < divisor).then_some(quotient)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::functions;
    use BinaryOp::*;

    const LANES: [Range<usize>; 4] = [0..1, 0..4, 3..9, 60..200];

    /// Ramps that start near each place where something wraps or changes sign.
    fn ramps(scalar: Scalar) -> Vec<Ramp> {
        let half = 1u64 << (scalar.bits() - 1);
        let bases = [0, 1, 3, 7, 64, 100, half - 2, half, !2, !0];
        bases
            .into_iter()
            .flat_map(|base| [0, 1, 3, half, !0].map(|step| Ramp { base, step }))
            .collect()
    }

    #[test]
    fn a_shortcut_gives_what_each_lane_would_compute() {
        for op in [
            Add, Sub, Mul, Div, Rem, RemEuclid, And, Shl, Shr, Min, Max, Eq, Ne, Lt, Le,
        ] {
            let mut taken = 0;
            for scalar in [
                Scalar::I8,
                Scalar::U8,
                Scalar::I32,
                Scalar::U64,
                Scalar::I64,
            ] {
                let function = functions::binary(op, scalar);
                let result = op.result(scalar, scalar).unwrap();
                let all = ramps(scalar);
                for (x, y) in all.iter().flat_map(|x| all.iter().map(move |y| (x, y))) {
                    for (lanes, ramp) in LANES
                        .iter()
                        .filter_map(|at| Some((at, x.binary(op, *y, scalar, at)?)))
                    {
                        taken += usize::from(x.step != 0 && lanes.len() > 1);
                        for lane in lanes.clone().take(8).chain([lanes.end - 1]) {
                            let expected =
                                integer(function.one([x.at(lane), y.at(lane), 0]), result);
                            assert_eq!(
                                integer(ramp.at(lane), result),
                                expected,
                                "{op:?} {scalar} {x:?} {y:?} {lane}"
                            );
                        }
                    }
                }
            }
            assert!(taken > 0, "{op:?}");
        }
    }

    #[test]
    fn a_cast_is_a_ramp_only_where_nothing_wraps() {
        assert_eq!(
            Ramp { base: 250, step: 1 }.cast(Scalar::U8, Scalar::I64, &(0..6)),
            Some(Ramp { base: 250, step: 1 })
        );
        let scalars = [
            Scalar::I8,
            Scalar::U8,
            Scalar::I32,
            Scalar::U32,
            Scalar::I64,
        ];
        for (from, to) in scalars
            .into_iter()
            .flat_map(|from| scalars.map(|to| (from, to)))
        {
            for (x, lanes) in ramps(from)
                .into_iter()
                .flat_map(|x| LANES.map(|lanes| (x, lanes)))
            {
                let Some(ramp) = x.cast(from, to, &lanes) else {
                    continue;
                };
                for lane in lanes {
                    assert_eq!(
                        integer(ramp.at(lane), to),
                        integer(integer(x.at(lane), from) as u64, to)
                    );
                }
            }
        }
    }
}
