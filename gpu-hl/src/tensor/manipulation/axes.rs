//! Adding, dropping, merging and reordering axes.

use super::{resolve_new_axis, split_matrix_shape};
use crate::Result;
use crate::generator::layout::Extents;
use crate::tensor::arguments::{AxisList, resolve_axis, to_extents};
use crate::tensor::basic::broadcast_shapes;
use crate::tensor::graph::{Untyped, check_shape};
use crate::tensor::{Axes, DataType, Site, Tensor, Whole, Wholes};

/// Other shapes, and other orders of the axes. These copy nothing.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::<i32>::arange(&stream, 0..6).reshape([2, -1]);
/// assert_eq!(x.shape(), [2, 3]);
/// assert_eq!(x.t().to_vec()?, [0, 3, 1, 4, 2, 5]);
/// assert_eq!(x.expand_dims(0).moveaxis(0, -1).shape(), [2, 3, 1]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: DataType> Tensor<T> {
    /// The same elements, row by row, in another shape. One extent may be -1, for what is left.
    #[track_caller]
    pub fn reshape(&self, shape: impl Wholes) -> Self {
        self.derive(Site::here("reshape"), |x, site| {
            reshape(x, site, &shape.numbers())
        })
    }

    /// The same elements, row by row, along one axis.
    #[track_caller]
    #[doc(alias = "ravel")]
    pub fn flatten(&self) -> Self {
        self.derive(Site::here("flatten"), |x, site| {
            x.reshaped(site, &[x.count()])
        })
    }

    /// The transpose, which has all the axes in reverse order.
    #[track_caller]
    #[doc(alias = "transpose")]
    pub fn t(&self) -> Self {
        self.derive(Site::here("t"), |x, site| {
            x.permuted(site, &(0..x.rank()).rev().collect::<Extents>())
        })
    }

    /// It with the last two axes swapped.
    #[track_caller]
    #[doc(alias = "mT")]
    pub fn matrix_transpose(&self) -> Self {
        self.derive(Site::here("matrix_transpose"), matrix_transpose)
    }

    /// The tensor whose axis `n` is this one's axis `order[n]`.
    #[track_caller]
    #[doc(alias = "permute", alias = "swapaxes")]
    pub fn permute_dims(&self, order: impl Wholes) -> Self {
        self.derive(Site::here("permute_dims"), |x, site| {
            permute_dims(x, site, &order.numbers())
        })
    }

    /// It with each axis of `source` at its place in `destination`. The others keep their order.
    #[track_caller]
    pub fn moveaxis(&self, source: impl Wholes, destination: impl Wholes) -> Self {
        self.derive(Site::here("moveaxis"), |x, site| {
            moveaxis(x, site, &source.numbers(), &destination.numbers())
        })
    }

    /// It with a new axis of one element, which is `axis` of the result.
    #[track_caller]
    #[doc(alias = "unsqueeze")]
    pub fn expand_dims(&self, axis: impl Whole) -> Self {
        self.derive(Site::here("expand_dims"), |x, site| {
            x.with_new_axis(site, resolve_new_axis(site, axis.to_i64(), x.shape())?)
        })
    }

    /// It without `axes`, which have one element each. `..` stands for all such axes.
    #[track_caller]
    pub fn squeeze(&self, axes: impl Axes) -> Self {
        self.derive(Site::here("squeeze"), |x, site| {
            squeeze(x, site, &axes.list())
        })
    }

    /// It repeated along new first axes, and along those of one element, so that it has `shape`.
    #[track_caller]
    #[doc(alias = "expand")]
    pub fn broadcast_to(&self, shape: impl Wholes) -> Self {
        self.derive(Site::here("broadcast_to"), |x, site| {
            x.broadcast_to(site, &to_extents(site, &shape.numbers())?)
        })
    }
}

/// Each of `tensors` in the shape that they all broadcast to.
#[track_caller]
pub fn broadcast_arrays<T: DataType, const N: usize>(tensors: [&Tensor<T>; N]) -> [Tensor<T>; N] {
    let site = Site::here("broadcast_arrays");
    let shapes: Result<Vec<_>> = tensors
        .iter()
        .map(|tensor| Ok(tensor.untyped()?.shape()))
        .collect();
    let common = shapes.and_then(|shapes| broadcast_shapes(site, shapes));
    tensors.map(|tensor| tensor.derive(site, |x, site| x.broadcast_to(site, &common.clone()?)))
}

fn reshape(x: &Untyped, site: Site, numbers: &[i64]) -> Result<Untyped> {
    let Some(open_axis) = numbers.iter().position(|&number| number == -1) else {
        return x.reshaped(site, &to_extents(site, numbers)?);
    };
    let refusal = || {
        site.refuse(format_args!(
            "the shape {:?} cannot become {numbers:?}",
            x.shape()
        ))
    };
    let mut shape = Extents::new();
    for (axis, &number) in numbers.iter().enumerate() {
        let extent = if axis == open_axis { 1 } else { number };
        shape.push(usize::try_from(extent).map_err(|_| refusal())?);
    }
    let given = check_shape(site, &shape)?;
    if x.count().checked_rem(given) != Some(0) {
        return Err(refusal());
    }
    shape[open_axis] = x.count() / given;
    x.reshaped(site, &shape)
}

fn matrix_transpose(x: &Untyped, site: Site) -> Result<Untyped> {
    let (batch, _) = split_matrix_shape(site, x.shape())?;
    let mut order: Extents = (0..x.rank()).collect();
    order.swap(batch.len(), batch.len() + 1);
    x.permuted(site, &order)
}

/// The positions of `axes` in `shape`, in their order. Fails if one is named twice.
fn distinct_axes(site: Site, axes: &[i64], shape: &[usize]) -> Result<Extents> {
    AxisList {
        axes: Some(axes.into()),
        keeps_dims: false,
    }
    .mask(site, shape)?;
    axes.iter()
        .map(|&axis| resolve_axis(site, axis, shape))
        .collect()
}

fn permute_dims(x: &Untyped, site: Site, order: &[i64]) -> Result<Untyped> {
    if order.len() != x.rank() {
        return Err(site.refuse(format_args!(
            "{order:?} is no order of the axes of the shape {:?}",
            x.shape()
        )));
    }
    x.permuted(site, &distinct_axes(site, order, x.shape())?)
}

fn moveaxis(x: &Untyped, site: Site, source: &[i64], destination: &[i64]) -> Result<Untyped> {
    if source.len() != destination.len() {
        return Err(site.refuse(format_args!(
            "the axes {source:?} are not as many as the places {destination:?}"
        )));
    }
    let source = distinct_axes(site, source, x.shape())?;
    let destination = distinct_axes(site, destination, x.shape())?;
    let mut order: Extents = (0..x.rank())
        .filter(|axis| !source.contains(axis))
        .collect();
    for place in 0..x.rank() {
        if let Some(pair) = destination.iter().position(|&other| other == place) {
            order.insert(place, source[pair]);
        }
    }
    x.permuted(site, &order)
}

fn squeeze(x: &Untyped, site: Site, axes: &AxisList) -> Result<Untyped> {
    let mask = axes.mask(site, x.shape())?;
    let mut shape = Extents::new();
    for (axis, &extent) in x.shape().iter().enumerate() {
        let is_named = mask >> axis & 1 == 1;
        if is_named && extent != 1 && axes.axes.is_some() {
            return Err(site.refuse(format_args!(
                "axis {axis} of the shape {:?} is not of one element",
                x.shape()
            )));
        }
        if !is_named || extent != 1 {
            shape.push(extent);
        }
    }
    x.reshaped(site, &shape)
}
