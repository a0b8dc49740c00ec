//! Combining each item with all those before it.

mod dispatch;
mod kernels;

use super::Segments;
use crate::lang::{Arithmetic, Data, Op, Storable, op};
use crate::lazy::{InPlace, Input, Lazy, Output};
use crate::{Result, Stream};

/// What [`Stream::scan`] and [`Stream::scan_in_place`] compute. Its operator must be associative, and need not commute.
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
        Self { op, start: None, is_exclusive: false, stretches, repeatable: false, writes_all: true }
    }

    /// As [`inclusive`](Self::inclusive), with `start` before the first item.
    pub fn inclusive_from(start: T, op: Op<'a, (T, T), T>) -> Self {
        Self { start: Some(start), ..Self::inclusive(op) }
    }

    /// Gives, for each item, `start` combined with those before it.
    pub fn exclusive(start: T, op: Op<'a, (T, T), T>) -> Self {
        Self { is_exclusive: true, ..Self::inclusive_from(start, op) }
    }

    /// Starts again wherever a key is not `==` to the one before. There is a key for each item.
    ///
    /// It replaces any earlier keys or segments.
    pub fn by_key(self, keys: impl Input<'a>) -> Self {
        Self { stretches: Stretches::Runs(keys.lazy().edges(self.marked_side())), ..self }
    }

    /// Scans each segment apart, and leaves the output as it is between them. Segments that overlap are a fault.
    ///
    /// It replaces any earlier keys or segments.
    pub fn segments(self, segments: Segments<'a>) -> Self {
        Self { stretches: Stretches::Segments(segments), ..self }
    }

    /// Makes floats give the same bits in every run on one device, at some cost in speed.
    pub fn repeatable(self) -> Self {
        Self { repeatable: true, ..self }
    }
}

impl Stream {
    /// Writes each item of `input` combined with those before it. `op` must be associative, and need not commute.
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

    /// Writes the sum of each item and those before it. Integers wrap.
    ///
    /// # Errors
    /// If the output is shorter than the input's capacity.
    pub fn inclusive_sum<'a, T: Arithmetic>(
        &self,
        input: impl Input<'a, Item = T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        self.inclusive_scan(input, add(), output)
    }

    /// Writes, for each item, the sum of those before it. Integers wrap.
    ///
    /// # Errors
    /// If the output is shorter than the input's capacity.
    pub fn exclusive_sum<'a, T: Arithmetic>(
        &self,
        input: impl Input<'a, Item = T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        self.exclusive_scan(input, T::ZERO, add(), output)
    }

    /// Writes any [`Scan`] of `input`: with a start, by key, over segments, or with repeatable bits.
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
    pub fn scan_in_place<'a, T: Storable>(&self, items: impl InPlace<'a, Item = T>, scan: Scan<'a, T>) -> Result<()> {
        let (input, output) = items.limited().both_ways();
        scan.dispatch(self, input, output)
    }
}

fn add<'a, T: Arithmetic>() -> Op<'a, (T, T), T> {
    op!(|x: T, y: T| x + y)
}
