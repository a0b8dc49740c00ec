//! Listing segments by their length, and sorting those that fit a group.

use super::super::merge::{Stage, Staging};
use super::super::radix::Piece;
use super::super::rows::Rows;
use super::bins::{Classes, Listing, Lists, entry, list_start, parts};
use super::{IS_REFUSED, NARROW};
use crate::lang::Reader;
use crate::prelude::*;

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
    let items = staging.policy.items as u32;
    let (start, len) = parts(segment);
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

/// Each lane sorts a segment that fits its slots, or lists a longer one.
#[kernel]
pub(super) fn sort_short<K: Storable, V: Storable>(
    #[host] staging: Staging,
    #[host] is_narrow: bool,
    #[host] classes: Classes,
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
    let listing = Listing::new(classes, list_starts, piece_len, tally, lists, pieces);
    let (start, end) = if global_id() < segments.len() {
        segments[global_id()]
    } else {
        (0, 0)
    };
    let is_sound = (tally[IS_REFUSED] == 0) & (start <= end) & (end <= rows.len() as u64);
    let len = select(is_sound, (end - start) as usize, 0);
    let is_listed = len > staging.policy.items;
    if is_listed {
        listing.announce(len);
    }
    listing.reserve();
    if is_listed {
        listing.add(start as usize, len);
    }
    let own = entry(
        start as usize,
        select(!is_listed & (len > 1), len as u32, 0),
    );
    sort_batch(
        staging,
        stage,
        Rows::new(keys, values, staging.pairs),
        is_narrow,
        0,
        own,
        &less,
    );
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
    let mut class = classes;
    let mut batch = group_id() as u32;
    while class > 0 {
        let count = tally[class];
        let shift = classes - class;
        let batches = (count + (1 << shift) - 1) >> shift;
        if batch >= batches {
            (class, batch) = (class - 1, batch - batches);
            continue;
        }
        let number = (batch << shift) + (local_index() as u32 >> class);
        let segment = if number < count {
            lists[list_start(list_starts, class) + number as u64]
        } else {
            0
        };
        sort_batch(staging, stage, rows, is_narrow, class, segment, &less);
        barrier();
        batch += group_count() as u32;
    }
}
