//! Ranking items by a digit, for [`radix_rank`](super::group::radix_rank) and for the tiles of the
//! device-wide radix sort. It follows Adinets and Merrill, "Onesweep".
//!
//! An item's *rank* is its position once the tile is sorted by the digit, stably. The tile is cut
//! into stretches, one for each *team* of lanes, and a team has a counter for each digit.
//!
//! 1. [`count`](Ranker::count): each team makes a histogram of its stretch.
//! 2. [`digit_counts`](Ranker::digit_counts): the lane that looks after a digit adds up the teams'
//!    counts of it.
//! 3. [`scan`](Ranker::scan): a prefix sum over digits and teams turns each counter into the rank
//!    of its team's first item with that digit.
//! 4. [`next_rank`](Ranker::next_rank): a team takes its stretch a row at a time. The lanes that
//!    have one digit, its *peers*, find each other, and one of them advances the counter for all.
//!
//! The caller puts a barrier after the first and the third step, and may do other work between any
//! two.

use super::scan::exclusive_sum;
use super::tile::known_lanes;
use crate::lang::Ordering::Relaxed;
use crate::lang::{self, Architecture};
use crate::prelude::*;

/// What is fixed when a [`Ranker`] is built.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(crate) struct RankLayout {
    /// The bits of a digit.
    pub bits: u32,
    pub teams: usize,
    /// The lanes of a team: a power of two, and at most 32 unless it is a subgroup. The teams are
    /// the group's first lanes, in order.
    pub team_lanes: usize,
}

impl RankLayout {
    /// The values of a digit.
    pub(crate) fn radix(self) -> usize {
        1 << self.bits
    }

    /// The counters of all teams.
    pub(crate) fn counters(self) -> usize {
        self.teams * self.radix()
    }

    /// Whether a team lies within a subgroup, so that its lanes can vote. Otherwise peers find each
    /// other in shared memory.
    pub(crate) fn votes(self) -> bool {
        self.team_lanes <= lang::target().subgroup_width as usize
    }

    /// How many adjacent digits a lane looks after.
    pub(crate) fn own_digits(self) -> usize {
        self.radix().div_ceil(known_lanes()).next_power_of_two()
    }

    /// Calls `work` for each digit that this lane looks after, with its number among those and its
    /// value.
    #[device]
    pub(crate) fn for_own_digits(self, work: &mut dyn FnMut(usize, usize)) {
        #[unroll]
        for own in 0..self.own_digits() {
            let digit = local_index() * self.own_digits() + own;
            if digit < self.radix() {
                work(own, digit);
            }
        }
    }

    /// The number of this lane's team.
    #[device]
    pub(crate) fn team(self) -> usize {
        local_index() / self.team_lanes
    }

    /// This lane's number in its team.
    #[device]
    pub(crate) fn team_lane(self) -> usize {
        local_index() % self.team_lanes
    }

    #[device]
    fn wait_for_team(self) {
        if self.votes() {
            subgroup().barrier()
        } else {
            barrier()
        }
    }
}

#[derive(Data)]
pub(crate) struct Ranker<'a> {
    #[host]
    layout: RankLayout,
    /// For each team and digit: first a count, and then the next rank.
    counters: &'a mut [u32],
    /// For each team and digit, a bit for each lane that has it, unless they vote. It is zeros
    /// between rows.
    peers: &'a mut [u32],
}

