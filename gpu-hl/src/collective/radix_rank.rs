//! Where each item goes when a tile is sorted by one digit, after Adinets and Merrill, "Onesweep".
//!
//! The tile is cut into stretches, each with a counter for every digit. The counts are scanned, so
//! that a counter tells where its stretch's first item with that digit goes. A subgroup then takes
//! each stretch a row at a time: the lanes that have one digit find each other, and one of them
//! advances the counter for all.

use super::Tile;
use super::scan::exclusive_sum;
use super::tile::{known_lanes, width};
use crate::lang::Ordering::Relaxed;
use crate::lang::{
    self, Architecture, Integer, Items, Val, barrier, device, local_index, select, subgroup,
};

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

#[derive(Clone, Copy)]
struct Plan {
    bits: u32,
    digits: usize,
    stretches: usize,
    stretch_len: usize,
    /// Whether each subgroup holds a stretch, in rows. Otherwise the digits and the ranks pass
    /// through memory, and only some subgroups rank them: counters for each of many narrow
    /// subgroups would not fit.
    is_direct: bool,
}

impl Plan {
    #[track_caller]
    fn new(tile: Tile, bits: Val<u32>) -> Self {
        if tile.is_within() {
            lang::refuse("a radix rank needs a tile of the whole group");
        }
        let bits = known_bits(bits);
        let width = width(subgroup());
        let is_direct = width >= 16 && tile.is_arranged_as(Tile::subgroup_striped(tile.items()));
        let stretches = known_lanes().div_ceil(if is_direct { width } else { width.max(32) });
        let stretch_len = tile.len().div_ceil(stretches).next_multiple_of(width);
        Self {
            bits,
            digits: 1 << bits,
            stretches,
            stretch_len,
            is_direct,
        }
    }

    fn counters(self) -> usize {
        self.stretches * self.digits
    }

