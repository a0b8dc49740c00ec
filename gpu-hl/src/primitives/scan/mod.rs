//! Combining each item with all those before it.

mod dispatch;
mod kernels;

use super::Segments;
use super::running::Compensated;
use crate::lang::{Arithmetic, Data, Op, Storable, op, summation};
use crate::lazy::{InPlace, Input, Lazy, Output, Sink};
use crate::{Result, Stream};

/// What [`Stream::scan`] and [`Stream::scan_in_place`] compute. Its operator must be associative,
/// and need not commute.
#[derive(Clone, Debug)]
#[must_use]
pub struct Scan<'a, T> {
    op: Op<'a, (T, T), T>,
    start: Option<T>,
    is_exclusive: bool,
    stretches: Stretches<'a>,
    repeatable: bool,
    /// Whether each item of the input gives one of the output.
    writes_all: bool,
}

/// What is scanned apart.
#[derive(Clone, Debug)]
enum Stretches<'a> {
    Whole,
    /// Whether each item is at the marked side of its run.
    Runs(Lazy<'a, bool>),
    Segments(Segments<'a>),
}

impl<'a, T: Data> Scan<'a, T> {
    /// Gives each item combined with those before it.
    pub fn inclusive(op: Op<'a, (T, T), T>) -> Self {
        let stretches = Stretches::Whole;
        Self {
            op,
            start: None,
            is_exclusive: false,
            stretches,
            repeatable: false,
            writes_all: true,
        }
    }

    /// As [`inclusive`](Self::inclusive), with `start` before the first item.
    pub fn inclusive_from(start: T, op: Op<'a, (T, T), T>) -> Self {
        Self {
            start: Some(start),
            ..Self::inclusive(op)
        }
    }

    /// Gives, for each item, `start` combined with those before it.
    pub fn exclusive(start: T, op: Op<'a, (T, T), T>) -> Self {
        Self {
            is_exclusive: true,
            ..Self::inclusive_from(start, op)
        }
    }

    /// Starts again wherever a key is not `==` to the one before. There is a key for each item.
    ///
    /// It replaces any earlier keys or segments.
    pub fn by_key(self, keys: impl Input<'a>) -> Self {
        Self {
            stretches: Stretches::Runs(keys.lazy().edges(self.marked_side())),
            ..self
        }
    }

    /// Scans each segment apart, and leaves the output as it is between them. Segments that overlap
    /// are a fault.
    ///
    /// It replaces any earlier keys or segments.
    pub fn segments(self, segments: Segments<'a>) -> Self {
        Self {
            stretches: Stretches::Segments(segments),
            ..self
        }
    }

    /// Makes floats give the same bits in every run on one device, at some cost in speed.
    pub fn repeatable(self) -> Self {
        Self {
            repeatable: true,
            ..self
        }
    }
}

impl Stream {
    /// Writes each item of `input` combined with those before it. `op` must be associative, and
    /// need not commute.
    ///
    /// # Errors
    /// If the output is shorter than the input's capacity.
    pub fn inclusive_scan<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        op: Op<'a, (T, T), T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        Scan::inclusive(op).plain(self, input.lazy(), output.sink())
    }

    /// Writes, for each item of `input`, `start` combined with those before it.
    ///
    /// # Errors
    /// If the output is shorter than the input's capacity.
    pub fn exclusive_scan<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        start: T,
        op: Op<'a, (T, T), T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        Scan::exclusive(start, op).plain(self, input.lazy(), output.sink())
    }

    /// Writes the sum of each item and those before it.
    ///
    /// A sum of integers that does not fit their type is a fault: [`cast`](Input::cast) them for
    /// wider ones, or [scan](Self::inclusive_scan) with `+` for sums that wrap. `f16` and `bf16`
    /// are added as `f32`, and each sum is rounded once. Sums of floats are grouped differently
    /// from one to the next, so those of positive items need not ascend.
    ///
    /// # Errors
    /// If the output is shorter than the input's capacity.
    pub fn inclusive_sum<'a, T: Arithmetic>(
        &self,
        input: impl Input<'a, Item = T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        prefix_sums(self, false, input.lazy(), output.sink())
    }

    /// Writes, for each item, the sum of those before it, in the way of
    /// [`inclusive_sum`](Self::inclusive_sum).
    ///
    /// # Errors
    /// If the output is shorter than the input's capacity.
    pub fn exclusive_sum<'a, T: Arithmetic>(
        &self,
        input: impl Input<'a, Item = T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        prefix_sums(self, true, input.lazy(), output.sink())
    }

    /// Writes any [`Scan`] of `input`: with a start, by key, over segments, or with repeatable
    /// bits.
    ///
    /// # Errors
    /// If the output is shorter than the input's capacity, or the keys have another capacity.
    pub fn scan<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        scan: Scan<'a, T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        scan.dispatch(self, input.lazy(), output.sink())
    }

    /// Replaces `items` with a [`Scan`] of them.
    ///
    /// # Errors
    /// If the keys have another capacity.
    pub fn scan_in_place<'a, T: Storable>(
        &self,
        items: impl InPlace<'a, Item = T>,
        scan: Scan<'a, T>,
    ) -> Result<()> {
        let (input, output) = items.limited().both_ways();
        scan.dispatch(self, input, output)
    }
}

fn prefix_sums<'a, T: Arithmetic>(
    stream: &Stream,
    is_exclusive: bool,
    input: Lazy<'a, T>,
    output: Sink<'a, T>,
) -> Result<()> {
    // A constant condition keeps the other branch out of the user's build.
    if const { summation::is_integer::<T>() } {
        // Integers need no wider type: their sums are all right if no step from one to the next has
        // wrapped.
        addition(is_exclusive).launch::<T>(stream, true, input, output)
    } else {
        let input = input.map(op!(|item: T| summation::to_term(item)));
        let output = output.map_from(op!(|sum: T::SumTerm| summation::from_term::<T>(sum)));
        addition(is_exclusive).launch::<Compensated<T::SumTerm>>(stream, false, input, output)
    }
}

fn addition<'a, T: Arithmetic>(is_exclusive: bool) -> Scan<'a, T> {
    let add = op!(|x: T, y: T| x + y);
    if is_exclusive {
        Scan::exclusive(T::ZERO, add)
    } else {
        Scan::inclusive(add)
    }
}
