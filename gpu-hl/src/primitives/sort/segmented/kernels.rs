//! Listing segments by their length, and sorting those that fit a group.

use super::super::merge::{MergeConfig, MergeTile};
use super::lists::{Classes, ListMemory, ListStarts, Listing, entry, list_start, parts};
use super::{IS_REFUSED, NARROW};
use crate::collective::Rows;
use crate::lang::Reader;
use crate::lang::dynamic::{Key, Value};
use crate::prelude::*;

/// Sorts a segment with each `2^class` lanes, which all give its `entry`.
#[device]
fn sort_batch(
    #[host] config: MergeConfig,
    tile: &mut MergeTile<'_>,
    rows: Rows<'_, Key, Value>,
    is_narrow: bool,
    class: u32,
    segment: u64,
    less: &dyn Fn(Key, Key) -> bool,
) {
    let items = config.policy.items as u32;
    let (start, len) = parts(segment);
    let before = (local_index() as u32 & ((1 << class) - 1)) * items;
    // Neighbouring lanes move neighbouring slots, so each tells the others where its own lie.
    let mut shares = Shared::<[u64]>::with_len(config.policy.group);
    shares[local_index()] = entry(start + before as usize, len.max(before) - before);
    barrier();
    let place = |slot: u32| {
        let (start, len) = parts(shares[(slot / items).min(config.policy.group as u32 - 1)]);
        let start = if is_narrow { start & NARROW } else { start };
        (start + (slot % items) as usize, slot % items < len)
    };
    tile.load(rows, &place);
    tile.sort(class, len, less);
    tile.store(rows, &place, rows, &place);
}

/// Each lane sorts a segment that fits its slots, or lists a longer one.
#[kernel(types = config.types(), group = config.policy.group, groups_per_unit = config.policy.groups_per_unit)]
pub(super) fn sort_short(
    #[host] config: MergeConfig,
    #[host] is_narrow: bool,
    #[host] classes: Classes,
    less: impl Fn(Key, Key) -> bool,
    segments: Reader<(u64, u64)>,
    rows: Reader<usize>,
    lists: ListMemory<'_>,
    table: Rows<'_, Key, Value>,
) {
    let mut tile = MergeTile::new(config);
    let mut listing = Listing::new(classes, lists);
    let (start, end) = if global_id() < segments.len() {
        segments[global_id()]
    } else {
        (0, 0)
    };
    let is_sound = (lists.tally[IS_REFUSED] == 0) & (start <= end) & (end <= rows.len() as u64);
    let len = select(is_sound, (end - start) as usize, 0);
    let is_listed = len > config.policy.items;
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
    sort_batch(config, &mut tile, table, is_narrow, 0, own, &less);
}

/// The groups take turns with batches of listed segments, from the longest class.
#[kernel(types = config.types(), group = config.policy.group, groups_per_unit = config.policy.groups_per_unit)]
pub(super) fn sort_listed(
    #[host] config: MergeConfig,
    #[host] is_narrow: bool,
    less: impl Fn(Key, Key) -> bool,
    list_starts: ListStarts,
    tally: &[u32],
    entries: &[u64],
    table: Rows<'_, Key, Value>,
) {
    let mut tile = MergeTile::new(config);

    let classes = config.policy.group.trailing_zeros();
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
            entries[list_start(list_starts, class) + number as u64]
        } else {
            0
        };
        sort_batch(config, &mut tile, table, is_narrow, class, segment, &less);
        barrier();
        batch += group_count() as u32;
    }
}
