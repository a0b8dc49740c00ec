//! Loads and stores. They index slices, so an access that lowering failed to guard panics and
//! touches nothing.

use std::cell::Cell;
use std::ops::Range;

use super::mask::Mask;
use super::ramp::Ramp;
use super::registers::{Registers, Sources, write_ramp};
use super::{Gang, divert};
use crate::host::code::{Address, Reg};
use crate::host::launch::OwnedLaunch;
use crate::host::layout::Place;
use crate::host::memory::{Allocation, View};
use crate::host::word::{Bits, Slot, Word, with_bits};
use crate::ir::Scalar;

/// Evaluates `$body` with `$slots` as the scalars of an access's array.
macro_rules! with_slots {
    ($gang:ident, $launch:ident, $shared:ident, $address:ident, $slots:ident => $body:expr) => {
        with_bits!($address.scalar, W => {
            let view = view($launch, $shared, &$gang.private, $gang.capacity, $address.place);
            if let Place::Buffer { writable: true, .. } = $address.place {
                assert!(!$address.is_partial(), "a part of a scalar is accessed as a whole one");
                // SAFETY: only this launch touches the buffer, and always through atomics of its
                // scalar's size.
                let $slots = unsafe { view.slots::<<W as Bits>::Atomic>() };
                $body
            } else {
                // SAFETY: nothing writes what is read-only, and only this thread has the shared and
                // private arrays.
                let $slots = unsafe { view.slots::<Cell<W>>() };
                $body
            }
        })
    };
}

pub(super) fn view<'a>(
    launch: &'a OwnedLaunch,
    shared: &'a Allocation,
    private: &'a Allocation,
    capacity: usize,
    place: Place,
) -> View<'a> {
    match place {
        Place::Buffer { argument, .. } => launch.buffer(argument),
        Place::Shared {
            offset,
            bytes: usize::MAX,
        } => shared.view(offset, launch.dynamic_bytes),
        Place::Shared { offset, bytes } => shared.view(offset, bytes),
        Place::Constant { offset, bytes } => launch.code.layout.constants.view(offset, bytes),
        Place::Private { offset, bytes } => private.view(offset * capacity, bytes * capacity),
    }
}

impl Gang {
    /// Runs `access` with the index and the values, on the lanes whose guard holds. The others get
    /// zeros as results.
    pub(super) fn guarded(
        &mut self,
        address: Address,
        reads: &[Reg],
        results: &[Reg],
        access: impl FnOnce(&mut Self, Reg, &[Reg]),
    ) {
        if address.guarded {
            divert(
                &mut self.registers,
                reads[1],
                &mut self.active,
                &mut self.aside,
            );
        }
        if !self.active.is_empty() {
            access(self, reads[0], &reads[1 + usize::from(address.guarded)..]);
        }
        if !self.aside.is_empty() {
            for &result in results {
                self.registers.materialize(result, &self.active.span());
                let (data, _) = self.registers.write(result);
                self.aside
                    .runs()
                    .for_each(|run| write_ramp(data, result, Ramp::uniform(0), run));
            }
            self.active.absorb(&mut self.aside);
        }
    }

    pub(super) fn clear(&mut self, launch: &OwnedLaunch, shared: &Allocation, place: Place) {
        let view = view(launch, shared, &self.private, self.capacity, place);
        // SAFETY: only private arrays are cleared, and only this thread has them.
        unsafe { view.slots::<Cell<u8>>() }
            .iter()
            .for_each(|slot| slot.set(0));
    }

    pub(super) fn load(
        &mut self,
        launch: &OwnedLaunch,
        shared: &Allocation,
        address: Address,
        index: Reg,
        results: &[Reg],
    ) {
        let mut positions = self.positions(address, index);
        if address.is_partial() {
            return self.load_parts(launch, shared, address, positions, results);
        }
        with_slots!(self, launch, shared, address, slots => for &result in results {
            load(slots, positions, &self.active, &mut self.registers, result);
            positions.advance();
        });
    }

