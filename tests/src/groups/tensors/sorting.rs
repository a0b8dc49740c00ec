//! Sorts, scans, sets, quantiles and histograms of tensors: their edges and their errors.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::{Known, Side};

use crate::harness::{Context, refused, same};

const NAN: f32 = f32::NAN;
const INFINITY: f32 = f32::INFINITY;

/// As [`same`], where NaNs are equal and the two zeros are not.
#[track_caller]
fn same_floats(found: &Tensor<f32>, expected: &[f32]) -> Result<()> {
    let texts = |values: &[f32]| Vec::from_iter(values.iter().map(|value| format!("{value:?}")));
    same(&texts(&found.to_vec()?), &texts(expected))
}

#[track_caller]
fn holds<T: Known>(found: &Tensor<T>, shape: &[usize], expected: &[T]) -> Result<()> {
    same(&found.to_vec()?, expected)?;
    same(found.shape(), shape)
}

pub(super) fn special_floats(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let values = [0.0, -NAN, 2.0, -0.0, -INFINITY, NAN, 2.0, 0.0];
    let x = Tensor::from_slice(&stream, &values);
    let sorted = x.sort(0);
    same_floats(&sorted, &[-INFINITY, -0.0, 0.0, 0.0, 2.0, 2.0, NAN, NAN])?;
    same_floats(
        &x.sort_descending(0),
        &[2.0, 2.0, 0.0, 0.0, -0.0, -INFINITY, NAN, NAN],
    )?;
    same(&x.argsort(0).to_vec()?, &[4, 0, 3, 7, 2, 6, 1, 5])?;
    same(
        &x.argsort_descending(0).to_vec()?,
        &[2, 6, 0, 3, 7, 4, 1, 5],
    )?;
    same(
        &sorted.searchsorted(&x, Side::Left).to_vec()?,
        &[1, 6, 4, 1, 0, 6, 4, 1],
    )?;
    same(
        &sorted.searchsorted(&x, Side::Right).to_vec()?,
        &[4, 8, 6, 4, 1, 8, 6, 4],
    )?;

    let unique = x.reshape([2, 4]).unique_all();
    same_floats(&unique.values, &[-INFINITY, 0.0, 2.0, NAN, NAN])?;
    same(&unique.indices.to_vec()?, &[4, 0, 2, 1, 5])?;
    same(&unique.counts.to_vec()?, &[1, 3, 2, 1, 1])?;
    holds(&unique.inverse_indices, &[2, 4], &[1, 3, 2, 1, 0, 4, 2, 1])?;
    same_floats(&x, &values)
}

/// Against the standard library, with many equal elements and both ends of the type.
pub(super) fn every_axis(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let shape = [3, 70, 5];
    let values = Vec::from_iter(
        (0..1050u32).map(|i| [i32::MIN, -1, 0, 7, i32::MAX][(i * i % 31 % 5) as usize]),
    );
    let x = Tensor::from_slice(&stream, &values).reshape(shape);
    for (axis, stride) in [(0, 350), (1, 5), (2, 1)] {
        let sorted = x.sort(axis).to_vec()?;
        let descending = x.argsort_descending(axis as isize - 3).to_vec()?;
        let sums = x.cumulative_sum(axis).to_vec()?;
        for i in 0..values.len() {
            let place = i / stride % shape[axis];
            let row = |k: usize| values[i - place * stride + k * stride];
            let mut order = Vec::from_iter(0..shape[axis]);
            order.sort_by_key(|&k| std::cmp::Reverse(row(k)));
            let sum: i64 = (0..=place).map(|k| i64::from(row(k))).sum();
            let expected = (
                row(order[shape[axis] - 1 - place]),
                order[place] as i64,
                sum,
            );
            let found = (sorted[i], descending[i], sums[i]);
            ensure!(
                found == expected,
                "along {axis}, element {i} has {found:?}, not {expected:?}"
            );
        }
    }
    Ok(())
}

pub(super) fn bools(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::from_slice(&stream, &[true, false, true, true]);
    same(&x.sort_descending(0).to_vec()?, &[true, true, true, false])?;
    same(&x.argsort(0).to_vec()?, &[1, 0, 2, 3])?;
    same(&x.sort(0).searchsorted(true, Side::Left).to_vec()?, &[1])?;
    same(&x.cumulative_sum(0).to_vec()?, &[1, 1, 2, 3])?;
    same(&x.bincount(0).to_vec()?, &[1, 3])?;
    let (values, counts) = x.unique_counts();
    same(&values.to_vec()?, &[false, true])?;
    same(&counts.to_vec()?, &[1, 3])
}

