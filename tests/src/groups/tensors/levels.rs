//! Tensors meet buffers, kernels, primitives, graphs and other devices.

use anyhow::{Result, ensure};
use gpu_hl::HostOptions;
use gpu_hl::prelude::*;

use crate::harness::Context;

#[kernel]
fn add_where(mask: &[bool], x: &[i32], y: &mut [i32]) {
    let i = global_id();
    if i < y.len() && mask[i] {
        y[i] += x[i];
    }
}

fn tensor(stream: &Stream, values: &[i32]) -> Result<Tensor<i32>> {
    Ok(Tensor::from_buffer(stream, stream.upload(values)?))
}

fn refusal<T>(outcome: gpu_hl::Result<T>) -> String {
    outcome
        .err()
        .map(|error| error.to_string())
        .unwrap_or_default()
}

pub(super) fn kernels_and_primitives_take_tensors(cx: &Context) -> Result<()> {
    let stream = cx.device.stream()?;
    let x = tensor(&stream, &[1, 2, 3])? * 10;
    let mut y = &x + 1;
    add_where::launch(&stream, LaunchConfig::linear(3), (&x.gt(10), &x, &mut y))?;
    ensure!(y.to_vec()? == [11, 41, 61]);
    ensure!(stream.sum(&y)?.read()? == 113);

    let mistaken = &x + tensor(&stream, &[1, 2])?;
    let launched = add_where::launch(
        &stream,
        LaunchConfig::linear(3),
        (&x.gt(10), &mistaken, &mut y),
    );
    ensure!(refusal(launched).contains("[3] and [2]"));
    ensure!(refusal(stream.sum(&mistaken)).contains("[3] and [2]"));

    let by_columns = Array::new(
        stream.upload(&[1, 4, 2, 5, 3, 6])?,
        &[2, 3],
        Order::ColumnMajor,
    )?;
    let matrix = Tensor::from_array(&stream, by_columns);
    ensure!(matrix.shape() == [2, 3] && matrix.to_vec()? == [1, 2, 3, 4, 5, 6]);
    Ok(())
}

pub(super) fn writing_changes_no_other_tensor(cx: &Context) -> Result<()> {
    let stream = cx.device.stream()?;
    let mut x = tensor(&stream, &[3, 1, 2])?;
    let clone = x.clone();
    stream.sort(&mut x.view_mut()?)?;
    let pending = &x * 2;
    stream.fill(&mut x.view_mut()?, 7)?;
    ensure!(
        clone.to_vec()? == [3, 1, 2] && pending.to_vec()? == [2, 4, 6] && x.to_vec()? == [7; 3]
    );
    Ok(())
}

pub(super) fn memory_is_shared_where_it_can_be(cx: &Context) -> Result<()> {
    let stream = cx.device.stream()?;
    let buffer = stream.upload(&[5; 1000])?;
    let pool = cx.device.pool();
    pool.trim();
    let before = format!("{:?}", pool.stats());
    let mut x = Tensor::from_buffer(&stream, buffer);
    stream.fill(&mut x.view_mut()?, 6)?;
    let array = x.into_array()?;
    ensure!(
        format!("{:?}", pool.stats()) == before,
        "something was allocated"
    );
    ensure!(stream.download(&array)? == [6; 1000]);
    Ok(())
}

pub(super) fn tensors_move_between_devices(cx: &Context) -> Result<()> {
    let first = cx.device.stream()?;
    let second = cx.device.stream()?;
    let elsewhere = Device::host(HostOptions::default())?.stream()?;
    let x = tensor(&first, &[1, 2])? + 1;
    let y = tensor(&second, &[10, 20])?;
    ensure!(refusal((&x + &y).to_vec()).contains("different streams"));
    let sum = x.to(&second) + y;
    ensure!((sum.to(&elsewhere) * 2).to(&first).to_vec()? == [24, 46]);
    Ok(())
}

pub(super) fn graphs_cannot_change_tensors(cx: &Context) -> Result<()> {
    let stream = cx.device.stream()?;
    let mut x = tensor(&stream, &[1, 2])?;
    let recorded = cx
        .device
        .record(|stream| stream.fill(&mut x.view_mut()?, 9));
    ensure!(refusal(recorded).contains("a graph cannot write a tensor"));
    let made = cx.device.record(|stream| x.to(stream).evaluate());
    ensure!(refusal(made).contains("while a graph is recorded"));

    let mut array = x.into_array()?;
    let (graph, ()) = cx.device.record(|stream| stream.fill(&mut array, 9))?;
    let x = Tensor::from_array(&stream, array);
    stream.replay(&graph)?;
    ensure!(x.to_vec()? == [1, 2]);
    Ok(())
}
