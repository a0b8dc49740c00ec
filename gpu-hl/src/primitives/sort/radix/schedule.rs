//! Which passes of a Onesweep sort run, and which buffer each reads.
//!
//! A digit that is the same in all keys needs no pass. The host does not wait to learn which those
//! are, so it launches every pass, and each works out on the device what it has to do.
//!
//! A pass that runs moves the rows to the other buffer, and they must end in the caller's. So if an
//! odd number of passes sort, the first pass that would be skipped copies the rows instead. There
//! always is one, since the host launches an even number.

use crate::prelude::*;

/// What one pass does.
#[derive(Clone, Copy, Data)]
pub(super) enum PassKind {
    /// It sorts the rows by its digit, into the other buffer.
    Sort,
    /// It moves them to the other buffer as they are.
    Copy,
    Skip,
}

/// Each field has a bit for each pass, from the lowest.
#[derive(Clone, Copy, Data)]
pub(super) struct PassSchedule {
    sorting: u32,
    copying: u32,
}

#[device(only)]
impl PassSchedule {
    /// `varying_digits` has a bit for each digit in which the keys differ.
    pub(super) fn new(varying_digits: u32) -> Self {
        let needs_copy = varying_digits.count_ones() % 2 == 1;
        // Adding one carries up to the lowest bit that is clear.
        let first_constant_digit = !varying_digits & (varying_digits + 1);
        PassSchedule {
            sorting: varying_digits,
            copying: select(needs_copy, first_constant_digit, 0),
        }
    }

    pub(super) fn kind(self, pass: u32) -> PassKind {
        let unless_sorting = select(has_bit(self.copying, pass), PassKind::Copy, PassKind::Skip);
        select(has_bit(self.sorting, pass), PassKind::Sort, unless_sorting)
    }

    /// The first pass that sorts.
    pub(super) fn first_sort(self) -> u32 {
        self.sorting.trailing_zeros()
    }

    /// How many passes before `pass` sort.
    pub(super) fn sorts_before(self, pass: u32) -> u32 {
        count_below(self.sorting, pass)
    }

    /// Whether the rows are in the spare buffer when `pass` starts.
    pub(super) fn reads_from_spare(self, pass: u32) -> bool {
        // Each pass that runs swaps the buffers, and skipped passes do not count.
        count_below(self.sorting | self.copying, pass) % 2 == 1
    }
}

#[device]
fn has_bit(passes: u32, pass: u32) -> bool {
    passes >> pass & 1 == 1
}

/// How many of `passes` come before `pass`.
#[device]
fn count_below(passes: u32, pass: u32) -> u32 {
    (passes & ((1 << pass) - 1)).count_ones()
}
