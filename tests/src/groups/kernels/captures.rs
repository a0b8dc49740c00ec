//! What `op!` captures.

use anyhow::Result;
use gpu_hl::prelude::*;

use crate::harness::{Context, refused, same};

/// No kernel could hold all of it.
struct Model {
    weights: Buffer<u32>,
    offsets: (u32, Vec2<u32>),
}

#[derive(Clone, Copy, Data)]
struct Line {
    slope: u32,
    offset: u32,
}

impl Model {
    fn score(&self) -> Op<'_, usize, u32> {
        op!(|i: usize| self.weights[i] + self.offsets.0 * self.offsets.1.yx.x)
    }
}

impl Line {
    fn at(self) -> Op<'static, usize, u32> {
        op!(|i: usize| {
            let Line { slope, .. } = self;
            i as u32 * slope + self.offset
        })
    }
}

pub(super) fn fields(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let run = |function: Op<'_, usize, u32>| {
        stream.download(&stream.collect(counting(0..2usize).map(function))?)
    };
    let mut model = Model {
        weights: stream.upload(&[1, 2])?,
        offsets: (10, Vec2::new(3, 4)),
    };
    same(&run(model.score())?, &[41, 42])?;
    model.offsets.0 = 100;
    same(&run(model.score())?, &[401, 402])?;
    same(
        &run(Line {
            slope: 5,
            offset: 2,
        }
        .at())?,
        &[2, 7],
    )?;

    same(
        &run(op!(|i: usize| if i > 0 { model.offsets.0 } else { 1 } + 2))?,
        &[3, 102],
    )?;

    // A variable of the operator hides the one around it.
    let hiding = op!(|i: usize| {
        let first = model.offsets.0;
        let model = Line {
            slope: first,
            offset: i as u32,
        };
        model.slope + model.offset
    });
    same(&run(hiding)?, &[100, 101])
}

pub(super) fn results_on_the_device(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = stream.upload(&[1.0f32, 4.0, 3.0])?;
    let run = |function: Op<'_, f32, f32>| stream.download(&stream.collect((&x).map(function))?);

    let total = stream.sum(&x)?;
    same(&run(op!(|v| v / total))?, &[0.125, 0.5, 0.375])?;

    let large = stream.count(&x, op!(|v: f32| v > 2.0))?;
    let has_zero = &stream.any(&x, op!(|v: f32| v == 0.0))?;
    same(
        &run(op!(|v| if has_zero { 0.0 } else { v * large as f32 }))?,
        &[2.0, 8.0, 6.0],
    )?;

    let greatest = stream.argmax(&x)?;
    let least = stream.min(&x)?;
    let least_of_none = stream.min(x.slice(..0)?)?;
    let scaled = op!(|v: f32| {
        let (position, peak) = greatest.unwrap();
        v / peak + position as f32 + least.unwrap_or(50.0) + least_of_none.unwrap_or(100.0)
    });
    same(&run(scaled)?, &[102.25, 103.0, 102.75])
}

pub(super) fn a_column_major_array_is_refused(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let by_rows = stream.upload(&[1, 2, 3, 4, 5, 6])?.shaped(&[2, 3])?;
    let by_columns = Array::new(
        stream.upload(&[1, 4, 2, 5, 3, 6])?,
        &[2, 3],
        Order::ColumnMajor,
    )?;
    let words = ["captures a column-major array", "`view()`"];

    let differences = (&by_rows)
        .enumerate()
        .map(op!(|(i, v): (usize, i32)| v - by_columns[i]));
    refused(stream.collect(differences), &words)?;
    let mut output = stream.upload(&[9; 6])?.shaped(&[2, 3])?;
    refused(
        stream.collect_into(
            counting(0..6usize).map(op!(|i: usize| by_columns[i])),
            &mut output,
        ),
        &words,
    )?;
    refused(
        stream.collect_into(
            counting(0..6usize),
            (&mut output).map_from(op!(|i: usize| by_columns[i])),
        ),
        &words,
    )?;
    refused(
        stream.reduce(&by_rows, 0, op!(|x: i32, y: i32| x + y + by_columns[0])),
        &words,
    )?;
    same(&stream.download(&output)?, &[9; 6])?;

    let stored = by_columns.view();
    stream.collect_into(
        counting(0..6usize).map(op!(|i: usize| stored[i] * 10 + by_rows[i])),
        &mut output,
    )?;
    same(&stream.download(&output)?, &[11, 42, 23, 54, 35, 66])
}
