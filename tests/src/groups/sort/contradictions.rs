//! Inputs that are out of order, and operators that contradict themselves, lose no item without a
//! fault.

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;
use gpu_hl::primitives::SortOrder;

use super::kit::{Bench, LANE_ROWS, positions, random, words};
use crate::harness::{refused, same};

const UNSORTED: &str = "the inputs of a merge must be sorted";
const TWO_KEYS: &str = "one key for one item";

fn is_permutation(mut found: Vec<u32>, items: &[u32]) -> Result<()> {
    let mut items = items.to_vec();
    found.sort_unstable();
    items.sort_unstable();
    same(&found, &items).context("the result is no permutation of the input")
}

/// Either the merge that wrote `merged` is a fault, or it has kept the bits of all `items`.
fn keeps_or_faults<T: Element>(stream: &Stream, merged: &Buffer<T>, items: &[T]) -> Result<()> {
    match stream.wait() {
        Ok(()) => is_permutation(
            bytemuck::cast_vec(stream.download(merged)?),
            bytemuck::cast_slice(items),
        ),
        fault => refused(fault, &[UNSORTED]).map(drop),
    }
}

pub(super) fn merges(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    let tile = bench.tile("merge");
    let check = |items: &[u32], middle: usize| {
        let buffer = stream.upload(items)?;
        let mut merged = stream.zeros(items.len())?;
        stream.merge(
            buffer.slice(..middle)?,
            buffer.slice(middle..)?,
            &mut merged,
        )?;
        keeps_or_faults(stream, &merged, items)
    };
    check(&words(200, 1, u32::MAX), 90).context("within a tile")?;
    if bench.is_simulated() {
        return Ok(());
    }
    check(&words(3 * tile + 5, 2, u32::MAX), tile).context("in several tiles")?;
    // Each tile's own items are in order, but it does not start where the one before it ends.
    let steps = |heights: [u32; 3]| heights.into_iter().flat_map(|height| vec![height; tile]);
    check(
        &Vec::from_iter(steps([5, 1, 3]).chain(steps([2, 6, 0]))),
        3 * tile,
    )
    .context("in steps")?;

    let fickle = op!(|x: u32, y: u32| (x ^ y ^ global_id() as u32) % 3 == 0);
    let mut merged = stream.zeros(3000)?;
    stream.merge_by(
        counting(0..1500u32),
        counting(1500..3000),
        fickle,
        &mut merged,
    )?;
    keeps_or_faults(stream, &merged, &positions(3000))
        .context("by a comparison that asks for its lane")
}

/// `<` contradicts itself where there are NaNs, so a sort by it leaves the inputs of a merge out of
/// order.
pub(super) fn merges_after_nans(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    let float = |bits: u64| {
        if bits.is_multiple_of(1000) {
            f32::NAN
        } else {
            (bits >> 40) as f32
        }
    };
    let items = Vec::from_iter(random(40_000, 3).into_iter().map(float));
    let less = op!(|x: f32, y: f32| x < y);
    let mut first = stream.upload(&items[..20_000])?;
    let mut second = stream.upload(&items[20_000..])?;
    stream.sort_by(&mut first, less.clone())?;
    stream.sort_by(&mut second, less.clone())?;
    stream.wait()?;
    let mut merged = stream.zeros(items.len())?;
    stream.merge_by(&first, &second, less, &mut merged)?;
    keeps_or_faults(stream, &merged, &items)
}

/// The comparison is consistent in each lane, but the lanes that search for one boundary between
/// tiles disagree.
pub(super) fn comparisons(bench: &Bench) -> Result<()> {
    let len = bench.edges(4).merge_tile.max(3 * bench.tile("sort_by")) + 300;
    let items = words(len, 4, u32::MAX);
    let mut sorted = bench.guarded(&items)?;
    bench.stream.sort_by(
        sorted.inner(),
        op!(|x: u32, y: u32| x + (global_id() as u32 % 2 << 27) < y),
    )?;
    is_permutation(sorted.download()?, &items)
}

/// One item has another key in one lane: the one that counts it for the histogram, that ranks it,
/// or that writes it.
pub(super) fn key_functions(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    if stream.device().target().is_processor() {
        return key_functions_on_a_processor(stream);
    }
    // The low byte is the key. Five items come before the one at position 32.
    let key = |position: u32| match position {
        0..5 => 0,
        32 => 1,
        _ => 2 + position % 200,
    };
    let mut items = Vec::from_iter(
        positions(bench.edges(4).merge_tile + 300)
            .into_iter()
            .map(|i| i << 8 | key(i)),
    );
    let special = items[32];
    let sort = |lane: usize| -> gpu_hl::Result<Buffer<u32>> {
        let mut sorted = stream.upload(&items)?;
        let fickle =
            op!(|item: u32| select((item == special) & (local_index() == lane), 100, item as u8));
        stream.sort_with(&mut sorted, SortOrder::by_key(fickle))?;
        stream.wait().map(|()| sorted)
    };
    for lane in [32, 0, 5] {
        refused(sort(lane), &[TWO_KEYS]).with_context(|| format!("in lane {lane}"))?;
    }
    // This lane never sees the item.
    let sorted = stream.download(&sort(7)?)?;
    items.sort_by_key(|&item| item as u8);
    same(&sorted, &items)
}

/// A group has one lane there, so a key can differ only between groups, or between calls.
fn key_functions_on_a_processor(stream: &Stream) -> Result<()> {
    let items = words(3 * LANE_ROWS, 6, u32::MAX);
    let by_group = op!(|item: u32| item + group_id() as u32 * 0x3000_0000);
    let mut sorted = stream.upload(&items)?;
    stream.sort_with(&mut sorted, SortOrder::by_key(by_group))?;
    is_permutation(stream.download(&sorted)?, &items)?;

    // Each place that calls it counts its own calls.
    let by_call = op!(|item: u32| {
        let mut calls = Shared::<[u32]>::with_len(1);
        calls[0] += 1;
        item + calls[0] * 0x3000_0000
    });
    let mut sorted = stream.upload(&items[..1000])?;
    stream.sort_with(&mut sorted, SortOrder::by_key(by_call))?;
    refused(stream.wait(), &[TWO_KEYS]).map(drop)
}

/// The positions are distinct, or there is a fault.
pub(super) fn top_k(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    let keys = stream.upload(&words(bench.edges(4).merge_tile + 100, 5, u32::MAX))?;
    let fickle = op!(|key: u32| key ^ (global_id() * global_size()) as u32 * 0x0101_0101);
    let found = stream.argsort_first_with::<u32, _>(&keys, 200, SortOrder::by_key(fickle))?;
    if let fault @ Err(_) = stream.wait() {
        return refused(fault, &[TWO_KEYS]).map(drop);
    }
    let mut found = stream.download(&found)?;
    found.sort_unstable();
    found.dedup();
    anyhow::ensure!(
        found.len() == 200 && (found[199] as usize) < keys.len(),
        "the positions are {found:?}"
    );
    Ok(())
}
