//! Sorts. Each call starts from the same unsorted keys, on both sides.

use anyhow::Result;
use gpu_hl::prelude::*;

use super::{ITEMS, Row, SMALL_ITEMS, Setup};
use crate::data::random;
use crate::rival::{Rival, Task};
use crate::timing::Times;

pub(super) const ROWS: &[Row] = &[
    Row { name: "prim-sort", device: "cuda", run: |setup| keys(setup, ITEMS, u32::MAX) },
    Row { name: "prim-sort-pairs", device: "cuda", run: pairs },
    Row { name: "prim-sort-u64", device: "cuda", run: wide_keys },
    Row { name: "prim-sort-narrow", device: "cuda", run: |setup| keys(setup, ITEMS, u16::MAX.into()) },
    Row { name: "prim-sort-by", device: "cuda", run: by_comparison },
    Row { name: "prim-small-sort", device: "cuda", run: |setup| keys(setup, SMALL_ITEMS, u32::MAX) },
    Row { name: "prim-opencl-sort", device: "opencl", run: |setup| keys(setup, ITEMS, u32::MAX) },
];

fn keys(setup: &Setup, len: usize, greatest: u32) -> Result<Times> {
    let rival = Rival::beside(setup)?;
    let keys = random(setup.size(len), 1, |rng| rng.u32(..=greatest));
    setup.race_in_place([&keys], |[keys]| setup.stream.sort(keys), &rival.prepare(Task::Sort(&keys))?)
}

fn pairs(setup: &Setup) -> Result<Times> {
    let rival = Rival::beside(setup)?;
    let [keys, values] = [1, 2].map(|seed| random(setup.size(ITEMS), seed, |rng| rng.u32(..)));
    let peer = rival.prepare(Task::SortPairs(&keys, &values))?;
    setup.race_in_place([&keys, &values], |[keys, values]| setup.stream.sort_pairs(keys, values), &peer)
}

fn wide_keys(setup: &Setup) -> Result<Times> {
    let rival = Rival::beside(setup)?;
    let keys = random(setup.size(ITEMS), 1, |rng| rng.u64(..));
    setup.race_in_place([&keys], |[keys]| setup.stream.sort(keys), &rival.prepare(Task::SortWide(&keys))?)
}

fn by_comparison(setup: &Setup) -> Result<Times> {
    let rival = Rival::beside(setup)?;
    let keys = random(setup.size(ITEMS), 1, |rng| rng.u32(..));
    let peer = rival.prepare(Task::MergeSort(&keys))?;
    setup.race_in_place([&keys], |[keys]| setup.stream.sort_by(keys, op!(|a: u32, b: u32| a < b)), &peer)
}
