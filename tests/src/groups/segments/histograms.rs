//! Histograms.

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;
use gpu_hl::primitives::{Bins, Level};
use proptest::prelude::*;

use super::kit::{holds, noise, shifted, writes};
use crate::harness::{Context, refused};

/// How many of `bins` are each of `0..count`.
pub(super) fn tally(count: usize, bins: impl IntoIterator<Item = Option<usize>>) -> Vec<u32> {
    let mut counts = vec![0; count];
    bins.into_iter().flatten().for_each(|bin| counts[bin] += 1);
    counts
}

fn even(x: impl Into<i128>, count: usize, low: i128, high: i128) -> Option<usize> {
    let x = x.into();
    (low..high)
        .contains(&x)
        .then(|| ((x - low) * count as i128 / (high - low)) as usize)
}

fn between<T: PartialOrd + Copy>(x: T, edges: &[T]) -> Option<usize> {
    edges
        .windows(2)
        .position(|bin| (bin[0]..bin[1]).contains(&x))
}

fn check<T>(stream: &Stream, items: &[T], count: usize, low: i128, high: i128) -> Result<()>
where
    T: Integer + Storable + Level + Into<i128>,
{
    let (input, expected) = (
        stream.upload(items)?,
        tally(count, items.iter().map(|&x| even(x, count, low, high))),
    );
    writes(stream, 9, &expected, |mut counts| {
        stream.histogram(&input, Bins::even(count, low, high), &mut counts)
    })
    .with_context(|| {
        format!(
            "with {count} bins over {low}..{high}, and {} items",
            items.len()
        )
    })
}

pub(super) fn of_bytes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let lens: &[usize] = if context.is_slow() {
        &[0, 1, 300]
    } else {
        &[0, 1, 15, 17, 8191, 8193, 16_385, 70_001]
    };
    for &len in lens {
        check(
            &stream,
            &Vec::from_iter((0..len).map(|i| noise(i) as u8)),
            256,
            0,
            256,
        )?;
    }
    check(&stream, &Vec::from_iter(0..=255u8), 11, -3, 200)
}

/// Several groups share it, and their shares end within rows.
pub(super) fn large_region(context: &Context) -> Result<()> {
    const PITCH: usize = 301;
    let stream = context.device.stream()?;
    let height = if context.is_slow() { 5 } else { 200 };
    let pixels = Vec::from_iter((0..PITCH * height).map(|i| noise(i) as u8));
    let inside = pixels.chunks(PITCH).skip(1).flat_map(|row| &row[3..290]);
    let expected = tally(256, inside.map(|&pixel| Some(pixel.into())));
    let input = stream.upload(&pixels)?;
    writes(&stream, 9, &expected, |mut counts| {
        let bins = Bins::even(256, 0, 256);
        stream.histogram_region(&input, PITCH, [3..290, 1..height], bins, &mut counts)
    })
}

/// Their counters, and what is kept for each channel, are more than a small shared memory holds.
pub(super) fn many_channels(context: &Context) -> Result<()> {
    const CHANNELS: usize = 16;
    let stream = context.device.stream()?;
    let pixels = Vec::from_iter(
        (0..70).map(|i| std::array::from_fn::<u8, CHANNELS, _>(|n| noise(i * CHANNELS + n) as u8)),
    );
    let slots = pixels.iter().flat_map(|pixel| {
        pixel
            .iter()
            .enumerate()
            .map(|(n, &byte)| Some(n * 256 + usize::from(byte)))
    });
    let expected = tally(256 * CHANNELS, slots);
    let input = stream.upload(&pixels)?;
    writes(&stream, 9, &expected, |mut counts| {
        let bins = Bins::channels([(); CHANNELS].map(|()| Bins::even(256, 0, 256)));
        stream.histogram(&input, bins, &mut counts)
    })
}

pub(super) fn integers(context: &Context) -> Result<()> {
    of_bytes(context)?;
    let stream = context.device.stream()?;
    let input = stream.upload(&[6, 7, 11, 12, -1])?;
    writes(&stream, 9u32, &[0, 0, 0, 1, 1, 0, 1], |mut counts| {
        stream.histogram(&input, Bins::even(7, 0, 12), &mut counts)
    })?;
    // Runs and noise, in bins that fit in shared memory many times, once, and not at all.
    let len = if context.is_slow() { 500 } else { 20_000 };
    let items: Vec<_> = (0..len)
        .map(|i| {
            if i % 5000 < 1500 {
                77
            } else {
                noise(i) as i32 % 600_000
            }
        })
        .collect();
    let counts: &[usize] = if context.full {
        &[1, 256, 257, 4096, 16_384, 32_768, 32_769, 1 << 21]
    } else {
        &[256, 70_000]
    };
    counts
        .iter()
        .try_for_each(|&count| check(&stream, &items, count, -500_000, 500_001))
}

