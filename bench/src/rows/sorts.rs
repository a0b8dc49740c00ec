//! Sorts, merges and the first keys of a sort. Each call starts from the same keys, on both sides.

use anyhow::Result;
use gpu_hl::prelude::*;
use rayon::prelude::*;

use super::{ITEMS, Row, SMALL_ITEMS, Setup};
use crate::items::Values::{Narrow, Random};
use crate::items::{Item, Values};
use crate::peer::{PrimitivePeer, RawItems, Task};
use crate::timing::{Times, Work, compare};

pub(super) const ROWS: &[Row] = &[
    Row {
        name: "prim-sort",
        device: "cuda",
        run: |setup| keys::<u32>(setup, ITEMS, Random),
    },
    Row {
        name: "prim-sort-pairs",
        device: "cuda",
        run: |setup| pairs::<u32>(setup, ITEMS),
    },
    Row {
        name: "prim-sort-u64",
        device: "cuda",
        run: |setup| keys::<u64>(setup, ITEMS, Random),
    },
    Row {
        name: "prim-sort-narrow",
        device: "cuda",
        run: |setup| keys::<u32>(setup, ITEMS, Narrow),
    },
    Row {
        name: "prim-sort-by",
        device: "cuda",
        run: |setup| by_comparison(setup, ITEMS, Random),
    },
    Row {
        name: "prim-merge",
        device: "cuda",
        run: merge,
    },
    Row {
        name: "top-k",
        device: "cuda",
        run: top_k,
    },
    Row {
        name: "prim-small-sort",
        device: "cuda",
        run: |setup| keys::<u32>(setup, SMALL_ITEMS, Random),
    },
    Row {
        name: "prim-opencl-sort",
        device: "opencl",
        run: |setup| keys::<u32>(setup, ITEMS, Random),
    },
];

pub(super) fn keys<T: Item + Real>(setup: &Setup, len: usize, values: Values) -> Result<Times> {
    let peer = PrimitivePeer::new(setup)?;
    let keys = values.items::<T>(setup.size(len), 1);
    setup.compare_in_place(
        [&keys],
        |[keys]| setup.stream.sort(keys),
        &peer.prepare(Task::Sort(RawItems::of(&keys)))?,
    )
}

pub(super) fn pairs<T: Item + Real>(setup: &Setup, len: usize) -> Result<Times> {
    let peer = PrimitivePeer::new(setup)?;
    let [keys, values] = [1, 2].map(|seed| Random.items::<T>(setup.size(len), seed));
    let theirs = peer.prepare(Task::SortPairs(RawItems::of(&keys), RawItems::of(&values)))?;
    setup.compare_in_place(
        [&keys, &values],
        |[keys, values]| setup.stream.sort_pairs(keys, values),
        &theirs,
    )
}

pub(super) fn by_comparison(setup: &Setup, len: usize, values: Values) -> Result<Times> {
    let peer = PrimitivePeer::new(setup)?;
    let keys = values.items(setup.size(len), 1);
    let theirs = peer.prepare(Task::MergeSort(&keys))?;
    setup.compare_in_place(
        [&keys],
        |[keys]| setup.stream.sort_by(keys, op!(|a: u32, b: u32| a < b)),
        &theirs,
    )
}

fn merge(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let len = setup.size(ITEMS);
    let [mut first, mut second] = [1, 2].map(|seed| Random.items::<u32>(len / 2, seed));
    first.par_sort_unstable();
    second.par_sort_unstable();
    let x = stream.upload(&first)?;
    let y = stream.upload(&second)?;
    let mut merged = stream.zeros::<u32>(len)?;
    let theirs = peer.prepare(Task::Merge(&first, &second))?;
    let times = compare(
        Work::on(stream, || stream.merge(&x, &y, &mut merged)),
        theirs.work(),
    )?;
    theirs.check(0, stream, merged.view())?;
    Ok(times)
}

/// CUB 3.0 has no such call, so it sorts all keys with their positions.
fn top_k(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let len = setup.size(ITEMS);
    let keys = Random.items::<u32>(len, 1);
    let positions = Vec::from_iter(0..len as u32);
    let x = stream.upload(&keys)?;
    let theirs = peer.prepare(Task::SortPairs(
        RawItems::of(&keys),
        RawItems::of(&positions),
    ))?;
    let ours = || stream.argsort_first::<u32, _>(&x, 1024);
    let times = compare(Work::on(stream, ours).after(|| Ok(())), theirs.work())?;
    theirs.check(1, stream, ours()?.view())?;
    Ok(times)
}
