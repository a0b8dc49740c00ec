//! Reductions along axes of an array.

mod dispatch;
mod kernels;
mod policy;
mod processor;

use self::dispatch::AxesPlan;
use super::running::Combiner;
use crate::lang::dynamic::{DynValue, Item, Type};
use crate::lang::{Arithmetic, Op, Storable};
use crate::lazy::{Input, Output};
use crate::runtime::Shape;
use crate::{Array, AsView, AsViewMut, Order, Result, Stream};

impl Stream {
    /// The sums of `array` along `axes`: an array with the other axes, in the same order. Each is
    /// as [`sum`](Self::sum) gives it.
    ///
    /// # Errors
    /// If an axis is named twice, or is not one of the array's.
    pub fn sum_axes<T: Arithmetic + Storable>(
        &self,
        array: &Array<T, impl AsView<Item = T>>,
        axes: &[usize],
    ) -> Result<Array<T>> {
        self.sum_shaped(array.view(), array.shape(), array.order(), axes)
    }

    /// As [`sum_axes`](Self::sum_axes), for any input whose items lie in `order` with the extents
    /// `shape`. That is how the sums get a wider type than the array.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let pixels = stream.upload(&[200u8, 1, 100, 2])?.shaped(&[2, 2])?;
    /// let columns = stream.sum_shaped(pixels.cast::<u32>(), pixels.shape(), pixels.order(), &[0])?;
    /// assert_eq!(stream.download(&columns)?, [300, 3]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`reduce_shaped`](Self::reduce_shaped).
    pub fn sum_shaped<'a, T: Arithmetic + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
        shape: &[usize],
        order: Order,
        axes: &[usize],
    ) -> Result<Array<T>> {
        let input = input.lazy().retyped::<Item>();
        let plan = AxesPlan::new(input.capacity()?, shape, order, axes)?;
        let input = input.laid_out(shape, order)?;
        let mut result = self.zeros::<T>(Shape::count(&plan.shape)?)?;
        let output = result.view_mut().sink().erased();
        dispatch::sum(self, Type::of::<T>(), input, &plan, output)?;
        Array::new(result, &plan.shape, order)
    }

    /// For each place along the other axes, `start` combined with the items along `axes`, in the
    /// order in which they are stored. `op` must be associative, and need not commute.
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

    /// As [`reduce_axes`](Self::reduce_axes), for any input whose items lie in `order` with the
    /// extents `shape`. That is how the result gets another type than the array.
    ///
    /// # Errors
    /// If an axis is named twice or is not one of the shape's, or the shape has another number of
    /// items than the input's capacity, or the input is an array of another shape. A length on the
    /// device that is less is a fault.
    pub fn reduce_shaped<'a, T: Storable>(
        &self,
        input: impl Input<'a, Item = T>,
        shape: &[usize],
        order: Order,
        axes: &[usize],
        start: T,
        op: Op<'a, (T, T), T>,
    ) -> Result<Array<T>> {
        let input = input.lazy().retyped::<Item>();
        let plan = AxesPlan::new(input.capacity()?, shape, order, axes)?;
        let input = input.laid_out(shape, order)?;
        let mut result = self.zeros::<T>(Shape::count(&plan.shape)?)?;
        let output = result.view_mut().sink().erased();
        let combiner = Combiner::new(Type::of_element::<T>(), op.retyped());
        dispatch::reduce(self, input, &plan, DynValue::of(&start), &combiner, output)?;
        Array::new(result, &plan.shape, order)
    }
}
