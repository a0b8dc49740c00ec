//! Discrete Fourier transforms: the `fft` extension of the Python array API standard.

mod axis;
mod bluestein;
mod frequencies;
mod lengths;
mod options;
mod passes;
mod transforms;

pub use self::lengths::{next_fast_len, next_fast_real_len};
pub use self::options::{Fft, FftAxes, FftNorm};
pub(super) use self::transforms::Transform;
use super::graph::Untyped;
use super::{ComplexFloating, Floating, RealFloating, Site, Tensor};
use crate::Result;

/// Fourier transforms with complex results. They take axes, or an [`Fft`] that also has lengths and
/// a normalisation. A transform of any length takes time in proportion to `n log n`.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[1.0f32, 2.0, 3.0, 4.0]);
/// assert_eq!(x.fft(-1).real().to_vec()?, [10.0, -2.0, -2.0, -2.0]);
/// assert_eq!(x.fft(-1).ifft(-1).real().to_vec()?, [1.0, 2.0, 3.0, 4.0]);
///
/// let image = x.reshape([2, 2]);
/// assert_eq!(image.fftn(..).real().to_vec()?, [10.0, -2.0, -4.0, 0.0]);
/// assert_eq!(image.fftn(..).ifftn(..).real().to_vec()?, [1.0, 2.0, 3.0, 4.0]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: Floating> Tensor<T> {
    /// The discrete Fourier transform along one axis. Its element `k` is the sum over `j` of
    /// `x[j] * exp(-2πi * j * k / n)`.
    #[track_caller]
    #[doc(alias = "dft", alias = "fourier", alias = "cufft")]
    pub fn fft(&self, axis: impl FftAxes) -> Tensor<T::Complex> {
        self.derive(Site::here("fft"), |x, site| {
            along_one_axis(x, site, Transform::Forward, &axis.options())
        })
    }

    /// The inverse of [`fft`](Self::fft).
    #[track_caller]
    #[doc(alias = "idft")]
    pub fn ifft(&self, axis: impl FftAxes) -> Tensor<T::Complex> {
        self.derive(Site::here("ifft"), |x, site| {
            along_one_axis(x, site, Transform::Inverse, &axis.options())
        })
    }

    /// [`fft`](Self::fft) along each of `axes`.
    #[track_caller]
    #[doc(alias = "fft2")]
    pub fn fftn(&self, axes: impl FftAxes) -> Tensor<T::Complex> {
        self.derive(Site::here("fftn"), |x, site| {
            x.fourier(site, Transform::Forward, &axes.options())
        })
    }

    /// The inverse of [`fftn`](Self::fftn).
    #[track_caller]
    #[doc(alias = "ifft2")]
    pub fn ifftn(&self, axes: impl FftAxes) -> Tensor<T::Complex> {
        self.derive(Site::here("ifftn"), |x, site| {
            x.fourier(site, Transform::Inverse, &axes.options())
        })
    }
}

/// Fourier transforms of real numbers. In such a spectrum, each negative frequency is the conjugate
/// of the positive one, so only the `n / 2 + 1` from zero up are computed.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[1.0f32, 2.0, 3.0, 4.0]);
/// assert_eq!(x.rfft(-1).real().to_vec()?, [10.0, -2.0, -2.0]);
/// assert_eq!(x.ihfft(-1).real().to_vec()?, [2.5, -0.5, -0.5]);
/// assert_eq!(Tensor::<f32>::ones(&stream, [6, 10]).rfftn(..).shape(), [6, 6]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: RealFloating> Tensor<T> {
    /// The first `n / 2 + 1` elements of [`fft`](Self::fft), for about half the work.
    #[track_caller]
    #[doc(alias = "r2c")]
    pub fn rfft(&self, axis: impl FftAxes) -> Tensor<T::Complex> {
        self.derive(Site::here("rfft"), |x, site| {
            along_one_axis(x, site, Transform::RealForward, &axis.options())
        })
    }

    /// [`rfft`](Self::rfft) along the axis that is listed last, and [`fft`](Self::fft) along the
    /// others.
    #[track_caller]
    #[doc(alias = "rfft2")]
    pub fn rfftn(&self, axes: impl FftAxes) -> Tensor<T::Complex> {
        self.derive(Site::here("rfftn"), |x, site| {
            x.fourier(site, Transform::RealForward, &axes.options())
        })
    }

    /// The inverse of [`hfft`](Self::hfft): the first `n / 2 + 1` elements of [`ifft`](Self::ifft).
    #[track_caller]
    pub fn ihfft(&self, axis: impl FftAxes) -> Tensor<T::Complex> {
        self.derive(Site::here("ihfft"), |x, site| {
            ihfft(x, site, axis.options())
        })
    }
}

/// Fourier transforms with real results, from the `n / 2 + 1` elements that determine a Hermitian
/// sequence. An even `n` and the next odd one have as many, so `n` is taken to be even unless
/// [`Fft::lengths`] gives it.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[1.0f32, 2.0, 3.0, 4.0]);
/// assert_eq!(x.rfft(-1).irfft(-1).to_vec()?, [1.0, 2.0, 3.0, 4.0]);
/// assert_eq!(x.ihfft(-1).hfft(-1).to_vec()?, [1.0, 2.0, 3.0, 4.0]);
///
/// let spectrum = Tensor::<f32>::ones(&stream, [4, 5]).rfftn(..);
/// assert_eq!(spectrum.irfftn(..).shape(), [4, 4]);
/// assert_eq!(spectrum.irfftn(Fft::along(..).lengths([4, 5])).shape(), [4, 5]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: ComplexFloating> Tensor<T> {
    /// The inverse of [`rfft`](Self::rfft). It ignores the imaginary part of element 0, and that of
    /// element `n / 2` if `n` is even.
    #[track_caller]
    #[doc(alias = "c2r")]
    pub fn irfft(&self, axis: impl FftAxes) -> Tensor<T::Real> {
        self.derive(Site::here("irfft"), |x, site| {
            along_one_axis(x, site, Transform::RealInverse, &axis.options())
        })
    }

    /// The inverse of [`rfftn`](Self::rfftn).
    #[track_caller]
    #[doc(alias = "irfft2")]
    pub fn irfftn(&self, axes: impl FftAxes) -> Tensor<T::Real> {
        self.derive(Site::here("irfftn"), |x, site| {
            x.fourier(site, Transform::RealInverse, &axes.options())
        })
    }

    /// [`fft`](Self::fft) of the Hermitian sequence that starts with these elements.
    #[track_caller]
    pub fn hfft(&self, axis: impl FftAxes) -> Tensor<T::Real> {
        self.derive(Site::here("hfft"), |x, site| hfft(x, site, axis.options()))
    }
}

fn along_one_axis(x: &Untyped, site: Site, transform: Transform, fft: &Fft) -> Result<Untyped> {
    let count = fft.axes(site, x.shape())?.len();
    if count != 1 {
        return Err(site.refuse(format_args!(
            "it works along one axis, not {count}; `fftn` and its kin take any number"
        )));
    }
    x.fourier(site, transform, fft)
}

// Conjugating a transform's input and output turns its direction. One of the two is real here.

fn hfft(x: &Untyped, site: Site, fft: Fft) -> Result<Untyped> {
    let conjugate = x.conjugate(site)?;
    along_one_axis(&conjugate, site, Transform::RealInverse, &fft.turned())
}

fn ihfft(x: &Untyped, site: Site, fft: Fft) -> Result<Untyped> {
    let spectrum = along_one_axis(x, site, Transform::RealForward, &fft.turned())?;
    spectrum.conjugate(site)
}
