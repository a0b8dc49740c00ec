//! Run-length encoding and decoding.

mod kernels;

use self::kernels::Marked;
use super::prefix::{Demand, Family, Plan, Tally};
use crate::lang::{Data, Integer, op, packed_size};
use crate::lazy::{Count, Input, Lazy, Output, Side, Sink, unzip, zip};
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
        let input = input.lazy();
        let lasts = input.clone().edges(Side::After);
        encode(
            self,
            packed_size::<T>(),
            Marked::Last,
            &lasts,
            &input,
            unzip(unique, lengths),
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
        let input = input.lazy();
        let positions = input.positions().cast::<u64>();
        let edges = zip(input.clone().edges(Side::Before), input.edges(Side::After));
        let marks = edges.map(op!(|(is_first, is_last)| is_first != is_last));
        encode(
            self,
            packed_size::<T>(),
            Marked::FirstAndLast,
            &marks,
            &positions,
            unzip(starts, lengths),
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
        let values = values.lazy();
        let lengths = lengths.cast::<u64>();
        let mut output = output.sink();
        // Zipping gives each the length of the shorter.
        let lengths = zip(lengths, values.positions()).map(op!(|(length, _)| length));
        let mut ends = self.zeros(lengths.capacity()?)?;
        let mut count = Count::count(self)?;
        let values = zip(values, lengths.positions()).map(op!(|(value, _)| value));
        self.inclusive_scan(
            lengths,
            op!(|x: u64, y: u64| x.saturating_add(y)),
            &mut ends,
        )?;
        with_fitting_groups(|| {
            let group = self.device().target().fit_group(DECODING_GROUP);
            let room = if output.is_kept() {
                output.capacity()
            } else {
                0
            };
            let groups = room
                .div_ceil(group * DECODING_ITEMS)
                .clamp(1, DECODING_GROUPS);
            // SAFETY: the launch has a group, whose first lane writes it.
            let counted = unsafe { (&mut count.value).sink().overwritten(1) };
            let arguments = (
                DECODING_ITEMS,
                output.is_kept(),
                &values,
                &ends,
                &mut output,
                counted,
            );
            kernels::decode::launch(self, LaunchConfig::grid(groups).group(group), arguments)
        })?;
        Ok(count)
    }
}

fn encode<T: Data>(
    stream: &Stream,
    item_bytes: usize,
    marked: Marked,
    marks: &Lazy<'_, bool>,
    items: &Lazy<'_, T>,
    mut runs: Sink<'_, (T, u64)>,
) -> Result<Count> {
    let demand = Demand::new(Family::Runs, item_bytes, size_of::<u16>());
    let mut count = Count::count(stream)?;
    // SAFETY: the last tile writes it, and after an error it is dropped.
    let mut counted = unsafe {
        (&mut count.value)
            .sink()
            .overwritten(marks.is_never_empty().into())
    };
    Plan::new::<(Tally, Tally)>(stream, demand, marks.capacity()?).launch(
        stream,
        &mut |config, policy, state, next_state| {
            kernels::encode::launch(
                stream,
                config,
                policy,
                marked,
                (marks, items, &mut runs, &mut counted, state, next_state),
            )
        },
    )?;
    Ok(count)
}
