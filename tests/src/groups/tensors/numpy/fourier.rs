//! Fourier transforms. The group `fourier` holds their errors to a closer bound.

use gpu_hl::prelude::*;

use super::family::Values::Usual;
use super::family::{Family, families, function};

/// The error of each element is in proportion to a typical one.
const TRANSFORMS: Family = Family::ALONG_AXES.holding(&[[Usual; 2]]).within(8.0, 32.0);

/// The one operand only brings the stream.
const FREQUENCIES: Family = TRANSFORMS.of("b").shaped(&[&[&[]]]).within(1.0, 0.0);

/// Lengths that crop some axes, pad others, and leave a third.
fn resized(axes: &[i64]) -> Fft {
    Fft::along(axes).lengths(&[6, 5, -1, 2][..axes.len()])
}

pub(super) const FAMILIES: &[Family] = families! {
    [a, b, c, axis, axes]
    TRANSFORMS.of("bufc") => {
        a.fft(axis) => "precisely(np.fft.fft, a, axis=axis)";
    }
    TRANSFORMS.of("c") => {
        a.ifft(axis) => "precisely(np.fft.ifft, a, axis=axis)";
        a.fft(Fft::along(axis).lengths(12).norm(FftNorm::Forward)) =>
            "precisely(np.fft.fft, a, n=12, axis=axis, norm='forward')";
        a.ifft(Fft::along(axis).lengths(3).norm(FftNorm::Forward)) =>
            "precisely(np.fft.ifft, a, n=3, axis=axis, norm='forward')";
        a.fftn(axes) => "precisely(np.fft.fftn, a, axes=axes)";
        a.ifftn(..) => "precisely(np.fft.ifftn, a)";
        a.fftn(resized(axes).norm(FftNorm::Ortho)) =>
            "precisely(np.fft.fftn, a, s=(6, 5, -1, 2)[:len(axes)], axes=axes, norm='ortho')";
    }
    TRANSFORMS.of("f") => {
        a.rfft(axis) => "precisely(np.fft.rfft, a, axis=axis)";
        a.rfftn(axes) => "precisely(np.fft.rfftn, a, axes=axes)";
        a.rfftn(resized(axes)) =>
            "precisely(np.fft.rfftn, a, s=(6, 5, -1, 2)[:len(axes)], axes=axes)";
        a.ihfft(axis) => "precisely(np.fft.ihfft, a, axis=axis)";
        a.ihfft(Fft::along(axis).lengths(10).norm(FftNorm::Forward)) =>
            "precisely(np.fft.ihfft, a, n=10, axis=axis, norm='forward')";
    }
    // NumPy reads memory that is not the input's if it pads half a spectrum of no elements.
    TRANSFORMS.of("c").shaped(Family::ALONG_AXES.shapes.split_at(2).1) => {
        a.irfft(axis) => "precisely(np.fft.irfft, a, axis=axis)";
        a.irfft(Fft::along(axis).lengths(9).norm(FftNorm::Ortho)) =>
            "precisely(np.fft.irfft, a, n=9, axis=axis, norm='ortho')";
        a.irfftn(axes) => "precisely(np.fft.irfftn, a, axes=axes)";
        a.irfftn(resized(axes)) =>
            "precisely(np.fft.irfftn, a, s=(6, 5, -1, 2)[:len(axes)], axes=axes)";
        a.hfft(axis) => "precisely(np.fft.hfft, a, axis=axis)";
        a.hfft(Fft::along(axis).lengths(7).norm(FftNorm::Ortho)) =>
            "precisely(np.fft.hfft, a, n=7, axis=axis, norm='ortho')";
    }
    Family::ALONG_AXES.of("bc") => {
        a.fftshift(axes) => "np.fft.fftshift(a, axes)";
        a.ifftshift(..) => "np.fft.ifftshift(a)";
    }
    FREQUENCIES => {
        Tensor::<f32>::fftfreq(a.stream(), 12, 0.1) => "np.float32(np.fft.fftfreq(12, 0.1))";
        Tensor::<f64>::fftfreq(a.stream(), 7, -3.0) => "np.fft.fftfreq(7, -3)";
        Tensor::<f32>::fftfreq(a.stream(), 1, 1.0) => "np.float32(np.fft.fftfreq(1))";
        Tensor::<f32>::rfftfreq(a.stream(), 12, 0.1) => "np.float32(np.fft.rfftfreq(12, 0.1))";
        Tensor::<f16>::rfftfreq(a.stream(), 7, 2.0) => "np.float16(np.fft.rfftfreq(7, 2))";
    }
};

/// SciPy computes in single precision too, so its own error is part of the difference.
pub(super) const OF_SCIPY: &[Family] = families! {
    [a, b, c, axis, axes]
    TRANSFORMS.of("c") => {
        a.ifftn(resized(axes)) => "scipy_fft().ifftn(a, (6, 5, -1, 2)[:len(axes)], axes)";
        a.irfftn(resized(axes).norm(FftNorm::Ortho)) =>
            "scipy_fft().irfftn(a, (6, 5, -1, 2)[:len(axes)], axes, 'ortho')";
        a.hfft(Fft::along(axis).lengths(14)) => "scipy_fft().hfft(a, 14, axis)";
    }
    TRANSFORMS.of("f") => {
        a.fftn(axes) => "scipy_fft().fftn(a, axes=axes)";
        a.rfftn(Fft::along(axes).norm(FftNorm::Forward)) =>
            "scipy_fft().rfftn(a, axes=axes, norm='forward')";
    }
};
