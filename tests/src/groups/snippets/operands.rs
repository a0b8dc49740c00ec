//! The forms of a snippet, and the roles of its operands.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::kit::{Sample, counting, for_each_type, holds};
use crate::harness::{Context, refused};

pub(super) fn forms(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (bytes, floats) = (
        stream.upload(&[1u8, 2, 200])?,
        stream.upload(&[0.5f32, -1.0, 8.0])?,
    );
    let twice = Snippet::unary("c[idx] = 2 * a[idx];")?;
    holds(&stream, &twice.run(&stream, &bytes)?, &[2u8, 4, 144])?;
    holds(
        &stream,
        &twice.clone().run(&stream, &floats)?,
        &[1.0f32, -2.0, 16.0],
    )?;
    holds(&stream, &twice.run_as(&stream, &bytes)?, &[2i16, 4, 400])?;

    let less = Snippet::binary("c[idx] = a[idx] - b[idx];")?;
    holds(
        &stream,
        &less.run(&stream, &bytes, &floats)?,
        &[0.5f32, 3.0, 192.0],
    )?;
    holds(
        &stream,
        &less.run_as(&stream, &floats, &bytes)?,
        &[0i64, -3, -192],
    )?;
    holds(&stream, &less.run(&stream, &bytes, &bytes)?, &[0u8; 3])?;
    holds(&stream, &bytes, &[1, 2, 200])
}

pub(super) fn general_form(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let text = "int shade(long i) { return gain * palette[pixel[i]]; }
                void count(int by) { seen[idx] += by; }
                lit[idx] = shade(idx) + left[idx] - right[idx];
                next[idx] = shade((idx + 1) % N) + lit[idx];
                count(pixel[idx]);
                if (pixel[idx] > 2) untouched[idx] = 1;";
    let builder = Snippet::builder(text)
        .input("pixel")
        .input("left")
        .input("right")
        .table("palette")
        .scalar("gain");
    let snippet = builder
        .output("lit")
        .output("next")
        .output("seen")
        .output("untouched")
        .build()?;
    let (pixel, palette) = (
        stream.upload(&[2u8, 0, 1])?,
        stream.upload(&[10i64, 20, 30, 40])?,
    );
    let (left, right) = (stream.upload(&[1i8, 2, 3])?, stream.upload(&[7u8])?);
    let mut seen = stream.upload(&[5u64; 3])?;
    let call = snippet
        .call()
        .with("gain", 2u32)
        .with("seen", &mut seen)
        .with("right", &right)
        .with("left", &left);
    let mut made = call
        .with("palette", &palette)
        .with("pixel", &pixel)
        .dtype("next", DType::F32)
        .run(&stream)?;

    // Only the inputs decide the type.
    refused(made.take::<i64>("lit"), &["`lit`", "int16"])?;
    holds(&stream, &made.take::<i16>("lit")?, &[54, 15, 36])?;
    holds(&stream, &made.take::<f32>("next")?, &[74.0, 55.0, 96.0])?;
    holds(&stream, &made.take::<i16>("untouched")?, &[0; 3])?;
    refused(made.take_any("lit"), &["`lit`"])?;
    refused(made.take_any("seen"), &["`seen`"])?;
    holds(&stream, &seen, &[7, 5, 6])
}

pub(super) fn supplied_outputs(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (a, mut c) = (
        counting(&stream, &[9], Order::RowMajor)?,
        stream.upload(&[-1i16; 9])?,
    );
    Snippet::unary("if (a[idx] % 3 == 0) c[idx] = a[idx];")?.run_into(&stream, &a, &mut c)?;
    holds(&stream, &c, &[-1, -1, 3, -1, -1, 6, -1, -1, 9])?;
    Snippet::unary("if (idx < 2) c[N - 1 - idx] *= 10;")?.run_into(&stream, &a, &mut c)?;
    holds(&stream, &c, &[-1, -1, 3, -1, -1, 6, -1, -10, 90])?;

    // The output takes part in broadcasting, and one that was never written reads as zeros.
    let (row, one) = (stream.upload(&[1, 2, 3])?, stream.upload(&[10])?);
    let mut matrix: Array<i32> = stream.zeros(6)?.shaped(&[2, 3])?;
    let accumulate = Snippet::binary("c[idx] += a[idx] * b[idx];")?;
    for _ in 0..2 {
        accumulate.run_into(&stream, &row, &one, &mut matrix)?;
    }
    holds(&stream, &matrix, &[20, 40, 60, 20, 40, 60])
}

