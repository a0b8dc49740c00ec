//! Short segments of plain numbers, sorted side by side in vector registers.
//!
//! A group takes a *batch* of segments, one for each lane. All lanes run the same sorting network
//! on their keys, so each comparison is a minimum and a maximum of vectors. It is Batcher's merge
//! exchange, which suits any length (Knuth, "The Art of Computer Programming", 5.2.2).
//!
//! A network is not stable, and this one moves only keys. That shows in nothing but NaNs, so a
//! segment that has one is left as it is.

use super::super::order::{SortKey, Words};
use super::super::table::{RowType, Table};
use crate::Result;
use crate::collective::Rows;
use crate::lang::Reader;
use crate::lang::dynamic::{Key, Value};
use crate::lazy::Lazy;
use crate::prelude::*;

const LANES: usize = 8;
/// The longest segment. The keys of a batch then fit the first-level cache.
const MOST_ROWS: usize = 1 << 10;

/// Whether it can sort such rows on this stream's device.
pub(super) fn suits(stream: &Stream, row: RowType, key: &SortKey<'_>) -> bool {
    let target = stream.device().target();
    let has_room = target.max_shared_bytes as usize >= MOST_ROWS * LANES * size_of::<u32>();
    let is_plain = key.is_whole_item && key.bits <= 32 && !row.has_values();
    is_plain && has_room
}

/// Sorts those of `segments` that it is quick for. Gives a 1 for each of those, and else a 0.
pub(super) fn sort(
    stream: &Stream,
    table: &mut Table<'_>,
    segments: &Lazy<'_, (u64, u64)>,
    key: &SortKey<'_>,
    groups: usize,
) -> Result<Buffer<u8>> {
    let count = segments.capacity()?;
    let mut are_sorted = stream.zeros(count)?;
    let grid = LaunchConfig::grid(groups.min(count.div_ceil(LANES)));
    let arguments = (
        &key.words,
        key.inverse(),
        segments,
        &mut table.columns,
        &mut are_sorted,
    );
    sort_batches::launch(stream, grid, table.row, key.of_nan(), arguments)?;
    Ok(are_sorted)
}

/// Sorts this lane's column of `keys`, which has `len` rows.
#[device(only)]
fn merge_exchange(keys: &mut [u32], len: u32) {
    let top = 1u32 << (31 - (len - 1).leading_zeros());
    // After the stages of one `bit`, keys that are `bit` apart are in order.
    let mut bit = top;
    while bit > 0 {
        let mut span = top;
        let mut distance = bit;
        let mut offset = 0u32;
        loop {
            // It runs through the numbers in which `bit` is clear.
            let mut row = 0u32;
            while row + offset + distance < len {
                let low = slot(row + offset);
                let high = slot(row + offset + distance);
                let (x, y) = (keys[low], keys[high]);
                keys[low] = x.min(y);
                keys[high] = x.max(y);
                row = (row + bit + 1) & !bit;
            }
            if span == bit {
                break;
            }
            distance = span - bit;
            offset = bit;
            span /= 2;
        }
        bit /= 2;
    }
}

/// Where this lane keeps its key number `row`. The remainder only spares a check.
#[device(only)]
fn slot(row: u32) -> usize {
    row as usize % MOST_ROWS * LANES + local_index()
}

#[kernel(types = row.types(), group = LANES)]
fn sort_batches(
    #[host] row: RowType,
    #[host] key_of_nan: Option<u32>,
    words: impl Fn(Key) -> Words,
    item_of: impl Fn(u32) -> Key,
    segments: Reader<(u64, u64)>,
    mut rows: Rows<'_, Key, Value>,
    are_sorted: &mut [u8],
) {
    let mut keys = Shared::<[u32]>::with_len(MOST_ROWS * LANES);
    let share = segments.len().div_ceil(LANES).div_ceil(group_count());
    for batch in group_id() * share..(group_id() + 1) * share {
        let first = batch * LANES;
        let mut longest = 0u64;
        let mut total = 0u64;
        for number in first..segments.len().min(first + LANES) {
            let (start, end) = segments[number];
            longest = longest.max(end - start);
            total += end - start;
        }
        // Each lane does the work of the longest, so enough of that must be of use.
        if longest < 2 || longest > MOST_ROWS as u64 || 3 * total < longest * LANES as u64 {
            continue;
        }
        let own = first + local_index();
        let (start, end) = segments[own.min(segments.len() - 1)];
        let len = select(own < segments.len(), (end - start) as u32, 0);

        let mut has_nan = false;
        for number in 0..longest as u32 {
            // Shorter segments are padded with the greatest key.
            let mut key = u32::MAX;
            if number < len {
                key = words(rows.key(start as usize + number as usize))[0];
                #[specialize]
                if let Some(nan) = key_of_nan {
                    has_nan |= key == nan;
                }
            }
            keys[slot(number)] = key;
        }
        merge_exchange(&mut keys, longest as u32);
        if len > 0 && !has_nan {
            for number in 0..longest as u32 {
                if number < len {
                    rows.keys[start as usize + number as usize] = item_of(keys[slot(number)]);
                }
            }
            are_sorted[own] = 1;
        }
    }
}
