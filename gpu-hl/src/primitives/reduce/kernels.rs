//! A total for each group, and then of those.

use super::policy::{Pass, Policy};
use crate::collective::{Tile, group};
use crate::lang::{Ordering, Reader, Val, Writer, broadcast, packed_size};
use crate::prelude::*;
use crate::primitives::running::{Running, fold};

/// Writes whether there are items, and their total.
///
/// `op` changes nothing by what `neutral` gives. `in_lane` does what `op` does for items that come
/// in order, and may be cheaper. The first of `arrivals` is zero before and after.
///
/// # Safety
/// The output has an item, and the grid has at most `groups`. If those are several, `totals` has
/// the words of each, and in [`Pass::Both`] `arrivals` has a word.
#[kernel(group = policy.group, groups_per_unit = policy.groups_per_unit)]
pub(super) unsafe fn reduce<T: Data, R: Running<T>>(
    #[host] policy: Policy,
    input: Reader<T>,
    neutral: impl Fn(bool) -> T,
    op: impl Fn(T, T) -> T,
    in_lane: impl Fn(T, T) -> T,
    output: Writer<(bool, T)>,
    groups: usize,
    totals: &mut [u64],
    arrivals: &mut [u64],
) {
    // With no check left in it, a launch needs no record of faults, which a tiny one would notice.
    let unchecked =
        // SAFETY: the launch promises their lengths.
        unsafe { host!((output.unchecked(), totals.unchecked(), arrivals.unchecked())) };
    let (output, mut totals, mut arrivals) = host!(unchecked);
    let neutral = neutral(true);
    let words = host!(packed_size::<T>().div_ceil(8));
    let mut total = neutral;
    if host!(policy.pass != Pass::Join) {
        let input = input.hint(policy.hint);
        let own = if policy.commutes {
            by_lanes::<T, R>(policy, &input, neutral, &op, &in_lane)
        } else {
            by_subgroups(policy, &input, neutral, &op)
        };
        total = group::reduce(Tile::blocked(1), &[own], &op);
    }
    if groups > 1 {
        if host!(policy.pass != Pass::Join) && local_index() == 0 {
            totals
                .chunk(group_id(), words)
                .copy_from_slice(&total.to_words::<u64>());
        }
        if host!(policy.pass == Pass::Totals)
            || host!(policy.pass == Pass::Both) && !is_last(groups, &mut arrivals)
        {
            return;
        }
        let each = groups.div_ceil(policy.group);
        let first = local_index() * each;
        let total_of = |group: usize| Val::<T>::from_words(&totals.chunk(group, words));
        let own = if first < groups {
            fold::<T, R>(first, (first + each).min(groups), &total_of, &op)
        } else {
            neutral
        };
        total = group::reduce(Tile::blocked(1), &[own], &op);
    }
    if local_index() == 0 {
        output.set(0, (input.len() > 0, total));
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
fn by_lanes<T: Data, R: Running<T>>(
    #[host] policy: Policy,
    input: &Reader<T>,
    neutral: T,
    op: &dyn Fn(T, T) -> T,
    in_lane: &dyn Fn(T, T) -> T,
) -> T {
    let (count, chunk) = host!(policy.rows(input));
    let tile = Tile::striped(count).in_chunks(chunk);
    let whole = input.len() / tile.size();
    let mut index = group_id();
    let mut running = R::of(neutral);
    while index < whole {
        // SAFETY: the tile is whole.
        let items = unsafe { load(tile, chunk, input, index) };
        let mut sum = items[0];
        #[unroll]
        for item in 1..items.len() {
            sum = in_lane(sum, items[item]);
        }
        running = R::join_by(running, R::of(sum), op);
        index += group_count();
    }
    let mut total = R::value(running);
    // All groups share what is left, from the one that was next.
    let mut first = whole * tile.size() + (index - whole) * policy.group + local_index();
    let at_once = count.min(16);
    while first < input.len() {
        let read = |at: usize| {
            if at < input.len() {
                // SAFETY: the position is compared with the length.
                unsafe { input.unchecked() }.at(at)
            } else {
                neutral
            }
        };
        #[unroll]
        for &item in Items::from_fn(at_once, |turn| read(first + turn * global_size())).iter() {
            total = op(total, item);
        }
        first += at_once * global_size();
    }
    total
}

/// Each subgroup totals a stretch in order, and gives that in its first lane.
#[device]
fn by_subgroups<T: Data>(
    #[host] policy: Policy,
    input: &Reader<T>,
    neutral: T,
    op: &dyn Fn(T, T) -> T,
) -> T {
    let part = subgroup();
    let (count, chunk) = host!(policy.rows(input));
    let tile = Tile::subgroup_striped(count).in_chunks(chunk).within(part);
    let whole = input.len() / tile.size();
    let subgroups = group_lanes() / part.width();
    let share = (whole + 1).div_ceil(group_count() * subgroups);
    let first = (group_id() * subgroups + part.id()) * share;
    let mut total = neutral;
    for index in first..(first + share).min(whole) {
        // SAFETY: the tile is whole.
        let items = unsafe { load(tile, chunk, input, index) };
        total = op(total, group::reduce(tile, &items, op));
    }
    if (first <= whole) & (whole < first + share) {
        let own = whole * tile.size() + part.lane() * count;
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
unsafe fn load<T: Data>(
    #[host] tile: Tile,
    chunk: usize,
    input: &Reader<T>,
    index: usize,
) -> Items<T> {
    // SAFETY: the caller promises it.
    let input = unsafe { input.unchecked() };
    let mut items = items![Val::<T>::zeroed(); tile.items()];
    #[unroll]
    for row in 0..tile.items() / chunk {
        let at = index * (tile.size() / chunk) + tile.position(row * chunk) / chunk;
        items
            .chunk(row, chunk)
            .copy_from_slice(&input.chunk(at, chunk));
    }
    items
}

/// `op` for items that come after a flag that says whether they exist, so that it needs no neutral
/// item.
#[device]
pub(super) fn lifted<T: Data>(
    op: &dyn Fn((T, T)) -> T,
    (x, y): ((bool, T), (bool, T)),
) -> (bool, T) {
    if x.0 & y.0 {
        (true, op((x.1, y.1)))
    } else {
        select(x.0, x, y)
    }
}

/// What loses to every other number. For floats that is a NaN.
#[device]
pub(super) fn worst<T: Real>(is_max: bool) -> T {
    let nan = T::GREATEST * T::ZERO;
    select(nan != nan, nan, select(is_max, T::LEAST, T::GREATEST))
}

/// `start`, combined with the total if there is one.
#[device]
pub(super) fn after_start<T: Data>(
    op: &dyn Fn((T, T)) -> T,
    (start, (exists, total)): (T, (bool, T)),
) -> T {
    if exists { op((start, total)) } else { start }
}

/// Of two items with their positions, the least or the greatest. A NaN loses, and a tie goes to
/// `x`.
#[device]
pub(super) fn better<T: Real>(is_max: bool, x: (usize, T), y: (usize, T)) -> (usize, T) {
    let is_no_worse = if is_max { x.1 >= y.1 } else { x.1 <= y.1 };
    let is_nan = y.1 != y.1;
    select(is_no_worse | is_nan, x, y)
}

/// As [`better`], and a tie goes to the earlier.
#[device]
pub(super) fn first_better<T: Real>(is_max: bool, x: (usize, T), y: (usize, T)) -> (usize, T) {
    let (earlier, later) = select(x.0 < y.0, (x, y), (y, x));
    better(is_max, earlier, later)
}
