//! One tile's part of a pass: its rows are counted, ranked into shared memory, and written out in
//! runs of one digit.
//!
//! A team of lanes has a stretch of the tile, which it takes a row of keys at a time, and a counter
//! for each digit. A tile that is not full is padded with its last row, under the highest digit, so
//! that the padding ranks last.

use super::super::order::{Words, agree, require_same_keys};
use super::super::policy::TEAM;
use super::super::rows::Rows;
use super::Plan;
use super::pieces::Span;
use crate::collective::group;
use crate::lang::Ordering::Relaxed;
use crate::lang::{Slice, Val};
use crate::prelude::*;

/// The digits that a lane keeps in a word, a byte for each.
const PER_WORD: usize = 4;

/// The digit of `key` that `pass` sorts by.
#[device]
pub(super) fn digit_of(#[host] plan: Plan, key: Words, pass: u32) -> u32 {
    let bits = plan.policy.digit_bits;
    let words = plan.key_words();
    let word = |index: usize| if index < words { key[index] } else { 0 };
    let mut low = word(0);
    let mut high = word(1);
    #[unroll]
    for higher in 1..words {
        (low, high) = select(
            pass * bits >= 32 * higher as u32,
            (word(higher), word(higher + 1)),
            (low, high),
        );
    }
    let shifted = if 32 % bits == 0 {
        low >> (pass * bits)
    } else {
        high.funnel_shr(low, pass * bits)
    };
    shifted & ((1 << bits) - 1)
}

/// How many adjacent digits a lane looks after.
#[device]
pub(super) fn own_digits(#[host] plan: Plan) -> usize {
    host!(plan.policy.radix().div_ceil(plan.policy.group))
}

/// Calls `work` with the place and the value of each digit that this lane looks after.
#[device]
pub(super) fn each_own_digit(#[host] plan: Plan, mut work: impl FnMut(usize, usize)) {
    #[unroll]
    for own in 0..own_digits(plan) {
        let digit = local_index() * own_digits(plan) + own;
        if digit < plan.policy.radix() {
            work(own, digit);
        }
    }
}

/// For each of the lane's own digits, the sum of the `counts` of all lower digits.
#[device]
pub(super) fn sums_below<I: Integer>(counts: &[I]) -> Items<I> {
    let mut sums = items![I::ZERO; counts.len()];
    let mut sum = I::ZERO;
    #[unroll]
    for own in 0..counts.len() {
        sums[own] = sum;
        sum += counts[own];
    }
    let before = group::exclusive_sum(sum).0;
    Items::from_fn(counts.len(), |own| before + sums[own])
}

/// A span, and where in it a tile starts. One that starts at the span's end has no rows.
pub(super) type Tile = (Span, usize);

/// What a lane knows of a tile once it is counted.
pub(super) struct Counted<V: Data> {
    /// Of the lane's own digits, in the whole tile.
    pub counts: Items<u32>,
    /// Those of its keys, packed into words, which take fewer registers.
    digits: Items<u32>,
    values: Items<V>,
}

/// A pass, and a group's memory for it.
#[derive(Clone, Copy)]
pub(super) struct Pass<K, V> {
    plan: Plan,
    number: Val<u32>,
    /// The first pass that sorts, or an earlier one if the digits between them are constant.
    first: Val<u32>,
    /// Whether it goes from the spare rows to the caller's.
    returns: Val<bool>,
    home: Rows<K, V>,
    spare: Rows<K, V>,
    staged: Rows<K, V>,
    /// For each team and digit: first a count, and then the next rank.
    counters: Slice<u32>,
    /// For each team and digit, the lanes that have it, if they do not vote.
    peers: Slice<u32>,
    /// For each digit, what to add to a rank to get a position: the low words, and then any high
    /// ones.
    shifts: Slice<u32>,
    /// Unless the key is trusted, for each digit: its first rank in the low half, and its count in
    /// the high one. No tile has 2^16 rows.
    runs: Option<Slice<u32>>,
}

