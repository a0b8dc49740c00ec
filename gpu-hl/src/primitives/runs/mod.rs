//! Run-length encoding and decoding.

mod kernels;

use self::kernels::Marked;
use super::prefix::{Demand, Family, ItemCount, PrefixPlan};
use crate::lang::dynamic::{Item, Type};
use crate::lang::{Data, Integer, Op, op, packed_size};
use crate::lazy::{Count, Input, Lazy, Output, Side, Sink, inequality, unzip, zip};
use crate::runtime::with_fitting_groups;
use crate::{LaunchConfig, Result, Stream};

/// The lanes in a group that decodes, the items of a lane in a tile, and the most groups.
const DECODING_GROUP: usize = 256;
const DECODING_ITEMS: usize = 32;
const DECODING_GROUPS: usize = 1 << 14;

/// The outputs of these may have any length. Results that do not fit are dropped, and reported as a
/// fault.
impl Stream {
    /// Writes the first item and the length of each run of items that are `==`, and counts the
    /// runs.
    ///
    /// # Errors
    /// If there is no memory, or the input's parts do not fit.
    pub fn run_length_encode<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        unique: impl Output<'a, Item = T>,
        lengths: impl Output<'a, Item = u64>,
    ) -> Result<Count> {
        let runs = unzip(unique.sink().erased(), lengths);
        all_runs(
            self,
            Type::of::<T>(),
            input.lazy().erased(),
            inequality::<T>(),
            runs,
        )
    }

    /// Writes the position and the length of each run of two or more items that are `==`, and
    /// counts those runs.
    ///
    /// # Errors
    /// If there is no memory, or the input's parts do not fit.
    pub fn non_trivial_runs<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        starts: impl Output<'a, Item = u64>,
        lengths: impl Output<'a, Item = u64>,
    ) -> Result<Count> {
        let runs = unzip(starts, lengths);
        long_runs(
            self,
            Type::of::<T>(),
            input.lazy().erased(),
            inequality::<T>(),
            runs,
        )
    }

    /// Writes each of `values` as many times as its length says, and counts the items. A negative
    /// length fits no output.
    ///
    /// # Errors
    /// If the values and the lengths have different capacities.
    pub fn run_length_decode<'a, T: Data>(
        &self,
        values: impl Input<'a, Item = T>,
        lengths: impl Input<'a, Item: Integer>,
        output: impl Output<'a, Item = T>,
    ) -> Result<Count> {
        let values = values.lazy().erased();
        decode(
            self,
            Type::of::<T>(),
            values,
            lengths.cast(),
            output.sink().erased(),
        )
    }
}

/// As [`Stream::run_length_encode`].
fn all_runs<'a>(
    stream: &Stream,
    item: Type,
    input: Lazy<'a, Item>,
    differ: Op<'a, (Item, Item), bool>,
    runs: Sink<'a, (Item, u64)>,
) -> Result<Count> {
    let lasts = input.clone().edges(Side::After, differ);
    encode(
        stream,
        item.bytes(),
        Marked::Last,
        &lasts,
        (&input, item),
        runs,
    )
}

/// As [`Stream::non_trivial_runs`].
fn long_runs<'a>(
    stream: &Stream,
    item: Type,
    input: Lazy<'a, Item>,
    differ: Op<'a, (Item, Item), bool>,
    runs: Sink<'a, (u64, u64)>,
) -> Result<Count> {
    let positions = input.positions().cast::<u64>().erased();
    let firsts = input.clone().edges(Side::Before, differ.clone());
    let lasts = input.edges(Side::After, differ);
    // An item that is both is a run of one.
    let marks = zip(firsts, lasts).map(op!(|(is_first, is_last)| is_first != is_last));
    let labels = (&positions, Type::of::<u64>());
    encode(
        stream,
        item.bytes(),
        Marked::FirstAndLast,
        &marks,
        labels,
        runs.retyped(),
    )
}

/// Writes the length of each run, and the one of `labels` at its start. Each of `marks` is made
/// from `read_bytes`.
fn encode(
    stream: &Stream,
    read_bytes: usize,
    marked: Marked,
    marks: &Lazy<'_, bool>,
    (labels, label): (&Lazy<'_, Item>, Type),
    mut runs: Sink<'_, (Item, u64)>,
) -> Result<Count> {
    let mut count = Count::count(stream)?;
    // SAFETY: the last tile writes it, and after an error it is dropped.
    let mut counted = unsafe { count.output().overwritten(marks.is_never_empty().into()) };
    let demand = Demand::new(
        Family::Runs,
        read_bytes,
        size_of::<u16>(),
        packed_size::<(ItemCount, ItemCount)>(),
    );
    let plan = PrefixPlan::new(stream, demand, marks.capacity()?);
    plan.launch(stream, &mut |config, policy, state, next_state| {
        let arguments = (marks, labels, &mut runs, &mut counted, state, next_state);
        kernels::encode::launch(stream, config, label, policy, marked, arguments)
    })?;
    Ok(count)
}

/// As [`Stream::run_length_decode`].
fn decode<'a>(
    stream: &Stream,
    item: Type,
    values: Lazy<'a, Item>,
    lengths: Lazy<'a, u64>,
    mut output: Sink<'a, Item>,
) -> Result<Count> {
    // Zipping gives each the length of the shorter.
    let lengths = zip(lengths, values.positions()).map(op!(|(length, _)| length));
    let values = zip(values, lengths.positions()).map(op!(|(value, _)| value));
    let mut ends = stream.zeros(lengths.capacity()?)?;
    let mut count = Count::count(stream)?;
    stream.inclusive_scan(
        lengths,
        op!(|x: u64, y: u64| x.saturating_add(y)),
        &mut ends,
    )?;
    with_fitting_groups(|| {
        let target = stream.device().target();
        let (group, items) = match target.is_processor() {
            true => (1, DECODING_GROUP * DECODING_ITEMS),
            false => (target.fit_group(DECODING_GROUP), DECODING_ITEMS),
        };
        let room = if output.is_kept() {
            output.capacity()
        } else {
            0
        };
        let groups = room.div_ceil(group * items).clamp(1, DECODING_GROUPS);
        // SAFETY: the launch has a group, whose first lane writes it.
        let counted = unsafe { count.output().overwritten(1) };
        let arguments = (
            items,
            output.is_kept(),
            &values,
            &ends,
            &mut output,
            counted,
        );
        kernels::decode::launch(
            stream,
            LaunchConfig::grid(groups).group(group),
            item,
            arguments,
        )
    })?;
    Ok(count)
}
