//! The kernels of a merge sort on a processor, for narrow rows.
//!
//! A tile lies in shared memory, which has room for two copies of it. Each lane writes an equal
//! part of the merged rows. The lanes take every step together and no branch depends on a key, so
//! they share vector instructions, and their loads do not wait for each other.

use super::super::table::ReadOnlyRows;
use super::MergeConfig;
use super::kernels::runs;
use crate::collective::Rows;
use crate::lang::Ordering::Relaxed;
use crate::lang::Reader;
use crate::lang::dynamic::{Key, Value};
use crate::prelude::*;

/// The rows that are sorted in registers, before the merges of a whole tile.
const FIRST_RUN: usize = 4;

/// The first slot of some rows, and the one after the last.
type Run = (u32, u32);

/// As [`sort_tiles`](super::kernels::sort_tiles). Each level of merges moves the tile from one copy
/// to the other.
#[kernel(types = config.types(), group = config.policy.group)]
pub(super) fn sort_tiles(
    #[host] config: MergeConfig,
    less: impl Fn(Key, Key) -> bool,
    rows: Reader<usize>,
    home: Rows<'_, Key, Value>,
    spare: Rows<'_, Key, Value>,
    to_spare: bool,
) {
    let tile_len = config.policy.tile();
    let items = config.policy.items as u32;
    // SAFETY: only the slots below `len` of a copy are read, after all of them have been written.
    let slots = unsafe { Rows::<Key, Value>::shared(2 * tile_len) };
    let start = rows.len().min(group_id() * tile_len);
    let len = (rows.len() - start).min(tile_len) as u32;
    copy(home, start, slots, 0, len);

    let mut source = 0u32;
    let mut run_len = 1u32;
    if len == tile_len as u32 && items >= FIRST_RUN as u32 {
        sort_short_runs(slots, tile_len, &less);
        run_len = FIRST_RUN as u32;
    }
    while run_len < len {
        // While runs are short, a lane merges several pairs of them.
        let steps = items.min(2 * run_len);
        for offset in (0..items.min(len)).step_by(steps as usize) {
            let first = local_index() as u32 * items + offset;
            let pair = len.min(first & !(2 * run_len - 1));
            let middle = len.min(pair + run_len);
            let end = len.min(middle + run_len);
            let pair_of_runs = ((pair, middle), (middle, end));
            let tile = (source, source + len);
            merge_part(config, slots, tile, pair_of_runs, (first, steps), &less);
        }
        source ^= tile_len as u32;
        run_len *= 2;
    }

    if to_spare {
        copy(slots, source as usize, spare, start, len);
    } else {
        copy(slots, source as usize, home, start, len);
    }
}

/// As [`merge_runs`](super::kernels::merge_runs).
#[kernel(types = config.types(), group = config.policy.group)]
pub(super) fn merge_runs(
    #[host] config: MergeConfig,
    less: impl Fn(Key, Key) -> bool,
    rows: Reader<usize>,
    source: ReadOnlyRows,
    level: u32,
    are_broken: &[u32],
    splits: &[u64],
    merged: Rows<'_, Key, Value>,
) {
    let tile_len = config.policy.tile();
    let items = config.policy.items as u32;
    // SAFETY: only the slots below `len` of a copy are read, after all of them have been written.
    let slots = unsafe { Rows::<Key, Value>::shared(2 * tile_len) };
    let tile = group_id();
    let tile_start = tile * tile_len;
    if tile_start < rows.len() {
        let len = (rows.len() - tile_start).min(tile_len) as u32;
        let (start, middle, _) = runs(tile, tile_len, level, rows.len());
        let before = splits[2 * tile] as usize;
        let after = splits[2 * tile + 1] as usize;

        // A copy takes all rows as the first run.
        let of_first_run = (start + before, (after - before) as u32);
        let (left, lefts) = select(are_broken[level] != 0, (tile_start, len), of_first_run);
        let right = middle + (tile_start - start - before);
        copy(source, left, slots, 0, lefts);
        copy(source, right, slots, lefts as usize, len - lefts);

        let part = (local_index() as u32 * items, items);
        merge_part(
            config,
            slots,
            (0, len),
            ((0, lefts), (lefts, len)),
            part,
            &less,
        );
        copy(slots, tile_len, merged, tile_start, len);
    }
}

/// The group copies `count` rows, and waits for that.
#[device(only)]
fn copy(
    source: Rows<'_, Key, Value>,
    from: usize,
    mut target: Rows<'_, Key, Value>,
    to: usize,
    count: u32,
) {
    for turn in 0..(count as usize).div_ceil(group_lanes()) {
        let offset = turn * group_lanes() + local_index();
        if offset < count as usize {
            target.set(to + offset, source.row(from + offset));
        }
    }
    barrier();
}

