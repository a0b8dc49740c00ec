//! Combining the values of each run of equal keys.

mod kernels;

use super::prefix::{Demand, Family, ItemCount, PrefixPlan};
use crate::lang::dynamic::{Item, Key, Type, Value};
use crate::lang::{Data, Op, packed_size};
use crate::lazy::{Count, Input, Lazy, Output, Side, Sink, inequality, zip};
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
        let reduction = RunReduction::new::<K, V>(op, false);
        let outputs = (unique_keys.sink().erased(), totals.sink().erased());
        reduction.run(self, keys.lazy().erased(), values.lazy().erased(), outputs)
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
        let reduction = RunReduction::new::<K, V>(op, true);
        let outputs = (unique_keys.sink().erased(), totals.sink().erased());
        reduction.run(self, keys.lazy().erased(), values.lazy().erased(), outputs)
    }
}

/// How the values of each run are combined.
struct RunReduction<'a> {
    key: Type,
    value: Type,
    keys_differ: Op<'a, (Item, Item), bool>,
    op: Op<'a, (Value, Value), Value>,
    repeatable: bool,
}

impl<'a> RunReduction<'a> {
    fn new<K: Data, V: Data>(op: Op<'a, (V, V), V>, repeatable: bool) -> Self {
        Self {
            key: Type::of::<K>(),
            value: Type::of::<V>(),
            keys_differ: inequality::<K>(),
            op: op.retyped(),
            repeatable,
        }
    }

    fn run(
        self,
        stream: &Stream,
        keys: Lazy<'a, Key>,
        values: Lazy<'a, Value>,
        (mut unique, mut totals): (Sink<'a, Key>, Sink<'a, Value>),
    ) -> Result<Count> {
        let Self {
            key,
            value,
            keys_differ,
            op,
            repeatable,
        } = self;
        let heads = keys
            .clone()
            .retyped::<Item>()
            .edges(Side::Before, keys_differ);
        let values = zip(heads, values);
        let mut count = Count::count(stream)?;
        // SAFETY: the last tile writes it, and after an error it is dropped.
        let mut counted = unsafe { count.output().overwritten(values.is_never_empty().into()) };

        // A tile stages the position and the total of each head.
        let staged_bytes = size_of::<u16>() + value.bytes();
        let sum_bytes = packed_size::<ItemCount>() + value.bytes();
        let demand = Demand::new(
            Family::ReduceByKey,
            key.bytes().max(value.bytes()),
            staged_bytes,
            sum_bytes,
        );
        let plan = PrefixPlan::new(
            stream,
            Demand {
                repeatable,
                ..demand
            },
            values.capacity()?,
        );
        let types = Key::is(key).and(Value::is(value));
        plan.launch(stream, &mut |config, policy, state, next_state| {
            let arguments = (
                &keys,
                &values,
                &op,
                &mut unique,
                &mut totals,
                &mut counted,
                state,
                next_state,
            );
            kernels::reduce_runs::launch(stream, config, types, policy, arguments)
        })?;
        Ok(count)
    }
}