pub(super) fn no_elements(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let none = Tensor::<f32>::from_slice(&stream, &[]);
    let rows = none.reshape([2, 0]);
    for axis in [0, 1] {
        holds(&rows.sort(axis), &[2, 0], &[])?;
        holds(&rows.argsort_descending(axis), &[2, 0], &[])?;
        holds(&rows.cumulative_sum(axis), &[2, 0], &[])?;
    }
    holds(&rows.cumulative_prod_with(1, true), &[2, 1], &[1.0, 1.0])?;
    holds(&rows.cumulative_sum_with(0, true), &[3, 0], &[])?;
    same_floats(&rows.median(1), &[NAN, NAN])?;
    holds(&rows.quantile(0.5, KeepDims(0)), &[1, 0], &[])?;
    holds(&none.searchsorted(1.0, Side::Right), &[], &[0])?;

    let unique = rows.unique_all();
    holds(&unique.values, &[0], &[])?;
    holds(&unique.indices, &[0], &[])?;
    holds(&unique.counts, &[0], &[])?;
    holds(&unique.inverse_indices, &[2, 0], &[])?;

    let (counts, edges) = rows.histogram(2);
    same(&counts.to_vec()?, &[0, 0])?;
    same_floats(&edges, &[0.0, 0.5, 1.0])?;
    holds(&none.cast::<i32>().bincount(0), &[0], &[])?;
    same_floats(&none.cast::<i32>().bincount_weighted(&none, 2), &[0.0, 0.0])
}

pub(super) fn no_axes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::from_slice(&stream, &[3.0f32]).reshape([0usize; 0]);
    holds(&x.sort(-1), &[1], &[3.0])?;
    holds(&x.argsort(0), &[1], &[0])?;
    holds(&x.cumulative_sum_with(0, true), &[2], &[0.0, 3.0])?;
    holds(&x.median(..), &[], &[3.0])?;
    holds(&x.searchsorted(&x, Side::Right), &[], &[1])?;
    let unique = x.unique_all();
    holds(&unique.values, &[1], &[3.0])?;
    holds(&unique.counts, &[1], &[1])?;
    holds(&unique.inverse_indices, &[], &[0])?;
    let (counts, edges) = x.histogram(2);
    same(&counts.to_vec()?, &[0, 1])?;
    same_floats(&edges, &[2.5, 3.0, 3.5])
}

pub(super) fn cumulative_types(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    // In `f16` itself, the sum would stop at 2048.
    let ones = Tensor::from_slice(&stream, &[f16::ONE; 6000]).reshape([2, 3000]);
    same(
        &ones.cumulative_sum(1).to_vec()?[5999..],
        &[f16::from_f32(3000.0)],
    )?;

    let i = Complex::<f32>::I;
    let turns = Tensor::from_slice(&stream, &[i, 2.0 * i, i, i]);
    same(
        &turns.reshape([2, 2]).cumulative_prod(1).to_vec()?,
        &[i, 2.0 * i * i, i, i * i],
    )?;
    same(
        &turns.cumulative_sum(0).to_vec()?,
        &[i, 3.0 * i, 4.0 * i, 5.0 * i],
    )?;
    let (values, inverse) = Tensor::from_slice(&stream, &[1.0 - i, i, -i, i]).unique_inverse();
    same(&values.to_vec()?, &[-i, i, 1.0 - i])?;
    same(&inverse.to_vec()?, &[2, 1, 0, 1])
}

pub(super) fn cumulative_overflow_is_a_fault(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::from_slice(&stream, &[i64::MAX, 1, 0, -5, -5, i64::MAX]);
    refused(x.cumulative_sum(0).to_vec(), &["does not fit"])?;
    let rows = x.reshape([2, 3]);
    refused(
        rows.cumulative_sum(1).at(s![.., -1]).to_vec(),
        &["does not fit"],
    )?;
    same(
        &rows.cumulative_sum_with(0, true).to_vec()?,
        &[0, 0, 0, i64::MAX, 1, 0, i64::MAX - 5, -4, i64::MAX],
    )?;
    refused(
        rows.cast::<u64>().cumulative_sum(1).to_vec(),
        &["does not fit"],
    )
    .map(drop)
}

