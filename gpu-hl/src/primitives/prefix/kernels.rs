//! Getting totals from tile to tile.

use super::policy::Phase;
use super::{InputTile, Policy};
use crate::collective::LookBack;
use crate::lang::{Val, packed_size};
use crate::prelude::*;

/// What a primitive does with a tile. The whole group calls its methods.
pub(crate) trait Job {
    /// All that later items need to know of a stretch of items.
    type Sum: Data;

    /// The number of items. An [`InputTile`] is given only inputs and outputs that have at least as
    /// many.
    fn len(&self) -> Val<usize>;

    /// The total of two stretches that follow each other.
    #[device]
    fn combine(&self, earlier: Self::Sum, later: Self::Sum) -> Self::Sum;

    /// The total of a full tile, in every lane.
    #[device]
    fn total(&self, #[host] tile: InputTile) -> Self::Sum;

    /// Puts all that [`write`](Self::write) needs in shared memory, and gives the tile's total.
    ///
    /// It calls `loaded` once its reads are under way. After a collective it calls `totalled` with
    /// the total, and only then touches that memory.
    #[device]
    fn stage(
        &self,
        #[host] tile: InputTile,
        loaded: &dyn Fn(),
        totalled: &mut dyn FnMut(Self::Sum),
    ) -> Self::Sum;

    /// Writes the results of the tile that is staged, given its `total`, and the total `before` it
    /// or zeros.
    #[device]
    fn write(&self, #[host] tile: InputTile, before: Self::Sum, total: Self::Sum);
}

/// What a primitive does with a tile on a processor. The whole group calls it.
pub(crate) trait Walk: Job {
    /// Gives the tile's total. If it [writes results](InputTile::writes_results), this writes them,
    /// given the total `before` it or zeros.
    #[device]
    fn walk(&self, #[host] tile: InputTile, before: Self::Sum) -> Self::Sum;
}

/// The body of a job's kernel. It also clears `next_state`, for a later launch.
#[device]
pub(crate) fn run<J: Walk>(
    #[host] policy: Policy,
    #[host] job: &J,
    state: &mut [u64],
    next_state: &mut [u64],
) {
    if group_id() == group_count() - 1 {
        for word in (local_index()..next_state.len()).step_by(group_lanes()) {
            next_state[word] = 0;
        }
    }
    #[specialize]
    match policy.phase {
        Phase::LookBack => looking_back(policy, job, state),
        Phase::Totals => total_span(policy, job, state),
        Phase::Spans => finish_span(policy, job, state),
    }
}

/// A group keeps one tile staged while it loads the next, and only then asks what lies before the
/// first. By then the earlier tiles have announced their totals, so it seldom waits, and memory is
/// busy if it does.
#[device]
fn looking_back<J: Job>(#[host] policy: Policy, #[host] job: &J, state: &mut [u64]) {
    let earlier = LookBack::<J::Sum>::new(state, policy.look_back);
    let whole = job.len() / policy.tile_len();
    let tiles = job.len().div_ceil(policy.tile_len());
    // SAFETY: it is read only where a tile is staged, after `resolve` and a barrier.
    let before = unsafe { Shared::<J::Sum>::new().uncleared() };
    let resolve = |staged: usize, total: J::Sum| {
        let mut before = before;
        if (staged < tiles) & (subgroup().id() == 0) {
            let (prefix, _) = earlier.resolve(staged, total, |x, y| job.combine(x, y));
            if subgroup().lane() == 0 {
                *before = prefix;
            }
        }
    };
    let announce = |index: usize, total: J::Sum| {
        after_collective(policy);
        if subgroup().id() == 0 {
            earlier.announce(index, total);
        }
    };

    let mut index = earlier.ticket();
    let mut staged = tiles;
    let mut total = Val::<J::Sum>::zeroed();
    while index < whole {
        let mut next = index;
        // SAFETY: the tile is within the job's length.
        let tile = unsafe { InputTile::whole(policy, index) };
        let mut totalled = |its_total: J::Sum| {
            announce(index, its_total);
            next = earlier.ticket_after(|| {
                if staged < whole {
                    // SAFETY: as above.
                    job.write(unsafe { InputTile::whole(policy, staged) }, *before, total);
                }
            });
        };
        total = job.stage(tile, &|| resolve(staged, total), &mut totalled);
        (staged, index) = (index, next);
    }
    // What is staged, and then perhaps the last tile, which is not full.
    loop {
        if staged < tiles {
            resolve(staged, total);
            barrier();
            job.write(InputTile::any(policy, staged, job.len()), *before, total);
        }
        if index >= tiles {
            break;
        }
        total = job.stage(
            InputTile::any(policy, index, job.len()),
            &|| {},
            &mut |total| announce(index, total),
        );
        (staged, index) = (index, tiles);
    }
}

/// A collective is a barrier, unless the group is one subgroup.
#[device]
fn after_collective(#[host] policy: Policy) {
    if policy.group <= subgroup().width() {
        barrier();
    }
}

/// The tiles from the first of this group to the first of the next, and the number of all.
#[device]
fn span<J: Job>(#[host] policy: Policy, #[host] job: &J) -> (usize, usize, usize) {
    let tiles = job.len().div_ceil(policy.tile_len());
    let len = tiles.div_ceil(group_count());
    (group_id() * len, (group_id() + 1) * len, tiles)
}

#[device]
fn total_span<J: Walk>(#[host] policy: Policy, #[host] job: &J, state: &mut [u64]) {
    let (first, end, tiles) = span(policy, job);
    if end < tiles {
        let mut sum = Val::<J::Sum>::zeroed();
        for index in first..end {
            // SAFETY: the tile `end` follows it.
            let tile = unsafe { InputTile::whole(policy, index) };
            let total = if policy.is_processor {
                job.walk(tile, sum)
            } else {
                job.total(tile)
            };
            sum = if index == first {
                total
            } else {
                job.combine(sum, total)
            };
        }
        if local_index() == 0 {
            let words = sum.to_words::<u64>();
            state.chunk(group_id(), words.len()).copy_from_slice(&words);
        }
    }
}

#[device]
fn finish_span<J: Walk>(#[host] policy: Policy, #[host] job: &J, state: &[u64]) {
    let (first, end, tiles) = span(policy, job);
    let mut before = Val::<J::Sum>::zeroed();
    if first < tiles {
        for group in 0..group_id() {
            let total =
                Val::<J::Sum>::from_words(&state.chunk(group, packed_size::<J::Sum>().div_ceil(8)));
            before = if group == 0 {
                total
            } else {
                job.combine(before, total)
            };
        }
    }
    for index in first..end.min(tiles) {
        let tile = InputTile::any(policy, index, job.len());
        let total = if policy.is_processor {
            job.walk(tile, before)
        } else {
            let total = job.stage(tile, &|| {}, &mut |_| after_collective(policy));
            barrier();
            job.write(tile, before, total);
            total
        };
        before = if index == 0 {
            total
        } else {
            job.combine(before, total)
        };
    }
}

/// A number of items in 48 bits, which a look-back publishes in one word with its status.
#[derive(Clone, Copy, Data)]
pub(crate) struct ItemCount {
    low: u32,
    high: u16,
}

#[device(only)]
impl ItemCount {
    pub(crate) fn of(count: usize) -> ItemCount {
        ItemCount {
            low: count as u32,
            high: (count >> 32) as u16,
        }
    }

    pub(crate) fn items(self) -> usize {
        (self.high as usize) << 32 | self.low as usize
    }

    pub(crate) fn plus(self, other: ItemCount) -> ItemCount {
        ItemCount::of(self.items() + other.items())
    }
}
