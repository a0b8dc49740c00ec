//! One tile's part of a pass: its rows are sorted by the digit in shared memory, and then
//! scattered.
//!
//! Sorting the tile first puts the rows of one bucket side by side. They also go side by side in
//! the output, so neighbouring lanes write neighbouring addresses.
//!
//! A tile that is not full is padded. The padding counts as the last bucket, so it ranks last,
//! and is not scattered.

use super::super::order::{Words, agree, require_same_keys};
use super::RadixConfig;
use super::buffers::Buffers;
use super::pieces::RowRange;
use crate::collective::{Ranker, Rows};
use crate::lang::Val;
use crate::lang::dynamic::{Key, Value};
use crate::prelude::*;

/// A lane keeps the buckets of its keys packed into words, a byte for each, to spare registers.
const BUCKETS_PER_WORD: usize = 4;

/// A group's memory for the tiles of one pass. Its methods are the phases of a tile.
///
/// A method that takes a [`RowRange`] works on the tile at the start of that.
#[derive(Data)]
pub(super) struct TileSorter<'a> {
    #[host]
    config: RadixConfig,
    buffers: Buffers<'a>,
    pass: u32,
    /// The rows are already sorted by the digits `first_pass..pass`.
    first_pass: u32,
    ranker: Ranker<'a>,
    /// The rows of a tile, in the order of their ranks.
    staged: Rows<'a, Key, Value>,
    /// For each bucket, what to add to a staged row's rank to get its position in the output: first
    /// all the low words, and then any high ones.
    offsets: &'a mut [u32],
    /// Unless the key is trusted, the ranks that each bucket has: their number in the high half,
    /// and the first in the low one. No tile has 2^16 rows.
    rank_ranges: &'a mut [u32],
}

