//! Uploads, downloads, copies and fills touch their own elements and no others.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::ir::{BinaryOp, Scalar};
use gpu_hl::prelude::*;
use gpu_hl::{AnyArray, Element, HostOptions};

use crate::groups::ir::kit::{Shorthand, compile, refused, same, scramble};
use crate::harness::{Context, skip};

fn junk<T: Element>(seed: u64, len: usize) -> Vec<T> {
    let mut elements = vec![T::zeroed(); len];
    let bytes = bytemuck::cast_slice_mut::<_, u8>(&mut elements);
    bytes
        .iter_mut()
        .zip(seed << 32..)
        .for_each(|(byte, n)| *byte = scramble(n) as u8);
    elements
}

fn same_bits<T: Element>(found: &[T], expected: &[T]) -> Result<()> {
    same::<u8>(bytemuck::cast_slice(found), bytemuck::cast_slice(expected))
}

pub(super) fn between_guards<T: Element>(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    // Past 64 KiB, a long value is filled in by copying.
    let seed = (64 << 10) / size_of::<T>();
    for (start, len) in [0, 1, 2, 3, 5, seed - 1, seed, seed + 1, 5 * seed + 3]
        .into_iter()
        .flat_map(|n| [(0, n), (1, n)])
    {
        let (data, mut model) = (junk::<T>(1, len), junk::<T>(2, len + 4));
        let (mut buffer, part) = (stream.upload(&model)?, start..start + len);
        let check = |what: &str, buffer: &Buffer<T>, model: &[T]| {
            same_bits(&stream.download(buffer)?, model)
                .with_context(|| format!("{what} of {part:?}"))
        };

        stream.copy(&data, &mut buffer.slice_mut(part.clone())?)?;
        model[part.clone()].copy_from_slice(&data);
        check("an upload", &buffer, &model)?;

        let mut read = junk(3, len);
        stream.copy(&buffer.slice(part.clone())?, &mut read)?;
        same_bits(&read, &data)?;

        // Values that repeat every 1, 2 and 4 bytes, and one that does not.
        for period in [1, 2, 4, 16] {
            let mut value = T::zeroed();
            bytemuck::bytes_of_mut(&mut value)
                .iter_mut()
                .zip(0..)
                .for_each(|(byte, n)| *byte = 0xf1 - n % period);
            stream.fill(&mut buffer.slice_mut(part.clone())?, value)?;
            model[part.clone()].fill(value);
            check("a fill", &buffer, &model)?;
        }

        let other = junk::<T>(4, len + 3);
        stream.copy(
            &stream.upload(&other)?.slice(3..)?,
            &mut buffer.slice_mut(part.clone())?,
        )?;
        model[part.clone()].copy_from_slice(&other[3..]);
        check("a copy", &buffer, &model)?;

        let (left, mut right) = buffer.split_at_mut(len / 2 + 2)?;
        stream.copy(
            &left.slice(start..start + len / 2)?,
            &mut right.slice_mut(..len / 2)?,
        )?;
        model.copy_within(start..start + len / 2, len / 2 + 2);
        check("a copy within a buffer", &buffer, &model)?;
    }
    Ok(())
}

pub(super) fn mistakes_are_refused(context: &Context) -> Result<()> {
    let (stream, other) = (
        context.device.stream()?,
        Device::host(HostOptions::default())?.stream()?,
    );
    let (mut four, five) = (stream.upload(&[1, 2, 3, 4])?, stream.zeros::<i32>(5)?);
    refused(stream.copy(&five, &mut four), &["5", "4"])?;
    refused(stream.copy(&[0; 3], &mut four), &["3", "4"])?;
    refused(stream.copy(&four, &mut [0; 5]), &["4", "5"])?;

    let (start, end) = (3, 2);
    refused(four.slice(start..end), &["3..2"])?;
    refused(four.slice(..5), &["0..5", "4 elements"])?;
    refused(four.slice(..=usize::MAX), &["4 elements"])?;
    for endless in [0..u64::MAX, 0..1 << 59] {
        refused(stream.upload_iter(endless), &["out of memory", "the host"])?;
    }
    let of_unknown_length = || (0..1000u32).filter(|x| x % 3 > 0);
    same(
        &stream.download(&stream.upload_iter(of_unknown_length())?)?,
        &Vec::from_iter(of_unknown_length()),
    )?;
    refused(four.split_at_mut(5), &["4 elements"])?;
    refused(four.view().shaped(&[2, 3]), &["[2, 3]", "4"])?;
    refused(four.view().shaped(&[usize::MAX / 2 + 3, 2]), &["too many"])?;
    refused(
        AnyArray::new(stream.zeros(7)?, DType::F32, &[1], Order::RowMajor),
        &["7 bytes", "float32"],
    )?;

    refused(other.fill(&mut four, 0), &["another device"])?;
    refused(other.copy(&[0; 4], &mut four), &["another device"])?;
    refused(other.download(&four), &["another device"])?;
    refused(
        other.copy(&stream.zeros(4)?, &mut four),
        &["another device"],
    )?;
    same(&stream.download(&four)?, &[1, 2, 3, 4])
}

