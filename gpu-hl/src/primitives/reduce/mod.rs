//! Reductions of a whole input.

mod kernels;
mod policy;

use self::policy::{Pass, Policy};
use super::scratch::{Scratch, Zeros};
use crate::lang::{Arithmetic, Data, Op, Real, Storable, op, packed_size, select};
use crate::lazy::{Count, Input, Lazy, OnDevice, Output, Sink, discard, unzip};
use crate::{Buffer, LaunchConfig, Result, Stream};

impl Stream {
    /// The sum of the items, or zero if there are none. Integers wrap: [`cast`](Input::cast) them for a wider sum.
    ///
    /// # Errors
    /// If there is no memory, or the input's parts do not fit. That goes for all reductions.
    pub fn sum<'a, T: Arithmetic + Storable>(&self, input: impl Input<'a, Item = T>) -> Result<OnDevice<T>> {
        self.total(input.lazy(), op!(|x: T, y: T| x + y), |sum, _| sum)
    }

    /// `start` combined with all items, in order. `op` must be associative, and need not commute.
    pub fn reduce<'a, T: Storable>(
        &self,
        input: impl Input<'a, Item = T>,
        start: T,
        op: Op<'a, (T, T), T>,
    ) -> Result<OnDevice<T>> {
        let mut result = OnDevice::new(self, |total, _| total)?;
        let output = (&mut result.value).map_from(op.clone().within(kernels::after_start::<T>));
        let output = output.map_from(op!(|total: (bool, T)| (start, total)));
        dispatch(self, input.lazy(), packed_size::<T>(), &op, None, output)?;
        Ok(result)
    }

    /// The least item, or `None` if there are none. As with [`f32::min`], it is NaN only if all items are.
    pub fn min<'a, T: Real + Storable>(&self, input: impl Input<'a, Item = T>) -> Result<OnDevice<T, Option<T>>> {
        self.extreme(input.lazy(), op!(|x: T, y: T| x.min(y)))
    }

    /// The greatest item, in the way of [`min`](Self::min).
    pub fn max<'a, T: Real + Storable>(&self, input: impl Input<'a, Item = T>) -> Result<OnDevice<T, Option<T>>> {
        self.extreme(input.lazy(), op!(|x: T, y: T| x.max(y)))
    }

    /// The first position of the least item, and that item. A NaN is chosen only if all items are NaN.
    pub fn argmin<'a, T: Real + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
    ) -> Result<OnDevice<T, Option<(usize, T)>>> {
        self.placed_extreme::<T, false>(input.lazy())
    }

    /// The first position of the greatest item, and that item. A NaN is chosen only if all items are NaN.
    pub fn argmax<'a, T: Real + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
    ) -> Result<OnDevice<T, Option<(usize, T)>>> {
        self.placed_extreme::<T, true>(input.lazy())
    }

    /// The number of items that pass `predicate`.
    pub fn count<'a, T: Data>(&self, input: impl Input<'a, Item = T>, predicate: Op<'a, T, bool>) -> Result<Count> {
        let ones = input.map(predicate).map(op!(|passes: bool| passes as u64));
        self.total(ones, op!(|x: u64, y: u64| x + y), |count, _| count as usize)
    }

    /// Whether an item passes `predicate`. On the device, that is a number that is not zero.
    pub fn any<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        predicate: Op<'a, T, bool>,
    ) -> Result<OnDevice<u32, bool>> {
        let flags = input.map(predicate).map(op!(|passes: bool| passes as u32));
        self.total(flags, op!(|x: u32, y: u32| x | y), |flag, _| flag != 0)
    }

    /// Whether no item fails `predicate`. On the device, that is a number that is not zero.
    pub fn all<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        predicate: Op<'a, T, bool>,
    ) -> Result<OnDevice<u32, bool>> {
        let mut result = OnDevice::new(self, |flag, _| flag != 0)?;
        let output = (&mut result.value).map_from(op!(|(exists, passes): (bool, bool)| (passes | !exists) as u32));
        let op = op!(|x: bool, y: bool| x & y);
        dispatch(self, input.map(predicate), packed_size::<T>(), &op, Some(&op), output)?;
        Ok(result)
    }

    /// For an `op` that commutes, and gives zero for no items.
    fn total<T: Storable, R>(
        &self,
        input: Lazy<'_, T>,
        op: Op<'_, (T, T), T>,
        decode: fn(T, u64) -> R,
    ) -> Result<OnDevice<T, R>> {
        let mut result = OnDevice::new(self, decode)?;
        let output = (&mut result.value).map_from(op!(|(_, total): (bool, T)| total));
        dispatch(self, input, packed_size::<T>(), &op, Some(&op), output)?;
        Ok(result)
    }

    fn extreme<T: Storable>(&self, input: Lazy<'_, T>, op: Op<'_, (T, T), T>) -> Result<OnDevice<T, Option<T>>> {
        let (mut result, mut position) = (OnDevice::new(self, |x, at| (at != u64::MAX).then_some(x))?, self.zeros(1)?);
        let split = op!(|(exists, item): (bool, T)| (select(exists, 0, u64::MAX), item));
        dispatch(
            self,
            input,
            packed_size::<T>(),
            &op,
            Some(&op),
            unzip(&mut position, &mut result.value).map_from(split),
        )?;
        result.position = Some(position);
        Ok(result)
    }

    fn placed_extreme<T: Real + Storable, const IS_MAX: bool>(
        &self,
        input: Lazy<'_, T>,
    ) -> Result<OnDevice<T, Option<(usize, T)>>> {
        let decode = |item, at| (at != u64::MAX).then_some((at as usize, item));
        let (mut result, mut position) = (OnDevice::new(self, decode)?, self.zeros(1)?);
        let split = op!(|(exists, (at, item)): (bool, (usize, T))| (select(exists, at as u64, u64::MAX), item));
        let output = unzip(&mut position, &mut result.value).map_from(split);
        let op = op!(|x: (usize, T), y: (usize, T)| kernels::first_better(IS_MAX, x, y));
        let in_lane = op!(|x: (usize, T), y: (usize, T)| kernels::better(IS_MAX, x, y));
        dispatch(self, input.enumerate(), packed_size::<T>(), &op, Some(&in_lane), output)?;
        result.position = Some(position);
        Ok(result)
    }
}

