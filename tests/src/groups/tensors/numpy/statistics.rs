//! Reductions, products, and all that sorts or counts.

use gpu_hl::prelude::*;
use gpu_hl::tensor::{AnyTensor, Side};

use super::family::Values::{Extreme, Natural, Special, Usual};
use super::family::{Family, families, function};

const UNARY: Family = Family::UNARY;
const ALONG_AXES: Family = Family::ALONG_AXES;

/// Sums may be rounded in any order, so their values stay far from overflow.
const SUMS: Family = UNARY.holding(&[[Usual; 2], [Special; 2]]).within(8.0, 8.0);
const PRODUCTS: Family = Family::BROADCAST
    .of("iufc")
    .holding(&[[Usual; 2]])
    .within(8.0, 32.0);

/// Of two zeros, NumPy gives either.
const EXTREMES: Family = UNARY
    .of("biuf")
    .holding(&[[Usual; 2], [Special; 2], [Extreme; 2]])
    .within(f64::MIN_POSITIVE, 0.0);

/// Shapes whose rows are shared by a team of lanes, or by several groups.
const LONG: &[&[&[usize]]] = &[&[&[9001]], &[&[3, 2500]], &[&[700, 12]]];

fn all_unique(x: &AnyTensor) -> [AnyTensor; 4] {
    let unique = x.unique_all();
    [
        unique.values,
        unique.indices.into_any(),
        unique.inverse_indices.into_any(),
        unique.counts.into_any(),
    ]
}

