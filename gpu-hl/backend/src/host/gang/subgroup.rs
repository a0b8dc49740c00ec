//! Shuffles and votes. A gang that has them is whole subgroups, each of which is all active or
//! all parked.

use super::Gang;
use crate::host::code::Reg;
use crate::host::subgroup;
use crate::host::word::with_bits;
use crate::ir::{Shuffle, Vote};

impl Gang {
    pub(super) fn shuffle(
        &mut self,
        mode: Shuffle,
        width: usize,
        value: Reg,
        operand: Reg,
        result: Reg,
    ) {
        let lanes = self.active.span();
        with_bits!(value.scalar, W => {
            let (results, sources) = self.registers.write::<W>(result);
            let values = sources.get::<W>(value);
            let operands = sources.get::<u32>(operand);
            lanes.for_each(|lane| results[lane] = values[subgroup::source(mode, width, lane, operands[lane])]);
        });
    }

    pub(super) fn match_any(&mut self, width: usize, value: Reg, result: Reg) {
        let lanes = self.active.span();
        with_bits!(value.scalar, W => {
            let (results, sources) = self.registers.write::<u64>(result);
            let subgroups = sources.get::<W>(value)[lanes.clone()].chunks(width);
            for (values, results) in subgroups.zip(results[lanes].chunks_mut(width)) {
                for (lane, peers) in results.iter_mut().enumerate() {
                    *peers = subgroup::peers(values, lane);
                }
            }
        });
    }

    pub(super) fn vote(&mut self, vote: Vote, width: usize, predicate: Reg, result: Reg) {
        for start in self.active.span().step_by(width) {
            let subgroup = start..start + width;
            let flags = &self.registers.sources().get::<u8>(predicate)[subgroup.clone()];
            let flags = flags.iter().map(|flag| flag & 1 == 1);
            let outcome = subgroup::vote(vote, flags);
            self.registers.fill(result, outcome, subgroup);
        }
    }
}
