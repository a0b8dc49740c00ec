//! Boxes in two and three dimensions.

use std::ops::Range;

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;

use super::places::{Place, kinds, with_place};
use crate::groups::ir::kit::{refused, same};
use crate::harness::Context;

type Part = ([usize; 3], [Range<usize>; 3]);

fn indices(([width, height, _], [xs, ys, zs]): &Part) -> Vec<usize> {
    let row = |y: usize, z: usize| xs.clone().map(move |x| (z * height + y) * width + x);
    zs.clone()
        .flat_map(|z| ys.clone().flat_map(move |y| row(y, z)))
        .collect()
}

pub(super) fn between_every_two_places(context: &Context) -> Result<()> {
    let pairs: [(Part, Part); 5] = [
        (
            ([7, 5, 4], [1..6, 2..5, 1..3]),
            ([9, 4, 3], [4..9, 0..3, 1..3]),
        ),
        // A column, whole rows, a box with no gaps, and nothing.
        (
            ([5, 28, 1], [4..5, 1..28, 0..1]),
            ([3, 30, 1], [1..2, 0..27, 0..1]),
        ),
        (
            ([7, 5, 4], [0..7, 1..3, 0..3]),
            ([7, 3, 5], [0..7, 1..3, 2..5]),
        ),
        (
            ([7, 5, 4], [2..4, 1..4, 1..4]),
            ([2, 3, 18], [0..2, 0..3, 5..8]),
        ),
        (
            ([7, 5, 4], [7..7, 1..3, 0..3]),
            ([9, 4, 3], [0..0, 2..4, 0..3]),
        ),
    ];
    let (stream, kinds, data) = (
        context.device.stream()?,
        kinds(&context.device),
        Vec::from_iter(1..=140u16),
    );
    for (&source, &target) in kinds
        .iter()
        .flat_map(|source| kinds.iter().map(move |target| (source, target)))
    {
        for (taken, given) in &pairs {
            let what = || format!("from {taken:?} of {source:?} to {given:?} of {target:?}");
            let mut expected = vec![9999; 108];
            let (from, mut to) = (
                Place::holding(&stream, source, &data)?,
                Place::holding(&stream, target, &expected)?,
            );
            let from = with_place!(&from, from => from.window(taken.0, taken.1.clone()))?;
            let packed = Vec::from_iter(indices(taken).into_iter().map(|i| data[i]));
            same(&stream.download(&from)?, &packed).with_context(what)?;

            indices(given)
                .into_iter()
                .zip(&packed)
                .for_each(|(i, &value)| expected[i] = value);
            stream.copy(
                &from,
                &mut with_place!(&mut to, to => to.window_mut(given.0, given.1.clone()))?,
            )?;
            same(&to.contents(&stream)?, &expected).with_context(what)?;

            indices(given)
                .into_iter()
                .for_each(|i| expected[i] = 0x1234);
            stream.fill(
                &mut with_place!(&mut to, to => to.window_mut(given.0, given.1.clone()))?,
                0x1234,
            )?;
            same(&to.contents(&stream)?, &expected)
                .with_context(|| format!("a fill {}", what()))?;
        }
    }
    Ok(())
}

pub(super) fn within_one_buffer(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    drop(stream.upload(&[-1; 22])?);
    let mut buffer = stream.zeros::<i32>(22)?;
    let (mut first, mut second) = buffer.split_at_mut(12)?;
    // The last row needs no padding, and the gaps of new memory read as zeros.
    stream.copy(&[1, 2, 3, 4], &mut second.window_mut([7, 2], [1..3, 0..2])?)?;
    stream.copy(
        &second.window([7, 2], [1..3, 0..2])?,
        &mut first.window_mut([4, 3], [2..4, 1..3])?,
    )?;
    same(
        &stream.download(&buffer)?,
        &[
            0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4, 0, 1, 2, 0, 0, 0, 0, 0, 3, 4,
        ],
    )
}

pub(super) fn mistakes_are_refused(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (from, mut to) = (stream.upload(&[1u32; 12])?, stream.zeros::<u32>(12)?);
    refused(from.window([4, 3], [0..5, 0..1]), &["0..5", "past"])?;
    refused(from.window([4, 4], [0..1, 0..4]), &["only 12 elements"])?;
    refused(
        from.window([usize::MAX, 2], [0..1, 0..2]),
        &["cannot be addressed"],
    )?;
    let window = from.window([4, 3], [0..2, 0..3])?;
    refused(window.window([2, 3], [0..1, 0..1]), &["already"])?;
    refused(
        stream.copy(&window, &mut to.window_mut([4, 3], [0..3, 0..2])?),
        &["[2, 3, 1]", "[3, 2, 1]"],
    )?;
    refused(stream.copy(&window, &mut to), &["6 elements", "12"])?;
    same(&stream.download(&to)?, &[0; 12])
}
