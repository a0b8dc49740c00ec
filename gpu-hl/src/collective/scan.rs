//! Combining each item with all those before it.
//!
//! A subgroup scans the totals of its lanes' chunks by shuffles, row by row, and leaves in each
//! chunk what lies before it. The first subgroup then scans the subgroups' totals, and each lane
//! runs through its chunks once more. So an item costs two operations, and nothing but the items is
//! kept while the prefix is awaited.
//!
//! Behind the public functions the items are of the type variable `Combined`, so that Rust compiles
//! the algorithm once for all types.

use std::cell::Cell;
use std::ops::Range;

use super::Tile;
use super::tile::{known_lanes, width};
use crate::lang::dynamic::Combined;
use crate::lang::summation::Summation;
use crate::lang::{
    Arithmetic, Data, Items, Shared, Slice, Subgroup, Val, barrier, device, local_index, subgroup,
    summation,
};

/// Combines each valid item with those before it, and returns their total. Padding becomes
/// unspecified.
///
/// The tile is blocked or subgroup-striped. It has two barriers, or three in a group of very many
/// subgroups.
#[device]
#[track_caller]
pub fn inclusive_scan<T: Data>(#[host] tile: Tile, items: &mut [T], op: impl Fn(T, T) -> T) -> T {
    scan(tile.in_order(items), true, items, &op, no_prefix).1
}

/// As [`inclusive_scan`], with `start` before all items. The total is without it.
#[device]
#[track_caller]
pub fn inclusive_scan_from<T: Data>(
    #[host] tile: Tile,
    items: &mut [T],
    start: T,
    op: impl Fn(T, T) -> T,
) -> T {
    scan(tile.in_order(items), true, items, &op, |_| (start, true)).1
}

/// As [`inclusive_scan`], after a prefix that may depend on the tile's total. Returns the prefix
/// and the total.
///
/// All lanes of the first subgroup call `prefix` with the total, between the barriers, and the
/// first lane's answer counts. That is a value and whether there is one: before the first tile
/// there is none.
#[device]
#[track_caller]
pub fn inclusive_scan_with<T: Data>(
    #[host] tile: Tile,
    items: &mut [T],
    op: impl Fn(T, T) -> T,
    prefix: impl FnOnce(T) -> (T, bool),
) -> (T, T) {
    let part = tile.own_subgroup();
    scan(tile.in_order(items), true, items, &op, |total| {
        let (value, exists) = prefix(total);
        (
            part.broadcast(value),
            if exists.known().is_some() {
                exists
            } else {
                part.broadcast(exists)
            },
        )
    })
}

/// Replaces each valid item by `start` combined with those before it, and returns their total,
/// without `start`.
///
/// Its tile and barriers are those of [`inclusive_scan`].
#[device]
#[track_caller]
pub fn exclusive_scan<T: Data>(
    #[host] tile: Tile,
    items: &mut [T],
    start: T,
    op: impl Fn(T, T) -> T,
) -> T {
    scan(tile.in_order(items), false, items, &op, |_| (start, true)).1
}

/// As [`exclusive_scan`], from a start that may depend on the tile's total. Returns the start and
/// the total.
///
/// All lanes of the first subgroup call `prefix` with the total, between the barriers, and the
/// first lane's answer counts.
#[device]
#[track_caller]
pub fn exclusive_scan_with<T: Data>(
    #[host] tile: Tile,
    items: &mut [T],
    op: impl Fn(T, T) -> T,
    prefix: impl FnOnce(T) -> T,
) -> (T, T) {
    let part = tile.own_subgroup();
    scan(tile.in_order(items), false, items, &op, |total| {
        (part.broadcast(prefix(total)), true)
    })
}

/// The sum of `value` over the lanes before this one, and over all. Its barriers are those of
/// [`inclusive_scan`].
///
/// Integers wrap. `f16` and `bf16` are added as `f32`, and each result is rounded once.
#[device]
pub fn exclusive_sum<T: Arithmetic>(value: T) -> (T, T) {
    sum_lanes(Tile::blocked(1), value)
}

/// As [`exclusive_sum`], for the lanes of a tile that has one item for each.
#[device]
pub(super) fn sum_lanes<T: Arithmetic>(#[host] tile: Tile, value: T) -> (T, T) {
    #[specialize]
    if Summation::of::<T>().is_integer() {
        // Subtracting the lane's own value spares a shuffle. For floats it would not be exact.
        let mut sum = [value];
        let total = inclusive_scan_from(tile, &mut sum, T::ZERO, |x, y| x + y);
        (sum[0] - value, total)
    } else {
        let mut sum = [summation::to_term(value)];
        let total = exclusive_scan(tile, &mut sum, summation::to_term(T::ZERO), |x, y| x + y);
        (
            summation::from_term::<T>(sum[0]),
            summation::from_term::<T>(total),
        )
    }
}