#[device(only)]
impl TileSorter<'_> {
    pub(super) fn new(
        #[host] config: RadixConfig,
        buffers: Buffers<'_>,
        pass: u32,
        first_pass: u32,
    ) -> Self {
        // SAFETY: the ranks of a tile, with its padding, are all its slots, and they are read after
        // a barrier.
        let staged = unsafe { Rows::<Key, Value>::shared(config.policy.tile()) };
        // The others start as zeros, as shared memory does.
        let mut counters = Shared::<[u32]>::with_len(config.ranking().counters());
        let ranker = Ranker::new(config.ranking(), &mut counters);
        let mut offsets = Shared::<[u32]>::with_len(config.radix() * config.count_words());
        let mut rank_ranges =
            Shared::<[u32]>::with_len(if config.is_trusted { 1 } else { config.radix() });
        TileSorter {
            config,
            buffers,
            pass,
            first_pass,
            ranker,
            staged,
            offsets: &mut offsets,
            rank_ranges: &mut rank_ranges,
        }
    }

    /// This lane's keys of a group's first tile. [`stage`](Self::stage) loads those of later ones.
    pub(super) fn load_keys(&self, tile: RowRange) -> Items<Key> {
        let all = (0, self.config.policy.items);
        self.buffers
            .load(tile, false, all, &|rows, position| rows.key(position))
    }

    /// Counts the buckets of this lane's `keys`, and gives them packed. A barrier must follow.
    pub(super) fn count_buckets(
        &mut self,
        tile: RowRange,
        keys: &[Key],
        key_of: &dyn Fn(Key) -> Words,
    ) -> Items<u32> {
        let config = self.config;
        let len = config.tile_len(tile);
        let last_bucket = config.radix() as u32 - 1;
        let mut count = |is_full: bool| {
            let mut buckets = items![0u32; keys.len().div_ceil(BUCKETS_PER_WORD)];
            #[unroll]
            for item in 0..keys.len() {
                let bucket = config.digit(key_of(keys[item]), self.pass);
                let bucket = select(is_full || config.slot(item) < len, bucket, last_bucket);
                self.ranker.count(config.ranking().team(), bucket);
                buckets[item / BUCKETS_PER_WORD] += bucket << bucket_shift(item);
            }
            buckets
        };
        // A full tile gets code of its own, which need not look for padding.
        if len as usize == config.policy.tile() {
            count(true)
        } else {
            count(false)
        }
    }

    /// This lane's values.
    pub(super) fn load_values(&self, tile: RowRange) -> Items<Value> {
        let items = self.config.policy.items;
        if self.config.row.has_values() {
            self.buffers
                .load(tile, true, (0, items), &|rows, position| {
                    rows.value(position)
                })
        } else {
            items![Val::<Value>::zeroed(); items]
        }
    }

    /// For each of this lane's own buckets, how many rows of the tile it has.
    pub(super) fn bucket_counts(&self) -> Items<u32> {
        self.ranker.bucket_counts()
    }

    /// Gives the first rank of each of this lane's own buckets. It has the group wait first, and a
    /// barrier must follow.
    pub(super) fn scan_counts(&mut self, bucket_counts: &[u32]) -> Items<u32> {
        self.ranker.scan(bucket_counts)
    }

    /// Ranks this lane's rows by their packed `buckets`, and writes each to shared memory at its
    /// rank.
    ///
    /// It goes a batch at a time. As a batch of `keys` leaves its registers, they are loaded with
    /// those of the `next` tile.
    pub(super) fn stage(
        &mut self,
        tile: RowRange,
        keys: &mut [Key],
        values: &[Value],
        buckets: &[u32],
        next: RowRange,
        key_of: &dyn Fn(Key) -> Words,
    ) {
        let policy = self.config.policy;
        let last_bucket = policy.radix() as u32 - 1;
        let bucket =
            |item: usize| buckets[item / BUCKETS_PER_WORD] >> bucket_shift(item) & last_bucket;
        // SAFETY: a rank counts keys of this tile by the same buckets that were counted, so it is
        // below their number.
        let mut staged = unsafe { self.staged.unchecked() };
        let may_reorder = self.may_reorder(tile, keys, key_of);
        #[unroll]
        for first in (0..policy.items).step_by(policy.batch) {
            let len = (policy.items - first).min(policy.batch);
            let ranks = if may_reorder {
                Items::from_fn(len, |i| self.ranker.any_rank(bucket(first + i)))
            } else {
                Items::from_fn(len, |i| self.ranker.next_rank(bucket(first + i)))
            };
            #[unroll]
            for i in 0..len {
                staged.set(ranks[i], (keys[first + i], values[first + i]));
            }
            let loaded = self
                .buffers
                .load(next, true, (first, len), &|rows, position| {
                    rows.key(position)
                });
            keys[first..first + len].copy_from_slice(&loaded);
        }
        self.ranker.reset();
    }

    /// Says that the `count` rows of `bucket`, which are staged from `first_rank` on, go to the
    /// output from `position` on.
    pub(super) fn set_destination(
        &mut self,
        bucket: usize,
        first_rank: u32,
        count: u32,
        position: usize,
    ) {
        if !self.config.is_trusted {
            self.rank_ranges[bucket] = count << 16 | first_rank;
        }
        // It may wrap, and adding a rank wraps it back.
        let offset = position - first_rank as usize;
        #[unroll]
        for word in 0..self.config.count_words() {
            self.offsets[word * self.config.radix() + bucket] = (offset >> (32 * word)) as u32;
        }
    }

    /// Writes the staged tile to the output. A barrier lies between this and both
    /// [`stage`](Self::stage) and [`set_destination`](Self::set_destination).
    ///
    /// `has_fast_path` is as for [`Buffers::load`].
    pub(super) fn scatter(
        &self,
        tile: RowRange,
        has_fast_path: bool,
        key_of: &dyn Fn(Key) -> Words,
    ) {
        let config = self.config;
        let policy = config.policy;
        let len = config.tile_len(tile);
        // Only a key function that contradicts itself can lead out of the segment.
        let is_in_segment =
            |position: usize| (position >= tile.segment_start) & (position < tile.segment_end);
        let mut have_same_buckets = true;
        self.buffers.with_output(&mut |mut output| {
            if has_fast_path && len as usize == policy.tile() && tile.segment_end <= output.len() {
                // SAFETY: the segment lies within the rows. Where all kernels agree on the keys, a
                // position counts other keys of the segment, and elsewhere it is tested.
                let mut output = unsafe { output.unchecked() };
                #[unroll]
                for item in 0..policy.items {
                    let staged =
                        self.staged_row((item * policy.group + local_index()) as u32, key_of);
                    have_same_buckets &= staged.has_same_bucket;
                    if config.is_trusted || is_in_segment(staged.position) {
                        output.set(staged.position, staged.row);
                    }
                }
            } else {
                for rank in (local_index() as u32..len).step_by(policy.group) {
                    let staged = self.staged_row(rank, key_of);
                    have_same_buckets &= staged.has_same_bucket;
                    output.set_if(is_in_segment(staged.position), staged.position, staged.row);
                }
            }
        });
        if !config.is_trusted {
            require_same_keys(have_same_buckets);
        }
    }

    /// The row that is staged at `rank`. Its bucket is computed again, which is cheaper than
    /// staging it.
    fn staged_row(&self, rank: u32, key_of: &dyn Fn(Key) -> Words) -> StagedRow<(Key, Value)> {
        let config = self.config;
        let row = self.staged.row(rank.min(config.policy.tile() as u32 - 1));
        let bucket = config.digit(key_of(row.0), self.pass) as usize;
        let low_word = self.offsets[bucket];
        let position = if config.policy.has_wide_counts {
            let high_word = self.offsets[config.radix() + bucket];
            ((high_word as usize) << 32 | low_word as usize) + rank as usize
        } else {
            (low_word + rank) as usize
        };
        let has_same_bucket = config.is_trusted || {
            let ranks = self.rank_ranges[bucket];
            rank - (ranks & 0xffff) < ranks >> 16
        };
        StagedRow {
            row,
            position,
            has_same_bucket,
        }
    }

    /// Whether the subgroup's rows of one bucket may be ranked in any order, which is much
    /// cheaper.
    ///
    /// They may if its keys agree in all earlier digits, and rows with equal keys look alike. Two
    /// rows of one bucket then either differ in a later digit, whose pass will order them, or
    /// cannot be told apart. The keys are sorted by the earlier digits, so the first and the last
    /// decide. The test takes a subgroup as wide as a team.
    fn may_reorder(&self, tile: RowRange, keys: &[Key], key_of: &dyn Fn(Key) -> Words) -> bool {
        let config = self.config;
        if !(config.equal_rows_look_alike && config.ranking().votes()) {
            return false;
        }
        let first = key_of(subgroup().broadcast(keys[0]));
        let last = key_of(keys[keys.len() - 1]);
        let key_bits = 32 * config.key_words() as u32;
        let digit_bits = config.policy.digit_bits;
        let are_tied = agree(
            key_bits,
            first,
            last,
            self.first_pass * digit_bits,
            self.pass * digit_bits,
        );
        // Padding must stay last.
        let is_full = config.tile_len(tile) as usize == config.policy.tile();
        let may_reorder = subgroup().all(is_full & are_tied);
        // NaNs are equal but need not look alike, so they must keep their order.
        if config.is_float {
            may_reorder && !subgroup().any(has_nan(keys))
        } else {
            may_reorder
        }
    }
}

/// A row on its way from shared memory to the output.
#[derive(Clone, Copy, Data)]
struct StagedRow<Row> {
    row: Row,
    /// Where it goes.
    position: usize,
    /// Whether its key is still in the bucket that it was ranked by.
    has_same_bucket: bool,
}

/// Reports a fault unless a pass has `found` as many keys in `bucket` as an earlier kernel
/// `expected`.
#[device]
pub(super) fn require_same_count(
    #[host] config: RadixConfig,
    bucket: usize,
    found: usize,
    expected: usize,
) {
    // The last bucket also counts padding. If all others agree, it has the remaining keys.
    require_same_keys((found == expected) | (bucket == config.radix() - 1));
}

/// Where the bucket of a lane's item number `item` lies in its word.
#[device]
fn bucket_shift(item: usize) -> u32 {
    (item % BUCKETS_PER_WORD) as u32 * 8
}

#[device]
fn has_nan(keys: &[Key]) -> bool {
    let mut found = false;
    #[unroll]
    for item in 0..keys.len() {
        found |= keys[item] != keys[item];
    }
    found
}
