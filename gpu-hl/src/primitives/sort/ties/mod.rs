//! Sorting many wide numbers by their highest digits, and then breaking the ties.
//!
//! A few digits tell most keys apart, so the sweeps of the others are spared. One pass marks where
//! each run of tied keys starts, and where a key is less than the one before. A scan of those marks
//! finds the runs that are out of order, however long they are, and they are sorted as segments.

mod kernels;

use super::order::SortKey;
use super::policy::{MergePolicy, TEAM, light_group};
use super::radix::{self, RadixConfig};
use super::segmented::{self, SegmentLists};
use super::table::Table;
use crate::lang::op;
use crate::lazy::Input;
use crate::primitives::scratch::Scratch;
use crate::{LaunchConfig, Result, Stream};

/// The longest run that a lane sorts by itself.
const SHORT: usize = 4;
/// The words of marks that a team makes at once.
const BATCH: usize = 8;

/// Whether it is likely to beat sorting by every digit.
pub(super) fn is_worthwhile(stream: &Stream, table: &Table<'_>, key: &SortKey<'_>) -> Result<bool> {
    let device = stream.device();
    let capacity = table.capacity()?;
    // The runs of a key function that contradicts itself could be anything.
    let suits_key = key.is_trusted && key.bits > 32;
    let suits_device = device.target().forward_progress && device.subgroup_width() as usize >= TEAM;
    if !(suits_key && suits_device) {
        return Ok(false);
    }
    let least = 1 << stream.tuning().family("sort_wide")("ties_log2");
    let is_tiny = capacity <= MergePolicy::tiny(stream, table.row).tile();
    if is_tiny || !(least..=segmented::NARROW).contains(&capacity) {
        return Ok(false);
    }
    // Its lists and counts take memory, which must not be what keeps a sort from fitting.
    let [_, listed] = MergePolicy::segments(stream, table.row);
    let long_runs = (capacity / listed.tile()) as u64;
    let count_bytes =
        long_runs * RadixConfig::new(stream, table, key, true)?.bytes_per_segment() as u64;
    let row_bytes = capacity as u64 * table.row.bytes() as u64;
    Ok(row_bytes + count_bytes <= device.info().total_memory / 4)
}

pub(super) fn sort(stream: &Stream, table: &mut Table<'_>, key: &SortKey<'_>) -> Result<()> {
    let capacity = table.capacity()?;
    let group = light_group(stream.device().target());
    let less = key.less();

    // Sort by the leading digits.
    let mut lowest_bit = stream.zeros::<u32>(1)?;
    let mut spare = None;
    radix::sort_rows(stream, table, key, &mut spare, Some(&mut lowest_bit))?;

    // Mark the heads of runs, and the descents. The end has a mark too.
    let most_words = capacity / TEAM + 1;
    let mut marks = stream.zeros::<u64>(most_words)?;
    let mut words = stream.zeros::<u64>(1)?;
    // SAFETY: the kernel writes as many as it says in `words`, and no others are read.
    let new_marks = unsafe { Scratch::new(&mut marks) };
    let resident = stream.device().info().compute_units.max(1) as usize * 2048 / group;
    let grid = LaunchConfig::grid(capacity.div_ceil(group * BATCH).min(resident));
    let keys = table.columns.keys();
    let arguments = (
        &key.words,
        &less,
        &table.positions,
        &lowest_bit,
        keys,
        new_marks,
        &mut words,
    );
    kernels::mark::launch(stream, grid, table.row, group, key.bits, arguments)?;

    // Find the run that is open at the start of each word of marks.
    let marks = (&marks).limit(&words);
    let mut open_runs = stream.zeros::<u32>(most_words)?;
    let last_runs = (&marks)
        .enumerate()
        .map(op!(|(word, marks): (usize, u64)| kernels::last_run(
            word, marks
        )));
    let join = op!(|x: u32, y: u32| kernels::join(x, y));
    stream.exclusive_scan(last_runs, 0, join, &mut open_runs)?;

    // Sort the runs that have a descent.
    let tally = segmented::tally(stream)?;
    let mut lists = SegmentLists::new(stream, table, key, capacity, SHORT, tally)?;
    let classes = lists.classes;
    let grid = LaunchConfig::linear(most_words);
    let arguments = (&less, &marks, &open_runs, &mut lists, &mut table.columns);
    kernels::break_ties::launch(stream, grid, table.row, group, classes, arguments)?;
    lists.sort(stream, table, key, &mut spare)
}
