//! The loops in which a processor works through a long range of items.
//!
//! A group runs on one core. It has one lane where the order of the items matters, and otherwise a
//! few lanes, which take adjacent items and so share vector instructions. How an input is cut into
//! ranges depends only on its length, so floats give the same bits on any number of cores.

use super::running::Running;
use crate::lang::dynamic::{Carry, Item};
use crate::lang::{Reader, Target, Val, packed_size};
use crate::prelude::*;

/// The lanes of a group that works on adjacent items.
const VECTOR_LANES: usize = 16;

/// The blocks that are combined plainly before they join a total that may be compensated.
const BLOCKS_IN_TILE: usize = 16;

/// The blocks that a lane combines before they join its total, if no rounding needs that sooner.
pub(super) const TURNS_IN_TILE: usize = 64;

/// The lanes of a group that works on adjacent items, a power of two.
pub(super) fn vector_lanes(target: &Target) -> usize {
    1 << target.fit_group(VECTOR_LANES).min(VECTOR_LANES).ilog2()
}

/// How many items of `bytes` make a block, which is one turn of a loop. It is a power of two.
pub(super) fn block_len(bytes: usize) -> usize {
    (64 / bytes.max(1).next_power_of_two()).clamp(1, 8)
}

/// The items of a tile that is made of such blocks.
pub(super) fn tile_len(block: usize) -> usize {
    BLOCKS_IN_TILE * block
}

/// This group's equal share of the positions below `len`, which starts at a multiple of `unit`. It
/// may be empty.
#[device]
pub(super) fn share(len: usize, unit: usize) -> (usize, usize) {
    let each = len.div_ceil(unit).div_ceil(group_count()) * unit;
    let from = (group_id() * each).min(len);
    (from, (from + each).min(len))
}

/// Calls `each` with the number and the length of each block from `from` to `to`. A block starts at
/// its number times its length, so a buffer's bounds are checked once for all its items.
///
/// The items before and after the whole blocks come in blocks of one. The length is known when
/// building.
#[device]
pub(super) fn in_blocks(
    block: usize,
    (from, to): (usize, usize),
    each: &mut dyn FnMut(usize, usize),
) {
    let mut first = from;
    loop {
        if block > 1 && first % block == 0 {
            for index in first / block..to / block {
                each(index, block);
            }
            first = first.max(to / block * block);
        }
        if first >= to {
            break;
        }
        each(first, 1);
        first += 1;
    }
}

/// The block of this kernel's items, for a lane that works alone.
pub(super) fn item_block() -> Val<usize> {
    block_len(packed_size::<Item>()).into()
}

/// Combines a block as a tree, so that the processor need not wait for one operation before it
/// starts the next.
#[device]
pub(super) fn fold_block(mut items: Items<Item>, op: &dyn Fn(Item, Item) -> Item) -> Item {
    let len = items.len();
    #[unroll]
    for level in 0..len.ilog2() {
        #[unroll]
        for pair in 0..len >> (level + 1) {
            items[pair] = op(items[2 * pair], items[2 * pair + 1]);
        }
    }
    items[0]
}

/// Combines the items from `from` to `to` in order, with no compensation. There is at least one.
/// `read(index, len)` gives the `len` items from `index * len`.
#[device]
pub(super) fn fold_tile(
    block: usize,
    (from, to): (usize, usize),
    read: &dyn Fn(usize, usize) -> Items<Item>,
    op: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let mut total = Val::<Item>::zeroed();
    in_blocks(block, (from, to), &mut |index, len| {
        let of_block = fold_block(read(index, len), op);
        total = if index * len == from {
            of_block
        } else {
            op(total, of_block)
        };
    });
    total
}

/// As [`fold_tile`], for a range of any length. `in_tile` does what `op` does for the items of one
/// tile, and may be cheaper.
#[device]
fn fold(
    #[host] running: Running,
    block: usize,
    (from, to): (usize, usize),
    read: &dyn Fn(usize, usize) -> Items<Item>,
    in_tile: &dyn Fn(Item, Item) -> Item,
    op: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let tile = BLOCKS_IN_TILE * block;
    let mut carry = Val::<Carry>::zeroed();
    let mut first = from;
    loop {
        let end = ((first / tile + 1) * tile).min(to);
        let total = running.start(fold_tile(block, (first, end), read, in_tile));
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

/// As [`fold`], for the first `count` items of `item`, which need not lie side by side.
#[device]
pub(super) fn fold_apart(
    #[host] running: Running,
    count: usize,
    item: &dyn Fn(usize) -> Item,
    in_tile: &dyn Fn(Item, Item) -> Item,
    op: &dyn Fn(Item, Item) -> Item,
) -> Item {
    // Lanes that share vectors already fill several registers with one item each.
    let block = item_block().div_ceil(group_lanes().min(4));
    let read = |index: usize, len: usize| Items::from_fn(len, |offset| item(index * len + offset));
    fold(running, block, (0, count), &read, in_tile, op)
}

/// As [`fold`], for a range of `input`, by all lanes of the group. Each gets the total. If there
/// are several, the operator must commute.
#[device]
pub(super) fn fold_together(
    #[host] running: Running,
    (from, to): (usize, usize),
    input: &Reader<Item>,
    in_tile: &dyn Fn(Item, Item) -> Item,
    op: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let lanes = group_lanes();
    if lanes == 1 {
        let read = |index: usize, len: usize| input.chunk(index, len);
        return fold(running, item_block(), (from, to), &read, in_tile, op);
    }
    let turns = (to - from) / lanes;
    let position = |turn: usize| from + turn * lanes + local_index();
    let mut own = Val::<Item>::zeroed();
    if turns > 0 {
        let item = |turn: usize| input[position(turn)];
        own = if running.rounds() {
            fold_apart(running, turns, &item, in_tile, op)
        } else {
            fold_one_by_one(turns, &item, in_tile, op)
        };
    }
    if position(turns) < to {
        let last = input[position(turns)];
        own = if turns > 0 { op(own, last) } else { last };
    }
    combine_lanes(own, to - from, op)
}

/// As [`fold_apart`], with no blocks and no compensation, so that the loop does little else. An
/// item should be enough work to keep the processor busy, as the vectors of several lanes are.
#[device]
pub(super) fn fold_one_by_one(
    count: usize,
    item: &dyn Fn(usize) -> Item,
    in_tile: &dyn Fn(Item, Item) -> Item,
    op: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let mut total = Val::<Item>::zeroed();
    for first in (0..count).step_by(TURNS_IN_TILE) {
        let mut of_tile = item(first);
        for turn in first + 1..count.min(first + TURNS_IN_TILE) {
            of_tile = in_tile(of_tile, item(turn));
        }
        total = if first == 0 {
            of_tile
        } else {
            op(total, of_tile)
        };
    }
    total
}

/// The total of what the first `count` lanes have, or all if they are fewer. Each lane gets it.
#[device]
pub(super) fn combine_lanes(own: Item, count: usize, op: &dyn Fn(Item, Item) -> Item) -> Item {
    let lanes = group_lanes();
    let mut totals = Shared::<[Item]>::with_len(lanes);
    totals[local_index()] = own;
    barrier();
    let mut total = totals[0];
    for lane in 1..lanes.min(count) {
        total = op(total, totals[lane]);
    }
    // A later call writes the same array.
    barrier();
    total
}
