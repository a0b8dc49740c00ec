//! Which frequency each element of a spectrum stands for.

use std::sync::Arc;

use crate::ir::BinaryOp;
use crate::tensor::arguments::AxisList;
use crate::tensor::element::widened;
use crate::tensor::graph::{Graph, Untyped};
use crate::tensor::manipulation::roll;
use crate::tensor::{Axes, DataType, Known, RealFloating, Site, Tensor};
use crate::{DType, Result, Stream};

/// The frequencies of a transform of `len` samples that are `spacing` apart, in cycles for each
/// unit of the spacing. It is a mistake if either is zero.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// assert_eq!(Tensor::<f32>::fftfreq(&stream, 4, 0.25).to_vec()?, [0.0, 1.0, -2.0, -1.0]);
/// assert_eq!(Tensor::<f32>::rfftfreq(&stream, 4, 0.25).to_vec()?, [0.0, 1.0, 2.0]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: Known + RealFloating> Tensor<T> {
    /// Those of [`fft`](Self::fft): zero, the positive ones, and the negative ones from the least.
    #[track_caller]
    pub fn fftfreq(stream: &Stream, len: usize, spacing: f64) -> Self {
        Self::create(stream, Site::here("fftfreq"), |graph, site| {
            Untyped::frequencies(graph, site, len, spacing, T::DATA_TYPE)
        })
    }

    /// Those of [`rfft`](Self::rfft): the `len / 2 + 1` from zero up.
    #[track_caller]
    pub fn rfftfreq(stream: &Stream, len: usize, spacing: f64) -> Self {
        Self::create(stream, Site::here("rfftfreq"), |graph, site| {
            Untyped::real_frequencies(graph, site, len, spacing, T::DATA_TYPE)
        })
    }
}

/// A spectrum in the order of its frequencies, and back.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let centred = Tensor::from_slice(&stream, &[0, 1, 2, -2, -1]).fftshift(..);
/// assert_eq!(centred.to_vec()?, [-2, -1, 0, 1, 2]);
/// assert_eq!(centred.ifftshift(..).to_vec()?, [0, 1, 2, -2, -1]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: DataType> Tensor<T> {
    /// It rolled along `axes`, so that element 0 of `n` becomes element `n / 2`.
    #[track_caller]
    pub fn fftshift(&self, axes: impl Axes) -> Self {
        self.derive(Site::here("fftshift"), |x, site| {
            roll_by_half(x, site, &axes.list(), 1)
        })
    }

    /// The inverse of [`fftshift`](Self::fftshift). The two differ only along an odd extent.
    #[track_caller]
    pub fn ifftshift(&self, axes: impl Axes) -> Self {
        self.derive(Site::here("ifftshift"), |x, site| {
            roll_by_half(x, site, &axes.list(), -1)
        })
    }
}

/// `direction` is 1 for upward, or -1.
fn roll_by_half(x: &Untyped, site: Site, axes: &AxisList, direction: i64) -> Result<Untyped> {
    let mask = axes.mask(site, x.shape())?;
    let mut rolled = x.clone();
    for (axis, &extent) in x.shape().iter().enumerate() {
        if mask >> axis & 1 == 1 {
            let shift = direction * (extent / 2) as i64;
            rolled = roll(&rolled, site, &[shift], &[axis as i64])?;
        }
    }
    Ok(rolled)
}

impl Untyped {
    /// As [`Tensor::fftfreq`].
    pub(in crate::tensor) fn frequencies(
        graph: &Arc<Graph>,
        site: Site,
        len: usize,
        spacing: f64,
        dtype: DType,
    ) -> Result<Self> {
        let positions = Self::positions(graph, site, len)?;
        let is_in_first_half = positions.binary(site, BinaryOp::Lt, len.div_ceil(2))?;
        let from_the_end = positions.binary(site, BinaryOp::Sub, len)?;
        let cycles = is_in_first_half.select(site, &positions, &from_the_end, DType::I64)?;
        per_unit(&cycles, site, len, spacing, dtype)
    }

    /// As [`Tensor::rfftfreq`].
    pub(in crate::tensor) fn real_frequencies(
        graph: &Arc<Graph>,
        site: Site,
        len: usize,
        spacing: f64,
        dtype: DType,
    ) -> Result<Self> {
        let cycles = Self::positions(graph, site, len / 2 + 1)?;
        per_unit(&cycles, site, len, spacing, dtype)
    }
}

/// The frequencies of waves that have so many `cycles` in `len` samples.
fn per_unit(
    cycles: &Untyped,
    site: Site,
    len: usize,
    spacing: f64,
    dtype: DType,
) -> Result<Untyped> {
    let duration = len as f64 * spacing;
    if duration == 0.0 {
        return Err(site.refuse(format_args!(
            "{len} samples that are {spacing} apart have no frequencies"
        )));
    }
    let cycles = cycles.cast(site, widened(dtype))?;
    let frequencies = cycles.binary(site, BinaryOp::Div, duration)?;
    frequencies.cast(site, dtype)
}
