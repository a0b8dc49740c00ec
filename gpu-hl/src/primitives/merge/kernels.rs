//! Finding what each tile takes from each input, and merging that in shared memory.
//!
//! Whatever the comparison answers, each item is written once if each tile, and each lane within
//! it, starts where the one before it ends. Only inputs that are out of order can break that, so it
//! is checked once for each lane.

use crate::collective::{merge_into, merge_path};
use crate::lang::dynamic::{Item, Type};
use crate::lang::{Reader, Val, Writer};
use crate::prelude::*;

/// Reports a fault unless a check has found that each item is written once.
#[device]
pub(super) fn require_sorted(joins_up: bool) {
    assert!(
        joins_up,
        "the inputs of a merge must be sorted by its comparison"
    );
}

/// For the start of each tile, and the end of the last, how many of the items before it come from
/// `first`.
#[kernel(types = Item::is(item))]
pub(super) fn split(
    #[host] item: Type,
    #[host] tile_len: usize,
    first: Reader<Item>,
    second: Reader<Item>,
    less: impl Fn(Item, Item) -> bool,
    splits: &mut [u64],
) {
    for tile in (global_id()..splits.len()).step_by(global_size()) {
        let before = (tile * tile_len).min(first.len() + second.len());
        splits[tile] = merge_path((first.len(), second.len()), before, |i, j| {
            less(second[j], first[i])
        }) as u64;
    }
}

#[kernel(types = Item::is(ty), group = group)]
pub(super) fn merge(
    #[host] ty: Type,
    #[host] group: usize,
    #[host] items: usize,
    first: Reader<Item>,
    second: Reader<Item>,
    less: impl Fn(Item, Item) -> bool,
    splits: &[u64],
    output: Writer<Item>,
) {
    let total = (first.len() + second.len()).min(output.len());
    let tile_len = group * items;
    // SAFETY: each tile writes every slot before it reads any.
    let mut staged = unsafe { Shared::<[Item]>::with_len(tile_len).uncleared() };
    // SAFETY: each lane writes its entry before a barrier, and entries are read only after that.
    let mut starts = unsafe { Shared::<[u32]>::with_len(group).uncleared() };
    // SAFETY: there is a split for the start and the end of each tile that the inputs have the
    // capacity for.
    let splits = unsafe { splits.unchecked() };
    let mut tile = group_id();
    while tile * tile_len < total {
        let start = tile * tile_len;
        let slot = |item: usize| item * group + local_index();
        let len = (total - start).min(tile_len);
        let split = splits[tile] as usize;
        let next_split = splits[tile + 1] as usize;
        // Where an input is not sorted, splits can run backwards or too far, so they are clamped to
        // what the inputs have.
        let taken = split.min(start).min(first.len());
        let passed = (start - taken).min(second.len());
        let firsts = next_split.min(first.len()).saturating_sub(taken).min(len);
        let tile_joins_up = next_split - split == firsts;
        let middle = firsts as u32;
        let end = (firsts + (second.len() - passed)).min(len) as u32;
        let loaded = Items::from_fn(items, |item| {
            let own = slot(item) as u32;
            let mut value = Val::<Item>::zeroed();
            if own < middle {
                // SAFETY: `taken + middle` is within the input.
                value = unsafe { first.unchecked() }[taken + slot(item)];
            }
            if (own >= middle) & (own < end) {
                // SAFETY: so is `passed + end - middle`.
                value = unsafe { second.unchecked() }[passed - firsts + slot(item)];
            }
            value
        });
        #[unroll]
        for item in 0..items {
            staged[slot(item)] = loaded[item];
        }
        barrier();

        let before = ((local_index() * items) as u32).min(end);
        // SAFETY: whatever the comparison answers, the search stays below `end`, which is within
        // the tile.
        let runs = unsafe { staged.unchecked() };
        let own = merge_path((middle, end - middle), before, |i, j| {
            less(runs[middle + j], runs[i])
        });
        starts[local_index()] = own;
        let mut merged = items![Val::<Item>::zeroed(); items];
        let reached = merge_into(
            &staged,
            own..middle,
            middle + before - own..end,
            &mut merged,
            &mut items![0; items],
            &less,
        );
        barrier();
        // The last lane with items takes all that are left.
        let is_last = before + items as u32 >= end;
        let lane_joins_up = is_last | (reached == starts[(local_index() + 1) % group]);
        require_sorted(tile_joins_up & lane_joins_up);
        staged.chunk(local_index(), items).copy_from_slice(&merged);
        barrier();

        // A lane reads here the slots that it fills for the next tile, so no barrier need follow.
        let write = |is_full: bool| {
            #[unroll]
            for item in 0..items {
                if is_full || (slot(item) as u32) < len as u32 {
                    // SAFETY: `start + len` is within the output.
                    unsafe { output.unchecked() }.set(start + slot(item), staged[slot(item)]);
                }
            }
        };
        if len == tile_len {
            write(true);
        } else {
            write(false);
        }
        tile += group_count();
    }
}
