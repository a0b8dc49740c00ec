//! The coordinates of the points of a grid.

use std::sync::Arc;

use super::ranges::arange;
use crate::generator::Function;
use crate::generator::layout::Extents;
use crate::ir::{BinaryOp, UnaryOp};
use crate::tensor::arguments::{resolve_axis, to_extents};
use crate::tensor::element::{Class, widened};
use crate::tensor::graph::{Graph, IndexMap, Move, Untyped};
use crate::tensor::operand::HostScalar;
use crate::tensor::{DataType, Known, Numeric, RealFloating, Site, Tensor, Whole, Wholes};
use crate::{DType, Result, Stream};

impl<T: Known + Numeric> Tensor<T> {
    /// Each element's coordinate along `axis`, counted from the centre. The centre of an axis of
    /// `n` elements is at `n / 2`, rounded down.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let xx = Tensor::<i32>::ramp(&stream, [2, 3], -1);
    /// let yy = Tensor::<i32>::ramp(&stream, [2, 3], -2);
    /// assert_eq!(xx.to_vec()?, [-1, 0, 1, -1, 0, 1]);
    /// assert_eq!(yy.to_vec()?, [-1, -1, -1, 0, 0, 0]);
    /// let disc = Tensor::<f32>::radius(&stream, [5, 5]).lt(1.2);
    /// assert_eq!(disc.sum(..).item()?, 5);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "xx", alias = "yy", alias = "zz")]
    pub fn ramp(stream: &Stream, shape: impl Wholes, axis: impl Whole) -> Self {
        Self::create(stream, Site::here("ramp"), |graph, site| {
            let shape = to_extents(site, &shape.numbers())?;
            let axis = resolve_axis(site, axis.to_i64(), &shape)?;
            ramp(graph, site, &shape, axis, T::DATA_TYPE)
        })
    }
}

impl<T: Known + RealFloating> Tensor<T> {
    /// Each element's distance from the centre, which is where [`ramp`](Self::ramp) has it.
    #[track_caller]
    #[doc(alias = "rr")]
    pub fn radius(stream: &Stream, shape: impl Wholes) -> Self {
        Self::create(stream, Site::here("radius"), |graph, site| {
            radius(
                graph,
                site,
                &to_extents(site, &shape.numbers())?,
                T::DATA_TYPE,
            )
        })
    }
}

/// The coordinates of each point of the grid that has `ticks` along its axes, which take no memory.
///
/// As in NumPy, the first two axes are swapped, so that `x` runs along an image's rows.
/// [`meshgrid_ij`] keeps their order.
///
/// ```
/// use gpu_hl::prelude::*;
/// use gpu_hl::tensor::meshgrid;
///
/// let stream = Device::best()?.stream()?;
/// let columns = Tensor::from_slice(&stream, &[1, 2, 3]);
/// let rows = Tensor::from_slice(&stream, &[10, 20]);
/// let [x, y] = meshgrid([&columns, &rows]);
/// assert_eq!(x.shape(), [2, 3]);
/// assert_eq!((x + y).to_vec()?, [11, 12, 13, 21, 22, 23]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[track_caller]
pub fn meshgrid<T: DataType, const N: usize>(ticks: [&Tensor<T>; N]) -> [Tensor<T>; N] {
    let swapped = |position| {
        if N > 1 && position < 2 {
            1 - position
        } else {
            position
        }
    };
    grid(Site::here("meshgrid"), ticks, swapped)
}

/// As [`meshgrid`], with the grid's axes in the order of `ticks`.
#[track_caller]
#[doc(alias = "mgrid", alias = "ndgrid")]
pub fn meshgrid_ij<T: DataType, const N: usize>(ticks: [&Tensor<T>; N]) -> [Tensor<T>; N] {
    grid(Site::here("meshgrid_ij"), ticks, |position| position)
}

/// `axis_of` gives the grid's axis for a position in `ticks`.
fn grid<T: DataType, const N: usize>(
    site: Site,
    ticks: [&Tensor<T>; N],
    axis_of: fn(usize) -> usize,
) -> [Tensor<T>; N] {
    std::array::from_fn(|position| {
        ticks[position].derive(site, |line, site| {
            let mut shape = Extents::from_elem(0, N);
            for (position, tensor) in ticks.iter().enumerate() {
                shape[axis_of(position)] = length_of_line(tensor.untyped()?, site)?;
            }
            spread(line, site, &shape, axis_of(position))
        })
    })
}

fn length_of_line(line: &Untyped, site: Site) -> Result<usize> {
    match line.shape() {
        &[length] => Ok(length),
        shape => Err(site.refuse(format_args!(
            "it takes tensors of one axis, not the shape {shape:?}"
        ))),
    }
}

/// `line`, which has one axis, along `axis` of `shape` and repeated along the others.
fn spread(line: &Untyped, site: Site, shape: &[usize], axis: usize) -> Result<Untyped> {
    let mut map = IndexMap::from_start(shape.iter().map(|_| Move::NONE), 1);
    map.moves[axis] = Move::along(0, 1, shape[axis]);
    line.viewed(site, map, shape)
}

fn ramp(
    graph: &Arc<Graph>,
    site: Site,
    shape: &[usize],
    axis: usize,
    dtype: DType,
) -> Result<Untyped> {
    let extent = shape[axis] as i128;
    let first = -(extent / 2);
    let bounds = [first, first + extent, 1].map(HostScalar::Integer);
    spread(&arange(graph, site, bounds, dtype)?, site, shape, axis)
}

fn radius(graph: &Arc<Graph>, site: Site, shape: &[usize], dtype: DType) -> Result<Untyped> {
    let wide = widened(dtype);
    let mut squares = Untyped::full(graph, site, HostScalar::Integer(0), wide, shape)?;
    for axis in 0..shape.len() {
        let offset = ramp(graph, site, shape, axis, wide)?;
        let square = offset.binary(site, BinaryOp::Mul, &offset)?;
        squares = squares.binary(site, BinaryOp::Add, &square)?;
    }
    let distance = squares.apply(
        site,
        Function::Unary(UnaryOp::Sqrt),
        Class::RealFloating,
        &[],
    )?;
    distance.cast(site, dtype)
}
