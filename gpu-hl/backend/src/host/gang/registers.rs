//! A gang's registers. Each holds a scalar for every lane.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::Result;
use crate::host::code::Reg;
use crate::host::memory::out_of_memory;
use crate::host::word::{Word, with_bits};

pub(super) struct Registers {
    /// Each register's lanes, packed at the size of the type that it holds.
    data: Vec<u64>,
    /// The words from one register to the next.
    pitch: usize,
}

/// The registers other than one that is being written.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    before: &'a [u64],
    after: &'a [u64],
    pitch: usize,
}

impl<'a> Sources<'a> {
    #[inline]
    pub(super) fn get<W: Word>(self, reg: Reg) -> &'a [W] {
        let start = reg.number as usize * self.pitch;
        cast_slice(match start.checked_sub(self.before.len() + self.pitch) {
            Some(start) => &self.after[start..][..self.pitch],
            None => &self.before[start..][..self.pitch],
        })
    }
}

impl Registers {
    pub(super) fn new(count: usize, lanes: usize) -> Result<Self> {
        // An odd number of cache lines, so that the same lanes of different registers fall in
        // different cache sets.
        let pitch = (lanes.div_ceil(8) | 1) * 8;
        let words = count.saturating_mul(pitch);
        let refused = |()| {
            out_of_memory(
                words.saturating_mul(8),
                "the system refused them for a kernel's values",
            )
        };
        let data = bytemuck::try_zeroed_vec(words).map_err(refused)?;
        Ok(Self { data, pitch })
    }

    /// One lane's representation.
    pub(super) fn lane(&self, reg: Reg, lane: usize) -> u64 {
        with_bits!(reg.scalar, W => self.sources().get::<W>(reg)[lane].raw())
    }

    pub(super) fn sources(&self) -> Sources<'_> {
        Sources {
            before: &self.data,
            after: &[],
            pitch: self.pitch,
        }
    }

    /// The lanes of `reg`, and the other registers.
    #[inline]
    pub(super) fn write<W: Word>(&mut self, reg: Reg) -> (&mut [W], Sources<'_>) {
        let (before, rest) = self.data.split_at_mut(reg.number as usize * self.pitch);
        let (lanes, after) = rest.split_at_mut(self.pitch);
        (
            cast_slice_mut(lanes),
            Sources {
                before,
                after,
                pitch: self.pitch,
            },
        )
    }

    /// Gives `lanes` of a register the value that `bits` represent.
    pub(super) fn fill(&mut self, reg: Reg, bits: u64, lanes: Range<usize>) {
        with_bits!(reg.scalar, W => self.write(reg).0[lanes].fill(W::from_raw(bits)));
    }

    pub(super) fn copy(&mut self, from: Reg, to: Reg, lanes: Range<usize>) {
        let bytes = lanes.start * to.scalar.size()..lanes.end * to.scalar.size();
        let (result, sources) = self.write::<u8>(to);
        result[bytes.clone()].copy_from_slice(&sources.get(from)[bytes]);
    }
}
