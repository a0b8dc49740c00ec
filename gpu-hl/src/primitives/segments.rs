//! Stretches of an input that a primitive treats apart.

use crate::lang::{Integer, op};
use crate::lazy::{Input, Lazy, zip};

/// Ranges of an input's items, given by integers on the device.
///
/// They may be empty or leave gaps. One that runs backwards or past the end is reported as a fault, and so is an overlap
/// where items are written.
#[derive(Clone, Debug)]
pub struct Segments<'a> {
    /// A negative integer is beyond any length.
    pub(crate) ranges: Lazy<'a, (u64, u64)>,
    /// Whether each begins where the one before ends.
    pub(crate) are_adjacent: bool,
}

impl<'a> Segments<'a> {
    /// The ranges from each of `offsets` to the next: one fewer than there are offsets.
    pub fn offsets(offsets: impl Input<'a, Item: Integer>) -> Self {
        Self { ranges: offsets.cast::<u64>().neighbours(), are_adjacent: true }
    }

    /// The ranges from each of `starts` to the same of `ends`, in any order.
    pub fn ranges<I: Integer>(starts: impl Input<'a, Item = I>, ends: impl Input<'a, Item = I>) -> Self {
        Self { ranges: zip(starts, ends).map(op!(|(start, end)| (start as u64, end as u64))), are_adjacent: false }
    }
}