#[device]
impl Ranker<'_> {
    /// `counters` are zeros, or are [reset](Self::reset) first.
    pub(crate) fn new(#[host] layout: RankLayout, counters: &mut [u32]) -> Self {
        #[specialize]
        if layout.votes() {
            Ranker {
                layout,
                counters,
                peers: &items![0u32; 0],
            }
        } else {
            let mut peers = Shared::<[u32]>::with_len(layout.counters());
            Ranker {
                layout,
                counters,
                peers: &mut peers,
            }
        }
    }

    /// Has this lane's team clear its counters, once all its lanes are done with them.
    pub(crate) fn reset(&mut self) {
        let layout = self.layout;
        layout.wait_for_team();
        #[unroll]
        for turn in 0..layout.radix().div_ceil(layout.team_lanes) {
            let digit = turn * layout.team_lanes + layout.team_lane();
            if layout.radix() >= layout.team_lanes || digit < layout.radix() {
                self.counters[layout.team() * layout.radix() + digit] = 0;
            }
        }
        layout.wait_for_team();
    }

    /// Counts an item of the stretch of `team`.
    pub(crate) fn count(&mut self, team: usize, digit: u32) {
        self.counters[team * self.layout.radix() + digit as usize].fetch_add(1, Relaxed);
    }

    /// For each of this lane's own digits, how many items of the tile have it.
    pub(crate) fn digit_counts(&self) -> Items<u32> {
        let layout = self.layout;
        let mut counts = items![0u32; layout.own_digits()];
        layout.for_own_digits(&mut |own, digit| {
            #[unroll]
            for team in 0..layout.teams {
                counts[own] += self.counters[team * layout.radix() + digit];
            }
        });
        counts
    }

    /// Turns the counts into ranks, and gives the first rank of each of this lane's own digits.
    ///
    /// It has the group wait before it changes a counter.
    pub(crate) fn scan(&mut self, digit_counts: &[u32]) -> Items<u32> {
        let layout = self.layout;
        let first_ranks = sums_below(digit_counts);
        layout.for_own_digits(&mut |own, digit| {
            let mut rank = first_ranks[own];
            #[unroll]
            for team in 0..layout.teams {
                let counter = team * layout.radix() + digit;
                let count = self.counters[counter];
                self.counters[counter] = rank;
                rank += count;
            }
        });
        first_ranks
    }

    /// The rank of this lane's item in its team's next row. The whole team calls it.
    pub(crate) fn next_rank(&mut self, digit: u32) -> u32 {
        let layout = self.layout;
        let counter = layout.team() * layout.radix() + digit as usize;
        let lane = layout.team_lane() as u32;
        let (earlier_peers, is_last_peer) = if layout.team_lanes == 1 {
            (0, true)
        } else if layout.team_lanes > 32 {
            place_among(peers_by_votes::<u64>(layout, digit), lane)
        } else if layout.votes() {
            place_among(peers_by_votes::<u32>(layout, digit), lane)
        } else {
            self.peers[counter].fetch_or(1 << lane, Relaxed);
            layout.wait_for_team();
            place_among(self.peers[counter], lane)
        };
        let rank = self.counters[counter] + earlier_peers;
        layout.wait_for_team();
        if is_last_peer {
            self.counters[counter] = rank + 1;
            if !layout.votes() {
                self.peers[counter] = 0;
            }
        }
        layout.wait_for_team();
        rank
    }

    /// As [`next_rank`](Self::next_rank), in any order among the team's items with that digit. It
    /// is much cheaper.
    pub(crate) fn any_rank(&mut self, digit: u32) -> u32 {
        let counter = self.layout.team() * self.layout.radix() + digit as usize;
        self.counters[counter].fetch_add(1, Relaxed)
    }
}

/// For each of this lane's own digits, the sum of the `counts` of all lower digits in all lanes.
#[device]
pub(crate) fn sums_below<I: Integer>(counts: &[I]) -> Items<I> {
    let mut sums = items![I::ZERO; counts.len()];
    let mut sum = I::ZERO;
    #[unroll]
    for own in 0..counts.len() {
        sums[own] = sum;
        sum += counts[own];
    }
    let (before, _) = exclusive_sum(sum);
    Items::from_fn(counts.len(), |own| before + sums[own])
}

/// How many of the lanes that have a bit in `peers` come before `lane`, and whether none comes
/// after.
#[device]
fn place_among<Mask: Integer>(peers: Mask, lane: u32) -> (u32, bool) {
    let earlier = (Mask::ONE << lane) - Mask::ONE;
    let later = !Mask::ONE << lane;
    ((peers & earlier).count_ones(), peers & later == Mask::ZERO)
}

/// A bit for each lane of the team that has this lane's digit.
#[device]
fn peers_by_votes<Mask: Integer>(#[host] layout: RankLayout, digit: u32) -> Mask {
    let team = subgroup().split(layout.team_lanes);
    // On NVIDIA's GPUs, matching a byte is eight ballots in the fewest instructions.
    if is_nvidia() && (layout.bits == 7 || layout.bits == 8) {
        return team.match_any(digit as u8) as Mask;
    }
    let mut others = Mask::ZERO;
    // Of the ways to say this, NVIDIA's compiler makes the least of this one.
    #[unroll]
    for bit in 0..layout.bits {
        let is_clear = digit & 1 << bit == 0;
        let zeros = team.ballot(is_clear) as Mask;
        others |= select(is_clear, !zeros, zeros);
    }
    let all_lanes = !Mask::ZERO >> (Mask::BITS - team.width() as u32);
    !others & all_lanes
}

fn is_nvidia() -> bool {
    matches!(lang::target().architecture, Architecture::Nvidia { .. })
}
