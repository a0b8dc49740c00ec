//! One pass for each run of neighbouring axes, from the fastest to the slowest.

use super::kernels::reduce_columns;
use super::policy::Policy;
use crate::lang::{Op, Storable, op};
use crate::lazy::{Input, Lazy, Output, counting};
use crate::primitives::{Segments, reduce_segments};
use crate::runtime::Shape;
use crate::{Buffer, Error, LaunchConfig, Order, Result, Stream};

/// A row-major array of `[outer, rows, columns]`, of which the rows are combined.
#[derive(Clone, Copy)]
struct Pass {
    outer: usize,
    rows: usize,
    columns: usize,
}

pub(super) struct Plan {
    /// That of the result.
    pub shape: Vec<usize>,
    /// There are none if there are no items.
    passes: Vec<Pass>,
}

impl Plan {
    pub(super) fn new(len: usize, shape: &[usize], order: Order, axes: &[usize]) -> Result<Self> {
        if Shape::count(shape)? != len {
            return Err(Error::invalid(format!("the shape {shape:?} does not fit an input of {len} items")));
        }
        if axes.iter().enumerate().any(|(i, axis)| *axis >= shape.len() || axes[..i].contains(axis)) {
            return Err(Error::invalid(format!("{axes:?} are not different axes of the shape {shape:?}")));
        }
        let mut extents: Vec<_> = shape.iter().enumerate().map(|(axis, &len)| (len, axes.contains(&axis))).collect();
        let shape = extents.iter().filter(|(_, is_reduced)| !is_reduced).map(|&(extent, _)| extent).collect();
        if len == 0 {
            return Ok(Self { shape, passes: Vec::new() });
        }
        extents.retain(|&(extent, _)| extent > 1);
        if order == Order::RowMajor {
            extents.reverse();
        }
        let (mut passes, mut outer, mut columns) = (Vec::new(), len, 1);
        for run in extents.chunk_by(|faster, slower| faster.1 == slower.1) {
            let extent: usize = run.iter().map(|&(extent, _)| extent).product();
            outer /= extent;
            match run[0].1 {
                true => passes.push(Pass { outer, rows: extent, columns }),
                false => columns *= extent,
            }
        }
        if passes.is_empty() {
            passes.push(Pass { outer, rows: 1, columns });
        }
        Ok(Self { shape, passes })
    }
}

pub(super) fn reduce<'a, T: Storable>(
    stream: &Stream,
    input: Lazy<'a, T>,
    plan: &Plan,
    start: T,
    op: Op<'a, (T, T), T>,
) -> Result<Buffer<T>> {
    let Some((&first, rest)) = plan.passes.split_first() else {
        let mut result = stream.zeros(Shape::count(&plan.shape)?)?;
        return stream.fill(&mut result, start).map(|()| result);
    };
    let mut result = run(stream, input, first, rest.is_empty().then_some(start), &op)?;
    for (done, &pass) in (1..).zip(rest) {
        result = run(stream, (&result).lazy(), pass, (done == rest.len()).then_some(start), &op)?;
    }
    Ok(result)
}

fn run<T: Storable>(
    stream: &Stream,
    input: Lazy<'_, T>,
    pass: Pass,
    start: Option<T>,
    op: &Op<'_, (T, T), T>,
) -> Result<Buffer<T>> {
    let Pass { outer, rows, columns } = pass;
    if columns == 1 {
        let mut totals = stream.zeros(outer)?;
        let segments = Segments::offsets(counting(0..outer + 1).map(op!(|i: usize| i * rows)));
        reduce_segments::reduce(stream, input, segments, start, op.clone(), (&mut totals).sink())?;
        return Ok(totals);
    }
    let policy = Policy::new(stream, size_of::<T>(), columns);
    let lanes = outer * (columns / policy.chunk);
    let band = policy.band(stream.device(), lanes, rows, columns * size_of::<T>());
    let bands = rows.div_ceil(band);
    let len = outer * bands * columns;
    let mut totals = stream.zeros(len)?;
    // SAFETY: the kernel writes every column of every band.
    let output = unsafe { (&mut totals).sink().overwritten(len) };
    let groups = (lanes * bands).div_ceil(policy.group).min(stream.device().target().max_grid[0] as usize);
    let first = (start.unwrap_or_else(T::zeroed), start.is_some() && bands == 1);
    let arguments = (input, [outer, rows, columns / policy.chunk], band, first, op, output);
    reduce_columns::launch(stream, LaunchConfig::grid(groups), policy, arguments)?;
    if bands == 1 { Ok(totals) } else { run(stream, (&totals).lazy(), Pass { rows: bands, ..pass }, start, op) }
}
