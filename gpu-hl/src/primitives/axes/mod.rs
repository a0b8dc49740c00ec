//! Reductions along axes of an array.

mod dispatch;
mod kernels;
mod policy;

use crate::lang::{Arithmetic, Op, Storable, op};
use crate::lazy::Input;
use crate::{Array, AsView, Order, Result, Stream};

impl Stream {
    /// The sums of `array` along `axes`: an array with the other axes, in the same order. Integers wrap.
    ///
    /// # Errors
    /// If an axis is named twice, or is not one of the array's.
    pub fn sum_axes<T: Arithmetic + Storable>(
        &self,
        array: &Array<T, impl AsView<Item = T>>,
        axes: &[usize],
    ) -> Result<Array<T>> {
        self.reduce_axes(array, axes, T::ZERO, op!(|x, y| x + y))
    }

    /// For each place along the other axes, `start` combined with the items along `axes`, in the order in which they are
    /// stored. `op` must be associative, and need not commute.
    ///
    /// # Errors
    /// If an axis is named twice, or is not one of the array's.
    pub fn reduce_axes<T: Storable>(
        &self,
        array: &Array<T, impl AsView<Item = T>>,
        axes: &[usize],
        start: T,
        op: Op<'_, (T, T), T>,
    ) -> Result<Array<T>> {
        self.reduce_shaped(array.view(), array.shape(), array.order(), axes, start, op)
    }

    /// As [`reduce_axes`](Self::reduce_axes), for any input whose items lie in `order` with the extents `shape`. That is
    /// how the result gets another type than the array.
    ///
    /// # Errors
    /// If an axis is named twice or is not one of the shape's, or the shape has another number of items than the input's
    /// capacity. A length on the device that is less is a fault.
    pub fn reduce_shaped<'a, T: Storable>(
        &self,
        input: impl Input<'a, Item = T>,
        shape: &[usize],
        order: Order,
        axes: &[usize],
        start: T,
        op: Op<'a, (T, T), T>,
    ) -> Result<Array<T>> {
        let input = input.lazy();
        let plan = dispatch::Plan::new(input.capacity()?, shape, order, axes)?;
        Array::new(dispatch::reduce(self, input, &plan, start, op)?, &plan.shape, order)
    }
}