pub(super) fn quantiles(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x =
        Tensor::from_slice(&stream, &[8.0, 1.0, 0.0, NAN, 4.0, 2.0, 16.0, 3.0]).reshape([2, 2, 2]);
    same_floats(&x.median([0, 1]), &[6.0, NAN])?;
    let quartiles = x.quantile(0.25, KeepDims([0, 1]));
    same_floats(&quartiles, &[3.0, NAN])?;
    same(quartiles.shape(), &[1, 1, 2])?;
    same_floats(&x.quantile(0.0, [0, 1]), &[0.0, NAN])?;
    same_floats(&x.quantile(1.0, [0, 1]), &[16.0, NAN])?;
    same_floats(
        &Tensor::from_slice(&stream, &[INFINITY, 1.0, 2.0]).median(0),
        &[2.0],
    )
}

pub(super) fn histograms(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::from_slice(&stream, &[-1.0, -0.0, 1.0, 1.5, 4.0, 4.5, NAN, INFINITY]);
    same(&x.histogram((4, 0.0..=4.0)).0.to_vec()?, &[1, 2, 0, 1])?;
    let edges = Tensor::from_slice(&stream, &[-INFINITY, 1.0, 1.0, 4.0, INFINITY]);
    same(&x.histogram(&edges).0.to_vec()?, &[2, 0, 2, 3])?;
    let weights = Tensor::from_slice(&stream, &[1.0, 2.0, 4.0, 8.0, 16.0, NAN, NAN, NAN]);
    same_floats(
        &x.histogram_weighted((2, 0.0..=4.0), &weights).0,
        &[14.0, 16.0],
    )?;

    // An element on an edge lies in the bin that starts there, however that edge was rounded.
    let (_, edges) = x.histogram((100, 0.1..=0.7));
    same(
        &edges.histogram((100, 0.1..=0.7)).0.to_vec()?,
        &[&[1; 99][..], &[2]].concat(),
    )?;

    let labels = Tensor::from_slice(&stream, &[255u8, 0, 255]);
    same(
        &labels.bincount(0).to_vec()?,
        &[&[1][..], &[0; 254], &[2]].concat(),
    )
}

pub(super) fn mistakes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::from_slice(&stream, &[1.0, 3.0, 2.0, NAN]);
    let matrix = x.reshape([2, 2]);
    refused(
        matrix.sort(2).to_vec(),
        &["`sort`", file!(), "[2, 2]", "axis 2"],
    )?;
    refused(
        matrix.cumulative_sum(-3).to_vec(),
        &["`cumulative_sum`", file!(), "axis -3"],
    )?;
    refused(matrix.median([0, -2]).to_vec(), &["`median`", "twice"])?;
    refused(
        matrix.searchsorted(1.0, Side::Left).to_vec(),
        &["`searchsorted`", "[2, 2]"],
    )?;
    refused(matrix.sort(2).unique_counts().1.to_vec(), &["`sort`"])?;
    for fraction in [-0.1, 1.1, f64::NAN] {
        refused(
            x.quantile(fraction, ..).to_vec(),
            &["`quantile`", "from 0 to 1"],
        )?;
    }
    let complex = x.cast_to(DType::ComplexF32);
    refused(complex.argsort(0).evaluate(), &["`argsort`", "real"])?;
    refused(complex.histogram(3).0.evaluate(), &["`histogram`", "real"])?;
    refused(
        x.clone().into_any().bincount(0).evaluate(),
        &["`bincount`", "integers"],
    )?;

    refused(
        x.histogram(0).0.to_vec(),
        &["`histogram`", file!(), "not 0"],
    )?;
    refused(x.histogram(usize::MAX).1.to_vec(), &["bins"])?;
    refused(x.histogram(3).0.to_vec(), &["NaN", "not finite"])?;
    refused(x.histogram((3, 1.0..=0.0)).0.to_vec(), &["ascending"])?;
    refused(x.histogram(&x).0.to_vec(), &["less than the one before"])?;
    refused(x.histogram(&matrix).0.to_vec(), &["one axis", "[2, 2]"])?;
    refused(
        x.histogram_weighted((3, 0.0..=1.0), &matrix).0.to_vec(),
        &["[4]", "[2, 2]"],
    )?;
    refused(
        Tensor::from_slice(&stream, &[1, -7i64])
            .bincount(0)
            .to_vec(),
        &["`bincount`", file!(), "-7"],
    )?;
    refused(
        Tensor::from_slice(&stream, &[1, i64::MAX])
            .bincount(0)
            .to_vec(),
        &["at most"],
    )?;

    let elsewhere = Tensor::from_slice(&context.device.stream()?, &[0.0f32, 1.0]);
    refused(
        elsewhere.searchsorted(&x, Side::Left).to_vec(),
        &["different streams"],
    )?;
    refused(x.histogram(&elsewhere).0.to_vec(), &["different streams"]).map(drop)
}
