//! One lane's stable sort of a range of rows.
//!
//! A *round* finds the least and the greatest key, and sorts by the two leading digits of each
//! key's distance from the least, as a radix sort from the least significant digit does. A digit
//! has about as many values as there are rows, so few rows are left tied, and an insertion sort
//! finishes. Where that would move a row far, it has met a long run of ties, which gets a round of
//! its own.

use super::super::order::require_same_keys;
use super::Config;
use crate::collective::Rows;
use crate::lang::dynamic::{Key, Value};
use crate::prelude::*;

/// The counters of two such digits leave room for rows in the first-level cache.
const DIGIT_BITS: u32 = 10;
const RADIX: usize = 1 << DIGIT_BITS;
/// The furthest that the insertion sort moves a row.
const REACH: usize = 24;
/// The most rounds within each other. Each takes at least 10 of the 64 bits.
const MOST_ROUNDS: usize = 7;

/// The bits of each digit in a round of `len` rows, which are more than [`REACH`].
#[device]
fn digit_bits(len: usize) -> u32 {
    let len_bits = 63 - ((len + len / 2) as u64).leading_zeros();
    // Two digits cannot tell so many rows apart. Short runs of ties are the slowest to sort, so it
    // is better to leave long ones.
    let is_long = len_bits >= 2 * DIGIT_BITS - 3;
    select(is_long, (len_bits - 6) / 2, len_bits).min(DIGIT_BITS)
}

/// What a round has left to do.
#[derive(Clone, Copy, Data)]
struct Round {
    /// The end of its rows.
    end: usize,
    least: u64,
    /// How many low bits it has not sorted by.
    low_bits: u64,
}

#[derive(Data)]
pub(super) struct LaneSorter<'a> {
    #[host]
    config: Config,
    home: Rows<'a, Key, Value>,
    spare: Rows<'a, Key, Value>,
    /// For each value of the lower digit, and of the higher one: its count, and then the position
    /// of its next row.
    lower: &'a mut [usize],
    higher: &'a mut [usize],
    /// Where each value's rows must end, if the keys are not trusted.
    ends: &'a mut [usize],
    /// The stack of rounds whose insertion sorts are under way.
    rounds: &'a mut [Round],
}

