//! Evenly spaced numbers.

use std::ops::Range;
use std::sync::Arc;

use super::host_scalar;
use crate::ir::BinaryOp;
use crate::tensor::element::widened;
use crate::tensor::graph::{Graph, Untyped};
use crate::tensor::operand::{HostScalar, Input};
use crate::tensor::{Floating, Known, Numeric, Operand, Site, Tensor, Whole};
use crate::{Complex, DType, Result, Stream};

/// Numbers that are a given step apart.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// assert_eq!(Tensor::<i32>::arange(&stream, 2..5).to_vec()?, [2, 3, 4]);
/// assert_eq!(Tensor::<f32>::arange_by(&stream, 1.0, 0.0, -0.5).to_vec()?, [1.0, 0.5]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: Known + Numeric> Tensor<T> {
    /// The integers of `range`. It is a mistake if `T` is an integer that cannot hold them.
    #[track_caller]
    #[doc(alias = "iota")]
    pub fn arange<W: Whole + Operand<T>>(stream: &Stream, range: Range<W>) -> Self {
        Self::create(stream, Site::here("arange"), |graph, site| {
            let bounds = [range.start.as_input()?, range.end.as_input()?, 1.into()];
            arange(graph, site, bounds.map(host_scalar), T::DATA_TYPE)
        })
    }

    /// `start`, `start + step` and so on, up to `stop` but without it. The three are scalars, and
    /// `step` is not zero.
    ///
    /// As in NumPy, rounding can add an element if the step is a float.
    /// [`linspace`](Self::linspace) takes the count.
    #[track_caller]
    pub fn arange_by(
        stream: &Stream,
        start: impl Operand<T> + PartialOrd,
        stop: impl Operand<T> + PartialOrd,
        step: impl Operand<T> + PartialOrd,
    ) -> Self {
        Self::create(stream, Site::here("arange_by"), |graph, site| {
            let bounds = [start.as_input()?, stop.as_input()?, step.as_input()?];
            arange(graph, site, bounds.map(host_scalar), T::DATA_TYPE)
        })
    }
}

/// A given count of evenly spaced numbers.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// assert_eq!(Tensor::linspace(&stream, 0.0f32, 1.0, 3).to_vec()?, [0.0, 0.5, 1.0]);
/// assert_eq!(Tensor::linspace_exclusive(&stream, 0.0f32, 1.0, 2).to_vec()?, [0.0, 0.5]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: Known + Floating> Tensor<T> {
    /// `count` numbers, of which the first is `start` and the last is `stop`.
    #[track_caller]
    pub fn linspace(stream: &Stream, start: T, stop: T, count: usize) -> Self {
        Self::create(stream, Site::here("linspace"), |graph, site| {
            let ends = [start.as_input()?, stop.as_input()?].map(host_scalar);
            linspace(graph, site, ends, count, true, T::DATA_TYPE)
        })
    }

    /// `count` numbers from `start` on, after which `stop` would be the next.
    #[track_caller]
    #[doc(alias = "endpoint")]
    pub fn linspace_exclusive(stream: &Stream, start: T, stop: T, count: usize) -> Self {
        Self::create(stream, Site::here("linspace_exclusive"), |graph, site| {
            let ends = [start.as_input()?, stop.as_input()?].map(host_scalar);
            linspace(graph, site, ends, count, false, T::DATA_TYPE)
        })
    }
}

/// `bounds` are the start, the stop and the step, which are real.
pub(super) fn arange(
    graph: &Arc<Graph>,
    site: Site,
    bounds: [HostScalar; 3],
    dtype: DType,
) -> Result<Untyped> {
    let [start, stop, step] = bounds.map(|bound| to_complex(bound).re);
    if step == 0.0 {
        return Err(site.refuse("the step is zero"));
    }
    if let [
        HostScalar::Integer(start),
        HostScalar::Integer(stop),
        HostScalar::Integer(step),
    ] = bounds
    {
        return integer_range(graph, site, start, stop, step, dtype);
    }
    if ![start, stop, step].iter().all(|bound| bound.is_finite()) {
        return Err(site.refuse(format_args!(
            "the range from {start} to {stop} by {step} is not finite"
        )));
    }
    // The cast saturates. A step so large that the quotient is zero still leaves the start.
    let is_ahead = stop != start && (stop > start) == (step > 0.0);
    let count = (((stop - start) / step).ceil() as usize).max(is_ahead.into());
    let positions = Untyped::positions(graph, site, count)?;
    progression(&positions, site, bounds[0], bounds[2], widened(dtype))?.cast(site, dtype)
}

fn integer_range(
    graph: &Arc<Graph>,
    site: Site,
    start: i128,
    stop: i128,
    step: i128,
    dtype: DType,
) -> Result<Untyped> {
    let distance = ((stop - start) * step.signum()).max(0);
    let count = distance.unsigned_abs().div_ceil(step.unsigned_abs());
    let positions = Untyped::positions(graph, site, count.try_into().unwrap_or(usize::MAX))?;
    if count == 0 {
        return positions.cast(site, dtype);
    }

    // Floats are rounded from exact integers.
    let exact = if dtype.is_floating() {
        DType::I64
    } else {
        dtype
    };
    for end in [start, start + (count as i128 - 1) * step] {
        HostScalar::Integer(end).literal(site, exact)?;
    }
    // Every result fits, so it does not matter what wraps on the way.
    let [start, step] = [start, step].map(|number| HostScalar::Integer((number as i64).into()));
    progression(&positions, site, start, step, DType::I64)?.cast(site, dtype)
}

fn linspace(
    graph: &Arc<Graph>,
    site: Site,
    ends: [HostScalar; 2],
    count: usize,
    includes_stop: bool,
    dtype: DType,
) -> Result<Untyped> {
    let [start, stop] = ends;
    let intervals = count.saturating_sub(includes_stop.into());
    if intervals == 0 {
        return Untyped::full(graph, site, start, dtype, &[count]);
    }
    let step = (to_complex(stop) - to_complex(start)) / intervals as f64;
    let step = if dtype.is_complex() {
        HostScalar::Complex(step.re, step.im)
    } else {
        HostScalar::Real(step.re)
    };
    let positions = Untyped::positions(graph, site, count)?;
    let numbers = progression(&positions, site, start, step, widened(dtype))?.cast(site, dtype)?;
    if !includes_stop {
        return Ok(numbers);
    }
    // Rounding must not move the last one.
    let is_last = positions.binary(site, BinaryOp::Eq, intervals)?;
    is_last.select(site, Input::Scalar(stop), &numbers, dtype)
}

/// `start + positions * step`, computed in `dtype`.
fn progression(
    positions: &Untyped,
    site: Site,
    start: HostScalar,
    step: HostScalar,
    dtype: DType,
) -> Result<Untyped> {
    let mut numbers = positions.cast(site, dtype)?;
    if step != HostScalar::Integer(1) {
        numbers = numbers.binary(site, BinaryOp::Mul, Input::Scalar(step))?;
    }
    if start != HostScalar::Integer(0) {
        numbers = numbers.binary(site, BinaryOp::Add, Input::Scalar(start))?;
    }
    Ok(numbers)
}

fn to_complex(scalar: HostScalar) -> Complex<f64> {
    match scalar {
        HostScalar::Bool(value) => Complex::new(value.into(), 0.0),
        HostScalar::Integer(value) => Complex::new(value as f64, 0.0),
        HostScalar::Real(value) => Complex::new(value, 0.0),
        HostScalar::Complex(re, im) => Complex::new(re, im),
    }
}
