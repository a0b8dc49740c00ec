//! Keys that leading digits tell little about. A processor sorts their ties in further rounds.

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;
use gpu_hl::primitives::{Segments, SortOrder};

use super::kit::{Bench, LANE_REACH, LANE_ROWS, nans_last, pick, positions, random};
use crate::harness::{same, skip};

/// Makes a key of some random bits.
type Shape = fn(u64) -> u64;

const SHAPES: [(&str, Shape); 7] = [
    ("at every scale", |bits| bits >> (bits % 64)),
    ("at every scale from the top", |bits| !(bits >> (bits % 64))),
    ("in clusters within clusters", |bits| {
        bits & 0x8000_0080_0001_0107
    }),
    ("with a few far away", |bits| match bits % 1000 {
        0 => 0,
        1 => u64::MAX,
        _ => (1 << 40) + (bits >> 50),
    }),
    ("mostly equal", |bits| if bits % 10 == 0 { bits } else { 7 }),
    ("of few values, and some beyond", |bits| match bits % 5000 {
        0 => bits >> 40,
        1 => 0,
        _ => 1000 + (bits >> 55),
    }),
    ("all equal", |_| 7),
];

fn keys(len: usize, shape: Shape) -> Vec<u64> {
    random(len, 1).into_iter().map(shape).collect()
}

fn sorts_pairs(bench: &Bench, keys: &[u64]) -> Result<()> {
    let mut expected = positions(keys.len());
    let mut sorted = bench.guarded(keys)?;
    let mut values = bench.guarded(&expected)?;
    bench.litter(keys.len())?;
    bench.stream.sort_pairs(sorted.inner(), values.inner())?;
    expected.sort_by_key(|&i| keys[i as usize]);
    sorted.holds(&pick(keys, &expected))?;
    values.holds(&expected)
}

fn require_a_processor(bench: &Bench) -> Result<()> {
    if bench.stream.device().target().is_processor() && !bench.is_simulated() {
        return Ok(());
    }
    Err(skip("only a processor sorts in rounds"))
}

pub(super) fn pairs(bench: &Bench) -> Result<()> {
    require_a_processor(bench)?;
    for len in bench.around(&[LANE_REACH, 1000, LANE_ROWS]) {
        let count = if bench.is_slow && len > 1001 {
            1
        } else {
            SHAPES.len()
        };
        for (name, shape) in &SHAPES[..count] {
            sorts_pairs(bench, &keys(len, *shape)).with_context(|| format!("{len} keys {name}"))?;
        }
    }
    // Each round parts only one key from the others, so there are as many rounds as there can be.
    let outliers = (0..6).map(|round| u64::MAX >> (10 * round));
    let cluster = (0..=LANE_REACH as u64).map(|i| u64::from(i < LANE_REACH as u64));
    sorts_pairs(bench, &Vec::from_iter(outliers.chain(cluster))).context("the most rounds")
}

/// Floats of all sizes with NaNs among them, under a length that changes between replays.
pub(super) fn floats_in_a_graph(bench: &Bench) -> Result<()> {
    require_a_processor(bench)?;
    let stream = &bench.stream;
    let capacity = if bench.is_slow { 1 } else { 5 } * LANE_ROWS + 3;
    let float = |bits: u64| f32::from_bits(bits as u32);
    let mut expected = Vec::from_iter(random(capacity, 2).into_iter().map(float));
    let mut sorted = bench.guarded(&expected)?;
    let mut count = stream.zeros::<u64>(1)?;
    let (graph, ()) = stream
        .device()
        .record(|stream| stream.sort(sorted.inner().limit_mut(&count)))?;
    for len in [0, 1, 30, 3000, capacity] {
        stream.fill(&mut count, len as u64)?;
        stream.replay(&graph)?;
        expected[..len].sort_by(nans_last);
        sorted.holds(&expected).context(format!("{len} floats"))?;
    }
    Ok(())
}

/// A key of over 64 bits takes several sorts, of all rows or of each segment.
pub(super) fn wide_keys(bench: &Bench) -> Result<()> {
    require_a_processor(bench)?;
    let stream = &bench.stream;
    let order = || SortOrder::by_key(op!(|item: u64| (item as u8 & 3, item >> 60)));
    let key = |item: &u64| (*item as u8 & 3, item >> 60);
    let items = random(LANE_ROWS + 1, 3);

    let mut expected = items.clone();
    let mut sorted = stream.upload(&items)?;
    stream.sort_with(&mut sorted, order())?;
    expected.sort_by_key(key);
    same(&stream.download(&sorted)?, &expected)?;

    let mut expected = items.clone();
    let mut sorted = stream.upload(&items)?;
    let offsets = stream.upload(&[0, 100, 5000, 5010, 5500])?;
    stream.sort_segments_with(&mut sorted, Segments::offsets(&offsets), order())?;
    for range in [0..100, 100..5000, 5000..5010, 5010..5500] {
        expected[range].sort_by_key(key);
    }
    same(&stream.download(&sorted)?, &expected).context("in segments")
}

/// One segment is too long for two digits to tell its keys apart.
pub(super) fn a_long_segment(bench: &Bench) -> Result<()> {
    require_a_processor(bench)?;
    if bench.is_slow {
        return Err(skip("it is too long for a slow device"));
    }
    let stream = &bench.stream;
    let mut expected = keys(150_000, SHAPES[0].1);
    let mut sorted = stream.upload(&expected)?;
    let offsets = stream.upload(&[0, 150_000])?;
    stream.sort_segments(&mut sorted, Segments::offsets(&offsets))?;
    expected.sort_unstable();
    same(&stream.download(&sorted)?, &expected)
}

/// Several lanes collect candidates, from as many keys as a length on the device says.
pub(super) fn first_positions(bench: &Bench) -> Result<()> {
    require_a_processor(bench)?;
    let stream = &bench.stream;
    let capacity = 2 * LANE_ROWS + 1;
    let mut inputs = vec![Vec::from_iter((0..capacity as u64).rev())];
    inputs.extend(SHAPES.map(|(_, shape)| keys(capacity, shape)));
    inputs.push(vec![u64::MAX; capacity]);
    for (number, keys) in inputs
        .iter()
        .enumerate()
        .skip(if bench.is_slow { 7 } else { 0 })
    {
        let buffer = stream.upload(keys)?;
        for (len, count) in [(capacity, 1), (capacity, 300), (LANE_ROWS + 9, 50), (7, 50)] {
            let limit = stream.upload(&[len as u64])?;
            let found = stream.argsort_first::<u32, _>(buffer.limit(&limit), count)?;
            let mut expected = positions(len);
            expected.sort_by_key(|&i| keys[i as usize]);
            expected.resize(count, 0);
            same(&stream.download(&found)?, &expected)
                .with_context(|| format!("{count} of {len} keys of input {number}"))?;
        }
    }
    Ok(())
}
