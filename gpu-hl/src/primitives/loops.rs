//! The loops in which a processor works through a long range of items.
//!
//! A group runs on one core. It has one lane where the order of the items matters, and otherwise a
//! few lanes, which take adjacent items and so share vector instructions. How an input is cut into
//! ranges depends only on its length, so floats give the same bits on any number of cores.

use super::running::Running;
use crate::lang::dynamic::{Carry, Item};
use crate::lang::{Target, Val, packed_size};
use crate::prelude::*;

/// The lanes of a group that works on adjacent items.
const VECTOR_LANES: usize = 16;

/// The blocks that are combined plainly before they join a total that may be compensated.
const BLOCKS_IN_TILE: usize = 16;

/// The lanes of a group that works on adjacent items.
pub(super) fn vector_lanes(target: &Target) -> usize {
    target.fit_group(VECTOR_LANES).min(VECTOR_LANES)
}

/// How many items of `bytes` make a block, which is one turn of a loop. It is a power of two.
pub(super) fn block_len(bytes: usize) -> usize {
    (64 / bytes.max(1).next_power_of_two()).clamp(1, 8)
}

/// The length of a tile: one item to start from, and then whole blocks.
pub(super) fn tile_len(block: usize) -> usize {
    1 + BLOCKS_IN_TILE * block
}

/// This group's equal share of the positions below `len`, which starts at a multiple of `unit`. It
/// may be empty.
#[device]
pub(super) fn share(len: usize, unit: usize) -> (usize, usize) {
    let each = len.div_ceil(unit).div_ceil(group_count()) * unit;
    let from = (group_id() * each).min(len);
    (from, (from + each).min(len))
}

/// Calls `each` with the first position and the length of each block from `from` to `to`. What is
/// left after the whole blocks comes in blocks of one. The length is known when building.
#[device]
pub(super) fn in_blocks(from: usize, to: usize, block: usize, each: &mut dyn FnMut(usize, usize)) {
    let mut first = from;
    while block > 1 && first + block <= to {
        each(first, block);
        first += block;
    }
    while first < to {
        each(first, 1);
        first += 1;
    }
}

/// Calls `each` with the positions from `from` to `to`, several in one turn of the loop.
#[device]
pub(super) fn each_position(from: usize, to: usize, each: &mut dyn FnMut(usize)) {
    in_blocks(from, to, 4, &mut |first, len| {
        #[unroll]
        for offset in 0..len {
            each(first + offset);
        }
    });
}

/// The block for this kernel's items. Lanes that share vectors already fill several registers with
/// one item each.
pub(super) fn item_block() -> Val<usize> {
    let block = block_len(packed_size::<Item>());
    match group_lanes().known() {
        Some(1) => block.into(),
        _ => block.div_ceil(4).into(),
    }
}

/// Combines `item(from)` and all after it that are before `to`, in order, with no compensation.
/// There is at least that one.
///
/// A block is combined as a tree, so that the processor need not wait for one operation before it
/// starts the next.
#[device]
pub(super) fn fold_tile(
    from: usize,
    to: usize,
    item: &dyn Fn(usize) -> Item,
    op: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let mut total = item(from);
    in_blocks(from + 1, to, item_block(), &mut |first, len| {
        let mut items = Items::from_fn(len, |offset| item(first + offset));
        #[unroll]
        for level in 0..len.ilog2() {
            #[unroll]
            for pair in 0..len >> (level + 1) {
                items[pair] = op(items[2 * pair], items[2 * pair + 1]);
            }
        }
        total = op(total, items[0]);
    });
    total
}

/// As [`fold_tile`], for a range of any length. `in_tile` does what `op` does for the items of one
/// tile, and may be cheaper.
#[device]
pub(super) fn fold(
    #[host] running: Running,
    (from, to): (usize, usize),
    item: &dyn Fn(usize) -> Item,
    in_tile: &dyn Fn(Item, Item) -> Item,
    op: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let tile = 1 + BLOCKS_IN_TILE * item_block();
    let mut carry = Val::<Carry>::zeroed();
    let mut first = from;
    loop {
        let end = (first + tile).min(to);
        let total = running.start(fold_tile(first, end, item, in_tile));
        carry = if first == from {
            total
        } else {
            running.join(carry, total, op)
        };
        if end == to {
            break;
        }
        first = end;
    }
    running.total(carry)
}

/// As [`fold`], by all lanes of the group, for an operator that commutes. Each gets the total.
#[device]
pub(super) fn fold_together(
    #[host] running: Running,
    (from, to): (usize, usize),
    item: &dyn Fn(usize) -> Item,
    in_tile: &dyn Fn(Item, Item) -> Item,
    op: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let lanes = group_lanes();
    let turns = (to - from) / lanes;
    let position = |turn: usize| from + turn * lanes + local_index();
    let mut own = Val::<Item>::zeroed();
    if turns > 0 {
        own = fold(
            running,
            (0, turns),
            &|turn| item(position(turn)),
            in_tile,
            op,
        );
    }
    if position(turns) < to {
        let last = item(position(turns));
        own = if turns > 0 { op(own, last) } else { last };
    }

    let mut totals = Shared::<[Item]>::with_len(lanes);
    totals[local_index()] = own;
    barrier();
    let mut total = totals[0];
    for lane in 1..lanes.min(to - from) {
        total = op(total, totals[lane]);
    }
    // A later call writes the same array.
    barrier();
    total
}
