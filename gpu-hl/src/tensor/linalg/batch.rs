//! From the user's shapes and types to stacks of matrices, and back.

use super::stack::Stack;
use crate::generator::layout::{self, Extents};
use crate::tensor::Site;
use crate::tensor::element::{mean_type, widened};
use crate::tensor::graph::{Untyped, check_shape};
use crate::tensor::manipulation::split_matrix_shape;
use crate::tensor::operand::Input;
use crate::{DType, Result};

/// The matrices along the last two axes of a tensor.
pub(super) struct Batch {
    /// They have at least single precision.
    pub matrices: Stack,
    /// The extents of the other axes.
    shape: Extents,
    /// The type of the results.
    dtype: DType,
}

impl Batch {
    pub(super) fn new(tensor: &Untyped, site: Site) -> Result<Self> {
        let (shape, [rows, columns]) = split_matrix_shape(site, tensor.shape())?;
        let dtype = mean_type(tensor.dtype());
        let tensor = tensor
            .cast(site, widened(dtype))?
            .reshaped(site, &[layout::count(shape), rows, columns])?;
        Ok(Self {
            matrices: Stack { tensor, site },
            shape: shape.into(),
            dtype,
        })
    }

    pub(super) fn square(tensor: &Untyped, site: Site) -> Result<Self> {
        let batch = Self::new(tensor, site)?;
        if batch.matrices.rows() != batch.matrices.columns() {
            return Err(site.refuse(format_args!(
                "it needs square matrices, not the shape {:?}",
                tensor.shape()
            )));
        }
        Ok(batch)
    }

    /// A result that is a matrix for each of the batch.
    pub(super) fn of_matrices(&self, result: &Stack) -> Result<Untyped> {
        self.of_shape(result, &[result.rows(), result.columns()])
    }

    /// A result that is one row for each.
    pub(super) fn of_vectors(&self, result: &Stack) -> Result<Untyped> {
        self.of_shape(result, &[result.columns()])
    }

    /// A result that is one number for each.
    pub(super) fn of_numbers(&self, result: &Stack) -> Result<Untyped> {
        self.of_shape(result, &[])
    }

    fn of_shape(&self, result: &Stack, each: &[usize]) -> Result<Untyped> {
        let dtype = match result.dtype().is_complex() {
            true => self.dtype,
            false => self.dtype.real(),
        };
        let shape = [&self.shape, each].concat();
        result
            .tensor
            .reshaped(result.site, &shape)?
            .cast(result.site, dtype)
    }
}

/// Gives the solutions for some matrices, and as many matrices of right-hand sides.
type Solver<'a> = &'a dyn Fn(&Stack, &Stack) -> Result<Stack>;

/// What `solver` gives for the systems `a x = b`, whose batches are broadcast. A `b` of one axis is
/// a vector. `admit` is [`Batch::new`] or [`Batch::square`].
///
/// Where one matrix meets several right-hand sides, those become more columns. So it is factored
/// once, and a fault gives its position in its own batch.
pub(super) fn solve_systems(
    a: &Untyped,
    site: Site,
    b: Input<'_>,
    admit: fn(&Untyped, Site) -> Result<Batch>,
    solver: Solver<'_>,
) -> Result<Untyped> {
    let dtype = mean_type(Input::common_type(&[a.into(), b]));
    let batch = admit(&a.cast(site, dtype)?, site)?;
    let matrices = &batch.matrices;
    let mismatch = || {
        let shapes = format_args!("the shapes {:?} and {:?} do not fit", a.shape(), b.shape());
        site.refuse(shapes)
    };

    let mut sides = b.to_tensor(site, matrices.dtype(), a)?;
    a.check_stream(site, &sides)?;
    let is_vector = sides.rank() == 1;
    if is_vector {
        sides = sides.with_new_axis(site, 1)?;
    }
    let (side_batch, &[rows, columns]) = sides.shape().split_last_chunk().ok_or_else(mismatch)?;
    let common = layout::broadcast(&batch.shape, side_batch).filter(|_| rows == matrices.rows());
    let common = common.ok_or_else(mismatch)?;

    // The axes along which the matrices differ come first, and the others go with the columns.
    let rank = common.len();
    let added = rank - batch.shape.len();
    let is_own = |&axis: &usize| axis >= added && batch.shape[axis - added] != 1;
    let (own, shared): (Vec<_>, Vec<_>) = (0..rank).partition(is_own);
    let order = [&own[..], &[rank], &shared, &[rank + 1]].concat();
    let sides = sides
        .broadcast_to(site, &[&common[..], &[rows, columns]].concat())?
        .permuted(site, &order)?;
    let all_columns = layout::count(&sides.shape()[own.len() + 1..]);
    let mut shape = Extents::from_slice(sides.shape());
    shape[own.len()] = matrices.columns();
    check_shape(site, &shape)?;

    let sides = matrices.with(sides.reshaped(site, &[matrices.count(), rows, all_columns]))?;
    let solutions = solver(matrices, &sides)?.tensor.reshaped(site, &shape)?;

    let mut original_order: Extents = (0..order.len()).collect();
    original_order.sort_by_key(|&position| order[position]);
    let solutions = solutions
        .permuted(site, &original_order)?
        .cast(site, dtype)?;
    match is_vector {
        true => solutions.reshaped(site, &solutions.shape()[..=rank]),
        false => Ok(solutions),
    }
}
