//! Moving items between lanes, through shared memory.

use super::Tile;
use crate::lang::{self, Data, Val, device, subgroup};

/// Where lanes would otherwise meet in the banks of shared memory, an item is left out after so
/// many.
const BANKS: usize = 32;

/// The length of the scratch memory of [`exchange`] and [`scatter`].
pub fn exchange_scratch(tile: Tile) -> Val<usize> {
    tile.scratch_len(padded_len(tile))
}

fn padded_len(tile: Tile) -> usize {
    tile.len() + tile.len() / BANKS
}

/// Gives each lane the items that it has in the arrangement `to`. Both tiles have the same lanes
/// and length.
///
/// It has up to two barriers.
#[device]
#[track_caller]
pub fn exchange<T: Data>(#[host] from: Tile, #[host] to: Tile, items: &mut [T], scratch: &mut [T]) {
    expect_alike(from, to, items);
    if !from.is_arranged_as(to) {
        let mut scratch = host!(from.region(scratch, padded_len(from)));
        let pads = host!(from.chunk.is_multiple_of(2) || to.chunk.is_multiple_of(2));
        #[unroll]
        for item in 0..from.items {
            scratch[own_slot(from, item, pads)] = items[item];
        }
        if from.spans_group || to.spans_group {
            from.barrier();
        } else {
            subgroup().barrier();
        }
        #[unroll]
        for item in 0..to.items {
            items[item] = scratch[own_slot(to, item, pads)];
        }
        from.barrier();
    }
}

/// Moves each valid item of `from` to the position that its rank says, and gives each lane its
/// valid items of `to`.
///
/// A position that no rank names, or that several do, has an unspecified item. It has two barriers.
#[device]
#[track_caller]
pub fn scatter<T: Data>(
    #[host] from: Tile,
    #[host] to: Tile,
    items: &mut [T],
    ranks: &[u32],
    scratch: &mut [T],
) {
    expect_alike(from, to, items);
    from.expect(ranks);
    let mut scratch = host!(from.region(scratch, padded_len(from)));
    let pads = host!(to.chunk.is_multiple_of(2));
    #[unroll]
    for item in 0..from.items {
        if from.has(item) {
            scratch[slot(ranks[item] as usize, pads)] = items[item];
        }
    }
    from.barrier();
    #[unroll]
    for item in 0..to.items {
        if to.has(item) {
            items[item] = scratch[own_slot(to, item, pads)];
        }
    }
    from.barrier();
}

#[track_caller]
fn expect_alike<T: Data>(from: Tile, to: Tile, items: &lang::Slice<T>) {
    from.expect(items);
    to.expect(items);
    if from.lanes() != to.lanes() {
        lang::refuse(format_args!(
            "a tile of {} lanes cannot become one of {}",
            from.lanes(),
            to.lanes()
        ));
    }
}

#[device]
fn slot(position: usize, pads: bool) -> usize {
    if pads {
        position + position / BANKS
    } else {
        position
    }
}

/// The slot of one of this lane's items: where possible, that of its first and a constant.
#[device]
fn own_slot(#[host] tile: Tile, item: usize, pads: bool) -> usize {
    let rows_keep_banks =
        host!(tile.rows() == 1 || (tile.row_lanes() * tile.chunk).is_multiple_of(BANKS));
    if tile.chunk.is_power_of_two() && rows_keep_banks {
        slot(tile.position(0), pads) + slot(tile.offset(item), pads)
    } else {
        slot(tile.position(item), pads)
    }
}
