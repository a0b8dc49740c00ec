//! Reductions of segments, and sparse products.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::primitives::Segments;

use super::kit::{Layout, Map, bad_bounds, holds, noise, shifted, writes};
use crate::harness::{Context, refused, same};

fn check(stream: &Stream, layout: &Layout) -> Result<()> {
    let mut items = vec![Map::GAP; layout.len];
    layout
        .ranges
        .iter()
        .flat_map(Clone::clone)
        .for_each(|i| items[i] = Map::at(i));
    let fold = |range| {
        items
            .get::<std::ops::Range<_>>(range)
            .into_iter()
            .flatten()
            .copied()
            .fold(Map::START, Map::then)
    };
    let expected: Vec<_> = layout.ranges.iter().cloned().map(fold).collect();
    let (input, bounds) = (stream.upload(&items)?, layout.upload(stream)?);
    writes(stream, Map::GAP, &expected, |output| {
        stream.reduce_segments(&input, bounds.segments(), Map::START, Map::op(), output)
    })
}

pub(super) fn generated(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    holds(context, 10, Layout::any(context), |layout| {
        check(&stream, &layout)
    })
}

pub(super) fn in_order(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for (i, layout) in Layout::edges(context).iter().enumerate() {
        check(&stream, layout)
            .with_context(|| format!("in layout {i}, of {} items", layout.len))?;
    }
    generated(context)
}

pub(super) fn bad_offsets(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (input, mut output) = (stream.upload(&[1.0f32; 3000])?, stream.upload(&[0.0; 200])?);
    for (i, bounds) in bad_bounds(&stream)?.iter().enumerate() {
        stream.sum_segments(&input, bounds.segments(), &mut output)?;
        refused(stream.wait(), &["backwards or past the end"])
            .with_context(|| format!("with the bounds {i}"))?;
    }
    refused(
        stream.sum_segments(&input, Segments::offsets(counting(0..202)), &mut output),
        &["201", "200"],
    )
    .map(drop)
}

/// One graph serves any number of items and segments.
pub(super) fn lengths_on_the_device(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let input = shifted(&stream, (0..2000).map(|i| i as u8))?;
    let offsets = stream.upload(&[0u32, 3, 1500, 1500, 2000])?;
    let (mut items, mut bounds, mut sums) = (
        stream.zeros::<u64>(1)?,
        stream.zeros::<u64>(1)?,
        stream.zeros(4)?,
    );
    let (graph, ()) = context.device.record(|stream| {
        let segments = Segments::offsets(offsets.limit(&bounds));
        stream.sum_segments(
            input.slice(1..)?.limit(&items).cast::<u32>(),
            segments,
            &mut sums,
        )
    })?;
    let all = [0..3, 3..1500, 0..0, 1500..2000].map(|range| range.map(|i| i % 256).sum::<u32>());
    for (len, count) in [(2000, 4), (1500, 2), (0, 0), (1999, 4)] {
        stream.fill(&mut items, len)?;
        stream.fill(&mut bounds, count as u64 + 1)?;
        stream.fill(&mut sums, 9)?;
        stream.replay(&graph)?;
        match len {
            1999 => refused(stream.wait(), &["past the end"]).map(drop)?,
            _ => same(
                &stream.download(&sums)?,
                &[&all[..count], &[9; 4][count..]].concat(),
            )?,
        }
    }
    Ok(())
}

pub(super) fn float_sums(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let layout = Layout::adjacent(
        0,
        [
            2,
            2,
            2,
            0,
            1,
            if context.is_slow() { 900 } else { 50_000 },
            77,
        ],
    );
    let mut items: Vec<_> = (0..layout.len)
        .map(|i| (noise(i) % 1000) as f32 / 7.0)
        .collect();
    items[..7].copy_from_slice(&[f32::INFINITY, 1.0, f32::MAX, f32::MAX, f32::NAN, 1.0, -0.0]);
    let (input, bounds) = (shifted(&stream, items.clone())?, layout.upload(&stream)?);
    let sum = || {
        let mut sums = stream.zeros(layout.ranges.len())?;
        stream.sum_segments(input.slice(1..)?, bounds.segments(), &mut sums)?;
        stream.download(&sums)
    };
    let (sums, bits) = (sum()?, |sums: &[f32]| {
        sums.iter().map(|sum| sum.to_bits()).collect::<Vec<_>>()
    });
    ensure!(
        sums[..2] == [f32::INFINITY; 2] && sums[2].is_nan() && bits(&sums[3..5]) == [0; 2],
        "the sums are {sums:?}"
    );
    for (&found, range) in sums.iter().zip(&layout.ranges).skip(5) {
        let exact: f64 = items[range.clone()].iter().copied().map(f64::from).sum();
        ensure!(
            (f64::from(found) / exact - 1.0).abs() < 1e-5,
            "the sum of {range:?} is {found}, not {exact}"
        );
    }
    (0..3).try_for_each(|_| same(&bits(&sum()?), &bits(&sums)))
}

