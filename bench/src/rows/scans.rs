//! Scans, and the compactions that are built on them. Both sides' outputs have room for every item.

use anyhow::{Result, ensure};
use fastrand::Rng;
use gpu_hl::prelude::*;
use rayon::prelude::*;

use super::{ITEMS, Row, SMALL_ITEMS, Setup};
use crate::data::{check_sums, generator, indexed, random};
use crate::items::Values::Random;
use crate::items::{Item, Values};
use crate::rival::{Rival, Task, Words};
use crate::timing::{Race, Times, Work, race, race_latency};

pub(super) const ROWS: &[Row] = &[
    Row {
        name: "prim-scan",
        device: "cuda",
        run: |setup| scan::<u32>(setup, ITEMS, race),
    },
    Row {
        name: "prim-select",
        device: "cuda",
        run: |setup| selection::<u32>(setup, ITEMS, Random, race),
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
        run: |setup| scan::<u32>(setup, SMALL_ITEMS, race_latency),
    },
    Row {
        name: "prim-opencl-scan",
        device: "opencl",
        run: |setup| scan::<u32>(setup, ITEMS, race),
    },
];

pub(super) fn scan<T: Item>(setup: &Setup, len: usize, race: Race) -> Result<Times> {
    let stream = &setup.stream;
    let rival = Rival::beside(setup)?;
    let len = setup.size(len);
    let items = random(len, 1, |rng| T::summand(rng, len));
    let input = setup.upload(&items)?;
    let mut output = setup.zeros::<T>(len)?;
    let x = input.slice(setup.first..)?;
    let mut sums = output.slice_mut(setup.first..)?;
    let peer = rival.prepare(Task::ExclusiveSum(Words::of(&items)))?;
    let times = race(
        Work::on(stream, || stream.exclusive_sum(x, &mut sums)),
        peer.work(),
    )?;
    peer.check(0, stream, sums.view()).map(|()| times)
}

pub(super) fn selection<T: Item>(
    setup: &Setup,
    len: usize,
    values: Values,
    race: Race,
) -> Result<Times> {
    let stream = &setup.stream;
    let rival = Rival::beside(setup)?;
    let len = setup.size(len);
    let items = values.items::<T>(len, 1);
    let peer = rival.prepare(Task::SelectOdd(Words::of(&items)))?;
    let input = setup.upload(&items)?;
    let mut output = setup.zeros::<T>(len)?;
    let x = input.slice(setup.first..)?;
    let mut kept = output.slice_mut(setup.first..)?;
    let mut ours = || stream.select(x, T::is_odd(), &mut kept);
    let times = race(Work::on(stream, &mut ours), peer.work())?;
    let count = same_count(ours()?.read()?, peer.count(1)?)?;
    peer.check(0, stream, kept.slice(..count)?).map(|()| times)
}

pub(super) fn sums_by_key(setup: &Setup, len: usize, runs: Runs) -> Result<Times> {
    let stream = &setup.stream;
    let rival = Rival::beside(setup)?;
    let len = setup.size(len);
    let keys = runs.keys(setup, len);
    let values = random(len, 1, |rng| rng.f32());
    let on_keys = stream.upload(&keys)?;
    let on_values = stream.upload(&values)?;
    let mut unique = stream.zeros::<u32>(len)?;
    let mut sums = stream.zeros::<f32>(len)?;
    let peer = rival.prepare(Task::SumByKey(&keys, &values))?;
    let mut ours = || {
        stream.reduce_by_key(
            &on_keys,
            &on_values,
            op!(|a: f32, b: f32| a + b),
            &mut unique,
            &mut sums,
        )
    };
    let times = race(Work::on(stream, &mut ours), peer.work())?;
    let count = same_count(ours()?.read()?, peer.count(2)?)?;
    peer.check(0, stream, unique.slice(..count)?)?;
    peer.check_with(1, stream, sums.slice(..count)?, check_sums)
        .map(|()| times)
}

pub(super) fn run_lengths(setup: &Setup, len: usize, runs: Runs) -> Result<Times> {
    let stream = &setup.stream;
    let rival = Rival::beside(setup)?;
    let len = setup.size(len);
    let items = runs.keys(setup, len);
    let x = stream.upload(&items)?;
    let mut unique = stream.zeros::<u32>(len)?;
    let mut lengths = stream.zeros::<u32>(len)?;
    let peer = rival.prepare(Task::RunLengths(&items))?;
    // Both sides write lengths of 32 bits.
    let mut ours = || {
        stream.run_length_encode(
            &x,
            &mut unique,
            (&mut lengths).map_from(op!(|n: u64| n as u32)),
        )
    };
    let times = race(Work::on(stream, &mut ours), peer.work())?;
    let count = same_count(ours()?.read()?, peer.count(2)?)?;
    peer.check(0, stream, unique.slice(..count)?)?;
    peer.check(1, stream, lengths.slice(..count)?)
        .map(|()| times)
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
                key_of_run(i / 3 * 2 + usize::from(i % 3 > generator(2, i / 3).usize(..2)))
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
    let runs: Vec<_> = ends
        .iter()
        .filter_map(|end| rest.split_off_mut(..end - (len - rest.len())))
        .collect();
    runs.into_par_iter()
        .enumerate()
        .for_each(|(index, run)| run.fill(key_of_run(index)));
    keys
}
