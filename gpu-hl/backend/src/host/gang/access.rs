//! Loads and stores. They index slices, so an access that lowering failed to guard panics and
//! touches nothing.

use std::cell::Cell;

use super::Gang;
use super::mask::Mask;
use super::registers::Sources;
use crate::host::code::{Address, Reg};
use crate::host::launch::OwnedLaunch;
use crate::host::layout::Place;
use crate::host::memory::{Allocation, View};
use crate::host::word::{Bits, Slot, with_bits};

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
            self.set_aside(reads[1]);
        }
        if !self.active.is_empty() {
            access(self, reads[0], &reads[1 + usize::from(address.guarded)..]);
        }
        if !self.aside.is_empty() {
            for &result in results {
                for run in self.aside.runs() {
                    self.registers.fill(result, 0, run);
                }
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
            let (results, sources) = self.registers.write(result);
            positions.for_each(&self.active, sources, |lane, at| results[lane] = slots[at].read());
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
            let sources = self.registers.sources();
            let values = sources.get(value);
            positions.for_each(&self.active, sources, |lane, at| slots[at].write(values[lane]));
            positions.advance();
        });
    }

    pub(super) fn positions(&self, address: Address, index: Reg) -> Positions {
        let is_private = matches!(address.place, Place::Private { .. });
        let pitch = if is_private { self.capacity } else { 1 };
        Positions {
            index,
            base: address.offset * pitch,
            stride: address.stride * pitch,
            pitch,
            lane_step: is_private.into(),
        }
    }
}

/// Which slot each lane touches.
#[derive(Clone, Copy)]
pub(super) struct Positions {
    index: Reg,
    /// The slot of lane 0 for index 0.
    base: usize,
    /// The slots from one index to the next.
    stride: usize,
    /// The slots from one of a lane's scalars to its next.
    pitch: usize,
    /// The slots from one lane's array to the next lane's.
    lane_step: usize,
}

impl Positions {
    pub(super) fn advance(&mut self) {
        self.base += self.pitch;
    }

    /// Calls `visit` with each active lane and its position.
    #[inline(always)]
    pub(super) fn for_each(
        self,
        active: &Mask,
        sources: Sources<'_>,
        mut visit: impl FnMut(usize, usize),
    ) {
        let is_narrow = self.index.scalar.size() == 4;
        let narrow = sources.get::<u32>(self.index);
        let wide = sources.get::<u64>(self.index);
        for run in active.runs() {
            for lane in run {
                let index = if is_narrow {
                    narrow[lane].into()
                } else {
                    wide[lane]
                };
                let first = self.base + lane * self.lane_step;
                visit(
                    lane,
                    first.wrapping_add((index as usize).wrapping_mul(self.stride)),
                );
            }
        }
    }
}
