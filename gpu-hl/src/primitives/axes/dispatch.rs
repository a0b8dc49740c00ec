//! One pass for each run of neighbouring axes, from the fastest to the slowest.

use super::kernels::reduce_columns;
use super::policy::Policy;
use crate::lang::{Op, Storable, op};
use crate::lazy::{Input, Lazy, Output, Sink, constant, counting};
use crate::primitives::running::Running;
use crate::primitives::{Segments, reduce_segments};
use crate::runtime::{Shape, with_fitting_groups};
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
            return Err(Error::invalid(format!(
                "the shape {shape:?} does not fit an input of {len} items"
            )));
        }
        if axes
            .iter()
            .enumerate()
            .any(|(i, axis)| *axis >= shape.len() || axes[..i].contains(axis))
        {
            return Err(Error::invalid(format!(
                "{axes:?} are not different axes of the shape {shape:?}"
            )));
        }
        let mut extents: Vec<_> = shape
            .iter()
            .enumerate()
            .map(|(axis, &len)| (len, axes.contains(&axis)))
            .collect();
        let shape = extents
            .iter()
            .filter(|(_, is_reduced)| !is_reduced)
            .map(|&(extent, _)| extent)
            .collect();
        if len == 0 {
            return Ok(Self {
                shape,
                passes: Vec::new(),
            });
        }
        extents.retain(|&(extent, _)| extent > 1);
        if order == Order::RowMajor {
            extents.reverse();
        }
        let mut passes = Vec::new();
        let mut outer = len;
        let mut columns = 1;
        for run in extents.chunk_by(|faster, slower| faster.1 == slower.1) {
            let extent: usize = run.iter().map(|&(extent, _)| extent).product();
            outer /= extent;
            match run[0].1 {
                true => passes.push(Pass {
                    outer,
                    rows: extent,
                    columns,
                }),
                false => columns *= extent,
            }
        }
        if passes.is_empty() {
            passes.push(Pass {
                outer,
                rows: 1,
                columns,
            });
        }
        Ok(Self { shape, passes })
    }
}

/// `output` has an item for each of the result's.
pub(super) fn reduce<'a, T: Storable, R: Running<T>>(
    stream: &Stream,
    input: Lazy<'a, T>,
    plan: &Plan,
    start: T,
    op: &Op<'a, (T, T), T>,
    output: Sink<'a, T>,
) -> Result<()> {
    let Some((&last, earlier)) = plan.passes.split_last() else {
        return stream.collect_into(constant(start, output.capacity()), output);
    };
    let mut so_far: Option<Buffer<T>> = None;
    for &pass in earlier {
        let mut totals = stream.zeros(pass.outer * pass.columns)?;
        let input = so_far.as_ref().map_or_else(|| input.clone(), Input::lazy);
        run::<T, R>(stream, input, pass, None, op, (&mut totals).sink())?;
        so_far = Some(totals);
    }
    run::<T, R>(
        stream,
        so_far.as_ref().map_or(input, Input::lazy),
        last,
        Some(start),
        op,
        output,
    )
}

/// `output` has an item for each column of each matrix.
fn run<T: Storable, R: Running<T>>(
    stream: &Stream,
    input: Lazy<'_, T>,
    pass: Pass,
    start: Option<T>,
    op: &Op<'_, (T, T), T>,
    mut output: Sink<'_, T>,
) -> Result<()> {
    let Pass {
        outer,
        rows,
        columns,
    } = pass;
    if columns == 1 {
        let segments = Segments::offsets(counting(0..outer + 1).map(op!(|i: usize| i * rows)));
        return reduce_segments::reduce::<T, R>(stream, input, segments, start, op.clone(), output);
    }
    with_fitting_groups(|| {
        combine_bands::<T, R>(stream, &input, pass, start, op, (&mut output).sink())
    })
}

/// As [`run`], for rows of several columns.
fn combine_bands<T: Storable, R: Running<T>>(
    stream: &Stream,
    input: &Lazy<'_, T>,
    pass: Pass,
    start: Option<T>,
    op: &Op<'_, (T, T), T>,
    output: Sink<'_, T>,
) -> Result<()> {
    let Pass {
        outer,
        rows,
        columns,
    } = pass;
    let policy = Policy::new(stream, size_of::<T>(), columns, R::IS_COMPENSATED);
    let lanes = outer * (columns / policy.chunk);
    let band = policy.band(stream.device(), lanes, rows, columns * size_of::<T>());
    let bands = rows.div_ceil(band);
    let len = outer * bands * columns;
    let launch = |start: Option<T>, output: Sink<'_, T>| {
        // SAFETY: the kernel writes every column of every band.
        let output = unsafe { output.overwritten(len) };
        let groups = (lanes * bands)
            .div_ceil(policy.group)
            .min(stream.device().target().max_grid[0] as usize);
        let start = (start.unwrap_or_else(T::zeroed), start.is_some());
        let arguments = (
            input,
            [outer, rows, columns / policy.chunk],
            band,
            start,
            op,
            output,
        );
        reduce_columns::<T, R>::launch(stream, LaunchConfig::grid(groups), policy, arguments)
    };
    if bands == 1 {
        return launch(start, output);
    }
    let mut totals = stream.zeros(len)?;
    launch(None, (&mut totals).sink())?;
    run::<T, R>(
        stream,
        (&totals).lazy(),
        Pass {
            rows: bands,
            ..pass
        },
        start,
        op,
        output,
    )
}
