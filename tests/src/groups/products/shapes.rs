//! Transposes, views, batches and degenerate shapes.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::DType::{self, BF16, ComplexF32, ComplexF64, F16, F32, F64, I8, I32};
use gpu_hl::Feature;

use super::factor::Factor;
use super::factor::Layout::{self, ByRows, Interior, Reversed, Strided, Transposed};
use super::numbers::{Fill, Number};
use super::reference::{Checker, check};
use super::sizes::has_little_time;
use crate::harness::Context;

/// The types that a case tries. By default, one is for matrix units and one is not.
pub(super) fn types(context: &Context) -> Vec<DType> {
    if has_little_time(context) {
        return vec![F32];
    }
    if !context.full {
        return vec![BF16, F32];
    }
    let mut types = vec![F16, BF16, F32, ComplexF32, I8, I32];
    if context.device.supports(Feature::F64) {
        types.extend([F64, ComplexF64]);
    }
    types
}

/// M, N and K, which fill no tile. With `--full` there is also a set whose rows are aligned.
pub(super) fn sizes(context: &Context) -> &'static [[usize; 3]] {
    if context.is_slow() {
        &[[9, 11, 13]]
    } else if context.full {
        &[[35, 19, 41], [136, 144, 72]]
    } else {
        &[[35, 19, 41]]
    }
}

/// Calls `then` for each of [`types`] and [`sizes`].
fn for_each(
    context: &Context,
    then: impl Fn(&mut Checker, DType, [usize; 3]) -> Result<()>,
) -> Result<()> {
    let mut checker = Checker::new(context, 0)?;
    for dtype in types(context) {
        for &sizes in sizes(context) {
            then(&mut checker, dtype, sizes)?;
        }
    }
    Ok(())
}

pub(super) fn transposes(context: &Context) -> Result<()> {
    for_each(context, |checker, dtype, sizes| {
        for left in [ByRows, Transposed] {
            for right in [ByRows, Transposed] {
                checker.matrices(dtype, sizes, [left, right])?;
            }
        }
        Ok(())
    })
}

/// Each kind of view is on each side once, or on one side if time is short.
pub(super) fn views(context: &Context) -> Result<()> {
    let step = if has_little_time(context) { 2 } else { 1 };
    for_each(context, |checker, dtype, sizes| {
        let views = Layout::VIEWS;
        for left in (0..views.len()).step_by(step) {
            checker.matrices(dtype, sizes, [views[left], views[(left + 1) % views.len()]])?;
        }
        Ok(())
    })
}

pub(super) fn batches(context: &Context) -> Result<()> {
    let batches: [(&[usize], &[usize], [Layout; 2]); 4] = [
        (&[2, 1], &[3], [Interior, Transposed]),
        (&[3], &[3], [ByRows, ByRows]),
        (&[3], &[], [ByRows, ByRows]),
        (&[], &[1, 2], [Transposed, Reversed]),
    ];
    let count = if has_little_time(context) { 1 } else { 4 };
    for_each(context, |checker, dtype, [rows, columns, inner]| {
        for (left, right, layouts) in &batches[..count] {
            let left = [left, &[rows, inner][..]].concat();
            let right = [right, &[inner, columns][..]].concat();
            checker.shapes(dtype, [&left, &right], *layouts)?;
        }
        // Many matrices that are smaller than any tile.
        checker.shapes(dtype, [&[rows, 3, 4], &[rows, 4, 2]], [ByRows; 2])
    })
}

/// A tensor of one axis is a row on the left and a column on the right, and the result lacks that
/// axis.
pub(super) fn vectors(context: &Context) -> Result<()> {
    for_each(context, |checker, dtype, [rows, columns, inner]| {
        let fill = Fill::Whole;
        let row = checker.factor(dtype, &[1, inner], Strided, fill)?;
        let column = checker.factor(dtype, &[inner, 1], ByRows, fill)?;
        let left = checker.factor(dtype, &[rows, inner], ByRows, fill)?;
        let right = checker.factor(dtype, &[2, inner, columns], ByRows, fill)?;

        let product = left.tensor.matmul(column.tensor.flatten());
        check(&product.expand_dims(1), &left, &column, fill).context("matrix times vector")?;
        let product = row.tensor.flatten().matmul(&right.tensor);
        check(&product.expand_dims(1), &row, &right, fill).context("vector times matrices")?;
        let product = row.tensor.flatten().matmul(column.tensor.flatten());
        ensure!(product.rank() == 0, "it is {:?}", product.shape());
        check(&product.reshape([1, 1]), &row, &column, fill).context("vector times vector")
    })
}

/// A sum of no terms is 0.
pub(super) fn empty_axes(context: &Context) -> Result<()> {
    for_each(context, |checker, dtype, sizes @ [rows, columns, inner]| {
        for axis in 0..3 {
            let mut sizes = sizes;
            sizes[axis] = 0;
            checker.matrices(dtype, sizes, [ByRows; 2])?;
        }
        checker.shapes(dtype, [&[0, rows, inner], &[inner, columns]], [ByRows; 2])
    })
}

/// The inner axis of a small result is shared among groups or threads.
pub(super) fn long_inner_axes(context: &Context) -> Result<()> {
    let mut checker = Checker::new(context, 0)?;
    let inner = if context.is_slow() { 101 } else { 8195 };
    for dtype in types(context) {
        checker.matrices(dtype, [9, 8, inner], [Transposed, ByRows])?;
        if context.full && !context.is_slow() {
            checker.matrices(dtype, [2, 3, 100_001], [ByRows, Transposed])?;
            checker.shapes(dtype, [&[2, 17, 9000], &[9000, 24]], [ByRows; 2])?;
        }
    }
    Ok(())
}

/// A NaN or an infinity spoils its own row or column of the result, and no other.
pub(super) fn special_values_stay_put(context: &Context) -> Result<()> {
    for_each(context, |checker, dtype, [rows, columns, inner]| {
        if dtype.is_integer() {
            return Ok(());
        }
        // The first and last elements of a row lie beside the rows before and after.
        let mut factor = |shape: [usize; 2], planted: [(usize, f64); 2]| {
            let mut element = |index| match planted.iter().find(|(place, _)| *place == index) {
                Some(&(_, special)) => Number::new(special, 0.0),
                None => Fill::Whole.draw(dtype, &mut checker.dice),
            };
            Factor::new(&checker.stream, dtype, &shape, ByRows, &mut element)
        };
        let last_of_left = (rows * inner - 1, f64::INFINITY);
        let left = factor([rows, inner], [(2 * inner, f64::NAN), last_of_left])?;
        let last_of_right = (inner * columns - 1, f64::NEG_INFINITY);
        let right = factor([inner, columns], [(columns, f64::NAN), last_of_right])?;
        let product = left.tensor.matmul(&right.tensor);
        check(&product, &left, &right, Fill::Whole).context(dtype)
    })
}
