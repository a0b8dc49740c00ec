//! Reductions of a whole input. On both sides, the result stays on the device.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use rayon::prelude::*;

use super::{ITEMS, Row, SMALL_ITEMS, Setup};
use crate::data::{check_same, check_sums, random};
use crate::items::Item;
use crate::peer::{PrimitivePeer, RawItems, Task};
use crate::timing::{Comparison, Times, Work, compare, compare_latency};

pub(super) const ROWS: &[Row] = &[
    Row {
        name: "prim-sum",
        device: "cuda",
        run: |setup| sum_floats(setup, ITEMS, compare),
    },
    Row {
        name: "prim-argmax",
        device: "cuda",
        run: argmax,
    },
    Row {
        name: "prim-fused",
        device: "cuda",
        run: fused,
    },
    Row {
        name: "prim-small-sum",
        device: "cuda",
        run: |setup| sum_floats(setup, SMALL_ITEMS, compare_latency),
    },
    Row {
        name: "prim-opencl-sum",
        device: "opencl",
        run: |setup| sum_floats(setup, ITEMS, compare),
    },
];

pub(super) fn sum<T: Item>(setup: &Setup, len: usize, compare: Comparison) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let len = setup.size(len);
    let items = random(len, 1, |rng| T::summand(rng, len));
    let input = setup.upload(&items)?;
    let theirs = peer.prepare(Task::Sum(RawItems::of(&items)))?;
    let x = input.slice(setup.first..)?;
    let times = compare(Work::on(stream, || stream.sum(x)), theirs.work())?;
    check_same(&[stream.sum(x)?.read()?], &theirs.items(0, 1)?)?;
    Ok(times)
}

fn sum_floats(setup: &Setup, len: usize, compare: Comparison) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let items = random(setup.size(len), 1, |rng| rng.f32());
    let x = stream.upload(&items)?;
    let theirs = peer.prepare(Task::SumFloats(&items))?;
    let times = compare(Work::on(stream, || stream.sum(&x)), theirs.work())?;
    check_sums(&[stream.sum(&x)?.read()?], &theirs.items(0, 1)?)?;
    Ok(times)
}

fn argmax(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let items = random(setup.size(ITEMS), 1, |rng| rng.f32());
    let x = stream.upload(&items)?;
    let theirs = peer.prepare(Task::Argmax(&items))?;
    let times = compare(Work::on(stream, || stream.argmax(&x)), theirs.work())?;
    let ours = stream.argmax(&x)?.read()?;
    let greatest = theirs.items(0, 1)?[0];
    let position = theirs.items::<u64>(1, 1)?[0] as usize;
    let expected = (position, greatest);
    ensure!(
        ours == Some(expected),
        "the greatest item is {ours:?}, not {expected:?}"
    );
    Ok(times)
}

fn fused(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let len = setup.size(ITEMS);
    let [a, b] = [1, 2].map(|seed| random(len, seed, |rng| rng.f32()));
    let device_a = stream.upload(&a)?;
    let device_b = stream.upload(&b)?;
    let ours =
        || stream.sum(zip(&device_a, &device_b).map(op!(|(a, b): (f32, f32)| (a - b) * (a - b))));
    let times = setup.compare_with_copy(Work::on(stream, ours), 2 * len * size_of::<f32>())?;
    let expected: f64 = a
        .par_iter()
        .zip(&b)
        .map(|(a, b)| f64::from(a - b).powi(2))
        .sum();
    check_sums(&[ours()?.read()?], &[expected as f32])?;
    Ok(times)
}