pub(super) fn in_place(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let n = if context.is_slow() { 1_031 } else { 300_007 };
    let check = |text: &str, expected: &dyn Fn(i32) -> i32| {
        let mut a = counting(&stream, &[n as usize], Order::RowMajor)?;
        Snippet::unary(text)?.run_in_place(&stream, &mut a)?;
        holds(&stream, &a, &(1..=n).map(expected).collect::<Vec<_>>()).context(text.to_owned())
    };
    check("c[idx] = 5; c[idx] += a[idx]; c[idx] += a[idx];", &|old| {
        5 + 2 * old
    })?;
    check("c[idx] = a[N - 1 - idx];", &|old| n + 1 - old)?;
    check("c[N - 1 - idx] = a[idx];", &|old| n + 1 - old)?;
    check("if (idx > 0) c[idx] = a[idx - 1] + a[idx];", &|old| {
        if old > 1 { 2 * old - 1 } else { old }
    })?;

    let mut a = counting(&stream, &[2, 3], Order::ColumnMajor)?;
    let b = stream.upload(&[10, 20, 30])?;
    Snippet::binary("c[idx] = a[(idx + 1) % N] + b[idx];")?.run_in_place(&stream, &mut a, &b)?;
    holds(&stream, &a, &[13, 14, 25, 26, 32, 31])?;

    let swap = Snippet::builder("p[idx] = y[idx]; q[idx] = x[idx];")
        .input("x")
        .input("y")
        .output("p")
        .output("q");
    let (mut x, mut y) = (stream.upload(&[1, 2])?, stream.upload(&[3, 4])?);
    swap.build()?
        .call()
        .in_place("x", "p", &mut x)
        .in_place("y", "q", &mut y)
        .run(&stream)?;
    holds(&stream, &x, &[3, 4])?;
    holds(&stream, &y, &[1, 2])
}

pub(super) fn tables(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let look_up = Snippet::builder("c[idx] = t[a[idx]] + t[idx];")
        .input("a")
        .table("t")
        .output("c")
        .build()?;
    let a = stream.upload(&[6, 0, 3])?;
    // None of these shapes broadcasts with the input's, and each is read as it is stored.
    for (shape, order) in [
        (&[7][..], Order::RowMajor),
        (&[1, 8], Order::ColumnMajor),
        (&[5, 1, 2], Order::RowMajor),
    ] {
        let table = counting(&stream, shape, order)?;
        let c = look_up
            .call()
            .with("a", &a)
            .with("t", &table)
            .run(&stream)?
            .take::<i32>("c")?;
        ensure!(c.shape() == [3]);
        holds(&stream, &c, &[8, 3, 7])?;
    }
    Ok(())
}

pub(super) fn scalars(context: &Context) -> Result<()> {
    fn passes<T: Sample + for<'a> Into<gpu_hl::snippet::Binding<'a>>>(
        stream: &Stream,
        fill: &Snippet,
    ) -> Result<()> {
        // A pattern with all bytes different, and no NaN.
        let pattern: Vec<u8> = (0xc1..).take(size_of::<T>()).collect();
        for value in [T::of(3), bytemuck::pod_read_unaligned(&pattern)] {
            let call = fill
                .call()
                .with("s", value)
                .shape(&[3])
                .dtype("c", T::DTYPE);
            holds(stream, &call.run(stream)?.take("c")?, &[value; 3])?;
        }
        Ok(())
    }
    let stream = context.device.stream()?;
    let fill = Snippet::builder("c[idx] = s;")
        .scalar("s")
        .output("c")
        .build()?;
    for_each_type!(context.device, passes(&stream, &fill));
    Ok(())
}