pub(super) const FAMILIES: &[Family] = families! {
    [a, b, c, axis, axes]
    SUMS => {
        a.sum(axes) => "precisely(np.sum, a, axis=axes)";
        a.sum(..) => "precisely(np.sum, a)";
        a.sum(KeepDims(axes)) => "precisely(np.sum, a, axis=axes, keepdims=True)";
        a.nansum(axes) => "precisely(np.nansum, a, axis=axes)";
        a.mean(axes) => "precisely(np.mean, a, axis=axes)";
        a.mean(KeepDims(..)) => "precisely(np.mean, a, keepdims=True)";
        a.nanmean(axes) => "precisely(np.nanmean, a, axis=axes)";
        a.var(axes) => "precisely(np.var, a, axis=axes)";
        a.std(KeepDims(axes)) => "precisely(np.std, a, axis=axes, keepdims=True)";
        a.var_with(axes, 1) => "precisely(np.var, a, axis=axes, ddof=1)";
        a.std_with(.., 1.5) => "precisely(np.std, a, ddof=1.5)";
    }
    SUMS.holding(&[[Usual; 2]]).within(64.0, 1e-3) => {
        a.norm(axes) => "precisely(lambda x: np.sqrt(np.sum(np.abs(x * 1.0) ** 2, axes)), a)";
        a.prod(axes) => "precisely(np.prod, a, axis=axes)";
    }
    SUMS.shaped(LONG) => {
        a.mean(axes) => "pairwise(np.mean, a, axes)";
        a.var(axes) => "pairwise(np.var, a, axes)";
    }
    EXTREMES.shaped(LONG) => {
        a.nanmax(axes) => "np.nanmax(a, axes)";
        a.argmin(axis) => "np.argmin(a, axis)";
    }
    EXTREMES.of("biufc") => {
        a.any(axes) => "np.any(a, axes)";
        a.all(KeepDims(axes)) => "np.all(a, axes, keepdims=True)";
        a.count_nonzero(axes) => "np.count_nonzero(a, axes)";
    }
    EXTREMES => {
        a.max(axes) => "np.max(a, axes)";
        a.min(KeepDims(axes)) => "np.min(a, axes, keepdims=True)";
        a.nanmax(axes) => "np.nanmax(a, axes)";
        a.nanmin(axes) => "np.nanmin(a, axes)";
        a.argmax(..) => "np.argmax(a)";
        a.argmin(KeepDims(..)) => "np.argmin(a, keepdims=True)";
    }
    EXTREMES.shaped(ALONG_AXES.shapes) => {
        a.argmax(axis) => "np.argmax(a, axis)";
        a.argmin(axis) => "np.argmin(a, axis)";
        // NumPy takes a NaN for the worst value, and so may give its position.
        a.clip(0, 5).nanargmax(axis) => "np.nanargmax(np.clip(a, 0, 5), axis)";
        a.clip(0, 5).nanargmin(axis) => "np.nanargmin(np.clip(a, 0, 5), axis)";
        a.sort(axis) => "np.sort(a, axis)";
        a.sort_descending(axis) => "np.take_along_axis(a, descending(a, axis), axis)";
        a.argsort(axis) => "np.argsort(a, axis, stable=True)";
        a.argsort_descending(axis) => "descending(a, axis)";
    }
    EXTREMES.shaped(&[&[&[0], &[3]], &[&[1], &[]], &[&[40], &[5, 6]], &[&[9], &[0]]]) => {
        a.sort(0).searchsorted(b, Side::Left) => "np.searchsorted(np.sort(a), b)";
        a.sort(0).searchsorted(b, Side::Right) => "np.searchsorted(np.sort(a), b, 'right')";
    }
    EXTREMES => {
        a.unique_values() => "np.unique(a, equal_nan=False)";
        a.unique_counts() => "np.unique_counts(a)";
    }
    EXTREMES.of("biufc").holding(&[[Usual; 2]]) => {
        a.unique_inverse() => "np.unique_inverse(a)";
        all_unique(a) => "np.unique_all(a)";
    }

    SUMS.shaped(ALONG_AXES.shapes) => {
        a.cumulative_sum(axis) => "precisely(np.cumulative_sum, a, axis=axis)";
        a.cumulative_sum_with(axis, true) =>
            "precisely(np.cumulative_sum, a, axis=axis, include_initial=True)";
    }
    SUMS.shaped(ALONG_AXES.shapes).holding(&[[Usual; 2]]).within(64.0, 1e-3) => {
        a.cumulative_prod(axis) => "precisely(np.cumulative_prod, a, axis=axis)";
        a.cumulative_prod_with(axis, true) =>
            "precisely(np.cumulative_prod, a, axis=axis, include_initial=True)";
    }
    // NumPy fails for some shapes with no elements.
    SUMS.of("iuf").shaped(&[&[&[1]], &[&[67]], &[&[4, 40]], &[&[5, 1, 7]], &[&[2, 3, 4, 3]]]) => {
        a.median(axes) => "precisely(np.median, a, axis=axes)";
        a.quantile(0.3, KeepDims(axes)) =>
            "precisely(np.quantile, a, q=0.3, axis=axes, keepdims=True)";
    }
    SUMS.of("iuf").holding(&[[Usual; 2]]).shaped(&[
        &[&[1], &[1]],
        &[&[0], &[0]],
        &[&[67], &[67]],
        &[&[9, 8], &[9, 8]],
    ]) => {
        // NumPy computes the edges for `f16` in `f16`, so those agree only where they are exact.
        a.round().histogram(4) => "np.histogram(np.round(a), 4)";
        a.cast::<f32>().histogram(7) => "np.histogram(a.astype('float32'), 7)";
        a.histogram((4, -2.0..=6.0)) => "np.histogram(a, 4, (-2, 6))";
        a.histogram(&Tensor::from_slice(a.stream(), &[-3.0f32, 0.5, 1.0, 4.0])) =>
            "np.histogram(a, np.float32([-3, 0.5, 1, 4]))";
        a.histogram_weighted((4, -2.0..=6.0), &b.cast::<f32>()) =>
            "np.histogram(a, 4, (-2, 6), weights=b.astype('float32'))";
    }
    SUMS.of("biu").holding(&[[Natural, Usual], [Usual; 2]]).shaped(&[
        &[&[1], &[1]],
        &[&[67], &[67]],
    ]) => {
        a.bincount(0) => "np.bincount(a.astype(int))";
        a.bincount_weighted(&b.cast::<f64>(), 12) => "np.bincount(a.astype(int), b, 12)";
    }

    PRODUCTS.shaped(&[
        &[&[5], &[5]],
        &[&[3, 4], &[4]],
        &[&[12], &[2, 12, 3]],
        &[&[13, 20], &[20, 17]],
        &[&[2, 1, 3, 9], &[4, 9, 2]],
        &[&[3, 0], &[0, 2]],
        &[&[0, 3], &[3, 2]],
        &[&[3, 1], &[4, 2]],
        &[&[], &[3]],
    ]) => {
        a.matmul(b) => "precisely(np.matmul, a, b)";
    }
    PRODUCTS.shaped(&[
        &[&[0], &[0]],
        &[&[33], &[33]],
        &[&[4, 1, 10], &[3, 10]],
        &[&[3, 1], &[3, 4]],
    ]) => {
        a.vecdot(b, -1) => "precisely(np.vecdot, a, b)";
    }
    PRODUCTS.shaped(&[
        &[&[3, 4, 5], &[5, 2, 3]],
        &[&[0, 4, 2], &[2, 2, 0]],
        &[&[3, 4, 5], &[5, 2, 1]],
    ]) => {
        a.tensordot(b, [0, -1], [2, 0]) => "precisely(np.tensordot, a, b, axes=([0, -1], [2, 0]))";
        a.tensordot(b, [0; 0], [0; 0]) => "precisely(np.tensordot, a, b, axes=0)";
    }
};
