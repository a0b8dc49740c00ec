//! The passes of a Onesweep sort, each of which reads and writes the rows once.
//!
//! A tile goes through these phases, which [`TileSorter`] and [`BucketLookBack`] carry out:
//!
//! 1. *Load* its keys, and later its values.
//! 2. *Count* the keys of each bucket, and *announce* the counts to later tiles.
//! 3. *Scan* the counts, which gives each bucket its place in the tile.
//! 4. *Rank* the keys, *stage* the rows in shared memory in that order, and clear the counters.
//! 5. *Look back* at earlier tiles, which gives each bucket its place in the output.
//! 6. *Scatter* the staged rows to the output.
//!
//! A group stays for many tiles, and has three under way. One turn of its loop does this, from left
//! to right:
//!
//! ```text
//! previous tile:                  scatter
//! current tile:   count, announce         scan   rank and stage   look back
//! next tile:                                     load keys
//! ```
//!
//! Announcing comes first, since other groups wait for it. The scatter then gives earlier tiles
//! time to announce theirs. It cannot come later, because there is shared memory for only one
//! staged tile. The next tile's keys go into the registers that staging frees.

use super::super::order::Words;
use super::buffers::Buffers;
use super::histogram::{self, Histogram, count_all_digits};
use super::look_back::{self, BucketLookBack};
use super::pieces::{ListedPieces, Pieces, RowRange};
use super::schedule::{PassKind, PassSchedule};
use super::tile::{TileSorter, require_same_count};
use super::{RadixConfig, RadixSort, leading_digits};
use crate::Result;
use crate::collective::{Rows, sums_below};
use crate::lang::dynamic::{Key, Value};
use crate::lang::{Reader, broadcast};
use crate::prelude::*;
use crate::primitives::scratch::Scratch;

/// Launches the histogram and all passes. `lowest_bit` is that of [`sort_rows`](super::sort_rows).
pub(super) fn launch(
    stream: &Stream,
    sort: RadixSort<'_>,
    lowest_bit: Option<&mut Buffer<u32>>,
) -> Result<()> {
    let RadixSort {
        config,
        key,
        rows,
        pieces,
        mut home,
        mut spare,
    } = sort;
    let key_of = &key.words;

    // As many groups as run at once. A group of the histogram counts in 32 bits, so it gets fewer
    // than 2^31 rows.
    let compute_units = stream.device().info().compute_units.max(1) as usize;
    let groups = (compute_units * config.policy.groups_per_unit).max(rows.capacity()? >> 30);
    let grid = LaunchConfig::grid(groups.min(pieces.most_pieces));

    // The histogram and the look-back share a buffer, which takes only one clearing.
    let segment_words = config.histogram_segment_words();
    let tile_words = config.radix() * config.count_words();
    let histogram_len = histogram::HEADER + pieces.most_segments * segment_words;
    let look_back_len = look_back::HEADER + pieces.most_pieces * tile_words;
    let mut state = stream.zeros::<u32>(histogram_len + look_back_len)?;
    if config.is_segmented {
        // SAFETY: the kernel clears the words of the pieces and segments that there are, and no
        // others are read.
        let state = unsafe { Scratch::new(&mut state) };
        let arguments = (pieces, segment_words, tile_words, histogram_len, state);
        clear_listed::launch(stream, grid.group(config.policy.group), arguments)?;
    } else {
        // New zeros are written when they are first used, which would clear each part by itself.
        stream.fill(&mut state, 0)?;
    }
    let (mut histogram, mut look_back) = state.split_at_mut(histogram_len)?;

    let arguments = (key_of, rows, pieces, home.keys(), &mut histogram);
    count_all_digits::launch(stream, grid, config, arguments)?;
    if let Some(lowest_bit) = lowest_bit {
        let arguments = (key_of, rows, home.keys(), &mut histogram, lowest_bit);
        leading_digits::choose_digits::launch(stream, LaunchConfig::grid(1), config, arguments)?;
    }
    for pass in 0..config.passes() {
        let arguments = (
            key_of,
            rows,
            pieces,
            pass,
            &histogram,
            &mut look_back,
            &mut home,
            &mut spare,
        );
        sweep::launch(stream, grid, config, arguments)?;
    }
    Ok(())
}

/// One pass: it sorts the rows by its digit, copies them or does nothing, as the schedule says.
#[kernel(types = config.types(), group = config.policy.group, groups_per_unit = config.policy.groups_per_unit)]
fn sweep(
    #[host] config: RadixConfig,
    key_of: impl Fn(Key) -> Words,
    rows: Reader<usize>,
    listed: ListedPieces<'_>,
    pass: u32,
    histogram: &[u32],
    look_back: &mut [u32],
    home: Rows<'_, Key, Value>,
    spare: Rows<'_, Key, Value>,
) {
    let tiles = Pieces {
        config,
        rows: rows.len(),
        piece_len: config.policy.tile(),
        listed,
    };
    let histogram = Histogram {
        config,
        words: histogram,
    };
    let schedule = PassSchedule::new(histogram.varying_digits());
    let buffers = Buffers {
        config,
        home,
        spare,
        reads_from_spare: schedule.reads_from_spare(pass),
    };
    let first_pass = if config.may_skip_low_digits {
        schedule.first_sort()
    } else {
        0
    };
    let sorter = TileSorter::new(config, buffers, pass, first_pass);

    match schedule.kind(pass) {
        PassKind::Skip => {}
        PassKind::Copy => {
            for tile in (group_id() as u32..tiles.count()).step_by(group_count()) {
                buffers.copy_range(tiles.range(tile));
            }
        }
        PassKind::Sort => {
            let look_back = BucketLookBack {
                config,
                words: look_back,
                earlier_sorts: schedule.sorts_before(pass),
            };
            let mut sweep = Sweep {
                config,
                pass,
                histogram,
                look_back,
                sorter,
            };
            sweep.sort_tiles(&tiles, &key_of);
        }
    }
}

