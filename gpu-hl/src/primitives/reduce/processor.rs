//! A processor's group totals one long range of the input.

use crate::lang::dynamic::Item;
use crate::lang::{Reader, broadcast};
use crate::prelude::*;
use crate::primitives::loops;
use crate::primitives::running::Running;

/// Shares start at multiples of this, so that they are made of whole blocks.
const SHARE_UNIT: usize = 128;

/// The total of this group's share, in every lane.
#[device]
pub(super) fn total_of_share(
    #[host] running: Running,
    input: &Reader<Item>,
    neutral: Item,
    op: &dyn Fn(Item, Item) -> Item,
    in_lane: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let (from, to) = loops::share(input.len(), SHARE_UNIT);
    // SAFETY: a share lies within the length.
    let input = unsafe { input.unchecked() };
    if from == to {
        neutral
    } else if group_lanes() == 1 && !running.rounds() {
        // A share starts with a whole block.
        let block = loops::item_block();
        let of_block =
            |turn: usize| loops::fold_block(input.chunk(from / block + turn, block), in_lane);
        let blocks = (to - from) / block;
        let mut total = neutral;
        if blocks > 0 {
            total = loops::fold_one_by_one(blocks, &of_block, in_lane, op);
        }
        for position in from + blocks * block..to {
            total = op(total, input[position]);
        }
        total
    } else {
        loops::fold_together(running, (from, to), &input, in_lane, op)
    }
}

/// The first of the items that are as good as `winner`, whose position is only that of its lane's
/// first item in a tile. Combining an item with itself changes nothing.
#[device]
pub(super) fn with_exact_position(
    winner: Item,
    input: &Reader<Item>,
    op: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let lanes = group_lanes();
    // A lane that is alone takes a block in each turn.
    let tile_len = loops::TURNS_IN_TILE * lanes.max(loops::item_block());
    let start = broadcast(winner.to_words::<u32>()[0]) as usize / lanes * lanes;
    let mut total = winner;
    if start < input.len() {
        let last = input.len().min(start + tile_len) - 1;
        // SAFETY: no position is after the last.
        let input = unsafe { input.unchecked() };
        let item = |turn: usize| input[(start + turn * lanes + local_index()).min(last)];
        let mut own = item(0);
        for turn in 1..(last - start) / lanes + 1 {
            own = op(own, item(turn));
        }
        total = loops::combine_lanes(own, lanes, op);
    }
    total
}
