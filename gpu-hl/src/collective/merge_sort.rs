//! Sorting a tile by a comparison: each lane sorts its own items, and runs are then merged in
//! pairs.

use super::Tile;
use super::merge::{merge_into, merge_path};
use super::tile::known_lanes;
use crate::lang::Ordering::Relaxed;
use crate::lang::{self, Data, Shared, Val, barrier, device, local_index, select};

/// The length of the scratch memory of [`merge_sort`].
pub fn merge_sort_scratch(tile: Tile) -> Val<usize> {
    tile.scratch_len(tile.len())
}

/// Sorts the valid items of a blocked tile. Of two items, neither of which is `less` than the
/// other, the first stays first.
///
/// For pairs, sort tuples. A comparison that contradicts itself gives the same items in an
/// unspecified order. An odd number of items a lane is fastest. It has three barriers for each
/// doubling from a subgroup to the group, and one more.
#[device]
#[track_caller]
pub fn merge_sort<T: Data>(
    #[host] tile: Tile,
    items: &mut [T],
    less: impl Fn(T, T) -> bool,
    scratch: &mut [T],
) {
    tile.expect(items);
    #[specialize]
    if !tile.is_arranged_as(tile.arranged_as(Tile::blocked(tile.items))) {
        host!(lang::refuse("a merge sort needs a blocked tile"));
    }
    let tile = tile.simplified();
    sort_in_lane(items, |second, x, y| tile.has(second) && less(y, x));
    let share = tile.share();
    let mut own_scratch = host!(share.region(scratch, share.len()));
    for level in 0..host!(share.lanes().ilog2()) {
        merge_pairs(share, 1 << level, items, &less, &mut own_scratch);
    }
    #[specialize]
    if tile.part().is_none() {
        let mut scratch = host!(tile.region(scratch, tile.len()));
        for level in host!(share.lanes().ilog2())..host!(tile.lanes().next_power_of_two().ilog2()) {
            merge_pairs(tile, 1 << level, items, &less, &mut scratch);
        }
    }
    tile.barrier();
}

/// Sorts a lane's own items by odd-even transposition, which is stable and needs no index that is
/// not known.
///
/// `swaps` gets the index of an item, the item before it and the item itself, and says whether they
/// change places.
#[device]
pub(crate) fn sort_in_lane<T: Data>(items: &mut [T], swaps: impl Fn(usize, T, T) -> bool) {
    #[unroll]
    for round in 0..items.len() {
        #[unroll]
        for second in (1 + round % 2..items.len()).step_by(2) {
            let x = items[second - 1];
            let y = items[second];
            (items[second - 1], items[second]) = select(swaps(second, x, y), (y, x), (x, y));
        }
    }
}

/// Merges the sorted runs of `lanes` lanes in pairs. `scratch` is as long as the tile.
#[device]
fn merge_pairs<T: Data>(
    #[host] tile: Tile,
    lanes: u32,
    items: &mut [T],
    less: impl Fn(T, T) -> bool,
    scratch: &mut [T],
) {
    let lane = tile.lane() as u32;
    let len = tile.items as u32;
    let count = tile.count() as u32;
    scratch.chunk(lane, tile.items).copy_from_slice(items);
    tile.barrier();

    let first_lane = lane & !(2 * lanes - 1);
    let bound = |lane: u32| {
        if tile.is_whole() && tile.lanes().is_power_of_two() {
            lane * len
        } else {
            (lane * len).min(count)
        }
    };
    let start = bound(first_lane);
    let middle = bound(first_lane + lanes);
    let end = bound(first_lane + 2 * lanes);
    let before = bound(lane) - start;
    // SAFETY: whatever the comparison answers, the search stays within the two runs, and those end
    // within the tile.
    let runs = unsafe { scratch.unchecked() };
    let taken = merge_path((middle - start, end - middle), before, |i, j| {
        less(runs[middle + j], runs[start + i])
    });
    let i = start + taken;
    let j = middle + before - taken;
    let reached = merge_into(
        scratch,
        i..middle,
        j..end,
        items,
        &mut items![0; tile.items],
        &less,
    );

    // Only a comparison that contradicts itself makes a lane start elsewhere than the one before it
    // ended. Items would then be lost, so the runs stay as they were.
    if any_gap(tile, lane > first_lane && tile.has(0), i, reached) {
        items.copy_from_slice(&scratch.chunk(lane, tile.items));
    }
}

/// Whether any lane that `follows` another has a `start` that is not that one's `end`. It is a
/// barrier of the tile.
#[device]
fn any_gap(#[host] tile: Tile, follows: bool, start: u32, end: u32) -> bool {
    #[specialize]
    if let Some(part) = tile.part() {
        part.barrier();
        part.any(follows & (part.shuffle_up(end, 1) != start))
    } else {
        // SAFETY: each lane writes its entry before the first barrier, and they are read only after
        // it.
        let mut ends = unsafe { Shared::<[u32]>::with_len(known_lanes()).uncleared() };
        // SAFETY: the first lane writes it before the first barrier. In a loop, its readers have
        // passed the caller's.
        let mut found = unsafe { Shared::<u32>::new().uncleared() };
        ends[local_index()] = end;
        if local_index() == 0 {
            *found = 0;
        }
        barrier();
        if follows && ends[local_index().max(1) - 1] != start {
            found.store(1, Relaxed);
        }
        barrier();
        *found != 0
    }
}
