//! Sorting segments, each by as many lanes as its length calls for.
//!
//! The first kernel sorts the segments that fit a lane, and lists the others by their class. The
//! second sorts the classes that fit a group, and the radix sort takes the rest, all at once.
//!
//! On a [`processor`], one lane sorts each segment, whatever its length.

mod check;
mod kernels;
mod lists;

pub(super) use lists::{Classes, ListMemory, Listing, SegmentLists};

use super::super::Segments;
use super::merge::MergeConfig;
use super::order::SortKey;
use super::policy::{MergePolicy, light_group};
use super::processor;
use super::table::Table;
use crate::lang::{op, select};
use crate::lazy::Input;
use crate::{Buffer, LaunchConfig, Result, Stream};

// The tally has the number of segments of each class from 1, and these.
/// Whether a segment is at fault.
const IS_REFUSED: usize = 0;
/// The number of pieces of the segments that no group can hold. All classes are below it.
const PIECES: usize = 14;
/// The number of those segments.
const LONG: usize = 15;

/// Up to this capacity, kernels are told that a position has no other bits, so that they count in
/// 32.
pub(super) const NARROW: usize = (1 << 30) - 1;

/// A tally of no segments.
pub(super) fn tally(stream: &Stream) -> Result<Buffer<u32>> {
    stream.zeros(LONG + 1)
}

pub(super) fn sort(
    stream: &Stream,
    table: &mut Table<'_>,
    segments: &Segments<'_>,
    key: &SortKey<'_>,
) -> Result<()> {
    let device = stream.device();
    let ranges = &segments.ranges;
    let target = device.target();
    let capacity = table.positions.capacity()?;
    let count = ranges.capacity()?;
    if count == 0 {
        return Ok(());
    }
    let mut tally = tally(stream)?;
    check::segments(
        stream,
        segments,
        &table.positions,
        light_group(target),
        &mut tally,
    )?;
    if capacity < 2 || key.bits == 0 {
        return Ok(());
    }
    if target.is_processor() {
        // No row moves if a segment is at fault.
        let sound = op!(|range: (u64, u64)| select(tally[IS_REFUSED] == 0, range, (0, 0)));
        return processor::sort_segments(stream, table, ranges.map(sound), key);
    }

    let [short, _] = MergePolicy::segments(stream, table.row);
    let config = MergeConfig::new(short, table.row, key);
    let grid = LaunchConfig::grid(count.div_ceil(short.group));
    let mut lists = SegmentLists::new(stream, table, key, count, short.items, tally)?;
    let classes = lists.classes;
    let arguments = (
        key.less(),
        ranges,
        &table.positions,
        &mut lists,
        &mut table.columns,
    );
    kernels::sort_short::launch(stream, grid, config, capacity <= NARROW, classes, arguments)?;
    lists.sort(stream, table, key, &mut None)
}