pub(super) fn sparse_product(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let rows = Layout::adjacent(
        0,
        (0..60).map(|row| {
            if row == 9 {
                1500
            } else {
                noise(row) as usize % 9
            }
        }),
    );
    let offsets: Vec<_> = [0]
        .into_iter()
        .chain(rows.ranges.iter().map(|row| row.end as u32))
        .collect();
    let mut columns: Vec<_> = (0..rows.len).map(|i| (noise(i) % 50) as i32).collect();
    let (values, x): (Vec<_>, Vec<_>) = (
        (0..rows.len).map(|i| i as f32 % 7.0).collect(),
        (0..50u8).map(f32::from).collect(),
    );
    let expected: Vec<f32> = rows
        .ranges
        .iter()
        .map(|row| {
            row.clone()
                .map(|i| values[i] * x[columns[i] as usize])
                .sum()
        })
        .collect();
    let (offsets, values, x) = (
        stream.upload(&offsets)?,
        stream.upload(&values)?,
        stream.upload(&x)?,
    );
    let good = stream.upload(&columns)?;
    writes(&stream, -1.0, &expected, |y| {
        stream.multiply_csr(&offsets, &good, &values, &x, y)
    })?;
    for column in [50, -1] {
        columns[700] = column;
        stream.multiply_csr(
            &offsets,
            &stream.upload(&columns)?,
            &values,
            &x,
            &mut stream.zeros(60)?,
        )?;
        refused(stream.wait(), &["50"])?;
    }
    refused(
        stream.multiply_csr(&offsets, good.slice(1..)?, &values, &x, discard()),
        &["side by side"],
    )
    .map(drop)
}

/// The numbers are small and whole, so that sums are exact in any order.
pub(super) fn generated_products(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let vectors = proptest::collection::vec(-100..100i8, 1..300);
    holds(
        context,
        4,
        (Layout::any(context), vectors),
        |(layout, x)| {
            let rows = Layout::adjacent(0, layout.ranges.iter().map(ExactSizeIterator::len));
            let offsets = stream.upload(&Vec::from_iter(
                [0].into_iter()
                    .chain(rows.ranges.iter().map(|row| row.end as u32)),
            ))?;
            let entry = |i| {
                (
                    (noise(i) as usize % x.len()) as i32,
                    (noise(i) >> 60) as f32 - 8.0,
                )
            };
            let (columns, values): (Vec<_>, Vec<_>) = (0..rows.len).map(entry).unzip();
            let x = Vec::from_iter(x.iter().copied().map(f32::from));
            let product = |i: usize| values[i] * x[columns[i] as usize];
            let expected = Vec::from_iter(
                rows.ranges
                    .into_iter()
                    .map(|row| row.map(product).sum::<f32>()),
            );
            let (columns, values, x) = (
                stream.upload(&columns)?,
                stream.upload(&values)?,
                stream.upload(&x)?,
            );
            writes(&stream, 0.5, &expected, |y| {
                stream.multiply_csr(&offsets, &columns, &values, &x, y)
            })
        },
    )
}

pub(super) fn other_types(context: &Context) -> Result<()> {
    fn sums<T, const N: usize>(context: &Context, narrow: fn(u64) -> T) -> Result<()>
    where
        T: Integer + Storable + PartialEq + std::fmt::Debug,
    {
        let stream = context.device.stream()?;
        let add = op!(|mut x: [T; N], y: [T; N]| {
            #[unroll]
            for i in 0..N {
                x[i] += y[i];
            }
            x
        });
        holds(context, 1, Layout::any(context), |layout| {
            let sum = |range: std::ops::Range<usize>| -> [T; N] {
                std::array::from_fn(|k| {
                    narrow(
                        range
                            .clone()
                            .map(|i| noise(i * N + k))
                            .fold(0, u64::wrapping_add),
                    )
                })
            };
            let expected: Vec<_> = layout.ranges.iter().cloned().map(sum).collect();
            let (input, bounds) = (
                shifted(&stream, (0..layout.len).map(|i| sum(i..i + 1)))?,
                layout.upload(&stream)?,
            );
            writes(&stream, [T::ONE; N], &expected, |output| {
                stream.reduce_segments(
                    input.slice(1..)?,
                    bounds.segments(),
                    [T::ZERO; N],
                    add.clone(),
                    output,
                )
            })
        })
    }
    sums::<u8, 1>(context, |x| x as u8)?;
    sums::<u16, 3>(context, |x| x as u16)?;
    sums::<u64, 1>(context, |x| x)?;
    sums::<u32, 3>(context, |x| x as u32)?;
    sums::<u64, 20>(context, |x| x)
}
