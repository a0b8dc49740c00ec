//! `matmul` on a device whose back end multiplies matrices by itself.
//!
//! Like a sort, such a product is no node of the graph. It stores its factors, starts at once, and
//! gives a stored tensor.

use crate::backend::{Product, Strided};
use crate::generator::{Reducer, layout};
use crate::tensor::Site;
use crate::tensor::arguments::AxisList;
use crate::tensor::element::widened;
use crate::tensor::graph::{Storage, Untyped, check_shape};
use crate::{Result, profile};

/// With fewer rows or columns, a fused reduction is about as fast, and saves storing the factors.
const LEAST_SIDE: usize = 4;
/// With a shorter inner axis it is faster.
const LEAST_INNER: usize = 8;
/// So it is with fewer multiplications for each matrix.
const LEAST_TERMS: usize = 1 << 11;

/// A result of fewer elements has too few blocks for the cores, so its inner axis is cut too.
const SMALL_RESULT: usize = 1 << 16;
const LEAST_PART_LEN: usize = 4096;
const MOST_PARTS: usize = 64;

/// The product of two tensors of one type whose shapes fit, unless it is better left to a kernel.
pub(super) fn try_matmul(site: Site, left: &Untyped, right: &Untyped) -> Result<Option<Untyped>> {
    let graph = left.graph();
    let (Some((left_batch, &[rows, inner])), Some((right_batch, &[_, columns]))) = (
        left.shape().split_last_chunk(),
        right.shape().split_last_chunk(),
    ) else {
        return Ok(None);
    };
    let Some(batch) = layout::broadcast(left_batch, right_batch) else {
        return Ok(None);
    };
    let is_large = rows.min(columns) >= LEAST_SIDE
        && inner >= LEAST_INNER
        && (rows * inner).saturating_mul(columns) >= LEAST_TERMS
        && !batch.contains(&0);
    if !is_large || !left.dtype().is_floating() || !graph.stream.device().multiplies_matrices() {
        return Ok(None);
    }
    graph.must_own(site, right)?;
    let shape = [&batch[..], &[rows, columns]].concat();
    let count = check_shape(site, &shape)?;

    let wide = widened(left.dtype());
    let (left_storage, left_layout) = factor(site, left, shape.len())?;
    let (right_storage, right_layout) = factor(site, right, shape.len())?;
    let product = Product {
        dtype: wide,
        batch: batch.to_vec(),
        rows,
        inner,
        columns,
        part_len: part_len(count, inner),
        factors: [left_layout, right_layout],
    };
    let parts = product.parts();
    let spans = [left_storage.span(), right_storage.span()];
    let name = || format!("matmul at {}:{}", site.place.file(), site.place.line());
    // SAFETY: a widened float is a type that a product may have, and no size is 0. Each factor's
    // storage holds all its elements, and an axis that it is broadcast along has a stride of 0.
    let start = || unsafe { graph.stream.multiply(product, spans) };
    let output = Storage::new(profile::naming_launches(&name, start)?);

    let result = if parts == 1 {
        graph.stored(site, output, wide, &shape)?
    } else {
        let partial = graph.stored(site, output, wide, &[parts, count])?;
        let sums = Untyped::reduce(site, Reducer::Sum, &[&partial], &AxisList::one(0), None)?;
        sums.reshaped(site, &shape)?
    };
    result.cast(site, left.dtype()).map(Some)
}

/// A factor in memory, with strides for the `rank` axes that it is broadcast to.
fn factor(site: Site, tensor: &Untyped, rank: usize) -> Result<(Storage, Strided)> {
    let (storage, mut layout) = tensor.cast(site, widened(tensor.dtype()))?.in_place()?;
    for (stride, &extent) in layout.strides.iter_mut().zip(tensor.shape()) {
        if extent == 1 {
            *stride = 0;
        }
    }
    let new_axes = std::iter::repeat_n(0, rank - tensor.rank());
    layout.strides = new_axes.chain(layout.strides).collect();
    Ok((storage, layout))
}

/// How the inner axis is cut for a result of `count` elements. The cut changes the rounding, so it
/// depends on the shape alone.
fn part_len(count: usize, inner: usize) -> usize {
    let most_parts = (inner / LEAST_PART_LEN).clamp(1, MOST_PARTS);
    inner.div_ceil(SMALL_RESULT.div_ceil(count).min(most_parts))
}
