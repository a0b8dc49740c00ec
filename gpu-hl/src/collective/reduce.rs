//! Combining a tile's items into one.

use super::Tile;
use super::scan::{across_subgroups, fold, no_prefix};
use crate::lang::dynamic::Combined;
use crate::lang::{Data, Slice, Subgroup, Val, device};

/// Combines the valid items in order, and gives that to every lane. With none, the result is
/// unspecified.
///
/// The tile is blocked or subgroup-striped. It has two barriers, or three in a group of very many
/// subgroups.
#[device]
#[track_caller]
pub fn reduce<T: Data>(#[host] tile: Tile, items: &[T], op: impl Fn(T, T) -> T) -> T {
    with_erased_items(tile.in_order(items), items, &op, reduce_in_order)
}

#[device]
fn reduce_in_order(
    #[host] tile: Tile,
    items: &[Combined],
    op: &dyn Fn(Combined, Combined) -> Combined,
) -> Combined {
    let share = tile.share();
    let part = tile.own_subgroup();
    let mut total = Val::<Combined>::zeroed();
    #[unroll]
    for row in 0..tile.rows() {
        let first = row * tile.chunk;
        let own = fold(share, items, first..first + tile.chunk, op);
        let sum = in_first_lane(part, share, first, own, op);
        if row == 0 {
            total = sum;
        } else if part.lane() == 0 && share.has(first) {
            total = op(total, sum);
        }
    }
    finish(tile, part, total, op)
}

/// As [`reduce`], for an operator that commutes: any arrangement, with as few shuffles as a blocked
/// one.
///
/// The order is the same in every run.
#[device]
#[track_caller]
pub fn reduce_unordered<T: Data>(#[host] tile: Tile, items: &[T], op: impl Fn(T, T) -> T) -> T {
    tile.expect(items);
    with_erased_items(tile, items, &op, reduce_in_any_order)
}

/// Combines a tile's items by an operator.
type Reduction = fn(
    Tile,
    &Slice<Combined>,
    &dyn Fn(Val<Combined>, Val<Combined>) -> Val<Combined>,
) -> Val<Combined>;

/// Calls a `reduction`, which Rust compiles once for all types.
fn with_erased_items<T: Data>(
    tile: Tile,
    items: &Slice<T>,
    op: &dyn Fn(Val<T>, Val<T>) -> Val<T>,
    reduction: Reduction,
) -> Val<T> {
    let _binding = Combined::also_bind(T::SHAPE);
    let op = |x: Val<Combined>, y: Val<Combined>| op(x.retyped(), y.retyped()).retyped();
    reduction(tile, &Slice::from_node(items.node()), &op).retyped()
}

#[device]
fn reduce_in_any_order(
    #[host] tile: Tile,
    items: &[Combined],
    op: &dyn Fn(Combined, Combined) -> Combined,
) -> Combined {
    let part = tile.own_subgroup();
    let own = fold(tile, items, 0..tile.items, op);
    finish(tile, part, in_first_lane(part, tile, 0, own, op), op)
}

/// Gives the first lane the `value`s of the lanes that have the item number `item`, combined.
#[device]
fn in_first_lane(
    part: Subgroup,
    #[host] tile: Tile,
    item: usize,
    mut value: Combined,
    op: &dyn Fn(Combined, Combined) -> Combined,
) -> Combined {
    let mut distance = 1;
    #[unroll]
    while distance < part.width() {
        let above = part.shuffle_down(value, distance);
        let offset = item * tile.row_lanes() + distance * tile.chunk;
        if (part.lane() < part.width() - distance) & tile.has_offset(offset) {
            value = op(value, above);
        }
        distance *= 2;
    }
    value
}

/// The tile's total, from that of each subgroup in its first lane.
#[device]
fn finish(
    #[host] tile: Tile,
    part: Subgroup,
    total: Combined,
    op: &dyn Fn(Combined, Combined) -> Combined,
) -> Combined {
    #[specialize]
    if tile.part().is_some() {
        part.broadcast(total)
    } else {
        across_subgroups(tile, total, 0, op, &mut no_prefix).total
    }
}
