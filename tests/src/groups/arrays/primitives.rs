//! Arrays as inputs and outputs of primitives.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::Order::{ColumnMajor, RowMajor};
use gpu_hl::prelude::*;

use super::{ORDERS, is_numbered, numbered, stored, zeros};
use crate::harness::{Context, refused, same};

const SHAPES: [&[usize]; 7] = [
    &[2, 3],
    &[3, 3],
    &[17, 33],
    &[3, 1, 4, 5],
    &[1, 5],
    &[4, 0],
    &[],
];

fn pairs_of_orders() -> impl Iterator<Item = (Order, Order)> {
    ORDERS
        .into_iter()
        .flat_map(|first| ORDERS.map(|second| (first, second)))
}

pub(super) fn zip_pairs_by_coordinates(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    same(&stored(&[2, 3], ColumnMajor), &[1, 4, 2, 5, 3, 6])?;
    for shape in [&[2, 3][..], &[17, 33]] {
        for (first, second) in pairs_of_orders() {
            let x = numbered(&stream, shape, first)?;
            let y = numbered(&stream, shape, second)?;
            let mut result = zeros(&stream, shape, first)?;
            stream.collect_into(zip(&x, &y).map(op!(|(x, y)| 1000 * x + y)), &mut result)?;
            let expected = Vec::from_iter(stored(shape, first).iter().map(|x| 1001 * x));
            same(&stream.download(&result)?, &expected)
                .with_context(|| format!("{shape:?}, {first:?}, {second:?}"))?;
        }
    }

    // A buffer, and an array of one axis, go with the rows. Added axes of extent 1 make no
    // difference.
    let matrix = numbered(&stream, &[2, 3], RowMajor)?;
    for shape in [&[6][..], &[1, 2, 3]] {
        let other = numbered(&stream, shape, RowMajor)?;
        let sums = stream.collect(zip(&matrix, &other).map(op!(|(x, y)| x + y)))?;
        same(&stream.download(&sums)?, &[2, 4, 6, 8, 10, 12])?;
    }
    Ok(())
}

pub(super) fn collect_into_reorders(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for shape in SHAPES {
        for (from, to) in pairs_of_orders() {
            let mut result = zeros(&stream, shape, to)?;
            stream.collect_into(&numbered(&stream, shape, from)?, &mut result)?;
            is_numbered(&stream, &result)
                .with_context(|| format!("{shape:?} from {from:?} to {to:?}"))?;
        }
    }
    Ok(())
}

pub(super) fn results_do_not_depend_on_the_order(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for order in ORDERS {
        let mut x = numbered(&stream, &[2, 3], order)?;
        ensure!(stream.sum(&x)?.read()? == 21);
        ensure!(stream.max(&x)?.read()? == Some(6));
        ensure!(
            stream
                .argmax(x.map(op!(|x: u32| x % 5)).row_major())?
                .read()?
                == Some((3, 4))
        );

        // Joining digits does not commute. Each item is a number and the power of ten above it.
        let join = op!(|x: [u32; 2], y: [u32; 2]| [x[0] * y[1] + y[0], x[1] * y[1]]);
        ensure!(
            stream
                .reduce(x.map(op!(|digit: u32| [digit, 10])), [0, 1], join)?
                .read()?
                == [123_456, 1_000_000]
        );

        let column_sums =
            stream.reduce_shaped(&x, &[2, 3], RowMajor, &[0], 0, op!(|x, y| x + y))?;
        same(&stream.download(&column_sums)?, &[5, 7, 9])?;

        let mut counts = stream.zeros::<u32>(2)?;
        stream.histogram(&x, Bins::even(2, 0, 10), &mut counts)?;
        same(&stream.download(&counts)?, &[4, 2])?;

        let mut places = zeros(&stream, &[2, 3], ColumnMajor)?;
        stream.lower_bounds(counting(0..9u32), &x, &mut places)?;
        is_numbered(&stream, &places)?;

        stream.for_each(&mut x, op!(|x: u32| x + 10))?;
        same(
            &stream.download(&x)?,
            &Vec::from_iter(stored(&[2, 3], order).iter().map(|x| x + 10)),
        )?;
    }
    Ok(())
}