impl<K: Data, V: Data> Pass<K, V> {
    #[device]
    pub(super) fn new(
        #[host] plan: Plan,
        (first, number): (u32, u32),
        returns: bool,
        #[host] home: Rows<K, V>,
        #[host] spare: Rows<K, V>,
    ) -> Self {
        let len = plan.policy.teams() * plan.policy.radix();
        // SAFETY: the ranks of a tile, with its padding, are all its slots, and they are read after
        // a barrier.
        let staged = unsafe { Rows::<K, V>::shared(plan.policy.tile(), plan.pairs) };
        let counters = Shared::<[u32]>::with_len(len);
        let peers = Shared::<[u32]>::with_len(if plan.policy.votes { 1 } else { len });
        let shifts = Shared::<[u32]>::with_len(plan.policy.radix() * plan.words());
        let runs = host!(
            (!plan.is_trusted).then(|| *Shared::<[u32]>::with_len(plan.policy.radix().into()))
        );
        host!(Self {
            plan,
            number,
            first,
            returns,
            home,
            spare,
            staged,
            counters: *counters,
            peers: *peers,
            shifts: *shifts,
            runs
        })
    }

    /// Moves the rows of `span` as they are.
    #[device]
    pub(super) fn copy(self, span: Span) {
        let group = self.plan.policy.group;
        let at_once = host!(self.plan.policy.items.min(8));
        let mut first = span.start + local_index();
        while first < span.end {
            let mut rows = items![Val::<(K, V)>::zeroed(); at_once];
            let position = |item: usize| first + item * group;
            self.with_rows(self.returns, |source| {
                rows = Items::from_fn(at_once, |item| {
                    source.get_if(position(item) < span.end, position(item))
                });
            });
            self.with_rows(!self.returns, |destination| {
                #[unroll]
                for item in 0..at_once {
                    destination.set_if(position(item) < span.end, position(item), rows[item]);
                }
            });
            first += at_once * group;
        }
    }

    /// This lane's keys of `tile`.
    #[device]
    pub(super) fn keys(self, tile: Tile) -> Items<K> {
        self.load(tile, false, 0, self.plan.policy.items, |rows, position| {
            rows.key(position)
        })
    }

    /// Counts the digits of the tile that has these `keys`, and has the group wait.
    #[device]
    pub(super) fn count(
        self,
        tile: Tile,
        keys: &[K],
        key: impl Fn(K) -> Words,
    ) -> host!(Counted<V>) {
        let plan = self.plan;
        let radix = self.plan.policy.radix();
        let mut counters = self.counters;
        let mut count = |is_full: bool| {
            let mut digits = items![0u32; keys.len().div_ceil(PER_WORD)];
            #[unroll]
            for item in 0..keys.len() {
                let digit = digit_of(plan, key(keys[item]), self.number);
                let digit = select(
                    is_full || self.slot(item) < self.len(tile),
                    digit,
                    radix as u32 - 1,
                );
                counters[local_index() / TEAM * radix + digit as usize].fetch_add(1, Relaxed);
                digits[item / PER_WORD] += digit << ((item % PER_WORD) as u32 * 8);
            }
            digits
        };
        let digits = if self.len(tile) as usize == plan.policy.tile() {
            count(true)
        } else {
            count(false)
        };
        let mut values = items![Val::<V>::zeroed(); keys.len()];
        if plan.pairs {
            values = self.load(tile, true, 0, keys.len(), |rows, position| {
                rows.value(position)
            });
        }
        barrier();

        let mut counts = items![0u32; own_digits(plan)];
        each_own_digit(plan, |own, digit| {
            #[unroll]
            for team in 0..plan.policy.teams() {
                counts[own] += counters[team * radix + digit];
            }
        });
        host!(Counted {
            counts,
            digits,
            values
        })
    }

    /// Turns the teams' counts into ranks, and gives the first rank of each of the lane's own
    /// digits. It has the group wait first, and a barrier must follow.
    #[device]
    pub(super) fn rank(self, counts: &[u32]) -> Items<u32> {
        let mut counters = self.counters;
        let first_ranks = sums_below(counts);
        each_own_digit(self.plan, |own, digit| {
            let mut rank = first_ranks[own];
            #[unroll]
            for team in 0..self.plan.policy.teams() {
                let counter = team * self.plan.policy.radix() + digit;
                (rank, counters[counter]) = (rank + counters[counter], rank);
            }
        });
        first_ranks
    }

