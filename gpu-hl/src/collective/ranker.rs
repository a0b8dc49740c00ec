//! Ranking items by a digit, for [`radix_rank`](super::group::radix_rank) and for the tiles of the
//! device-wide radix sort. It follows Adinets and Merrill, "Onesweep".
//!
//! An item's *bucket* is the value of its digit, and its *rank* is its position once the tile is
//! sorted stably by that. The tile is cut into stretches, one for each *team* of lanes, and a team
//! has a counter for each bucket.
//!
//! 1. [`count`](Ranker::count): each team makes a histogram of its stretch.
//! 2. [`bucket_counts`](Ranker::bucket_counts): the lane that looks after a bucket adds up the
//!    teams' counts of it.
//! 3. [`scan`](Ranker::scan): a prefix sum over buckets and teams turns each counter into the rank
//!    of its team's first item in that bucket.
//! 4. [`next_rank`](Ranker::next_rank): a team takes its stretch in *rounds* of one item a lane.
//!    The lanes that have one bucket, its *peers*, find each other, and one of them advances the
//!    counter for all.
//!
//! The caller puts a barrier after the first and the third step, and may do other work between any
//! two.

use super::scan::exclusive_sum;
use super::tile::known_lanes;
use crate::lang::Ordering::Relaxed;
use crate::lang::{
    self, Architecture, Data, Integer, Items, Shared, barrier, device, local_index, select,
    subgroup,
};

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
    /// The number of buckets.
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

    /// How many adjacent buckets a lane looks after.
    pub(crate) fn own_buckets(self) -> usize {
        self.radix().div_ceil(known_lanes()).next_power_of_two()
    }

    /// Calls `work` for each bucket that this lane looks after, with its number among those and
    /// among all.
    #[device]
    pub(crate) fn for_own_buckets(self, work: &mut dyn FnMut(usize, usize)) {
        #[unroll]
        for own in 0..self.own_buckets() {
            let bucket = local_index() * self.own_buckets() + own;
            if bucket < self.radix() {
                work(own, bucket);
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
    /// For each team and bucket: first a count, and then the next rank.
    counters: &'a mut [u32],
    /// For each team and bucket, a bit for each lane that has it, unless they vote. It is zeros
    /// between rounds.
    peers: &'a mut [u32],
}

#[device(only)]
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
            let bucket = turn * layout.team_lanes + layout.team_lane();
            if layout.radix() >= layout.team_lanes || bucket < layout.radix() {
                self.counters[layout.team() * layout.radix() + bucket] = 0;
            }
        }
        layout.wait_for_team();
    }

    /// Counts an item of the stretch of `team`.
    pub(crate) fn count(&mut self, team: usize, bucket: u32) {
        self.counters[team * self.layout.radix() + bucket as usize].fetch_add(1, Relaxed);
    }

    /// For each of this lane's own buckets, how many items of the tile it has.
    pub(crate) fn bucket_counts(&self) -> Items<u32> {
        let layout = self.layout;
        let mut counts = items![0u32; layout.own_buckets()];
        layout.for_own_buckets(&mut |own, bucket| {
            #[unroll]
            for team in 0..layout.teams {
                counts[own] += self.counters[team * layout.radix() + bucket];
            }
        });
        counts
    }

    /// Turns the counts into ranks, and gives the first rank of each of this lane's own buckets.
    ///
    /// The prefix sum in it has barriers, which all come before it changes a counter.
    pub(crate) fn scan(&mut self, bucket_counts: &[u32]) -> Items<u32> {
        let layout = self.layout;
        let first_ranks = sums_below(bucket_counts);
        layout.for_own_buckets(&mut |own, bucket| {
            let mut rank = first_ranks[own];
            #[unroll]
            for team in 0..layout.teams {
                let counter = team * layout.radix() + bucket;
                let count = self.counters[counter];
                self.counters[counter] = rank;
                rank += count;
            }
        });
        first_ranks
    }

    /// The rank of this lane's item in its team's next round. The whole team calls it.
    pub(crate) fn next_rank(&mut self, bucket: u32) -> u32 {
        let layout = self.layout;
        let counter = layout.team() * layout.radix() + bucket as usize;
        let lane = layout.team_lane() as u32;
        let (earlier_peers, is_last_peer) = if layout.team_lanes == 1 {
            (0, true)
        } else if layout.team_lanes > 32 {
            place_among(peers_by_votes::<u64>(layout, bucket), lane)
        } else if layout.votes() {
            place_among(peers_by_votes::<u32>(layout, bucket), lane)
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

    /// As [`next_rank`](Self::next_rank), in any order among the team's items in that bucket. It
    /// is much cheaper.
    pub(crate) fn any_rank(&mut self, bucket: u32) -> u32 {
        let counter = self.layout.team() * self.layout.radix() + bucket as usize;
        self.counters[counter].fetch_add(1, Relaxed)
    }
}

/// For each of this lane's own buckets, the sum of the `counts` of all lower buckets in all lanes.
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

/// A bit for each lane of the team that has this lane's bucket.
#[device]
fn peers_by_votes<Mask: Integer>(#[host] layout: RankLayout, bucket: u32) -> Mask {
    let team = subgroup().split(layout.team_lanes);
    // On NVIDIA's GPUs, `match_any` of a byte is hand-written PTX, which is shorter than this loop.
    if is_nvidia() && (layout.bits == 7 || layout.bits == 8) {
        return team.match_any(bucket as u8) as Mask;
    }
    let mut others = Mask::ZERO;
    // Of the ways to write this, this one compiles to the fewest instructions.
    #[unroll]
    for bit in 0..layout.bits {
        let is_clear = bucket & 1 << bit == 0;
        let zeros = team.ballot(is_clear) as Mask;
        others |= select(is_clear, !zeros, zeros);
    }
    let all_lanes = !Mask::ZERO >> (Mask::BITS - team.width() as u32);
    !others & all_lanes
}

fn is_nvidia() -> bool {
    matches!(lang::target().architecture, Architecture::Nvidia { .. })
}
