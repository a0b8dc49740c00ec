//! Sorting within segments.

use std::fmt::Debug;
use std::ops::Range;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::lang::Real;
use gpu_hl::primitives::{Segments, SortOrder};
use gpu_hl::{Element, Error, bf16, f16};
use proptest::collection::vec;

use super::kit::{Bench, nans_last, pick, positions, random, words};
use crate::harness::{refused, skip};

/// Lengths on either side of every class, with two that no group holds.
fn lengths(bench: &Bench, bytes: usize) -> Vec<usize> {
    let edges = bench.edges(bytes);
    let classes = (0..)
        .map(|class| edges.lane << class)
        .take_while(|&len| len <= edges.group);
    let classes = Vec::from_iter(classes.step_by(if bench.is_simulated() { 3 } else { 1 }));
    [
        &[0, 1, 2, edges.group + 2, 0, edges.lane][..],
        &bench.around(&classes),
        &[edges.group + edges.radix_tile],
    ]
    .concat()
}

/// Segments of these lengths, each after a gap of up to `gap` items.
fn laid_out(lengths: &[usize], gap: usize) -> Vec<Range<usize>> {
    let next = |end: &mut usize, (i, len): (usize, &usize)| {
        let start = *end + i % (gap + 1);
        *end = start + len;
        Some(start..*end)
    };
    lengths.iter().enumerate().scan(1, next).collect()
}

/// Sorts pairs by the second and third bytes of the key. Gives the fault, if nothing moved.
fn sorts_ranges(
    bench: &Bench,
    keys: &[u32],
    ranges: &[Range<usize>],
) -> Result<gpu_hl::Result<()>> {
    let (stream, mut expected) = (&bench.stream, positions(keys.len()));
    let starts = stream.upload(&Vec::from_iter(
        ranges.iter().map(|range| range.start as i32),
    ))?;
    let ends = stream.upload(&Vec::from_iter(ranges.iter().map(|range| range.end as i32)))?;
    let (mut sorted, mut values) = (bench.guarded(keys)?, bench.guarded(&expected)?);
    bench.litter(keys.len())?;
    let order = SortOrder::ascending().bits(8..24);
    stream.sort_segment_pairs_with(
        sorted.inner(),
        values.inner(),
        Segments::ranges(&starts, &ends),
        order,
    )?;
    let result = stream.wait();
    for range in ranges.iter().filter(|_| result.is_ok()) {
        let segment = expected
            .get_mut(range.clone())
            .with_context(|| format!("{range:?} was taken"))?;
        segment.sort_by_key(|&i| keys[i as usize] & 0x00ff_ff00);
    }
    if result.is_ok() {
        sorted.holds(&pick(keys, &expected))?;
        values.holds(&expected)?;
    } else {
        sorted.holds_after_fault(&pick(keys, &expected))?;
        values.holds_after_fault(&expected)?;
    }
    Ok(result)
}

#[expect(clippy::reversed_empty_ranges, reason = "it is to be refused")]
pub(super) fn ranges(bench: &Bench) -> Result<()> {
    let sorts = |lengths: &[usize], seed| {
        let mut ranges = laid_out(lengths, 2);
        let keys = words(
            ranges.last().map_or(0, |last| last.end) + 2,
            seed,
            0xff1f_1fff,
        );
        ranges.reverse();
        Ok(sorts_ranges(bench, &keys, &ranges)??)
    };
    sorts(&lengths(bench, 8), 7)?;
    sorts(&[], 8)?;

    let (keys, overlap) = (words(2100, 9, u32::MAX), "overlap");
    sorts_ranges(bench, &keys, &[0..40, 20..20, 40..64, 2100..2100])
        .context("an empty segment overlaps none")??;
    for (ranges, reason) in [
        ([0..4, 7..5], "backwards"),
        ([0..4, 2000..2101], "past the end"),
        ([0..4, usize::MAX..usize::MAX], "past the end"),
        ([3..5, 3..4], overlap),
        ([0..33, 32..40], overlap),
        ([1..2100, 1500..1501], overlap),
        ([2080..2100, 0..2081], overlap),
    ] {
        let error = refused(sorts_ranges(bench, &keys, &ranges)?, &[reason])
            .context(format!("{ranges:?}"))?;
        ensure!(matches!(error, Error::Fault(_)), "{error:?}");
    }
    if bench.is_slow && !bench.full {
        return Ok(());
    }
    bench.property(
        (vec((0..2000usize, 0..11u32), 0..200), 0..1000u64),
        |(lengths, seed)| {
            sorts(
                &Vec::from_iter(lengths.iter().map(|(len, fewer)| len >> fewer)),
                seed,
            )
        },
    )
}

