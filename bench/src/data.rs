//! Random inputs, and the check of results.

use std::fmt::Debug;

use anyhow::{Result, bail, ensure};
use bytemuck::Pod;
use fastrand::Rng;
use gpu_hl::tensor::{AnyTensor, NewAxis};
use gpu_hl::{DType, s};
use rayon::prelude::*;

/// `len` values from `draw`. The same seed gives the same values.
pub(crate) fn random<T: Pod + Send>(
    len: usize,
    seed: u32,
    draw: impl Fn(&mut Rng) -> T + Sync,
) -> Vec<T> {
    indexed(len, seed, |_, rng| draw(rng))
}

/// As [`random`], for values that also depend on their index.
pub(crate) fn indexed<T: Send>(
    len: usize,
    seed: u32,
    draw: impl Fn(usize, &mut Rng) -> T + Sync,
) -> Vec<T> {
    (0..len)
        .into_par_iter()
        .map(|index| draw(index, &mut generator(seed, index)))
        .collect()
}

/// A generator of its own for each seed and index.
pub(crate) fn generator(seed: u32, index: usize) -> Rng {
    Rng::with_seed(u64::from(seed) << 32 | index as u64).fork()
}

/// `len` zeros, whose pages all the cores have touched, so that a download into them is quick.
pub(crate) fn blank<T: Pod + Send>(len: usize) -> Vec<T> {
    rayon::iter::repeat_n(T::zeroed(), len).collect()
}

/// Fails unless the sums, which are of positive numbers, differ by no more than the order of
/// addition explains.
pub(crate) fn check_sums(got: &[f32], expected: &[f32]) -> Result<()> {
    check_within(got, expected, |sum| 2e-5 * sum)
}

/// Fails unless each element differs from the expected one by at most `allowed(expected)`.
pub(crate) fn check_within(
    got: &[f32],
    expected: &[f32],
    allowed: impl Fn(f32) -> f32 + Sync,
) -> Result<()> {
    let is_near = |i: usize| (got[i] - expected[i]).abs() <= allowed(expected[i]);
    check(got, expected.len(), |i| {
        if is_near(i) { got[i] } else { expected[i] }
    })
}

/// Fails unless the norm of the difference is at most `tolerance` times that of `expected`, and
/// gives their ratio. It is computed on the device, so large tensors are quick to check.
pub(crate) fn check_norm(got: &AnyTensor, expected: &AnyTensor, tolerance: f64) -> Result<f64> {
    check_by(|x| x.norm(..), got, expected, tolerance)
}

/// The same by the largest magnitude, so that one wrong element among millions fails.
pub(crate) fn check_elements(got: &AnyTensor, expected: &AnyTensor, tolerance: f64) -> Result<f64> {
    check_by(|x| x.abs().max(..), got, expected, tolerance)
}

fn check_by(
    norm: fn(&AnyTensor) -> AnyTensor,
    got: &AnyTensor,
    expected: &AnyTensor,
    tolerance: f64,
) -> Result<f64> {
    // Stored first, so that the result comes from the kernels that are timed.
    got.evaluate()?;
    expected.evaluate()?;
    ensure!(
        got.shape() == expected.shape(),
        "the result has the shape {:?}, not {:?}",
        got.shape(),
        expected.shape()
    );
    let wide = expected.dtype().promote(DType::F32);
    let expected = expected.flatten().cast_to(wide);
    let ratio = norm(&(got.flatten() - &expected)) / norm(&expected);
    let ratio = f64::from(ratio.cast::<f32>().item()?);
    ensure!(
        ratio <= tolerance,
        "the result is off by {ratio:.1e} of its norm"
    );
    Ok(ratio)
}

/// A matrix product in `f64`, from element-wise work and a sum.
pub(crate) fn product_by_definition(left: &AnyTensor, right: &AnyTensor) -> AnyTensor {
    let wide = left.dtype().promote(DType::F64);
    let rows = left.cast_to(wide).at(s![..., NewAxis]);
    let columns = right.cast_to(wide).at(s![..., NewAxis, .., ..]);
    (rows * columns).sum(-2)
}

pub(crate) fn check_same<T: Pod + Debug + Sync>(got: &[T], expected: &[T]) -> Result<()> {
    check(got, expected.len(), |i| expected[i])
}

/// Fails unless `got` has `len` elements, each with the bits of `expected(index)`.
pub(crate) fn check<T: Pod + Debug + Sync>(
    got: &[T],
    len: usize,
    expected: impl Fn(usize) -> T + Sync,
) -> Result<()> {
    ensure!(
        got.len() == len,
        "the result has {} elements, not {len}",
        got.len()
    );
    let differs = |&i: &usize| bytemuck::bytes_of(&got[i]) != bytemuck::bytes_of(&expected(i));
    match (0..len).into_par_iter().find_first(differs) {
        Some(i) => bail!("element {i} is {:?}, not {:?}", got[i], expected(i)),
        None => Ok(()),
    }
}
