//! Operators and snippets as functions of tensors.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::{self, Unknown};

use crate::harness::{Context, refused, same};

#[device]
fn digits(mut n: i32) -> i32 {
    let mut count = 1;
    while n >= 10 {
        n /= 10;
        count += 1;
    }
    count
}

fn matrix(stream: &Stream) -> Tensor<i32> {
    Tensor::from_slice(stream, &[1, 2, 3, 4, 5, 6]).reshape([2, 3])
}

pub(super) fn operators_fuse(cx: &Context) -> Result<()> {
    let stream = cx.device.stream()?;
    // The length leaves elements over after the last wide access.
    let x = Tensor::from_slice(&stream, &Vec::from_iter(0..1003));
    for limit in [2, 3] {
        let counts = (&x * 7).map(op!(|n| digits(n).min(limit))) + 1;
        ensure!(counts.plan()?.kernels().len() == 1);
        let expected = (0..1003).map(|n| ((n * 7).to_string().len() as i32).min(limit) + 1);
        same(&counts.to_vec()?, &Vec::from_iter(expected))?;
    }

    let x = matrix(&stream);
    let row = Tensor::from_slice(&stream, &[0.5f32, 1.0, 2.0].map(f16::from_f32));
    let column = Tensor::from_slice(&stream, &[true, false]).reshape([2, 1]);
    let scale = op!(|(x, scale, keeps): (i32, f16, bool)| if keeps {
        x as f32 * scale.to_f32()
    } else {
        1.0
    });
    let sums = x.zip_map3(&row, &column, scale).sum(1);
    ensure!(sums.plan()?.kernels().len() == 1);
    same(&sums.to_vec()?, &[8.5, 3.0])?;

    let is_multiple = x
        .t()
        .zip_map(&x.at(s![.., 1]), Op::<(i32, i32), bool>::c("a % b == 0")?);
    same(
        &is_multiple.to_vec()?,
        &[false, false, true, true, false, false],
    )
}

pub(super) fn operators_that_capture_buffers_run_at_once(cx: &Context) -> Result<()> {
    let stream = cx.device.stream()?;
    let mut table = stream.upload(&[0, 10, 20, 30, 40, 50, 60, 70])?;
    let column = Tensor::from_slice(&stream, &[0, 1]).reshape([2, 1]);
    let found = matrix(&stream).zip_map(&column, op!(|(i, j)| table[(i + j) as usize]));
    let outside = (matrix(&stream) + 2).map(op!(|i| table[i as usize]));
    let none = Tensor::<i32>::zeros(&stream, [0, 2]).map(op!(|i| table[i as usize]));
    let elsewhere = matrix(&cx.device.stream()?);
    let apart = column.zip_map(&elsewhere, op!(|(i, j)| table[(i + j) as usize]));
    stream.fill(&mut table, 0)?;

    refused(outside.to_vec(), &["`table`", "8"])?;
    refused(
        apart.to_vec(),
        &["`zip_map`", "functions.rs", "different streams"],
    )?;
    ensure!(found.shape() == [2, 3] && none.shape() == [0, 2]);
    same(&found.to_vec()?, &[10, 20, 30, 50, 60, 70])
}

