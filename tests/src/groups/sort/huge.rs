//! Inputs that are made and checked on the device.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::DeviceKind;
use gpu_hl::lang::Ordering::Relaxed;
use gpu_hl::prelude::*;
use gpu_hl::primitives::Segments;

use super::kit::Bench;
use crate::harness::{Context, on_a_gpu};

const BEYOND: usize = (1 << 32) + 5;
const BUFFERS: [u64; 3] = [4 * BEYOND as u64, 4 * BEYOND as u64, 8 << 30];

#[device]
fn mix(x: u64) -> u32 {
    let x = (x + 1) * 0x9e37_79b9_7f4a_7c15;
    (((x ^ x >> 31) * 0x94d0_49bb_1331_11eb) >> 32) as u32
}

fn keys_within(stream: &Stream, len: usize, mask: u32) -> Result<Buffer<u32>> {
    Ok(stream.collect(counting(0..len as u64).map(op!(|i| mix(i) & mask)))?)
}

/// Counts the keys that are less than the one before in their segment, and sums a hash of each with
/// its segment.
#[kernel]
fn survey(keys: &[u32], segment_len: usize, found: &mut [u32]) {
    let (mut descents, mut sum) = (0u32, 0u32);
    for i in (global_id()..keys.len()).step_by(global_size()) {
        descents += (i % segment_len > 0 && keys[i] < keys[i - 1]) as u32;
        sum += mix(((i / segment_len) as u64) << 32 | keys[i] as u64);
    }
    found[0].fetch_add(descents.min(1), Relaxed);
    found[1].fetch_add(sum, Relaxed);
}

/// `sort` sorts each `segment_len` of `len` keys.
fn sorts(
    stream: &Stream,
    [len, segment_len]: [usize; 2],
    mask: u32,
    sort: impl FnOnce(&mut Buffer<u32>) -> gpu_hl::Result<()>,
) -> Result<()> {
    let look = |keys: &Buffer<u32>| {
        let mut found = stream.zeros(2)?;
        survey::launch(
            stream,
            LaunchConfig::linear((len / 64).clamp(1, 1 << 20)),
            (keys, segment_len, &mut found),
        )?;
        stream.download(&found)
    };
    let mut keys = keys_within(stream, len, mask)?;
    let before = look(&keys)?;
    sort(&mut keys)?;
    let (after, what) = (
        look(&keys)?,
        format!("{len} keys within {mask:#x}, in segments of {segment_len}"),
    );
    ensure!(
        after[0] == 0,
        "{what}: {} lanes saw keys out of order",
        after[0]
    );
    ensure!(
        after[1] == before[1],
        "{what}: they are in order, but not the same keys"
    );
    Ok(())
}

fn in_segments(stream: &Stream, len: usize, segment_len: usize) -> Result<()> {
    let (end, step) = (len as u64, segment_len as u64);
    let offsets =
        stream.collect(counting(0..end.div_ceil(step) + 1).map(op!(|i| (i * step).min(end))))?;
    sorts(stream, [len, segment_len], u32::MAX, |keys| {
        stream.sort_segments(keys, Segments::offsets(&offsets))
    })
}

pub(super) fn keys(context: &Context) -> Result<()> {
    on_a_gpu(context, &BUFFERS, |stream| {
        // With the second mask, one count is beyond 32 bits in three passes.
        [u32::MAX, 0xff00]
            .into_iter()
            .try_for_each(|mask| sorts(stream, [BEYOND; 2], mask, |keys| stream.sort(keys)))?;
        sorts(stream, [BEYOND; 2], u32::MAX, |keys| {
            stream.sort_by(keys, op!(|x, y| x < y))
        })
        .context("by a comparison")
    })
}

pub(super) fn segments(context: &Context) -> Result<()> {
    on_a_gpu(context, &BUFFERS, |stream| {
        [1000, BEYOND - 3]
            .into_iter()
            .try_for_each(|len| in_segments(stream, BEYOND, len))
    })
}

/// Enough tiles to fill a GPU many times.
pub(super) fn millions(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    let len = match stream.device().info().kind {
        DeviceKind::Gpu => (1 << 25) + 3,
        _ if bench.is_simulated() => 2000,
        _ => (1 << 20) + 3,
    };
    for mask in [u32::MAX, 0xffff, 0x00ff_ff03] {
        sorts(stream, [len; 2], mask, |keys| stream.sort(keys))?;
    }
    sorts(stream, [len; 2], u32::MAX, |keys| {
        stream.sort_by(keys, op!(|x, y| x < y))
    })
    .context("by a comparison")?;
    [8, 256, len / 5]
        .into_iter()
        .try_for_each(|segment_len| in_segments(stream, len, segment_len))?;

    let (mut keys, mut values) = (
        keys_within(stream, len, 0xff0f_0f0f)?,
        stream.collect(counting(0..len as u32))?,
    );
    let mut joined = stream
        .collect(zip(&keys, &values).map(op!(|(key, value)| (key as u64) << 32 | value as u64)))?;
    stream.sort_pairs(&mut keys, &mut values)?;
    stream.sort(&mut joined)?;
    let (keys, values, joined) = (
        stream.download(&keys)?,
        stream.download(&values)?,
        stream.download(&joined)?,
    );
    ensure!(
        joined.is_sorted_by(|x, y| x < y),
        "keys of 64 bits are out of order"
    );
    let differs = |&i: &usize| joined[i] != u64::from(keys[i]) << 32 | u64::from(values[i]);
    ensure!(
        !(0..len).any(|i| differs(&i)),
        "pairs differ from keys of 64 bits at {:?}",
        (0..len).find(differs)
    );
    Ok(())
}
