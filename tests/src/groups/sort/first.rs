//! The first positions of an order.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::primitives::SortOrder;

use super::kit::{Bench, positions, random, words};
use crate::harness::{Context, refused, same};

/// The start of a stable sort, filled up with zeros.
fn expected<K: Ord>(len: usize, count: usize, key: impl Fn(usize) -> K) -> Vec<u32> {
    let mut all = positions(len);
    all.sort_by_key(|&i| key(i as usize));
    all.resize(count, 0);
    all
}

/// The greatest of `len` keys, where the length is on the device.
pub(super) fn numbers(bench: &Bench) -> Result<()> {
    let (stream, capacity) = (&bench.stream, bench.edges(4).merge_tile + 100);
    let check = |(len, count, mask, seed): (usize, usize, u32, u64)| {
        let keys = Vec::from_iter(
            words(capacity, seed, mask)
                .into_iter()
                .map(|word| word as i32),
        );
        let (buffer, limit) = (stream.upload(&keys)?, stream.upload(&[len as u64])?);
        bench.litter(2 * count)?;
        let found = stream.argsort_first_with::<u32, _>(
            buffer.limit(&limit),
            count,
            SortOrder::descending(),
        )?;
        same(
            &stream.download(&found)?,
            &expected(len, count, |i| !keys[i]),
        )
        .with_context(|| format!("{count} of {len} keys of {mask:#x}"))
    };
    check((capacity, 300, 0x8100_0003, 1))?;
    if bench.is_simulated() {
        return Ok(());
    }
    [
        (capacity, 1, u32::MAX, 2),
        (capacity, 10, 0, 3),
        (20, 50, u32::MAX, 4),
        (0, 5, 1, 5),
        (9, 0, 1, 6),
    ]
    .into_iter()
    .try_for_each(check)?;
    bench.property(
        (0..capacity, 0..capacity / 2, 0..u32::MAX, 0..1000u64),
        check,
    )
}

pub(super) fn orders(bench: &Bench) -> Result<()> {
    let (stream, len) = (&bench.stream, bench.edges(4).merge_tile + 100);
    let keys = Vec::from_iter(
        random(len, 7)
            .into_iter()
            .map(|bits| bits & 0x8000_0101_0003_80ff),
    );
    let buffer = stream.upload(&keys)?;
    let first = |order, count| -> Result<Vec<u32>> {
        Ok(stream.download(&stream.argsort_first_with(&buffer, count, order)?)?)
    };
    same(
        &first(SortOrder::ascending(), 200)?,
        &expected(len, 200, |i| keys[i]),
    )
    .context("two words")?;
    same(
        &first(SortOrder::ascending().bits(3..16), 99)?,
        &expected(len, 99, |i| keys[i] >> 3 & 0x1fff),
    )?;
    same(&first(SortOrder::ascending().bits(0..0), 3)?, &[0, 1, 2]).context("no bits")?;
    let wide = SortOrder::by_key(op!(|key: u64| (key as u8 & 1, key))).reversed();
    same(
        &first(wide, 77)?,
        &expected(len, 77, |i| (!keys[i] & 1, !keys[i])),
    )
    .context("three words")?;
    same(
        &first(SortOrder::ascending(), usize::MAX)?,
        &expected(len, len, |i| keys[i]),
    )
    .context("more than all")?;

    // A graph finds the bound anew at each replay.
    let (graph, found) = stream
        .device()
        .record(|stream| stream.argsort_first(&buffer, 200))?;
    stream.replay(&graph)?;
    let mut buffer = buffer;
    stream.for_each(&mut buffer, op!(|key: u64| !key))?;
    stream.replay(&graph)?;
    same(
        &stream.download::<u32>(&found)?,
        &expected(len, 200, |i| !keys[i]),
    )
    .context("in a graph")?;

    let error = stream
        .argsort_first::<u8, _>(&buffer, 1)
        .err()
        .context("a byte was taken")?;
    ensure!(
        error
            .to_string()
            .contains("a `u8` cannot hold the positions"),
        "{error}"
    );
    Ok(())
}

/// No later key can come before the first two, but each is still computed.
pub(super) fn fault_after_the_least_keys(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let keys = stream.upload(&[0u32, 0, 5])?;
    let indices = stream.upload_iter((0..100u32).map(|n| if n < 99 { n % 3 } else { 3 }))?;
    let first = stream.argsort_first::<u32, _>(keys.gather(&indices), 1)?;
    refused(stream.download(&first), &["out of range"]).map(drop)
}