pub(super) fn offsets(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    let mut items = stream.upload(&[3u32, 1, 9, 9, 5, 4])?;
    stream.sort_segments(
        &mut items,
        Segments::ranges(&stream.upload(&[0u32, 4])?, &stream.upload(&[2u32, 6])?),
    )?;
    ensure!(
        stream.download(&items)? == [1, 3, 9, 9, 4, 5],
        "what lies in a gap is kept"
    );
    stream.sort_segments(
        &mut items,
        Segments::offsets(&stream.upload(&[0u32, 6, 2, 6])?),
    )?;
    refused(stream.wait(), &["backwards"])?;

    let ranges = laid_out(
        &[lengths(bench, 4), vec![8; 600], vec![20; 300]].concat(),
        0,
    );
    let offsets = Vec::from_iter(
        [1].into_iter()
            .chain(ranges.iter().map(|range| range.end as u32)),
    );
    for mask in if bench.is_slow {
        &[0x00ff_ffff][..]
    } else {
        &[0x00ff_ffff, u32::MAX, 0]
    } {
        let mut keys = words(ranges[ranges.len() - 1].end + 3, 10, *mask);
        let mut sorted = bench.guarded(&keys)?;
        stream.sort_segments(sorted.inner(), Segments::offsets(&stream.upload(&offsets)?))?;
        ranges
            .iter()
            .for_each(|range| keys[range.clone()].sort_unstable());
        sorted
            .holds(&keys)
            .with_context(|| format!("keys within {mask:#x}"))?;
    }
    Ok(())
}

/// Sorts numbers of random bits in both directions, in segments of these `lengths`.
fn sorts_numbers<T>(bench: &Bench, lengths: &[usize]) -> Result<()>
where
    T: Real + Element + Debug + Into<f64>,
{
    let ranges = laid_out(lengths, 0);
    let offsets = Vec::from_iter([1].into_iter().chain(ranges.iter().map(|it| it.end as u32)));
    let bits = random(ranges[ranges.len() - 1].end + 3, 12);
    let number = |bits: &u64| bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()]);
    let items: Vec<T> = bits.iter().map(number).collect();
    let offsets = bench.stream.upload(&offsets)?;
    for is_descending in [false, true] {
        let mut expected = items.clone();
        let mut sorted = bench.guarded(&items)?;
        let order = match is_descending {
            true => SortOrder::descending(),
            false => SortOrder::ascending(),
        };
        let segments = Segments::offsets(&offsets);
        bench
            .stream
            .sort_segments_with(sorted.inner(), segments, order)?;
        for range in &ranges {
            expected[range.clone()].sort_by(|x, y| match is_descending {
                true => nans_last(y, x),
                false => nans_last(x, y),
            });
        }
        sorted
            .holds(&expected)
            .context(std::any::type_name::<T>())?;
    }
    Ok(())
}

/// A processor sorts neighbouring segments of similar lengths side by side. Some of the floats'
/// segments have NaNs.
pub(super) fn side_by_side(bench: &Bench) -> Result<()> {
    if !bench.stream.device().target().is_processor() || bench.is_simulated() {
        return Err(skip("only a processor has that way"));
    }
    let short = Vec::from_iter((0..70).chain([0, 100, 90, 1, 0, 100, 99, 77, 60, 50, 50, 50, 50]));
    sorts_numbers::<f32>(bench, &short)?;
    sorts_numbers::<i8>(bench, &short)?;
    if bench.is_slow {
        return Ok(());
    }
    sorts_numbers::<u32>(bench, &[[1024; 8], [1025; 8], [1023; 8], [513; 8]].concat())?;
    sorts_numbers::<f16>(bench, &short)?;
    if bench.full {
        sorts_numbers::<u8>(bench, &short)?;
        sorts_numbers::<u16>(bench, &short)?;
        sorts_numbers::<i16>(bench, &short)?;
        sorts_numbers::<i32>(bench, &short)?;
        sorts_numbers::<bf16>(bench, &short)?;
    }
    Ok(())
}
