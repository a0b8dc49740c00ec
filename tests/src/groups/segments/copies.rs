//! Copies of ranges.

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;
use gpu_hl::primitives::Segments;

use super::kit::{Bounds, Layout, bad_bounds, holds, noise, shifted, writes};
use crate::harness::{Context, refused, same};

/// Places for the segments in another order, some touching and some apart, and the length that they
/// need.
fn scatter(layout: &Layout) -> (Vec<i32>, usize) {
    let mut order: Vec<_> = (0..layout.ranges.len()).collect();
    order.sort_by_key(|&i| noise(i));
    let (mut places, mut end) = (vec![0; order.len()], 0);
    for i in order {
        end += i % 3 / 2;
        places[i] = end as i32;
        end += layout.ranges[i].len();
    }
    (places, end)
}

fn expected<T: Copy>(layout: &Layout, guard: T, item: impl Fn(usize) -> T) -> Vec<T> {
    let (places, len) = scatter(layout);
    let mut items = vec![guard; len];
    for (range, place) in layout.ranges.iter().zip(places) {
        range
            .clone()
            .zip(&mut items[place as usize..])
            .for_each(|(i, copy)| *copy = item(i));
    }
    items
}

fn check(stream: &Stream, layout: &Layout) -> Result<()> {
    let (input, bounds) = (
        shifted(stream, 0..layout.len as u32)?,
        layout.upload(stream)?,
    );
    let places = stream.upload(&scatter(layout).0)?;
    writes(
        stream,
        u32::MAX,
        &expected(layout, u32::MAX, |i| i as u32),
        |output| stream.copy_ranges(input.slice(1..)?, bounds.segments(), &places, output),
    )
}

pub(super) fn generated(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    holds(context, 8, Layout::any(context), |layout| {
        check(&stream, &layout)
    })
}

pub(super) fn any_ranges(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for (i, layout) in Layout::edges(context).iter().enumerate() {
        check(&stream, layout)
            .with_context(|| format!("in layout {i}, of {} items", layout.len))?;
    }
    generated(context)
}

pub(super) fn bad_ranges(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (input, mut output) = (stream.upload(&[1u32; 3000])?, stream.zeros(600_000)?);
    let apart = stream.upload(&Vec::from_iter((0..200).map(|i| i * 3000)))?;
    for (i, bounds) in bad_bounds(&stream)?.iter().enumerate() {
        let count = match bounds {
            Bounds::Offsets(offsets) => offsets.len() - 1,
            Bounds::Ranges(starts, _) => starts.len(),
        };
        stream.copy_ranges(
            &input,
            bounds.segments(),
            apart.slice(..count)?,
            &mut output,
        )?;
        refused(stream.wait(), &["backwards or past the end"])
            .with_context(|| format!("with the bounds {i}"))?;
    }

    // Two short ranges and two long ones, which overlap by one item or reach one too far.
    let offsets = stream.upload(&[0, 5, 45, 1045, 3000])?;
    for (places, fault) in [
        ([0, 4, 45, 1045], "overlap"),
        ([39, 0, 45, 1045], "overlap"),
        ([0, 6, 45, 1045], "overlap"),
        ([0, 5, 46, 1045], "overlap"),
        ([2000, 5, 45, 1045], "overlap"),
        ([0, 5, 45, 1046], "must fit in the output"),
        ([-1, 5, 45, 1045], "must fit in the output"),
    ] {
        let mut output = stream.zeros(3001)?;
        stream.copy_ranges(
            &input,
            Segments::offsets(&offsets),
            &stream.upload(&places)?,
            output.slice_mut(..3000)?,
        )?;
        refused(stream.wait(), &[fault])
            .with_context(|| format!("with the destinations {places:?}"))?;
        same(&[stream.get(&output, 3000)?], &[0])?;
    }
    refused(
        stream.copy_ranges(&input, Segments::offsets(&offsets), &apart, &mut output),
        &["4 ranges", "200"],
    )
    .map(drop)
}

pub(super) fn lazy_items(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    holds(context, 1, Layout::any(context), |layout| {
        let (bounds, places) = (layout.upload(&stream)?, stream.upload(&scatter(&layout).0)?);
        let triples = counting(0..layout.len).map(op!(|i| [i as u8, (i >> 8) as u8, 1]));
        stream.copy_ranges(&triples, bounds.segments(), &places, discard())?;
        writes(
            &stream,
            [0; 3],
            &expected(&layout, [0; 3], |i| [i as u8, (i >> 8) as u8, 1]),
            |output| stream.copy_ranges(&triples, bounds.segments(), &places, output),
        )
    })
}