/// The samples are those either side of each edge, of any width up to 2^64.
pub(super) fn arithmetic(context: &Context) -> Result<()> {
    fn near_edges<T>(stream: &Stream, count: usize, low: i128, width: i128) -> Result<()>
    where
        T: Integer + Storable + Level + Into<i128> + TryFrom<i128>,
    {
        let edges = (0..=count as i128).map(|bin| low + bin * width / count as i128);
        let near = edges
            .flat_map(|edge| edge - 1..=edge + 1)
            .filter_map(|x| T::try_from(x).ok());
        check(
            stream,
            &Vec::from_iter(near.chain([T::LEAST, T::GREATEST])),
            count,
            low,
            low + width,
        )
    }
    let stream = context.device.stream()?;
    let all = |count: usize, low: i128, width: i128| {
        near_edges::<i8>(&stream, count, low, width)?;
        near_edges::<i32>(&stream, count, low, width)?;
        near_edges::<u32>(&stream, count, low, width)?;
        near_edges::<i64>(&stream, count, low, width)?;
        near_edges::<u64>(&stream, count, low, width)
    };
    for (low, width) in [
        (0, 1 << 64),
        (-1 << 63, (1 << 64) - 1),
        (0, 1 << 32),
        (-1 << 31, (1 << 32) - 1),
        (-1, (1 << 32) + 1),
        (5, 1),
    ] {
        all(255, low, width)?;
    }
    holds(
        context,
        40,
        (1..200usize, any::<i64>(), any::<u64>(), 0..64u32, 0..64u32),
        |(count, low, width, lower, narrower)| {
            all(
                count,
                i128::from(low >> lower),
                i128::from(width >> narrower) + 1,
            )
        },
    )
}

pub(super) fn floats(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let special = [
        f32::NAN,
        -f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        -0.0,
        49f32.next_down(),
        -1e-30,
    ];
    let items: Vec<_> = (-8..400).map(|i| i as f32 / 8.0).chain(special).collect();
    let input = shifted(&stream, items.clone())?;
    let expected = tally(
        49,
        items
            .iter()
            .map(|x| (0.0..49.0).contains(x).then_some(*x as usize)),
    );
    writes(&stream, 9, &expected, |mut counts| {
        stream.histogram(input.slice(1..)?, Bins::even(49, 0.0, 49.0), &mut counts)
    })?;

    let all = [
        f32::NEG_INFINITY,
        -0.5,
        0.0,
        0.125,
        0.125,
        7.3,
        20.0,
        49.0,
        f32::INFINITY,
    ];
    for edges in [&all[..], &all[2..4], &all[1..7]] {
        let bins = items.iter().map(|&x| between(x, edges));
        let (expected, edges) = (tally(edges.len() - 1, bins), stream.upload(edges)?);
        writes(&stream, 9, &expected, |mut counts| {
            stream.histogram(input.slice(1..)?, Bins::edges(&edges), &mut counts)
        })?;
    }
    Ok(())
}

/// Three of four channels, each with bins of its own, in regions of a picture whose length is on
/// the device; as a graph.
pub(super) fn pixels(context: &Context) -> Result<()> {
    const PITCH: usize = 37;
    let stream = context.device.stream()?;
    let pixels: Vec<_> = (0..PITCH * 20)
        .map(|i| (noise(i) as u32).to_le_bytes())
        .collect();
    let (input, edges, mut len) = (
        stream.upload(&pixels)?,
        stream.upload(&[10u16, 100, 256])?,
        stream.zeros::<u64>(1)?,
    );
    let mut counts = stream.zeros::<u32>(11)?;
    for [columns, rows] in [
        [0..PITCH, 0..20],
        [3..30, 2..19],
        [36..37, 19..20],
        [5..5, 0..20],
    ] {
        let (graph, ()) = context.device.record(|stream| {
            let bins = Bins::channels([
                Bins::even(4, 0, 256),
                Bins::edges(&edges),
                Bins::even(5, 50, 60),
            ]);
            stream.histogram_region(
                input.limit(&len),
                PITCH,
                [columns.clone(), rows.clone()],
                bins,
                &mut counts,
            )
        })?;
        for limit in [pixels.len(), 10 * PITCH + 13] {
            let inside = (0..limit)
                .filter(|i| columns.contains(&(i % PITCH)) && rows.contains(&(i / PITCH)));
            let bins = inside.map(|i| pixels[i]).flat_map(|[red, green, blue, _]| {
                let green = (green >= 10).then_some(if green < 100 { 4 } else { 5 });
                [
                    even(red, 4, 0, 256),
                    green,
                    even(blue, 5, 50, 60).map(|bin| bin + 6),
                ]
            });
            stream.fill(&mut len, limit as u64)?;
            stream.replay(&graph)?;
            crate::harness::same(&stream.download(&counts)?, &tally(11, bins)).with_context(
                || format!("in the columns {columns:?} and rows {rows:?} of {limit} pixels"),
            )?;
        }
    }
    Ok(())
}

pub(super) fn generated(context: &Context) -> Result<()> {
    generated_samples(context)?;
    generated_pictures(context)
}

