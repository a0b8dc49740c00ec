//! Sizes that fill a GPU, and those beyond 32 bits.

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;
use gpu_hl::primitives::{Bins, Segments};

use super::kit::{Layout, noise};
use crate::harness::{Context, on_a_gpu, refused, same, with_memory};

const LEN: usize = (1 << 32) + 5;

/// Lengths from 0 to 10^7, so that every subgroup of a GPU has a stretch.
pub(super) fn many_segments(context: &Context) -> Result<()> {
    with_memory(context, &[1 << 29], || {
        let stream = context.device.stream()?;
        let pareto = |i| {
            (4.0 * ((noise(i) >> 11) as f64 / (1u64 << 53) as f64).powf(-1.0 / 1.1)).min(1e6)
                as usize
        };
        let lengths = (0..200_000)
            .map(pareto)
            .chain([10_000_000])
            .chain(std::iter::repeat_n(0, 1_000_000))
            .chain([3]);
        let adjacent = Layout::adjacent(1, lengths);
        let places = stream.upload(&Vec::from_iter(
            adjacent.ranges.iter().map(|range| range.start as u32 - 1),
        ))?;
        let input = stream.collect(counting(0..adjacent.len as u32))?;
        let sum = |start: usize, end: usize| {
            ((start + end).wrapping_sub(1).wrapping_mul(end - start) / 2) as u32
        };
        for layout in [adjacent.clone(), adjacent.scattered()] {
            let (bounds, mut sums) = (layout.upload(&stream)?, stream.zeros(layout.ranges.len())?);
            stream.reduce_segments(&input, bounds.segments(), 0, op!(|x, y| x + y), &mut sums)?;
            same(
                &stream.download(&sums)?,
                &Vec::from_iter(
                    layout
                        .ranges
                        .iter()
                        .map(|range| sum(range.start, range.end)),
                ),
            )?;
            let mut copy = stream.zeros(layout.len - 2)?;
            stream.copy_ranges(&input, bounds.segments(), &places, &mut copy)?;
            same(
                &stream.download(&copy)?,
                &Vec::from_iter(layout.ranges.into_iter().flatten().map(|i| i as u32)),
            )?;
        }
        for (rows, columns) in [(3000, 4000), (3_000_000, 3)] {
            let matrix = input.slice(..rows * columns)?.shaped(&[rows, columns])?;
            let sums = stream.reduce_axes(&matrix, &[0], 0, op!(|x, y| x + y))?;
            let column = |i| {
                sum(0, rows)
                    .wrapping_mul(columns as u32)
                    .wrapping_add((i * rows) as u32)
            };
            same(
                &stream.download(&sums)?,
                &Vec::from_iter((0..columns).map(column)),
            )?;
        }
        Ok(())
    })
}

pub(super) fn segments(context: &Context) -> Result<()> {
    on_a_gpu(context, &[LEN as u64, LEN as u64 / 8], |stream| {
        let len = LEN as u64;
        let sum = |start: u64, end: u64| {
            (u128::from(start + end - 1) * u128::from(end - start) / 2) as u64
        };
        let (offsets, mut sums) = (stream.upload(&[1, len - 3, len])?, stream.zeros(2)?);
        let scattered = Segments::ranges(offsets.slice(..2)?, offsets.slice(1..)?);
        for segments in [Segments::offsets(&offsets), scattered] {
            stream.sum_segments(counting(0..len), segments, &mut sums)?;
            same(
                &stream.download(&sums)?,
                &[sum(1, len - 3), sum(len - 3, len)],
            )?;
        }

        let rows = len / 3;
        let add = op!(|x, y| x + y);
        let columns = stream.reduce_shaped(
            counting(0..len),
            &[LEN / 3, 3],
            Order::RowMajor,
            &[0],
            0,
            add,
        )?;
        same(
            &stream.download(&columns)?,
            &[0, 1, 2].map(|i| sum(0, rows).wrapping_mul(3).wrapping_add(i * rows)),
        )?;

        let (mut bytes, places) = (stream.zeros(LEN)?, stream.upload(&[4u64, 0])?);
        stream.copy_ranges(
            counting(0..len).map(op!(|i| (i % 251) as u8)),
            Segments::offsets(&offsets),
            &places,
            &mut bytes,
        )?;
        let byte = |i: u64| (i % 251) as u8;
        same(
            &stream.download(&bytes.slice(..5)?)?,
            &[byte(len - 3), byte(len - 2), byte(len - 1), 0, 1],
        )?;
        same(
            &stream.download(&bytes.slice(LEN - 9..)?)?,
            &Vec::from_iter((len - 12..len - 3).map(byte)),
        )
    })
}

pub(super) fn histogram(context: &Context) -> Result<()> {
    on_a_gpu(context, &[LEN as u64], |stream| {
        let mut bytes = stream.collect(counting(0..LEN).map(op!(|i| (i % 251) as u8)))?;
        let expected = |bins: usize| {
            (0..bins).map(move |bin| (LEN / bins + usize::from(bin < LEN % bins)) as u32)
        };
        let mut counts = stream.zeros::<u32>(251)?;
        stream.histogram(&bytes, Bins::even(251, 0, 251), &mut counts)?;
        same(&stream.download(&counts)?, &Vec::from_iter(expected(251))).context("of bytes")?;
        let mut many = stream.zeros::<u32>(100_000)?;
        stream.histogram(
            counting(0..LEN).map(op!(|i| i % 100_000)),
            Bins::even(100_000, 0, 100_000),
            &mut many,
        )?;
        same(&stream.download(&many)?, &Vec::from_iter(expected(100_000)))
            .context("of many bins")?;

        stream.fill(&mut bytes, 1)?;
        let mut wide = stream.zeros::<u64>(2)?;
        stream.histogram(&bytes, Bins::even(2, 0, 2), &mut wide)?;
        same(&stream.download(&wide)?, &[0, LEN as u64])?;
        stream.histogram_region(
            &bytes,
            LEN / 3,
            [0..LEN / 3, 0..3],
            Bins::even(2, 0, 2),
            &mut wide,
        )?;
        same(&stream.download(&wide)?, &[0, LEN as u64])?;
        stream.histogram(&bytes, Bins::even(251, 0, 251), &mut counts)?;
        refused(stream.wait(), &["must fit its type"]).map(drop)
    })
}