    fn scratch_len(self) -> usize {
        self.counters()
            + if self.is_direct {
                0
            } else {
                self.stretches * self.stretch_len
            }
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
    Plan::new(tile, bits).scratch_len().into()
}

/// Which lanes [`radix_rank`] tells about which digits of so many `bits`: a blocked tile whose
/// positions are the digits.
#[track_caller]
pub fn radix_digits(bits: Val<u32>) -> Tile {
    let digits = 1usize << known_bits(bits);
    Tile::blocked(digits.div_ceil(known_lanes()).next_power_of_two().into()).valid(digits.into())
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
    let plan = Plan::new(tile, bits);
    let mut scratch = host!(tile.region(scratch, plan.scratch_len()));
    let digits = Items::from_fn(tile.items, |item| digits[item] & (plan.digits - 1) as u32);
    count(plan, tile, &digits, &mut scratch);
    barrier();

    let own = radix_digits(bits);
    let row = |stretch: usize| stretch * (plan.digits / own.items) + local_index();
    let has_digits = local_index() < plan.digits / own.items;
    let mut counts = items![0u32; own.items];
    if has_digits {
        #[unroll]
        for stretch in 0..plan.stretches {
            let more = scratch.chunk(row(stretch), own.items).to_items();
            counts = Items::from_fn(own.items, |digit| counts[digit] + more[digit]);
        }
    }
    let counts = counts;
    counted(&counts);
    let starts = starts(&counts);
    if has_digits {
        let mut next = starts;
        #[unroll]
        for stretch in 0..plan.stretches {
            let mut counters = scratch.chunk(row(stretch), own.items);
            let more = counters.to_items();
            counters.copy_from_slice(&next);
            next = Items::from_fn(own.items, |digit| next[digit] + more[digit]);
        }
    }
    barrier();

    let ranks = if plan.is_direct {
        Items::from_fn(tile.items, |item| {
            rank_row(plan, digits[item], &mut scratch)
        })
    } else {
        rank_in_memory(plan, tile, &mut scratch)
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

/// Counts each stretch's digits.
#[device]
fn count(#[host] plan: Plan, #[host] tile: Tile, digits: &[u32], scratch: &mut [u32]) {
    let part = subgroup();
    if plan.is_direct {
        let mut counters = scratch.chunk(part.id(), plan.digits);
        let len = (plan.digits / part.width()).clamp(1, 4);
        let zeros = items![0u32; len];
        #[unroll]
        for turn in 0..(plan.digits / len).div_ceil(part.width()) {
            let chunk = turn * part.width() + part.lane();
            if chunk < plan.digits / len {
                counters.chunk(chunk, len).copy_from_slice(&zeros);
            }
        }
        part.barrier();
    } else {
        for counter in (local_index()..plan.counters()).step_by(known_lanes()) {
            scratch[counter] = 0;
        }
        barrier();
    }
    #[unroll]
    for item in 0..tile.items {
        if tile.has(item) {
            let stretch = if plan.is_direct {
                part.id()
            } else {
                tile.position(item) / plan.stretch_len
            };
            scratch[stretch * plan.digits + digits[item] as usize].fetch_add(1, Relaxed);
        }
        if !plan.is_direct {
            scratch[plan.counters() + tile.position(item)] = digits[item];
        }
    }
}

/// The sums of the counts before each of this lane's.
#[device]
fn starts(counts: &[u32]) -> Items<u32> {
    let mut sum = 0;
    let within = Items::from_fn(counts.len(), |digit| {
        sum += counts[digit];
        sum - counts[digit]
    });
    let (before, _) = exclusive_sum(sum);
    Items::from_fn(counts.len(), |digit| before + within[digit])
}

/// The first subgroups replace the digits in memory by their ranks.
#[device]
fn rank_in_memory(#[host] plan: Plan, #[host] tile: Tile, scratch: &mut [u32]) -> Items<u32> {
    let part = subgroup();
    if part.id() < plan.stretches {
        for row in 0..plan.stretch_len / part.width() {
            let first = part.id() * plan.stretch_len + row * part.width();
            if first < tile.size() {
                let slot = plan.counters() + first + part.lane();
                let digit = scratch[slot] & (plan.digits - 1) as u32;
                scratch[slot] = rank_row(plan, digit, scratch);
            }
        }
    }
    barrier();
    Items::from_fn(tile.items, |item| {
        scratch[plan.counters() + tile.position(item)]
    })
}

/// Ranks the next row of this subgroup's stretch. Padding comes last, so what it adds to a counter
/// harms no valid item.
#[device]
fn rank_row(#[host] plan: Plan, digit: u32, counters: &mut [u32]) -> u32 {
    let part = subgroup();
    let counter = part.id() * plan.digits + digit as usize;
    if part.width() == 1 {
        let rank = counters[counter];
        counters[counter] = rank + 1;
        return rank;
    }
    let (through, last) = if part.width() <= 32 {
        peers::<u32>(digit, plan.bits)
    } else {
        peers::<u64>(digit, plan.bits)
    };
    let first = if part.lane() as u32 == last {
        counters[counter].fetch_add(through, Relaxed)
    } else {
        0
    };
    let rank = part.shuffle(first, last) + through - 1;
    part.barrier();
    rank
}

/// Of the lanes that have this lane's digit: how many there are up to this one, and which is the
/// last.
#[device]
fn peers<Mask: Integer>(digit: u32, bits: u32) -> (u32, u32) {
    let part = subgroup();
    // On NVIDIA's GPUs, matching a byte is eight ballots in the fewest instructions.
    let is_nvidia = host!(lang::target().architecture != Architecture::Other);
    let peers = if is_nvidia && (bits == 7 || bits == 8) {
        part.match_any(digit as u8) as Mask
    } else {
        by_ballots::<Mask>(digit, bits)
    };
    let through = ((2 as Mask) << part.lane()) - Mask::ONE;
    (
        (peers & through).count_ones(),
        Mask::BITS - 1 - peers.leading_zeros(),
    )
}

/// The lanes that have this lane's digit.
#[device]
fn by_ballots<Mask: Integer>(digit: u32, bits: u32) -> Mask {
    let part = subgroup();
    let mut others = Mask::ZERO;
    // Of the ways to say this, NVIDIA's compiler makes the least of this one.
    #[unroll]
    for bit in 0..bits {
        let is_clear = digit & 1 << bit == 0;
        let zeros = part.ballot(is_clear) as Mask;
        others |= select(is_clear, !zeros, zeros);
    }
    !others & !Mask::ZERO >> (Mask::BITS - part.width() as u32)
}
