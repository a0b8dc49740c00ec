//! Lazy inputs and outputs by themselves.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use super::kit::Trial;
use crate::harness::{Context, Selector, child, same, skip};

pub(super) fn chains(stream: &Stream, trial: Trial) -> Result<()> {
    let (items, table) = (trial.numbers(), [5u8, 9, 200, 31]);
    let (held, on_table) = (trial.hold(stream, &items)?, stream.upload(&table)?);
    let (mut wide, mut narrow) = (
        trial.room::<u64>(stream, trial.len)?,
        trial.room::<u8>(stream, trial.len)?,
    );
    let (capacity, seed) = (held.range.len(), trial.seed);
    let looked_up = (&on_table).gather(held.input().map(op!(|x: u32| x >> 30)));
    let terms = zip(counting(-3..capacity as i64 - 3), constant(seed, capacity));
    let sums = zip(held.input().enumerate(), terms).map(op!(|((i, x), (j, k))| (i as i64 * j)
        as u64
        + (x ^ k) as u64));
    let halves = unzip(
        wide.output(),
        narrow.output().map_from(op!(|byte: u8| !byte)),
    );
    stream.collect_into(zip(sums, looked_up), halves)?;
    let sum = |(i, &x): (i64, &u32)| ((i * (i - 3)) as u64).wrapping_add((x ^ seed).into());
    wide.expect(stream, &Vec::from_iter((0..).zip(&items).map(sum)))?;
    narrow.expect(
        stream,
        &Vec::from_iter(items.iter().map(|&x| !table[x as usize >> 30])),
    )
}

pub(super) fn in_place(stream: &Stream, trial: Trial) -> Result<()> {
    let (items, seed) = (trial.numbers(), trial.seed);
    let mut held = trial.hold(stream, &items)?;
    let limit = stream.upload(&[trial.len as u64])?;
    stream.for_each(
        held.output().limit_mut(&limit),
        op!(|x: u32| x / 3 + seed % 9),
    )?;
    held.expect(
        stream,
        &Vec::from_iter(items.iter().map(|x| x / 3 + seed % 9)),
    )
}

pub(super) fn mistakes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (two, three, mut one) = (
        stream.upload(&[4u32, 1])?,
        stream.upload(&[7u64, 8, 9])?,
        stream.zeros::<u32>(1)?,
    );
    let doubled = (&two).map(op!(|x: u32| 2 * x));
    let refusals = [
        (
            stream.collect_into(zip(&two, &three), discard()),
            "2 and 3 items",
        ),
        (stream.sum((&two).limit(&three)).map(drop), "one number"),
        (
            stream.collect_into(&doubled, &mut one),
            "an output of 2 items",
        ),
        (
            stream
                .collect_into((&three).gather(&two), discard())
                .and_then(|()| stream.wait()),
            "index",
        ),
        (
            stream
                .sum(doubled.gather(&two))
                .and_then(|sum| sum.read())
                .map(drop),
            "index",
        ),
    ];
    for (result, words) in refusals {
        ensure!(
            result
                .as_ref()
                .is_err_and(|error| error.to_string().contains(words)),
            "{result:?} lacks `{words}`"
        );
    }
    Ok(())
}

pub(super) fn pixels(context: &Context) -> Result<()> {
    if !context
        .device
        .supports(Feature::Image(Image::<f32, 2>::TYPE))
    {
        return Err(skip("the device has no images"));
    }
    let stream = context.device.stream()?;
    let pixels = Vec::from_iter((0..17 * 17).map(|i| 5.0 + (i % 40) as f32));
    let image = stream.upload_image([17, 17], &pixels)?;
    same(&stream.download(&stream.collect(&image)?)?, &pixels)?;
    same(&[stream.min(&image)?.read()?], &[Some(5.0)])
}

/// A group then has fewer lanes than a chunk has items.
pub(super) fn in_tiny_groups(context: &Context) -> Result<()> {
    if !context.device.info().platform.name.contains("Oclgrind") {
        return Err(skip(
            "only Oclgrind has wide accesses, and can be told to have tiny groups",
        ));
    }
    child(context, "scans::collect_bytes")
        .env("OCLGRIND_MAX_WGSIZE", "3")
        .run()
        .map(drop)
}

pub(super) fn collect_bytes(selector: &Selector) -> Result<()> {
    let stream = selector.open()?.stream()?;
    ensure!(
        stream.device().max_group_size() == 3,
        "the groups are not tiny"
    );
    let items = Vec::from_iter(1..32u8);
    same(
        &stream.download(&stream.collect(&stream.upload(&items)?)?)?,
        &items,
    )
}
