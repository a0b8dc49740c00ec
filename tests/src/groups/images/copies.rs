//! Images as ends of copies and fills.

use std::ops::Range;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::kit::{Format, need, need_volumes};
use super::reference::bytes_of;
use crate::groups::ir::kit::scramble;
use crate::groups::streams::brake::Brake;
use crate::harness::{Context, same, skip};

pub(super) fn every_format_keeps_its_bits(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for format in Format::supported(&stream, Format::all())? {
        for size in [[1; 3], format.size()] {
            let count = size.iter().product::<usize>()
                * format.ty.channels()
                * bytes_of(format.ty.channel());
            let bytes: Vec<_> = (0..count).map(|n| scramble(n as u64) as u8).collect();
            let back =
                (format.upload)(&stream, size, &bytes).and_then(|image| image.bytes(&stream));
            back.map_err(Into::into)
                .and_then(|back| same(&back, &bytes))
                .with_context(|| format!("{} of {size:?}", format.ty))?;
        }
    }
    Ok(())
}

/// Where the pixels of `part` are in an image of `size` that is stored row by row.
fn indices<const N: usize>(size: [usize; N], part: &[Range<usize>; N]) -> Vec<usize> {
    let inside = |&(mut index): &usize| {
        size.iter().zip(part).all(|(extent, range)| {
            let coordinate = index % extent;
            index /= extent;
            range.contains(&coordinate)
        })
    };
    (0..size.iter().product()).filter(inside).collect()
}

pub(super) fn regions_meet_every_kind_of_memory(context: &Context) -> Result<()> {
    regions(context, [19])?;
    regions(context, [5, 7])?;
    need_volumes(&context.device)?;
    regions(context, [5, 4, 3])
}

/// Writes random regions from each kind of end, and reads others to each, against a vector.
fn regions<const N: usize>(context: &Context, size: [usize; N]) -> Result<()> {
    type Rgba = [u8; 4];
    const KINDS: usize = 8;
    let (device, stream) = (&context.device, context.device.stream()?);
    if !device.supports(Feature::Image(Image::<Rgba, N>::TYPE)) {
        return Err(skip(format!(
            "the device has no {} images",
            Image::<Rgba, N>::TYPE
        )));
    }
    let count = size.iter().product();
    let (mut image, mut model) = (stream.image::<Rgba, N>(size)?, vec![[0; 4]; count]);
    let mut seeds = (0..).map(scramble);
    let mut random = |below: usize| seeds.next().unwrap_or_default() as usize % below;
    for round in 0..KINDS * KINDS {
        let (kind, mut part) = (round % KINDS, size.map(|extent| 0..extent));
        for range in part.iter_mut().filter(|_| round / KINDS > 0) {
            range.start = random(range.end);
            range.end = range.start + 1 + random(range.len());
        }
        if round / KINDS == 1 {
            part[round % N] = size[round % N]..size[round % N];
        }
        let places = indices(size, &part);
        let mut data: Vec<Rgba> = places
            .iter()
            .map(|_| (random(1 << 31) as u32).to_le_bytes())
            .collect();
        let (len, mut spread) = (data.len(), vec![[9; 4]; count]);
        places
            .iter()
            .zip(&data)
            .for_each(|(&place, &pixel)| spread[place] = pixel);

        let to = &mut image.region_mut(part.clone())?;
        match kind {
            0 => stream.copy(&data, to)?,
            1 => stream.copy(&spread.window(size, part.clone())?, to)?,
            2 => stream.copy(
                &stream
                    .upload(&[&[[9; 4]], &data[..]].concat())?
                    .slice(1..)?,
                to,
            )?,
            3 => stream.copy(&stream.upload(&spread)?.window(size, part.clone())?, to)?,
            4 | 5 => {
                let mut host = if kind == 4 {
                    device.pinned(len)?
                } else {
                    device.mapped(len)?
                };
                host.write()?.copy_from_slice(&data);
                stream.copy(&host, to)?;
            }
            6 => stream.copy(
                &stream.upload_image(size, &spread)?.region(part.clone())?,
                to,
            )?,
            _ => {
                data.fill([round as u8, 1, 2, 3]);
                stream.fill(to, [round as u8, 1, 2, 3])?;
            }
        }
        places
            .iter()
            .zip(&data)
            .for_each(|(&place, &pixel)| model[place] = pixel);
        same(&stream.download(&image)?, &model)
            .with_context(|| format!("after kind {kind} wrote {part:?}"))?;

        let (from, mut found) = (&image.region(part.clone())?, vec![[9; 4]; count]);
        places
            .iter()
            .zip(&data)
            .for_each(|(&place, &pixel)| spread[place] = pixel);
        let kind = (round + round / KINDS) % KINDS;
        let (found, due) = match kind {
            0 => (stream.download(from)?, data),
            1 => stream
                .copy(from, &mut found.window_mut(size, part.clone())?)
                .map(|()| (found, spread))?,
            2 => {
                let mut buffer = stream.upload(&vec![[9; 4]; len + 2])?;
                stream.copy(from, &mut buffer.slice_mut(1..len + 1)?)?;
                (
                    stream.download(&buffer)?,
                    [&[[9; 4]], &data[..], &[[9; 4]]].concat(),
                )
            }
            3 => {
                let mut buffer = stream.upload(&found)?;
                stream.copy(from, &mut buffer.window_mut(size, part.clone())?)?;
                (stream.download(&buffer)?, spread)
            }
            4 | 5 => {
                let mut host = if kind == 4 {
                    device.pinned(len)?
                } else {
                    device.mapped(len)?
                };
                stream.copy(from, &mut host)?;
                (host.into_vec()?, data)
            }
            6 => {
                let mut other = stream.upload_image(size, &found)?;
                stream.copy(from, &mut other.region_mut(part.clone())?)?;
                (stream.download(&other)?, spread)
            }
            _ => (stream.start_download(from)?.wait()?, data),
        };
        same(&found, &due).with_context(|| format!("kind {kind} read {part:?}"))?;
    }

    // Channels that start in the middle of a pixel's worth of bytes.
    let (bytes, mut buffer) = (model.concat(), stream.zeros::<u8>(4 * count + 1)?);
    stream.copy(&image.channels(), &mut buffer.slice_mut(1..)?)?;
    stream.fill(&mut image.channels_mut(), 7)?;
    same(&stream.download(&image)?, &vec![[7; 4]; count])?;
    stream.copy(&buffer.slice(1..)?, &mut image.channels_mut())?;
    same(&stream.download(&image.channels())?, &bytes)
}

