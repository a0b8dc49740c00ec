//! Arrays in copies, and windows on them.

use anyhow::{Result, ensure};
use gpu_hl::Order::{ColumnMajor, RowMajor};
use gpu_hl::prelude::*;

use super::{ORDERS, is_numbered, numbered, zeros};
use crate::harness::{Context, refused, same, skip};

pub(super) fn keep_coordinates(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for (order, other_order) in [(RowMajor, ColumnMajor), (ColumnMajor, RowMajor)] {
        let from = numbered(&stream, &[2, 3], order)?;
        let mut alike = zeros(&stream, &[2, 3], order)?;
        stream.copy(&from, &mut alike)?;
        is_numbered(&stream, &alike)?;

        let mut other = zeros(&stream, &[2, 3], other_order)?;
        refused(
            stream.copy(&from, &mut other),
            &["row-major", "column-major", "collect_into"],
        )?;
        same(&stream.download(&other)?, &[0; 6])?;
        for order in ORDERS {
            refused(
                stream.copy(&from, &mut zeros(&stream, &[3, 2], order)?),
                &["[2, 3]", "[3, 2]"],
            )?;
        }
        refused(
            Array::new(from, &[2, 3], other_order),
            &["RowMajor", "ColumnMajor"],
        )?;

        // Both orders store a single row alike.
        let mut row = zeros(&stream, &[1, 4], other_order)?;
        stream.copy(&numbered(&stream, &[1, 4], order)?, &mut row)?;
        is_numbered(&stream, &row)?;
    }

    // What has no shape is the array's storage.
    let mut by_columns = zeros(&stream, &[2, 3], ColumnMajor)?;
    stream.copy(&[1, 4, 2, 5, 3, 6], &mut by_columns)?;
    is_numbered(&stream, &by_columns)?;
    let mut line = zeros(&stream, &[6], RowMajor)?;
    refused(
        stream.copy(&by_columns, &mut line),
        &["column-major", "one axis"],
    )?;
    refused(
        stream.copy(&line, &mut by_columns),
        &["column-major", "one axis"],
    )?;
    refused(by_columns.shaped(&[6]), &["ColumnMajor"]).map(drop)
}

pub(super) fn windows(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut by_rows = numbered(&stream, &[3, 4], RowMajor)?;
    let by_columns = numbered(&stream, &[3, 4], ColumnMajor)?;
    same(
        &stream.download(&by_rows.window([4, 3], [1..3, 1..3])?)?,
        &[6, 7, 10, 11],
    )?;
    same(
        &stream.download(&by_columns.window([3, 4], [1..3, 1..3])?)?,
        &[6, 10, 7, 11],
    )?;
    for whole in [[3, 4], [6, 2], [4, 2]] {
        refused(
            by_rows.window(whole, [0..2, 0..2]),
            &[&format!("{whole:?}"), "[4, 3]"],
        )?;
        refused(by_rows.window_mut(whole, [0..2, 0..2]), &["[4, 3]"])?;
    }
    refused(
        by_columns.window([4, 3], [0..2, 0..2]),
        &["[4, 3]", "[3, 4]"],
    )?;
    same(
        &stream.download(&by_rows.view().window([6, 2], [0..1, 0..2])?)?,
        &[1, 7],
    )?;

    // A square window would arrive transposed.
    let square = by_columns.window([3, 4], [0..2, 0..2])?;
    refused(
        stream.copy(&square, &mut by_rows.window_mut([4, 3], [0..2, 0..2])?),
        &["column-major"],
    )?;
    refused(
        stream.copy(&square, &mut zeros(&stream, &[2, 2], RowMajor)?),
        &["column-major"],
    )?;
    is_numbered(&stream, &by_rows)?;

    let two_rows = by_rows.window([4, 3], [0..3, 0..2])?;
    refused(
        stream.copy(&two_rows, &mut zeros(&stream, &[3, 2], RowMajor)?),
        &["[3, 2, 1]", "[2, 3]"],
    )?;
    let mut part = zeros(&stream, &[2, 3], RowMajor)?;
    stream.copy(&two_rows, &mut part)?;
    same(&stream.download(&part)?, &[1, 2, 3, 5, 6, 7])
}

pub(super) fn images(context: &Context) -> Result<()> {
    if !context.device.supports(Feature::Image(Image::<u32>::TYPE)) {
        return Err(skip("it has no images of `u32`"));
    }
    let stream = context.device.stream()?;
    let wide = numbered(&stream, &[2, 3], RowMajor)?;
    let tall = numbered(&stream, &[3, 2], RowMajor)?;
    let by_columns = numbered(&stream, &[2, 3], ColumnMajor)?;
    let image = stream.upload_image([3, 2], &wide)?;
    refused(stream.upload_image([3, 2], &tall), &["[3, 2, 1]", "[2, 3]"])?;
    refused(stream.upload_image([3, 2], &by_columns), &["column-major"])?;
    refused(
        stream.copy(&image, &mut zeros(&stream, &[3, 2], ColumnMajor)?),
        &["column-major"],
    )?;
    refused(zip(&image, &tall).capacity(), &["[2, 3]", "[3, 2]"])?;
    ensure!(
        stream
            .all(
                zip(&image, &by_columns),
                op!(|(pixel, element)| pixel == element)
            )?
            .read()?
    );

    if context
        .device
        .supports(Feature::Image(Image::<[u32; 4]>::TYPE))
    {
        let mut colours = stream.image::<[u32; 4], 2>([3, 2])?;
        stream.copy(
            &numbered(&stream, &[2, 3, 4], RowMajor)?,
            &mut colours.channels_mut(),
        )?;
        same(
            &stream.download(&colours.channels())?,
            &Vec::from_iter(1..=24),
        )?;
        refused(
            stream.copy(
                &colours.channels(),
                &mut zeros(&stream, &[3, 2, 4], RowMajor)?,
            ),
            &["[12, 2, 1]"],
        )?;
    }
    Ok(())
}
