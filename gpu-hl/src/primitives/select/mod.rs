//! Keeping some items, or sending them different ways, in their order.

mod kernels;

use super::prefix::{Demand, Family, Plan, Tally};
use crate::lang::{Data, Op, op, packed_size};
use crate::lazy::{Count, Input, Lazy, Output, Side, Sink, discard, unzip, zip};
use crate::{Result, Stream};

/// The outputs of these may be shorter than the input. Results that do not fit are dropped, and
/// reported as a fault.
impl Stream {
    /// Writes the items that pass `predicate` to the start of `output`, in their order, and counts
    /// them.
    ///
    /// # Errors
    /// If there is no memory, or the input's parts do not fit.
    pub fn select<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        predicate: Op<'a, T, bool>,
        output: impl Output<'a, Item = T>,
    ) -> Result<Count> {
        two_ways(
            self,
            input.map(predicate.within(kernels::tested::<T>)),
            output.sink(),
            None,
        )
    }

    /// As [`select`](Self::select), for the items whose flag is not `false` or zero.
    ///
    /// # Errors
    /// If the flags have another capacity than the input.
    pub fn select_flagged<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        flags: impl Input<'a>,
        output: impl Output<'a, Item = T>,
    ) -> Result<Count> {
        two_ways(
            self,
            flagged(input.lazy(), flags.lazy()),
            output.sink(),
            None,
        )
    }

    /// Writes the first of each run of items that are `==`, and counts them.
    ///
    /// # Errors
    /// If there is no memory, or the input's parts do not fit.
    pub fn unique<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<Count> {
        let items = input.lazy().beside(Side::Before);
        let items = items.map(op!(|(item, previous, exists)| (
            (exists & (item == previous)) as u32,
            item
        )));
        two_ways(self, items, output.sink(), None)
    }

    /// Writes the first key and the first value of each run of keys that are `==`, and counts the
    /// runs.
    ///
    /// # Errors
    /// If the keys and the values have different capacities.
    pub fn unique_by_key<'a, K: Data, V: Data>(
        &self,
        keys: impl Input<'a, Item = K>,
        values: impl Input<'a, Item = V>,
        unique_keys: impl Output<'a, Item = K>,
        first_values: impl Output<'a, Item = V>,
    ) -> Result<Count> {
        let items = zip(keys.lazy().beside(Side::Before), values).map(op!(|(
            (key, previous, exists),
            value,
        )| {
            ((exists & (key == previous)) as u32, (key, value))
        }));
        two_ways(self, items, unzip(unique_keys, first_values), None)
    }

    /// Writes the items that pass `predicate` to `passed` and the others to `failed`, both in their
    /// order. Counts the first.
    ///
    /// # Errors
    /// If there is no memory, or the input's parts do not fit.
    pub fn partition<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        predicate: Op<'a, T, bool>,
        passed: impl Output<'a, Item = T>,
        failed: impl Output<'a, Item = T>,
    ) -> Result<Count> {
        two_ways(
            self,
            input.map(predicate.within(kernels::tested::<T>)),
            passed.sink(),
            Some(failed.sink()),
        )
    }

    /// As [`partition`](Self::partition), where an item passes if its flag is not `false` or zero.
    ///
    /// # Errors
    /// If the flags have another capacity than the input.
    pub fn partition_flagged<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        flags: impl Input<'a>,
        passed: impl Output<'a, Item = T>,
        failed: impl Output<'a, Item = T>,
    ) -> Result<Count> {
        two_ways(
            self,
            flagged(input.lazy(), flags.lazy()),
            passed.sink(),
            Some(failed.sink()),
        )
    }

    /// Writes the items that pass `is_first` to `first`, those of the others that pass `is_second`
    /// to `second`, and what is left to `rest`, all in their order. Counts the first two.
    ///
    /// # Errors
    /// If there is no memory, or the input's parts do not fit.
    pub fn partition_three_ways<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        is_first: Op<'a, T, bool>,
        is_second: Op<'a, T, bool>,
        first: impl Output<'a, Item = T>,
        second: impl Output<'a, Item = T>,
        rest: impl Output<'a, Item = T>,
    ) -> Result<(Count, Count)> {
        let items = input
            .map(is_first.within(kernels::tested::<T>))
            .map(is_second.within(kernels::tested_again::<T>));
        let mut counts = (Count::count(self)?, Count::count(self)?);
        let outputs = [first.sink(), second.sink(), rest.sink()];
        split::<T, 2>(
            self,
            &items,
            3,
            outputs,
            unzip(&mut counts.0.value, &mut counts.1.value),
        )?;
        Ok(counts)
    }
}

fn flagged<'a, T: Data, F: Data>(input: Lazy<'a, T>, flags: Lazy<'a, F>) -> Lazy<'a, (u32, T)> {
    zip(flags, input).map(op!(|(flag, item)| (
        (flag == crate::lang::Val::<F>::zeroed()) as u32,
        item
    )))
}

fn two_ways<'a, T: Data>(
    stream: &Stream,
    items: Lazy<'a, (u32, T)>,
    first: Sink<'a, T>,
    second: Option<Sink<'a, T>>,
) -> Result<Count> {
    let mut count = Count::count(stream)?;
    let ways = 1 + usize::from(second.is_some());
    let outputs = [first, second.unwrap_or_else(discard), discard()];
    split::<T, 1>(
        stream,
        &items,
        ways,
        outputs,
        unzip(&mut count.value, discard()),
    )?;
    Ok(count)
}

fn split<T: Data, const N: usize>(
    stream: &Stream,
    items: &Lazy<'_, (u32, T)>,
    ways: usize,
    [mut first, mut second, mut third]: [Sink<'_, T>; 3],
    counts: Sink<'_, (u64, u64)>,
) -> Result<()> {
    // SAFETY: the last tile writes them, and after an error the callers drop them.
    let mut counts = unsafe { counts.overwritten(items.is_never_empty().into()) };
    let demand = Demand::new(Family::Select, packed_size::<T>(), packed_size::<T>());
    Plan::new::<[Tally; N]>(stream, demand, items.capacity()?).launch(
        stream,
        &mut |config, policy, state, next_state| {
            let arguments = (
                items,
                &mut first,
                &mut second,
                &mut third,
                &mut counts,
                state,
                next_state,
            );
            kernels::split::<T, N>::launch(stream, config, policy, ways, arguments)
        },
    )
}