pub(super) fn snippets_fuse(cx: &Context) -> Result<()> {
    let stream = cx.device.stream()?;
    let x = matrix(&stream);
    let row = Tensor::from_slice(&stream, &[0.5f32, 1.0, 2.0]);
    let scaled = Snippet::binary("c[idx] = a[idx] * b[idx];")?
        .apply_as::<f32>(&(&x + 1), &row)
        .sum(0);
    ensure!(scaled.plan()?.kernels().len() == 1);
    same(&scaled.to_vec()?, &[3.5, 9.0, 22.0])?;

    // The indices are those of the snippet's own shape, whatever is done to its result.
    let text = "CoordsNDFromIdx(idx, sSize) c[idx] = 1000 * a[idx] + 100 * pos[1] + 10 * idx + N;";
    for (order, expected) in [
        (Order::RowMajor, [1006, 4036, 2116, 5146, 3226, 6256]),
        (Order::ColumnMajor, [1006, 4016, 2126, 5136, 3246, 6256]),
    ] {
        let numbered = Snippet::builder(text).order(order).unary()?.apply(&x).t() + 0;
        ensure!(numbered.plan()?.kernels().len() == 1);
        same(&numbered.to_vec()?, &expected)?;
    }

    let split = Snippet::builder("z[idx] = x[idx] + step * I; total[idx] += x[idx];")
        .input("x")
        .scalar("step");
    let split = split.output("z").output("total").build()?;
    let start = Tensor::<i64>::full(&stream, [2, 3], 10);
    let call = split
        .call_on_tensors()
        .with("x", &x)
        .with("step", 0.5f32)
        .with("total", &start);
    let outputs = call.dtype("z", DType::ComplexF32).run(&stream);
    let z = outputs.get::<Complex<f32>>("z");
    let total = outputs.get::<Unknown>("total");
    ensure!(tensor::plan(&[&z, &total])?.kernels().len() == 1);
    ensure!(z.to_vec()?[5] == Complex::new(6.0, 0.5));
    same(&total.typed::<i64>()?.to_vec()?, &[11, 12, 13, 14, 15, 16])
}

pub(super) fn other_snippets_run_at_once(cx: &Context) -> Result<()> {
    let stream = cx.device.stream()?;
    let x = matrix(&stream);
    for (order, expected) in [
        (Order::RowMajor, [2, 3, 4, 5, 6, 1]),
        (Order::ColumnMajor, [4, 5, 6, 2, 3, 1]),
    ] {
        let next = Snippet::builder("c[idx] = a[(idx + 1) % N];")
            .order(order)
            .unary()?;
        same(&next.apply(&x).to_vec()?, &expected)?;
        ensure!(next.apply(&x.at(s![..0])).shape() == [0, 3]);
    }

    let count = Snippet::builder("atomicAdd(&bins[x[idx] % 2], x[idx]);")
        .input("x")
        .output_table("bins")
        .build()?;
    let start = Tensor::from_slice(&stream, &[100, 200]);
    let outputs = count
        .call_on_tensors()
        .with("x", &x)
        .with("bins", &start)
        .run(&stream);
    same(&outputs.get::<i32>("bins").to_vec()?, &[112, 209])?;
    same(&start.to_vec()?, &[100, 200])
}

pub(super) fn mistakes_name_the_call(cx: &Context) -> Result<()> {
    let stream = cx.device.stream()?;
    let x = matrix(&stream);
    let pair = Tensor::from_slice(&stream, &[1, 0]);
    let divide = Snippet::binary("c[idx] = a[idx] / b[idx];")?;
    let here = "functions.rs";
    refused(
        x.zip_map(&pair, op!(|(x, y)| x + y)).to_vec(),
        &["`zip_map`", here, "[2, 3]", "[2]"],
    )?;
    refused(
        divide.apply(&x, &pair).to_vec(),
        &["`apply`", here, "[2, 3]", "[2]"],
    )?;
    refused(
        divide.apply_as::<i32>(&x, &x.gt(0)).to_vec(),
        &[here, "`b` is bool", "u8"],
    )?;
    refused(divide.apply(&pair, &pair).to_vec(), &["division by zero"])?;

    let outputs = divide
        .call_on_tensors()
        .with("a", &x)
        .with("b", &x)
        .run(&stream);
    refused(outputs.get::<f32>("c").to_vec(), &[here, "holds int32"])?;
    refused(outputs.get::<i32>("d").to_vec(), &[here, "no output `d`"])?;
    let outputs = divide.call_on_tensors().with("a", &x).run(&stream);
    refused(
        outputs.get::<i32>("c").to_vec(),
        &[here, "`b` was given no value"],
    )
    .map(drop)
}
