//! Work that touches the same bytes runs in the order in which it was submitted.

use anyhow::{Context as _, Result, bail, ensure};
use gpu_hl::ir::{BinaryOp, Scalar};
use gpu_hl::prelude::*;
use gpu_hl::{CompiledKernel, HostOptions};

use super::brake::{Brake, large};
use crate::groups::ir::kit::{Shorthand, compile, refused, same, scramble};
use crate::harness::Context;

/// `y = 3 * y + x`, whose result depends on the order of launches.
struct Mix(CompiledKernel);

impl Mix {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self(compile(device, "mix", |b| {
            let (x, y, i) = (
                b.buffer("x", Scalar::U32),
                b.buffer_mut("y", Scalar::U32),
                b.id(),
            );
            b.same_length(y, x);
            let len = b.length(y);
            let inside = b.lt(i, len);
            b.when(inside, |b| {
                let (x, old) = (b.load(x, i), b.load(y, i));
                let tripled = b.with(BinaryOp::Mul, old, 3);
                let new = b.add(tripled, x);
                b.store(y, i, new);
            });
        })?))
    }

    fn run(
        &self,
        stream: &Stream,
        x: &impl AsView<Item = u32>,
        y: &mut impl AsViewMut<Item = u32>,
    ) -> Result<()> {
        Ok(self
            .0
            .launch(stream, LaunchConfig::linear(y.len()).group(32), (x, y))?)
    }
}

pub(super) fn a_read_follows_a_write(context: &Context) -> Result<()> {
    let (device, len) = (&context.device, large(context));
    let (brake, mix, writer, reader) = (
        Brake::new(device)?,
        Mix::new(device)?,
        device.stream()?,
        device.stream()?,
    );
    let (ones, mut x) = (writer.upload(&vec![1u32; len])?, writer.zeros(len)?);
    let mut y = reader.zeros(len)?;

    brake.apply(&writer)?;
    writer.fill(&mut x, 2)?;
    same(&reader.download(&x)?, &vec![2; len]).context("a download after a fill")?;

    brake.apply(&writer)?;
    mix.run(&writer, &ones, &mut x)?;
    reader.copy(&x, &mut y)?;
    same(&reader.download(&y)?, &vec![7; len]).context("a copy after a kernel")?;

    brake.apply(&writer)?;
    writer.copy(&ones, &mut x)?;
    mix.run(&reader, &x, &mut y)?;
    same(&reader.download(&y)?, &vec![22; len]).context("a kernel after a copy")
}

pub(super) fn a_write_follows_every_read(context: &Context) -> Result<()> {
    let (device, len) = (&context.device, large(context));
    let (brake, writer) = (Brake::new(device)?, device.stream()?);
    let readers = [device.stream()?, device.stream()?, device.stream()?];
    let mut x = writer.upload(&vec![0u32; len])?;
    for (round, slowest) in (0..).zip(&readers) {
        let mut copies = readers
            .iter()
            .map(|reader| reader.zeros(len))
            .collect::<Result<Vec<_>, _>>()?;
        brake.apply(slowest)?;
        readers
            .iter()
            .zip(&mut copies)
            .try_for_each(|(reader, copy)| reader.copy(&x, copy))?;
        match round {
            0 => writer.copy(&vec![1; len], &mut x)?,
            _ => writer.fill(&mut x, round + 1)?,
        }
        for copy in &copies {
            same(&writer.download(copy)?, &vec![round; len])
                .with_context(|| format!("reader {round} was slow"))?;
        }
    }
    Ok(())
}

/// The two writes share one element.
pub(super) fn a_write_follows_a_write(context: &Context) -> Result<()> {
    let (device, len) = (&context.device, large(context));
    let (brake, first, second) = (Brake::new(device)?, device.stream()?, device.stream()?);
    let mut x = first.zeros::<u32>(2 * len)?;
    brake.apply(&first)?;
    first.fill(&mut x.slice_mut(..=len)?, 1)?;
    second.fill(&mut x.slice_mut(len..)?, 2)?;
    same(
        &second.download(&x)?,
        &[vec![1; len], vec![2; len]].concat(),
    )
}

