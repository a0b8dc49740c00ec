//! Products that sum along axes. A GPU multiplies matrices in tiles. Any other product is a
//! reduction of two broadcast tensors.

mod complex;
mod native;
mod tiled;
mod tiling;

use super::arguments::{AxisList, resolve_axis};
use super::element::{Class, Numeric, widened};
use super::graph::Untyped;
use super::operand::{HostScalar, Input};
use super::{Operand, Site, Tensor, Whole, Wholes};
use crate::Result;
use crate::generator::Reducer;
use crate::generator::layout::{self, Extents};

/// Products. Integers wrap, and 16-bit floats are multiplied and added as `f32`.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let matrix = Tensor::from_slice(&stream, &[1, 2, 3, 4]).reshape([2, 2]);
/// let vector = Tensor::from_slice(&stream, &[10, 1]);
/// assert_eq!(matrix.matmul(&matrix).to_vec()?, [7, 10, 15, 22]);
/// assert_eq!(matrix.matmul(&vector).to_vec()?, [12, 34]);
/// assert_eq!(vector.vecdot(&vector, 0).item()?, 101);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: Numeric> Tensor<T> {
    /// The matrix products along the last two axes. Those before them are broadcast, and a tensor
    /// of one axis is a vector.
    #[track_caller]
    #[doc(alias = "dot")]
    pub fn matmul(&self, right: impl Operand<T>) -> Self {
        self.combine(Site::here("matmul"), &right, matmul)
    }

    /// The dot products along `axis`, which counts from the end of each if it is negative. The
    /// elements here are conjugated, and the other axes are broadcast.
    #[track_caller]
    pub fn vecdot(&self, right: impl Operand<T>, axis: impl Whole) -> Self {
        self.combine(Site::here("vecdot"), &right, |left, site, right| {
            vecdot(left, site, right, axis.to_i64())
        })
    }

    /// The sums of products along pairs of axes, one of `axes` with one of `right_axes`. The result
    /// has the other axes of this tensor, and then those of `right`.
    #[track_caller]
    pub fn tensordot(
        &self,
        right: impl Operand<T>,
        axes: impl Wholes,
        right_axes: impl Wholes,
    ) -> Self {
        self.combine(Site::here("tensordot"), &right, |left, site, right| {
            tensordot(left, site, right, &axes.numbers(), &right_axes.numbers())
        })
    }
}

/// The two operands as tensors of one type.
fn promoted(left: &Untyped, site: Site, right: Input<'_>) -> Result<[Untyped; 2]> {
    let dtype = Class::Numeric.admit(site, Input::common_type(&[left.into(), right]))?;
    Ok([left.cast(site, dtype)?, right.to_tensor(site, dtype, left)?])
}

/// The sums of products along `axis` of the shape that the two broadcast to.
fn dot(site: Site, left: &Untyped, right: &Untyped, axis: i64) -> Result<Untyped> {
    let wide = widened(left.dtype());
    let factors = [&left.cast(site, wide)?, &right.cast(site, wide)?];
    let sums = Untyped::reduce(
        site,
        Reducer::Dot,
        &factors,
        &AxisList::one(axis),
        Some(HostScalar::Integer(0)),
    )?;
    sums.cast(site, left.dtype())
}

fn mismatch(site: Site, left: &Untyped, right: &Untyped) -> crate::Error {
    site.refuse(format_args!(
        "the shapes {:?} and {:?} do not fit",
        left.shape(),
        right.shape()
    ))
}

/// The view with a new axis at `position`.
fn with_new_axis(site: Site, tensor: &Untyped, position: usize) -> Result<Untyped> {
    let mut shape = Extents::from_slice(tensor.shape());
    shape.insert(position, 1);
    tensor.reshaped(site, &shape)
}

pub(super) fn matmul(left: &Untyped, site: Site, right: Input<'_>) -> Result<Untyped> {
    let [left, right] = promoted(left, site, right)?;
    let [left_batch, right_batch] = [&left, &right].map(|tensor| tensor.rank().saturating_sub(2));
    let inner = left.shape().last();
    let batches = layout::broadcast(&left.shape()[..left_batch], &right.shape()[..right_batch]);
    if inner.is_none() || inner != right.shape().get(right_batch) || batches.is_none() {
        return Err(mismatch(site, &left, &right));
    }
    if let Some(product) = native::try_matmul(site, &left, &right)? {
        return Ok(product);
    }
    if right.rank() == 1 {
        return dot(site, &left, &right, -1);
    }
    if tiled::suits(&left, &right) {
        return tiled::product(site, &left, &right);
    }
    // [.., rows, inner, 1] meets [.., 1, inner, columns].
    let rows = with_new_axis(site, &left, left.rank())?;
    let columns = if left.rank() == 1 {
        right
    } else {
        with_new_axis(site, &right, right_batch)?
    };
    dot(site, &rows, &columns, -2)
}

fn vecdot(left: &Untyped, site: Site, right: Input<'_>, axis: i64) -> Result<Untyped> {
    let [left, right] = promoted(left, site, right)?;
    let [left_last, right_last] = [&left, &right].map(|tensor| {
        let axis = resolve_axis(site, axis, tensor.shape())?;
        tensor.with_axis_last(site, axis)
    });
    let [mut left_last, right_last] = [left_last?, right_last?];
    if left_last.shape().last() != right_last.shape().last() {
        return Err(mismatch(site, &left, &right));
    }
    if left.dtype().is_complex() {
        left_last = left_last.conjugate(site)?;
    }
    dot(site, &left_last, &right_last, -1)
}

fn tensordot(
    left: &Untyped,
    site: Site,
    right: Input<'_>,
    axes: &[i64],
    right_axes: &[i64],
) -> Result<Untyped> {
    let [left, right] = promoted(left, site, right)?;
    let (left_kept, left_summed) = partition_axes(site, &left, axes)?;
    let (right_kept, right_summed) = partition_axes(site, &right, right_axes)?;
    let extents = |tensor: &Untyped, axes: &[usize]| -> Extents {
        axes.iter().map(|&axis| tensor.shape()[axis]).collect()
    };
    let inner = extents(&left, &left_summed);
    if inner != extents(&right, &right_summed) {
        return Err(site.refuse(format_args!(
            "the axes {axes:?} of {:?} do not fit the axes {right_axes:?} of {:?}",
            left.shape(),
            right.shape()
        )));
    }

    let [rows, columns] = [extents(&left, &left_kept), extents(&right, &right_kept)];
    let [height, depth, width] = [&rows, &inner, &columns].map(|extents| layout::count(extents));
    let left = left.permuted(site, &[&left_kept[..], &left_summed].concat())?;
    let right = right.permuted(site, &[&right_summed[..], &right_kept].concat())?;
    let left = left.reshaped(site, &[height, depth])?;
    let right = right.reshaped(site, &[depth, width])?;
    matmul(&left, site, (&right).into())?.reshaped(site, &[&rows[..], &columns].concat())
}

/// The axes of `tensor` that are not `named`, and those that are, in the order given.
fn partition_axes(site: Site, tensor: &Untyped, named: &[i64]) -> Result<(Extents, Extents)> {
    let mask = AxisList {
        axes: Some(named.into()),
        keeps_dims: false,
    }
    .mask(site, tensor.shape())?;
    let others = (0..tensor.rank())
        .filter(|axis| mask >> axis & 1 == 0)
        .collect();
    let named = named
        .iter()
        .map(|&axis| resolve_axis(site, axis, tensor.shape()));
    Ok((others, named.collect::<Result<_>>()?))
}
