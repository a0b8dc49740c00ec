//! Signals whose spectra are known to the rounding of `f64`, and the error that the manual allows.
//!
//! No fast transform is used here, since its own error would be as large as the one under test.

use std::f64::consts::{FRAC_PI_2, TAU};

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use crate::groups::tensors::dice::Dice;

pub(super) type C64 = Complex<f64>;

/// The longest signal whose spectrum is summed term by term.
const MOST_SUMMED: usize = 512;

/// A signal and its discrete Fourier transform.
pub(super) struct Pair {
    pub signal: Vec<C64>,
    pub spectrum: Vec<C64>,
}

impl Pair {
    /// One of `len` items, with about the same power at every time and at every frequency.
    pub(super) fn new(dice: &mut Dice, len: usize) -> Self {
        if len <= MOST_SUMMED {
            Self::by_definition(noise(dice, len))
        } else {
            Self::chirp(dice, len)
        }
    }

    pub(super) fn by_definition(signal: Vec<C64>) -> Self {
        let len = signal.len();
        let roots = Vec::from_iter((0..len).map(|power| root(len - power, len)));
        let at_frequency = |k: usize| sum((0..len).map(|j| signal[j] * roots[j * k % len]));
        let spectrum = (0..len).map(at_frequency).collect();
        Self { signal, spectrum }
    }

    /// A Zadoff-Chu sequence `z`, read from a random start.
    ///
    /// Its phase is quadratic, so `z[j + m] = z[j] * z[m] * exp(2πi * rate * j * m / len)`. Summed
    /// over `j`, that gives its spectrum at the frequency `-rate * m` as `sum(z) * conj(z[m])`.
    fn chirp(dice: &mut Dice, len: usize) -> Self {
        let mut rate = 1 + dice.below(len - 1);
        while greatest_common_divisor(rate, len) != 1 {
            rate += 1;
        }
        let start = dice.below(len);
        // In parts of a circle, of which there are `2 * len`.
        let phase = |j: usize| j * (j + len % 2) % (2 * len) * rate % (2 * len);

        let signal = Vec::from_iter((0..len).map(|j| root(phase((start + j) % len), 2 * len)));
        // Its sum is a Gauss sum: the square root of `len`, turned by a whole number of `8 * len`
        // parts of a circle. Rounding to that removes the errors of the terms, which can add up.
        let turns = sum(signal.iter().copied()).arg().rem_euclid(TAU) / TAU;
        let phase_of_sum = (turns * (8 * len) as f64).round() as usize;
        let mut spectrum = vec![C64::ZERO; len];
        for m in 0..len {
            let frequency = (len - rate * m % len) % len;
            let advance = 2 * (frequency * start % len);
            let power = phase_of_sum + 4 * (advance + 2 * len - phase(m));
            spectrum[frequency] = root(power, 8 * len) * (len as f64).sqrt();
        }
        Self { signal, spectrum }
    }

    /// The real part of the signal, and the first half of the spectrum of that.
    pub(super) fn real_part(&self) -> Self {
        let len = self.signal.len();
        let even_part = |k: usize| (self.spectrum[k] + self.spectrum[(len - k) % len].conj()) / 2.0;
        Self {
            signal: self.signal.iter().map(|item| item.re.into()).collect(),
            spectrum: (0..=len / 2).map(even_part).collect(),
        }
    }
}

/// Random numbers with parts from -1 to 1, which `f32` holds exactly.
pub(super) fn noise(dice: &mut Dice, len: usize) -> Vec<C64> {
    const STEPS: i64 = 1 << 24;
    let mut part = || dice.within(-STEPS..=STEPS) as f64 / STEPS as f64;
    (0..len).map(|_| C64::new(part(), part())).collect()
}

/// `exp(2πi * power / order)`. Whole quarters of a turn are taken off exactly.
fn root(power: usize, order: usize) -> C64 {
    let quarters = (4 * power + order / 2) / order;
    let rest = (4 * power) as f64 - (quarters * order) as f64;
    let (sin, cos) = (FRAC_PI_2 * (rest / order as f64)).sin_cos();
    match quarters % 4 {
        0 => C64::new(cos, sin),
        1 => C64::new(-sin, cos),
        2 => C64::new(-cos, -sin),
        _ => C64::new(sin, -cos),
    }
}

/// A sum that is rounded once, since Knuth's two-sum gives the error of each addition.
fn sum(terms: impl Iterator<Item = C64>) -> C64 {
    let mut total = C64::ZERO;
    let mut errors = C64::ZERO;
    for term in terms {
        let next = total + term;
        let added = next - total;
        errors += (total - (next - added)) + (term - added);
        total = next;
    }
    total + errors
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    match b {
        0 => a,
        _ => greatest_common_divisor(b, a % b),
    }
}

/// A tensor of one axis, in memory. A real `dtype` drops the imaginary parts.
pub(super) fn upload(stream: &Stream, items: &[C64], dtype: DType) -> AnyTensor {
    let items = items.iter();
    match dtype {
        DType::F32 => Tensor::from_vec(stream, items.map(|z| z.re as f32).collect()).into_any(),
        DType::F64 => Tensor::from_vec(stream, items.map(|z| z.re).collect()).into_any(),
        DType::ComplexF32 => {
            let narrow = items.map(|z| Complex::new(z.re as f32, z.im as f32));
            Tensor::from_vec(stream, narrow.collect()).into_any()
        }
        _ => Tensor::from_slice(stream, items.as_slice()).into_any(),
    }
}

/// The elements, widened on the host, so that a device needs no `f64` for it.
pub(super) fn download(x: &AnyTensor) -> Result<Vec<C64>> {
    Ok(match x.dtype() {
        DType::F32 => {
            let items = x.typed::<f32>()?.to_vec()?.into_iter();
            items.map(|re| f64::from(re).into()).collect()
        }
        DType::F64 => Vec::from_iter(x.typed::<f64>()?.to_vec()?.into_iter().map(C64::from)),
        DType::ComplexF32 => {
            let items = x.typed::<Complex<f32>>()?.to_vec()?.into_iter();
            items.map(|z| C64::new(z.re.into(), z.im.into())).collect()
        }
        _ => x.typed::<C64>()?.to_vec()?,
    })
}

/// The norm of the difference, over that of `expected`.
pub(super) fn relative_error(found: &[C64], expected: &[C64]) -> Result<f64> {
    ensure!(
        found.len() == expected.len(),
        "there are {} elements, not {}",
        found.len(),
        expected.len()
    );
    let differences = found.iter().zip(expected).map(|(a, b)| (a - b).norm_sqr());
    let power: f64 = expected.iter().map(C64::norm_sqr).sum();
    Ok((differences.sum::<f64>() / power.max(f64::MIN_POSITIVE)).sqrt())
}

/// Fails unless a transform of `len` points in `dtype` is within the manual's bound.
pub(super) fn check_bound(found: &[C64], expected: &[C64], len: usize, dtype: DType) -> Result<()> {
    let epsilon = match dtype.real() {
        DType::F32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    };
    let error = relative_error(found, expected)? / epsilon;
    let bound = 2.0 + (len as f64).log2() / 8.0;
    ensure!(
        error <= bound,
        "the error is {error:.3} epsilons, and the bound {bound:.3}"
    );
    Ok(())
}
