//! One result for each segment.

mod dispatch;
mod kernels;
mod policy;

pub(super) use dispatch::reduce;

use super::running::Compensated;
use super::{Segments, sums};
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
        sum_totals(self, sums::totals_of(input.lazy()), segments, output.sink())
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
        reduce::<T, T>(self, input.lazy(), segments, Some(start), op, output.sink())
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
        let products =
            zip(values, x.gather(columns)).map(op!(|(a, x): (T, T)| summation::product(a, x)));
        sum_totals(self, products, Segments::offsets(offsets), y.sink())
    }
}

fn sum_totals<'a, T: Arithmetic>(
    stream: &Stream,
    totals: Lazy<'a, T::SumTotal>,
    segments: Segments<'a>,
    output: Sink<'a, T>,
) -> Result<()> {
    let add = sums::add::<T>(totals.capacity()?);
    let zero = bytemuck::Zeroable::zeroed();
    reduce::<_, Compensated<_>>(
        stream,
        totals,
        segments,
        Some(zero),
        add,
        sums::as_items(output),
    )
}