/// Sorts each [`FIRST_RUN`] of the first `len` rows. Only neighbours are swapped, so it is stable.
#[device(only)]
fn sort_short_runs(mut slots: Rows<'_, Key, Value>, len: usize, less: &dyn Fn(Key, Key) -> bool) {
    for turn in 0..len / (FIRST_RUN * group_lanes()) {
        let first = (turn * group_lanes() + local_index()) * FIRST_RUN;
        let mut run = Items::from_fn(FIRST_RUN, |row| slots.row(first + row));
        #[unroll]
        for round in 0..FIRST_RUN {
            #[unroll]
            for pair in 0..(FIRST_RUN - round % 2) / 2 {
                let at = 2 * pair + round % 2;
                let (x, y) = (run[at], run[at + 1]);
                (run[at], run[at + 1]) = select(less(y.0, x.0), (y, x), (x, y));
            }
        }
        #[unroll]
        for row in 0..FIRST_RUN {
            slots.set(first + row, run[row]);
        }
    }
    barrier();
}

/// Each lane writes `steps` rows from the slot `start` of the merge of its two adjacent runs. The
/// rows are in the slots `tile`, from which runs and `start` count, and go to the other copy.
///
/// No row is lost, whatever `less` answers. It sees only rows of the tile.
#[device(only)]
fn merge_part(
    #[host] config: MergeConfig,
    mut slots: Rows<'_, Key, Value>,
    tile: Run,
    (first, second): (Run, Run),
    (start, steps): (u32, u32),
    less: &dyn Fn(Key, Key) -> bool,
) {
    let tile_len = config.policy.tile() as u32;
    let (source, source_end) = tile;
    // The second bound changes nothing, but spares the checks of each lane's slot.
    let last = (source_end - 1).min(2 * tile_len - 1);
    let key = |slot: u32| slots.key(slot.min(last));

    let mut own = (first, second);
    if steps == config.policy.items as u32 {
        let second_is_less = |i: u32, j: u32| less(key(source + j), key(source + i));
        own = split(own, (start, steps), source_end - source, &second_is_less);
    }
    let (mut i, i_end) = (source + own.0.0, source + own.0.1);
    let (mut j, j_end) = (source + own.1.0, source + own.1.1);
    let mut x = key(i);
    let mut y = key(j);

    // A lane that has run out of rows writes slots that nothing reads.
    let target = (source ^ tile_len) + start;
    for step in 0..steps.min(source_end - source) {
        // x86-64 has one instruction for these two comparisons, and none for their like.
        let takes_second = ((j as i32) < j_end as i32) & ((i == i_end) | less(y, x));
        let taken = select(takes_second, j, i);
        let following = key(taken + 1);
        let value = slots.value(taken.min(last));
        slots.set(target + step, (select(takes_second, y, x), value));
        (i, x) = select(takes_second, (i, x), (taken + 1, following));
        (j, y) = select(takes_second, (taken + 1, following), (j, y));
    }
    barrier();
}

/// The rows of each run that make the lane's part of their merge. Adjacent lanes have adjacent
/// parts, and no run is longer than `longest`.
///
/// If the comparison contradicts itself so that the parts do not fit, every lane gets the rows that
/// are already in its part.
#[device(only)]
fn split(
    (first, second): (Run, Run),
    (start, steps): (u32, u32),
    longest: u32,
    second_is_less: &dyn Fn(u32, u32) -> bool,
) -> (Run, Run) {
    let from = start.min(second.1);
    let to = (start + steps).min(second.1);

    // A binary search along the merge path, in which all lanes take the same number of steps. A
    // slot of the first run and its counterpart in the second always have the same sum.
    let sum = from + second.0;
    let mut i = first.0.max(sum.saturating_sub(second.1));
    let greatest = first.1.min(from);
    let mut stride = 1u32 << longest.ilog2();
    while stride > 0 {
        let probe = i + stride;
        let is_taken = (probe <= greatest) & !second_is_less(probe - 1, sum - probe);
        i = select(is_taken, probe, i);
        stride /= 2;
    }

    // A part ends where that of the next lane starts.
    let mut starts = Shared::<[u32]>::with_len(group_lanes() + 1);
    let mut is_broken = Shared::<[u32]>::with_len(1);
    starts[local_index()] = i;
    barrier();
    let i_end = select(to == second.1, first.1, starts[local_index() + 1]);
    if i_end - i > to - from {
        is_broken[0].store(1, Relaxed);
    }
    barrier();
    let parts = ((i, i_end), (sum - i, to + second.0 - i_end));
    select(is_broken[0] != 0, ((from, to), (to, to)), parts)
}
