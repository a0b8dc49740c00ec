//! Mistakes, floats and graphs.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::primitives::{Scan, Segments};
use gpu_hl::{DeviceKind, HostOptions};

use super::kit::{Trial, counted};
use crate::harness::{Context, refused, same};

const PLAIN: Trial = Trial {
    len: 0,
    run: 1,
    seed: 3,
    offset: 0,
    spare: None,
};

fn add<'a, T: Arithmetic>() -> Op<'a, (T, T), T> {
    op!(|x: T, y: T| x + y)
}

fn bits(floats: &[f32]) -> Vec<u32> {
    floats
        .iter()
        .map(|x| if x.is_nan() { u32::MAX } else { x.to_bits() })
        .collect()
}

pub(super) fn refusals(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (three, two, mut output) = (
        stream.upload(&[1u32, 2, 3])?,
        stream.upload(&[1u32, 2])?,
        stream.zeros(3)?,
    );
    refused(
        stream.inclusive_sum(&three, output.slice_mut(..2)?),
        &["a scan", "3 items"],
    )?;
    refused(
        stream.scan(&three, Scan::inclusive(add()).by_key(&two), &mut output),
        &["side by side"],
    )?;
    refused(
        stream.select_flagged(&three, &two, &mut output),
        &["side by side"],
    )?;
    refused(
        stream.reduce_by_key(&two, &three, add(), discard(), &mut output),
        &["side by side"],
    )?;
    refused(
        stream.run_length_decode(&three, &two, &mut output),
        &["side by side"],
    )?;
    same(&stream.download(&output)?, &[0; 3])
}

/// What only the device can see is reported, and nothing beyond an output is written.
pub(super) fn faults(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (items, all) = (stream.upload_iter(0..3000u32)?, Vec::from_iter(0..3000u32));
    let overflows = |write: &dyn Fn(gpu_hl::ViewMut<'_, u32>) -> gpu_hl::Result<_>| {
        let mut output = PLAIN.room(&stream, 2999)?;
        write(output.output())?;
        refused(stream.wait(), &["room for all the results"])?;
        output.expect_after_fault(&stream, &all[..2999])
    };
    overflows(&|output| stream.select(&items, op!(|_| true), output))?;
    overflows(&|output| stream.reduce_by_key(&items, &items, add(), discard(), output))?;
    overflows(&|output| stream.run_length_encode(&items, output, discard()))?;
    overflows(&|output| stream.run_length_decode(&items, constant(1u8, 3000), output))?;
    stream.run_length_decode(
        constant(1u32, 2),
        &stream.upload(&[-1i32, 2])?,
        &mut stream.zeros(8)?,
    )?;
    refused(stream.wait(), &["room for all the results"])?;
    stream.run_length_decode(constant(1u32, 2), &stream.upload(&[-1i32, 2])?, discard())?;
    refused(stream.wait(), &["room for all the results"])?;
    counted(
        &stream.run_length_decode(constant(1u32, 2), constant(1u64 << 50, 2), discard())?,
        1 << 51,
    )?;

    // A result's `read` reports its fault every time, and the stream does once.
    let sum = stream.sum(items.gather(counting(2999..3001u32)))?;
    refused(sum.read(), &["index 3000"])?;
    refused(stream.wait(), &["index 3000"])?;
    refused(sum.read(), &["index 3000"])?;
    same(&stream.download_ignoring_faults(&sum)?, &[2999])?;
    stream.wait()?;

    let mistakes = [
        ([5, 9], [3, 10], "must run forwards"),
        ([0, 9], [3, 3001], "within the input"),
        ([-1, 9], [3, 10], "must run forwards"),
        ([0, 0], [3, 10], "overlap"),
        ([0, 9], [10, 20], "overlap"),
        ([0, 2000], [3000, 2001], "overlap"),
        ([0, 5], [10, 10], "overlap"),
    ];
    for (starts, ends, words) in mistakes {
        let (starts, ends) = (stream.upload::<i32>(&starts)?, stream.upload(&ends)?);
        stream.scan(
            &items,
            Scan::inclusive(add()).segments(Segments::ranges(&starts, &ends)),
            &mut stream.zeros(3000)?,
        )?;
        refused(stream.wait(), &[words])?;
    }

    let (mut items, offsets) = (
        stream.upload(&[3u32, 1, 9, 9, 5, 4])?,
        stream.upload(&[1u8, 3, 3, 5])?,
    );
    stream.scan_in_place(
        &mut items,
        Scan::exclusive(10, add()).segments(Segments::offsets(&offsets)),
    )?;
    same(&stream.download(&items)?, &[3, 10, 11, 10, 19, 4])
}