/// What a group needs for a pass that sorts.
#[derive(Data)]
struct Sweep<'a> {
    #[host]
    config: RadixConfig,
    pass: u32,
    histogram: Histogram<'a>,
    look_back: BucketLookBack<'a>,
    sorter: TileSorter<'a>,
}

#[device(only)]
impl Sweep<'_> {
    /// Takes tiles until there are none left.
    fn sort_tiles(&mut self, tiles: &Pieces<'_>, key_of: &dyn Fn(Key) -> Words) {
        let looks_back_early = self.config.policy.looks_back_early;
        let mut current = broadcast(self.look_back.take_tile());
        if current >= tiles.count() {
            return;
        }
        let mut previous = 0u32;
        let mut has_previous = false;

        // Load the first tile. Each later one is loaded while the one before it is staged.
        let mut keys = self.sorter.load_keys(tiles.range(current));
        while current < tiles.count() {
            let tile = tiles.range(current);

            // Count, and announce.
            let lower_keys = self.lower_keys(current, tile);
            let buckets = self.sorter.count_buckets(tile, &keys, key_of);
            let values = self.sorter.load_values(tile);
            // This also completes the staging and the destinations of the previous tile.
            barrier();
            let counts = self.sorter.bucket_counts();
            self.announce(current, tile, &lower_keys, &counts);

            // Scatter the previous tile, while the number of the next is on its way.
            let ticket = self.look_back.take_tile();
            if has_previous {
                self.sorter.scatter(tiles.range(previous), true, key_of);
            }

            // Scan. After its barriers all lanes are done with the staged rows of the previous
            // tile, and after that of the broadcast all see the scanned counters.
            let first_ranks = self.sorter.scan_counts(&counts);
            let next = broadcast(ticket);

            // Rank and stage, and look back before or after that.
            if looks_back_early {
                self.look_back(current, tile, &first_ranks, &counts);
            }
            self.sorter.stage(
                tile,
                &mut keys,
                &values,
                &buckets,
                tiles.range_or_empty(next),
                key_of,
            );
            if !looks_back_early {
                self.look_back(current, tile, &first_ranks, &counts);
            }
            if !self.config.is_trusted && tile.ends_segment() {
                self.check_counts(current, tile);
            }

            previous = current;
            has_previous = true;
            current = next;
        }
        barrier();
        self.sorter.scatter(tiles.range(previous), false, key_of);
    }

    /// For each of this lane's buckets, how many keys of the whole segment are in lower ones. Only
    /// a segment's first tile needs that, and the others get zeros.
    fn lower_keys(&self, number: u32, tile: RowRange) -> Items<usize> {
        let ranking = self.config.ranking();
        let mut keys = items![0usize; ranking.own_buckets()];
        if number == tile.first_piece {
            ranking.for_own_buckets(&mut |own, bucket| {
                keys[own] = self.histogram.keys_with(tile.segment, self.pass, bucket);
            });
            keys = sums_below(&keys);
        }
        keys
    }

    /// Tells later tiles the `counts` of this lane's buckets in the tile of this `number`.
    fn announce(&mut self, number: u32, tile: RowRange, lower_keys: &[usize], counts: &[u32]) {
        let is_first = number == tile.first_piece;
        self.config.ranking().for_own_buckets(&mut |own, bucket| {
            self.look_back
                .announce(number, is_first, bucket, lower_keys[own], counts[own]);
        });
    }

    /// Waits for earlier tiles to say where this lane's buckets go, and tells the sorter.
    fn look_back(&mut self, number: u32, tile: RowRange, first_ranks: &[u32], counts: &[u32]) {
        self.config.ranking().for_own_buckets(&mut |own, bucket| {
            let prefix =
                self.look_back
                    .exclusive_prefix(number, tile.first_piece, bucket, counts[own]);
            self.sorter.set_destination(
                bucket,
                first_ranks[own],
                counts[own],
                tile.segment_start + prefix,
            );
        });
    }

    /// Reports a fault unless the pass has found as many keys in each bucket as the histogram did.
    /// The tile is the last of its segment.
    fn check_counts(&self, number: u32, tile: RowRange) {
        let config = self.config;
        // A lane reads the prefix that its neighbour has just published.
        barrier();
        config.ranking().for_own_buckets(&mut |_, bucket| {
            let expected = self.histogram.keys_with(tile.segment, self.pass, bucket);
            require_same_count(
                config,
                bucket,
                self.look_back.counted(number, bucket),
                expected,
            );
        });
    }
}

/// Clears the histogram of the segments that are `listed`, and the look-back of their pieces, which
/// starts at `look_back_start`. The `state` has room for very many more.
#[kernel]
fn clear_listed(
    listed: ListedPieces<'_>,
    segment_words: usize,
    tile_words: usize,
    look_back_start: usize,
    state: &mut [u32],
) {
    let mut clear = |start: usize, len: usize| {
        let mut word = start + global_id();
        while word < start + len {
            state[word] = 0;
            word += global_size();
        }
    };
    clear(
        0,
        histogram::HEADER + listed.segment_count() as usize * segment_words,
    );
    clear(
        look_back_start,
        look_back::HEADER + listed.piece_count() as usize * tile_words,
    );
}
