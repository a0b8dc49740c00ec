//! Sorts whose input would not be the same for all of their launches.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use gpu_hl::Graph;
use gpu_hl::prelude::*;
use gpu_hl::primitives::Segments;

use super::kit::{Bench, positions, words};
use crate::harness::same;

/// Does `work` while another thread keeps replaying `graph`.
fn while_replaying(
    device: &Device,
    graph: &Graph,
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let other = device.stream()?;
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let replays = scope.spawn(|| {
            while !is_done.load(Relaxed) {
                other.replay(graph).and_then(|()| other.wait())?;
            }
            Ok(())
        });
        let outcome = work();
        is_done.store(true, Relaxed);
        outcome.and(replays.join().expect("it does not panic"))
    })
}

/// Another thread keeps replaying a graph that changes the high bytes of the keys.
pub(super) fn by_replays(bench: &Bench) -> Result<()> {
    let (stream, edges) = (&bench.stream, bench.edges(4));
    let names = positions(edges.merge_tile + edges.radix_tile);
    let mut keys = stream.upload(&Vec::from_iter(
        names.iter().map(|name| (name % 7) << 24 | name),
    ))?;
    let (graph, ()) = stream
        .device()
        .record(|stream| stream.for_each(&mut keys, op!(|key: u32| key + (37 << 24))))?;
    while_replaying(stream.device(), &graph, || {
        (0..3).try_for_each(|_| Ok(stream.sort(&mut keys)?))
    })?;
    let mut found = Vec::from_iter(stream.download(&keys)?.iter().map(|key| key & 0x00ff_ffff));
    found.sort_unstable();
    same(&found, &names)?;

    stream.sort(&mut keys)?;
    anyhow::ensure!(
        stream.download(&keys)?.is_sorted(),
        "keys that a graph holds are sorted"
    );
    Ok(())
}

/// A merge and a top k see one state of their input, though another thread keeps swapping its
/// halves.
pub(super) fn reads_by_replays(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    let half = bench.edges(4).merge_tile.max(bench.tile("merge"));
    let sorted = positions(2 * half);
    let mut keys = stream.upload(&sorted)?;
    let swap = op!(|key: u32| (key + half as u32) % (2 * half as u32));
    let (graph, ()) = stream
        .device()
        .record(|stream| stream.for_each(&mut keys, swap))?;
    while_replaying(stream.device(), &graph, || {
        for _ in 0..5 {
            let mut merged = stream.zeros(2 * half)?;
            stream.merge(keys.slice(..half)?, keys.slice(half..)?, &mut merged)?;
            same(&stream.download(&merged)?, &sorted)?;
            let least = stream.download(&stream.argsort_first::<u32, _>(&keys, 10)?)?;
            let start = if least[0] == 0 { 0 } else { half };
            same(&least, &sorted[start..start + 10])?;
        }
        Ok(())
    })
}

pub(super) fn by_lazy_segments(bench: &Bench) -> Result<()> {
    let (stream, len) = (&bench.stream, bench.edges(4).group + 1);
    let mut keys = words(len, 11, u32::MAX);
    let (mut sorted, count) = (bench.guarded(&keys)?, stream.upload(&[4u64])?);
    let offsets = counting(0..9usize)
        .map(op!(|i: usize| 3 + i * 50))
        .limit(&count);
    stream.sort_segments(sorted.inner(), Segments::offsets(offsets))?;
    keys[3..153].chunks_mut(50).for_each(<[u32]>::sort_unstable);
    sorted.holds(&keys)?;

    // These overlap in the sort's launch, and are empty in the check's. On a processor the sort's
    // groups have one lane, and elsewhere it has several groups where the check has one.
    let count = bench.knob("sort_segments", "short_group") + 1;
    let is_processor = stream.device().target().is_processor();
    let ends = counting(0..count).map(op!(|_| {
        let is_sorting = select(is_processor, group_size() == 1, group_count() > 1);
        select(is_sorting, len, 0)
    }));
    stream.sort_segments(sorted.inner(), Segments::ranges(constant(0, count), ends))?;
    sorted.holds(&keys)
}
