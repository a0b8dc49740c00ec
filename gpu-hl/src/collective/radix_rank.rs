//! Where each item goes when a tile is sorted by one digit.
//!
//! A [`Ranker`] does the work, with a subgroup for each team. This gives it a tile of any
//! arrangement.

use super::tile::{known_lanes, width};
use super::{RankLayout, Ranker, Tile};
use crate::lang::{self, Items, Slice, Val, barrier, device, local_index, subgroup};

/// What [`radix_rank`](super::group::radix_rank) gives a lane.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Ranks {
    /// For each of its valid items, the position in the sorted tile.
    pub ranks: Items<u32>,
    /// For each of its [digits](super::group::radix_digits), how many items have it.
    pub counts: Items<u32>,
    /// For each of its digits, how many items have a lesser one.
    pub starts: Items<u32>,
}

/// How a tile is cut into the stretches of teams.
#[derive(Clone, Copy)]
struct TeamStretches {
    layout: RankLayout,
    /// The positions of one.
    len: usize,
    /// Whether each subgroup holds its stretch, in rows. Otherwise the digits and the ranks pass
    /// through memory, and only some subgroups rank them: counters for each of many narrow
    /// subgroups would not fit.
    is_direct: bool,
}

impl TeamStretches {
    #[track_caller]
    fn new(tile: Tile, bits: Val<u32>) -> Self {
        if tile.is_within() {
            lang::refuse("a radix rank needs a tile of the whole group");
        }
        let bits = known_bits(bits);
        let width = width(subgroup());
        let is_direct = width >= 16 && tile.is_arranged_as(Tile::subgroup_striped(tile.items()));
        let teams = known_lanes().div_ceil(if is_direct { width } else { width.max(32) });
        Self {
            layout: RankLayout {
                bits,
                teams,
                team_lanes: width,
            },
            len: tile.len().div_ceil(teams).next_multiple_of(width),
            is_direct,
        }
    }

    /// The counters, and after them any digits that pass through memory.
    fn scratch_len(self) -> usize {
        let digits = if self.is_direct {
            0
        } else {
            self.layout.teams * self.len
        };
        self.layout.counters() + digits
    }

    #[track_caller]
    fn region(self, tile: Tile, scratch: &Slice<u32>) -> Slice<u32> {
        tile.region(scratch, self.scratch_len())
    }
}

#[track_caller]
fn known_bits(bits: Val<u32>) -> u32 {
    bits.known()
        .filter(|bits| (1..=12).contains(bits))
        .unwrap_or_else(|| {
            lang::refuse(
                "a digit has 1 to 12 bits, a number that is known when the kernel is built",
            );
            1
        })
}

/// The length of the scratch memory of [`radix_rank`].
#[track_caller]
pub fn radix_rank_scratch(tile: Tile, bits: Val<u32>) -> Val<usize> {
    TeamStretches::new(tile, bits).scratch_len().into()
}

/// Which lanes [`radix_rank`] tells about which digits of so many `bits`: a blocked tile whose
/// positions are the digits.
#[track_caller]
pub fn radix_digits(bits: Val<u32>) -> Tile {
    let layout = RankLayout {
        bits: known_bits(bits),
        ..RankLayout::default()
    };
    Tile::blocked(layout.own_buckets().into()).valid(layout.radix().into())
}

/// Ranks the valid items by the low `bits` of their `digits`. Items with one digit keep their
/// order.
///
/// It is fastest for a subgroup-striped tile and 8 bits. It then has five barriers, and otherwise
/// up to eight.
#[device]
#[track_caller]
pub fn radix_rank(
    #[host] tile: Tile,
    digits: &[u32],
    bits: u32,
    scratch: &mut [u32],
) -> host!(Ranks) {
    radix_rank_with(tile, digits, bits, scratch, |_| {})
}

/// As [`radix_rank`], and every lane calls `counted` with its [`counts`](Ranks::counts) as soon as
/// they are known.
///
/// That is before most of the work, so other groups that look back at them wait less.
#[device]
#[track_caller]
pub fn radix_rank_with(
    #[host] tile: Tile,
    digits: &[u32],
    bits: u32,
    scratch: &mut [u32],
    counted: impl FnOnce(&[u32]),
) -> host!(Ranks) {
    tile.expect(digits);
    let stretches = TeamStretches::new(tile, bits);
    let layout = stretches.layout;
    let mut scratch = stretches.region(tile, scratch);
    let mut ranker = Ranker::new(layout, &mut scratch);
    let digits = Items::from_fn(tile.items, |item| {
        digits[item] & (layout.radix() - 1) as u32
    });

    if stretches.is_direct {
        ranker.reset();
    } else {
        for counter in (local_index()..layout.counters()).step_by(known_lanes()) {
            scratch[counter] = 0;
        }
        barrier();
    }
    #[unroll]
    for item in 0..tile.items {
        let position = tile.position(item);
        if tile.has(item) {
            let team = if stretches.is_direct {
                layout.team()
            } else {
                position / stretches.len
            };
            ranker.count(team, digits[item]);
        }
        if !stretches.is_direct {
            scratch[layout.counters() + position] = digits[item];
        }
    }
    barrier();

    let counts = ranker.bucket_counts();
    counted(&counts);
    let starts = ranker.scan(&counts);
    barrier();

    // Padding comes last, so what it adds to a counter harms no valid item.
    let ranks = if stretches.is_direct {
        Items::from_fn(tile.items, |item| ranker.next_rank(digits[item]))
    } else {
        rank_in_memory(stretches, tile, &mut ranker, &mut scratch)
    };
    barrier();
    // With this range, what is indexed by a rank needs no check.
    let ranks = Items::from_fn(tile.items, |item| ranks[item].min(tile.size() as u32 - 1));
    host!(Ranks {
        ranks,
        counts,
        starts
    })
}

/// The first subgroups replace the digits in memory by their ranks.
#[device]
fn rank_in_memory(
    #[host] stretches: TeamStretches,
    #[host] tile: Tile,
    ranker: &mut Ranker<'_>,
    scratch: &mut [u32],
) -> Items<u32> {
    let layout = stretches.layout;
    let part = subgroup();
    if part.id() < layout.teams {
        for row in 0..stretches.len / part.width() {
            let first = part.id() * stretches.len + row * part.width();
            if first < tile.size() {
                let slot = layout.counters() + first + part.lane();
                let digit = scratch[slot] & (layout.radix() - 1) as u32;
                scratch[slot] = ranker.next_rank(digit);
            }
        }
    }
    barrier();
    Items::from_fn(tile.items, |item| {
        scratch[layout.counters() + tile.position(item)]
    })
}
