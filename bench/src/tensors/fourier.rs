//! The programs that are made of Fourier transforms.
//!
//! Each is checked with a filter of a few taps, against sums of rolls. It is timed with a filter
//! that is random everywhere, as the peers' is, which takes the same kernels.

use anyhow::Result;
use gpu_hl::prelude::*;
use gpu_hl::tensor::Known;

use super::trial::{Trial, stored};
use crate::data::check_norm;

/// The weight of each tap, and its offset along each of up to three axes.
const TAPS: [(f32, [i32; 3]); 3] = [(0.5, [0, 0, 0]), (0.3, [1, -2, 3]), (0.2, [-5, 1, -1])];

/// The circular convolution of `x` with the taps along `axes`. With a `direction` of -1 it is the
/// correlation.
fn by_rolls<T: Known>(x: &Tensor<T>, axes: &[i32], direction: i32) -> AnyTensor {
    let x = x.clone().into_any();
    let terms = TAPS.map(|(weight, offsets)| {
        let shifts = offsets.map(|offset| direction * offset);
        x.roll(&shifts[..axes.len()], axes) * weight
    });
    let [first, second, third] = terms;
    first + second + third
}

/// The taps, in a tensor of `shape`.
fn taps(stream: &Stream, shape: &[usize]) -> Result<Tensor<f32>> {
    let count: usize = shape.iter().product();
    let impulse = Tensor::<i64>::arange(stream, 0..count).eq(0).cast::<f32>();
    let axes = &[0, 1, 2][..shape.len()];
    Ok(by_rolls(&impulse.reshape(shape), axes, 1).typed()?)
}

/// A circular convolution of each row with one filter.
pub(super) fn convolve(trial: &mut Trial) -> Result<f64> {
    let [rows, len] = trial.sizes();
    let mut complex_normal = |shape: &[usize]| {
        let real = trial.random.normal::<f32>(shape);
        stored(real.with_imag(trial.random.normal::<f32>(shape)))
    };
    let x = complex_normal(&[rows, len])?;
    let h = complex_normal(&[len])?;
    let convolve = |h: &Tensor<Complex<f32>>| (x.fft(-1) * h).ifft(-1);

    let known = stored(taps(&trial.stream, &[len])?.fft(-1))?;
    check_norm(&convolve(&known).into_any(), &by_rolls(&x, &[1], 1), 1e-5)?;
    trial.time(|| convolve(&h).evaluate())
}

/// Steps of the deconvolution of a volume, by the method of Richardson and Lucy.
pub(super) fn deconvolve(trial: &mut Trial) -> Result<f64> {
    let [side, steps] = trial.sizes();
    let shape = [side; 3];
    let image = trial.positive::<f32>(shape)?;
    let psf = trial.normal::<f32>(shape)?.abs();
    let otf = stored(stored(&psf / psf.sum(..))?.rfftn(..))?;
    let deconvolve = |otf: &Tensor<Complex<f32>>| {
        let mut guess = image.clone();
        for _ in 0..steps {
            let blurred = (guess.rfftn(..) * otf).irfftn(..);
            guess *= ((&image / blurred).rfftn(..) * otf.conj()).irfftn(..);
        }
        guess
    };

    let mut expected = image.clone();
    for _ in 0..steps {
        let blurred = by_rolls(&expected, &[0, 1, 2], 1).typed::<f32>()?;
        expected *= by_rolls(&(&image / blurred), &[0, 1, 2], -1).typed::<f32>()?;
        expected.evaluate()?;
    }
    let known = stored(stored(taps(&trial.stream, &shape)?)?.rfftn(..))?;
    check_norm(&deconvolve(&known).into_any(), &expected.into_any(), 1e-4)?;
    trial.time(|| deconvolve(&otf).evaluate())
}