/// Writes one item to `output`, which is new: whether the input has items, and their total or else zeros. `bytes` is the
/// size of what is read for an item. `in_lane` is given if `op` commutes: it does the same for items that come in order.
fn dispatch<T: Data>(
    stream: &Stream,
    input: Lazy<'_, T>,
    bytes: usize,
    op: &Op<'_, (T, T), T>,
    in_lane: Option<&Op<'_, (T, T), T>>,
    output: Sink<'_, (bool, T)>,
) -> Result<()> {
    let (policy, groups) = Policy::choose(stream, bytes, input.capacity()?, in_lane.is_some());
    let (input, in_lane) = (input.map(op!(|item: T| (true, item))), in_lane.unwrap_or(op));
    let mut totals = stream.zeros(if groups > 1 { groups * packed_size::<(bool, T)>().div_ceil(8) } else { 0 })?;
    let mut launch = |pass, grid, output: Sink<'_, _>, arrivals: &mut Buffer<u64>| {
        // SAFETY: each group of the first launch writes its total before any is read.
        let totals = unsafe { Scratch::new(&mut totals, true) };
        let arguments = (&input, op, in_lane, output, groups, totals, arrivals);
        kernels::reduce::launch(stream, LaunchConfig::grid(grid), Policy { pass, ..policy }, arguments)
    };
    // SAFETY: one group of the one launch that is given it writes its item.
    let output = unsafe { output.overwritten(1) };
    match policy.pass {
        pass if groups == 1 => launch(pass, 1, output, &mut stream.zeros(0)?),
        Pass::Both => {
            let mut arrivals = Zeros::take(stream, 1)?;
            launch(Pass::Both, groups, output, &mut arrivals).map(|()| Zeros::leave(stream, arrivals))
        }
        _ => {
            launch(Pass::Totals, groups, discard(), &mut stream.zeros(0)?)?;
            launch(Pass::Join, 1, output, &mut stream.zeros(0)?)
        }
    }
}
