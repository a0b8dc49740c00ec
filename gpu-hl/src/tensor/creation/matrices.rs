//! Diagonals and triangles.

use std::sync::Arc;

use crate::generator::layout::Extents;
use crate::ir::BinaryOp;
use crate::tensor::graph::{Graph, IndexMap, Move, Untyped};
use crate::tensor::manipulation::split_matrix_shape;
use crate::tensor::{DataType, Known, Site, Tensor, Whole};
use crate::{Result, Stream};

impl<T: Known> Tensor<T> {
    /// The identity matrix of `size` rows.
    #[track_caller]
    #[doc(alias = "identity")]
    pub fn eye(stream: &Stream, size: usize) -> Self {
        Self::create(stream, Site::here("eye"), |graph, site| {
            compare_diagonals(graph, site, [size, size], BinaryOp::Eq, 0)?.cast(site, T::DATA_TYPE)
        })
    }

    /// A matrix of zeros, with ones on the [`diagonal`](Self::diagonal) that has this `offset`.
    #[track_caller]
    pub fn eye_with(stream: &Stream, rows: usize, columns: usize, offset: impl Whole) -> Self {
        Self::create(stream, Site::here("eye_with"), |graph, site| {
            compare_diagonals(graph, site, [rows, columns], BinaryOp::Eq, offset.to_i64())?
                .cast(site, T::DATA_TYPE)
        })
    }
}

/// Parts of the matrices that lie along the last two axes. The main diagonal has the offset 0, and
/// those above it have positive ones.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[1, 2, 3, 4]).reshape([2, 2]);
/// assert_eq!(x.tril(0).to_vec()?, [1, 0, 3, 4]);
/// assert_eq!(x.triu(1).to_vec()?, [0, 2, 0, 0]);
/// assert_eq!(x.diagonal(0).to_vec()?, [1, 4]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: DataType> Tensor<T> {
    /// The lower triangle: zeros replace all above the diagonal that has this `offset`.
    #[track_caller]
    pub fn tril(&self, offset: impl Whole) -> Self {
        self.derive(Site::here("tril"), |x, site| tril(x, site, offset.to_i64()))
    }

    /// The upper triangle: zeros replace all below the diagonal that has this `offset`.
    #[track_caller]
    pub fn triu(&self, offset: impl Whole) -> Self {
        self.derive(Site::here("triu"), |x, site| triu(x, site, offset.to_i64()))
    }

    /// The diagonal that has this `offset`, along one axis in place of the last two.
    #[track_caller]
    pub fn diagonal(&self, offset: impl Whole) -> Self {
        self.derive(Site::here("diagonal"), |x, site| {
            diagonal(x, site, offset.to_i64())
        })
    }
}

/// For each element of a matrix, the `comparison` of its diagonal's offset with `offset`.
fn compare_diagonals(
    graph: &Arc<Graph>,
    site: Site,
    [rows, columns]: [usize; 2],
    comparison: BinaryOp,
    offset: i64,
) -> Result<Untyped> {
    let row = Untyped::positions(graph, site, rows)?.reshaped(site, &[rows, 1])?;
    let column = Untyped::positions(graph, site, columns)?;
    column
        .binary(site, BinaryOp::Sub, &row)?
        .binary(site, comparison, offset)
}

fn tril(x: &Untyped, site: Site, offset: i64) -> Result<Untyped> {
    let (_, matrix) = split_matrix_shape(site, x.shape())?;
    let is_kept = compare_diagonals(x.graph(), site, matrix, BinaryOp::Le, offset)?;
    is_kept.select(site, x, 0, x.dtype())
}

fn triu(x: &Untyped, site: Site, offset: i64) -> Result<Untyped> {
    let (_, matrix) = split_matrix_shape(site, x.shape())?;
    let is_below = compare_diagonals(x.graph(), site, matrix, BinaryOp::Lt, offset)?;
    is_below.select(site, 0, x, x.dtype())
}

fn diagonal(x: &Untyped, site: Site, offset: i64) -> Result<Untyped> {
    let (batch, [rows, columns]) = split_matrix_shape(site, x.shape())?;
    let first_row = offset.saturating_neg().clamp(0, rows as i64) as usize;
    let first_column = offset.clamp(0, columns as i64) as usize;
    let length = (rows - first_row).min(columns - first_column);

    // With a matrix's rows joined, a diagonal is a slice.
    let last = batch.len();
    let mut shape = Extents::from_slice(batch);
    shape.push(rows * columns);
    let joined = x.reshaped(site, &shape)?;
    let mut map = IndexMap::identity(&shape);
    map.starts[last] = (first_row * columns + first_column) as i64;
    map.moves[last] = Move::along(last, columns as i64 + 1, length);
    shape[last] = length;
    joined.viewed(site, map, &shape)
}
