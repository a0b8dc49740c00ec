//! The passes of a radix sort on a device whose groups cannot wait for each other.
//!
//! One kernel counts a pass's digit in each piece. In the next, each group adds up the counts of
//! the other pieces of its segment, which tells it where its rows go, and sorts its piece a tile at
//! a time. No digit is skipped.

use super::super::order::Words;
use super::buffers::Buffers;
use super::pieces::{ListedPieces, Pieces};
use super::tile::{TileSorter, require_same_count};
use super::{RadixConfig, RadixSort};
use crate::Result;
use crate::collective::{Rows, sums_below};
use crate::lang::Ordering::Relaxed;
use crate::lang::Reader;
use crate::lang::dynamic::{Key, Value};
use crate::prelude::*;

/// Launches all passes, with a group for each piece.
pub(super) fn launch(stream: &Stream, sort: RadixSort<'_>) -> Result<()> {
    let RadixSort {
        config,
        key,
        rows,
        pieces,
        mut home,
        mut spare,
    } = sort;
    let key_of = &key.words;
    let piece_len = pieces.piece_len;
    let grid = LaunchConfig::grid(pieces.most_pieces);
    let mut counts = stream.zeros::<u32>(pieces.most_pieces * config.radix())?;
    for pass in 0..config.passes() {
        if (pass as usize) < config.digits {
            let keys = if pass % 2 == 0 {
                home.keys()
            } else {
                spare.keys()
            };
            let arguments = (key_of, rows, pieces, piece_len, pass, keys, &mut counts);
            count_digit::launch(stream, grid, config, arguments)?;
        }
        let arguments = (
            key_of, rows, pieces, piece_len, pass, &counts, &mut home, &mut spare,
        );
        scatter::launch(stream, grid, config, arguments)?;
    }
    Ok(())
}

/// Writes, for each piece and each bucket of `pass`, how many keys it has.
#[kernel(types = config.types(), group = config.policy.group, groups_per_unit = config.policy.groups_per_unit)]
fn count_digit(
    #[host] config: RadixConfig,
    key_of: impl Fn(Key) -> Words,
    rows: Reader<usize>,
    listed: ListedPieces<'_>,
    piece_len: usize,
    pass: u32,
    keys: &[Key],
    counts: &mut [u32],
) {
    let pieces = Pieces {
        config,
        rows: rows.len(),
        piece_len,
        listed,
    };
    let mut counters = Shared::<[u32]>::with_len(config.radix());
    if group_id() as u32 >= pieces.count() {
        return;
    }
    let piece = pieces.range(group_id() as u32);
    for position in (piece.start + local_index()..piece.end).step_by(config.policy.group) {
        counters[config.digit(key_of(keys[position]), pass)].fetch_add(1, Relaxed);
    }
    barrier();
    config.ranking().for_own_buckets(&mut |_, bucket| {
        counts[group_id() * config.radix() + bucket] = counters[bucket];
    });
}

/// Sorts the rows by the digit of `pass`. A pass after the last digit copies them back to the
/// caller's.
#[kernel(types = config.types(), group = config.policy.group, groups_per_unit = config.policy.groups_per_unit)]
fn scatter(
    #[host] config: RadixConfig,
    key_of: impl Fn(Key) -> Words,
    rows: Reader<usize>,
    listed: ListedPieces<'_>,
    piece_len: usize,
    pass: u32,
    counts: &[u32],
    home: Rows<'_, Key, Value>,
    spare: Rows<'_, Key, Value>,
) {
    let pieces = Pieces {
        config,
        rows: rows.len(),
        piece_len,
        listed,
    };
    let buffers = Buffers {
        config,
        home,
        spare,
        reads_from_spare: pass % 2 == 1,
    };
    let mut sorter = TileSorter::new(config, buffers, pass, 0);
    if group_id() as u32 >= pieces.count() {
        return;
    }
    let piece = pieces.range(group_id() as u32);
    if config.digits % 2 == 1 && pass as usize == config.digits {
        buffers.copy_range(piece);
        return;
    }

    // For each of this lane's buckets: the keys of the whole segment, and those of earlier pieces.
    let ranking = config.ranking();
    let mut in_segment = items![0usize; ranking.own_buckets()];
    let mut in_earlier_pieces = items![0usize; ranking.own_buckets()];
    let first_piece = piece.first_piece as usize;
    let segment_pieces = (piece.segment_end - piece.segment_start).div_ceil(piece_len);
    for other in first_piece..first_piece + segment_pieces {
        ranking.for_own_buckets(&mut |own, bucket| {
            let count = counts[other * config.radix() + bucket] as usize;
            in_segment[own] += count;
            in_earlier_pieces[own] += select(other < group_id(), count, 0);
        });
    }
    let lower_keys = sums_below(&in_segment);

    let mut in_earlier_tiles = items![0usize; ranking.own_buckets()];
    let mut keys = sorter.load_keys(piece);
    for start in (piece.start..piece.end).step_by(config.policy.tile()) {
        let tile = piece.starting_at(start);
        let next = piece.starting_at(piece.end.min(start + config.policy.tile()));

        let buckets = sorter.count_buckets(tile, &keys, &key_of);
        let values = sorter.load_values(tile);
        barrier();
        let tile_counts = sorter.bucket_counts();
        let first_ranks = sorter.scan_counts(&tile_counts);
        ranking.for_own_buckets(&mut |own, bucket| {
            let prefix = lower_keys[own] + in_earlier_pieces[own] + in_earlier_tiles[own];
            sorter.set_destination(
                bucket,
                first_ranks[own],
                tile_counts[own],
                piece.segment_start + prefix,
            );
            in_earlier_tiles[own] += tile_counts[own] as usize;
        });
        barrier();
        sorter.stage(tile, &mut keys, &values, &buckets, next, &key_of);
        barrier();
        sorter.scatter(tile, true, &key_of);
    }
    if !config.is_trusted {
        ranking.for_own_buckets(&mut |own, bucket| {
            let expected = counts[group_id() * config.radix() + bucket] as usize;
            require_same_count(config, bucket, in_earlier_tiles[own], expected);
        });
    }
}
