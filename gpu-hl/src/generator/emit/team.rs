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
            return self.combine_through_memory(reduction, &total, 1, schedule.rows.team);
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
        let b = &mut *self.b;
        let lanes = self.spec.schedule.group as u32;
        let lane = b.builtin(Builtin::LocalId(0));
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

        let own_bits = (count - 1) * distance;
        let first = match self.spec.schedule.sweep {
            // The whole group is the team, so a processor combines its totals once, as scalars.
            Some(_) => b.constant(0u32),
            None => b.with_int(BinaryOp::And, lane, (lanes as usize - 1 - own_bits) as i128),
        };
        let mut totals = Vec::new();
        for member in 0..count {
            let other = b.with_int(BinaryOp::Add, first, (member * distance) as i128);
            let load = |(&array, &part): (&Array, &Value)| {
                let stored = b.load(array, other);
                b.cast(stored, b.scalar(part))
            };
            totals.push(arrays.iter().zip(total).map(load).collect());
        }
        // The arrays are used again for the next total.
        b.barrier(Scope::Group);
        self.combine_in_pairs(reduction, totals)
    }
}
