//! Each subgroup reduces the segments of its stretch, and a second kernel joins those that lie in
//! several.

use super::policy::Policy;
use crate::collective;
use crate::lang::{Ordering, Reader, Val, Writer, target};
use crate::prelude::*;
use crate::primitives::running::{Running, fold};
use crate::primitives::stretches::{Path, Stretch};

/// Writes the result of each segment that lies within one stretch.
///
/// A stretch has two `parts`: what it has of its first segment, if that began earlier, and what it
/// has of its open one. Its join is twice that first segment, plus one if it has items here; and
/// the stretch in which it began, which is its own if there is nothing to join.
#[kernel(group = policy.sharing.group, groups_per_unit = policy.resident)]
pub(super) fn reduce_stretches<T: Storable, R: Running<T>>(
    #[host] policy: Policy,
    input: Reader<T>,
    ranges: Reader<(u64, u64)>,
    offsets: &[u64],
    start: (T, bool),
    op: impl Fn(T, T) -> T,
    output: Writer<T>,
    parts: Writer<T>,
    joins: Writer<[u64; 2]>,
) {
    let path = host!(Path::new(
        ranges,
        (!policy.is_direct).then_some(*offsets),
        input.len()
    ));
    let stretch = path.stretch(policy.sharing.least_steps);
    if subgroup().lane() == 0 {
        parts.set(2 * stretch.id, Val::<T>::zeroed());
        parts.set(2 * stretch.id + 1, Val::<T>::zeroed());
    }

    let deliver = |segment: usize, began: usize, total: T, has_items: bool| {
        path.check(segment);
        if segment == stretch.open || segment == stretch.first && began < stretch.from {
            parts.set(2 * stretch.id + (segment == stretch.open) as usize, total);
        } else {
            output.set(
                segment,
                if has_items {
                    after(start, total, &op)
                } else {
                    start.0
                },
            );
        }
    };
    if stretch.first < stretch.beyond {
        #[specialize]
        if subgroup().width() == 1 {
            item_by_item::<T, R>(&path, stretch, input, &op, deliver);
        } else {
            tile_by_tile::<T, R>(policy, &path, stretch, input, &op, deliver);
        }
    }

    if subgroup().lane() == 0 {
        let mut owner = stretch.id;
        let mut has_part = false;
        if stretch.first < stretch.open {
            let (began, end) = path.positions(stretch.first);
            if began < stretch.from {
                (owner, has_part) = (
                    Stretch::owner(stretch, stretch.first, began),
                    end > stretch.from,
                );
            }
        }
        joins.set(
            stretch.id,
            [(2 * stretch.first + has_part as usize) as u64, owner as u64],
        );
    }
}

/// `total` after the start, if there is one.
#[device]
fn after<T: Data>(start: (T, bool), total: T, op: impl Fn(T, T) -> T) -> T {
    if start.1 { op(start.0, total) } else { total }
}

/// Where a subgroup is one lane. `deliver` gets each segment, its first position, and its total
/// here if it has one.
#[device]
fn item_by_item<T: Data, R: Running<T>>(
    #[host] path: &Path,
    stretch: Stretch,
    input: &Reader<T>,
    op: impl Fn(T, T) -> T,
    deliver: impl Fn(usize, usize, T, bool),
) {
    for segment in stretch.first..stretch.beyond {
        let (began, end) = path.positions(segment);
        let shift = path.shift(segment);
        let from = began.max(stretch.from) + shift;
        let to = (end.min(stretch.to) + shift).min(input.len());
        let mut total = Val::<T>::zeroed();
        if from < to {
            total = fold::<T, R>(from, to, &|index: usize| input[index], &op);
        }
        deliver(segment, began, total, from < to);
    }
}

