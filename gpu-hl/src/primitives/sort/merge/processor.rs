//! The kernels of a merge sort on a processor, for wide rows. One lane takes a whole tile.

use super::super::table::{ReadOnlyRows, RowType};
use super::kernels::runs;
use crate::collective::Rows;
use crate::lang::Reader;
use crate::lang::dynamic::{Key, Value};
use crate::prelude::*;
use crate::primitives::merge::processor::{Run, TILE_LEN, merge_in_lane};

/// Merges two runs of `source` into `merged`, from `start`. No row is lost, whatever `less`
/// answers.
#[device(only)]
fn merge(
    source: Rows<'_, Key, Value>,
    runs: (Run, Run),
    mut merged: Rows<'_, Key, Value>,
    start: usize,
    less: &dyn Fn(Key, Key) -> bool,
) {
    let read = |position: usize| source.row(position);
    let mut has_two_chains = true;
    while !merge_in_lane(
        runs,
        start,
        has_two_chains,
        &read,
        &read,
        &|x, y| less(x.0, y.0),
        &mut |position, row| merged.set(position, row),
    ) {
        has_two_chains = false;
    }
}

/// As [`sort_tiles`](super::kernels::sort_tiles). Each level of merges moves the tile from one copy
/// of the rows to the other.
#[kernel(types = row.types(), group = 1)]
pub(super) fn sort_tiles(
    #[host] row: RowType,
    less: impl Fn(Key, Key) -> bool,
    rows: Reader<usize>,
    home: Rows<'_, Key, Value>,
    spare: Rows<'_, Key, Value>,
    to_spare: bool,
) {
    let tile_start = rows.len().min(group_id() * TILE_LEN);
    let tile_end = rows.len().min(tile_start + TILE_LEN);
    let mut run_len = 1usize;
    let mut is_in_spare = false;
    // A level whose runs are as long as the tile only copies it.
    while (run_len < tile_end - tile_start) | (is_in_spare != to_spare) {
        let level = |source: Rows<'_, Key, Value>, merged: Rows<'_, Key, Value>| {
            let mut start = tile_start;
            while start < tile_end {
                let middle = tile_end.min(start + run_len);
                let end = tile_end.min(middle + run_len);
                merge(
                    source,
                    ((start, middle), (middle, end)),
                    merged,
                    start,
                    &less,
                );
                start = end;
            }
        };
        if is_in_spare {
            level(spare, home);
        } else {
            level(home, spare);
        }
        is_in_spare = !is_in_spare;
        run_len *= 2;
    }
}

/// As [`merge_runs`](super::kernels::merge_runs).
#[kernel(types = row.types(), group = 1)]
pub(super) fn merge_runs(
    #[host] row: RowType,
    less: impl Fn(Key, Key) -> bool,
    rows: Reader<usize>,
    source: ReadOnlyRows,
    level: u32,
    are_broken: &[u32],
    splits: &[u64],
    merged: Rows<'_, Key, Value>,
) {
    let tile = group_id();
    let tile_start = tile * TILE_LEN;
    if tile_start < rows.len() {
        let tile_end = rows.len().min(tile_start + TILE_LEN);
        let (start, middle, _) = runs(tile, TILE_LEN, level, rows.len());
        let before = splits[2 * tile] as usize;
        let after = splits[2 * tile + 1] as usize;
        let first = (start + before, start + after);
        let second = (middle + tile_start - first.0, middle + tile_end - first.1);
        let as_it_is = ((tile_start, tile_end), (tile_end, tile_end));
        let own_runs = select(are_broken[level] != 0, as_it_is, (first, second));
        merge(source, own_runs, merged, tile_start, &less);
    }
}
