//! Each subgroup reduces the segments of its stretch, and a second kernel joins those that lie in
//! several.

use super::policy::Policy;
use super::processor::segment_by_segment;
use crate::collective;
use crate::lang::dynamic::{Carry, Item};
use crate::lang::{Ordering, Reader, Val, Writer, packed_size, target};
use crate::prelude::*;
use crate::primitives::load_balancing::{MergePath, Stretch, worker};
use crate::primitives::running::{Running, after};

/// Writes the result of each segment that lies within one stretch.
///
/// A stretch has two `parts`: what it has of its first segment, if that began earlier, and what it
/// has of its open one. Its join is twice that first segment, plus one if it has items here; and
/// the stretch in which it began, which is its own if there is nothing to join.
#[kernel(types = running.types(), group = policy.balance.group, groups_per_unit = policy.resident)]
pub(super) fn reduce_stretches(
    #[host] policy: Policy,
    #[host] running: Running,
    input: Reader<Item>,
    ranges: Reader<(u64, u64)>,
    offsets: &[u64],
    start: Option<Item>,
    op: impl Fn(Item, Item) -> Item,
    output: Writer<Item>,
    parts: Writer<Item>,
    joins: Writer<[u64; 2]>,
) {
    let path = MergePath::new(policy.balance, ranges, offsets, input.len());
    let stretch = path.stretch();
    if worker().lane() == 0 {
        parts.set(2 * stretch.id, Val::<Item>::zeroed());
        parts.set(2 * stretch.id + 1, Val::<Item>::zeroed());
    }

    let deliver = |segment: usize, began: usize, total: Item, has_items: bool| {
        path.check(segment);
        if segment == stretch.open || segment == stretch.first && began < stretch.from {
            parts.set(2 * stretch.id + (segment == stretch.open) as usize, total);
        } else {
            output.set(
                segment,
                if has_items {
                    after(start, total, &op)
                } else {
                    start.unwrap_or(Val::<Item>::zeroed())
                },
            );
        }
    };
    if target().is_processor() {
        let finish = |segment: usize, result: Item| output.set(segment, result);
        segment_by_segment(running, &path, stretch, input, start, &op, deliver, finish);
    } else if stretch.first < stretch.end_segment {
        #[specialize]
        if subgroup().width() == 1 {
            item_by_item(running, &path, stretch, input, &op, deliver);
        } else {
            tile_by_tile(running, policy, &path, stretch, input, &op, deliver);
        }
    }

    if worker().lane() == 0 {
        let mut owner = stretch.id;
        let mut has_part = false;
        if stretch.first < stretch.open {
            let (began, end) = path.positions(stretch.first);
            if began < stretch.from {
                (owner, has_part) = (stretch.owner(stretch.first, began), end > stretch.from);
            }
        }
        joins.set(
            stretch.id,
            [(2 * stretch.first + has_part as usize) as u64, owner as u64],
        );
    }
}

/// Where a subgroup is one lane. `deliver` gets each segment, its first position, and its total
/// here if it has one.
#[device]
fn item_by_item(
    #[host] running: Running,
    #[host] path: &MergePath,
    stretch: Stretch,
    input: &Reader<Item>,
    op: impl Fn(Item, Item) -> Item,
    deliver: impl Fn(usize, usize, Item, bool),
) {
    for segment in stretch.first..stretch.end_segment {
        let (began, from, to) = path.part(stretch, segment);
        let mut total = Val::<Item>::zeroed();
        if from < to {
            total = running.fold_range(from, to, &|index: usize| input[index], &op);
        }
        deliver(segment, began, total, from < to);
    }
}

