//! What a row of tensors has to work with: its sizes, random inputs, the clock and the check.

use anyhow::{Result, bail, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::{Known, Random, RealFloating};
use rayon::prelude::*;

use super::Program;
use crate::timing::{self, Work};

/// `f32` or `f64`.
pub(super) trait Real: RealFloating + Known + Into<f64> {
    /// The relative error that a program of some hundred operations may have.
    const TOLERANCE: f64;
}

impl Real for f32 {
    const TOLERANCE: f64 = 1e-4;
}

impl Real for f64 {
    const TOLERANCE: f64 = 1e-11;
}

pub(super) struct Trial {
    pub stream: Stream,
    pub random: Random,
    pub small: bool,
    sizes: &'static [usize],
    samples: usize,
}

impl Trial {
    pub(super) fn new(device: &Device, program: &Program, small: bool) -> Result<Self> {
        let stream = device.stream()?;
        let random = Random::new(&stream, 1);
        Ok(Self {
            stream,
            random,
            small,
            sizes: program.sizes(small),
            samples: program.samples,
        })
    }

    pub(super) fn sizes<const N: usize>(&self) -> [usize; N] {
        self.sizes
            .try_into()
            .expect("a row has as many sizes as its program")
    }

    /// Normally distributed numbers, in memory.
    pub(super) fn normal<T: Real>(&mut self, shape: impl AsRef<[usize]>) -> Result<Tensor<T>> {
        stored(self.random.normal::<T>(shape.as_ref()))
    }

    /// Random numbers from 1 up, in memory.
    pub(super) fn positive<T: Real>(&mut self, shape: impl AsRef<[usize]>) -> Result<Tensor<T>> {
        stored(self.random.normal::<T>(shape.as_ref()).abs() + 1)
    }

    /// The median milliseconds of a call of `work`, which builds its tensors and evaluates them.
    pub(super) fn time(&self, work: impl FnMut() -> gpu_hl::Result<()>) -> Result<f64> {
        timing::median_of(self.samples, Work::on(&self.stream, work))
    }
}

/// Puts an input in memory, so that the timed work reads it and does not compute it.
pub(super) fn stored<T: Known>(input: Tensor<T>) -> Result<Tensor<T>> {
    input.evaluate()?;
    Ok(input)
}

/// Its elements, for a reference that is computed in `f64`.
pub(super) fn widened<T: Real>(tensor: &Tensor<T>) -> Result<Vec<f64>> {
    Ok(tensor.to_vec()?.into_par_iter().map(Into::into).collect())
}

/// Fails unless `got` has `shape`, and each element is near `expected(index)`. An error counts
/// relative to the expected magnitude plus `floor`, which allows for terms that cancel.
pub(super) fn check_near<T: Real>(
    got: &Tensor<T>,
    shape: &[usize],
    floor: f64,
    expected: impl Fn(usize) -> f64 + Sync,
) -> Result<()> {
    let elements = got.to_vec()?;
    ensure!(
        got.shape() == shape,
        "the result has the shape {:?}, not {shape:?}",
        got.shape()
    );
    let is_near = |i: usize| {
        let expected = expected(i);
        (elements[i].into() - expected).abs() <= T::TOLERANCE * (expected.abs() + floor)
    };
    match (0..elements.len())
        .into_par_iter()
        .find_first(|&i| !is_near(i))
    {
        Some(i) => bail!("element {i} is {:?}, not {}", elements[i], expected(i)),
        None => Ok(()),
    }
}
