//! Reductions of a whole input.

mod dispatch;
mod kernels;
mod policy;

use self::dispatch::{Monoid, dispatch};
use super::running::Compensated;
use super::sums;
use crate::lang::summation::from_total;
use crate::lang::{Arithmetic, Data, Integer, Op, Real, Storable, Val, op, packed_size, select};
use crate::lazy::{Count, Input, Lazy, OnDevice, Output, unzip};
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
        let totals = sums::totals_of(input.lazy());
        let len = totals.capacity()?;
        let mut result = OnDevice::new(self, |sum, _| sum)?;
        // With no items the total is the neutral one, which may be a negative zero.
        let finish = op!(|(exists, total): (bool, T::SumTotal)| select(
            exists,
            from_total::<T>(total),
            T::ZERO
        ));
        let output = (&mut result.value).map_from(finish);
        let monoid = Monoid {
            neutral: op!(|_| sums::neutral::<T>()),
            op: sums::add::<T>(len),
            // The few items that a lane has of one tile need no guard.
            in_lane: sums::needs_guard::<T>(len).then(|| sums::add::<T>(0)),
            commutes: true,
        };
        dispatch::<_, Compensated<_>>(self, totals, packed_size::<T>(), &monoid, output)?;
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
        self.total(
            input.lazy(),
            packed_size::<T>(),
            op!(|x: T, y: T| x + y),
            |sum, _| sum,
        )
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
        let output = output.map_from(op!(|(_, total): (bool, (bool, T))| (start, total)));
        let neutral = op!(|_| Val::<(bool, T)>::zeroed());
        let op = op.within(kernels::lifted::<T>);
        let input = input.map(op!(|item: T| (true, item)));
        dispatch::<_, (bool, T)>(
            self,
            input,
            packed_size::<T>(),
            &Monoid {
                neutral,
                op,
                in_lane: None,
                commutes: false,
            },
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
        self.extreme::<T, false>(input.lazy())
    }

    /// The greatest item, in the way of [`min`](Self::min).
    pub fn max<'a, T: Real + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
    ) -> Result<OnDevice<T, Option<T>>> {
        self.extreme::<T, true>(input.lazy())
    }

    /// The first position of the least item, and that item. A NaN is chosen only if all items are
    /// NaN.
    pub fn argmin<'a, T: Real + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
    ) -> Result<OnDevice<T, Option<(usize, T)>>> {
        self.placed_extreme::<T, false>(input.lazy())
    }

    /// The first position of the greatest item, and that item. A NaN is chosen only if all items
    /// are NaN.
    pub fn argmax<'a, T: Real + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
    ) -> Result<OnDevice<T, Option<(usize, T)>>> {
        self.placed_extreme::<T, true>(input.lazy())
    }

    /// The number of items that pass `predicate`.
    pub fn count<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        predicate: Op<'a, T, bool>,
    ) -> Result<Count> {
        let ones = input.map(predicate).map(op!(|passes: bool| passes as u64));
        self.total(
            ones,
            packed_size::<T>(),
            op!(|x: u64, y: u64| x + y),
            |count, _| count as usize,
        )
    }

    /// Whether an item passes `predicate`. On the device, that is a number that is not zero.
    pub fn any<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        predicate: Op<'a, T, bool>,
    ) -> Result<OnDevice<u32, bool>> {
        let flags = input.map(predicate).map(op!(|passes: bool| passes as u32));
        self.total(
            flags,
            packed_size::<T>(),
            op!(|x: u32, y: u32| x | y),
            |flag, _| flag != 0,
        )
    }

    /// Whether no item fails `predicate`. On the device, that is a number that is not zero.
    pub fn all<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        predicate: Op<'a, T, bool>,
    ) -> Result<OnDevice<u32, bool>> {
        let mut result = OnDevice::new(self, |flag, _| flag != 0)?;
        let output = (&mut result.value).map_from(op!(|(_, passes): (bool, bool)| passes as u32));
        let and = Monoid::commuting(op!(|_| true), op!(|x: bool, y: bool| x & y));
        dispatch::<_, bool>(self, input.map(predicate), packed_size::<T>(), &and, output)?;
        Ok(result)
    }

    /// For an `op` that commutes, and to which zero is neutral. `bytes` are read for each item.
    fn total<T: Integer + Storable, R>(
        &self,
        input: Lazy<'_, T>,
        bytes: usize,
        op: Op<'_, (T, T), T>,
        decode: fn(T, u64) -> R,
    ) -> Result<OnDevice<T, R>> {
        let mut result = OnDevice::new(self, decode)?;
        let output = (&mut result.value).map_from(op!(|(_, total): (bool, T)| total));
        dispatch::<_, T>(
            self,
            input,
            bytes,
            &Monoid::commuting(op!(|_| T::ZERO), op),
            output,
        )?;
        Ok(result)
    }

    fn extreme<T: Real + Storable, const IS_MAX: bool>(
        &self,
        input: Lazy<'_, T>,
    ) -> Result<OnDevice<T, Option<T>>> {
        let mut result = OnDevice::new(self, |x, at| (at != u64::MAX).then_some(x))?;
        let mut position = self.zeros(1)?;
        let split = op!(|(exists, item): (bool, T)| (select(exists, 0, u64::MAX), item));
        let op = op!(|x: T, y: T| if IS_MAX { x.max(y) } else { x.min(y) });
        let monoid = Monoid::commuting(op!(|_| kernels::worst::<T>(IS_MAX)), op);
        dispatch::<_, T>(
            self,
            input,
            packed_size::<T>(),
            &monoid,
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
        let mut result = OnDevice::new(self, decode)?;
        let mut position = self.zeros(1)?;
        let split = op!(|(_, (at, item)): (bool, (usize, T))| (at as u64, item));
        let output = unzip(&mut position, &mut result.value).map_from(split);
        let monoid = Monoid {
            neutral: op!(|_| (usize::MAX, kernels::worst::<T>(IS_MAX))),
            op: op!(|x: (usize, T), y: (usize, T)| kernels::first_better(IS_MAX, x, y)),
            in_lane: Some(op!(|x: (usize, T), y: (usize, T)| kernels::better(
                IS_MAX, x, y
            ))),
            commutes: true,
        };
        dispatch::<_, (usize, T)>(self, input.enumerate(), packed_size::<T>(), &monoid, output)?;
        result.position = Some(position);
        Ok(result)
    }
}