/// As [`item_by_item`], for lanes that work together. A tile is scanned from the start of each
/// segment in it, which leaves each segment's total at its last item.
#[device]
fn tile_by_tile(
    #[host] running: Running,
    #[host] policy: Policy,
    #[host] path: &MergePath,
    stretch: Stretch,
    input: &Reader<Item>,
    op: impl Fn(Item, Item) -> Item,
    deliver: impl Fn(usize, usize, Item, bool),
) {
    let part = subgroup();
    let lane = part.lane();
    let width = part.width();
    let items = policy.items;
    let tile = items * width;
    let lanes = part.id() * width;
    let chunk = widest_chunk().min(items);
    // For each lane, a bit for each of its items that starts a segment.
    let mut starts = Shared::<[u32]>::with_len(group_lanes());
    // SAFETY: a subgroup reads only its own share, and only after each of its lanes has written all
    // of theirs.
    let mut scanned = unsafe { Shared::<[Item]>::with_len(group_lanes() * items).uncleared() };
    // SAFETY: as above.
    let mut befores = unsafe { Shared::<[Item]>::with_len(group_lanes()).uncleared() };

    let mut base = stretch.from / items * items;
    let mut segment = stretch.first;
    // The total of what earlier tiles have of the segment that is open.
    let mut carry = Val::<Carry>::zeroed();
    loop {
        let own = base + lane * items;
        let is_last = base + tile >= stretch.to;
        let bits_below = |position: usize| {
            !u32::MAX.unbounded_shl(position.saturating_sub(own).min(items) as u32)
        };
        let valid = bits_below(stretch.to) & !bits_below(stretch.from);
        let mut values = items![Val::<Item>::zeroed(); items];
        if path.is_direct() {
            values = load(input, own, items, valid);
        }

        // The segments from `segment` to `next` end in this tile.
        let mut next = segment;
        'segments: loop {
            let ahead = |row: usize| {
                path.positions((next + row * width + lane).min(stretch.end_segment - 1))
            };
            #[unroll]
            for &(began, end) in Items::from_fn(policy.rows, ahead).iter() {
                let exists = next + lane < stretch.end_segment;
                let at = began.max(stretch.from) - base;
                if exists & (at < tile) {
                    starts[lanes + at / items].fetch_or(1u32 << (at % items), Ordering::Relaxed);
                }
                let count = part
                    .ballot(exists & (is_last | (end <= base + tile)))
                    .trailing_ones() as usize;
                next = (next + count).min(stretch.end_segment);
                if count < width {
                    break 'segments;
                }
            }
        }
        if !path.is_direct() {
            values = gather(
                path,
                (segment, next.min(stretch.end_segment - 1)),
                input,
                own,
                items,
                valid,
            );
        }
        part.barrier();

        // Padding is cut off as if each item of it were a segment.
        let heads = starts[lanes + lane] | valid ^ (u32::MAX >> (32 - items));
        starts[lanes + lane] = 0;
        #[unroll]
        for item in 1..items {
            if heads & (1 << item) == 0 {
                values[item] = op(values[item - 1], values[item]);
            }
        }
        let lanes_with_heads = part.ballot(heads != 0);
        let in_tile = scan_lanes(values[items - 1], lanes_with_heads, &op);
        if next > segment {
            let is_continued = lanes_with_heads << (63 - lane) == 0;
            let total = if is_continued {
                op(running.total(carry), in_tile)
            } else {
                in_tile
            };
            // Chunks are stored with the lanes side by side, so that they fall in different banks.
            #[unroll]
            for row in 0..items / chunk {
                let place = lanes * (items / chunk) + row * width + lane;
                scanned
                    .chunk(place, chunk)
                    .copy_from_slice(&values.chunk(row, chunk));
            }
            befores[lanes + lane] = select(
                lane == 0,
                running.total(carry),
                part.shuffle_up(total, 1u32),
            );
        }
        let at_end = running.start(part.shuffle(in_tile, width - 1));
        carry = if lanes_with_heads == 0 {
            running.join(carry, at_end, &op)
        } else {
            at_end
        };
        part.barrier();

        let mut ending = (segment + lane).min(next);
        while ending < next {
            let (began, end) = path.positions(ending);
            let from = began.max(stretch.from);
            let to = end.min(stretch.to);
            let last = (to - 1 - base) % tile;
            let holder = last / items;
            let item = last % items;
            let mut total =
                scanned[lanes * items + (item / chunk * width + holder) * chunk + item % chunk];
            if from < to && from < base + holder * items {
                total = op(befores[lanes + holder], total);
            }
            deliver(ending, began, total, from < to);
            ending = (ending + width).min(next);
        }
        if is_last {
            break;
        }
        (base, segment) = (base + tile, next);
    }
}