#[device(only)]
impl LaneSorter<'_> {
    pub(super) fn new(
        #[host] config: Config,
        home: Rows<'_, Key, Value>,
        spare: Rows<'_, Key, Value>,
    ) -> Self {
        let mut lower = Shared::<[usize]>::with_len(RADIX);
        let mut higher = Shared::<[usize]>::with_len(RADIX);
        let mut ends = Shared::<[usize]>::with_len(if config.is_trusted { 1 } else { RADIX });
        let mut rounds = Shared::<[Round]>::with_len(MOST_ROUNDS);
        LaneSorter {
            config,
            home,
            spare,
            lower: &mut lower,
            higher: &mut higher,
            ends: &mut ends,
            rounds: &mut rounds,
        }
    }

    /// Sorts the rows of `home` from `start` to `end`. It may overwrite as many of `spare`, from
    /// `scratch`.
    pub(super) fn sort(
        &mut self,
        start: usize,
        end: usize,
        scratch: usize,
        key_of: &dyn Fn(Key) -> u64,
    ) {
        let mut depth = 0usize;
        // The rows before `next` are in order. Those from there to `tied_end` await a round.
        let mut next = start;
        let mut tied_end = select(end - start > REACH, end, start);
        loop {
            if next < tied_end {
                require_same_keys(depth < MOST_ROUNDS);
                if depth == MOST_ROUNDS {
                    break;
                }
                let round = self.round(next, tied_end, scratch, key_of);
                self.rounds[depth] = round;
                depth += 1;
                next = select(round.low_bits == 0, tied_end, next);
            }
            let round = self.rounds[depth.max(1) - 1];
            let limit = select(depth == 0, end, round.end);
            next = self.insert(start, next, limit, key_of);
            if next == end {
                break;
            }
            if next == limit {
                depth -= 1;
                tied_end = next;
                continue;
            }
            // The row at `next` lies within a long run of ties.
            let leading =
                |position: usize| (key_of(self.home.key(position)) - round.least) >> round.low_bits;
            let own = leading(next);
            tied_end = next + 1;
            while tied_end < limit && leading(tied_end) == own {
                tied_end += 1;
            }
            while next > start && leading(next - 1) == own {
                next -= 1;
            }
        }
    }

    /// Sorts the rows from `start` to `end` by their two leading digits.
    fn round(
        &mut self,
        start: usize,
        end: usize,
        scratch: usize,
        key_of: &dyn Fn(Key) -> u64,
    ) -> Round {
        let mut least = u64::MAX;
        let mut greatest = 0u64;
        for position in start..end {
            let key = key_of(self.home.key(position));
            least = least.min(key);
            greatest = greatest.max(key);
        }
        let len = end - start;
        let varying_bits = 64 - (greatest - least).leading_zeros();
        let digit_bits = digit_bits(len).min(varying_bits.div_ceil(2));
        let low_bits = varying_bits.saturating_sub(2 * digit_bits);

        if varying_bits > 0 {
            let mask = (RADIX - 1) >> (DIGIT_BITS - digit_bits);
            let radix = mask + 1;
            let digit = |key: u64, shift: u32| ((key - least) >> shift) as usize & mask;
            let lower_digit = |item: Key| digit(key_of(item), low_bits);
            let higher_digit = |item: Key| digit(key_of(item), low_bits + digit_bits);
            for value in 0..radix {
                self.lower[value] = 0;
                self.higher[value] = 0;
            }
            for position in start..end {
                let key = key_of(self.home.key(position));
                self.lower[digit(key, low_bits)] += 1;
                self.higher[digit(key, low_bits + digit_bits)] += 1;
            }
            self.pass(false, (start, scratch), len, radix, &lower_digit);
            self.pass(true, (scratch, start), len, radix, &higher_digit);
        }
        Round {
            end,
            least,
            low_bits: low_bits as u64,
        }
    }

    /// Moves `len` rows in the order of a digit that has been counted: by the lower one into
    /// `spare`, or by the higher one back.
    fn pass(
        &mut self,
        is_higher: bool,
        (from, to): (usize, usize),
        len: usize,
        radix: usize,
        digit_of: &dyn Fn(Key) -> usize,
    ) {
        let is_trusted = self.config.is_trusted;
        let mut run = |source: Rows<'_, Key, Value>,
                       mut destination: Rows<'_, Key, Value>,
                       cursors: &mut [usize]| {
            let mut reached = to;
            for value in 0..radix {
                let count = cursors[value];
                cursors[value] = reached;
                reached += count;
                if !is_trusted {
                    self.ends[value] = reached;
                }
            }
            scatter(
                source,
                from,
                from + len,
                &mut destination,
                cursors,
                digit_of,
            );
            if !is_trusted {
                for value in 0..radix {
                    require_same_keys(cursors[value] == self.ends[value]);
                }
            }
        };
        if is_higher {
            run(self.spare, self.home, &mut self.higher);
        } else {
            run(self.home, self.spare, &mut self.lower);
        }
    }

    /// Inserts each row from `next` to `end` among those from `start`, which are in order up to it.
    /// Returns the position of the first row that it would have to move too far, or else `end`.
    fn insert(
        &mut self,
        start: usize,
        mut next: usize,
        end: usize,
        key_of: &dyn Fn(Key) -> u64,
    ) -> usize {
        let mut greatest = 0u64;
        if next > start {
            greatest = key_of(self.home.key(next - 1));
        }
        while next < end {
            let key = key_of(self.home.key(next));
            if key < greatest {
                if next - start >= REACH && key < key_of(self.home.key(next - REACH)) {
                    break;
                }
                let row = self.home.row(next);
                let mut hole = next;
                loop {
                    self.home.set(hole, self.home.row(hole - 1));
                    hole -= 1;
                    if hole == start || key >= key_of(self.home.key(hole - 1)) {
                        break;
                    }
                }
                self.home.set(hole, row);
            }
            greatest = greatest.max(key);
            next += 1;
        }
        next
    }
}

/// Moves each row of `source` from `start` to `end` to the cursor of its bucket, and advances that.
#[device(only)]
pub(super) fn scatter(
    source: Rows<'_, Key, Value>,
    start: usize,
    end: usize,
    destination: &mut Rows<'_, Key, Value>,
    cursors: &mut [usize],
    bucket_of: &dyn Fn(Key) -> usize,
) {
    for position in start..end {
        let row = source.row(position);
        let bucket = bucket_of(row.0);
        let cursor = cursors[bucket];
        cursors[bucket] = cursor + 1;
        // Only a key function that contradicts itself takes a cursor past the end. That is reported
        // as such afterwards.
        destination.set_if(true, cursor, row);
    }
}
