//! Wide numbers, which are sorted by their highest digits before their ties are broken.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::HostOptions;
use gpu_hl::prelude::*;
use gpu_hl::primitives::SortOrder;
use gpu_hl::tuning::Tuning;
use proptest::collection::vec;
use proptest::sample::select;

use super::kit::{Bench, nans_last, pick, positions, random};
use crate::harness::{Context, skip};

/// Has short inputs take that way, and gives a length that does.
fn enable(bench: &Bench) -> Result<usize> {
    let device = bench.stream.device();
    if !device.supports(Feature::ForwardProgress) || device.subgroup_width() < 32 {
        return Err(skip("it sorts by every digit"));
    }
    bench
        .stream
        .set_tuning(&Tuning::new().with("sort_wide.ties_log2", 10)?);
    Ok((bench.edges(8).merge_tile + 1).next_multiple_of(1 << 11))
}

/// At least `len` random keys in no order, among which are `runs` that agree in all but the bits of
/// `mask`.
fn tied(len: usize, seed: u64, runs: &[usize], mask: u64) -> Vec<u64> {
    let mut keys = random(len.max(runs.iter().sum()), seed);
    let mut rest = &mut keys[..];
    for &len in runs {
        let (run, later) = rest.split_at_mut(len);
        let high = run[0] & !mask;
        run.iter_mut().for_each(|key| *key = high | *key & mask);
        rest = later;
    }
    let mut shuffled = Vec::from_iter(random(keys.len(), seed + 1).into_iter().zip(keys));
    shuffled.sort_unstable();
    shuffled.into_iter().map(|(_, key)| key).collect()
}

fn sorts(bench: &Bench, mut keys: Vec<u64>) -> Result<()> {
    let mut buffer = bench.guarded(&keys)?;
    bench.litter(keys.len() / 16)?;
    bench.stream.sort(buffer.inner())?;
    keys.sort_unstable();
    buffer.holds(&keys)
}

pub(super) fn keys(bench: &Bench) -> Result<()> {
    let (len, edges) = (enable(bench)?, bench.edges(8));
    // Runs of each class of length. The long one spoils the digits' spread, so more keys surround
    // it.
    let runs = [
        vec![2, 3, 4, 5, 31, 32, 33, 70],
        bench.around(&[edges.lane, 2 * edges.lane]),
    ]
    .concat();
    sorts(bench, tied(len, 1, &runs, 0xffff)).context("short runs")?;
    sorts(bench, tied(3 * edges.group, 2, &[edges.group + 1], 0xff)).context("a long run")?;
    // These runs are the first and the last, and the end falls on a word of marks, or just within
    // one.
    for len in [len, len + 1] {
        let mut keys = random(len, 3);
        keys[..8].copy_from_slice(&[2, 1, 0, !0, !1, !2, !3, !4]);
        sorts(bench, keys).with_context(|| format!("runs at both ends of {len} keys"))?;
    }
    // The leading digits decide nothing, or are all that varies.
    sorts(bench, tied(len, 4, &[len], 0xff_ffff)).context("a constant start")?;
    sorts(
        bench,
        Vec::from_iter(random(len, 5).iter().map(|key| key << 48)),
    )
    .context("a constant end")?;
    sorts(bench, tied(len, 6, &vec![len / 64; 64], 0xffff_ffff)).context("nothing but clusters")?;
    let runs = vec(1..if bench.is_slow { 200 } else { 2 * edges.group }, 0..8);
    bench.property(
        (0..1000u64, runs, select(&[0, 1, 0xff00, 0xffff_ffff])),
        |(seed, runs, mask)| {
            // If most keys were in runs, a sample would show it, and no ties would be left.
            sorts(
                bench,
                tied(
                    len.max(2 * runs.iter().sum::<usize>()) + seed as usize,
                    seed,
                    &runs,
                    mask,
                ),
            )
        },
    )
}

/// Floats with values, in descending order, under a length that changes between replays. Equal keys
/// keep their order.
pub(super) fn pairs_in_a_graph(bench: &Bench) -> Result<()> {
    let (stream, len) = (&bench.stream, enable(bench)?);
    let mut floats = Vec::from_iter(
        tied(len, 6, &[2, 2, 2, 3, 4, 4, 9, 100], 3)
            .into_iter()
            .map(f64::from_bits),
    );
    floats[..3].copy_from_slice(&[-f64::NAN, f64::NAN, f64::from_bits(u64::MAX)]);
    let (mut keys, mut values) = (bench.guarded(&floats)?, bench.guarded(&positions(len))?);
    let (mut count, tuning) = (stream.zeros::<u64>(1)?, stream.tuning());
    let (graph, ()) = stream.device().record(|stream| {
        stream.set_tuning(&tuning);
        stream.sort_pairs_with(
            keys.inner().limit_mut(&count),
            values.inner(),
            SortOrder::descending(),
        )
    })?;
    let mut expected = positions(len);
    for len in [0, 1, len / 2, len] {
        stream.fill(&mut count, len as u64)?;
        stream.replay(&graph)?;
        expected[..len].sort_by(|&i, &j| nans_last(&floats[j as usize], &floats[i as usize]));
        keys.holds(&pick(&floats, &expected))
            .and_then(|()| values.holds(&expected))
            .context(format!("{len} pairs"))?;
    }
    Ok(())
}

/// A graph keeps all the scratch memory of its sort, of which a second copy of the keys is the
/// most.
pub(super) fn scratch_in_a_graph(_: &Context) -> Result<()> {
    let (device, len) = (Device::host(HostOptions::default().like_h100())?, 1 << 24);
    let mut keys = device.stream()?.zeros::<u64>(len)?;
    let before = device.pool().stats().in_use;
    let _graph = device.record(|stream| stream.sort(&mut keys))?;
    let per_key = (device.pool().stats().in_use - before) as f64 / len as f64;
    ensure!(
        (9.0..15.0).contains(&per_key),
        "it takes {per_key} bytes for each key"
    );
    Ok(())
}
