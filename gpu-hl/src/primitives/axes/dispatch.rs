//! One pass for each run of neighbouring axes, from the fastest to the slowest.

use super::kernels::reduce_columns;
use super::policy::Policy;
use super::processor::{self, Lanes, reduce_patches};
use crate::lang::dynamic::{DynBuffer, DynValue, Item, Type};
use crate::lang::op;
use crate::lang::summation::Summation;
use crate::lazy::{Input, Lazy, Output, Sink, counting};
use crate::primitives::running::Combiner;
use crate::primitives::{Segments, each, reduce_segments, sums};
use crate::runtime::{Shape, with_fitting_groups};
use crate::{Error, LaunchConfig, Order, Result, Stream};

/// A row-major array of `[outer, rows, columns]`, of which the rows are combined.
#[derive(Clone, Copy)]
pub(super) struct Matrices {
    pub outer: usize,
    pub rows: usize,
    pub columns: usize,
}

/// The passes of a reduction along axes.
pub(super) struct AxesPlan {
    /// That of the result.
    pub shape: Vec<usize>,
    /// There are none if there are no items.
    passes: Vec<Matrices>,
}

impl AxesPlan {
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
                true => passes.push(Matrices {
                    outer,
                    rows: extent,
                    columns,
                }),
                false => columns *= extent,
            }
        }
        if passes.is_empty() {
            passes.push(Matrices {
                outer,
                rows: 1,
                columns,
            });
        }
        Ok(Self { shape, passes })
    }
}

/// `output` has an item for each of the result's.
pub(super) fn reduce<'a>(
    stream: &Stream,
    input: Lazy<'a, Item>,
    plan: &AxesPlan,
    start: DynValue,
    combiner: &Combiner<'a>,
    output: Sink<'a, Item>,
) -> Result<()> {
    let item = combiner.item();
    let Some((&last, earlier)) = plan.passes.split_last() else {
        return each::collect(stream, item, start.repeated(output.capacity()), output);
    };
    // What the passes so far have left, which the next one reads in place of the input.
    let mut so_far: Option<DynBuffer> = None;
    for &pass in earlier {
        let mut totals = DynBuffer::zeros(stream, item, pass.outer * pass.columns)?;
        let input = so_far
            .as_ref()
            .map_or_else(|| input.clone(), |totals| totals.view().input());
        combine_rows(
            stream,
            input,
            pass,
            None,
            combiner,
            totals.view_mut().output(),
        )?;
        so_far = Some(totals);
    }
    let input = so_far
        .as_ref()
        .map_or(input, |totals| totals.view().input());
    combine_rows(stream, input, last, Some(&start), combiner, output)
}

/// `output` has an item for each column of each matrix.
fn combine_rows(
    stream: &Stream,
    input: Lazy<'_, Item>,
    matrices: Matrices,
    start: Option<&DynValue>,
    combiner: &Combiner<'_>,
    mut output: Sink<'_, Item>,
) -> Result<()> {
    let Matrices {
        outer,
        rows,
        columns,
    } = matrices;
    if columns == 1 && !stream.device().target().is_processor() {
        let segments = Segments::offsets(counting(0..outer + 1).map(op!(|i: usize| i * rows)));
        return reduce_segments::reduce(stream, input, segments, start, combiner, output);
    }
    with_fitting_groups(|| {
        combine_bands(
            stream,
            &input,
            matrices,
            start,
            combiner,
            (&mut output).sink(),
        )
    })
}

/// As [`combine_rows`], for rows of several columns, and on a processor for any.
fn combine_bands(
    stream: &Stream,
    input: &Lazy<'_, Item>,
    matrices: Matrices,
    start: Option<&DynValue>,
    combiner: &Combiner<'_>,
    output: Sink<'_, Item>,
) -> Result<()> {
    let Matrices {
        outer,
        rows,
        columns,
    } = matrices;
    let Combiner { op, running } = combiner;
    let item = combiner.item();
    let policy = Policy::new(stream, item.bytes(), columns, running.is_compensated);
    let lanes = outer * (columns / policy.chunk);
    let target = stream.device().target();
    let band = match target.is_processor() {
        true => processor::band(matrices),
        false => policy.band(stream.device(), lanes, rows, columns * item.bytes()),
    };
    let bands = rows.div_ceil(band);
    let len = outer * bands * columns;
    let launch = |start: Option<&DynValue>, output: Sink<'_, Item>| {
        // SAFETY: the kernel writes every column of every band.
        let output = unsafe { output.overwritten(len) };
        let start = DynValue::optional(start, item);
        if target.is_processor() {
            let config = LaunchConfig::grid(processor::groups(matrices, band));
            // Only sums are compensated.
            let lanes = Lanes::choose(target, matrices, running.is_compensated);
            let arguments = (input, [outer, rows, columns], band, &start, op, output);
            return reduce_patches::launch(stream, config, lanes, *running, arguments);
        }
        let most_groups = target.max_grid[0] as usize;
        let groups = (lanes * bands).div_ceil(policy.group).min(most_groups);
        let arguments = (
            input,
            [outer, rows, columns / policy.chunk],
            band,
            &start,
            op,
            output,
        );
        reduce_columns::launch(
            stream,
            LaunchConfig::grid(groups),
            policy,
            *running,
            arguments,
        )
    };
    if bands == 1 {
        return launch(start, output);
    }
    // Each band leaves a row, and those are combined in turn.
    let mut totals = DynBuffer::zeros(stream, item, len)?;
    launch(None, totals.view_mut().output())?;
    combine_rows(
        stream,
        totals.view().input(),
        Matrices {
            rows: bands,
            ..matrices
        },
        start,
        combiner,
        output,
    )
}

/// As [`reduce`], for the sums of items of the type `item`.
pub(super) fn sum<'a>(
    stream: &Stream,
    item: Type,
    input: Lazy<'a, Item>,
    plan: &AxesPlan,
    output: Sink<'a, Item>,
) -> Result<()> {
    let summation = Summation::of_type(item);
    let adder = sums::adder(summation, input.capacity()?);
    let zero = DynValue::zeroed(adder.item());
    reduce(
        stream,
        sums::totals_of(input, item),
        plan,
        zero,
        &adder,
        sums::as_items(output, summation),
    )
}
