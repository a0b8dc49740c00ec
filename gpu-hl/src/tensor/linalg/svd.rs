//! Singular value decompositions, and least squares through them.
//!
//! A matrix that is not wide is first factored as `Q R`. Jacobi's method then works on the adjoint
//! of R, which is square, and takes fewer sweeps than the matrix itself (Drmač and Veselić, 2008).

use super::jacobi::{Problem, Spectrum};
use super::qr::Qr;
use super::stack::Stack;
use crate::ir::BinaryOp;
use crate::tensor::graph::{IndexMap, Move};
use crate::{DType, Result};

/// In single precision, the most that the longer side counts for in the default cutoff. NumPy
/// computes in double precision, where no matrix is long enough for that to reach real data.
const LONGEST_IN_CUTOFF: usize = 256;

/// Each matrix is `left diag(values) rightᴴ`.
pub(super) struct Svd {
    pub left: Stack,
    /// One row, which descends.
    pub values: Stack,
    pub right: Stack,
}

fn is_wide(matrices: &Stack) -> bool {
    matrices.rows() < matrices.columns()
}

pub(super) fn singular_values(matrices: &Stack) -> Result<Stack> {
    if is_wide(matrices) {
        return singular_values(&matrices.adjoint()?);
    }
    Ok(Spectrum::new(&Qr::new(matrices)?.r, Problem::SingularValues)?.values)
}

impl Svd {
    /// If it `is_full`, both factors are square. Otherwise they have a column for each value.
    pub(super) fn new(matrices: &Stack, is_full: bool) -> Result<Self> {
        if is_wide(matrices) {
            let Self {
                left,
                values,
                right,
            } = Self::new(&matrices.adjoint()?, is_full)?;
            return Ok(Self {
                left: right,
                values,
                right: left,
            });
        }
        // With `Rᴴ V = G`, the matrix is `Q V Gᴴ`.
        let qr = Qr::new(matrices)?;
        let spectrum = Spectrum::new(&qr.r, Problem::Singular)?;
        let columns = if is_full {
            matrices.rows()
        } else {
            matrices.columns()
        };
        Ok(Self {
            left: qr.q_times(&spectrum.vectors, columns)?,
            values: spectrum.values,
            right: orthonormalized(&spectrum.images)?,
        })
    }
}

/// The directions of columns that are orthogonal, and ever shorter. The last ones may be zero or
/// mere rounding errors, and become a basis of what the others leave.
fn orthonormalized(matrices: &Stack) -> Result<Stack> {
    let site = matrices.site;
    let dtype = matrices.dtype();
    let count = matrices.count();
    let size = matrices.rows();
    let qr = Qr::new(matrices)?;
    let q = qr.q(size)?;

    // A reflection may reverse a column, and the diagonal of R tells.
    let moves = [
        Move::along(0, 1, count),
        Move::NONE,
        Move::along(1, size as i64 + 1, size),
    ];
    let entries = qr.r.tensor.reshaped(site, &[count, size * size])?;
    let diagonal = entries.viewed(site, IndexMap::from_start(moves, 2), &[count, 1, size])?;
    let is_reversed = diagonal
        .cast(site, dtype.real())?
        .binary(site, BinaryOp::Lt, 0)?;
    q.binary(BinaryOp::Mul, &is_reversed.select(site, -1, 1, dtype)?)
}

/// The shortest `x` that makes `matrices x - sides` shortest. A singular value of up to `cutoff`
/// times the greatest counts as zero.
pub(super) fn least_squares(matrices: &Stack, sides: &Stack, cutoff: Option<f64>) -> Result<Stack> {
    let site = matrices.site;
    let longer_side = matrices.rows().max(matrices.columns());
    let cutoff = cutoff.unwrap_or(match matrices.dtype().real() {
        DType::F64 => f64::EPSILON * longer_side as f64,
        _ => f64::from(f32::EPSILON) * longer_side.min(LONGEST_IN_CUTOFF) as f64,
    });
    if cutoff < 0.0 || !cutoff.is_finite() {
        return Err(site.refuse(format_args!(
            "the cutoff {cutoff} is negative or not finite"
        )));
    }
    if matrices.is_empty() {
        return matrices.zeros(matrices.columns(), sides.columns());
    }

    let svd = Svd::new(matrices, false)?;
    let values = svd.values.adjoint()?;
    let threshold = values.block(..1, ..)?.binary(BinaryOp::Mul, cutoff)?;
    let is_kept = threshold.binary(BinaryOp::Lt, &values.tensor)?.tensor;
    let quotients = svd
        .left
        .adjoint()?
        .times(sides)?
        .binary(BinaryOp::Div, &values.tensor)?;
    let weights = is_kept.select(site, &quotients.tensor, 0, matrices.dtype());
    svd.right.times(&matrices.with(weights)?)
}
