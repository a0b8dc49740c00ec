//! Sorting segments, each by as many lanes as its length calls for.
//!
//! The first kernel sorts the segments that fit a lane, and lists the others by their class. The
//! second sorts the classes that fit a group, and the radix sort takes the rest, all at once.

mod bins;
mod check;
mod kernels;

pub(super) use bins::{Bins, Classes, Listing, Lists};

use super::super::Segments;
use super::merge::Staging;
use super::order::Key;
use super::policy::{MergePolicy, light_group};
use super::rows::Table;
use crate::lang::Storable;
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

pub(super) fn sort<K: Storable, V: Storable>(
    stream: &Stream,
    table: &mut Table<'_, K, V>,
    segments: &Segments<'_>,
    key: &Key<'_, K>,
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

    let [short, _] = MergePolicy::segments(stream, table.bytes());
    let less = key.less();
    let staging = Staging::new(short, table, key);
    let grid = LaunchConfig::grid(count.div_ceil(short.group));
    let mut bins = Bins::new(stream, table, key, count, short.items, tally)?;
    let classes = bins.classes;
    let (starts, piece_len, tally, lists, pieces) = bins.arguments();
    let Table {
        keys,
        values,
        positions,
        ..
    } = table;
    let arguments = (
        &less,
        ranges,
        &*positions,
        starts,
        piece_len,
        tally,
        lists,
        pieces,
        keys,
        values,
    );
    kernels::sort_short::<K, V>::launch(
        stream,
        grid,
        staging,
        capacity <= NARROW,
        classes,
        arguments,
    )?;
    bins.sort(stream, table, key, &mut None)
}
