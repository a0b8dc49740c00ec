//! A gang's registers. Each holds a [`Ramp`], or a scalar for every lane.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::mask::Mask;
use super::ramp::Ramp;
use crate::Result;
use crate::host::code::Reg;
use crate::host::memory::out_of_memory;
use crate::host::word::{Word, with_bits};

pub(super) struct Registers {
    /// Each register's lanes, packed at the size of the type that it holds.
    data: Vec<u64>,
    /// The words from one register to the next.
    pitch: usize,
    lanes: usize,
    states: Vec<State>,
}

#[derive(Clone, Default)]
struct State {
    ramp: Option<Ramp>,
    /// The lanes of `data` in which the ramp has been materialized.
    materialized: Range<usize>,
    /// For a variable, the number of lanes that declared it.
    owners: usize,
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
        Ok(Self {
            data,
            pitch,
            lanes,
            states: vec![State::default(); count],
        })
    }

    #[inline]
    pub(super) fn ramp(&self, reg: Reg) -> Option<Ramp> {
        self.states[reg.number as usize].ramp
    }

    #[inline]
    pub(super) fn uniform(&self, reg: Reg) -> Option<u64> {
        self.ramp(reg)?.as_uniform()
    }

    /// Whether a `Bool` is true, if it is known to be the same in all lanes.
    pub(super) fn truth(&self, reg: Reg) -> Option<bool> {
        Some(self.uniform(reg)? & 1 == 1)
    }

    #[inline]
    pub(super) fn set(&mut self, reg: Reg, ramp: Ramp) {
        let state = &mut self.states[reg.number as usize];
        (state.ramp, state.materialized) = (Some(ramp), 0..0);
    }

    /// One lane's representation. The bits above the type's mean nothing.
    pub(super) fn lane(&self, reg: Reg, lane: usize) -> u64 {
        match self.ramp(reg) {
            Some(ramp) => ramp.at(lane),
            None => with_bits!(reg.scalar, W => self.sources().get::<W>(reg)[lane].raw()),
        }
    }

    /// Makes `lanes` of a register readable through [`Sources`].
    #[inline]
    pub(super) fn materialize(&mut self, reg: Reg, lanes: &Range<usize>) {
        let state = &mut self.states[reg.number as usize];
        if let Some(ramp) = state.ramp
            && (lanes.start < state.materialized.start || state.materialized.end < lanes.end)
        {
            state.materialized = lanes.clone();
            write_ramp(
                &mut self.data[reg.number as usize * self.pitch..][..self.pitch],
                reg,
                ramp,
                lanes.clone(),
            );
        }
    }

    pub(super) fn sources(&self) -> Sources<'_> {
        Sources {
            before: &self.data,
            after: &[],
            pitch: self.pitch,
        }
    }

    /// The lanes of `reg`, which stops being a ramp, and the other registers.
    #[inline]
    pub(super) fn write<W: Word>(&mut self, reg: Reg) -> (&mut [W], Sources<'_>) {
        self.states[reg.number as usize].ramp = None;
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

    pub(super) fn copy(&mut self, from: Reg, to: Reg, lanes: Range<usize>) {
        match self.ramp(from) {
            Some(ramp) => self.set(to, ramp),
            None => {
                let bytes = lanes.start * to.scalar.size()..lanes.end * to.scalar.size();
                let (result, sources) = self.write::<u8>(to);
                result[bytes.clone()].copy_from_slice(&sources.get(from)[bytes]);
            }
        }
    }

    pub(super) fn declare(&mut self, from: Reg, var: Reg, active: &Mask) {
        self.states[var.number as usize].owners = active.count();
        self.copy(from, var, active.span());
    }

    pub(super) fn assign(&mut self, from: Reg, var: Reg, active: &Mask) {
        // Only lanes that declared a variable can assign it, so as many are the same ones.
        if active.count() == self.states[var.number as usize].owners {
            return self.copy(from, var, active.span());
        }
        self.materialize(var, &(0..self.lanes));
        self.materialize(from, &active.span());
        with_bits!(var.scalar, W => {
            let (result, sources) = self.write::<W>(var);
            let values = sources.get::<W>(from);
            active.runs().for_each(|run| result[run.clone()].copy_from_slice(&values[run]));
        });
    }
}

/// Writes the values of `ramp` in some lanes of a register's `data`.
pub(super) fn write_ramp(data: &mut [u64], reg: Reg, ramp: Ramp, lanes: Range<usize>) {
    with_bits!(reg.scalar, W => {
        let mut value = W::from_raw(ramp.at(lanes.start));
        let step = W::from_raw(ramp.step);
        let data = &mut cast_slice_mut::<_, W>(data)[lanes];
        if step == 0 {
            return data.fill(value);
        }
        for lane in data {
            *lane = value;
            value = value.wrapping_add(step);
        }
    });
}
