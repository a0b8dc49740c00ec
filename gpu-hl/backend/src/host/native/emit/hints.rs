//! Follows ramps through arithmetic, and proves comparisons of them from their first and last
//! lanes.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use smallvec::smallvec;

use super::Emitter;
use super::form::{Clif, Form, Hints, Proof, Ramp, Shape, has_ramps, scalar_type, together};
use crate::ir::{BinaryOp, Scalar};

/// The greatest step. A gang's ramp then spans far less than a 32-bit type does.
const MAX_STEP: i128 = 1 << 24;
/// The most conditions in a proof. More become one, so that a long chain of work stays linear.
const MAX_CONDITIONS: usize = 6;

/// The least and the greatest lane of a ramp, where `proof` holds.
struct Bounds {
    least: Clif,
    greatest: Clif,
    proof: Proof,
}

impl Emitter<'_, '_> {
    /// That a `Bool` is `value` in all lanes, if scalars can show it.
    pub(super) fn truth(&mut self, flag: &Form, value: bool) -> Option<Proof> {
        match (&flag.shape, value) {
            (Shape::Uniform(flag, _), true) => Some(smallvec![*flag]),
            (Shape::Uniform(flag, _), false) => Some(smallvec![self.not(*flag)]),
            (Shape::Varying(_, hints), true) => hints.all.clone(),
            (Shape::Varying(_, hints), false) => hints.none.clone(),
        }
    }

    pub(super) fn binary_hints(&mut self, op: BinaryOp, x: &Form, y: &Form) -> Hints {
        let (all, none) = match op {
            BinaryOp::And if x.scalar == Scalar::Bool => {
                (self.both(x, y, true), self.either(x, y, false))
            }
            BinaryOp::Or if x.scalar == Scalar::Bool => {
                (self.either(x, y, true), self.both(x, y, false))
            }
            _ if op.is_comparison() => self.comparison(op, x, y).unzip(),
            _ => return self.binary_ramp(op, x, y).into(),
        };
        Hints {
            all,
            none,
            ..Hints::default()
        }
    }

    fn both(&mut self, x: &Form, y: &Form, value: bool) -> Option<Proof> {
        let proofs = [self.truth(x, value)?, self.truth(y, value)?];
        Some(self.joined(&[&proofs[0], &proofs[1]]))
    }

    /// With a proof for only one side, the other would often hold when that fails. Then the vectors
    /// are the better test.
    fn either(&mut self, x: &Form, y: &Form, value: bool) -> Option<Proof> {
        let proofs = [self.truth(x, value)?, self.truth(y, value)?];
        Some(smallvec![self.any_holds(&proofs[0], &proofs[1])])
    }

    fn any_holds(&mut self, x: &[Clif], y: &[Clif]) -> Clif {
        let [x, y] = [x, y].map(|proof| self.holds(proof));
        self.b.ins().bor(x, y)
    }

    fn joined(&mut self, proofs: &[&[Clif]]) -> Proof {
        let proof = together(proofs);
        match proof.len() > MAX_CONDITIONS {
            true => smallvec![self.holds(&proof)],
            false => proof,
        }
    }

    fn bounds(&mut self, scalar: Scalar, ramp: &Ramp) -> Bounds {
        let mut proof = ramp.proof.clone();
        let (mut least, mut greatest) = (ramp.first, ramp.first);
        if ramp.step != 0 {
            let span = self.int(scalar_type(scalar), ramp.step * (self.width as i64 - 1));
            let last = self.b.ins().iadd(ramp.first, span);
            *(if ramp.step > 0 {
                &mut greatest
            } else {
                &mut least
            }) = last;
            if !ramp.is_ordered {
                // The ends are in order unless the ramp wraps.
                proof.push(self.scalar_binary(BinaryOp::Lt, scalar, least, greatest));
            }
        }
        Bounds {
            least,
            greatest,
            proof,
        }
    }

    /// That a comparison is true in all lanes, and that it is in none.
    fn comparison(&mut self, op: BinaryOp, x: &Form, y: &Form) -> Option<(Proof, Proof)> {
        let scalar = x.scalar;
        let ramps = [x.ramp()?, y.ramp()?];
        let [x, y] = [&ramps[0], &ramps[1]].map(|ramp| self.bounds(scalar, ramp));
        let compare = |this: &mut Self, op, x, y| this.scalar_binary(op, scalar, x, y);
        let (all, none) = match op {
            _ if ramps[0].step == ramps[1].step => {
                let first = compare(self, op, x.least, y.least);
                (first, self.not(first))
            }
            BinaryOp::Lt | BinaryOp::Le => {
                let opposite = if op == BinaryOp::Lt {
                    BinaryOp::Le
                } else {
                    BinaryOp::Lt
                };
                (
                    compare(self, op, x.greatest, y.least),
                    compare(self, opposite, y.greatest, x.least),
                )
            }
            _ => {
                let below = compare(self, BinaryOp::Lt, x.greatest, y.least);
                let above = compare(self, BinaryOp::Lt, y.greatest, x.least);
                let apart = self.b.ins().bor(below, above);
                let never = self.int(scalar_type(Scalar::Bool), 0);
                if op == BinaryOp::Eq {
                    (never, apart)
                } else {
                    (apart, never)
                }
            }
        };
        let [mut all, none] = [all, none].map(|test| self.joined(&[&x.proof, &y.proof, &[test]]));
        if op == BinaryOp::Lt && !scalar.is_signed() && ramps[0].step > 0 && ramps[1].step == 0 {
            all = self.ends_below(&ramps[0], &ramps[1]);
        }
        Some((all, none))
    }

