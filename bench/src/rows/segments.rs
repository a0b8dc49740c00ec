//! Primitives over segments, which both sides are given as 32-bit offsets.

use anyhow::Result;
use fastrand::Rng;
use gpu_hl::AsView;
use gpu_hl::primitives::Segments;

use super::{Row, Setup};
use crate::data::{check_sums, random};
use crate::peer::{PrimitivePeer, Task};
use crate::timing::{Times, Work, compare};

pub(super) const ROWS: &[Row] = &[
    Row {
        name: "seg-sum-8",
        device: "cuda",
        run: |setup| sums(setup, Lengths::Even(8)),
    },
    Row {
        name: "seg-sum-256",
        device: "cuda",
        run: |setup| sums(setup, Lengths::Even(256)),
    },
    Row {
        name: "seg-sum-4m",
        device: "cuda",
        run: |setup| sums(setup, Lengths::Even(setup.size(1 << 22))),
    },
    Row {
        name: "seg-sum-skewed",
        device: "cuda",
        run: |setup| sums(setup, Lengths::Skewed),
    },
    Row {
        name: "seg-sort-8",
        device: "cuda",
        run: |setup| sorts(setup, Lengths::Even(8)),
    },
    Row {
        name: "seg-sort-256",
        device: "cuda",
        run: |setup| sorts(setup, Lengths::Even(256)),
    },
    Row {
        name: "seg-sort-4m",
        device: "cuda",
        run: |setup| sorts(setup, Lengths::Even(setup.size(1 << 22))),
    },
    Row {
        name: "seg-sort-skewed",
        device: "cuda",
        run: |setup| sorts(setup, Lengths::Skewed),
    },
    Row {
        name: "seg-copy-skewed",
        device: "cuda",
        run: copies,
    },
];

const ITEMS: usize = 1 << 26;

#[derive(Clone, Copy)]
enum Lengths {
    Even(usize),
    /// Pareto distributed: shape 1.1, least 4, cut at 10^7.
    Skewed,
}

impl Lengths {
    /// The offsets of segments that cover `len` items.
    fn offsets(self, len: usize) -> Vec<u32> {
        let mut rng = Rng::with_seed(3);
        let mut draw = || match self {
            Self::Even(length) => length,
            Self::Skewed => (4.0 * (1.0 - rng.f64()).powf(-1.0 / 1.1)).min(1e7) as usize,
        };
        let mut offsets = vec![0];
        let mut end = 0;
        while end < len {
            end = len.min(end + draw());
            offsets.push(end as u32);
        }
        offsets
    }
}

fn sums(setup: &Setup, lengths: Lengths) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let len = setup.size(ITEMS);
    let items = random(len, 1, |rng| rng.f32());
    let offsets = lengths.offsets(len);
    let count = offsets.len() - 1;
    let x = stream.upload(&items)?;
    let device_offsets = stream.upload(&offsets)?;
    let mut sums = stream.zeros::<f32>(count)?;
    let theirs = peer.prepare(Task::SumSegments {
        items: &items,
        offsets: &offsets,
    })?;
    let ours = || stream.sum_segments(&x, Segments::offsets(&device_offsets), &mut sums);
    let times = compare(Work::on(stream, ours), theirs.work())?;
    theirs.check_with(0, stream, sums.view(), check_sums)?;
    Ok(times)
}

fn sorts(setup: &Setup, lengths: Lengths) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let len = setup.size(ITEMS);
    let keys = random(len, 1, |rng| rng.u32(..));
    let offsets = lengths.offsets(len);
    let device_offsets = stream.upload(&offsets)?;
    let theirs = peer.prepare(Task::SortSegments {
        keys: &keys,
        offsets: &offsets,
    })?;
    setup.compare_in_place(
        [&keys],
        |[keys]| stream.sort_segments(keys, Segments::offsets(&device_offsets)),
        &theirs,
    )
}

/// The ranges fill the output in a random order. The peer is the faster of CUB's two calls.
fn copies(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let len = setup.size(ITEMS);
    let items = random(len, 1, |rng| rng.u32(..));
    let offsets = Lengths::Skewed.offsets(len);
    let mut order: Vec<_> = (0..offsets.len() - 1).collect();
    Rng::with_seed(4).shuffle(&mut order);
    let mut places = vec![0; order.len()];
    let mut end = 0;
    for range in order {
        places[range] = end;
        end += offsets[range + 1] - offsets[range];
    }

    let x = stream.upload(&items)?;
    let device_offsets = stream.upload(&offsets)?;
    let device_places = stream.upload(&places)?;
    let mut output = stream.zeros::<u32>(len)?;
    let mut against = |by_bytes| {
        let theirs = peer.prepare(Task::CopyRanges {
            items: &items,
            offsets: &offsets,
            places: &places,
            by_bytes,
        })?;
        let ours = || {
            stream.copy_ranges(
                &x,
                Segments::offsets(&device_offsets),
                &device_places,
                &mut output,
            )
        };
        let times = compare(Work::on(stream, ours), theirs.work())?;
        theirs.check(0, stream, output.view())?;
        anyhow::Ok(times)
    };
    Ok(std::cmp::min_by(against(false)?, against(true)?, |x, y| {
        x.peer_ms
            .partial_cmp(&y.peer_ms)
            .expect("a time is a number")
    }))
}