pub(super) fn special_floats(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    // An identity that was added anywhere would lose the sign.
    let mut items = vec![-0.0f32; 5000];
    items.extend([f32::INFINITY, 1.0, f32::NEG_INFINITY, 1.0]);
    let mut sums = stream.zeros(items.len())?;
    stream.inclusive_sum(&stream.upload(&items)?, &mut sums)?;
    items[5001..].copy_from_slice(&[f32::INFINITY, f32::NAN, f32::NAN]);
    same(&bits(&stream.download(&sums)?), &bits(&items))?;

    let keys = stream.upload(&[-0.0, 0.0, f32::NAN, f32::NAN, 0.0, -0.0f32])?;
    let (mut unique, mut lengths) = (stream.zeros(4)?, stream.zeros(4)?);
    counted(
        &stream.run_length_encode(&keys, &mut unique, &mut lengths)?,
        4,
    )?;
    same(
        &bits(&stream.download(&unique)?),
        &bits(&[-0.0, f32::NAN, f32::NAN, 0.0]),
    )?;
    same(&stream.download(&lengths)?, &[2, 1, 1, 2])
}

/// The bits of a repeatable scan and reduction by key, after checking that they are near the truth.
fn float_results(stream: &Stream, len: usize) -> Result<Vec<u32>> {
    let items = Vec::from_iter(
        Trial { len, ..PLAIN }
            .numbers()
            .into_iter()
            .map(|x| x as f32 * 1e-9),
    );
    let (input, mut sums, mut totals) =
        (stream.upload(&items)?, stream.zeros(len)?, stream.zeros(2)?);
    stream.scan(&input, Scan::inclusive(add()).repeatable(), &mut sums)?;
    let keys = counting(0..len).map(op!(|i: usize| i < 10));
    counted(
        &stream.reduce_by_key_repeatable(keys, &input, add(), discard(), &mut totals)?,
        2,
    )?;
    let (sums, totals) = (stream.download(&sums)?, stream.download(&totals)?);
    let exact: f64 = items.iter().map(|&x| f64::from(x)).sum();
    for found in [sums[len - 1], totals[0] + totals[1]] {
        ensure!(
            (f64::from(found) / exact - 1.0).abs() < 1e-4,
            "the sum is {found}, not {exact}"
        );
    }
    Ok(bits(&[sums, totals].concat()))
}

pub(super) fn repeatable(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (len, runs) = if context.device.info().kind == DeviceKind::Gpu {
        (10_000_000, 8)
    } else {
        (6000, 1)
    };
    let first = float_results(&stream, len)?;
    (0..runs).try_for_each(|_| same(&float_results(&stream, len)?, &first))
}

pub(super) fn repeatable_in_any_order(_: &Context) -> Result<()> {
    let results = |seed| {
        float_results(
            &Device::host(HostOptions::default().interleave(seed))?.stream()?,
            80_000,
        )
    };
    same(&results(1)?, &results(2)?)
}

/// Each count is the next call's length, and changes from replay to replay.
pub(super) fn graph(context: &Context) -> Result<()> {
    let (stream, len) = (
        context.device.stream()?,
        if context.device.info().kind == DeviceKind::Gpu {
            200_000
        } else {
            5000
        },
    );
    let mut keys = stream.zeros::<u32>(len)?;
    let (graph, (runs, ends)) = context.device.record(|stream| {
        let (mut kept, mut lengths) = (stream.zeros(len)?, stream.zeros(len)?);
        let count = stream.select(&keys, op!(|key: u32| key > 1), &mut kept)?;
        let runs = stream.run_length_encode((&kept).limit(&count), discard(), &mut lengths)?;
        stream.scan_in_place((&mut lengths).limit_mut(&runs), Scan::inclusive(add()))?;
        Ok((runs, lengths))
    })?;
    for run in [2, u32::MAX, 50] {
        let mut items = Trial { len, run, ..PLAIN }.keys();
        stream.copy(&items, &mut keys)?;
        stream.replay(&graph)?;
        items.retain(|&key| key > 1);
        let mut expected = Vec::from_iter(
            super::scanning::runs(&items)
                .into_iter()
                .map(|run| run.end as u64),
        );
        counted(&runs, expected.len())?;
        expected.resize(len, 0);
        same(&stream.download(&ends)?, &expected)?;
    }
    Ok(())
}
