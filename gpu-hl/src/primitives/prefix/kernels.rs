//! Getting totals from tile to tile.

use std::ops::Range;

use super::policy::Pass;
use super::{Part, Policy};
use crate::collective::LookBack;
use crate::lang::{Val, packed_size};
use crate::prelude::*;

/// What a primitive does with a tile. The whole group calls `total` and `finish`.
pub(crate) trait Job {
    /// All that later items need to know of a stretch of items.
    type Sum: Data;

    /// The number of items. A [`Part`] is given only inputs and outputs that have at least as many.
    fn len(&self) -> Val<usize>;

    /// The total of two stretches that follow each other.
    #[device]
    fn combine(&self, earlier: Self::Sum, later: Self::Sum) -> Self::Sum;

    /// The total of a full tile, in every lane.
    #[device]
    fn total(&self, #[host] part: Part) -> Self::Sum;

    /// Writes a tile's results. The first subgroup calls `prefix` once with the tile's total, and gets that of all tiles
    /// before it, or zeros and `false`.
    #[device]
    fn finish(&self, #[host] part: Part, prefix: impl FnOnce(Self::Sum) -> (Self::Sum, bool));
}

/// The body of a job's kernel. It also clears `next_state`, for a later launch.
#[device]
pub(crate) fn run<J: Job>(#[host] policy: Policy, #[host] job: &J, state: &mut [u64], next_state: &mut [u64]) {
    if group_id() == group_count() - 1 {
        for word in (local_id()..next_state.len()).step_by(group_size()) {
            next_state[word] = 0;
        }
    }
    let tiles = job.len().div_ceil(policy.tile_len());
    let words = host!(packed_size::<J::Sum>().div_ceil(8));
    let span = || {
        let len = tiles.div_ceil(group_count());
        (group_id() * len, (group_id() + 1) * len)
    };
    #[specialize]
    match policy.pass {
        Pass::LookBack => {
            let earlier = LookBack::<J::Sum>::new(state, policy.look_back);
            let index = if policy.tickets { earlier.ticket() } else { group_id() };
            if index < tiles {
                finish(policy, job, index, |total| earlier.prefix(index, total, |x, y| job.combine(x, y)));
            }
        }
        Pass::Totals => {
            let (first, end) = span();
            if end < tiles {
                // SAFETY: the tile `end` follows them.
                let total = unsafe { total(policy, job, first..end) };
                if local_id() == 0 {
                    state.chunk(group_id(), words).copy_from_slice(&total.to_words::<u64>());
                }
            }
        }
        Pass::Spans => {
            let (first, end) = span();
            let mut before = Val::<J::Sum>::zeroed();
            if (first < tiles) & (subgroup().id() == 0) {
                for group in 0..group_id() {
                    let total = Val::<J::Sum>::from_words(&state.chunk(group, words));
                    before = if group == 0 { total } else { job.combine(before, total) };
                }
            }
            for index in first..end.min(tiles) {
                finish(policy, job, index, |total| {
                    let prefix = before;
                    before = if index == 0 { total } else { job.combine(prefix, total) };
                    (prefix, index > 0)
                });
                // The next tile takes over the job's shared memory.
                barrier();
            }
        }
    }
}

/// The total of some tiles, or zeros.
///
/// # Safety
/// They are full.
#[device]
unsafe fn total<J: Job>(#[host] policy: Policy, #[host] job: &J, #[host] tiles: Range<Val<usize>>) -> J::Sum {
    let mut sum = Val::<J::Sum>::zeroed();
    for index in tiles.start..tiles.end {
        // SAFETY: the tile is within the job's length.
        let total = job.total(unsafe { Part::whole(policy, index) });
        sum = if index == tiles.start { total } else { job.combine(sum, total) };
    }
    sum
}

#[device]
fn finish<J: Job>(
    #[host] policy: Policy,
    #[host] job: &J,
    index: usize,
    mut prefix: impl FnMut(J::Sum) -> (J::Sum, bool),
) {
    if policy.whole_tiles && index < job.len() / policy.tile_len() {
        // SAFETY: the tile is within the job's length.
        job.finish(unsafe { Part::whole(policy, index) }, &mut prefix);
    } else {
        job.finish(Part::partial(policy, index, job.len() - index * policy.tile_len()), &mut prefix);
    }
}

/// Has the first subgroup ask for the prefix while the others go on.
///
/// # Safety
/// The result is read only after a barrier.
#[device]
pub(crate) unsafe fn ask<S: Data>(total: S, prefix: impl FnOnce(S) -> (S, bool)) -> Shared<S> {
    // SAFETY: the first lane writes it before that barrier.
    let mut before = unsafe { Shared::<S>::new().uncleared() };
    if subgroup().id() == 0 {
        let (answer, _) = prefix(total);
        if subgroup().lane() == 0 {
            *before = answer;
        }
    }
    before
}

/// A number of items in 48 bits, which a look-back publishes in one word with its status.
#[derive(Clone, Copy, Data)]
pub(crate) struct Tally {
    low: u32,
    high: u16,
}

impl Tally {
    #[device]
    pub(crate) fn of(count: usize) -> Tally {
        Tally { low: count as u32, high: (count >> 32) as u16 }
    }

    #[device]
    pub(crate) fn count(tally: Tally) -> usize {
        (tally.high as usize) << 32 | tally.low as usize
    }

    #[device]
    pub(crate) fn sum(first: Tally, second: Tally) -> Tally {
        Self::of(Self::count(first) + Self::count(second))
    }
}