#[device]
pub(super) fn no_prefix<T: Data>(_total: T) -> (T, bool) {
    (Val::<T>::zeroed(), false)
}

/// Returns the prefix and the total. An exclusive scan needs the prefix to exist.
fn scan<T: Data>(
    tile: Tile,
    inclusive: Val<bool>,
    items: &mut Slice<T>,
    op: &dyn Fn(Val<T>, Val<T>) -> Val<T>,
    prefix: impl FnOnce(Val<T>) -> Val<(T, bool)>,
) -> Val<(T, T)> {
    let _binding = Combined::also_bind(T::SHAPE);
    let mut items = Slice::from_node(items.node());
    let op = |x: Val<Combined>, y: Val<Combined>| op(x.retyped(), y.retyped()).retyped();
    let mut prefix = Some(prefix);
    let mut prefix = |total: Val<Combined>| {
        let prefix = prefix.take().expect("a scan asks for its prefix once");
        prefix(total.retyped()).retyped()
    };
    scan_erased(tile, inclusive, &mut items, &op, &mut prefix).retyped()
}

/// As [`scan`].
#[device]
fn scan_erased(
    #[host] tile: Tile,
    inclusive: bool,
    items: &mut [Combined],
    op: &dyn Fn(Combined, Combined) -> Combined,
    prefix: &mut dyn FnMut(Combined) -> (Combined, bool),
) -> (Combined, Combined) {
    #[specialize]
    if let Some(part) = tile.part() {
        let (value, total) = in_subgroup(part, tile, inclusive, items, op, prefix);
        (value.0, total)
    } else {
        let part = subgroup();
        let share = tile.share();
        let total = begin(part, share, inclusive, items, op);
        let sums = across_subgroups(tile, total, part.width() - 1, op, prefix);
        end(share, inclusive, items, sums.before, op);
        (sums.prefix, sums.total)
    }
}

#[device]
fn in_subgroup(
    part: Subgroup,
    #[host] tile: Tile,
    inclusive: bool,
    items: &mut [Combined],
    op: &dyn Fn(Combined, Combined) -> Combined,
    prefix: &mut dyn FnMut(Combined) -> (Combined, bool),
) -> ((Combined, bool), Combined) {
    let total = begin(part, tile, inclusive, items, op);
    let total = if tile.is_whole() {
        part.shuffle(total, part.width() - 1)
    } else {
        total
    };
    let before = prefix(total);
    end(tile, inclusive, items, before, op);
    (before, total)
}

/// Combines those of a lane's `items` in `range` that are valid.
#[device]
pub(super) fn fold(
    #[host] tile: Tile,
    items: &[Combined],
    #[host] range: Range<Val<usize>>,
    op: &dyn Fn(Combined, Combined) -> Combined,
) -> Combined {
    let mut sum = items[range.start];
    #[unroll]
    for item in range.start + 1..range.end {
        if tile.has(item) {
            sum = op(sum, items[item]);
        }
    }
    sum
}

/// The last lane that has an item in the row, or else the first.
#[device]
fn last_lane(#[host] tile: Tile, row: usize) -> usize {
    let start = row * tile.lanes() * tile.chunk;
    ((tile.count().max(start + 1) - (start + 1)) / tile.chunk).min(tile.lanes() - 1)
}

/// Makes the chunks of a subgroup's tile independent: afterwards an inclusive scan of each gives
/// its part of the result, save that an exclusive scan's very first item is yet to come. Returns
/// the total: in the last lane if the tile is whole, and otherwise in all.
#[device]
fn begin(
    part: Subgroup,
    #[host] tile: Tile,
    inclusive: bool,
    items: &mut [Combined],
    op: &dyn Fn(Combined, Combined) -> Combined,
) -> Combined {
    let lane = part.lane();
    let mut earlier_rows = Val::<Combined>::zeroed();
    let lanes = host!(
        tile.count()
            .known()
            .map_or(usize::MAX, |count| count.div_ceil(tile.chunk))
            .min(tile.lanes())
    );
    #[unroll]
    for row in 0..tile.rows() {
        let first = row * tile.chunk;
        let present = tile.has(first);
        let mut sum = fold(tile, items, first..first + tile.chunk, op);
        let mut distance = 1;
        #[unroll]
        while distance < lanes {
            let below = part.shuffle_up(sum, distance);
            if present & (lane >= distance) {
                sum = op(below, sum);
            }
            distance *= 2;
        }

        if inclusive && tile.chunk == 1 {
            items[first] = if row > 0 && present {
                op(earlier_rows, sum)
            } else {
                sum
            };
        } else if lanes > 1 || !inclusive {
            let mut before = part.shuffle_up(sum, 1);
            if row > 0 && present {
                before = if lane == 0 {
                    earlier_rows
                } else {
                    op(earlier_rows, before)
                };
            }
            if !inclusive {
                #[unroll]
                for item in (first + 1..first + tile.chunk).rev() {
                    items[item] = items[item - 1];
                }
                items[first] = before;
            } else if present && (row > 0 || lane > 0) {
                items[first] = op(before, items[first]);
            }
        }

        if row + 1 < tile.rows() || !tile.is_whole() {
            sum = part.shuffle(sum, last_lane(tile, row));
        }
        if row == 0 {
            earlier_rows = sum;
        } else if row * tile.lanes() * tile.chunk < tile.count() {
            earlier_rows = op(earlier_rows, sum);
        }
    }
    earlier_rows
}

