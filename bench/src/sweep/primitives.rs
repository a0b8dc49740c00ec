//! The cases of the primitives. Where NumPy has no such function, it gets the usual idiom.

use std::convert::identity;

use gpu_hl::Result;
use gpu_hl::prelude::*;
use gpu_hl::tensor::Known;

use super::outcome::Outcome;
use super::{Case, cases};

fn add() -> Op<'static, (f32, f32), f32> {
    op!(|a: f32, b: f32| a + b)
}

fn add_integers() -> Op<'static, (i32, i32), i32> {
    op!(|a: i32, b: i32| a + b)
}

fn subtract() -> Op<'static, (f32, f32), f32> {
    op!(|a: f32, b: f32| a - b)
}

fn greater_of() -> Op<'static, (f32, f32), f32> {
    op!(|a: f32, b: f32| a.max(b))
}

fn less() -> Op<'static, (f32, f32), bool> {
    op!(|a: f32, b: f32| a < b)
}

fn above(limit: f32) -> Op<'static, f32, bool> {
    op!(|x: f32| x > limit)
}

/// Runs a primitive that works in place on a copy of `items`, as `np.sort` does.
fn on_copy<T: Known<Stored = T> + Storable>(
    items: &Tensor<T>,
    change: impl FnOnce(&mut Buffer<T>) -> Result<()>,
) -> Result<Buffer<T>> {
    let mut copy = items.stream().collect(items)?;
    change(&mut copy)?;
    Ok(copy)
}

/// The same for keys and values.
fn on_copies(
    keys: &Tensor<f32>,
    values: &Tensor<f32>,
    change: impl FnOnce(&mut Buffer<f32>, &mut Buffer<f32>) -> Result<()>,
) -> Result<(Buffer<f32>, Buffer<f32>)> {
    let mut keys = keys.stream().collect(keys)?;
    let values = on_copy(values, |values| change(&mut keys, values))?;
    Ok((keys, values))
}

/// The counts that a histogram writes.
fn counts(
    stream: &Stream,
    bins: usize,
    histogram: impl FnOnce(&mut Buffer<u32>) -> Result<()>,
) -> Result<Buffer<u32>> {
    let mut counts = stream.zeros(bins)?;
    histogram(&mut counts)?;
    Ok(counts)
}

