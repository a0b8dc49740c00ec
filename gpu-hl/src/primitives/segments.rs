//! Stretches of an input that a primitive treats apart.

use crate::lang::{Integer, op};
use crate::lazy::{Input, Lazy, zip};
use crate::{Result, Stream};

/// Ranges of an input's items, given by integers on the device.
///
/// They may be empty or leave gaps. One that runs backwards or past the end is reported as a fault,
/// and so is an overlap where items are written.
#[derive(Clone, Debug)]
pub struct Segments<'a> {
    /// A negative integer is beyond any length.
    pub(crate) ranges: Lazy<'a, (u64, u64)>,
    /// Whether each begins where the one before ends.
    pub(crate) are_adjacent: bool,
    /// Whether they are read straight from buffers. An operator could give each kernel, or each
    /// lane, other ranges.
    are_stored: bool,
}

impl<'a> Segments<'a> {
    /// The ranges from each of `offsets` to the next: one fewer than there are offsets.
    pub fn offsets(offsets: impl Input<'a, Item: Integer>) -> Self {
        let offsets = offsets.lazy();
        let are_stored = offsets.is_plain;
        Self::of_offsets(offsets.cast(), are_stored)
    }

    /// The ranges from each of `starts` to the same of `ends`, in any order.
    pub fn ranges<I: Integer>(
        starts: impl Input<'a, Item = I>,
        ends: impl Input<'a, Item = I>,
    ) -> Self {
        let starts = starts.lazy();
        let ends = ends.lazy();
        let are_stored = starts.is_plain && ends.is_plain;
        let ranges = zip(starts.cast::<u64>(), ends.cast::<u64>());
        Self {
            ranges,
            are_adjacent: false,
            are_stored,
        }
    }

    fn of_offsets(offsets: Lazy<'a, u64>, are_stored: bool) -> Self {
        Self {
            ranges: offsets.adjacent_pairs(),
            are_adjacent: true,
            are_stored,
        }
    }

    /// Gives `work` the same segments, in a form that all kernels agree on.
    pub(super) fn with_stored(
        &self,
        stream: &Stream,
        work: impl FnOnce(&Segments<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.are_stored {
            return work(self);
        }
        let stored =
            stream.collect((&self.ranges).map(op!(|(start, end): (u64, u64)| [start, end])))?;
        let are_adjacent = self.are_adjacent;
        let range = op!(|i: usize| (
            if are_adjacent && i > 0 {
                stored[i - 1][1]
            } else {
                stored[i][0]
            },
            stored[i][1]
        ));
        work(&Segments {
            ranges: self.ranges.positions().map(range),
            are_adjacent,
            are_stored: true,
        })
    }
}