fn need(context: &Context, bytes: u64) -> Result<()> {
    let info = context.device.info();
    let fits = bytes
        <= info
            .max_allocation
            .min(info.total_memory / 2)
            .min(isize::MAX as u64);
    match (fits, context.is_slow()) {
        (false, _) => Err(skip("it cannot have so large a buffer")),
        (_, true) => Err(skip("it is too large for a simulator")),
        _ => Ok(()),
    }
}

pub(super) fn beyond_two_gibibytes(context: &Context) -> Result<()> {
    const LEN: usize = (1 << 29) + 1;
    need(context, 4 * LEN as u64)?;
    let stream = context.device.stream()?;
    let mut buffer = stream.zeros::<i32>(LEN)?;
    stream.fill(&mut buffer, 0x0102_0304)?;
    same(
        &stream.download(&buffer.slice(LEN - 2..)?)?,
        &[0x0102_0304; 2],
    )?;
    drop(buffer);
    context.device.pool().trim();
    Ok(())
}

/// Lanes write far apart, so that the last one's index does not fit 32 bits.
pub(super) fn beyond_32_bit_indices(context: &Context) -> Result<()> {
    const STEP: u64 = (1 << 30) + 1;
    need(context, 4 * STEP + 1)?;
    let program = compile(&context.device, "far", |b| {
        let (y, i, one) = (b.buffer_mut("y", Scalar::U8), b.id(), b.constant(1u8));
        let at = b.with(BinaryOp::Mul, i, STEP);
        b.store(y, at, one);
    })?;
    let (stream, last) = (context.device.stream()?, usize::try_from(4 * STEP)?);
    let mut y = stream.zeros::<u8>(last + 1)?;
    program.launch(&stream, LaunchConfig::grid(1).group(6), (&mut y,))?;
    refused(
        stream.wait(),
        &[
            &format!("index {}", 5 * STEP),
            &format!("length is {}", last + 1),
        ],
    )?;
    same(&stream.download(&y.slice(..6)?)?, &[1, 0, 0, 0, 0, 0])?;
    same(&stream.download(&y.slice(last - 2..)?)?, &[0, 0, 1])?;
    drop(y);
    context.device.pool().trim();
    Ok(())
}

/// The host device cuts these into pieces for its threads.
pub(super) fn large_fills_and_windows(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let extents = [1021, 1031, 3];
    let len = extents.iter().product();
    let mut from = stream.zeros::<u16>(len)?;
    stream.fill(&mut from.slice_mut(1..len - 1)?, 0x0102)?;
    let mut model = vec![0x0102u16; len];
    model[0] = 0;
    model[len - 1] = 0;
    same(&stream.download(&from)?, &model)?;

    let data = Vec::from_iter((0..len).map(|i| (i % 65_521) as u16));
    stream.copy(&data, &mut from)?;
    let mut to = stream.zeros::<u16>(len)?;
    stream.copy(
        &from.window(extents, [0..1020, 0..1030, 0..3])?,
        &mut to.window_mut(extents, [1..1021, 1..1031, 0..3])?,
    )?;
    let moved = |i: usize| match (i % 1021, i / 1021 % 1031) {
        (0, _) | (_, 0) => 0,
        _ => data[i - 1022],
    };
    same(&stream.download(&to)?, &Vec::from_iter((0..len).map(moved)))
}

pub(super) fn vectors_by_value(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for len in [0, 1, (16 << 10) - 1, 16 << 10, 20_001] {
        let data = junk::<u32>(5, len);
        let mut copy = stream.zeros::<u32>(len)?;
        // The buffer is dropped while the copy may still be using it.
        stream.copy(&stream.upload_vec(data.clone())?, &mut copy)?;
        same(&stream.download(&copy)?, &data)?;
    }
    let flags = Vec::from_iter((0..70_000).map(|i| i % 3 == 0));
    same(&Tensor::from_vec(&stream, flags.clone()).to_vec()?, &flags)
}

pub(super) fn the_host_takes_over_a_vector(_: &Context) -> Result<()> {
    const BYTES: usize = 1 << 20;
    let device = Device::host(HostOptions::default())?;
    let stream = device.stream()?;
    let pool = device.pool();

    let mut buffer = stream.upload_vec(vec![7u8; BYTES])?;
    stream.set(&mut buffer, 1, 8)?;
    same(&stream.download(&buffer.slice(..3)?)?, &[7, 8, 7])?;
    let stats = pool.stats();
    ensure!(stats.misses == 0 && stats.in_use == BYTES, "{stats:?}");

    pool.set_limit(Some(2 * BYTES - 1));
    refused(stream.upload_vec(vec![7u8; BYTES]), &["limit"])?;
    pool.set_limit(None);

    // The buffer is dropped while a closure holds back the copy that reads it.
    let mut copy = stream.zeros::<u8>(BYTES)?;
    let (release, held) = std::sync::mpsc::channel::<()>();
    stream.call(move || _ = held.recv())?;
    stream.copy(&buffer, &mut copy)?;
    drop(buffer);
    let stats = pool.stats();
    drop(release);
    ensure!(stats.in_use == BYTES && stats.cached == 0, "{stats:?}");
    same(&stream.download(&copy.slice(..3)?)?, &[7, 8, 7])
}
