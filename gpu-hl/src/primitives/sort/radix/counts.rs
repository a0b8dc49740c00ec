//! The counts that groups share, in words of 32 bits: the histograms, and the chain that tiles look
//! back along.

use super::{HEADER, Plan};
use crate::lang::Ordering::Relaxed;
use crate::lang::{Slice, Val, sleep};
use crate::prelude::*;

/// A tile has published nothing in this pass.
const EMPTY: u32 = 0;
/// It has published how many of its own keys have the digit.
pub(super) const OWN: u32 = 1;
/// It has published where the next tile's first key with the digit goes.
pub(super) const WHOLE: u32 = 2;
/// The bits of a word below its status.
const PAYLOAD: u32 = 30;

/// For each segment, pass and digit, the number of keys. The first word has a bit for each pass
/// whose digit varies.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub plan: Plan,
    pub words: Slice<u32>,
}

impl Totals {
    #[device]
    pub(super) fn varying(self) -> u32 {
        self.words[0]
    }

    #[device]
    pub(super) fn mark_varying(self, passes: u32) {
        let mut words = self.words;
        words[0].fetch_or(passes, Relaxed);
    }

    #[device]
    pub(super) fn set_varying(self, passes: u32) {
        let mut words = self.words;
        words[0] = passes;
    }

    /// `counter` is `pass * radix + digit`.
    #[device]
    pub(super) fn add(self, segment: u32, counter: usize, count: u32) {
        let mut words = self.words;
        let index = self.index(segment, counter);
        let before = words[index].fetch_add(count, Relaxed);
        if self.plan.policy.wide && before + count < before {
            words[index + 1].fetch_add(1, Relaxed);
        }
    }

    #[device]
    pub(super) fn get(self, segment: u32, counter: usize) -> usize {
        let index = self.index(segment, counter);
        let high = if self.plan.policy.wide {
            self.words[index + 1]
        } else {
            0
        };
        (high as usize) << 32 | self.words[index] as usize
    }

    #[device]
    fn index(self, segment: u32, counter: usize) -> usize {
        HEADER
            + (segment as usize * (self.plan.digits * self.plan.policy.radix()) + counter)
                * self.plan.words()
    }
}

/// For each tile and digit, a count with its status. A wide count has the status in both of its
/// words.
///
/// A sweep leaves every status [`WHOLE`]. The next adds two to each status, modulo four, and so
/// finds them all empty with no clearing.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    pub plan: Plan,
    pub words: Slice<u32>,
    /// The sweeps before this one.
    pub sweeps: Val<u32>,
}

impl Chain {
    /// The number of the next tile, in the first lane. Tiles are given out in order, so a group
    /// waits only for running ones.
    #[device]
    pub(super) fn ticket(self) -> u32 {
        let mut words = self.words;
        if local_index() == 0 {
            words[self.sweeps].fetch_add(1, Relaxed)
        } else {
            0
        }
    }

    #[device]
    pub(super) fn publish(self, tile: u32, digit: usize, status: u32, count: usize) {
        let mut words = self.words;
        let tag = (status + 2 * self.sweeps) << PAYLOAD;
        #[unroll]
        for word in 0..self.plan.words() {
            let payload = (count >> (word as u32 * PAYLOAD)) as u32 & ((1 << PAYLOAD) - 1);
            words[self.index(tile, digit) + word].store(tag | payload, Relaxed);
        }
    }

    /// Where the tile's first key with `digit` goes, once this lane has published their `count`.
    /// The segment's `first` tile publishes only [`WHOLE`].
    #[device]
    pub(super) fn resolve(self, tile: u32, first: u32, digit: usize, count: u32) -> usize {
        if tile == first {
            return self.read(tile, digit).1 - count as usize;
        }
        let place = self.look_back(tile, first, digit);
        self.publish(tile, digit, WHOLE, place + count as usize);
        place
    }

    /// How many keys with `digit` the tiles of a segment have counted, once its last `tile` has
    /// resolved all digits. It is right if their counts of the lower digits are those of the
    /// histogram.
    #[device]
    pub(super) fn counted(self, tile: u32, digit: usize) -> usize {
        let start = if digit == 0 {
            0
        } else {
            self.read(tile, digit - 1).1
        };
        self.read(tile, digit).1 - start
    }

    #[device]
    fn look_back(self, tile: u32, first: u32, digit: usize) -> usize {
        let mut nearest = tile - 1;
        let mut sum = 0usize;
        loop {
            let earlier = |back: usize| nearest - (back as u32).min(nearest - first);
            let window = Items::from_fn(self.plan.policy.window, |back| {
                self.read(earlier(back), digit)
            });
            let mut status = OWN;
            #[unroll]
            for back in 0..window.len() {
                let counts = (status == OWN) & (window[back].0 != EMPTY);
                status = select(status == OWN, window[back].0, status);
                (nearest, sum) = (
                    nearest - counts as u32,
                    sum + select(counts, window[back].1, 0),
                );
            }
            if status == WHOLE {
                break sum;
            }
            if status == EMPTY {
                sleep(self.plan.policy.poll_delay);
            }
        }
    }

    #[device]
    fn read(self, tile: u32, digit: usize) -> (u32, usize) {
        let mut status = OWN | WHOLE;
        let mut count = 0usize;
        #[unroll]
        for word in 0..self.plan.words() {
            let bits = self.words[self.index(tile, digit) + word].load(Relaxed)
                ^ self.sweeps << (PAYLOAD + 1);
            // Each status is published once, so words that agree on it belong together.
            status &= bits >> PAYLOAD;
            count |= ((bits & ((1 << PAYLOAD) - 1)) as usize) << (word as u32 * PAYLOAD);
        }
        (status, count)
    }

    #[device]
    fn index(self, tile: u32, digit: usize) -> usize {
        HEADER + (tile as usize * self.plan.policy.radix() + digit) * self.plan.words()
    }
}
