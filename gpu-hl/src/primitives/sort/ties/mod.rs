//! Sorting many wide numbers by their highest digits, and then breaking the ties.
//!
//! A few digits tell most keys apart, so the sweeps of the others are spared. One pass marks where
//! each run of tied keys starts, and where a key is less than the one before. A scan of those marks
//! finds the runs that are out of order, however long they are, and they are sorted as segments.

mod kernels;

use super::order::Key;
use super::policy::{MergePolicy, TEAM, light_group};
use super::radix;
use super::rows::Table;
use super::segmented::{self, Bins};
use crate::lang::{Storable, op};
use crate::lazy::Input;
use crate::primitives::scratch::Scratch;
use crate::{LaunchConfig, Result, Stream};

/// The longest run that a lane sorts by itself.
const SHORT: usize = 4;
/// The words of marks that a team makes at once.
const BATCH: usize = 8;

/// Whether it is likely to beat sorting by every digit.
pub(super) fn is_worthwhile<K: Storable, V: Storable>(
    stream: &Stream,
    table: &Table<'_, K, V>,
    key: &Key<'_, K>,
) -> Result<bool> {
    let device = stream.device();
    let capacity = table.positions.capacity()?;
    let bytes = table.bytes();
    let long_runs = (capacity / MergePolicy::segments(stream, bytes)[1].tile()) as u64;
    let counts =
        || long_runs * radix::Plan::new(stream, table, key, true).bytes_per_segment() as u64;
    // The runs of a key function that contradicts itself could be anything.
    Ok(key.is_trusted
        && key.bits > 32
        && device.target().forward_progress
        && device.subgroup_width() as usize >= TEAM
        && (1 << stream.tuning().family("sort_wide")("ties_log2")..=segmented::NARROW).contains(&capacity)
        && capacity > MergePolicy::tiny(stream, bytes).tile()
        // Its lists and counts take memory, which must not be what keeps a sort from fitting.
        && capacity as u64 * (bytes[0] + bytes[1]) as u64 + counts() <= device.info().total_memory / 4)
}

pub(super) fn sort<K: Storable, V: Storable>(
    stream: &Stream,
    table: &mut Table<'_, K, V>,
    key: &Key<'_, K>,
) -> Result<()> {
    let capacity = table.positions.capacity()?;
    let group = light_group(stream.device().target());
    let mut cut = stream.zeros::<u32>(1)?;
    let mut spare = None;
    radix::sort_rows(stream, table, key, &mut spare, Some(&mut cut))?;

    // The end has a mark too.
    let most_words = capacity / TEAM + 1;
    let less = key.less();
    let mut marks = stream.zeros::<u64>(most_words)?;
    let mut words = stream.zeros::<u64>(1)?;
    // SAFETY: the kernel writes as many as it says in `words`, and no others are read.
    let new_marks = unsafe { Scratch::new(&mut marks, true) };
    let resident = stream.device().info().compute_units.max(1) as usize * 2048 / group;
    let grid = LaunchConfig::grid(capacity.div_ceil(group * BATCH).min(resident));
    let arguments = (
        &key.words,
        &less,
        &table.positions,
        &cut,
        &table.keys,
        new_marks,
        &mut words,
    );
    kernels::mark::<K>::launch(stream, grid, group, key.bits, arguments)?;

    let marks = (&marks).limit(&words);
    let mut open_runs = stream.zeros::<u32>(most_words)?;
    let last_runs = (&marks)
        .enumerate()
        .map(op!(|(word, marks): (usize, u64)| kernels::last_run(
            word, marks
        )));
    stream.exclusive_scan(
        last_runs,
        0,
        op!(|x: u32, y: u32| kernels::join(x, y)),
        &mut open_runs,
    )?;

    let mut bins = Bins::new(
        stream,
        table,
        key,
        capacity,
        SHORT,
        segmented::tally(stream)?,
    )?;
    let classes = bins.classes;
    let (starts, piece_len, tally, lists, pieces) = bins.arguments();
    let keys = &mut table.keys;
    let values = &mut table.values;
    let grid = LaunchConfig::linear(most_words);
    let arguments = (
        &less, &marks, &open_runs, starts, piece_len, tally, lists, pieces, keys, values,
    );
    kernels::break_ties::<K, V>::launch(stream, grid, group, table.pairs, classes, arguments)?;
    bins.sort(stream, table, key, &mut spare)
}
