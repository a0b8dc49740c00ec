//! The radix sort.

use std::cmp::Reverse;

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;
use gpu_hl::primitives::SortOrder;
use proptest::sample::select;

use super::kit::{Bench, pick, positions, random, words};
use crate::harness::same;

/// Each has another set of digits that vary. Two have few different keys.
const MASKS: [u32; 8] = [
    u32::MAX,
    0xffff,
    0xffff_ff00,
    0x00ff_00ff,
    0xff00_0000,
    0,
    0x0101_0101,
    0x00ff_ff01,
];

fn sorts(bench: &Bench, mut keys: Vec<u32>) -> Result<()> {
    let mut buffer = bench.guarded(&keys)?;
    bench.litter(keys.len())?;
    bench.stream.sort(buffer.inner())?;
    keys.sort_unstable();
    buffer.holds(&keys)
}

pub(super) fn numbers(bench: &Bench) -> Result<()> {
    let edges = bench.edges(4);
    let tiles = edges.merge_tile.next_multiple_of(edges.radix_tile);
    for len in [0, 1, 2, 100]
        .into_iter()
        .chain(bench.around(&[edges.merge_tile, tiles]))
    {
        sorts(bench, words(len, 1, u32::MAX)).with_context(|| format!("{len} keys"))?;
    }
    for mask in if bench.is_slow { &MASKS[6..] } else { &MASKS } {
        sorts(bench, words(tiles + 77, 2, *mask))
            .with_context(|| format!("keys within {mask:#x}"))?;
    }
    if bench.is_simulated() {
        return Ok(());
    }
    // The greatest key has the digits of the padding.
    sorts(
        bench,
        (0..tiles as u32 + 3).map(|i| u32::MAX - i % 3).collect(),
    )?;
    let longest = if bench.is_slow {
        2 * tiles
    } else {
        40 * edges.radix_tile
    };
    bench.property(
        (0..longest, 0..1000u64, select(&MASKS)),
        |(len, seed, mask)| sorts(bench, words(len, seed, mask)),
    )
}

/// Keys that one group sorts, and keys for the radix sort. Most masks leave ties, which keep their
/// order.
pub(super) fn argsort(bench: &Bench) -> Result<()> {
    let (stream, edges) = (&bench.stream, bench.edges(8));
    let longest = edges.merge_tile + edges.radix_tile * if bench.is_slow { 2 } else { 20 };
    let ranges = [0..edges.merge_tile + 1, edges.merge_tile + 1..longest];
    ranges
        .into_iter()
        .take(if bench.is_simulated() && !bench.full {
            1
        } else {
            2
        })
        .try_for_each(|lens| {
            bench.property((lens, 0..1000u64, select(&MASKS)), |(len, seed, mask)| {
                let (keys, mut expected) = (words(len, seed, mask), positions(len));
                let found = stream.argsort::<u32, _>(&stream.upload(&keys)?)?;
                expected.sort_by_key(|&i| keys[i as usize]);
                same(&stream.download(&found)?, &expected)
            })
        })
}

/// A large capacity chooses the large tiles, and a length on the device keeps the work small.
pub(super) fn large_tiles(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    for len in bench.around(&[2 * bench.tile("sort")]) {
        let (mut keys, count) = (words(len + 1, 3, u32::MAX), stream.upload(&[len as u64])?);
        keys.resize(1 << bench.knob("sort_small", "below_log2"), 0);
        let mut buffer = bench.guarded(&keys)?;
        stream.sort(buffer.inner().limit_mut(&count))?;
        keys[..len].sort_unstable();
        buffer
            .holds(&keys)
            .with_context(|| format!("{len} keys in large tiles"))?;
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, Element)]
#[repr(C)]
struct Record {
    rank: i16,
    class: u8,
    /// It is never zero, which padding is.
    tag: u8,
}

#[device]
fn key_of(record: Record) -> (u8, i16) {
    assert!(record.tag != 0, "a key function was given padding");
    (record.class, record.rank)
}

/// Pairs with a struct for a key, in descending order of three digits, under a length that changes
/// between replays.
pub(super) fn records_in_a_graph(bench: &Bench) -> Result<()> {
    let (stream, edges) = (&bench.stream, bench.edges(8));
    let tiles = edges.merge_tile.next_multiple_of(edges.radix_tile);
    let record = |bits: u64| Record {
        rank: (bits % 600) as i16 - 300,
        class: (bits >> 62) as u8,
        tag: (bits >> 32) as u8 | 1,
    };
    let records = Vec::from_iter(random(tiles + 2, 4).into_iter().map(record));
    let (mut keys, mut values) = (
        bench.guarded(&records)?,
        bench.guarded(&positions(records.len()))?,
    );
    let mut count = stream.zeros::<u64>(1)?;
    let order = SortOrder::by_key(op!(|record| key_of(record))).reversed();
    let (graph, ()) = stream.device().record(|stream| {
        stream.sort_pairs_with(keys.inner().limit_mut(&count), values.inner(), order)
    })?;

    let mut expected = positions(records.len());
    let beyond = (!bench.is_simulated()).then_some(usize::MAX);
    for len in [0, 1]
        .into_iter()
        .chain(bench.around(&[edges.radix_tile, tiles]))
        .chain(beyond)
    {
        stream.fill(&mut count, len as u64)?;
        stream.replay(&graph)?;
        let key = |&i: &u32| Reverse((records[i as usize].class, records[i as usize].rank));
        expected[..len.min(records.len())].sort_by_key(key);
        keys.holds(&pick(&records, &expected))
            .and_then(|()| values.holds(&expected))
            .context(format!("{len} pairs"))?;
    }
    Ok(())
}
