//! Each item with the one before or after it.

use super::Tile;
use super::tile::{known_lanes, width};
use crate::lang::{Data, Items, Shared, Val, barrier, device, select};

/// Whether each item starts a run: it is valid, and `differ(previous, item)` holds or nothing is
/// before it.
///
/// `before` is what precedes the tile, and whether anything does; only the first lane's counts. The
/// tile is blocked or subgroup-striped. It has two barriers.
#[device]
#[track_caller]
pub fn head_flags<T: Data>(
    #[host] tile: Tile,
    items: &[T],
    before: (T, bool),
    differ: impl Fn(T, T) -> bool,
) -> Items<bool> {
    let previous = shifted(tile.in_order(items), items, true);
    Items::from_fn(tile.items, |item| {
        let (other, exists) = select(is_first(tile, item), before, (previous[item], true));
        tile.has(item) && (!exists || differ(other, items[item]))
    })
}

/// Whether each item ends a run: it is valid, and `differ(item, next)` holds or nothing is after
/// it.
///
/// `after` is what follows the last valid item, and whether anything does; only that item's lane's
/// counts. Its tile and barriers are those of [`head_flags`].
#[device]
#[track_caller]
pub fn tail_flags<T: Data>(
    #[host] tile: Tile,
    items: &[T],
    after: (T, bool),
    differ: impl Fn(T, T) -> bool,
) -> Items<bool> {
    let next = shifted(tile.in_order(items), items, false);
    Items::from_fn(tile.items, |item| {
        let (other, exists) = select(is_last(tile, item), after, (next[item], true));
        tile.has(item) && (!exists || differ(items[item], other))
    })
}

/// Replaces each valid item by `op(item, previous)`. One with nothing before it stays. The rest is
/// as for [`head_flags`].
#[device]
#[track_caller]
pub fn adjacent_difference_left<T: Data>(
    #[host] tile: Tile,
    items: &mut [T],
    before: (T, bool),
    op: impl Fn(T, T) -> T,
) {
    let previous = shifted(tile.in_order(items), items, true);
    #[unroll]
    for item in 0..tile.items {
        let (other, exists) = select(is_first(tile, item), before, (previous[item], true));
        if exists & tile.has(item) {
            items[item] = op(items[item], other);
        }
    }
}

/// Replaces each valid item by `op(item, next)`. One with nothing after it stays. The rest is as
/// for [`tail_flags`].
#[device]
#[track_caller]
pub fn adjacent_difference_right<T: Data>(
    #[host] tile: Tile,
    items: &mut [T],
    after: (T, bool),
    op: impl Fn(T, T) -> T,
) {
    let next = shifted(tile.in_order(items), items, false);
    #[unroll]
    for item in 0..tile.items {
        let (other, exists) = select(is_last(tile, item), after, (next[item], true));
        if exists & tile.has(item) {
            items[item] = op(items[item], other);
        }
    }
}

#[device]
pub(super) fn is_first(#[host] tile: Tile, item: usize) -> bool {
    item == 0 && tile.lane() == 0
}

#[device]
fn is_last(#[host] tile: Tile, item: usize) -> bool {
    (!tile.is_whole() || item + 1 == tile.items) && tile.position(item) + 1 == tile.count()
}

/// For each item, the one before it if `from_left`, or else the one after it. At the tile's end,
/// that is unspecified.
#[device]
fn shifted<T: Data>(#[host] tile: Tile, items: &[T], from_left: bool) -> Items<T> {
    let part = tile.own_subgroup();
    // All is said for the left, and mirrored for the right.
    let mirrored = |index: usize, len: usize| if from_left { index } else { len - 1 - index };
    let item_at = |item: usize| items[mirrored(item, tile.items)];
    let lane = mirrored(part.lane(), part.width());
    let source = if from_left {
        part.lane() + part.width() - 1
    } else {
        part.lane() + 1
    };

    let mut outer = Val::<T>::zeroed();
    #[specialize]
    if tile.part().is_none() {
        let subgroups = host!(known_lanes().div_ceil(width(part)));
        let id = mirrored(part.id(), subgroups);
        // SAFETY: each subgroup writes its entry before the first barrier, and they are read only
        // after it.
        let mut edges = unsafe { Shared::<[T]>::with_len(subgroups).uncleared() };
        if lane == part.width() - 1 {
            edges[id] = item_at(tile.items - 1);
        }
        barrier();
        outer = edges[id.max(1) - 1];
        barrier();
    }

    Items::from_fn(tile.items, |item| {
        let item = mirrored(item, tile.items);
        let earlier = if item == 0 { outer } else { item_at(item - 1) };
        if item % tile.chunk > 0 {
            return earlier;
        }
        // The last lane hands the first one the end of the row before.
        part.shuffle(
            select(
                lane == part.width() - 1,
                earlier,
                item_at(item + tile.chunk - 1),
            ),
            source,
        )
    })
}
