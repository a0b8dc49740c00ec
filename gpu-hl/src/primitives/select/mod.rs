//! Keeping some items, or sending them different ways, in their order.

mod kernels;

use super::prefix::{Demand, Family, ItemCount, PrefixPlan};
use crate::lang::dynamic::{Item, Type, Value};
use crate::lang::{Data, Op, Val, op, packed_size};
use crate::lazy::{Count, Input, Lazy, Output, Side, Sink, discard, inequality, unzip, zip};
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
        let items = tested(input.lazy().erased(), predicate.retyped());
        two_ways(self, Type::of::<T>(), items, output.sink().erased(), None)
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
        let items = flagged(input.lazy().erased(), zero_flags(flags.lazy()));
        two_ways(self, Type::of::<T>(), items, output.sink().erased(), None)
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
        let items = heads(input.lazy().erased(), inequality::<T>());
        two_ways(self, Type::of::<T>(), items, output.sink().erased(), None)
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
        let keys = heads(keys.lazy().erased(), inequality::<K>());
        let rows = with_values(keys, values.lazy().erased());
        let output = unzip(unique_keys, first_values).erased();
        two_ways(self, Type::of::<(K, V)>(), rows, output, None)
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
        let items = tested(input.lazy().erased(), predicate.retyped());
        let failed = Some(failed.sink().erased());
        two_ways(self, Type::of::<T>(), items, passed.sink().erased(), failed)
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
        let items = flagged(input.lazy().erased(), zero_flags(flags.lazy()));
        let failed = Some(failed.sink().erased());
        two_ways(self, Type::of::<T>(), items, passed.sink().erased(), failed)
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
        let tests = [is_first.retyped(), is_second.retyped()];
        let outputs = [
            first.sink().erased(),
            second.sink().erased(),
            rest.sink().erased(),
        ];
        three_ways(self, Type::of::<T>(), input.lazy().erased(), tests, outputs)
    }
}

/// As [`Stream::select_flagged`], for items of the type `item`.
pub(super) fn by_flags<'a>(
    stream: &Stream,
    item: Type,
    input: Lazy<'a, Item>,
    flags: Lazy<'a, u8>,
    output: Sink<'a, Item>,
) -> Result<Count> {
    two_ways(
        stream,
        item,
        flagged(input, zero_flags(flags)),
        output,
        None,
    )
}

/// Items, each after the number of the way that it goes.
type Routed<'a> = Lazy<'a, (u32, Item)>;

/// The first way for the items that pass `test`, and the second for the others.
fn tested<'a>(items: Lazy<'a, Item>, test: Op<'a, Item, bool>) -> Routed<'a> {
    items.map(test.within(kernels::tested))
}

/// Whether each flag is `false` or zero, by the `==` of its type.
fn zero_flags<F: Data>(flags: Lazy<'_, F>) -> Lazy<'_, bool> {
    flags.map(op!(|flag: F| flag == Val::<F>::zeroed()))
}

/// The second way for the items that `are_left_out`, and the first for the others.
fn flagged<'a>(items: Lazy<'a, Item>, are_left_out: Lazy<'a, bool>) -> Routed<'a> {
    zip(are_left_out, items).map(op!(|(is_left_out, item): (bool, Item)| (
        is_left_out as u32,
        item
    )))
}

/// The first way for the first of each run of items that do not `differ`, and the second for the
/// others.
fn heads<'a>(items: Lazy<'a, Item>, differ: Op<'a, (Item, Item), bool>) -> Routed<'a> {
    items
        .with_neighbour(Side::Before)
        .map(differ.within(kernels::tested_for_head))
}

/// Each of `keys` in a pair with its value.
fn with_values<'a>(keys: Routed<'a>, values: Lazy<'a, Value>) -> Routed<'a> {
    let rows = zip(keys, values).map(op!(|((way, key), value): ((u32, Item), Value)| (
        way,
        (key, value)
    )));
    rows.retyped()
}

fn two_ways<'a>(
    stream: &Stream,
    item: Type,
    items: Routed<'a>,
    first: Sink<'a, Item>,
    second: Option<Sink<'a, Item>>,
) -> Result<Count> {
    let mut count = Count::count(stream)?;
    let ways = 1 + usize::from(second.is_some());
    let outputs = [first, second.unwrap_or_else(discard), discard()];
    split::<1>(
        stream,
        item,
        &items,
        ways,
        outputs,
        unzip(count.output(), discard()),
    )?;
    Ok(count)
}

/// As [`Stream::partition_three_ways`].
fn three_ways<'a>(
    stream: &Stream,
    item: Type,
    items: Lazy<'a, Item>,
    [is_first, is_second]: [Op<'a, Item, bool>; 2],
    outputs: [Sink<'a, Item>; 3],
) -> Result<(Count, Count)> {
    let items = tested(items, is_first).map(is_second.within(kernels::tested_again));
    let mut firsts = Count::count(stream)?;
    let mut seconds = Count::count(stream)?;
    split::<2>(
        stream,
        item,
        &items,
        3,
        outputs,
        unzip(firsts.output(), seconds.output()),
    )?;
    Ok((firsts, seconds))
}

/// Writes the first `ways` outputs, and counts the first `N`.
fn split<const N: usize>(
    stream: &Stream,
    item: Type,
    items: &Routed<'_>,
    ways: usize,
    [mut first, mut second, mut third]: [Sink<'_, Item>; 3],
    counts: Sink<'_, (u64, u64)>,
) -> Result<()> {
    // SAFETY: the last tile writes them, and after an error the callers drop them.
    let mut counts = unsafe { counts.overwritten(items.is_never_empty().into()) };
    let demand = Demand::new(
        Family::Select,
        item.bytes(),
        item.bytes(),
        packed_size::<[ItemCount; N]>(),
    );
    let plan = PrefixPlan::new(stream, demand, items.capacity()?);
    plan.launch(stream, &mut |config, policy, state, next_state| {
        let arguments = (
            items,
            &mut first,
            &mut second,
            &mut third,
            &mut counts,
            state,
            next_state,
        );
        kernels::split::<N>::launch(stream, config, item, policy, ways, arguments)
    })
}
