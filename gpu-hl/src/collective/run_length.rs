//! Expanding runs, with the work shared out by item and not by run.

use super::Tile;
use super::scan::inclusive_scan;
use crate::lang::{Data, Val, device};

/// The length of the scratch memory of [`run_length_decode`].
pub fn run_length_decode_scratch(tile: Tile) -> Val<usize> {
    tile.scratch_len(tile.len())
}

/// Calls `write(position, value, offset in its run)` for each item of the valid runs, and returns
/// how many those are.
///
/// A run may be empty, and items after the first `u32::MAX` are left out. The lanes take the
/// positions a `window` at a time, in its arrangement: a lane searches only when it leaves a run.
/// `tile` is blocked or subgroup-striped. It has the barriers of [`inclusive_scan`] and two more.
#[device]
#[track_caller]
pub fn run_length_decode<T: Data>(
    #[host] tile: Tile,
    values: &[T],
    lengths: &[u32],
    #[host] window: Tile,
    scratch: &mut [(u32, T)],
    mut write: impl FnMut(u32, T, u32),
) -> u32 {
    tile.expect(values);
    let window = tile.whole().arranged_as(window);
    let mut runs = host!(tile.region(scratch, tile.len()));
    let mut ends = lengths.to_items();
    let total = inclusive_scan(tile, &mut ends, u32::saturating_add);
    let total = if tile.count() > 0 { total } else { 0 };
    #[unroll]
    for item in 0..tile.items {
        runs[tile.position(item)] = (
            if tile.has(item) { ends[item] } else { u32::MAX },
            values[item],
        );
    }
    tile.barrier();

    let mut start = 0;
    let mut end = 0;
    let mut value = Val::<T>::zeroed();
    for first in (0..total as usize).step_by(window.size()) {
        #[unroll]
        for item in 0..window.items {
            if first + window.position(item) < total as usize {
                let position = (first + window.position(item)) as u32;
                if position >= end {
                    let run = runs_ended(&runs, position);
                    start = if run > 0 { runs[run - 1].0 } else { 0 };
                    (end, value) = runs[run];
                }
                write(position, value, position - start);
            }
        }
    }
    tile.barrier();
    total
}

/// How many `runs` end at or before `position`. The last one does not.
#[device]
fn runs_ended<T: Data>(runs: &[(u32, T)], position: u32) -> usize {
    let mut count = 0usize;
    let mut rest = runs.len();
    #[unroll]
    while rest > 1 {
        if runs[count + rest / 2 - 1].0 <= position {
            count += rest / 2;
        }
        rest -= rest / 2;
    }
    count
}