pub(super) fn different_shapes_are_not_paired(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut wide = numbered(&stream, &[2, 3], RowMajor)?;
    let mut tall = numbered(&stream, &[3, 2], RowMajor)?;
    let mut counts = stream.upload(&[7u32])?;
    let shapes = &["[2, 3]", "[3, 2]"];
    refused(zip(&wide, &tall).capacity(), shapes)?;
    refused(
        zip(&wide, &numbered(&stream, &[3, 2], ColumnMajor)?).capacity(),
        shapes,
    )?;
    refused(
        stream.sum(zip(wide.cast::<f32>(), tall.enumerate()).map(op!(|(x, _)| x))),
        shapes,
    )?;
    refused(stream.collect_into(&wide, &mut tall), shapes)?;
    refused(
        stream.collect_into(
            counting(0..6u32).map(op!(|i: u32| (i, i))),
            unzip(&mut wide, &mut tall),
        ),
        shapes,
    )?;
    refused(stream.inclusive_sum(&wide, &mut tall), shapes)?;
    refused(
        stream.adjacent_difference_left(&wide, op!(|x, y| x - y), &mut tall),
        shapes,
    )?;
    refused(
        stream.lower_bounds(counting(0..9u32), &wide, &mut tall),
        shapes,
    )?;
    refused(stream.sort_pairs(&mut wide, &mut tall), shapes)?;
    refused(stream.select_flagged(&wide, &tall, discard()), shapes)?;
    refused(
        stream.reduce_by_key(&wide, &tall, op!(|x, y| x + y), discard(), discard()),
        shapes,
    )?;
    refused(
        stream.reduce_shaped(&wide, &[3, 2], RowMajor, &[0], 0, op!(|x, y| x + y)),
        shapes,
    )?;
    refused(
        stream.histogram_region(&wide, 2, [0..2, 0..2], Bins::even(1, 0, 9), &mut counts),
        &["no rows of 2"],
    )?;

    let row = numbered(&stream, &[1, 3], RowMajor)?;
    let column = numbered(&stream, &[3, 1], RowMajor)?;
    refused(zip(&row, &column).capacity(), &["[1, 3]", "[3, 1]"])?;

    same(&stream.download(&counts)?, &[7])?;
    is_numbered(&stream, &wide)?;
    is_numbered(&stream, &tall)
}

/// Each of these would give another result than for the same array stored by rows.
pub(super) fn a_column_major_array_is_no_sequence(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut x = numbered(&stream, &[2, 3], ColumnMajor)?;
    let mut by_rows = numbered(&stream, &[2, 3], RowMajor)?;
    let mut flat = stream.upload(&[9u32; 6])?;
    let count = stream.upload(&[4u64])?;
    let offsets = stream.upload(&[0u32, 3, 6])?;
    let words = &["column-major"];

    refused(stream.collect(&x), words)?;
    refused(stream.collect_into(&x, &mut flat), words)?;
    refused(zip(&x, &flat).capacity(), words)?;
    refused(x.enumerate().capacity(), words)?;
    refused(x.gather(&offsets).capacity(), words)?;
    refused(x.limit(&count).capacity(), words)?;
    refused(stream.argmin(&x), words)?;
    refused(stream.argsort::<u32, _>(&x), words)?;
    refused(stream.argsort_first::<u32, _>(&x, 2), words)?;
    refused(stream.inclusive_sum(&x, &mut flat), words)?;
    refused(stream.select(&x, op!(|x: u32| x > 1), &mut flat), words)?;
    refused(stream.unique(&x, &mut flat), words)?;
    refused(stream.run_length_encode(&x, &mut flat, discard()), words)?;
    refused(
        stream.adjacent_difference_right(&x, op!(|x, y| x - y), &mut flat),
        words,
    )?;
    refused(stream.merge(&x, counting(0..0u32), &mut flat), words)?;
    refused(stream.lower_bounds(&x, &offsets, &mut flat), words)?;
    refused(
        stream.sum_segments(&x, Segments::offsets(&offsets), &mut flat),
        words,
    )?;
    refused(
        stream.sum_segments(&by_rows, Segments::offsets(&x), &mut flat),
        words,
    )?;
    refused(
        stream.histogram_region(&x, 2, [0..1, 0..1], Bins::even(6, 0, 6), &mut flat),
        words,
    )?;
    refused(Bins::<u32>::edges(&x).count(), words)?;

    refused(stream.collect_into(&flat, &mut x), words)?;
    refused(stream.collect_into(by_rows.limit(&count), &mut x), words)?;
    refused(
        stream.collect_into(zip(&flat, &flat), unzip(&mut by_rows, &mut x)),
        words,
    )?;
    refused(stream.exclusive_sum(&by_rows, &mut x), words)?;
    refused(stream.select(&flat, op!(|x: u32| x > 1), &mut x), words)?;
    refused(stream.histogram(&flat, Bins::even(6, 0, 6), &mut x), words)?;
    refused(
        stream.scan_in_place(&mut x, Scan::inclusive(op!(|x, y| x + y))),
        words,
    )?;
    refused(
        stream.for_each((&mut x).limit_mut(&count), op!(|x: u32| x + 1)),
        words,
    )?;
    refused(stream.sort(&mut x), words)?;
    refused(stream.sort_by(&mut x, op!(|x: u32, y: u32| x > y)), words)?;
    refused(stream.sort_pairs(&mut by_rows, &mut x), words)?;
    refused(
        stream.sort_segments(&mut x, Segments::offsets(&offsets)),
        words,
    )?;

    is_numbered(&stream, &x)?;
    is_numbered(&stream, &by_rows)?;
    same(&stream.download(&flat)?, &[9; 6])?;

    // The two ways to say which order is meant.
    same(
        &stream.download(&stream.collect(x.row_major())?)?,
        &[1, 2, 3, 4, 5, 6],
    )?;
    same(
        &stream.download(&stream.collect(x.view())?)?,
        &[1, 4, 2, 5, 3, 6],
    )
}
