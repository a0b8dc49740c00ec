//! A kernel's view of the path through segments.

use super::{LoadBalance, worker};
use crate::lang::{Reader, Slice, Val};
use crate::prelude::*;

/// Segments of an input, laid end to end. A *position* counts the items as they are laid.
pub(in crate::primitives) struct MergePath {
    ranges: Reader<(u64, u64)>,
    balance: LoadBalance,
    /// What [`lay_out`](super::lay_out) made, which is nothing if the path is direct.
    offsets: Slice<u64>,
    len: Val<usize>,
}

/// A worker's share of a path.
#[derive(Clone, Copy, Data)]
pub(in crate::primitives) struct Stretch {
    /// Its number in the grid.
    pub id: usize,
    /// The first segment, which an earlier stretch may have begun.
    pub first: usize,
    /// The first segment that does not end here. It may have items here, unless it is past the
    /// last.
    pub open: usize,
    /// The first segment that has nothing to do with it.
    pub end_segment: usize,
    /// The position of its first item.
    pub from: usize,
    /// The position after its last item, which is no less than `from` and within the input or the
    /// offsets.
    pub to: usize,
    /// The position of the path's first item.
    origin: usize,
    /// The length of every stretch but the last few.
    steps: usize,
}

#[device(only)]
impl Stretch {
    /// The stretch that has the first item of `segment`, which starts at `position`.
    pub(in crate::primitives) fn owner(self, segment: usize, position: usize) -> usize {
        (position.saturating_sub(self.origin) + segment) / self.steps
    }
}

impl MergePath {
    /// For an input of `len` items.
    pub(in crate::primitives) fn new(
        balance: LoadBalance,
        ranges: &Reader<(u64, u64)>,
        offsets: &Slice<u64>,
        len: Val<usize>,
    ) -> Self {
        Self {
            ranges: ranges.clone(),
            balance,
            offsets: *offsets,
            len,
        }
    }

    /// Whether a position is an index of the input.
    pub(in crate::primitives) fn is_direct(&self) -> bool {
        self.balance.is_direct
    }

    /// Its start and end in the input, as they were given. Past the last segment, both are zero.
    #[device]
    pub(in crate::primitives) fn range(&self, segment: usize) -> (u64, u64) {
        // SAFETY: the one read is below the length.
        let ranges = unsafe { self.ranges.unchecked() };
        if segment < ranges.len() {
            ranges.at(segment)
        } else {
            (0, 0)
        }
    }

    /// The number of segments that have a range.
    #[device]
    pub(in crate::primitives) fn range_count(&self) -> usize {
        self.ranges.len()
    }

    /// The positions at which `segment` starts and ends.
    #[device]
    pub(in crate::primitives) fn positions(&self, segment: usize) -> (usize, usize) {
        if self.is_direct() {
            let (start, end) = self.range(segment);
            ((start as usize).min(self.len), (end as usize).min(self.len))
        } else {
            (
                self.offsets[segment] as usize,
                self.offsets[segment + 1] as usize,
            )
        }
    }

    /// What to add to a position in `segment` to get an index of the input. It may wrap.
    #[device]
    pub(in crate::primitives) fn shift(&self, segment: usize) -> usize {
        if self.is_direct() {
            0
        } else {
            self.range(segment).0 as usize - self.positions(segment).0
        }
    }

    /// The position at which `segment` starts, and the indices of the input from and to which
    /// `stretch` has its items.
    #[device]
    pub(in crate::primitives) fn part(
        &self,
        stretch: Stretch,
        segment: usize,
    ) -> (usize, usize, usize) {
        let (began, end) = self.positions(segment);
        let shift = self.shift(segment);
        let from = began.max(stretch.from) + shift;
        let to = (end.min(stretch.to) + shift).min(self.len);
        (began, from, to)
    }

    /// Whether `segment` is a range of the input. If not, that is reported.
    #[device]
    pub(in crate::primitives) fn check(&self, segment: usize) -> bool {
        let (start, end) = self.range(segment);
        let is_range = (start <= end) & (end <= self.len as u64);
        assert!(is_range, "no segment may run backwards or past the end");
        is_range
    }

    /// This worker's stretch.
    ///
    /// Each segment ends in exactly one stretch, even if the offsets are not in order.
    #[device]
    pub(in crate::primitives) fn stretch(&self) -> Stretch {
        let part = worker();
        let count = self.ranges.len();
        let subgroups = group_lanes() / part.width();
        let id = part.id();
        let (origin, end) = if count > 0 {
            (self.positions(0).0, self.positions(count - 1).1)
        } else {
            (0, 0)
        };
        let total = end.saturating_sub(origin) + count;
        let steps = total
            .div_ceil(group_count() * subgroups)
            .max(self.balance.least_steps);
        let bounds = [(id * steps).min(total), ((id + 1) * steps).min(total)];

        // How many segments end before each bound. Every lane probes, so a round divides the span
        // by the width.
        let bits = part.width().max(2).ilog2();
        let mut ended = [0usize; 2];
        let mut span = if bounds[0] < total {
            1usize << (count.max(1).ilog2() / bits * bits)
        } else {
            0
        };
        while span > 0 {
            #[unroll]
            for side in 0..2usize {
                let probe = ended[side] + (part.lane() + 1) * span - 1;
                let is_before = probe < count
                    && self.positions(probe).1.saturating_sub(origin) + probe < bounds[side];
                let passed = part.ballot(is_before).trailing_ones().min((1 << bits) - 1);
                ended[side] += passed as usize * span;
            }
            span >>= bits;
        }
        let first = if bounds[0] < total {
            ended[0].min(count)
        } else {
            count
        };
        let open = if bounds[1] < total {
            ended[1].min(count)
        } else {
            count
        };
        let end = end.max(origin);
        let from = (origin + bounds[0].saturating_sub(first)).min(end);
        let to = (origin + bounds[1].saturating_sub(open)).min(end).max(from);
        Stretch {
            id,
            first,
            open,
            end_segment: (open + 1).min(count),
            from,
            to,
            origin,
            steps,
        }
    }
}
