//! Products by their definition, and how near ours must be.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::factor::{Factor, Layout};
use super::numbers::{Fill, Number, download, rounded};
use crate::groups::tensors::dice::Dice;
use crate::harness::{Context, seed};

/// Makes factors on one stream, and checks their products.
pub(super) struct Checker {
    pub stream: Stream,
    pub dice: Dice,
}

impl Checker {
    /// Each `salt` makes other random choices.
    pub(super) fn new(context: &Context, salt: u64) -> Result<Self> {
        Ok(Self {
            stream: context.device.stream()?,
            dice: Dice(seed()? ^ salt << 32),
        })
    }

    pub(super) fn factor(
        &mut self,
        dtype: DType,
        shape: &[usize],
        layout: Layout,
        fill: Fill,
    ) -> Result<Factor> {
        let mut draw = |_| fill.draw(dtype, &mut self.dice);
        Factor::new(&self.stream, dtype, shape, layout, &mut draw)
    }

    /// Checks the product of one matrix with another, with both kinds of elements.
    pub(super) fn matrices(
        &mut self,
        dtype: DType,
        [rows, columns, inner]: [usize; 3],
        layouts: [Layout; 2],
    ) -> Result<()> {
        self.shapes(dtype, [&[rows, inner], &[inner, columns]], layouts)
    }

    /// The same for any shapes of at least two axes.
    pub(super) fn shapes(
        &mut self,
        dtype: DType,
        shapes: [&[usize]; 2],
        layouts: [Layout; 2],
    ) -> Result<()> {
        for fill in [Fill::Whole, Fill::Dense] {
            let left = self.factor(dtype, shapes[0], layouts[0], fill)?;
            let right = self.factor(dtype, shapes[1], layouts[1], fill)?;
            check(&left.tensor.matmul(&right.tensor), &left, &right, fill)
                .with_context(|| format!("{dtype}, {shapes:?}, {layouts:?}, {fill:?}"))?;
        }
        Ok(())
    }
}

/// Fails unless `product` is that of the two factors, which were filled with `fill`.
pub(super) fn check(product: &AnyTensor, left: &Factor, right: &Factor, fill: Fill) -> Result<()> {
    let dtype = left.tensor.dtype();
    let found = download(product)?;
    let (left_batch, [rows, inner]) = split(left);
    let (right_batch, [_, columns]) = split(right);
    let batch = broadcast(left_batch, right_batch);
    let shape = [&batch[..], &[rows, columns]].concat();
    ensure!(product.dtype() == dtype, "its type is {}", product.dtype());
    ensure!(product.shape() == shape, "it is {:?}", product.shape());

    for (index, &found) in found.iter().enumerate() {
        let matrix = index / columns / rows;
        let row = source_matrix(left_batch, &batch, matrix) * rows + index / columns % rows;
        let top = source_matrix(right_batch, &batch, matrix) * inner * columns + index % columns;
        let terms = (0..inner).map(|term| {
            let from_left = left.elements[row * inner + term];
            (from_left, right.elements[top + term * columns])
        });
        let (expected, allowed) = if dtype.is_integer() {
            (rounded(dtype, wrapping_sum(terms)), 0.0)
        } else {
            let (sum, magnitudes) = float_sum(dtype, terms);
            match fill {
                Fill::Whole => (rounded(dtype, sum), 0.0),
                Fill::Dense => (sum, bound(dtype, inner, magnitudes, found.re)),
            }
        };
        ensure!(
            is_near(dtype, found, expected, allowed),
            "element {index} is {found}, not within {allowed:e} of {expected}"
        );
    }
    Ok(())
}

/// The extents of a factor's batch, and of its matrices.
fn split(factor: &Factor) -> (&[usize], [usize; 2]) {
    let shape = factor.tensor.shape();
    let (batch, &sizes) = shape.split_last_chunk().expect("it is a matrix");
    (batch, sizes)
}

fn broadcast(first: &[usize], second: &[usize]) -> Vec<usize> {
    let from_end = |shape: &[usize], axis| shape.iter().rev().nth(axis).copied().unwrap_or(1);
    let extent = |axis| match from_end(first, axis) {
        1 => from_end(second, axis),
        extent => extent,
    };
    let rank = first.len().max(second.len());
    (0..rank).rev().map(extent).collect()
}

/// Which matrix of a factor's `own` batch goes into the result's with this `number`.
fn source_matrix(own: &[usize], batch: &[usize], mut number: usize) -> usize {
    let mut source = 0;
    let mut stride = 1;
    for (own_extent, extent) in own.iter().rev().zip(batch.iter().rev()) {
        source += number % extent % own_extent * stride;
        stride *= own_extent;
        number /= extent;
    }
    source
}

fn wrapping_sum(terms: impl Iterator<Item = (Number, Number)>) -> Number {
    let products = terms.map(|(a, b)| (a.re as i32).wrapping_mul(b.re as i32));
    Number::new(products.fold(0, i32::wrapping_add).into(), 0.0)
}

/// The sum of the products, and that of their magnitudes.
fn float_sum(dtype: DType, terms: impl Iterator<Item = (Number, Number)>) -> (Number, f64) {
    let is_complex = dtype.is_complex();
    let mut sum = Number::new(0.0, 0.0);
    let mut magnitudes = 0.0;
    for (a, b) in terms {
        if is_complex {
            sum += a * b;
            magnitudes += (a * b).norm();
        } else {
            sum.re += a.re * b.re;
            magnitudes += (a.re * b.re).abs();
        }
    }
    (sum, magnitudes)
}

/// The error that `docs/numerics.md` allows each part of an element that came out as `found`.
fn bound(dtype: DType, inner: usize, magnitudes: f64, found: f64) -> f64 {
    let terms = if dtype.is_complex() { 2 * inner } else { inner };
    let roundoff = match dtype.real() {
        DType::F64 => f64::EPSILON / 2.0,
        _ => f64::from(f32::EPSILON) / 2.0,
    };
    let last_rounding = match dtype {
        DType::F16 => found.abs().max(f16::MIN_POSITIVE.into()) * f64::from(f16::EPSILON) / 2.0,
        DType::BF16 => found.abs() * f64::from(bf16::EPSILON) / 2.0,
        _ => 0.0,
    };
    2.0 * (terms + 2) as f64 * roundoff * magnitudes + last_rounding
}

fn is_near(dtype: DType, found: Number, expected: Number, allowed: f64) -> bool {
    if expected.is_finite() {
        let error = found - expected;
        error.re.abs() <= allowed && error.im.abs() <= allowed
    } else if dtype.is_complex() {
        // Whether a part is infinite or a NaN depends on how complex numbers are multiplied.
        !found.is_finite()
    } else {
        found == expected || found.is_nan() && expected.is_nan()
    }
}