pub(super) fn new_images_are_zeros(context: &Context) -> Result<()> {
    need(&context.device, &[Image::<u32>::TYPE])?;
    let stream = context.device.stream()?;
    for _ in 0..4 {
        let mut image = stream.image::<u32, 2>([67, 33])?;
        same(&context.device.stream()?.download(&image)?, &[0; 67 * 33])?;
        stream.fill(&mut image, u32::MAX)?;
        stream.fill(&mut stream.zeros(67 * 33)?, u32::MAX)?;
    }
    Ok(())
}

/// Fills that take several rounds of scratch memory: by rows, and by slices.
pub(super) fn large_fills(context: &Context) -> Result<()> {
    fn check<const N: usize>(context: &Context, size: [usize; N]) -> Result<()> {
        let stream = context.device.stream()?;
        let (mut image, value) = (stream.image::<[f32; 4], N>(size)?, [1.0, 2.0, 3.0, 4.0]);
        let part = size.map(|extent| 1..extent);
        stream.fill(&mut image.region_mut(part.clone())?, value)?;
        let mut due = vec![[0.0; 4]; size.iter().product()];
        indices(size, &part)
            .into_iter()
            .for_each(|place| due[place] = value);
        same(&stream.download(&image)?, &due)
    }
    need(&context.device, &[Image::<[f32; 4]>::TYPE])?;
    if context.is_slow() {
        return Err(skip("a simulator is too slow"));
    }
    check(context, [1030, 1100])?;
    need_volumes(&context.device)?;
    check(context, [130, 100, 90])
}

pub(super) fn streams_are_ordered(context: &Context) -> Result<()> {
    need(&context.device, &[Image::<u32>::TYPE])?;
    let side = if context.is_slow() { 32 } else { 512 };
    let (brake, [first, second, third]) = (
        Brake::new(&context.device)?,
        [(); 3].map(|()| context.device.stream()),
    );
    let (first, second, third) = (first?, second?, third?);
    let data: Vec<_> = (0..side * side).map(|n| n as u32).collect();
    let (source, mut copy) = (first.upload(&data)?, second.zeros(data.len())?);
    let mut image = third.image::<u32, 2>([side; 2])?;
    context.device.wait()?;

    brake.apply(&first)?;
    first.copy(&source, &mut image)?;
    second.copy(&image, &mut copy)?;
    third.fill(&mut image.region_mut([1..side, 1..2])?, 0)?;
    let last = third.download(&image.region([0..2, 1..2])?)?;
    ensure!(
        last == [side as u32, 0],
        "a write did not follow a write: {last:?}"
    );
    same(&second.download(&copy)?, &data).context("a read did not lie between two writes")?;

    brake.apply(&first)?;
    first.copy(
        &image.region([0..side, 0..1])?,
        &mut copy.slice_mut(side..2 * side)?,
    )?;
    drop(image);
    same(
        &first.download(&copy.slice(side..2 * side)?)?,
        &data[..side],
    )
    .context("an image was dropped while in use")
}