/// As [`item_by_item`], for lanes that work together. A tile is scanned from the start of each
/// segment in it, which leaves each segment's total at its last item.
#[device]
fn tile_by_tile<T: Data, R: Running<T>>(
    #[host] policy: Policy,
    #[host] path: &Path,
    stretch: Stretch,
    input: &Reader<T>,
    op: impl Fn(T, T) -> T,
    deliver: impl Fn(usize, usize, T, bool),
) {
    let part = subgroup();
    let lane = part.lane();
    let width = part.width();
    let items = policy.items;
    let tile = items * width;
    let lanes = part.id() * width;
    let chunk = host!(
        1usize
            << (target().vector_bytes as usize / size_of::<T>().max(1))
                .max(1)
                .ilog2()
    )
    .min(items);
    // For each lane, a bit for each of its items that starts a segment.
    let mut starts = Shared::<[u32]>::with_len(group_lanes());
    // SAFETY: a subgroup reads only its own share, and only after each of its lanes has written all
    // of theirs.
    let mut scanned = unsafe { Shared::<[T]>::with_len(group_lanes() * items).uncleared() };
    // SAFETY: as above.
    let mut befores = unsafe { Shared::<[T]>::with_len(group_lanes()).uncleared() };

    let mut base = stretch.from / items * items;
    let mut segment = stretch.first;
    // The total of what earlier tiles have of the segment that is open.
    let mut carry = Val::<R>::zeroed();
    loop {
        let own = base + lane * items;
        let is_last = base + tile >= stretch.to;
        let bits_below = |position: usize| {
            !u32::MAX.unbounded_shl(position.saturating_sub(own).min(items) as u32)
        };
        let valid = bits_below(stretch.to) & !bits_below(stretch.from);
        let mut values = items![Val::<T>::zeroed(); items];
        if path.is_direct() {
            values = load(input, own, items, valid);
        }

        // The segments from `segment` to `next` end in this tile.
        let mut next = segment;
        'segments: loop {
            let ahead =
                |row: usize| path.positions((next + row * width + lane).min(stretch.beyond - 1));
            #[unroll]
            for &(began, end) in Items::from_fn(policy.rows, ahead).iter() {
                let exists = next + lane < stretch.beyond;
                let at = began.max(stretch.from) - base;
                if exists & (at < tile) {
                    starts[lanes + at / items].fetch_or(1u32 << (at % items), Ordering::Relaxed);
                }
                let count = part
                    .ballot(exists & (is_last | (end <= base + tile)))
                    .trailing_ones() as usize;
                next = (next + count).min(stretch.beyond);
                if count < width {
                    break 'segments;
                }
            }
        }
        if !path.is_direct() {
            values = gather(
                path,
                (segment, next.min(stretch.beyond - 1)),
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
                op(R::value(carry), in_tile)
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
            befores[lanes + lane] =
                select(lane == 0, R::value(carry), part.shuffle_up(total, 1u32));
        }
        let at_end = R::of(part.shuffle(in_tile, width - 1));
        carry = if lanes_with_heads == 0 {
            R::join_by(carry, at_end, &op)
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

/// Combines each lane's `total` with those before it, back to a lane that has a head, or else to
/// the first.
#[device]
fn scan_lanes<T: Data>(mut total: T, lanes_with_heads: u64, op: impl Fn(T, T) -> T) -> T {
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
fn load<T: Data>(input: &Reader<T>, first: usize, items: usize, valid: u32) -> Items<T> {
    // SAFETY: each read is compared with the length.
    let input = unsafe { input.unchecked() };
    let mut values = items![Val::<T>::zeroed(); items];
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
fn gather<T: Data>(
    #[host] path: &Path,
    (mut low, last): (usize, usize),
    input: &Reader<T>,
    first: usize,
    items: usize,
    valid: u32,
) -> Items<T> {
    let mut values = items![Val::<T>::zeroed(); items];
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
#[kernel(group = group)]
pub(super) fn join_parts<T: Storable, R: Running<T>>(
    #[host] group: usize,
    parts: &[T],
    joins: &[[u64; 2]],
    start: (T, bool),
    op: impl Fn(T, T) -> T,
    output: Writer<T>,
) {
    let part = subgroup();
    let id = group_id() * (group / part.width()) + part.id();
    let [segment, owner] = joins[id];
    if (owner as usize) < id {
        // The open parts of the stretches from the owner on, and then this one's first part, if it
        // has items.
        let count = id - owner as usize + (segment % 2) as usize;
        let at = |index: usize| parts[(2 * (owner as usize + index) + 1).min(2 * id)];
        let each = count.div_ceil(part.width());
        let from = part.lane() * each;
        let mut total = Val::<T>::zeroed();
        if from < count {
            total = fold::<T, R>(from, (from + each).min(count), &at, &op);
        }
        let total = collective::subgroup::reduce(part, &[total], count.div_ceil(each), &op);
        if part.lane() == 0 {
            output.set(segment / 2, after(start, total, &op));
        }
    }
}
