//! One result for each segment.

mod dispatch;
mod kernels;
mod policy;
mod processor;

pub(super) use dispatch::reduce;

use super::running::Combiner;
use super::{Segments, sums};
use crate::lang::dynamic::{DynValue, Item, Type};
use crate::lang::summation::Summation;
use crate::lang::{Arithmetic, Integer, Op, Storable, op, summation};
use crate::lazy::{Input, Lazy, Output, Sink, zip};
use crate::{Result, Stream};

impl Stream {
    /// Writes the sum of each of `segments` to `output`. Each is as [`sum`](Self::sum) gives it,
    /// and an empty segment gives zero.
    ///
    /// # Errors
    /// As [`reduce_segments`](Self::reduce_segments).
    pub fn sum_segments<'a, T: Arithmetic + Storable>(
        &self,
        input: impl Input<'a, Item = T>,
        segments: Segments<'a>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        let item = Type::of::<T>();
        let totals = sums::totals_of(input.lazy().erased(), item);
        sum_totals(self, item, totals, segments, output.sink().erased())
    }

    /// Writes to `output`, for each of `segments`, `start` combined with its items in order.
    ///
    /// `op` must be associative, and need not commute. Segments may overlap. The work is shared out
    /// evenly whatever their lengths, and a call that is repeated on one device gives the same
    /// bits.
    ///
    /// # Errors
    /// If the output is shorter than the number of segments. A segment that runs backwards or past
    /// the end is a fault.
    pub fn reduce_segments<'a, T: Storable>(
        &self,
        input: impl Input<'a, Item = T>,
        segments: Segments<'a>,
        start: T,
        op: Op<'a, (T, T), T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        let combiner = Combiner::new(Type::of_element::<T>(), op.retyped());
        let start = DynValue::of(&start);
        let input = input.lazy().erased();
        reduce(
            self,
            input,
            segments,
            Some(&start),
            &combiner,
            output.sink().erased(),
        )
    }

    /// Writes to `y` the product of a sparse matrix and the vector `x`.
    ///
    /// The matrix is in compressed sparse rows: row `i` has the `values` from `offsets[i]` to
    /// `offsets[i + 1]`, in the same of `columns`.
    ///
    /// # Errors
    /// If there are not as many columns as values, or `y` is shorter than the number of rows. A bad
    /// offset, or a column that `x` does not have, is a fault. So is an integer product or result
    /// that does not fit its type.
    pub fn multiply_csr<'a, T: Arithmetic + Storable>(
        &self,
        offsets: impl Input<'a, Item: Integer>,
        columns: impl Input<'a, Item: Integer>,
        values: impl Input<'a, Item = T>,
        x: impl Input<'a, Item = T>,
        y: impl Output<'a, Item = T>,
    ) -> Result<()> {
        let factors = zip(values, x.gather(columns));
        let products = factors.map(op!(|(a, x): (T, T)| summation::product(a, x)));
        let totals = sums::totals_of(products.erased(), Type::of::<T::SumTerm>());
        let rows = Segments::offsets(offsets);
        sum_totals(self, Type::of::<T>(), totals, rows, y.sink().erased())
    }
}

/// Adds the `totals` of each segment, and writes the sum as an item of the type `item`.
fn sum_totals<'a>(
    stream: &Stream,
    item: Type,
    totals: Lazy<'a, Item>,
    segments: Segments<'a>,
    output: Sink<'a, Item>,
) -> Result<()> {
    let summation = Summation::of_type(item);
    let adder = sums::adder(summation, totals.capacity()?);
    let zero = DynValue::zeroed(adder.item());
    reduce(
        stream,
        totals,
        segments,
        Some(&zero),
        &adder,
        sums::as_items(output, summation),
    )
}
