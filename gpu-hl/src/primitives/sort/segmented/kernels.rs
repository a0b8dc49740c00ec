//! Listing segments by their length, and sorting those that fit a group.

use super::super::merge::{Stage, Staging};
use super::super::radix::Piece;
use super::super::rows::Rows;
use super::{IS_REFUSED, LONG, Lists, NARROW, PIECES};
use crate::lang::Ordering::Relaxed;
use crate::lang::Reader;
use crate::prelude::*;

/// The bits of an entry that hold a length. Above them is a position.
const LEN_BITS: u32 = 16;

#[device]
fn entry(start: usize, len: u32) -> u64 {
    (start as u64) << LEN_BITS | len as u64
}

#[device]
fn parts(entry: u64) -> (usize, u32) {
    ((entry >> LEN_BITS) as usize, entry as u32 & ((1 << LEN_BITS) - 1))
}

/// Sorts a segment with each `2^class` lanes, which all give its `entry`.
#[device]
fn sort_batch<K: Data, V: Data>(
    #[host] staging: Staging,
    #[host] stage: Stage<K, V>,
    #[host] rows: Rows<K, V>,
    is_narrow: bool,
    class: u32,
    segment: u64,
    less: impl Fn(K, K) -> bool,
) {
    let (items, (start, len)) = (staging.policy.items as u32, parts(segment));
    let before = (local_index() as u32 & ((1 << class) - 1)) * items;
    // Neighbouring lanes move neighbouring slots, so each tells the others where its own lie.
    let mut shares = Shared::<[u64]>::with_len(staging.policy.group);
    shares[local_index()] = entry(start + before as usize, len.max(before) - before);
    barrier();
    let place = |slot: u32| {
        let (start, len) = parts(shares[(slot / items).min(staging.policy.group as u32 - 1)]);
        let start = if is_narrow { start & NARROW } else { start };
        (start + (slot % items) as usize, slot % items < len)
    };
    stage.fill(rows, &place);
    stage.sort(class, len, less);
    stage.drain(rows, &place, rows, &place);
}

/// Each lane sorts a segment of class 0, or lists one of another of the `classes`, or the pieces of a longer one.
#[kernel]
pub(super) fn sort_short<K: Storable, V: Storable>(
    #[host] staging: Staging,
    #[host] is_narrow: bool,
    #[host] classes: usize,
    less: impl Fn(K, K) -> bool,
    segments: Reader<(u64, u64)>,
    rows: Reader<usize>,
    list_starts: Lists,
    piece_len: usize,
    tally: &mut [u32],
    lists: &mut [u64],
    pieces: &mut [Piece],
    keys: &mut [K],
    values: &mut [V],
) {
    let stage = Stage::<K, V>::new(staging);
    let items = staging.policy.items;
    let (start, end) = if global_id() < segments.len() { segments[global_id()] } else { (0, 0) };
    let is_sound = (tally[IS_REFUSED] == 0) & (start <= end) & (end <= rows.len() as u64);
    let len = select(is_sound, (end - start) as usize, 0);
    let lanes = (len.min(items << (classes + 1)).max(1) as u32).div_ceil(items as u32);
    let class = (32 - (lanes - 1).leading_zeros()) as usize;

    if class > classes {
        let count = len.div_ceil(piece_len) as u32;
        let (segment, first) = (tally[LONG].fetch_add(1, Relaxed), tally[PIECES].fetch_add(count, Relaxed));
        for number in first..first + count {
            pieces[number] = Piece { start, end, first, segment };
        }
    }
    let mut counts = Shared::<[u32; PIECES]>::new();
    let mut firsts = Shared::<[u64; PIECES]>::new();
    let is_listed = (class > 0) & (class <= classes);
    let rank = if is_listed { counts[class].fetch_add(1, Relaxed) } else { 0 };
    barrier();
    for class in (local_index() + 1..classes + 1).step_by(staging.policy.group) {
        if counts[class] > 0 {
            firsts[class] =
                list_start(list_starts, class as u32) + tally[class].fetch_add(counts[class], Relaxed) as u64;
        }
    }
    barrier();
    if is_listed {
        lists[firsts[class] + rank as u64] = entry(start as usize, len as u32);
    }

    let own = entry(start as usize, select((class == 0) & (len > 1), len as u32, 0));
    sort_batch(staging, stage, Rows::new(keys, values, staging.pairs), is_narrow, 0, own, &less);
}

/// Indexing would move the array out of the kernel's parameters.
#[device]
fn list_start(starts: Lists, class: u32) -> u64 {
    let mut start = 0u64;
    #[unroll]
    for i in 1..PIECES {
        start = select(class as usize == i + 1, starts[i], start);
    }
    start
}

/// The groups take turns with batches of listed segments, from the longest class.
#[kernel]
pub(super) fn sort_listed<K: Storable, V: Storable>(
    #[host] staging: Staging,
    #[host] is_narrow: bool,
    less: impl Fn(K, K) -> bool,
    list_starts: Lists,
    tally: &[u32],
    lists: &[u64],
    keys: &mut [K],
    values: &mut [V],
) {
    let stage = Stage::<K, V>::new(staging);
    let rows = Rows::new(keys, values, staging.pairs);
    let classes = staging.policy.group.trailing_zeros();
    let (mut class, mut batch) = (classes, group_id() as u32);
    while class > 0 {
        let (count, shift) = (tally[class], classes - class);
        let batches = (count + (1 << shift) - 1) >> shift;
        if batch >= batches {
            (class, batch) = (class - 1, batch - batches);
            continue;
        }
        let number = (batch << shift) + (local_index() as u32 >> class);
        let segment = if number < count { lists[list_start(list_starts, class) + number as u64] } else { 0 };
        sort_batch(staging, stage, rows, is_narrow, class, segment, &less);
        barrier();
        batch += group_count() as u32;
    }
}
