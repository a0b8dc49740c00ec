//! A total for each group, and then of those.

use super::policy::{Phase, Policy};
use super::processor;
use crate::collective::{Tile, group};
use crate::lang::dynamic::Item;
use crate::lang::{Ordering, Reader, Val, Writer, broadcast, packed_size};
use crate::prelude::*;
use crate::primitives::running::Running;

/// Writes whether there are items, and their total.
///
/// `op` changes nothing by what `neutral` gives. `in_lane` does what `op` does for items that come
/// in order, and may be cheaper. The first of `arrivals` is zero before and after.
///
/// # Safety
/// The output has an item, and the grid has at most `groups`. If those are several, `totals` has
/// the words of each, and in [`Phase::Both`] `arrivals` has a word.
#[kernel(types = running.types(), group = policy.group, groups_per_unit = policy.groups_per_unit)]
pub(super) unsafe fn reduce(
    #[host] policy: Policy,
    #[host] running: Running,
    input: Reader<Item>,
    neutral: impl Fn(bool) -> Item,
    op: impl Fn(Item, Item) -> Item,
    in_lane: impl Fn(Item, Item) -> Item,
    output: Writer<(bool, Item)>,
    groups: usize,
    totals: &mut [u64],
    arrivals: &mut [u64],
) {
    // With no check left in it, a launch needs no record of faults, which a tiny one would notice.
    // SAFETY: the launch promises its length.
    let output = unsafe { output.unchecked() };
    // SAFETY: as above.
    let mut totals = unsafe { totals.unchecked() };
    // SAFETY: as above.
    let mut arrivals = unsafe { arrivals.unchecked() };
    let neutral = neutral(true);
    let words = packed_size::<Item>().div_ceil(8);

    let mut total = neutral;
    if policy.phase.reads_input() && policy.is_processor {
        total = processor::total_of_share(running, input, neutral, &op, &in_lane);
    } else if policy.phase.reads_input() {
        let input = input.hint(policy.hint);
        let own = if policy.commutes {
            by_lanes(policy, running, &input, neutral, &op, &in_lane)
        } else {
            by_subgroups(policy, &input, neutral, &op)
        };
        total = combine_lanes(own, &op);
    }
    if groups > 1 {
        if policy.phase.reads_input() && local_index() == 0 {
            totals
                .chunk(group_id(), words)
                .copy_from_slice(&total.to_words::<u64>());
        }
        if !joins_totals(policy.phase, groups, &mut arrivals) {
            return;
        }
        let total_of = |group: usize| Val::<Item>::from_words(&totals.chunk(group, words));
        if policy.is_processor {
            total = running.fold_range(0, groups, &total_of, &op);
        } else {
            let per_lane = groups.div_ceil(policy.group);
            let first = local_index() * per_lane;
            let own = if first < groups {
                running.fold_range(first, (first + per_lane).min(groups), &total_of, &op)
            } else {
                neutral
            };
            total = combine_lanes(own, &op);
        }
    }
    if policy.has_rough_positions {
        total = processor::with_exact_position(total, input, &op);
    }
    if local_index() == 0 {
        output.set(0, (input.len() > 0, total));
    }
}

/// The total of what all lanes of the group have.
#[device]
fn combine_lanes(own: Item, op: &dyn Fn(Item, Item) -> Item) -> Item {
    group::reduce(Tile::blocked(1), &[own], op)
}

/// Whether this group combines the totals of all.
#[device]
fn joins_totals(#[host] phase: Phase, groups: usize, arrivals: &mut [u64]) -> bool {
    #[specialize]
    match phase {
        Phase::Totals => false,
        Phase::Join => true,
        Phase::Both => is_last(groups, arrivals),
    }
}

/// Whether all other groups have been here. If so, this one sees what their first lanes wrote
/// before.
#[device]
fn is_last(groups: usize, arrivals: &mut [u64]) -> bool {
    let is_last =
        local_index() == 0 && arrivals[0].fetch_add(1, Ordering::AcqRel) as usize == groups - 1;
    if is_last {
        arrivals[0].store(0, Ordering::Relaxed);
    }
    broadcast(is_last)
}

/// The groups take tiles in turn, and each lane totals its own items.
#[device]
fn by_lanes(
    #[host] policy: Policy,
    #[host] running: Running,
    input: &Reader<Item>,
    neutral: Item,
    op: &dyn Fn(Item, Item) -> Item,
    in_lane: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let (count, chunk) = policy.items_and_chunk(input);
    let tile = Tile::striped(count).in_chunks(chunk);
    let whole_tiles = input.len() / tile.size();
    let mut index = group_id();
    let mut carry = running.start(neutral);
    while index < whole_tiles {
        // SAFETY: the tile is whole.
        let items = unsafe { load(tile, chunk, input, index) };
        let mut sum = items[0];
        #[unroll]
        for item in 1..items.len() {
            sum = in_lane(sum, items[item]);
        }
        carry = running.join(carry, running.start(sum), op);
        index += group_count();
    }

    // All groups share what is left, from the one that was next.
    let mut total = running.total(carry);
    let mut first =
        whole_tiles * tile.size() + (index - whole_tiles) * policy.group + local_index();
    let at_once = count.min(16);
    let read = |at: usize| {
        // SAFETY: the position is compared with the length.
        let input = unsafe { input.unchecked() };
        if at < input.len() { input[at] } else { neutral }
    };
    while first < input.len() {
        let items = Items::from_fn(at_once, |turn| read(first + turn * global_size()));
        #[unroll]
        for turn in 0..at_once {
            total = op(total, items[turn]);
        }
        first += at_once * global_size();
    }
    total
}

/// Each subgroup totals a stretch in order, and gives that in its first lane.
#[device]
fn by_subgroups(
    #[host] policy: Policy,
    input: &Reader<Item>,
    neutral: Item,
    op: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let part = subgroup();
    let (count, chunk) = policy.items_and_chunk(input);
    let tile = Tile::subgroup_striped(count).in_chunks(chunk).within(part);
    let whole_tiles = input.len() / tile.size();
    let subgroups = group_lanes() / part.width();
    // The items after the whole tiles count as one more.
    let share = (whole_tiles + 1).div_ceil(group_count() * subgroups);
    let first = (group_id() * subgroups + part.id()) * share;
    let mut total = neutral;
    for index in first..(first + share).min(whole_tiles) {
        // SAFETY: the tile is whole.
        let items = unsafe { load(tile, chunk, input, index) };
        total = op(total, group::reduce(tile, &items, op));
    }
    if (first <= whole_tiles) & (whole_tiles < first + share) {
        let own = whole_tiles * tile.size() + part.lane() * count;
        let mut sum = neutral;
        for at in own..(own + count).min(input.len()) {
            sum = op(sum, input[at]);
        }
        total = op(
            total,
            group::reduce(Tile::blocked(1).within(part), &[sum], op),
        );
    }
    select(part.lane() == 0, total, neutral)
}

/// # Safety
/// The tile number `index` lies within the input.
#[device]
unsafe fn load(
    #[host] tile: Tile,
    chunk: usize,
    input: &Reader<Item>,
    index: usize,
) -> Items<Item> {
    // SAFETY: the caller promises it.
    let input = unsafe { input.unchecked() };
    let mut items = items![Val::<Item>::zeroed(); tile.items()];
    #[unroll]
    for row in 0..tile.items() / chunk {
        let at = index * (tile.size() / chunk) + tile.position(row * chunk) / chunk;
        items
            .chunk(row, chunk)
            .copy_from_slice(&input.chunk(at, chunk));
    }
    items
}