/// Completes what [`begin`] left, given what lies before the subgroup's tile and whether anything
/// does.
#[device]
fn end(
    #[host] tile: Tile,
    inclusive: bool,
    items: &mut [Combined],
    before: (Combined, bool),
    op: &dyn Fn(Combined, Combined) -> Combined,
) {
    #[unroll]
    for item in 0..tile.items {
        if item % tile.chunk > 0 {
            if tile.has(item) {
                items[item] = op(items[item - 1], items[item]);
            }
        } else if !inclusive && item == 0 && tile.lane() == 0 {
            items[item] = before.0;
        } else if before.1 & tile.has(item) {
            items[item] = op(before.0, items[item]);
        }
    }
}

#[derive(Clone, Copy, Data)]
pub(super) struct Sums<T> {
    /// What lies before this lane's subgroup, and whether anything does.
    pub before: (T, bool),
    pub prefix: T,
    pub total: T,
}

/// How many subgroups' totals one lane scans before the first subgroup takes over.
fn rake_len(subgroups: usize, width: usize) -> usize {
    if subgroups <= 8 * width {
        1
    } else {
        (subgroups / width).isqrt()
    }
}

/// Scans the subgroups' totals, which each has in the lane `holder`: a constant.
#[device]
pub(super) fn across_subgroups(
    #[host] tile: Tile,
    total: Combined,
    holder: usize,
    op: &dyn Fn(Combined, Combined) -> Combined,
    prefix: &mut dyn FnMut(Combined) -> (Combined, bool),
) -> Sums<Combined> {
    let part = subgroup();
    let id = part.id();
    let subgroups = host!(known_lanes().div_ceil(width(part)));
    let rake = host!(rake_len(known_lanes().div_ceil(width(part)), width(part)));
    let rakes = subgroups.div_ceil(rake);
    let filled = tile
        .count()
        .div_ceil(tile.share_size())
        .min(subgroups)
        .max(1);
    // SAFETY: one lane of each subgroup writes its entry before the first barrier, and they are
    // read only after it.
    let mut totals = unsafe { Shared::<[Combined]>::with_len(subgroups).uncleared() };
    // SAFETY: the first subgroup writes every entry before the last barrier, and they are read only
    // after it.
    let mut befores = unsafe { Shared::<[Combined]>::with_len(rakes + 1).uncleared() };
    // SAFETY: as above.
    let mut whole = unsafe { Shared::<Combined>::new().uncleared() };
    // SAFETY: as above.
    let mut has_prefix = unsafe { Shared::<bool>::new().uncleared() };
    if part.lane() == holder % part.width() {
        totals[id] = total;
    }
    barrier();

    let mut in_rake = Val::<Combined>::zeroed();
    if rake > 1 {
        let first = local_index() * rake;
        if first < filled {
            for other in first + 1..(first + rake).min(filled) {
                totals[other] = op(totals[other - 1], totals[other]);
            }
        }
        barrier();
        in_rake = totals[id.max(1) - 1];
    }

    let is_known = host!(Cell::new(None));
    if id == 0 {
        let upper = Tile::blocked(rakes.div_ceil(part.width()))
            .within(part)
            .valid(filled.div_ceil(rake));
        let last = |item: usize| ((upper.position(item) + 1) * rake).min(filled) - 1;
        let mut sums = Items::<Combined>::from_fn(upper.items, |item| totals[last(item)]);
        let ((value, exists), total) = in_subgroup(part, upper, true, &mut sums, op, prefix);
        host!(is_known.set(exists.known()));
        #[unroll]
        for item in 0..upper.items {
            if upper.position(item) < rakes {
                befores[upper.position(item) + 1] = sums[item];
            }
        }
        if part.lane() == 0 {
            befores[0] = value;
            (*whole, *has_prefix) = (total, exists);
        }
    }
    barrier();

    let mut before = (
        befores[id / rake],
        (id >= rake) | host!(is_known.get().map_or(*has_prefix, Val::from)),
    );
    if rake > 1 && id % rake > 0 && id < filled {
        before = (
            if before.1 {
                op(before.0, in_rake)
            } else {
                in_rake
            },
            true,
        );
    }
    Sums {
        before,
        prefix: befores[0],
        total: *whole,
    }
}