    /// Sorts the rows of `tile` into shared memory. As its `keys` leave their registers, those of
    /// `next` are loaded.
    #[device]
    pub(super) fn stage(
        self,
        tile: Tile,
        keys: &mut [K],
        #[host] counted: &Counted<V>,
        next: Tile,
        key: impl Fn(K) -> Words,
    ) {
        let items = self.plan.policy.items;
        let radix = self.plan.policy.radix();
        let mut counters = self.counters;
        let digit = |item: usize| {
            counted.digits[item / PER_WORD] >> ((item % PER_WORD) as u32 * 8) & (radix as u32 - 1)
        };
        // SAFETY: a rank counts keys of this tile by the same digits that were counted, so it is
        // below their number.
        let staged = unsafe { self.staged.unchecked() };
        let own_counters = local_index() / TEAM * radix;
        let may_shuffle = self.may_shuffle(keys, self.len(tile), &key);
        #[unroll]
        for first in (0..items).step_by(self.plan.policy.batch) {
            let len = (items - first).min(self.plan.policy.batch);
            let ranks = if may_shuffle {
                Items::from_fn(len, |i| {
                    counters[own_counters + digit(first + i) as usize].fetch_add(1, Relaxed)
                })
            } else {
                Items::from_fn(len, |i| self.next_rank(digit(first + i)))
            };
            #[unroll]
            for i in 0..len {
                staged.set(ranks[i], (keys[first + i], counted.values[first + i]));
            }
            let loaded = self.load(next, true, first, len, |rows, position| rows.key(position));
            keys[first..first + len].copy_from_slice(&loaded);
        }
        wait_for_team();
        #[unroll]
        for turn in 0..radix / TEAM {
            counters[own_counters + turn * TEAM + local_index() % TEAM] = 0;
        }
        wait_for_team();
    }

    /// Says where in the segment the staged tile's first key with `digit` goes. It has `count` of
    /// them, from `first_rank`.
    #[device]
    pub(super) fn aim(self, span: Span, digit: usize, first_rank: u32, count: u32, place: usize) {
        let mut shifts = self.shifts;
        #[specialize]
        if let Some(runs) = self.runs {
            let mut runs = runs;
            runs[digit] = count << 16 | first_rank;
        }
        let shift = span.segment_start + place - first_rank as usize;
        #[unroll]
        for word in 0..self.plan.words() {
            shifts[word * self.plan.policy.radix() + digit] = (shift >> (32 * word)) as u32;
        }
    }

    /// Writes the staged tile, after a barrier has followed its [`aim`](Self::aim)s. Unless it
    /// `is_hot`, the code is short.
    #[device]
    pub(super) fn write(self, tile: Tile, is_hot: bool, key: impl Fn(K) -> Words) {
        let plan = self.plan;
        let span = tile.0;
        let len = self.len(tile);
        let placed = |rank: u32| {
            let row = self.staged.get(rank.min(plan.policy.tile() as u32 - 1));
            let digit = digit_of(plan, key(row.0), self.number) as usize;
            let position = if plan.policy.wide {
                ((self.shifts[plan.policy.radix() + digit] as usize) << 32
                    | self.shifts[digit] as usize)
                    + rank as usize
            } else {
                (self.shifts[digit] + rank) as usize
            };
            // The key is computed anew here, and must have the digit that the row was ranked by.
            (position, row, self.is_ranked_by(digit, rank))
        };
        // Only a key function that contradicts itself can lead out of the segment.
        let is_inside =
            |position: usize| (position >= span.segment_start) & (position < span.segment_end);
        let mut have_same_digits = true;
        self.with_rows(!self.returns, |destination| {
            if is_hot && len as usize == plan.policy.tile() && span.segment_end <= destination.len()
            {
                // SAFETY: the segment lies within the rows. Where all kernels agree on the keys, a
                // position counts other keys of the segment, and elsewhere it is tested.
                let destination = unsafe { destination.unchecked() };
                #[unroll]
                for item in 0..plan.policy.items {
                    let (position, row, has_same_digit) =
                        placed((item * plan.policy.group + local_index()) as u32);
                    have_same_digits &= has_same_digit;
                    if plan.is_trusted || is_inside(position) {
                        destination.set(position, row);
                    }
                }
            } else {
                for rank in (local_index() as u32..len).step_by(plan.policy.group) {
                    let (position, row, has_same_digit) = placed(rank);
                    have_same_digits &= has_same_digit;
                    destination.set_if(is_inside(position), position, row);
                }
            }
        });
        if !plan.is_trusted {
            require_same_keys(have_same_digits);
        }
    }

    /// Whether the staged row at `rank` was counted under `digit`.
    #[device]
    fn is_ranked_by(self, digit: usize, rank: u32) -> bool {
        #[specialize]
        if let Some(runs) = self.runs {
            let run = runs[digit];
            rank - (run & 0xffff) < run >> 16
        } else {
            true
        }
    }

