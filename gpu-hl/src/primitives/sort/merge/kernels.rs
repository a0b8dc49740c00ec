//! The kernels of a merge sort. At `level`, runs have `2^level` tiles.

use super::super::table::ReadOnlyRows;
use super::{MergeConfig, MergeTile};
use crate::collective::{Rows, merge_path};
use crate::lang::Ordering::Relaxed;
use crate::lang::Reader;
use crate::lang::dynamic::{Key, Value};
use crate::prelude::*;

/// Sorts each tile, in place or into the spare rows.
#[kernel(types = config.types(), group = config.policy.group, groups_per_unit = config.policy.groups_per_unit)]
pub(super) fn sort_tiles(
    #[host] config: MergeConfig,
    less: impl Fn(Key, Key) -> bool,
    rows: Reader<usize>,
    home: Rows<'_, Key, Value>,
    spare: Rows<'_, Key, Value>,
    to_spare: bool,
) {
    let mut tile = MergeTile::new(config);
    let start = group_id() * config.policy.tile();
    if start < rows.len() {
        let len = (rows.len() - start).min(config.policy.tile()) as u32;
        let place = |slot: u32| (start + slot as usize, slot < len);
        // A short tile needs only so many levels as reach across its lanes.
        let lanes = len.div_ceil(config.policy.items as u32);
        let levels = 32 - (lanes - 1).leading_zeros();
        tile.load(home, &place);
        tile.sort(levels, select(local_index() >> levels == 0, len, 0), &less);
        if to_spare {
            tile.store(home, &place, spare, &place);
        } else {
            tile.store(home, &place, home, &place);
        }
    }
}

/// The start, the middle and the end of the two runs that a tile is merged from.
#[device]
pub(super) fn runs(tile: usize, tile_len: usize, level: u32, len: usize) -> (usize, usize, usize) {
    let start = (tile >> (level + 1) << (level + 1)) * tile_len;
    let run = tile_len << level;
    (start, (start + run).min(len), (start + 2 * run).min(len))
}

/// The words in which two lanes compare what they have found. Each carries 31 bits of a position.
pub(super) const BOUNDARY_WORDS: usize = 2;

/// Compares `taken` with what the other lane that searched for this `boundary` found, which may be
/// in another group.
///
/// The first of the two finds zeros and leaves its number. The second finds that number, and leaves
/// zeros if it has the same.
#[device]
fn agrees_with_neighbour(boundaries: &mut [u32], boundary: usize, taken: usize) -> bool {
    let mut agrees = true;
    #[unroll]
    for word in 0..BOUNDARY_WORDS {
        // The top bit tells a number from no number.
        let own = (taken >> (31 * word)) as u32 | 1 << 31;
        let other = boundaries[boundary * BOUNDARY_WORDS + word].fetch_xor(own, Relaxed);
        agrees &= (other == 0) | (other == own);
    }
    agrees
}

/// Two lanes find how many rows of the first run come before a tile's start and before its end. If
/// any tile's two do not fit, or a tile does not start where the one before it ends, the comparison
/// contradicts itself, and `are_broken[level]` is set. `boundaries` has [`BOUNDARY_WORDS`] zeros
/// for each tile, and is left so unless that happens.
#[kernel(types = config.types(), group = group)]
pub(super) fn split_runs(
    #[host] config: MergeConfig,
    #[host] group: usize,
    less: impl Fn(Key, Key) -> bool,
    rows: Reader<usize>,
    keys: &[Key],
    level: u32,
    are_broken: &mut [u32],
    boundaries: &mut [u32],
    splits: &mut [u64],
) {
    let tile_len = config.policy.tile();
    let tile = global_id() / 2;
    let side = global_id() % 2;
    let mut found = Shared::<[usize]>::with_len(group);
    let exists = tile * tile_len < rows.len();
    if exists {
        let (start, middle, end) = runs(tile, tile_len, level, rows.len());
        let diagonal = ((tile + side) * tile_len).min(end) - start;
        let lens = (middle - start, end - middle);
        let taken = merge_path(lens, diagonal, |i, j| {
            less(keys[middle + j], keys[start + i])
        });
        (found[local_index()], splits[global_id()]) = (taken, taken as u64);
        let is_between_tiles = (0 < diagonal) & (start + diagonal < end);
        if is_between_tiles && !agrees_with_neighbour(boundaries, tile + side, taken) {
            are_broken[level].store(1, Relaxed);
        }
    }
    barrier();
    if exists
        && side == 1
        && found[local_index()] - found[local_index() ^ 1]
            > (rows.len() - tile * tile_len).min(tile_len)
    {
        are_broken[level].store(1, Relaxed);
    }
}

/// Writes a tile of the merged runs, or copies it if `are_broken[level]` is set.
#[kernel(types = config.types(), group = config.policy.group, groups_per_unit = config.policy.groups_per_unit)]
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
    let mut tile = MergeTile::new(config);
    let number = group_id();
    let tile_len = config.policy.tile();
    let first = number * tile_len;
    if first < rows.len() {
        let (start, middle, _) = runs(number, tile_len, level, rows.len());
        let len = (rows.len() - first).min(tile_len) as u32;
        // The rows of the first run that come before the tile's start, and before its end.
        let before = splits[2 * number] as usize;
        let after = splits[2 * number + 1] as usize;

        // The first `lefts` slots are filled from `left` on, and the others so that a slot lies at
        // `right` plus its number. A copy takes all as one run.
        let of_first_run = (start + before, (after - before) as u32);
        let (left, lefts) = select(are_broken[level] != 0, (first, len), of_first_run);
        let right = middle + (first - start - before) - lefts as usize;
        // These change nothing, but show that positions have as few bits as the length.
        let left = left.min(rows.len());
        let right = right.min(rows.len());
        let origin = |slot: u32| {
            (
                select(slot < lefts, left, right) + slot as usize,
                slot < len,
            )
        };

        tile.load(source, &origin);
        tile.merge(lefts, len, &less);
        tile.store(source, &origin, merged, &|slot| {
            (first + slot as usize, slot < len)
        });
    }
}
