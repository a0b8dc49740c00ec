//! Scans and reductions that begin anew at each item that is flagged as a head.

use super::Tile;
use super::neighbours::is_first;
use super::scan::{exclusive_scan, inclusive_scan};
use crate::lang::{Data, Items, Val, device};

/// Makes `op` an associative operator on stretches of items: how many heads one has, and the total
/// since the last.
///
/// With it, any scan or [`LookBack`](super::LookBack) is segmented. A single item is
/// `(is_head as u32, item)`.
#[device]
pub fn segmented<T: Data>(op: impl Fn(T, T) -> T) -> impl Fn((u32, T), (u32, T)) -> (u32, T) {
    move |left: (u32, T), right: (u32, T)| {
        (
            left.0 + right.0,
            if right.0 > 0 {
                right.1
            } else {
                op(left.1, right.1)
            },
        )
    }
}

/// Combines each valid item with those before it in its segment. A segment begins at the first item
/// and at each head.
///
/// Its tile and barriers are those of [`inclusive_scan`].
#[device]
#[track_caller]
pub fn segmented_inclusive_scan<T: Data>(
    #[host] tile: Tile,
    items: &mut [T],
    heads: &[bool],
    op: impl Fn(T, T) -> T,
) {
    let mut pairs = flagged(tile, items, heads);
    inclusive_scan(tile, &mut pairs, segmented(op));
    items.copy_from_slice(&Items::from_fn(tile.items, |item| pairs[item].1));
}

/// Replaces each valid item by `start` combined with those before it in its segment. The rest is as
/// for [`segmented_inclusive_scan`].
#[device]
#[track_caller]
pub fn segmented_exclusive_scan<T: Data>(
    #[host] tile: Tile,
    items: &mut [T],
    heads: &[bool],
    start: T,
    op: impl Fn(T, T) -> T,
) {
    let own = flagged(tile, items, heads);
    let mut before = own;
    exclusive_scan(tile, &mut before, (0, start), segmented(&op));
    #[unroll]
    for item in 0..tile.items {
        items[item] = if tile.has(item) && own[item].0 == 0 {
            op(start, before[item].1)
        } else {
            start
        };
    }
}

/// Has some lane call `write(segment, total)` for each segment, numbered from 0, and returns how
/// many there are. The rest is as for [`segmented_inclusive_scan`].
#[device]
#[track_caller]
pub fn segmented_reduce<T: Data>(
    #[host] tile: Tile,
    items: &[T],
    heads: &[bool],
    op: impl Fn(T, T) -> T,
    mut write: impl FnMut(u32, T),
) -> u32 {
    let own = flagged(tile, items, heads);
    let mut before = own;
    // The first item is a head, so the operator never sees the start.
    let (segments, last) =
        exclusive_scan(tile, &mut before, (0, Val::<T>::zeroed()), segmented(op));
    #[unroll]
    for item in 0..tile.items {
        // Each head ends the segment before it, and the first item the last segment.
        let (count, total) = if is_first(tile, item) {
            (segments, last)
        } else {
            before[item]
        };
        if tile.has(item) && own[item].0 > 0 {
            write(count - 1, total);
        }
    }
    if tile.count() > 0 { segments } else { 0 }
}

#[device]
#[track_caller]
fn flagged<T: Data>(#[host] tile: Tile, items: &[T], heads: &[bool]) -> Items<(u32, T)> {
    tile.expect(items);
    tile.expect(heads);
    Items::from_fn(tile.items, |item| {
        ((heads[item] | is_first(tile, item)) as u32, items[item])
    })
}