    /// That a rising, unsigned ramp lies below a `length`, as an index must. One test of its first
    /// lane also shows that it does not wrap, and the limit is the same in each round of a loop.
    fn ends_below(&mut self, ramp: &Ramp, length: &Ramp) -> Proof {
        let span = self.int(
            self.type_of(ramp.first),
            ramp.step * (self.width as i64 - 1),
        );
        // Cranelift would subtract a constant anew in each round.
        let margin = self.b.ins().umin(length.first, span);
        let limit = self.b.ins().isub(length.first, margin);
        let is_below = self
            .b
            .ins()
            .icmp(IntCC::UnsignedLessThan, ramp.first, limit);
        self.joined(&[&ramp.proof, &length.proof, &[is_below]])
    }

    fn binary_ramp(&mut self, op: BinaryOp, x: &Form, y: &Form) -> Option<Ramp> {
        let scalar = x.scalar;
        let [left, right] = [x.ramp()?, y.ramp()?];
        let [left_step, right_step] = [left.step, right.step].map(i128::from);
        let mut proof = self.joined(&[&left.proof, &right.proof]);
        let step = match op {
            _ if left_step == 0 && right_step == 0 => 0,
            BinaryOp::Add => left_step + right_step,
            BinaryOp::Sub => left_step - right_step,
            BinaryOp::Mul if right_step == 0 => left_step * y.as_integer()?,
            BinaryOp::Mul => right_step * x.as_integer()?,
            BinaryOp::Shl => left_step << (y.as_integer()? & i128::from(scalar.bits() - 1)),
            BinaryOp::Min | BinaryOp::Max => {
                let (all, none) = self.comparison(BinaryOp::Le, x, y)?;
                let proofs = if op == BinaryOp::Min {
                    [all, none]
                } else {
                    [none, all]
                };
                return self.chosen_ramp(proofs.map(Some), [Some(left), Some(right)]);
            }
            _ if left_step > 0 && right_step == 0 => {
                let (step, within) = self.within_period(op, scalar, &left, y)?;
                proof = self.joined(&[&proof, &within]);
                step.into()
            }
            _ => return None,
        };
        (step.abs() <= MAX_STEP).then(|| Ramp {
            first: self.scalar_binary(op, scalar, left.first, right.first),
            step: step as i64,
            is_ordered: false,
            proof,
        })
    }

    /// For a quotient or a remainder of a rising ramp: its step, and that no multiple of the
    /// divisor lies within the ramp. That is how an index is taken apart into coordinates.
    fn within_period(
        &mut self,
        op: BinaryOp,
        scalar: Scalar,
        ramp: &Ramp,
        by: &Form,
    ) -> Option<(i64, Proof)> {
        let period = match op {
            BinaryOp::Div | BinaryOp::Rem | BinaryOp::RemEuclid => by.as_integer(),
            BinaryOp::Shr => Some(1 << (by.as_integer()? & i128::from(scalar.bits() - 1))),
            BinaryOp::And => Some(by.as_integer()? + 1)
                .filter(|n| n.count_ones() == 1)
                .map(Some)?,
            _ => return None,
        };
        let span = ramp.step * (self.width as i64 - 1);
        if period.is_some_and(|period| period <= span.into()) {
            return None;
        }

        let bounds = self.bounds(scalar, ramp);
        let by = by.ramp()?.first;
        let [first, last] =
            [bounds.least, bounds.greatest].map(|end| self.scalar_binary(op, scalar, end, by));
        let is_quotient = matches!(op, BinaryOp::Div | BinaryOp::Shr);
        let (step, rise) = if is_quotient {
            (0, 0)
        } else {
            (ramp.step, span)
        };
        let found = self.b.ins().isub(last, first);
        let is_within = self.b.ins().icmp_imm(IntCC::Equal, found, rise);
        Some((step, together(&[&bounds.proof, &[is_within]])))
    }

    pub(super) fn select_hints(&mut self, condition: &Form, x: &Form, y: &Form) -> Hints {
        if !has_ramps(x.scalar) {
            return Hints::default();
        }
        let proofs = [true, false].map(|value| self.truth(condition, value));
        self.chosen_ramp(proofs, [x.ramp(), y.ramp()]).into()
    }

    /// The one of two `ramps` whose proof says that all lanes choose it. If they have different
    /// steps, the one that moves is taken to be the usual choice, as at the edge of an array.
    fn chosen_ramp(
        &mut self,
        proofs: [Option<Proof>; 2],
        ramps: [Option<Ramp>; 2],
    ) -> Option<Ramp> {
        let mut choices = proofs.into_iter().zip(ramps).map(|(proof, ramp)| {
            let ramp = ramp?;
            let proof = self.joined(&[&proof?, &ramp.proof]);
            Some(Ramp { proof, ..ramp })
        });
        match (choices.next()?, choices.next()?) {
            (Some(x), Some(y)) if x.step == y.step => {
                let is_x = self.holds(&x.proof);
                Some(Ramp {
                    first: self.b.ins().select(is_x, x.first, y.first),
                    step: x.step,
                    is_ordered: x.is_ordered && y.is_ordered,
                    proof: smallvec![self.any_holds(&x.proof, &y.proof)],
                })
            }
            (x, y) => x.into_iter().chain(y).find(|ramp| ramp.step != 0),
        }
    }

    pub(super) fn cast_ramp(&mut self, x: &Form, to: Scalar) -> Option<Ramp> {
        let mut ramp = x.ramp().filter(|_| has_ramps(to))?;
        let widens = to.size() > x.scalar.size();
        if widens {
            ramp.proof = self.bounds(x.scalar, &ramp).proof;
        }
        ramp.is_ordered = widens && (to.is_signed() || !x.scalar.is_signed());
        ramp.first = self.resize(ramp.first, x.scalar.is_signed(), scalar_type(to));
        Some(ramp)
    }
}
