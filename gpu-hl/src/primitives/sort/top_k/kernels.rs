//! Holding keys against the bound. Both are unsigned integers of `N` words, from the lowest.

use super::super::order::require_same_keys;
use super::RADIX;
use crate::lang::Reader;
use crate::prelude::*;

/// The digit under `mask` of a key whose `decided` bits are the bound's. Any other key gives one
/// that is not counted.
#[device]
pub(super) fn digit<const N: usize>(
    key: [u32; N],
    bound: &[u32],
    decided: [u32; N],
    mask: [u32; N],
    shift: u32,
) -> u32 {
    let mut difference = 0;
    let mut digit = 0;
    #[unroll]
    for word in 0..N {
        difference |= (key[word] ^ bound[word]) & decided[word];
        digit |= key[word] & mask[word];
    }
    select(difference == 0, digit >> shift, RADIX)
}

/// The sign of the key less the bound.
#[device]
pub(super) fn compare<const N: usize>(key: [u32; N], bound: &[u32]) -> i32 {
    let mut sign = 0;
    #[unroll]
    for word in 0..N {
        sign = select(
            key[word] == bound[word],
            sign,
            select(key[word] < bound[word], -1, 1),
        );
    }
    sign
}

/// Gives the bound the digit at which `wanted` keys are reached, or the greatest if there are not
/// so many. `below` counts the keys that are known to be less than the bound. One lane does it.
#[kernel]
pub(super) fn extend_bound(
    counts: Reader<u64>,
    wanted: u64,
    word: usize,
    shift: u32,
    bound: &mut [u32],
    below: &mut [u64],
) {
    let mut digit = 0u32;
    let mut passed = below[0];
    let mut reached = below[0];
    for value in 0..RADIX - 1 {
        reached += counts[value as usize];
        (digit, passed) = select(reached < wanted, (value + 1, reached), (digit, passed));
    }
    bound[word] |= digit << shift;
    below[0] = passed;
}

/// Writes how many keys are `chosen`, given how many are less than the bound and how many equal it.
/// One lane does it.
#[kernel]
pub(super) fn count_chosen(
    rows: Reader<usize>,
    wanted: u64,
    lessers: &[u64],
    equals: &[u64],
    chosen: &mut [u64],
) {
    let count = wanted.min(rows.len() as u64);
    // The last chosen key equals the bound, unless the partition saw other keys than the histograms
    // did.
    require_same_keys((lessers[0] <= count) & (count <= lessers[0] + equals[0]));
    chosen[0] = (lessers[0] + equals[0]).min(count);
}
