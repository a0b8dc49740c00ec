//! A GPU's product of two matrices, or of two stacks of them, in tiles.

use super::complex;
use super::tiling::{self, Problem};
use crate::generator::Reducer;
use crate::generator::layout::{self, Extents};
use crate::lang::tiles::{WARP, WIDE, sum_type};
use crate::tensor::Site;
use crate::tensor::arguments::AxisList;
use crate::tensor::graph::{Operation, Source, Untyped};
use crate::tensor::manipulation::Region;
use crate::tensor::operand::HostScalar;
use crate::{DType, Result};

/// With fewer rows, columns or items along the inner axis, a product is little more than a pass
/// over memory, and a reduction does it at that speed.
const MIN_EXTENT: usize = 5;

/// The fewest products of each item for which it pays to copy a factor, so that its rows are
/// aligned.
const MIN_USES_FOR_COPY: usize = 128;

/// The rows, the columns and the extent of the inner axis.
fn extents(left: &Untyped, right: &Untyped) -> Option<[usize; 3]> {
    match (left.shape(), right.shape()) {
        (&[.., rows, depth], &[.., _, columns]) => Some([rows, columns, depth]),
        _ => None,
    }
}

/// For two tensors of one type, whose shapes fit.
pub(super) fn suits(left: &Untyped, right: &Untyped) -> bool {
    let target = left.graph().stream.device().target();
    let is_large = |extents: [usize; 3]| extents.iter().all(|&extent| extent >= MIN_EXTENT);
    // A compiled kernel may allow no larger group than one subgroup.
    let has_lanes = target.subgroup_width.min(target.max_group_size) as usize >= WARP;
    !target.is_processor()
        && has_lanes
        && (left.dtype().is_floating() || left.dtype() == DType::I8)
        && extents(left, right).is_some_and(is_large)
}

/// For tensors that [suit](suits).
pub(super) fn product(site: Site, left: &Untyped, right: &Untyped) -> Result<Untyped> {
    if left.dtype().is_complex() {
        return complex::product(site, left, right);
    }
    let [rows, columns, depth] = extents(left, right).expect("both are matrices");
    let [left_batch, right_batch] = [left, right].map(|own| &own.shape()[..own.rank() - 2]);
    let mut shape = layout::broadcast(left_batch, right_batch).expect("the shapes fit");
    if right.rank() == 2 && left.rank() > 2 && !left.is_view()? {
        // The rows of all the matrices make one tall matrix, which fills more tiles.
        let tall = left.reshaped(site, &[layout::count(&shape) * rows, depth])?;
        shape.extend([rows, columns]);
        return product(site, &tall, right)?.reshaped(site, &shape);
    }

    let dtype = left.dtype();
    let problem = Problem {
        dtype,
        matrices: layout::count(&shape),
        rows,
        columns,
        depth,
    };
    let (tiling, splits) = tiling::choose(&left.graph().stream, problem);
    let factors = [aligned(site, left, columns)?, aligned(site, right, rows)?];
    let sources = factors.each_ref().map(Source::Tensor);
    let operation = Operation::Product { tiling, splits };
    if splits == 1 {
        shape.extend([rows, columns]);
        return (left.graph()).pending(site, operation, &sources, dtype, &shape);
    }

    shape.extend([splits, rows, columns]);
    let wide = sum_type(dtype);
    let parts = (left.graph()).pending(site, operation, &sources, wide, &shape)?;
    let ones = Untyped::full(left.graph(), site, HostScalar::Integer(1), wide, &[])?;
    // Integers wrap in a dot product, and in a sum they would not.
    let sums = Untyped::reduce(
        site,
        Reducer::Dot,
        &[&parts, &ones],
        &AxisList::one(-3),
        None,
    )?;
    sums.cast(site, dtype)
}

/// The same matrices as a view of ones whose rows start on multiples of 16 bytes, if that pays for
/// so many `uses` of each item.
fn aligned(site: Site, factor: &Untyped, uses: usize) -> Result<Untyped> {
    let last = factor.rank() - 1;
    let [rows, columns] = [factor.shape()[last - 1], factor.shape()[last]];
    let chunk = WIDE / factor.dtype().size();
    let may_lie_by_columns = rows.is_multiple_of(chunk) && factor.is_view()?;
    if columns.is_multiple_of(chunk) || may_lie_by_columns || uses < MIN_USES_FOR_COPY {
        return Ok(factor.clone());
    }
    let mut shape = Extents::from_slice(factor.shape());
    shape[last] = columns.next_multiple_of(chunk);
    let own_columns = Region::whole(&shape).narrowed(last, 0, columns);
    let zeros = Untyped::full(
        factor.graph(),
        site,
        HostScalar::Integer(0),
        factor.dtype(),
        &shape,
    )?;
    zeros
        .assigned(site, own_columns.clone(), factor)?
        .region(site, own_columns)
}
