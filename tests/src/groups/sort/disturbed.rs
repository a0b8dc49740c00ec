//! Sorts whose input would not be the same for all of their launches.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use gpu_hl::prelude::*;
use gpu_hl::primitives::Segments;

use super::kit::{Bench, positions, words};
use crate::harness::same;

/// Another thread keeps replaying a graph that changes the high bytes of the keys.
pub(super) fn by_replays(bench: &Bench) -> Result<()> {
    let (stream, edges) = (&bench.stream, bench.edges(4));
    let (names, is_done) = (positions(edges.merge_tile + edges.radix_tile), AtomicBool::new(false));
    let mut keys = stream.upload(&Vec::from_iter(names.iter().map(|name| (name % 7) << 24 | name)))?;
    let (graph, ()) = stream.device().record(|stream| stream.for_each(&mut keys, op!(|key: u32| key + (37 << 24))))?;
    let other = stream.device().stream()?;
    std::thread::scope(|scope| {
        let replays = scope.spawn(|| {
            while !is_done.load(Relaxed) {
                other.replay(&graph).and_then(|()| other.wait())?;
            }
            Ok(())
        });
        let sorted = (0..3).try_for_each(|_| stream.sort(&mut keys));
        is_done.store(true, Relaxed);
        sorted.and(replays.join().expect("it does not panic"))
    })?;
    let mut found = Vec::from_iter(stream.download(&keys)?.iter().map(|key| key & 0x00ff_ffff));
    found.sort_unstable();
    same(&found, &names)?;

    stream.sort(&mut keys)?;
    anyhow::ensure!(stream.download(&keys)?.is_sorted(), "keys that a graph holds are sorted");
    Ok(())
}

pub(super) fn by_lazy_segments(bench: &Bench) -> Result<()> {
    let (stream, len) = (&bench.stream, bench.edges(4).group + 1);
    let mut keys = words(len, 11, u32::MAX);
    let (mut sorted, count) = (bench.guarded(&keys)?, stream.upload(&[4u64])?);
    let offsets = counting(0..9usize).map(op!(|i: usize| 3 + i * 50)).limit(&count);
    stream.sort_segments(sorted.inner(), Segments::offsets(offsets))?;
    keys[3..153].chunks_mut(50).for_each(<[u32]>::sort_unstable);
    sorted.holds(&keys)?;

    // These are empty in a launch of one group, such as the check's, and overlap in the sort's.
    let count = bench.knob("sort_segments", "short_group") + 1;
    let ends = counting(0..count).map(op!(|_| select(group_count() > 1, len, 0)));
    stream.sort_segments(sorted.inner(), Segments::ranges(constant(0, count), ends))?;
    sorted.holds(&keys)
}
