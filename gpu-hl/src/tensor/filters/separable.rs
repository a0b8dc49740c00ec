//! Filters that are one pass for each axis, with weights that the host knows.

use super::window::{Reach, Weights, Window};
use super::{Boundary, direct};
use crate::generator::layout::{Extents, row_major_strides};
use crate::tensor::Site;
use crate::tensor::graph::Untyped;
use crate::{Complex, DType, Element, Result, View};

/// By how many units in its last place a weight may differ from the product of its factors. That
/// allows for the rounding of weights such as `exp(-x * x - y * y)`.
const TOLERANCE: f64 = 32.0;

/// Weights as an outer product.
pub(super) struct Factors {
    /// For each axis, the factor of each tap.
    vectors: Vec<Vec<Complex<f64>>>,
    dtype: DType,
}

impl Factors {
    /// Nothing if `weights`, which are floats, are no such product. It waits for them.
    pub(super) fn find(weights: &Weights) -> Result<Option<Self>> {
        let mut values = download(&weights.tensor)?;
        if weights.is_reversed {
            values.reverse();
        }
        let dtype = weights.tensor.dtype();
        let vectors = factorize(&values, weights.tensor.shape(), dtype);
        Ok(vectors.map(|vectors| Self { vectors, dtype }))
    }

    pub(super) fn correlate(&self, x: &Untyped, site: Site, window: &Window) -> Result<Untyped> {
        let mut filtered = x.clone();
        let mut fill = window.fill;
        for (axis, vector) in self.vectors.iter().enumerate() {
            let reach = window.reaches[axis];
            if reach == Reach::none(x.shape()[axis]) && *vector == [Complex::ONE] {
                continue;
            }
            let pass = Window {
                fill,
                ..Window::along(filtered.shape(), axis, reach, window.boundary)
            };
            let weights = upload(x, site, vector, self.dtype, axis)?;
            filtered = direct::correlate(&filtered, site, &weights, &pass)?;
            // The constant around the input passes through the filter too.
            fill *= vector.iter().sum::<Complex<f64>>();
        }
        Ok(filtered)
    }
}

/// The correlation of `x`, which has elements, with real `weights` along one `axis`.
pub(super) fn correlate_along(
    x: &Untyped,
    site: Site,
    axis: usize,
    weights: &[f64],
    before: i64,
    boundary: Boundary,
) -> Result<Untyped> {
    let reach = Reach {
        taps: weights.len(),
        before,
        outputs: x.shape()[axis],
    };
    let values = Vec::from_iter(weights.iter().map(Complex::from));
    let weights = upload(x, site, &values, x.dtype().real(), axis)?;
    let window = Window::along(x.shape(), axis, reach, boundary);
    direct::correlate(x, site, &weights, &window)
}

/// The vectors whose outer product is `values`, which have `shape` and the precision of `dtype`.
fn factorize(
    values: &[Complex<f64>],
    shape: &[usize],
    dtype: DType,
) -> Option<Vec<Vec<Complex<f64>>>> {
    let size = |index: &usize| values[*index].norm();
    let pivot = (0..values.len()).max_by(|a, b| size(a).total_cmp(&size(b)))?;
    let strides = row_major_strides(shape);
    let coordinate = |index: usize, axis: usize| index / strides[axis] as usize % shape[axis];

    // The factors are the lines through the greatest weight. All but the longest are divided by it.
    let longest = (0..shape.len()).max_by_key(|&axis| shape[axis])?;
    let line = |axis: usize| -> Vec<Complex<f64>> {
        let stride = strides[axis] as usize;
        let start = pivot - coordinate(pivot, axis) * stride;
        let factor = |index: usize| match values[index] {
            value if axis == longest => value,
            _ if index == pivot => Complex::ONE,
            Complex::ZERO => Complex::ZERO,
            value => value.fdiv(values[pivot]),
        };
        (0..shape[axis])
            .map(|tap| factor(start + tap * stride))
            .collect()
    };
    let vectors = Vec::from_iter((0..shape.len()).map(line));

    let (epsilon, least_normal) = match dtype.real() {
        DType::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON, f64::MIN_POSITIVE),
    };
    // Each weight is held to its own size, so that a small one still counts beside a bright
    // element.
    let is_product = |(index, value): (usize, &Complex<f64>)| {
        let factors = (0..shape.len()).map(|axis| vectors[axis][coordinate(index, axis)]);
        let error = (factors.product::<Complex<f64>>() - value).norm();
        value.is_finite() && error <= TOLERANCE * epsilon * value.norm().max(least_normal)
    };
    values.iter().enumerate().all(is_product).then_some(vectors)
}

/// The elements of a tensor of `f32`, `f64` or their complex numbers.
fn download(tensor: &Untyped) -> Result<Vec<Complex<f64>>> {
    fn scalars<T: Element>(tensor: &Untyped) -> Result<Vec<T>> {
        let view = View::<T>::new(tensor.storage()?.span());
        tensor.stream().download(&view)
    }

    let parts = match tensor.dtype().real() {
        DType::F32 => scalars::<f32>(tensor)?.into_iter().map(f64::from).collect(),
        _ => scalars::<f64>(tensor)?,
    };
    Ok(match tensor.dtype().is_complex() {
        true => bytemuck::cast_slice(&parts).to_vec(),
        false => parts.into_iter().map(Complex::from).collect(),
    })
}

/// `values` as weights of such a `dtype`, along one `axis` of `x`.
fn upload(
    x: &Untyped,
    site: Site,
    values: &[Complex<f64>],
    dtype: DType,
    axis: usize,
) -> Result<Weights> {
    let parts: Vec<f64> = match dtype.is_complex() {
        true => bytemuck::cast_slice(values).to_vec(),
        false => values.iter().map(|value| value.re).collect(),
    };
    let bytes = match dtype.real() {
        DType::F32 => {
            let narrow = Vec::from_iter(parts.iter().map(|&part| part as f32));
            x.stream().upload(&narrow)?.reinterpret()
        }
        _ => x.stream().upload(&parts)?.reinterpret(),
    };
    let mut shape = Extents::from_elem(1, x.rank());
    shape[axis] = values.len();
    Untyped::from_bytes(x.graph(), site, bytes, dtype, &shape).map(Weights::forward)
}