pub(super) fn events_order_streams(context: &Context) -> Result<()> {
    let device = &context.device;
    let (brake, first, second) = (Brake::new(device)?, device.stream()?, device.stream()?);
    second.event()?.wait()?;
    brake.apply(&first)?;
    let braked = first.event()?;
    first.after(&braked)?;
    second.after(&braked)?;
    second.fill(&mut second.zeros(1)?, 1u32)?;
    second.wait()?;
    ensure!(
        braked.is_complete()?,
        "a stream ran ahead of the event that it was to follow"
    );

    brake.apply(&first)?;
    let last = first.event()?;
    drop(first);
    ensure!(
        last.is_complete()?,
        "dropping a stream did not wait for its work"
    );
    second.after(&last)?;
    second.wait()?;

    let foreign = Device::host(HostOptions::default())?.stream()?.event()?;
    refused(second.after(&foreign), &["event", "another device"]).map(drop)
}

/// Views that overlap in every way, on streams that are held back at random, against a model on the
/// host.
pub(super) fn random_work_acts_as_if_in_order(context: &Context) -> Result<()> {
    const BUFFERS: usize = 3;
    let (device, len) = (
        &context.device,
        if context.is_slow() { 64 } else { 1 << 14 },
    );
    let (brake, mix) = (Brake::new(device)?, Mix::new(device)?);
    let mut streams = (0..4)
        .map(|_| device.stream())
        .collect::<Result<Vec<_>, _>>()?;
    let mut buffers = (0..BUFFERS)
        .map(|n| streams[n].zeros::<u32>(len))
        .collect::<Result<Vec<_>, _>>()?;
    let mut models = vec![vec![0u32; len]; BUFFERS];
    let mut seeds = 0..;
    let mut below = |bound: usize| seeds.next().map_or(0, scramble) as usize % bound;
    for step in 0..if context.full { 20_000 } else { 1500 } {
        let (which, source) = (below(streams.len()), below(BUFFERS));
        let (stream, pair) = (
            &streams[which],
            [source, (source + 1 + below(BUFFERS - 1)) % BUFFERS],
        );
        let ([x, y], [model_x, model_y]) = (
            buffers.get_disjoint_mut(pair)?,
            models.get_disjoint_mut(pair)?,
        );
        let scale = len >> below(6);
        let count = below(scale + 1);
        let [from, to] = [(); 2]
            .map(|()| below(len - count + 1))
            .map(|start| start..start + count);
        match below(100) {
            0 => brake.apply(stream)?,
            1 => streams[which] = device.stream()?,
            2..5 => {
                *y = stream.zeros(len)?;
                model_y.fill(0);
            }
            5..10 => {
                same(&stream.download(&x.slice(from.clone())?)?, &model_x[from]).context(step)?
            }
            10..15 => {
                stream.copy(&model_x[from.clone()], &mut y.slice_mut(to.clone())?)?;
                model_y[to].copy_from_slice(&model_x[from]);
            }
            15..35 => {
                stream.fill(&mut y.slice_mut(to.clone())?, step)?;
                model_y[to].fill(step);
            }
            35..60 => {
                stream.copy(&x.slice(from.clone())?, &mut y.slice_mut(to.clone())?)?;
                model_y[to].copy_from_slice(&model_x[from]);
            }
            _ => {
                mix.run(
                    stream,
                    &x.slice(from.clone())?,
                    &mut y.slice_mut(to.clone())?,
                )?;
                model_y[to]
                    .iter_mut()
                    .zip(&model_x[from])
                    .for_each(|(y, x)| *y = y.wrapping_mul(3).wrapping_add(*x));
            }
        }
    }
    buffers
        .iter()
        .zip(&models)
        .try_for_each(|(buffer, model)| same(&streams[0].download(buffer)?, model))
}