    #[device]
    fn len(self, (span, start): Tile) -> u32 {
        (span.end - start).min(self.plan.policy.tile()) as u32
    }

    /// Where a lane's item lies in the tile.
    #[device]
    fn slot(self, item: usize) -> u32 {
        ((local_index() / TEAM * self.plan.policy.items + item) * TEAM + local_index() % TEAM)
            as u32
    }

    #[device]
    fn with_rows(self, is_spare: bool, mut work: impl FnMut(host!(Rows<K, V>))) {
        if is_spare {
            work(self.spare);
        } else {
            work(self.home);
        }
    }

    /// What `read` gives for `count` of a lane's items of `tile`, from the item `first`. Unless it
    /// `is_hot`, the code is short.
    #[device]
    fn load<T: Data>(
        self,
        tile: Tile,
        is_hot: bool,
        first: usize,
        count: usize,
        read: impl Fn(host!(Rows<K, V>), usize) -> T,
    ) -> Items<T> {
        let start = tile.1;
        let len = self.len(tile);
        let size = self.plan.policy.tile();
        let mut items = items![Val::<T>::zeroed(); count];
        self.with_rows(self.returns, |rows| {
            if is_hot && len as usize == size && start < rows.len() && rows.len() - start >= size {
                // SAFETY: a slot is below the size of a tile, and a whole tile lies within the
                // rows.
                let rows = unsafe { rows.unchecked() };
                let own = start + self.slot(0) as usize;
                items = Items::from_fn(count, |i| read(rows, own + (first + i) * TEAM));
            } else if len > 0 && start < rows.len() {
                let last = (len as usize - 1).min(rows.len() - 1 - start) as u32;
                // SAFETY: `start + last` is within the rows.
                let rows = unsafe { rows.unchecked() };
                items = Items::from_fn(count, |i| {
                    read(rows, start + self.slot(first + i).min(last) as usize)
                });
            }
        });
        items
    }

    /// Whether the subgroup's keys may be ranked in any order, because earlier passes have not told
    /// them apart and equal ones look the same. They are sorted by the digits of those, so the
    /// first and the last decide.
    #[device]
    fn may_shuffle(self, keys: &[K], len: u32, key: impl Fn(K) -> Words) -> bool {
        self.plan.is_anonymous && self.plan.policy.votes && {
            let first = key(subgroup().broadcast(keys[0]));
            let last = key(keys[keys.len() - 1]);
            let digit = self.plan.policy.digit_bits;
            let are_tied = agree(
                32 * self.plan.key_words() as u32,
                first,
                last,
                self.first * digit,
                self.number * digit,
            );
            let may_shuffle = subgroup().all((len as usize == self.plan.policy.tile()) & are_tied);
            // NaNs are equal but need not look the same, so they must keep their order.
            if self.plan.is_float {
                may_shuffle && !subgroup().any(has_nan(keys))
            } else {
                may_shuffle
            }
        }
    }

    /// The rank of the lane's key in the team's next row.
    #[device]
    fn next_rank(self, digit: u32) -> u32 {
        let mut counters = self.counters;
        let mut shared_peers = self.peers;
        let lane = (local_index() % TEAM) as u32;
        let counter = local_index() / TEAM * self.plan.policy.radix() + digit as usize;
        let peers = if self.plan.policy.votes {
            subgroup().split(TEAM).match_any(digit as u8) as u32
        } else {
            shared_peers[counter].fetch_or(1 << lane, Relaxed);
            wait_for_team();
            shared_peers[counter]
        };
        let rank = counters[counter] + (peers & ((1 << lane) - 1)).count_ones();
        wait_for_team();
        if peers & (!1 << lane) == 0 {
            counters[counter] = rank + 1;
            if !self.plan.policy.votes {
                shared_peers[counter] = 0;
            }
        }
        wait_for_team();
        rank
    }
}

#[device]
fn has_nan<K: Data>(keys: &[K]) -> bool {
    let mut found = false;
    #[unroll]
    for item in 0..keys.len() {
        found |= keys[item] != keys[item];
    }
    found
}

#[device]
fn wait_for_team() {
    if host!(crate::lang::target().subgroup_width as usize) >= TEAM {
        subgroup().barrier();
    } else {
        barrier();
    }
}