/// Runs of samples, some in no bin: in few or many even bins, and between edges of which some are
/// equal.
fn generated_samples(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let samples = (
        0..if context.is_slow() { 500 } else { 20_000usize },
        0..8u32,
        0..1usize << 30,
    );
    let bins = (
        (0..17u32).prop_flat_map(|bits| 1..=1usize << bits),
        -1200..0i128,
        1..1200i128,
    );
    let edges = prop::collection::vec(-60..60i8, 2..50);
    holds(
        context,
        3,
        (samples, bins, edges),
        |((len, run, seed), (count, low, high), mut edges)| {
            let items =
                Vec::from_iter((0..len).map(|i| (noise(seed + (i >> run)) % 2048) as i32 - 1024));
            check(&stream, &items, count, low, high)?;

            edges.sort_unstable();
            let edges = Vec::from_iter(edges.into_iter().map(f32::from));
            let items = Vec::from_iter(items.into_iter().map(|x| x as f32 / 16.0));
            let expected = tally(edges.len() - 1, items.iter().map(|&x| between(x, &edges)));
            let (input, edges) = (shifted(&stream, items)?, stream.upload(&edges)?);
            writes(&stream, 9, &expected, |mut counts| {
                stream.histogram(input.slice(1..)?, Bins::edges(&edges), &mut counts)
            })
            .context("between the edges")
        },
    )
}

/// Three of four channels, in the whole of a picture and in a region of it.
fn generated_pictures(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let side = (1..if context.is_slow() { 25 } else { 150usize })
        .prop_flat_map(|len| (Just(len), 0..=len, 0..=len));
    let side = side.prop_map(|(len, from, to)| (len, from.min(to)..from.max(to)));
    let bins = (1..300usize, -20..128i128, 128..300i128);
    let inputs = (
        [side.clone(), side],
        [bins.clone(), bins],
        prop::collection::vec(0..=256u16, 2..20),
        0..1usize << 30,
    );
    holds(
        context,
        3,
        inputs,
        |([(pitch, columns), (height, rows)], [red, blue], mut edges, seed)| {
            edges.sort_unstable();
            let pixels =
                Vec::from_iter((0..pitch * height).map(|i| (noise(seed + i) as u32).to_le_bytes()));
            let expected = |pixels: &[[u8; 4]]| {
                let reds = tally(
                    red.0,
                    pixels
                        .iter()
                        .map(|pixel| even(pixel[0], red.0, red.1, red.2)),
                );
                let greens = tally(
                    edges.len() - 1,
                    pixels.iter().map(|pixel| between(pixel[1].into(), &edges)),
                );
                let blues = tally(
                    blue.0,
                    pixels
                        .iter()
                        .map(|pixel| even(pixel[2], blue.0, blue.1, blue.2)),
                );
                [reds, greens, blues].concat()
            };
            let (input, green) = (stream.upload(&pixels)?, stream.upload(&edges)?);
            let bins = || {
                Bins::channels([
                    Bins::even(red.0, red.1, red.2),
                    Bins::edges(&green),
                    Bins::even(blue.0, blue.1, blue.2),
                ])
            };
            writes(&stream, 9, &expected(&pixels), |mut counts| {
                stream.histogram(&input, bins(), &mut counts)
            })?;

            let inside = Vec::from_iter(
                rows.clone()
                    .flat_map(|row| &pixels[row * pitch..][columns.clone()])
                    .copied(),
            );
            writes(&stream, 9, &expected(&inside), |mut counts| {
                stream.histogram_region(&input, pitch, [columns, rows], bins(), &mut counts)
            })
            .context("in the region")
        },
    )
}

pub(super) fn refusals(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (input, mut counts) = (stream.upload(&[1.0f32; 12])?, stream.zeros::<u64>(2)?);
    let (one, pairs) = (
        stream.upload(&[1.0f32])?,
        stream.upload(&[[1, 2], [3, 300]])?,
    );
    for (bins, word) in [
        (Bins::even(0, 0.0, 1.0), "not 0"),
        (Bins::edges(&one), "not 0"),
        (Bins::even(usize::MAX, 0.0, 1.0), "2^32 - 1 bins"),
        (Bins::even(3, 0.0, 1.0), "as many counts"),
        (Bins::even(2, 1.0, 1.0), "empty"),
        (Bins::even(2, 0.0, f32::NAN), "NaN"),
        (Bins::even(2, 0.0, f32::INFINITY), "not finite"),
    ] {
        refused(stream.histogram(&input, bins, &mut counts), &[word])?;
    }
    refused(
        stream.histogram(
            &pairs,
            Bins::channels([Bins::even(1, 0, 9), Bins::even(1, 9, 0)]),
            &mut counts,
        ),
        &["9..0"],
    )?;
    for region in [[0..5, 0..1], [0..4, 0..4], [0..1, 0..usize::MAX]] {
        refused(
            stream.histogram_region(&input, 4, region, Bins::even(2, 0, 2), &mut counts),
            &["not within 12"],
        )?;
    }
    writes(&stream, 9u64, &[2, 1], |mut counts| {
        stream.histogram(
            &pairs,
            Bins::channels([Bins::even(1, 0, 9), Bins::even(1, 0.5, 9.5)]),
            &mut counts,
        )
    })
}
