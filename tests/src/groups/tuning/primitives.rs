//! One call of each primitive that has knobs. The input is ordered so that what is expected needs
//! no sort.

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;
use gpu_hl::primitives::{Bins, Scan, Segments};

use crate::harness::same;

const RUN: usize = 37;

/// `len` is coprime to 7919.
pub(super) fn check(stream: &Stream, len: usize) -> Result<()> {
    let step = u32::MAX / len as u32;
    let sorted = Vec::from_iter((0..len as u32).map(|i| i * step));
    let items = Vec::from_iter((0..len).map(|i| sorted[i * 7919 % len]));
    let (x, mut y, mut z) = (
        stream.upload(&items)?,
        stream.zeros::<u32>(len)?,
        stream.zeros::<u32>(len)?,
    );
    let sum = |items: &[u32]| items.iter().fold(0u32, |sum, &x| sum.wrapping_add(x));
    let starts = |buffer: &Buffer<u32>, expected: &[u32], what| {
        same(
            &stream.download(&buffer.slice(..expected.len())?)?,
            expected,
        )
        .context(what)
    };

    // Sums take items that are small enough for all of them to fit.
    let small = Vec::from_iter(items.iter().map(|&x| x / len as u32));
    let summands = stream.upload(&small)?;
    same(&[stream.sum(&summands)?.read()?], &[sum(&small)]).context("a sum")?;
    stream.inclusive_sum(&summands, &mut y)?;
    let sums = small.iter().scan(0u32, |total, &x| {
        *total += x;
        Some(*total)
    });
    starts(&y, &Vec::from_iter(sums), "a scan")?;
    stream.select(&x, op!(|x: u32| x % 3 == 0), &mut y)?;
    starts(
        &y,
        &Vec::from_iter(items.iter().copied().filter(|x| x % 3 == 0)),
        "a selection",
    )?;
    let keys = counting(0..len).map(op!(|i: usize| (i / RUN) as u32));
    stream.reduce_by_key(&keys, &x, op!(|x: u32, y: u32| x + y), discard(), &mut y)?;
    starts(
        &y,
        &Vec::from_iter(items.chunks(RUN).map(sum)),
        "sums by key",
    )?;
    stream.run_length_encode(
        &keys,
        discard(),
        (&mut y).map_from(op!(|length: u64| length as u32)),
    )?;
    starts(
        &y,
        &Vec::from_iter(items.chunks(RUN).map(|run| run.len() as u32)),
        "run lengths",
    )?;

    let mut counts = [0; 256];
    items.iter().for_each(|&x| counts[x as usize >> 24] += 1);
    stream.histogram(&x, Bins::even(256, 0u64, 1 << 32), &mut y.slice_mut(..256)?)?;
    starts(&y, &counts, "a histogram")?;
    let columns = stream.sum_axes(
        &summands.slice(..len / 40 * 40)?.shaped(&[len / 40, 40])?,
        &[0],
    )?;
    let column = |column| small.chunks_exact(40).map(|row| row[column]).sum::<u32>();
    same(
        &stream.download(&columns)?,
        &Vec::from_iter((0..40).map(column)),
    )
    .context("columns")?;

    // Segments of every class of length, and a long one at the end.
    let cubes = (0usize..)
        .map(|i| i * i * i)
        .take_while(|&end| end < len.min(50_000) / 2);
    let offsets = Vec::from_iter(cubes.chain([len]).map(|end| end as u32));
    let ranges = || {
        offsets
            .windows(2)
            .map(|ends| ends[0] as usize..ends[1] as usize)
    };
    let on_offsets = stream.upload(&offsets)?;
    stream.sum_segments(&summands, Segments::offsets(&on_offsets), &mut y)?;
    starts(
        &y,
        &Vec::from_iter(ranges().map(|range| sum(&small[range]))),
        "sums of segments",
    )?;
    stream.copy_ranges(
        &x,
        Segments::offsets(&on_offsets),
        on_offsets.slice(..offsets.len() - 1)?,
        &mut y,
    )?;
    starts(&y, &items, "copies")?;
    stream.sort_segments(&mut y, Segments::offsets(&on_offsets))?;
    // Dealing the sorted items out to their segments sorts each.
    let mut owners = vec![0; len];
    ranges()
        .enumerate()
        .for_each(|(owner, range)| range.for_each(|i| owners[i * 7919 % len] = owner));
    let (mut next, mut dealt) = (offsets.clone(), vec![0; len]);
    for (&item, owner) in sorted.iter().zip(owners) {
        dealt[next[owner] as usize] = item;
        next[owner] += 1;
    }
    starts(&y, &dealt, "sorted segments")?;

    stream.copy(&x, &mut y)?;
    stream.sort(&mut y)?;
    starts(&y, &sorted, "a sort")?;
    stream.copy(&x, &mut y)?;
    stream.sort_by(&mut y, op!(|x: u32, y: u32| x < y))?;
    starts(&y, &sorted, "a sort by a comparison")?;
    let halves = [0, 1].map(|first| Vec::from_iter(sorted.iter().copied().skip(first).step_by(2)));
    stream.merge(
        &stream.upload(&halves[0])?,
        &stream.upload(&halves[1])?,
        &mut z,
    )?;
    starts(&z, &sorted, "a merge")?;
    // Runs of up to seven agree in their high halves.
    let wide = |x: u32| u64::from(x / (7 * step) * (7 * step)) << 32 | u64::from(x);
    let mut keys = stream.upload(&Vec::from_iter(items.iter().copied().map(wide)))?;
    stream.sort(&mut keys)?;
    same(
        &stream.download(&keys)?,
        &Vec::from_iter(sorted.iter().copied().map(wide)),
    )
    .context("a sort of wide keys")?;
    stream.copy(&x, &mut y)?;
    stream.collect_into((&x).map(op!(|x: u32| !x)), &mut z)?;
    stream.sort_pairs(&mut y, &mut z)?;
    starts(
        &z,
        &Vec::from_iter(sorted.iter().map(|x| !x)),
        "sorted pairs",
    )
}

/// The primitives with kernels of their own that [`check`] leaves out.
pub(super) fn check_those_without_knobs(stream: &Stream, len: usize) -> Result<()> {
    let positions = Vec::from_iter(0..len as u32);
    let x = stream.upload(&positions)?;
    let mut y = stream.zeros::<u32>(len)?;

    stream.lower_bounds(&x, &x, &mut y)?;
    same(&stream.download(&y)?, &positions).context("a search")?;

    stream.run_length_decode(constant(7u32, 1), constant(len as u32, 1), &mut y)?;
    same(&stream.download(&y)?, &vec![7; len]).context("a decoded run")?;

    let offsets = stream.upload(&[0, 100, len as u32])?;
    let scan = Scan::inclusive(op!(|x: u32, y: u32| x + y)).segments(Segments::offsets(&offsets));
    stream.scan(constant(1u32, len), scan, &mut y)?;
    let counts = Vec::from_iter((1..=100).chain(1..=len as u32 - 100));
    same(&stream.download(&y)?, &counts).context("a scan of segments")
}
