//! What a caller can choose about a transform: its axes, its lengths and its normalisation.

use super::axis::Scale;
use crate::Result;
use crate::tensor::arguments::{AxisList, Numbers, resolve_axis};
use crate::tensor::{Axes, Site, Wholes};

pub(super) mod sealed {
    pub trait FftAxes {
        fn options(&self) -> super::Fft;
    }
}

/// The axes of a Fourier transform: [`Axes`], or an [`Fft`].
pub trait FftAxes: sealed::FftAxes {}

/// Which direction of a Fourier transform is divided by the length `n`. A transform and its inverse
/// undo each other if both are given the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FftNorm {
    /// The inverse is divided by `n`.
    #[default]
    Backward,
    /// Both are divided by the square root of `n`, so they keep the sum of squared magnitudes.
    Ortho,
    /// The forward transform is divided by `n`.
    Forward,
}

/// The axes of a Fourier transform, with what NumPy calls `n` or `s`, and `norm`.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[1.0f32, 1.0]);
/// let padded = Fft::along(-1).lengths(4).norm(FftNorm::Ortho);
/// assert_eq!(x.fft(&padded).real().to_vec()?, [1.0, 0.5, 0.0, 0.5]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Fft {
    axes: AxisList,
    lengths: Option<Numbers>,
    norm: FftNorm,
}

impl Fft {
    /// A transform along `axes` that takes its lengths from the tensor, with [`FftNorm::Backward`].
    pub fn along(axes: impl Axes) -> Self {
        Self::along_list(axes.list())
    }

    fn along_list(axes: AxisList) -> Self {
        Self {
            axes,
            lengths: None,
            norm: FftNorm::default(),
        }
    }

    /// Gives each axis a length, where -1 stands for the tensor's extent. The input is cut short,
    /// or has zeros added at its end, to suit that.
    ///
    /// Between real numbers and half a spectrum, the length is that of the real numbers.
    pub fn lengths(self, lengths: impl Wholes) -> Self {
        Self {
            lengths: Some(lengths.numbers()),
            ..self
        }
    }

    /// Chooses the normalisation.
    pub fn norm(self, norm: FftNorm) -> Self {
        Self { norm, ..self }
    }

    /// The options that scale a transform of the other direction as these scale this one.
    pub(super) fn turned(self) -> Self {
        let norm = match self.norm {
            FftNorm::Backward => FftNorm::Forward,
            FftNorm::Ortho => FftNorm::Ortho,
            FftNorm::Forward => FftNorm::Backward,
        };
        self.norm(norm)
    }

    pub(super) fn scale(&self, is_inverse: bool) -> Scale {
        match (self.norm, is_inverse) {
            (FftNorm::Ortho, _) => Scale::InverseRoot,
            (FftNorm::Backward, true) | (FftNorm::Forward, false) => Scale::InverseLength,
            (FftNorm::Backward, false) | (FftNorm::Forward, true) => Scale::One,
        }
    }

    /// Its axes of `shape`, as they are listed. Fails if one is not there, or is listed twice.
    pub(super) fn axes(&self, site: Site, shape: &[usize]) -> Result<Vec<usize>> {
        self.axes.mask(site, shape)?;
        let Some(listed) = &self.axes.axes else {
            return Ok((0..shape.len()).collect());
        };
        let resolve = |&axis: &i64| resolve_axis(site, axis, shape);
        listed.iter().map(resolve).collect()
    }

    /// The lengths, if they are given. Fails unless there is one for each of `axes`.
    pub(super) fn given_lengths(&self, site: Site, axes: &[usize]) -> Result<Option<&[i64]>> {
        match self.lengths.as_deref() {
            Some(lengths) if lengths.len() != axes.len() => Err(site.refuse(format_args!(
                "the lengths {lengths:?} are not as many as the axes {axes:?}"
            ))),
            lengths => Ok(lengths),
        }
    }
}

impl<A: Axes> sealed::FftAxes for A {
    fn options(&self) -> Fft {
        Fft::along_list(self.list())
    }
}

impl sealed::FftAxes for Fft {
    fn options(&self) -> Fft {
        self.clone()
    }
}

impl sealed::FftAxes for &Fft {
    fn options(&self) -> Fft {
        Fft::clone(self)
    }
}

impl<A: Axes> FftAxes for A {}
impl FftAxes for Fft {}
impl FftAxes for &Fft {}
