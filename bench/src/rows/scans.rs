//! Scans, and the compactions that are built on them. Both sides' outputs have room for every item.

use anyhow::{Result, ensure};
use fastrand::Rng;
use gpu_hl::prelude::*;
use rayon::prelude::*;

use super::{ITEMS, Row, SMALL_ITEMS, Setup};
use crate::data::{check, check_sums, random};
use crate::rival::{Rival, Task};
use crate::timing::{Race, Times, Work, race, race_latency};

pub(super) const ROWS: &[Row] = &[
    Row { name: "prim-scan", device: "cuda", run: |setup| scan(setup, ITEMS, race) },
    Row { name: "prim-select", device: "cuda", run: selection },
    Row { name: "prim-reduce-by-key", device: "cuda", run: sums_by_key },
    Row { name: "prim-run-length", device: "cuda", run: run_lengths },
    Row { name: "prim-small-scan", device: "cuda", run: |setup| scan(setup, SMALL_ITEMS, race_latency) },
    Row { name: "prim-opencl-scan", device: "opencl", run: |setup| scan(setup, ITEMS, race) },
];

const RUNS: usize = 1 << 16;

fn scan(setup: &Setup, len: usize, race: Race) -> Result<Times> {
    let (stream, rival, len) = (&setup.stream, Rival::beside(setup)?, setup.size(len));
    let items = random(len, 1, |rng| rng.u32(..));
    let (x, mut sums) = (stream.upload(&items)?, stream.zeros::<u32>(len)?);
    let peer = rival.prepare(Task::ExclusiveSum(&items))?;
    let times = race(Work::on(stream, || stream.exclusive_sum(&x, &mut sums)), peer.work())?;
    peer.check(0, &stream.download(&sums)?).map(|()| times)
}

fn selection(setup: &Setup) -> Result<Times> {
    let (stream, rival, len) = (&setup.stream, Rival::beside(setup)?, setup.size(ITEMS));
    let items = random(len, 1, |rng| rng.u32(..));
    let (x, mut kept) = (stream.upload(&items)?, stream.zeros::<u32>(len)?);
    let peer = rival.prepare(Task::SelectOdd(&items))?;
    let mut ours = || stream.select(&x, op!(|x: u32| x & 1 == 1), &mut kept);
    let times = race(Work::on(stream, &mut ours), peer.work())?;
    let count = same_count(ours()?.read()?, peer.count(1)?)?;
    peer.check(0, &stream.download(&kept.slice(..count)?)?).map(|()| times)
}

fn sums_by_key(setup: &Setup) -> Result<Times> {
    let (stream, rival, len) = (&setup.stream, Rival::beside(setup)?, setup.size(ITEMS));
    let (keys, values) = (runs(len, setup.size(RUNS)), random(len, 1, |rng| rng.f32()));
    let (on_keys, on_values) = (stream.upload(&keys)?, stream.upload(&values)?);
    let (mut unique, mut sums) = (stream.zeros::<u32>(len)?, stream.zeros::<f32>(len)?);
    let peer = rival.prepare(Task::SumByKey(&keys, &values))?;
    let mut ours = || stream.reduce_by_key(&on_keys, &on_values, op!(|a: f32, b: f32| a + b), &mut unique, &mut sums);
    let times = race(Work::on(stream, &mut ours), peer.work())?;
    let count = same_count(ours()?.read()?, peer.count(2)?)?;
    peer.check(0, &stream.download(&unique.slice(..count)?)?)?;
    check_sums(&stream.download(&sums.slice(..count)?)?, &peer.items(1, count)?).map(|()| times)
}

fn run_lengths(setup: &Setup) -> Result<Times> {
    let (stream, rival, len) = (&setup.stream, Rival::beside(setup)?, setup.size(ITEMS));
    let items = runs(len, setup.size(RUNS));
    let (x, mut unique, mut lengths) = (stream.upload(&items)?, stream.zeros::<u32>(len)?, stream.zeros::<u64>(len)?);
    let peer = rival.prepare(Task::RunLengths(&items))?;
    let mut ours = || stream.run_length_encode(&x, &mut unique, &mut lengths);
    let times = race(Work::on(stream, &mut ours), peer.work())?;
    let count = same_count(ours()?.read()?, peer.count(2)?)?;
    peer.check(0, &stream.download(&unique.slice(..count)?)?)?;
    let expected = peer.items::<u32>(1, count)?;
    check(&stream.download(&lengths.slice(..count)?)?, count, |i| expected[i].into()).map(|()| times)
}

fn same_count(ours: usize, peer: usize) -> Result<usize> {
    ensure!(ours == peer, "the count is {ours}, not {peer}");
    Ok(ours)
}

/// `len` keys in `count` runs, which end at random places.
fn runs(len: usize, count: usize) -> Vec<u32> {
    let (mut rng, mut ends) = (Rng::with_seed(2), std::collections::BTreeSet::from([len]));
    while ends.len() < count {
        ends.insert(rng.usize(1..len));
    }
    let mut keys = vec![0; len];
    let mut rest = &mut keys[..];
    let runs: Vec<_> = ends.iter().filter_map(|end| rest.split_off_mut(..end - (len - rest.len()))).collect();
    // An odd factor gives each run another key.
    runs.into_par_iter().enumerate().for_each(|(index, run)| run.fill((index as u32).wrapping_mul(0x9e37_79b1)));
    keys
}
