//! Sorting segments, each by as many lanes as its length calls for.
//!
//! A segment of class `c` fits the slots of `2^c` lanes. The first kernel sorts those of class 0 and lists the others. The
//! second sorts the classes that fit a group, and the radix sort takes the rest, all at once.

mod check;
mod kernels;

use super::super::Segments;
use super::merge::Staging;
use super::order::Key;
use super::policy::{MergePolicy, light_group};
use super::radix::{self, Pieces, Plan};
use super::rows::Table;
use crate::lang::Storable;
use crate::primitives::scratch::Scratch;
use crate::{AsView, LaunchConfig, Result, Stream};

// The tally has the number of segments of each class from 1, and these.
/// Whether a segment is at fault.
const IS_REFUSED: usize = 0;
/// The number of pieces of the segments that no group can hold. All classes are below it.
const PIECES: usize = 14;
/// The number of those segments.
const LONG: usize = 15;

/// Up to this capacity, kernels are told that a position has no other bits, so that they count in 32.
const NARROW: usize = (1 << 30) - 1;

/// Where the lists of the classes start. The first is that of class 1, and after the last comes the end.
type Lists = [u64; PIECES];

pub(super) fn sort<K: Storable, V: Storable>(
    stream: &Stream,
    mut table: Table<'_, K, V>,
    segments: &Segments<'_>,
    key: &Key<'_, K>,
) -> Result<()> {
    let (device, ranges) = (stream.device(), &segments.ranges);
    let (target, capacity, count) = (device.target(), table.positions.capacity()?, ranges.capacity()?);
    if count == 0 {
        return Ok(());
    }
    let mut tally = stream.zeros::<u32>(LONG + 1)?;
    check::segments(stream, segments, &table.positions, light_group(target), &mut tally)?;
    if capacity < 2 || key.bits == 0 {
        return Ok(());
    }

    let [short, middling] = MergePolicy::segments(stream, table.bytes()).map(|policy| Staging {
        policy,
        pairs: table.pairs,
        is_trusted: key.is_trusted,
    });
    let (classes, most_above) = (middling.policy.group.ilog2() as usize, |len: usize| count.min(capacity / (len + 1)));
    let mut starts: Lists = [0; PIECES];
    for class in 0..classes {
        starts[class + 1] = starts[class] + most_above(middling.policy.items << class) as u64;
    }
    let plan = Plan::new(stream, &table, key, true);
    let (piece_len, long) = (plan.piece_len(target, capacity), most_above(middling.policy.tile()));
    let most = if long > 0 { long + capacity / piece_len } else { 0 };
    let (mut lists, mut pieces) = (stream.zeros::<u64>(starts[classes] as usize)?, stream.zeros(most)?);

    let (less, Table { keys, values, positions, .. }) = (key.less(), &mut table);
    // SAFETY: only the entries that the tally counts are read, and each of those is written.
    let new_lists = unsafe { Scratch::new(&mut lists, true) };
    let arguments =
        (&less, ranges, &*positions, starts, piece_len, &mut tally, new_lists, &mut pieces, &mut *keys, &mut *values);
    let grid = LaunchConfig::grid(count.div_ceil(short.policy.group));
    kernels::sort_short::<K, V>::launch(stream, grid, short, capacity <= NARROW, classes, arguments)?;
    if capacity > short.policy.items {
        let resident = device.info().compute_units.max(1) as usize * middling.policy.groups_per_unit;
        let grid = LaunchConfig::grid(resident.min(count));
        kernels::sort_listed::<K, V>::launch(
            stream,
            grid,
            middling,
            capacity <= NARROW,
            (&less, starts, &tally, &lists, keys, values),
        )?;
    }
    if long > 0 {
        let pieces =
            Pieces { len: piece_len, most, segments: long, list: pieces.view(), count: tally.slice(PIECES..)? };
        radix::sort_pieces(stream, table, key, plan, pieces)?;
    }
    Ok(())
}
