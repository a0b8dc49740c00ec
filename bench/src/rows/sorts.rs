//! Sorts. Each call starts from the same keys, on both sides.

use anyhow::Result;
use gpu_hl::prelude::*;

use super::{ITEMS, Row, SMALL_ITEMS, Setup};
use crate::items::Values::{Narrow, Random};
use crate::items::{Item, Values};
use crate::rival::{Rival, Task, Words};
use crate::timing::Times;

pub(super) const ROWS: &[Row] = &[
    Row { name: "prim-sort", device: "cuda", run: |setup| keys::<u32>(setup, ITEMS, Random) },
    Row { name: "prim-sort-pairs", device: "cuda", run: |setup| pairs::<u32>(setup, ITEMS) },
    Row { name: "prim-sort-u64", device: "cuda", run: |setup| keys::<u64>(setup, ITEMS, Random) },
    Row { name: "prim-sort-narrow", device: "cuda", run: |setup| keys::<u32>(setup, ITEMS, Narrow) },
    Row { name: "prim-sort-by", device: "cuda", run: |setup| by_comparison(setup, ITEMS, Random) },
    Row { name: "prim-small-sort", device: "cuda", run: |setup| keys::<u32>(setup, SMALL_ITEMS, Random) },
    Row { name: "prim-opencl-sort", device: "opencl", run: |setup| keys::<u32>(setup, ITEMS, Random) },
];

pub(super) fn keys<T: Item + Real>(setup: &Setup, len: usize, values: Values) -> Result<Times> {
    let rival = Rival::beside(setup)?;
    let keys = values.items::<T>(setup.size(len), 1);
    setup.race_in_place([&keys], |[keys]| setup.stream.sort(keys), &rival.prepare(Task::Sort(Words::of(&keys)))?)
}

pub(super) fn pairs<T: Item + Real>(setup: &Setup, len: usize) -> Result<Times> {
    let rival = Rival::beside(setup)?;
    let [keys, values] = [1, 2].map(|seed| Random.items::<T>(setup.size(len), seed));
    let peer = rival.prepare(Task::SortPairs(Words::of(&keys), Words::of(&values)))?;
    setup.race_in_place([&keys, &values], |[keys, values]| setup.stream.sort_pairs(keys, values), &peer)
}

pub(super) fn by_comparison(setup: &Setup, len: usize, values: Values) -> Result<Times> {
    let rival = Rival::beside(setup)?;
    let keys = values.items(setup.size(len), 1);
    let peer = rival.prepare(Task::MergeSort(&keys))?;
    setup.race_in_place([&keys], |[keys]| setup.stream.sort_by(keys, op!(|a: u32, b: u32| a < b)), &peer)
}