    pub(super) fn store(
        &mut self,
        launch: &OwnedLaunch,
        shared: &Allocation,
        address: Address,
        index: Reg,
        values: &[Reg],
    ) {
        assert!(
            !matches!(
                address.place,
                Place::Buffer {
                    writable: false,
                    ..
                } | Place::Constant { .. }
            ),
            "a read-only array is written"
        );
        let mut positions = self.positions(address, index);
        if address.is_partial() {
            return self.store_parts(launch, shared, address, positions, values);
        }
        with_slots!(self, launch, shared, address, slots => for &value in values {
            self.registers.materialize(value, &self.active.span());
            store(slots, positions, &self.active, &self.registers, value);
            positions.advance();
        });
    }

    pub(super) fn positions(&mut self, address: Address, index: Reg) -> Positions {
        let (pitch, step) = if let Place::Private { .. } = address.place {
            (self.capacity as u64, 1)
        } else {
            (1, 0)
        };
        let scale = address.stride as u64 * pitch;
        let base = address.offset as u64 * pitch;
        let lanes = self.active.span();
        let wide = |ramp: Ramp| ramp.cast(index.scalar, Scalar::U64, &lanes);
        match self.registers.ramp(index).and_then(wide) {
            Some(rows) => {
                let rows = rows.times(scale);
                let ramp = Ramp {
                    base: rows.base.wrapping_add(base),
                    step: rows.step.wrapping_add(step),
                };
                Positions {
                    ramp,
                    index: None,
                    pitch,
                }
            }
            None => {
                self.registers.materialize(index, &lanes);
                Positions {
                    ramp: Ramp { base, step },
                    index: Some((index, scale)),
                    pitch,
                }
            }
        }
    }
}

/// Which slot each lane touches: a ramp, plus a multiple of its index if that is not one.
#[derive(Clone, Copy)]
pub(super) struct Positions {
    ramp: Ramp,
    index: Option<(Reg, u64)>,
    /// The slots from one of a lane's scalars to its next.
    pitch: u64,
}

impl Positions {
    pub(super) fn advance(&mut self) {
        self.ramp.base = self.ramp.base.wrapping_add(self.pitch);
    }

    /// The step from lane to lane, if it is even.
    fn step(self) -> Option<u64> {
        self.index.is_none().then_some(self.ramp.step)
    }

    /// Calls `visit` with each active lane and its position.
    #[inline(always)]
    pub(super) fn for_each(
        self,
        active: &Mask,
        sources: Sources<'_>,
        mut visit: impl FnMut(usize, usize),
    ) {
        let mut each = |run: Range<usize>| match self.index {
            None => run.for_each(|lane| visit(lane, self.ramp.at(lane) as usize)),
            Some((index, scale)) => {
                let at = |lane, row: u64| {
                    self.ramp.at(lane).wrapping_add(row.wrapping_mul(scale)) as usize
                };
                if index.scalar.size() == 4 {
                    let rows = &sources.get::<u32>(index)[run.clone()];
                    run.zip(rows)
                        .for_each(|(lane, &row)| visit(lane, at(lane, row.into())));
                } else {
                    let rows = &sources.get::<u64>(index)[run.clone()];
                    run.zip(rows)
                        .for_each(|(lane, &row)| visit(lane, at(lane, row)));
                }
            }
        };
        for run in active.runs() {
            each(run);
        }
    }

    /// The slots of a run of lanes, when the step is 1.
    fn slice<'a, S>(self, slots: &'a [S], run: &Range<usize>) -> &'a [S] {
        &slots[self.ramp.at(run.start) as usize..][..run.len()]
    }
}

fn load<S: Slot>(
    slots: &[S],
    positions: Positions,
    active: &Mask,
    registers: &mut Registers,
    result: Reg,
) {
    if positions.step() == Some(0) {
        return registers.set(
            result,
            Ramp::uniform(slots[positions.ramp.base as usize].read().raw()),
        );
    }
    let (results, sources) = registers.write(result);
    if positions.step() == Some(1) {
        active
            .runs()
            .for_each(|run| S::read_all(positions.slice(slots, &run), &mut results[run]));
    } else {
        positions.for_each(active, sources, |lane, at| results[lane] = slots[at].read());
    }
}

fn store<S: Slot>(
    slots: &[S],
    positions: Positions,
    active: &Mask,
    registers: &Registers,
    value: Reg,
) {
    let values = registers.sources().get(value);
    if positions.step() == Some(1) {
        active
            .runs()
            .for_each(|run| S::write_all(positions.slice(slots, &run), &values[run]));
    } else {
        positions.for_each(active, registers.sources(), |lane, at| {
            slots[at].write(values[lane])
        });
    }
}