/// Thousands of commands on hundreds of separate views, with no wait among them, and then a reader
/// elsewhere.
pub(super) fn the_host_may_run_far_ahead(context: &Context) -> Result<()> {
    let (device, commands) = (
        &context.device,
        if context.is_slow() { 1000 } else { 10_000 },
    );
    let (brake, stream) = (Brake::new(device)?, device.stream()?);
    let (mut x, mut model) = (stream.zeros::<u32>(1000)?, vec![0; 1000]);
    brake.apply(&stream)?;
    for n in 0..commands {
        let at = n as usize * 14 % 1000;
        stream.fill(&mut x.slice_mut(at..=at)?, n)?;
        model[at] = n;
    }
    same(&device.stream()?.download(&x)?, &model)
}

/// Reads of the same bytes, and writes to separate ones, finish while the other stream is still
/// held back. A driver may run streams in turn, so this is asked of the host alone.
pub(super) fn independent_work_does_not_wait(context: &Context) -> Result<()> {
    let device = &context.device;
    let (mut brake, slow, quick) = (Brake::new(device)?, device.stream()?, device.stream()?);
    let (x, mut y) = (quick.upload(&[5u32; 64])?, quick.zeros::<u32>(128)?);
    quick.wait()?;
    for _ in 0..6 {
        let (mut left, mut right) = y.split_at_mut(64)?;
        brake.apply(&slow)?;
        slow.copy(&x, &mut left)?;
        let copied = slow.event()?;
        quick.copy(&x, &mut right)?;
        same(&quick.download(&right)?, &[5; 64])?;
        if !copied.is_complete()? {
            return same(&quick.download(&y)?, &[5; 128]);
        }
        brake.lengthen();
    }
    bail!("the quick stream always finished after the slow one")
}

/// A launch that repeats a recent one skips its checks, so each thing that they depend on changes
/// after some repeats.
pub(super) fn repeated_launches_stay_right(context: &Context) -> Result<()> {
    let (device, [stream, other]) = (
        &context.device,
        [context.device.stream()?, context.device.stream()?],
    );
    let add = compile(device, "add", |b| {
        let (step, y, i) = (
            b.param("step", Scalar::U32),
            b.buffer_mut("y", Scalar::U32),
            b.id(),
        );
        let old = b.load(y, i);
        let new = b.add(old, step);
        b.store(y, i, new);
    })?;
    let lanes = |count: usize| LaunchConfig::grid(1).group(count);
    let repeat = |count, step: u32, y: &mut gpu_hl::ViewMut<'_, u32>| {
        (0..5).try_for_each(|_| add.launch(&stream, lanes(count), (step, &mut *y)))
    };
    let mut y = stream.zeros::<u32>(8)?;
    repeat(2, 1, &mut y.view_mut())?;
    repeat(2, 10, &mut y.view_mut())?;
    repeat(3, 10, &mut y.view_mut())?;
    refused(add.launch(&stream, lanes(3), (10u32, &y)), &["&mut"])?;
    refused(add.launch(&stream, lanes(3), (10i32, &mut y)), &["`step`"])?;
    repeat(3, 10, &mut y.slice_mut(4..)?)?;
    Brake::new(device)?.apply(&other)?;
    other.set(&mut y, 6, 1000)?;
    repeat(3, 10, &mut y.slice_mut(4..)?)?;
    same(&stream.download(&y)?, &[105, 105, 50, 0, 100, 100, 1050, 0])?;

    // A new buffer may have a dropped one's address, on the host and on the device.
    for _ in 0..3 {
        drop(y);
        y = stream.zeros(8)?;
        repeat(1, 1, &mut y.view_mut())?;
    }
    let mut y = y.write_only();
    refused(repeat(1, 1, &mut y.view_mut()), &["write-only"])?;
    ensure!(stream.get(&y, 0)? == 5);

    let mut y = stream.zeros::<u32>(1)?;
    (0..50).try_for_each(|_| repeat(1, 1, &mut y.view_mut()))?;
    repeat(2, 1, &mut y.view_mut())?;
    refused(stream.wait(), &["index 1"])?;
    same(&stream.download_ignoring_faults(&y)?, &[255])
}
