//! The cases of tensor functions. Where NumPy would give a view, it copies, as our evaluation does.

use gpu_hl::prelude::*;
use gpu_hl::tensor::{Padding, Random, Side, meshgrid};

use super::outcome::{Outcome, parts};
use super::{Case, cases};

/// A copy of `x`, after `change`.
fn changed(x: &Tensor<f32>, change: impl FnOnce(&mut Tensor<f32>)) -> Tensor<f32> {
    let mut copy = x.clone();
    change(&mut copy);
    copy
}

fn softmax(x: &Tensor<f32>) -> Tensor<f32> {
    let powers = (x - x.max(KeepDims(1))).exp();
    &powers / powers.sum(KeepDims(1))
}

pub(super) const CASES: &[Case] = cases! { s, n, Ok:
    "tensor/arithmetic" {
        "add" (x, y) => x + y, "x + y";
        "scale-f64" (double) => double * 3.0, "double * 3";
        "divide" (x, positive) => x / positive, "x / positive";
        "polynomial" (x, y) => 2.0 * x * x + 3.0 * y - 1.0, "2 * x * x + 3 * y - 1";
        "add-row" (square, vector) => square + vector, "square + vector";
        "add-column" (square, vector) => square + vector.expand_dims(1), "square + vector[:, None]";
        "add-short-row" (tall) => tall + tall.at(0), "tall + tall[0]";
        "abs" (x) => x.abs(), "abs(x)";
        "sign" (x) => x.sign(), "xp.sign(x)";
        "floor" (x) => x.floor(), "xp.floor(x)";
        "round" (x) => x.round(), "xp.rint(x)";
        "maximum" (x, y) => x.maximum(y), "xp.maximum(x, y)";
        "clip" (x) => x.clip(-1.0, 1.0), "x.clip(-1, 1)";
        "remainder" (x, positive) => x.remainder(positive), "x % positive";
        "multiply-f16" (half) => half * half, "half * half";
        "multiply-complex" (complex) => complex * complex, "complex * complex";
        "abs-complex" (complex) => complex.abs(), "abs(complex)";
        "map" (x) => x.map(op!(|x: f32| x * x + 1.0)), "x * x + 1";
    }
    "tensor/integers" {
        "multiply" (ints, labels) => ints * labels, "ints * labels";
        "add-i64" (longs, indices) => longs + indices, "longs + indices";
        "add-u8" (bytes, flags) => bytes + flags, "bytes + flags";
        "floor-divide" (ints, divisors) => ints.floor_divide(divisors), "ints // divisors";
        "divide-by-scalar" (words) => words / 7, "words // 7";
        "remainder-i64" (longs) => longs.remainder(1000), "longs % 1000";
        "shift-xor" (words) => words ^ (words >> 7), "words ^ (words >> 7)";
    }
    "tensor/masks" {
        "less" (x, y) => x.lt(y), "x < y";
        "is-nan" (x) => x.is_nan(), "xp.isnan(x)";
        "and" (mask, rare) => mask & rare, "mask & rare";
        "select" (mask, x, y) => mask.select(x, y), "xp.where(mask, x, y)";
    }
    "tensor/cast" {
        "f32-to-f64" (x) => x.cast::<f64>(), "x.astype('f8')";
        "f32-to-i32" (distinct) => distinct.cast::<i32>(), "distinct.astype('i4')";
        "f32-to-f16" (x) => x.cast::<f16>(), "x.astype('f2')";
        "u8-to-f32" (bytes) => bytes.cast::<f32>(), "bytes.astype('f4')";
        "i64-to-f64" (longs) => longs.cast::<f64>(), "longs.astype('f8')";
    }
    "tensor/maths" {
        "sqrt" (positive) => positive.sqrt(), "xp.sqrt(positive)";
        "cbrt" (x) => x.cbrt(), "xp.cbrt(x)";
        "exp" (x) => x.exp(), "xp.exp(x)";
        "exp-m1" (x) => x.exp_m1(), "xp.expm1(x)";
        "ln" (positive) => positive.ln(), "xp.log(positive)";
        "log10" (positive) => positive.log10(), "xp.log10(positive)";
        "pow" (positive, y) => positive.pow(y), "positive ** y";
        "sin" (x) => x.sin(), "xp.sin(x)";
        "tan" (x) => x.tan(), "xp.tan(x)";
        "asin" (unit) => unit.asin(), "xp.asin(unit)";
        "atan2" (x, y) => x.atan2(y), "xp.atan2(x, y)";
        "tanh" (x) => x.tanh(), "xp.tanh(x)";
        "asinh" (x) => x.asinh(), "xp.asinh(x)";
        "hypot" (x, y) => x.hypot(y), "xp.hypot(x, y)";
        "logaddexp" (x, y) => x.logaddexp(y), "xp.logaddexp(x, y)";
        "i0" (x) => x.i0(), "xp.i0(x)";
        "exp-f64" (double) => double.exp(), "xp.exp(double)";
        "ln-f64" (double) => double.abs().ln(), "xp.log(abs(double))";
        "cos-f64" (double) => double.cos(), "xp.cos(double)";
        "exp-complex" (complex) => complex.exp(), "xp.exp(complex)";
    }
    "tensor/reduce" {
        "sum" (x) => x.sum(..), "x.sum()";
        "sum-f64" (double) => double.sum(..), "double.sum()";
        "sum-i32" (ints) => ints.sum(..), "ints.sum()";
        "sum-rows" (square) => square.sum(1), "square.sum(1)";
        "sum-columns" (square) => square.sum(0), "square.sum(0)";
        "sum-short-rows" (tall) => tall.sum(1), "tall.sum(1)";
        "sum-long-rows" (wide) => wide.sum(1), "wide.sum(1)";
        "sum-short-columns" (wide) => wide.sum(0), "wide.sum(0)";
        "sum-long-columns" (tall) => tall.sum(0), "tall.sum(0)";
        "prod" (factors) => factors.prod(..), "factors.prod()";
        "mean" (x) => x.mean(..), "x.mean()";
        "var" (x) => x.var(..), "x.var()";
        "std-columns" (square) => square.std(0), "square.std(0)";
        "norm" (x) => x.norm(..), "xp.linalg.norm(x)";
        "max" (x) => x.max(..), "x.max()";
        "min-rows" (rows) => rows.min(1), "rows.min(1)";
        "argmax" (x) => x.argmax(..), "x.argmax()";
        "argmin-rows" (square) => square.argmin(1), "square.argmin(1)";
        "argmax-columns" (square) => square.argmax(0), "square.argmax(0)";
        "nansum" (x) => x.nansum(..), "xp.nansum(x)";
        "nanmax" (x) => x.nanmax(..), "xp.nanmax(x)";
        "any" (x) => x.gt(9.0).any(..), "(x > 9).any()";
        "all" (x) => x.is_finite().all(..), "xp.isfinite(x).all()";
        "count-nonzero" (mask) => mask.count_nonzero(..), "xp.count_nonzero(mask)";
        "softmax" (square) => softmax(square), "softmax(square)";
    }
    "tensor/products" {
        "vecdot" (x, y) => x.vecdot(y, 0), "xp.vecdot(x, y)";
        "matmul-vector" (square, vector) => square.matmul(vector), "square @ vector";
        "matmul" (rows, weights) => rows.matmul(weights), "rows @ weights";
    }
    "tensor/create" {
        "full" () => Tensor::full(s, [n], 2.5f32), "xp.full(n, 2.5, 'f4')";
        "arange" () => Tensor::<i64>::arange(s, 0..n), "xp.arange(n)";
        "linspace" () => Tensor::linspace(s, 0.0f64, 1.0, n), "xp.linspace(0, 1, n)";
        "meshgrid" (vector) => Vec::from(meshgrid([vector, vector])), "xp.meshgrid(vector, vector)";
        "tril" (square) => square.tril(0), "xp.tril(square)";
    }
    "tensor/rearrange" {
        "transpose" (square) => square.t(), "square.T.copy()";
        "transpose-tall" (tall) => tall.t(), "tall.T.copy()";
        "flip" (x) => x.flip(0), "x[::-1].copy()";
        "roll" (square) => square.roll([3, 5], [0, 1]), "xp.roll(square, (3, 5), (0, 1))";
        "diff" (x) => x.diff(0), "xp.diff(x)";
        "concat" (low, high) => Tensor::concat(&[low, high], 0), "xp.concat([low, high])";
        "stack" (low, high) => Tensor::stack(&[low, high], 1), "xp.stack([low, high], 1)";
        "tile" (vector) => vector.tile([vector.len()]), "xp.tile(vector, side)";
        "repeat" (low) => low.repeat(2, 0), "low.repeat(2)";
        "repeat-counts" (values, lengths) => values.repeat(lengths, 0), "values.repeat(lengths)";
        "pad" (square) => square.pad([(2, 2)], Padding::Zeros), "xp.pad(square, 2)";
        "pad-reflect" (square) => square.pad([(2, 2)], Padding::Reflect),
            "xp.pad(square, 2, 'reflect')";
    }
    "tensor/index" {
        "slice" (square) => square.at(s![1..-1, 1..-1]), "square[1:-1, 1:-1].copy()";
        "step" (x) => x.at(s![..;2]), "x[::2].copy()";
        "gather" (x, indices) => x.at(indices), "x.take(indices)";
        "take-rows" (square, picks) => square.take(picks, 0), "square.take(picks, 0)";
        "take-along-axis" (square, places) => square.take_along_axis(places, 1),
            "xp.take_along_axis(square, places, 1)";
        "mask" (y, mask) => y.at(mask), "y.compress(mask)";
        "nonzero" (mask) => mask.nonzero()?, "mask.nonzero()";
        "set-slice" (x, low) => changed(x, |x| x.set(..n / 2, low)),
            "assigned(x, slice(n // 2), low)";
        "set-mask" (y, mask) => changed(y, |y| y.set(mask, 0.0)), "assigned(y, mask, 0)";
        "scatter" (x, indices, y) => changed(x, |x| x.set(indices, y)), "assigned(x, indices, y)";
        "add-at" (x, indices, y) => changed(x, |x| x.add_at(indices, y)), "added_at(x, indices, y)";
    }
    "tensor/cumulative" {
        "sum" (x) => x.cumulative_sum(0), "x.cumsum()";
        "sum-i32" (ints) => ints.cumulative_sum(0), "ints.cumsum()";
        "sum-rows" (square) => square.cumulative_sum(1), "square.cumsum(1)";
        "sum-columns" (square) => square.cumulative_sum(0), "square.cumsum(0)";
        "prod" (factors) => factors.cumulative_prod(0), "factors.cumprod()";
    }
    "tensor/count" {
        "histogram" (x) => x.histogram((1024, -8.0..=8.0)), "xp.histogram(x, 1024, (-8, 8))";
        "histogram-edges" (x, edges) => x.histogram(edges), "xp.histogram(x, edges)";
        "histogram-weighted" (x, unit) => x.histogram_weighted((1024, -8.0..=8.0), unit),
            "xp.histogram(x, 1024, (-8, 8), weights=unit)";
        "bincount" (labels) => labels.bincount(0), "xp.bincount(labels)";
        "bincount-weighted" (labels, unit) => labels.bincount_weighted(unit, 0),
            "xp.bincount(labels, unit)";
    }
    "tensor/sort" {
        "f32" (x) => x.sort(0), "xp.sort(x)";
        "rows" (square) => square.sort(1), "xp.sort(square, 1)";
        "short-rows" (tall) => tall.sort(1), "xp.sort(tall, 1)";
        "columns" (square) => square.sort(0), "xp.sort(square, 0)";
        "argsort" (distinct) => distinct.argsort(0), "distinct.argsort()";
        "argsort-ties" (labels) => labels.argsort(0), "labels.argsort(stable=True)";
        "argsort-rows" (rows) => rows.argsort(1), "rows.argsort(1)";
        "searchsorted" (table, x) => table.searchsorted(x, Side::Left), "table.searchsorted(x)";
    }
    "tensor/quantiles" {
        "median" (unit) => unit.median(..), "xp.median(unit)";
        "median-rows" (square) => square.median(1), "xp.median(square, 1)";
        "quantile" (x) => x.quantile(0.9, ..), "xp.quantile(x, 0.9)";
    }
    "tensor/sets" {
        "unique" (x) => x.unique_values(), "xp.unique(x)";
        "unique-counts" (labels) => labels.unique_counts(), "xp.unique_counts(labels)";
        "unique-inverse" (labels) => labels.unique_inverse(), "xp.unique_inverse(labels)";
        "unique-all" (labels) => parts(labels.unique_all()), "xp.unique_all(labels)";
    }
    "tensor/random" {
        "uniform" () => Random::new(s, 1).uniform::<f32>([n]), "rng.random(n, 'f4')";
        "normal" () => Random::new(s, 1).normal::<f32>([n]), "rng.standard_normal(n, 'f4')";
        "normal-f64" () => Random::new(s, 1).normal::<f64>([n]), "rng.standard_normal(n)";
        "integers" () => Random::new(s, 1).integers(0..1000i64, [n]), "rng.integers(0, 1000, n)";
        "poisson" () => Random::new(s, 1).poisson(4.0, [n]), "rng.poisson(4, n)";
        "permutation" () => Random::new(s, 1).permutation(n), "rng.permutation(n)";
    }
};
