//! Reductions of a whole input.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use super::kit::{Affine, Trial, compose, counted};
use crate::harness::{Context, same};

pub(super) fn in_order(stream: &Stream, trial: Trial) -> Result<()> {
    let (items, start) = (
        trial.affines(),
        Affine {
            scale: 3,
            shift: trial.seed,
        },
    );
    let total = stream.reduce(trial.hold(stream, &items)?.input(), start, compose())?;
    same(
        &[total.read()?],
        &[items.into_iter().fold(start, Affine::then)],
    )
}

/// There are many ties.
pub(super) fn argmax(stream: &Stream, trial: Trial) -> Result<()> {
    let items = Vec::from_iter(trial.numbers().into_iter().map(|x| -1 - (x >> 23) as i16));
    let expected = items
        .iter()
        .copied()
        .enumerate()
        .rev()
        .max_by_key(|&(_, item)| item);
    same(
        &[stream.argmax(trial.hold(stream, &items)?.input())?.read()?],
        &[expected],
    )
}

pub(super) fn sums_and_extremes(stream: &Stream, trial: Trial) -> Result<()> {
    let items = trial.summands();
    let held = trial.hold(stream, &items)?;
    same(&[stream.sum(held.input())?.read()?], &[items.iter().sum()])?;
    same(
        &[stream.min(held.input())?.read()?],
        &[items.iter().copied().min()],
    )
}

pub(super) fn questions(stream: &Stream, trial: Trial) -> Result<()> {
    let items = Vec::from_iter(trial.numbers().into_iter().map(|x| (x % 255) as u8));
    let mut with_one = items.clone();
    if let Some(last) = with_one.last_mut() {
        *last = 255;
    }
    for items in [items, with_one] {
        let held = trial.hold(stream, &items)?;
        counted(
            &stream.count(held.input(), op!(|x: u8| x != 0))?,
            items.iter().filter(|&&x| x != 0).count(),
        )?;
        let answers = [
            stream.any(held.input(), op!(|x: u8| x == 255))?,
            stream.all(held.input(), op!(|x| x < 255))?,
        ];
        same(
            &[answers[0].read()?, !answers[1].read()?],
            &[items.contains(&255); 2],
        )?;
    }
    Ok(())
}

pub(super) fn special_floats(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (nan, infinity) = (f32::NAN, f32::INFINITY);
    let mut among_nans = vec![-nan; 3000];
    (among_nans[1500], among_nans[2999]) = (2.0, 2.0);
    // Each input, with the positions of its least and its greatest item.
    let cases: [(&[f32], usize, usize); 6] = [
        (&[infinity], 0, 0),
        (&[-infinity, -infinity], 0, 0),
        (&[nan, 1.0, -nan, 5.0, 1.0], 1, 3),
        (&[nan, -nan], 0, 0),
        (&[-0.0, 0.0], 0, 0),
        (&among_nans, 1500, 1500),
    ];
    for (items, least, greatest) in cases {
        let x = stream.upload(items)?;
        let placed = [stream.argmin(&x)?.read()?, stream.argmax(&x)?.read()?];
        let plain = [stream.min(&x)?.read()?, stream.max(&x)?.read()?];
        for ((placed, plain), at) in placed.into_iter().zip(plain).zip([least, greatest]) {
            same(
                &[placed.map(|(at, item)| (at, item.to_bits()))],
                &[Some((at, items[at].to_bits()))],
            )?;
            let is_right =
                plain.is_some_and(|item| item == items[at] || item.is_nan() && items[at].is_nan());
            ensure!(is_right, "an extreme is {plain:?}, not {}", items[at]);
        }
    }
    same(
        &[stream
            .sum(&stream.upload(&[-0.0f32; 70])?)?
            .read()?
            .to_bits()],
        &[(-0.0f32).to_bits()],
    )?;

    let len = if context.is_slow() { 5000 } else { 300_001 };
    let items = Vec::from_iter((0..len).map(|i| (i as f32).sin().abs()));
    let (x, exact) = (
        stream.upload(&items)?,
        items.iter().copied().map(f64::from).sum::<f64>(),
    );
    let first = stream.sum(&x)?.read()?;
    ensure!(
        (f64::from(first) / exact - 1.0).abs() < 1e-6,
        "the sum is {first}, not {exact}"
    );
    (0..3).try_for_each(|_| same(&[stream.sum(&x)?.read()?.to_bits()], &[first.to_bits()]))
}

/// A replay finds the input and its length as they are then, and a result feeds the next call where
/// it lies.
pub(super) fn in_a_graph(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (mut items, mut count) = (stream.zeros::<u32>(5000)?, stream.zeros::<u64>(1)?);
    let (graph, (sum, below)) = context.device.record(|stream| {
        let sum = stream.sum((&items).limit(&count))?;
        let total = sum.view();
        let below = stream.count((&items).limit(&count), op!(|x: u32| x * 100 < total[0]))?;
        Ok((sum, below))
    })?;
    for (first, len) in [(1, 300), (7, 0), (2, 5000)] {
        let values = Vec::from_iter((first..).take(5000));
        stream.copy(&values[..], &mut items)?;
        stream.fill(&mut count, len as u64)?;
        stream.replay(&graph)?;
        let total: u32 = values[..len].iter().sum();
        same(&[sum.read()?], &[total])?;
        counted(
            &below,
            values[..len].iter().filter(|&&x| x * 100 < total).count(),
        )?;
    }
    Ok(())
}
