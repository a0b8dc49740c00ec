//! Scans, and the compactions that are built on them. Both sides' outputs have room for every item.

use anyhow::{Result, ensure};
use fastrand::Rng;
use gpu_hl::prelude::*;
use rayon::prelude::*;

use super::{ITEMS, Row, SMALL_ITEMS, Setup};
use crate::data::{check_sums, generator, indexed, random};
use crate::items::Values::Random;
use crate::items::{Item, Values};
use crate::peer::{PrimitivePeer, RawItems, Task};
use crate::timing::{Comparison, Times, Work, compare, compare_latency};

pub(super) const ROWS: &[Row] = &[
    Row {
        name: "prim-scan",
        device: "cuda",
        run: |setup| scan::<u32>(setup, ITEMS, compare),
    },
    Row {
        name: "prim-select",
        device: "cuda",
        run: |setup| selection::<u32>(setup, ITEMS, Random, compare),
    },
    Row {
        name: "prim-reduce-by-key",
        device: "cuda",
        run: |setup| sums_by_key(setup, ITEMS, Runs::Long),
    },
    Row {
        name: "prim-run-length",
        device: "cuda",
        run: |setup| run_lengths(setup, ITEMS, Runs::Long),
    },
    Row {
        name: "prim-small-scan",
        device: "cuda",
        run: |setup| scan::<u32>(setup, SMALL_ITEMS, compare_latency),
    },
    Row {
        name: "prim-opencl-scan",
        device: "opencl",
        run: |setup| scan::<u32>(setup, ITEMS, compare),
    },
];

pub(super) fn scan<T: Item>(setup: &Setup, len: usize, compare: Comparison) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let len = setup.size(len);
    let items = random(len, 1, |rng| T::summand(rng, len));
    let input = setup.upload(&items)?;
    let mut output = setup.zeros::<T>(len)?;
    let x = input.slice(setup.first..)?;
    let mut sums = output.slice_mut(setup.first..)?;
    let theirs = peer.prepare(Task::ExclusiveSum(RawItems::of(&items)))?;
    let times = compare(
        Work::on(stream, || stream.exclusive_sum(x, &mut sums)),
        theirs.work(),
    )?;
    theirs.check(0, stream, sums.view())?;
    Ok(times)
}

pub(super) fn selection<T: Item>(
    setup: &Setup,
    len: usize,
    values: Values,
    compare: Comparison,
) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let len = setup.size(len);
    let items = values.items::<T>(len, 1);
    let theirs = peer.prepare(Task::SelectOdd(RawItems::of(&items)))?;
    let input = setup.upload(&items)?;
    let mut output = setup.zeros::<T>(len)?;
    let x = input.slice(setup.first..)?;
    let mut kept = output.slice_mut(setup.first..)?;
    let mut ours = || stream.select(x, T::is_odd(), &mut kept);
    let times = compare(Work::on(stream, &mut ours), theirs.work())?;
    let count = same_count(ours()?.read()?, theirs.count(1)?)?;
    theirs.check(0, stream, kept.slice(..count)?)?;
    Ok(times)
}

pub(super) fn sums_by_key(setup: &Setup, len: usize, runs: Runs) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let len = setup.size(len);
    let keys = runs.keys(setup, len);
    let values = random(len, 1, |rng| rng.f32());
    let device_keys = stream.upload(&keys)?;
    let device_values = stream.upload(&values)?;
    let mut unique = stream.zeros::<u32>(len)?;
    let mut sums = stream.zeros::<f32>(len)?;
    let theirs = peer.prepare(Task::SumByKey(&keys, &values))?;
    let mut ours = || {
        stream.reduce_by_key(
            &device_keys,
            &device_values,
            op!(|a: f32, b: f32| a + b),
            &mut unique,
            &mut sums,
        )
    };
    let times = compare(Work::on(stream, &mut ours), theirs.work())?;
    let count = same_count(ours()?.read()?, theirs.count(2)?)?;
    theirs.check(0, stream, unique.slice(..count)?)?;
    theirs.check_with(1, stream, sums.slice(..count)?, check_sums)?;
    Ok(times)
}

pub(super) fn run_lengths(setup: &Setup, len: usize, runs: Runs) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let len = setup.size(len);
    let items = runs.keys(setup, len);
    let x = stream.upload(&items)?;
    let mut unique = stream.zeros::<u32>(len)?;
    let mut lengths = stream.zeros::<u32>(len)?;
    let theirs = peer.prepare(Task::RunLengths(&items))?;
    // Both sides write lengths of 32 bits.
    let mut ours = || {
        stream.run_length_encode(
            &x,
            &mut unique,
            (&mut lengths).map_from(op!(|n: u64| n as u32)),
        )
    };
    let times = compare(Work::on(stream, &mut ours), theirs.work())?;
    let count = same_count(ours()?.read()?, theirs.count(2)?)?;
    theirs.check(0, stream, unique.slice(..count)?)?;
    theirs.check(1, stream, lengths.slice(..count)?)?;
    Ok(times)
}

fn same_count(ours: usize, peer: usize) -> Result<usize> {
    ensure!(ours == peer, "the count is {ours}, not {peer}");
    Ok(ours)
}

#[derive(Clone, Copy)]
pub(super) enum Runs {
    /// 65,536 of them.
    Long,
    /// Of each three items, at random the first or the last is alone, and the other two are a run.
    Short,
}

impl Runs {
    fn keys(self, setup: &Setup, len: usize) -> Vec<u32> {
        match self {
            Self::Long => runs(len, setup.size(1 << 16)),
            Self::Short => indexed(len, 2, |i, _| {
                let triple = i / 3;
                let last_of_first_run = generator(2, triple).usize(..2);
                let is_in_second_run = i % 3 > last_of_first_run;
                key_of_run(2 * triple + usize::from(is_in_second_run))
            }),
        }
    }
}

/// An odd factor gives each run another key.
fn key_of_run(index: usize) -> u32 {
    (index as u32).wrapping_mul(0x9e37_79b1)
}

/// `len` keys in `count` runs, which end at random places.
fn runs(len: usize, count: usize) -> Vec<u32> {
    let mut rng = Rng::with_seed(2);
    let mut ends = std::collections::BTreeSet::from([len]);
    while ends.len() < count {
        ends.insert(rng.usize(1..len));
    }
    let mut keys = vec![0; len];
    let mut rest = &mut keys[..];
    // Cut the keys into runs first, so that all cores can fill them.
    let mut runs = Vec::new();
    let mut start = 0;
    for end in ends {
        let (run, after) = rest.split_at_mut(end - start);
        runs.push(run);
        rest = after;
        start = end;
    }
    runs.into_par_iter()
        .enumerate()
        .for_each(|(index, run)| run.fill(key_of_run(index)));
    keys
}
