//! The first kernel of a Onesweep sort, which reads the keys once and counts the digits of all
//! passes.

use super::super::order::Words;
use super::RadixConfig;
use super::pieces::{ListedPieces, Pieces, RowRange};
use crate::lang::Ordering::Relaxed;
use crate::lang::Reader;
use crate::lang::dynamic::Key;
use crate::prelude::*;

/// The words before the first count. The first has a bit for each pass whose digit varies, and the
/// others keep the counts aligned.
pub(super) const HEADER: usize = 32;

/// For each segment, pass and bucket, the number of keys. It starts as zeros.
#[derive(Data)]
pub(super) struct Histogram<'a> {
    #[host]
    pub config: RadixConfig,
    pub words: &'a mut [u32],
}

impl RadixConfig {
    /// The words that a segment has in the [`Histogram`].
    pub(super) fn histogram_segment_words(self) -> usize {
        self.histogram_counters() * self.count_words()
    }

    /// The counters of one segment, all buckets of one pass after those of another.
    fn histogram_counters(self) -> usize {
        self.digits * self.radix()
    }

    /// The keys that a lane reads before it counts any, which divides its items.
    fn histogram_batch(self) -> usize {
        let divides_items = |&batch: &usize| self.policy.items.is_multiple_of(batch);
        (1..=16).rev().find(divides_items).unwrap_or(1)
    }

    /// The copies that a group keeps of each counter, so that its lanes seldom meet in a bank of
    /// shared memory. It is a power of two.
    fn histogram_copies(self) -> usize {
        let fitting = self.policy.histogram_bytes / (self.histogram_counters() * size_of::<u32>());
        1 << fitting.clamp(1, 32).ilog2()
    }
}

#[device(only)]
impl Histogram<'_> {
    /// A bit for each pass whose digit is not the same in all keys of some segment.
    pub(super) fn varying_digits(&self) -> u32 {
        self.words[0]
    }

    pub(super) fn set_varying_digits(&mut self, passes: u32) {
        self.words[0] = passes;
    }

    /// How many keys of `segment` are in `bucket` in `pass`.
    pub(super) fn keys_with(&self, segment: u32, pass: u32, bucket: usize) -> usize {
        let index = self.index(segment, pass as usize * self.config.radix() + bucket);
        let high = if self.config.policy.has_wide_counts {
            self.words[index + 1]
        } else {
            0
        };
        (high as usize) << 32 | self.words[index] as usize
    }

    /// `counter` is `pass * radix + bucket`.
    fn add_to(&mut self, segment: u32, counter: usize, count: u32) {
        let index = self.index(segment, counter);
        let before = self.words[index].fetch_add(count, Relaxed);
        // Not every device has atomics of 64 bits, so the low word carries into the high one.
        if self.config.policy.has_wide_counts && before + count < before {
            self.words[index + 1].fetch_add(1, Relaxed);
        }
    }

    fn index(&self, segment: u32, counter: usize) -> usize {
        let config = self.config;
        HEADER + (segment as usize * config.histogram_counters() + counter) * config.count_words()
    }
}

/// Fills in the [`Histogram`]. Each group takes a run of pieces, and counts in shared memory.
#[kernel(types = config.types(), group = config.policy.group, groups_per_unit = config.policy.groups_per_unit)]
pub(super) fn count_all_digits(
    #[host] config: RadixConfig,
    key_of: impl Fn(Key) -> Words,
    rows: Reader<usize>,
    listed: ListedPieces<'_>,
    keys: &[Key],
    histogram: &mut [u32],
) {
    let pieces = Pieces {
        config,
        rows: rows.len(),
        piece_len: config.policy.tile(),
        listed,
    };
    let mut histogram = Histogram {
        config,
        words: histogram,
    };
    let mut counts = GroupCounts::new(config);

    let share = pieces.count().div_ceil(group_count() as u32);
    let first = group_id() as u32 * share;
    let end = pieces.count().min(first + share);
    for number in first..end {
        let tile = pieces.range(number);
        counts.count_tile(keys, tile, &key_of);
        // The counts belong to one segment, so they are handed over before the next begins.
        if number + 1 == end || tile.ends_segment() {
            barrier();
            counts.flush(
                &mut histogram,
                tile.segment,
                key_of(keys[tile.segment_start]),
            );
            barrier();
        }
    }
    if local_index() == 0 && counts.varying_digits[0] != 0 {
        histogram.words[0].fetch_or(counts.varying_digits[0], Relaxed);
    }
}

/// What a group has counted, in shared memory.
#[derive(Data)]
struct GroupCounts<'a> {
    #[host]
    config: RadixConfig,
    /// Several copies of each counter of a segment, side by side.
    counters: &'a mut [u32],
    /// One word, as [`Histogram::varying_digits`].
    varying_digits: &'a mut [u32],
}

#[device(only)]
impl GroupCounts<'_> {
    fn new(#[host] config: RadixConfig) -> Self {
        let mut counters =
            Shared::<[u32]>::with_len(config.histogram_counters() * config.histogram_copies());
        let mut varying_digits = Shared::<[u32]>::with_len(1);
        GroupCounts {
            config,
            counters: &mut counters,
            varying_digits: &mut varying_digits,
        }
    }

    fn count_tile(&mut self, keys: &[Key], tile: RowRange, key_of: &dyn Fn(Key) -> Words) {
        let policy = self.config.policy;
        let position = |item: usize| tile.start + local_index() + item * policy.group;
        if tile.end - tile.start == policy.tile() && tile.end <= keys.len() {
            // SAFETY: the whole tile lies within the keys.
            let keys = unsafe { keys.unchecked() };
            // A loop over a few batches compiles much sooner than all of them written out.
            let batch = self.config.histogram_batch();
            let mut done = 0usize;
            while done < policy.items {
                let loaded = Items::from_fn(batch, |item| keys[position(done + item)]);
                #[unroll]
                for item in 0..batch {
                    self.count_key(key_of(loaded[item]));
                }
                done += batch;
            }
        } else {
            for position in (position(0)..tile.end).step_by(policy.group) {
                self.count_key(key_of(keys[position]));
            }
        }
    }

    fn count_key(&mut self, key: Words) {
        let config = self.config;
        let copies = config.histogram_copies();
        #[unroll]
        for pass in 0..config.digits {
            let counter = pass * config.radix() + config.digit(key, pass as u32) as usize;
            self.counters[counter * copies + local_index() % copies].fetch_add(1, Relaxed);
        }
    }

    /// Moves the counts to those of `segment`, whose first key is `first_key`.
    fn flush(&mut self, histogram: &mut Histogram<'_>, segment: u32, first_key: Words) {
        let config = self.config;
        let copies = config.histogram_copies();
        let mut varying_digits = 0u32;
        for counter in (local_index()..config.histogram_counters()).step_by(config.policy.group) {
            let mut count = 0u32;
            #[unroll]
            for copy in 0..copies {
                // Neighbouring lanes begin on different banks.
                let index = counter * copies + (copy + local_index()) % copies;
                count += self.counters[index];
                self.counters[index] = 0;
            }
            if count > 0 {
                histogram.add_to(segment, counter, count);
                // A digit varies if any key has another than the segment's first key.
                let pass = (counter / config.radix()) as u32;
                let varies = (counter % config.radix()) as u32 != config.digit(first_key, pass);
                varying_digits |= (varies as u32) << pass;
            }
        }
        if varying_digits != 0 {
            self.varying_digits[0].fetch_or(varying_digits, Relaxed);
        }
    }
}
