//! Sorts by a key on a processor, where each group is one lane and works through a long run.
//!
//! One lane sorts a whole range of rows, which is quick while that fits its core's caches
//! ([`lane`]). A short table is one such range, and so is each segment. A long table is first cut
//! into ranges by a stable [`partition`] into buckets. Short segments of plain numbers go to a
//! sorting [`network`] first.
//!
//! The kernels take keys of up to 64 bits. A wider key is sorted by each 64 of its bits in turn,
//! from the lowest, which gives its order because each sort is stable.

mod lane;
mod network;
mod partition;
pub(super) mod top_k;

use self::lane::LaneSorter;
use super::order::{SortKey, Words};
use super::table::{Columns, RowType, Spare, Table};
use crate::Result;
use crate::collective::Rows;
use crate::lang::Reader;
use crate::lang::dynamic::{Key, Value};
use crate::lazy::Lazy;
use crate::prelude::*;

/// The most rows that are sorted in one launch, by one lane.
const SHORT: usize = 1 << 14;
/// The fewest rows that are worth a group of their own.
const ROWS_PER_GROUP: usize = 1 << 12;
/// The most groups that share some ranges. There are many, since ranges may differ in length.
const MOST_GROUPS: usize = 1 << 10;

/// All that is fixed when the kernels are built.
#[derive(Clone, Copy, Debug, Default, Hash)]
struct Config {
    row: RowType,
    /// The lower of the two words of the key that are sorted by.
    low_word: usize,
    /// As [`SortKey::is_trusted`].
    is_trusted: bool,
}

impl Config {
    /// One for each 64 bits of `key`, from the lowest.
    fn all(row: RowType, key: &SortKey<'_>) -> impl Iterator<Item = Self> {
        (0..key.bits.div_ceil(64) as usize).map(move |part| Self {
            row,
            low_word: 2 * part,
            is_trusted: key.is_trusted,
        })
    }

    /// The bits of a key that are sorted by.
    #[device]
    fn part(self, key: Words) -> u64 {
        (key[self.low_word + 1] as u64) << 32 | key[self.low_word] as u64
    }
}

/// Sorts all rows of `table` by `key`.
pub(super) fn sort(stream: &Stream, table: &mut Table<'_>, key: &SortKey<'_>) -> Result<()> {
    let capacity = table.capacity()?;
    if capacity < 2 {
        return Ok(());
    }
    let mut spare = Spare::new(stream, table.row, capacity)?;
    let mut spare = columns_of(&mut spare, key);
    let rows = &table.positions;
    let home = &mut table.columns;
    for config in Config::all(table.row, key) {
        if capacity <= SHORT {
            let arguments = (&key.words, rows, &mut *home, &mut spare);
            sort_all::launch(stream, LaunchConfig::grid(1), config, arguments)?;
            continue;
        }
        let buckets = partition::launch(stream, config, key, rows, home, &mut spare)?;
        let grid = LaunchConfig::grid(buckets.groups);
        let arguments = (&key.words, buckets.ranges(), true, &mut *home, &mut spare);
        sort_ranges::launch(stream, grid, config, arguments)?;
    }
    Ok(())
}

/// Sorts each of `segments`, which lie within the rows and apart.
pub(super) fn sort_segments(
    stream: &Stream,
    table: &mut Table<'_>,
    segments: Lazy<'_, (u64, u64)>,
    key: &SortKey<'_>,
) -> Result<()> {
    let capacity = table.capacity()?;
    let groups = capacity.div_ceil(ROWS_PER_GROUP).min(MOST_GROUPS);
    let grid = LaunchConfig::grid(groups.min(segments.capacity()?));
    let are_sorted;
    let segments = if network::suits(stream, table.row, key) {
        are_sorted = network::sort(stream, table, &segments, key, groups)?;
        let unsorted = op!(|(number, range): (usize, (u64, u64))| select(
            are_sorted[number] == 0,
            range,
            (0, 0)
        ));
        segments.enumerate().map(unsorted)
    } else {
        segments
    };
    let mut spare = Spare::new(stream, table.row, capacity)?;
    let mut spare = columns_of(&mut spare, key);
    for config in Config::all(table.row, key) {
        let arguments = (&key.words, &segments, false, &mut table.columns, &mut spare);
        sort_ranges::launch(stream, grid, config, arguments)?;
    }
    Ok(())
}

fn columns_of<'a>(spare: &'a mut Spare, key: &SortKey<'_>) -> Columns<'a> {
    if key.is_trusted {
        // SAFETY: since each count and its scatter agree on the keys, a scatter writes each row of
        // its range, and no other row is read.
        unsafe { spare.uncleared() }
    } else {
        spare.columns()
    }
}

#[kernel(types = config.row.types(), group = 1)]
fn sort_all(
    #[host] config: Config,
    words: impl Fn(Key) -> Words,
    rows: Reader<usize>,
    home: Rows<'_, Key, Value>,
    spare: Rows<'_, Key, Value>,
) {
    let mut sorter = LaneSorter::new(config, home, spare);
    sorter.sort(0, rows.len(), 0, &|item| config.part(words(item)));
}

/// Each group sorts an equal number of `ranges`, and leaves them in `home`.
#[kernel(types = config.row.types(), group = 1)]
fn sort_ranges(
    #[host] config: Config,
    words: impl Fn(Key) -> Words,
    ranges: Reader<(u64, u64)>,
    starts_in_spare: bool,
    mut home: Rows<'_, Key, Value>,
    spare: Rows<'_, Key, Value>,
) {
    let mut sorter = LaneSorter::new(config, home, spare);
    let share = ranges.len().div_ceil(group_count());
    let first = group_id() * share;
    // The spare rows of the longest range so far serve all shorter ones, and stay in the cache.
    let mut scratch_start = 0usize;
    let mut scratch_len = 0usize;
    for number in first..ranges.len().min(first + share) {
        let (start, end) = ranges[number];
        let (start, end) = (start as usize, end as usize);
        if start == end {
            continue;
        }
        if starts_in_spare {
            for position in start..end {
                home.set(position, spare.row(position));
            }
        }
        if end - start > scratch_len {
            scratch_start = start;
            scratch_len = end - start;
        }
        sorter.sort(start, end, scratch_start, &|item| config.part(words(item)));
    }
}
