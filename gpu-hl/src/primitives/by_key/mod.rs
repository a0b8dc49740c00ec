//! Combining the values of each run of equal keys.

mod kernels;

use super::prefix::{Demand, Family, Plan, Tally};
use crate::lang::{Data, Op, packed_size};
use crate::lazy::{Count, Input, Lazy, Output, Side, Sink, zip};
use crate::{Result, Stream};

impl Stream {
    /// For each run of keys that are `==`, writes its first key and its values combined in order.
    /// Counts the runs.
    ///
    /// `op` must be associative, and need not commute. The outputs may be shorter than the input:
    /// runs that do not fit are dropped, and reported as a fault.
    ///
    /// # Errors
    /// If the keys and the values have different capacities.
    pub fn reduce_by_key<'a, K: Data, V: Data>(
        &self,
        keys: impl Input<'a, Item = K>,
        values: impl Input<'a, Item = V>,
        op: Op<'a, (V, V), V>,
        unique_keys: impl Output<'a, Item = K>,
        totals: impl Output<'a, Item = V>,
    ) -> Result<Count> {
        reduce(
            self,
            false,
            keys.lazy(),
            values.lazy(),
            &op,
            unique_keys.sink(),
            totals.sink(),
        )
    }

    /// As [`reduce_by_key`](Self::reduce_by_key), and floats give the same bits in every run on one
    /// device.
    ///
    /// # Errors
    /// If the keys and the values have different capacities.
    pub fn reduce_by_key_repeatable<'a, K: Data, V: Data>(
        &self,
        keys: impl Input<'a, Item = K>,
        values: impl Input<'a, Item = V>,
        op: Op<'a, (V, V), V>,
        unique_keys: impl Output<'a, Item = K>,
        totals: impl Output<'a, Item = V>,
    ) -> Result<Count> {
        reduce(
            self,
            true,
            keys.lazy(),
            values.lazy(),
            &op,
            unique_keys.sink(),
            totals.sink(),
        )
    }
}

fn reduce<'a, K: Data, V: Data>(
    stream: &Stream,
    repeatable: bool,
    keys: Lazy<'a, K>,
    values: Lazy<'a, V>,
    op: &Op<'a, (V, V), V>,
    mut unique: Sink<'a, K>,
    mut totals: Sink<'a, V>,
) -> Result<Count> {
    let values = zip(keys.clone().edges(Side::Before), values);
    let mut count = Count::count(stream)?;
    // SAFETY: the last tile writes it, and after an error it is dropped.
    let mut counted = unsafe {
        (&mut count.value)
            .sink()
            .overwritten(values.is_never_empty().into())
    };
    let item_bytes = packed_size::<K>().max(packed_size::<V>());
    let staged_bytes = packed_size::<(u16, V)>();
    let demand = Demand {
        repeatable,
        ..Demand::new(Family::ReduceByKey, item_bytes, staged_bytes)
    };
    Plan::new::<(Tally, V)>(stream, demand, values.capacity()?).launch(
        stream,
        &mut |config, policy, state, next_state| {
            let arguments = (
                &keys,
                &values,
                op,
                &mut unique,
                &mut totals,
                &mut counted,
                state,
                next_state,
            );
            kernels::reduce_runs::launch(stream, config, policy, arguments)
        },
    )?;
    Ok(count)
}