/// The most items that the device moves at once, a power of two.
fn widest_chunk() -> usize {
    let fitting = target().vector_bytes as usize / packed_size::<Item>().max(1);
    1 << fitting.max(1).ilog2()
}

/// Combines each lane's `total` with those before it, back to a lane that has a head, or else to
/// the first.
#[device]
fn scan_lanes(mut total: Item, lanes_with_heads: u64, op: impl Fn(Item, Item) -> Item) -> Item {
    let part = subgroup();
    let reach = ((lanes_with_heads | 1) << (63 - part.lane())).leading_zeros();
    let mut distance = 1u32;
    #[unroll]
    while distance < part.width() as u32 {
        let below = part.shuffle_up(total, distance);
        if distance <= reach {
            total = op(below, total);
        }
        distance *= 2;
    }
    total
}

/// Those of the `items` from `first`, a multiple of that, which have a bit in `valid`.
#[device]
fn load(input: &Reader<Item>, first: usize, items: usize, valid: u32) -> Items<Item> {
    // SAFETY: each read is compared with the length.
    let input = unsafe { input.unchecked() };
    let mut values = items![Val::<Item>::zeroed(); items];
    if valid == u32::MAX >> (32 - items) && first / items < input.len() / items {
        values = input.chunk(first / items, items);
    } else {
        #[unroll]
        for item in 0..items {
            if (valid & (1 << item) != 0) & (first + item < input.len()) {
                values[item] = input[first + item];
            }
        }
    }
    values
}

/// As [`load`], for positions that lie in the segments from `low` to `last`, which are anywhere in
/// the input.
#[device]
fn gather(
    #[host] path: &MergePath,
    (mut low, last): (usize, usize),
    input: &Reader<Item>,
    first: usize,
    items: usize,
    valid: u32,
) -> Items<Item> {
    let mut values = items![Val::<Item>::zeroed(); items];
    let mut end = 0;
    let mut shift = 0;
    #[unroll]
    for item in 0..items {
        if valid & (1 << item) != 0 {
            if first + item >= end {
                let mut high = last;
                while low < high {
                    let middle = (low + high) / 2;
                    if path.positions(middle).1 <= first + item {
                        low = middle + 1
                    } else {
                        high = middle
                    }
                }
                (end, shift) = (path.positions(low).1, path.shift(low));
            }
            if first + item + shift < input.len() {
                values[item] = input[first + item + shift];
            }
        }
    }
    values
}

/// Each subgroup writes the result of the segment that began before its stretch and ends in it.
#[kernel(types = running.types(), group = group)]
pub(super) fn join_parts(
    #[host] group: usize,
    #[host] running: Running,
    parts: &[Item],
    joins: &[[u64; 2]],
    start: Option<Item>,
    op: impl Fn(Item, Item) -> Item,
    output: Writer<Item>,
) {
    let part = worker();
    let id = part.id();
    let [segment, owner] = joins[id];
    if (owner as usize) < id {
        // The open parts of the stretches from the owner on, and then this one's first part, if it
        // has items.
        let count = id - owner as usize + (segment % 2) as usize;
        let at = |index: usize| parts[(2 * (owner as usize + index) + 1).min(2 * id)];
        let each = count.div_ceil(part.width());
        let from = part.lane() * each;
        let mut total = Val::<Item>::zeroed();
        if from < count {
            total = running.fold_range(from, (from + each).min(count), &at, &op);
        }
        let total = if target().is_processor() {
            total
        } else {
            collective::subgroup::reduce(subgroup(), &[total], count.div_ceil(each), &op)
        };
        if part.lane() == 0 {
            output.set(segment / 2, after(start, total, &op));
        }
    }
}
