//! Decoupled look-back, by which a tile learns where the keys of each of its buckets go.
//!
//! For each bucket, a tile first publishes its *aggregate*: how many of its own keys are in it.
//! Then it walks back over earlier tiles and adds up their aggregates, until it meets one that has
//! published its *inclusive prefix*: where the next tile's first key of that bucket goes. Finally
//! it publishes its own inclusive prefix. A segment's first tile gets its prefix from the
//! histogram.
//!
//! A lane does that for each bucket that it looks after. A count and its status share a word, so no
//! fence is needed. That is why this is not [`LookBack`](crate::collective::LookBack), in which a
//! whole subgroup looks for one total of any type.

use super::super::policy::MOST_PASSES;
use super::RadixConfig;
use crate::lang::Ordering::Relaxed;
use crate::lang::sleep;
use crate::prelude::*;

// The status of a tile and a bucket in the current pass.
const EMPTY: u32 = 0;
const AGGREGATE: u32 = 1;
const INCLUSIVE_PREFIX: u32 = 2;
const STATUS_MASK: u32 = 3;

/// The bits of a word that hold a count. The two above hold the status.
const COUNT_BITS: u32 = 30;
const COUNT_MASK: u32 = (1 << COUNT_BITS) - 1;

/// The words before the first tile's. Each pass that sorts has one as its atomic counter of the
/// tiles that have been taken.
pub(super) const HEADER: usize = MOST_PASSES as usize;

/// For each tile and bucket, a count with its status. A wide count has the status in both its
/// words.
///
/// It starts as zeros, and is never cleared again. A pass that sorts leaves every status at
/// `INCLUSIVE_PREFIX`, and the next stores statuses so that this reads as `EMPTY`:
///
/// | Earlier passes that sorted | `EMPTY` | `AGGREGATE` | `INCLUSIVE_PREFIX` |
/// |---|---|---|---|
/// | An even number | 0 | 1 | 2 |
/// | An odd number | 2 | 3 | 0 |
#[derive(Data)]
pub(super) struct BucketLookBack<'a> {
    #[host]
    pub config: RadixConfig,
    pub words: &'a mut [u32],
    /// The passes that have used it.
    pub earlier_sorts: u32,
}

#[device(only)]
impl BucketLookBack<'_> {
    /// Takes the next tile, whose number only the first lane learns.
    ///
    /// Tiles are handed out in order, so a group only ever waits for groups that are running.
    pub(super) fn take_tile(&mut self) -> u32 {
        if local_index() == 0 {
            self.words[self.earlier_sorts].fetch_add(1, Relaxed)
        } else {
            0
        }
    }

    /// Publishes that `count` keys of `tile` are in `bucket`.
    ///
    /// If it `is_first` in its segment, where `lower_keys` are in lower buckets, its prefix is
    /// known at once. Otherwise `lower_keys` is zero.
    pub(super) fn announce(
        &mut self,
        tile: u32,
        is_first: bool,
        bucket: usize,
        lower_keys: usize,
        count: u32,
    ) {
        let status = select(is_first, INCLUSIVE_PREFIX, AGGREGATE);
        self.publish(tile, bucket, status, lower_keys + count as usize);
    }

    /// Where in its segment the first key of `tile` in `bucket` goes, once this lane has
    /// [announced](Self::announce) their `count`. The segment begins with `first_tile`.
    pub(super) fn exclusive_prefix(
        &mut self,
        tile: u32,
        first_tile: u32,
        bucket: usize,
        count: u32,
    ) -> usize {
        if tile == first_tile {
            let (_, inclusive_prefix) = self.read(tile, bucket);
            return inclusive_prefix - count as usize;
        }
        let prefix = self.look_back(tile, first_tile, bucket);
        self.publish(tile, bucket, INCLUSIVE_PREFIX, prefix + count as usize);
        prefix
    }

    /// How many keys of `bucket` the tiles of a segment have counted, once its `last_tile` has the
    /// prefixes of all buckets. It is right if their counts of the lower buckets are the
    /// histogram's.
    pub(super) fn counted(&self, last_tile: u32, bucket: usize) -> usize {
        let start = if bucket == 0 {
            0
        } else {
            self.read(last_tile, bucket - 1).1
        };
        self.read(last_tile, bucket).1 - start
    }

    fn look_back(&self, tile: u32, first_tile: u32, bucket: usize) -> usize {
        // The nearest tile whose count is not in the sum yet.
        let mut nearest = tile - 1;
        let mut sum = 0usize;
        loop {
            // Several tiles are read at once, to wait for memory only once.
            let earlier = |back: usize| nearest - (back as u32).min(nearest - first_tile);
            let window = Items::from_fn(self.config.policy.window, |back| {
                self.read(earlier(back), bucket)
            });

            // The walk stops at the first status that is not an aggregate.
            let mut status = AGGREGATE;
            #[unroll]
            for back in 0..window.len() {
                let (its_status, its_count) = window[back];
                let is_added = (status == AGGREGATE) & (its_status != EMPTY);
                status = select(status == AGGREGATE, its_status, status);
                nearest -= is_added as u32;
                sum += select(is_added, its_count, 0);
            }
            if status == INCLUSIVE_PREFIX {
                break sum;
            }
            if status == EMPTY {
                sleep(self.config.policy.poll_delay);
            }
        }
    }

    fn publish(&mut self, tile: u32, bucket: usize, status: u32, count: usize) {
        let stored_status = (status + 2 * self.earlier_sorts) << COUNT_BITS;
        let index = self.index(tile, bucket);
        #[unroll]
        for word in 0..self.config.count_words() {
            let part = (count >> (word as u32 * COUNT_BITS)) as u32 & COUNT_MASK;
            self.words[index + word].store(stored_status | part, Relaxed);
        }
    }

    /// A status and its count.
    fn read(&self, tile: u32, bucket: usize) -> (u32, usize) {
        // Flipping the top bit takes 2 from the status, modulo 4.
        let flip = self.earlier_sorts << (COUNT_BITS + 1);
        let mut status = STATUS_MASK;
        let mut count = 0usize;
        #[unroll]
        for word in 0..self.config.count_words() {
            let bits = self.words[self.index(tile, bucket) + word].load(Relaxed) ^ flip;
            // Each status is published once, so words that agree on it belong together. Words that
            // disagree give `EMPTY`.
            status &= bits >> COUNT_BITS;
            count |= ((bits & COUNT_MASK) as usize) << (word as u32 * COUNT_BITS);
        }
        (status, count)
    }

    fn index(&self, tile: u32, bucket: usize) -> usize {
        HEADER + (tile as usize * self.config.radix() + bucket) * self.config.count_words()
    }
}
