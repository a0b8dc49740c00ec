//! Sorting a tile by a comparison.

use super::{MergeLayout, Merger, Rows, Tile};
use crate::lang::Ordering::Relaxed;
use crate::lang::{self, Data, Items, Shared, Val, barrier, device, local_index};

/// The value of a row that is only a key.
type Nothing = [u8; 0];

/// The length of the scratch memory of [`merge_sort`].
pub fn merge_sort_scratch(tile: Tile) -> Val<usize> {
    tile.scratch_len(tile.len())
}

/// Sorts the valid items of a blocked tile. Of two items, neither of which is `less` than the
/// other, the first stays first.
///
/// For pairs, sort tuples. A comparison that contradicts itself gives the same items in an
/// unspecified order. An odd number of items a lane is fastest. It has two barriers for each
/// doubling from a subgroup to the group, and two more.
#[device]
#[track_caller]
pub fn merge_sort<T: Data>(
    #[host] tile: Tile,
    items: &mut [T],
    less: impl Fn(T, T) -> bool,
    scratch: &mut [T],
) {
    tile.expect(items);
    let layout = layout_of(tile);
    let mut slots = tile.all_regions(scratch);
    slots
        .chunk(local_index(), tile.items)
        .copy_from_slice(items);

    let mut merger = Merger::new(layout, Rows::<T, Nothing>::of_keys(&mut slots));
    let levels = tile.lanes().next_power_of_two().trailing_zeros();
    let has_gap = any_in_tile(tile, |has_gap| {
        merger.sort(levels, tile.count() as u32, &less, &mut || *has_gap = true);
    });
    // After a gap the items stay as they were, so that none is lost.
    if !has_gap {
        let own = Items::from_fn(tile.items, |item| slots[local_index() * tile.items + item]);
        items.copy_from_slice(&own);
    }
    tile.barrier();
}

#[track_caller]
fn layout_of(tile: Tile) -> MergeLayout {
    if !tile.is_arranged_as(tile.arranged_as(Tile::blocked(tile.items()))) {
        lang::refuse("a merge sort needs a blocked tile");
    }
    MergeLayout {
        items: tile.items,
        finds_gaps: true,
        is_within_subgroup: tile.part().is_some(),
    }
}

/// Whether `work` sets its flag in any lane of the tile. If the tile has several subgroups, `work`
/// has a barrier.
#[device]
fn any_in_tile(#[host] tile: Tile, work: impl FnOnce(&mut bool)) -> bool {
    let mut is_set = false;
    #[specialize]
    if let Some(part) = tile.part() {
        work(&mut is_set);
        part.any(is_set)
    } else {
        // SAFETY: the first lane writes it before the barrier of `work`.
        let mut found = unsafe { Shared::<u32>::new().uncleared() };
        if local_index() == 0 {
            *found = 0;
        }
        work(&mut is_set);
        if is_set {
            found.store(1, Relaxed);
        }
        barrier();
        *found != 0
    }
}
