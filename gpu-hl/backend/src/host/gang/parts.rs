//! Accesses to a part of a scalar of a writable buffer, such as a struct's narrow field.
//!
//! A kernel with a data race must still be sound, and Rust leaves a race between atomics of
//! different sizes undefined. So such a buffer is only ever touched through atomics of its own
//! scalar's size. A part is written by a compare-and-swap of the whole scalar, which loses no write
//! to the other parts.

use std::marker::PhantomData;
use std::sync::atomic::Ordering;

use super::Gang;
use super::access::{Positions, view};
use crate::host::code::{Address, Reg};
use crate::host::launch::OwnedLaunch;
use crate::host::memory::{Allocation, View};
use crate::host::word::{Bits, Slot, Word, with_bits};

/// An array of `Whole`s, seen as one of the narrower `Part`s.
pub(super) struct Parts<'a, Whole: Bits, Part> {
    slots: &'a [Whole::Atomic],
    part: PhantomData<Part>,
}

impl<'a, Whole: Bits, Part: Word> Parts<'a, Whole, Part> {
    /// # Safety
    /// While the result is in use, other threads touch these bytes only through atomics of
    /// `Whole`'s size.
    pub(super) unsafe fn new(view: View<'a>) -> Self {
        Self {
            // SAFETY: the caller promises it for other threads, and this type does the same.
            slots: unsafe { view.slots() },
            part: PhantomData,
        }
    }

    /// The slot that holds part `at`, and the bits below the part.
    fn locate(&self, at: usize) -> (&Whole::Atomic, usize) {
        let byte = at * size_of::<Part>();
        (
            &self.slots[byte / size_of::<Whole>()],
            byte % size_of::<Whole>() * 8,
        )
    }

    fn read(&self, at: usize) -> Part {
        let (slot, shift) = self.locate(at);
        Part::from_raw(slot.read().raw() >> shift)
    }

    /// Replaces part `at` with what `change` makes of it, indivisibly. `change` may run more than
    /// once.
    pub(super) fn update(&self, at: usize, order: Ordering, mut change: impl FnMut(Part) -> Part) {
        let (slot, shift) = self.locate(at);
        Whole::update(slot, order, |whole| {
            let old = Part::from_raw(whole.raw() >> shift);
            let flipped = old.raw() ^ change(old).raw();
            Whole::from_raw(whole.raw() ^ flipped << shift)
        });
    }
}

/// Evaluates `$body` with `$parts` as the parts that an access sees in `$view`.
macro_rules! with_parts {
    ($view:ident, $address:ident, $parts:ident => $body:expr) => {
        with_bits!($address.array_scalar, Whole => with_bits!($address.scalar, Part => {
            // SAFETY: only this launch touches the buffer, and always through atomics of its
            // scalar's size.
            let $parts = unsafe { Parts::<Whole, Part>::new($view) };
            $body
        }))
    };
}

impl Gang {
    pub(super) fn load_parts(
        &mut self,
        launch: &OwnedLaunch,
        shared: &Allocation,
        address: Address,
        mut positions: Positions,
        results: &[Reg],
    ) {
        let view = view(launch, shared, &self.private, self.capacity, address.place);
        with_parts!(view, address, parts => for &result in results {
            let (results, sources) = self.registers.write(result);
            positions.for_each(&self.active, sources, |lane, at| results[lane] = parts.read(at));
            positions.advance();
        });
    }

    pub(super) fn store_parts(
        &mut self,
        launch: &OwnedLaunch,
        shared: &Allocation,
        address: Address,
        mut positions: Positions,
        values: &[Reg],
    ) {
        let view = view(launch, shared, &self.private, self.capacity, address.place);
        with_parts!(view, address, parts => for &value in values {
            let sources = self.registers.sources();
            let values = sources.get(value);
            positions.for_each(&self.active, sources, |lane, at| parts.update(at, Ordering::Relaxed, |_| values[lane]));
            positions.advance();
        });
    }
}
