//! Reductions of a whole input.

mod dispatch;
mod kernels;
mod monoids;
mod policy;
mod processor;

use self::monoids::Extreme;
use crate::lang::dynamic::{DynValue, Type};
use crate::lang::{Arithmetic, Data, Integer, Op, Real, Storable, packed_size};
use crate::lazy::{Count, Input, Lazy, OnDevice};
use crate::{Result, Stream};

impl Stream {
    /// The sum of the items, or zero if there are none.
    ///
    /// A sum of integers that does not fit their type is a fault: [`cast`](Input::cast) them for a
    /// wider one. `f16` and `bf16` are added as `f32`, and rounded once. The manual's page on
    /// numerics bounds the error of floats.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let mask = stream.upload(&[1u8; 1000])?;
    /// assert!(stream.sum(&mask)?.read().is_err());
    /// assert_eq!(stream.sum(mask.cast::<u32>())?.read()?, 1000);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no memory, or the input's parts do not fit. That goes for all reductions.
    pub fn sum<'a, T: Arithmetic + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
    ) -> Result<OnDevice<T>> {
        let mut result = OnDevice::new(self, |sum, _| sum)?;
        monoids::sum(
            self,
            Type::of::<T>(),
            input.lazy().erased(),
            result.output().erased(),
        )?;
        Ok(result)
    }

    /// The sum of the integers, wrapped to their type as by [`u32::wrapping_add`].
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// assert_eq!(stream.wrapping_sum(&stream.upload(&[200u8, 100])?)?.read()?, 44);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    pub fn wrapping_sum<'a, T: Integer + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
    ) -> Result<OnDevice<T>> {
        let item = Type::of::<T>();
        let mut result = OnDevice::new(self, |sum, _| sum)?;
        monoids::wrapping_sum(
            self,
            item,
            input.lazy().erased(),
            item.bytes(),
            result.output().erased(),
        )?;
        Ok(result)
    }

    /// `start` combined with all items, in order. `op` must be associative, and need not commute.
    pub fn reduce<'a, T: Storable>(
        &self,
        input: impl Input<'a, Item = T>,
        start: T,
        op: Op<'a, (T, T), T>,
    ) -> Result<OnDevice<T>> {
        let mut result = OnDevice::new(self, |total, _| total)?;
        let output = result.output().erased();
        monoids::fold(
            self,
            input.lazy().erased(),
            DynValue::of(&start),
            op.retyped(),
            output,
        )?;
        Ok(result)
    }

    /// The least item, or `None` if there are none. As with [`f32::min`], it is NaN only if all
    /// items are.
    pub fn min<'a, T: Real + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
    ) -> Result<OnDevice<T, Option<T>>> {
        self.extreme(Extreme::Least, input.lazy())
    }

    /// The greatest item, in the way of [`min`](Self::min).
    pub fn max<'a, T: Real + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
    ) -> Result<OnDevice<T, Option<T>>> {
        self.extreme(Extreme::Greatest, input.lazy())
    }

    /// The first position of the least item, and that item. A NaN is chosen only if all items are
    /// NaN.
    pub fn argmin<'a, T: Real + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
    ) -> Result<OnDevice<T, Option<(usize, T)>>> {
        self.placed_extreme(Extreme::Least, input.lazy())
    }

    /// The first position of the greatest item, and that item. A NaN is chosen only if all items
    /// are NaN.
    pub fn argmax<'a, T: Real + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
    ) -> Result<OnDevice<T, Option<(usize, T)>>> {
        self.placed_extreme(Extreme::Greatest, input.lazy())
    }

    /// The number of items that pass `predicate`.
    pub fn count<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        predicate: Op<'a, T, bool>,
    ) -> Result<Count> {
        let mut result = Count::count(self)?;
        monoids::count(
            self,
            input.map(predicate),
            packed_size::<T>(),
            result.output(),
        )?;
        Ok(result)
    }

    /// Whether an item passes `predicate`. On the device, that is a number that is not zero.
    pub fn any<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        predicate: Op<'a, T, bool>,
    ) -> Result<OnDevice<u32, bool>> {
        let mut result = OnDevice::flag(self)?;
        monoids::any(
            self,
            input.map(predicate),
            packed_size::<T>(),
            result.output(),
        )?;
        Ok(result)
    }

    /// Whether no item fails `predicate`. On the device, that is a number that is not zero.
    pub fn all<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        predicate: Op<'a, T, bool>,
    ) -> Result<OnDevice<u32, bool>> {
        let mut result = OnDevice::flag(self)?;
        monoids::all(
            self,
            input.map(predicate),
            packed_size::<T>(),
            result.output(),
        )?;
        Ok(result)
    }

    fn extreme<T: Real + Storable>(
        &self,
        wanted: Extreme,
        input: Lazy<'_, T>,
    ) -> Result<OnDevice<T, Option<T>>> {
        let mut result =
            OnDevice::with_position(self, |item, at| (at != u64::MAX).then_some(item))?;
        monoids::extreme(
            self,
            wanted,
            Type::of::<T>(),
            input.erased(),
            result.placed_output(),
        )?;
        Ok(result)
    }

    fn placed_extreme<T: Real + Storable>(
        &self,
        wanted: Extreme,
        input: Lazy<'_, T>,
    ) -> Result<OnDevice<T, Option<(usize, T)>>> {
        let decode = |item, at| (at != u64::MAX).then_some((at as usize, item));
        let mut result = OnDevice::with_position(self, decode)?;
        monoids::placed_extreme(
            self,
            wanted,
            Type::of::<T>(),
            input.erased(),
            result.placed_output(),
        )?;
        Ok(result)
    }
}