pub(super) const CASES: &[Case] = cases! { s, n, identity:
    "prim/map" {
        "collect" (x) => s.collect(x), "x.copy()";
        "collect-into" (x, y; z: f32)
            => s.collect_into(zip(x, y).map(op!(|(x, y): (f32, f32)| x + y)), z),
            "xp.add(x, y, out=out)";
        "counting" (; z: u32) => s.collect_into(counting(0..n as u32), z),
            "xp.arange(n, dtype='u4')";
        "gather" (x, indices; z: f32) => s.collect_into(x.gather(indices), z), "x.take(indices)";
        "for-each" (x) => on_copy(x, |x| s.for_each(x, op!(|x: f32| x * x))),
            "xp.square(copy := x.copy(), out=copy)";
        "difference-left" (x; z: f32) => s.adjacent_difference_left(x, subtract(), z),
            "differences(x, out)";
        "difference-right" (x; z: f32) => s.adjacent_difference_right(x, subtract(), z),
            "xp.subtract(x[:-1], x[1:], out=out[:-1])";
    }
    "prim/reduce" {
        "sum" (x) => s.sum(x), "x.sum()";
        "sum-f64" (double) => s.sum(double), "double.sum()";
        "sum-i32" (ints) => s.sum(ints), "ints.sum(dtype='i4')";
        "sum-i64" (longs) => s.sum(longs), "longs.sum()";
        "wrapping-sum" (words) => s.wrapping_sum(words), "words.sum(dtype='u4')";
        "dot" (x, y) => s.sum(zip(x, y).map(op!(|(x, y): (f32, f32)| x * y))), "x @ y";
        "reduce" (words) => s.reduce(words, 0, op!(|a: u32, b: u32| a ^ b)),
            "xp.bitwise_xor.reduce(words)";
        "min" (x) => s.min(x), "x.min()";
        "max-i32" (ints) => s.max(ints), "ints.max()";
        "argmin" (x) => s.argmin(x), "x.argmin()";
        "argmax-i32" (ints) => s.argmax(ints), "ints.argmax()";
        "count" (x) => s.count(x, above(0.0)), "xp.count_nonzero(x > 0)";
        "any" (x) => s.any(x, above(9.0)), "(x > 9).any()";
        "all" (x) => s.all(x, above(-9.0)), "(x > -9).all()";
    }
    "prim/axes" {
        "sum-rows" (square) => s.sum_axes(&square.view()?, &[1]), "square.sum(1)";
        "sum-columns" (square) => s.sum_axes(&square.view()?, &[0]), "square.sum(0)";
        "sum-short-rows" (tall) => s.sum_axes(&tall.view()?, &[1]), "tall.sum(1)";
        "sum-long-rows" (wide) => s.sum_axes(&wide.view()?, &[1]), "wide.sum(1)";
        "reduce" (square) => s.reduce_axes(&square.view()?, &[0], f32::MIN, greater_of()),
            "square.max(0)";
        "sum-shaped" (tall) => s.sum_shaped(tall, tall.shape(), Order::RowMajor, &[0]),
            "tall.sum(0)";
        "reduce-shaped" (rows)
            => s.reduce_shaped(rows, rows.shape(), Order::RowMajor, &[1], f32::MIN, greater_of()),
            "rows.max(1)";
    }
    "prim/scan" {
        "inclusive-sum" (x; z: f32) => s.inclusive_sum(x, z), "x.cumsum(out=out)";
        "inclusive-sum-f64" (double; z: f64) => s.inclusive_sum(double, z), "double.cumsum()";
        "exclusive-sum-i32" (ints; z: i32) => s.exclusive_sum(ints, z),
            "xp.cumulative_sum(ints[:-1], dtype='i4', include_initial=True)";
        "inclusive" (x; z: f32) => s.inclusive_scan(x, greater_of(), z),
            "xp.maximum.accumulate(x, out=out)";
        "exclusive" (x; z: f32) => s.exclusive_scan(x, 0.0, add(), z),
            "xp.cumulative_sum(x[:-1], include_initial=True, out=out)";
        "repeatable" (x; z: f32) => s.scan(x, Scan::inclusive(add()).repeatable(), z),
            "x.cumsum(out=out)";
        "in-place" (x) => on_copy(x, |x| s.scan_in_place(x, Scan::inclusive(add()))),
            "xp.cumsum(copy := x.copy(), out=copy)";
        "by-key" (ints, keys; z: i32)
            => s.scan(ints, Scan::inclusive(add_integers()).by_key(keys), z),
            "restarted_sums(ints, *runs(keys))";
        "segments" (ints, offsets; z: i32) => {
                let scan = Scan::inclusive(add_integers()).segments(Segments::offsets(offsets));
                s.scan(ints, scan, z)
            },
            "restarted_sums(ints, offsets[:-1], xp.diff(offsets))";
    }
    "prim/select" {
        "half" (x; z: f32) => s.select(x, above(0.0), z), "counted(x.compress(x > 0))";
        "few" (x; z: f32) => s.select(x, above(2.0), z), "counted(x.compress(x > 2))";
        "flagged" (y, flags; z: f32) => s.select_flagged(y, flags, z), "counted(y.compress(mask))";
        "partition" (x; a: f32, b: f32) => s.partition(x, above(0.0), a, b),
            "counted(*split(x, x > 0))";
        "partition-flagged" (y, flags; a: f32, b: f32) => s.partition_flagged(y, flags, a, b),
            "counted(*split(y, mask))";
        "partition-three-ways" (x; a: f32, b: f32, c: f32)
            => s.partition_three_ways(x, above(0.5), above(-0.5), a, b, c).map(|counts| counts.0),
            "counted(*split_three_ways(x, x > 0.5, x > -0.5))";
    }
    "prim/runs" {
        "unique" (keys; z: i32) => s.unique(keys, z), "counted(keys.compress(heads(keys)))";
        "unique-by-key" (keys, x; a: i32, b: f32) => s.unique_by_key(keys, x, a, b),
            "counted(*taken(xp.flatnonzero(heads(keys)), keys, x))";
        "reduce-by-key" (keys, x; a: i32, b: f32) => s.reduce_by_key(keys, x, add(), a, b),
            "counted(*sum_by_key(keys, x))";
        "reduce-by-key-repeatable" (keys, x; a: i32, b: f32)
            => s.reduce_by_key_repeatable(keys, x, add(), a, b), "counted(*sum_by_key(keys, x))";
        "encode" (keys; a: i32, b: u64) => s.run_length_encode(keys, a, b),
            "counted(*run_length_encode(keys))";
        "decode" (values, lengths; z: f32) => s.run_length_decode(values, lengths, z),
            "counted(values.repeat(lengths))";
        "non-trivial" (keys; a: u64, b: u64) => s.non_trivial_runs(keys, a, b),
            "counted(*long_runs(keys))";
    }
    "prim/segments" {
        "sum-short" (x, offsets; z: f32) => s.sum_segments(x, Segments::offsets(offsets), z),
            "xp.add.reduceat(x, offsets[:-1])";
        "sum-long" (x, eighths; z: f32) => s.sum_segments(x, Segments::offsets(eighths), z),
            "xp.add.reduceat(x, eighths[:-1])";
        "reduce" (x, hundreds; z: f32)
            => s.reduce_segments(x, Segments::offsets(hundreds), f32::MIN, greater_of(), z),
            "xp.maximum.reduceat(x, hundreds[:-1])";
        "multiply-csr" (offsets, band, x, values; z: f32)
            => s.multiply_csr(offsets, band, x, values, z),
            "xp.add.reduceat(x * values.take(band), offsets[:-1])";
        "copy-ranges" (x, offsets, mirrored; z: f32)
            => s.copy_ranges(x, Segments::offsets(offsets), mirrored, z),
            "copy_ranges(x, offsets, mirrored, out)";
    }
    "prim/histogram" {
        "even" (x) => counts(s, 1024, |z| s.histogram(x, Bins::even(1024, -8.0, 8.0), z)),
            "xp.histogram(x, 1024, (-8, 8))[0]";
        "integers" (labels)
            => counts(s, 1000, |z| s.histogram(labels, Bins::even(1000, 0, 1000), z)),
            "xp.bincount(labels, minlength=1000)";
        "bytes" (bytes) => counts(s, 256, |z| s.histogram(bytes, Bins::even(256, 0, 256), z)),
            "xp.bincount(bytes, minlength=256)";
        "edges" (x, edges) => counts(s, 100, |z| s.histogram(x, Bins::edges(&edges.view()?), z)),
            "xp.histogram(x, edges)[0]";
        "region" (bytes) => counts(s, 256, |z| {
                s.histogram_region(bytes, 100, [10..90, 0..n / 100], Bins::even(256, 0, 256), z)
            }),
            "xp.bincount(bytes.reshape(-1, 100)[:, 10:90].ravel(), minlength=256)";
    }
    "prim/sort" {
        "f32" (x) => on_copy(x, |x| s.sort(x)), "xp.sort(x)";
        "f64" (double) => on_copy(double, |x| s.sort(x)), "xp.sort(double)";
        "u32" (words) => on_copy(words, |x| s.sort(x)), "xp.sort(words)";
        "i64" (longs) => on_copy(longs, |x| s.sort(x)), "xp.sort(longs)";
        "u8" (bytes) => on_copy(bytes, |x| s.sort(x)), "xp.sort(bytes, stable=True)";
        "descending" (x) => on_copy(x, |x| s.sort_with(x, SortOrder::descending())),
            "xp.sort(x)[::-1]";
        "by" (x) => on_copy(x, |x| s.sort_by(x, less())), "xp.sort(x)";
        "pairs" (distinct, y) => on_copies(distinct, y, |k, v| s.sort_pairs(k, v)),
            "taken(distinct.argsort(), distinct, y)";
        "pairs-descending" (distinct, y)
            => on_copies(distinct, y, |k, v| s.sort_pairs_with(k, v, SortOrder::descending())),
            "taken(distinct.argsort()[::-1], distinct, y)";
        "pairs-by" (distinct, y) => on_copies(distinct, y, |k, v| s.sort_pairs_by(k, v, less())),
            "taken(distinct.argsort(), distinct, y)";
        "argsort" (distinct) => s.argsort::<u32, _>(distinct), "distinct.argsort()";
        "argsort-descending" (distinct)
            => s.argsort_with::<u32, _>(distinct, SortOrder::descending()),
            "distinct.argsort()[::-1]";
        "first" (distinct) => s.argsort_first::<u32, _>(distinct, 100), "least(distinct, 100)";
        "first-descending" (distinct)
            => s.argsort_first_with::<u32, _>(distinct, 100, SortOrder::descending()),
            "least(-distinct, 100)";
        "segments" (rows, hundreds)
            => on_copy(rows, |x| s.sort_segments(x, Segments::offsets(hundreds))),
            "xp.sort(rows, 1)";
        "segments-descending" (wide, eighths) => on_copy(wide, |x| {
                s.sort_segments_with(x, Segments::offsets(eighths), SortOrder::descending())
            }),
            "xp.sort(wide, 1)[:, ::-1]";
        "segment-pairs" (rows, y, hundreds)
            => on_copies(rows, y, |k, v| s.sort_segment_pairs(k, v, Segments::offsets(hundreds))),
            "sort_row_pairs(rows, y.reshape(rows.shape), 1)";
        "segment-pairs-descending" (rows, y, hundreds) => on_copies(rows, y, |k, v| {
                let segments = Segments::offsets(hundreds);
                s.sort_segment_pairs_with(k, v, segments, SortOrder::descending())
            }),
            "sort_row_pairs(rows, y.reshape(rows.shape), -1)";
    }
    "prim/search" {
        "lower-bounds" (table, x; z: u32) => s.lower_bounds(table, x, z), "table.searchsorted(x)";
        "upper-bounds-sorted" (low, high; z: u32) => s.upper_bounds(low, high, z),
            "low.searchsorted(high, 'right')";
        "lower-bounds-by" (table, x; z: u32) => s.lower_bounds_by(table, x, less(), z),
            "table.searchsorted(x)";
        "upper-bounds-by-sorted" (low, high; z: u32) => s.upper_bounds_by(low, high, less(), z),
            "low.searchsorted(high, 'right')";
        "merge" (low, high; z: f32) => s.merge(low, high, z), "merged(low, high)";
        "merge-by" (low, high; z: f32) => s.merge_by(low, high, less(), z), "merged(low, high)";
    }
};
