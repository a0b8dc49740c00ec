//! Combines the totals of a team's lanes, so that each lane has the same result.
//!
//! A team's lanes differ in some bits of their numbers. Shuffles take care of the bits within a
//! subgroup, and shared memory of the rest.

use super::Emitter;
use super::rows::Pass;
use crate::generator::reducer::{Reduction, Total, select};
use crate::ir::{Array, BinaryOp, Builtin, Scalar, Scope, Shuffle, Value};

/// The most totals that a lane reads from shared memory between two barriers.
const RADIX: usize = 8;

impl Emitter<'_> {
    /// `totals` has the reductions of one row after those of another.
    pub(super) fn combine_team(&mut self, pass: &Pass<'_>, totals: Vec<Total>) -> Vec<Total> {
        let reductions = pass.reduces.iter().map(|reduce| reduce.reduction).cycle();
        let combine = |(total, reduction)| self.combine_lanes(reduction, total);
        totals.into_iter().zip(reductions).map(combine).collect()
    }

    fn combine_lanes(&mut self, reduction: Reduction, mut total: Total) -> Total {
        let schedule = &self.spec.schedule;
        if schedule.sweep.is_some() && schedule.rows.team > 1 {
            return self.combine_group(reduction, &total);
        }
        let mut distance = if schedule.rows.team_is_adjacent {
            1
        } else {
            schedule.teams()
        };
        let end = distance * schedule.rows.team;
        while distance < end.min(self.target.subgroup_width as usize) {
            total = self.combine_by_shuffle(reduction, &total, distance);
            distance *= 2;
        }
        while distance < end {
            let count = RADIX.min(end / distance);
            total = self.combine_through_memory(reduction, &total, distance, count);
            distance *= count;
        }
        total
    }

    /// With the lane whose number differs in the bit `distance`.
    fn combine_by_shuffle(
        &mut self,
        reduction: Reduction,
        total: &[Value],
        distance: usize,
    ) -> Total {
        let b = &mut *self.b;
        let bit = b.constant(distance as u32);
        let other: Total = total
            .iter()
            .map(|&part| b.shuffle(Shuffle::Xor, part, bit))
            .collect();
        if !reduction.depends_on_order() {
            return reduction.combine(b, total, &other);
        }
        let lane = b.builtin(Builtin::LocalId(0));
        let own_bit = b.and(lane, bit);
        let is_second = b.cast(own_bit, Scalar::Bool);
        let first = select(b, is_second, &other, total);
        let second = select(b, is_second, total, &other);
        reduction.combine(b, &first, &second)
    }

    /// Among the `count` lanes that lie `distance` apart.
    fn combine_through_memory(
        &mut self,
        reduction: Reduction,
        total: &[Value],
        distance: usize,
        count: usize,
    ) -> Total {
        let lane = self.b.builtin(Builtin::LocalId(0));
        let arrays = self.share(total, lane);
        let other_bits = self.spec.schedule.group - 1 - (count - 1) * distance;
        let first = self.b.with_int(BinaryOp::And, lane, other_bits as i128);
        let totals = self.shared_totals(&arrays, total, first, distance, count);
        // The arrays are used again for the next total.
        self.b.barrier(Scope::Group);
        self.combine_in_pairs(reduction, totals)
    }

    /// On a processor the team is the whole group, whose totals are combined once, as scalars.
    fn combine_group(&mut self, reduction: Reduction, total: &[Value]) -> Total {
        /// A loop over so many at a time keeps the kernel small.
        const AT_ONCE: usize = 4;

        let lanes = self.spec.schedule.group;
        let lane = self.b.builtin(Builtin::LocalId(0));
        let arrays = self.share(total, lane);
        let combine_from = |this: &mut Self, first: Value, count: usize| {
            let totals = this.shared_totals(&arrays, total, first, 1, count);
            this.combine_in_pairs(reduction, totals)
        };
        let range = [0, lanes, AT_ONCE].map(|number| self.b.constant(number as u32));
        let combined = if lanes == AT_ONCE || reduction.reducer.cost() == 1 {
            combine_from(self, range[0], lanes)
        } else {
            let running = self.empty_total(reduction, false);
            self.repeat(range, |this, first| {
                let part = combine_from(this, first, AT_ONCE);
                this.add_total(&running, &part);
            });
            self.read_running(&running)
        };
        self.b.barrier(Scope::Group);
        combined
    }

    /// Puts each part of the lane's total in a shared array, and waits for the other lanes to.
    fn share(&mut self, total: &[Value], lane: Value) -> Vec<Array> {
        let b = &mut *self.b;
        let lanes = self.spec.schedule.group as u32;
        let mut arrays = Vec::new();
        for (position, &part) in total.iter().enumerate() {
            let scalar = match b.scalar(part) {
                Scalar::Bool => Scalar::U32,
                number => number,
            };
            let array = self.exchanges.entry((scalar, position));
            let array = *array.or_insert_with(|| b.shared("totals", scalar, lanes));
            let stored = b.cast(part, scalar);
            b.store(array, lane, stored);
            arrays.push(array);
        }
        b.barrier(Scope::Group);
        arrays
    }

    /// The totals of `count` lanes from `first` on. Their parts have the types of those of `total`.
    fn shared_totals(
        &mut self,
        arrays: &[Array],
        total: &[Value],
        first: Value,
        distance: usize,
        count: usize,
    ) -> Vec<Total> {
        let b = &mut *self.b;
        let mut totals = Vec::new();
        for member in 0..count {
            let other = b.with_int(BinaryOp::Add, first, (member * distance) as i128);
            let load = |(&array, &part): (&Array, &Value)| {
                let stored = b.load(array, other);
                b.cast(stored, b.scalar(part))
            };
            totals.push(arrays.iter().zip(total).map(load).collect());
        }
        totals
    }
}
