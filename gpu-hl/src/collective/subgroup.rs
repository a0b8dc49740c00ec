//! What a subgroup, or each [part](Subgroup::split) of one, does by itself. None of this has a
//! group's barrier.
//!
//! These take blocked items. Every function of [`group`] that takes a [`Tile`] does the same for a
//! tile that is [`within`](Tile::within) a subgroup.

use super::scan::sum_lanes;
use super::{Tile, group};
use crate::lang::{Arithmetic, Data, Subgroup, device};

/// Combines the first `valid` of the part's items in order, and gives that to each of its lanes.
#[device]
pub fn reduce<T: Data>(part: Subgroup, items: &[T], valid: usize, op: impl Fn(T, T) -> T) -> T {
    group::reduce(
        Tile::blocked(items.len()).within(part).valid(valid),
        items,
        op,
    )
}

/// Combines each of the first `valid` of the part's items with those before it, and returns their
/// total.
#[device]
pub fn inclusive_scan<T: Data>(
    part: Subgroup,
    items: &mut [T],
    valid: usize,
    op: impl Fn(T, T) -> T,
) -> T {
    group::inclusive_scan(
        Tile::blocked(items.len()).within(part).valid(valid),
        items,
        op,
    )
}

/// Replaces each of the first `valid` of the part's items by `start` combined with those before it,
/// and returns their total, without `start`.
#[device]
pub fn exclusive_scan<T: Data>(
    part: Subgroup,
    items: &mut [T],
    valid: usize,
    start: T,
    op: impl Fn(T, T) -> T,
) -> T {
    group::exclusive_scan(
        Tile::blocked(items.len()).within(part).valid(valid),
        items,
        start,
        op,
    )
}

/// The sum of `value` over the part's lanes before this one, and over all of them.
///
/// Integers wrap. `f16` and `bf16` are added as `f32`, and each result is rounded once.
#[device]
pub fn exclusive_sum<T: Arithmetic>(part: Subgroup, value: T) -> (T, T) {
    sum_lanes(Tile::blocked(1).within(part), value)
}
