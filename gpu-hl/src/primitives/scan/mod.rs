//! Combining each item with all those before it.

mod dispatch;
mod kernels;
mod processor;

use self::dispatch::{DynScan, marked_side};
pub(super) use self::dispatch::{inclusive, prefix_sums};
use super::Segments;
use super::running::Combiner;
use crate::lang::dynamic::{DynValue, Item, Type};
use crate::lang::{Arithmetic, Data, Op, Storable};
use crate::lazy::{InPlace, Input, Lazy, Output, Side, inequality};
use crate::{Result, Stream};

/// What [`Stream::scan`] and [`Stream::scan_in_place`] compute. Its operator must be associative,
/// and need not commute.
#[derive(Clone, Debug)]
#[must_use]
pub struct Scan<'a, T> {
    op: Op<'a, (T, T), T>,
    start: Option<T>,
    is_exclusive: bool,
    restarts: Restarts<'a>,
    repeatable: bool,
}

/// Where a scan starts again.
#[derive(Clone, Debug)]
enum Restarts<'a> {
    Never,
    /// Whether each item is at the marked side of its run.
    Runs(Lazy<'a, bool>),
    Segments(Segments<'a>),
}

impl<'a> Restarts<'a> {
    fn runs<K: Data>(keys: Lazy<'a, K>, side: Side) -> Self {
        Self::Runs(keys.retyped::<Item>().edges(side, inequality::<K>()))
    }
}

impl<'a, T: Data> Scan<'a, T> {
    /// Gives each item combined with those before it.
    pub fn inclusive(op: Op<'a, (T, T), T>) -> Self {
        let restarts = Restarts::Never;
        Self {
            op,
            start: None,
            is_exclusive: false,
            restarts,
            repeatable: false,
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
        let restarts = Restarts::runs(keys.lazy(), marked_side(self.is_exclusive));
        Self { restarts, ..self }
    }

    /// Scans each segment apart, and leaves the output as it is between them. Segments that overlap
    /// are a fault.
    ///
    /// It replaces any earlier keys or segments.
    pub fn segments(self, segments: Segments<'a>) -> Self {
        Self {
            restarts: Restarts::Segments(segments),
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

    fn erased(self) -> DynScan<'a> {
        DynScan {
            combiner: Combiner::new(Type::of::<T>(), self.op.retyped()),
            start: self.start.as_ref().map(DynValue::of),
            is_exclusive: self.is_exclusive,
            restarts: self.restarts,
            repeatable: self.repeatable,
            writes_all: true,
            checks_overflow: false,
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
        self.scan(input, Scan::inclusive(op), output)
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
        self.scan(input, Scan::exclusive(start, op), output)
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
        let input = input.lazy().erased();
        prefix_sums(self, Type::of::<T>(), false, input, output.sink().erased())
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
        let input = input.lazy().erased();
        prefix_sums(self, Type::of::<T>(), true, input, output.sink().erased())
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
        scan.erased()
            .run(self, input.lazy().erased(), output.sink().erased())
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
        let (input, output) = items.limited().erased().both_ways();
        scan.erased().run(self, input, output)
    }
}
