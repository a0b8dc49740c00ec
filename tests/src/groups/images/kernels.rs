//! Kernels with images: their checks, their limits, and graphs of them.

use anyhow::{Context as _, Result, bail, ensure};
use gpu_hl::ir::{Builder, Builtin, Scalar};
use gpu_hl::prelude::*;
use gpu_hl::{Error, Language};

use super::kit::{need, need_volumes};
use crate::groups::ir::kit::compile;
use crate::harness::{Context, Due, same};

/// Builds `to[x, y] = from[x, y] + 1` for the lanes that are inside both images.
fn increment(b: &mut Builder) {
    let (from, to) = (
        b.texture("from", Image::<f32>::TYPE),
        b.image_mut("to", Image::<f32>::TYPE),
    );
    let position = [0, 1].map(|axis| b.builtin(Builtin::GlobalId(axis)));
    let mut inside = b.constant(true);
    for (image, axis) in [(from, 0), (from, 1), (to, 0), (to, 1)] {
        let extent = b.image_size(image, axis);
        let extent = b.cast(extent, Scalar::U64);
        let below = b.lt(position[usize::from(axis)], extent);
        inside = b.and(inside, below);
    }
    b.when(inside, |b| {
        let floats = position.map(|coordinate| b.cast(coordinate, Scalar::F32));
        let (loaded, sampled, one) = (
            b.load_pixel(from, &position)[0],
            b.sample(from, &floats)[0],
            b.constant(1.0f32),
        );
        let (agree, next) = (b.eq(loaded, sampled), b.add(loaded, one));
        b.when(agree, |b| b.store_pixel(to, &position, &[next]));
    });
}

pub(super) fn a_guard_removes_the_checks(_: &Context) -> Result<()> {
    let mut b = Builder::new("increment");
    increment(&mut b);
    let kernel = b.finish()?;
    for (language, word) in [
        (Language::Cuda, "tex.2d.v4.f32.f32"),
        (Language::OpenCl, "read_imagef"),
    ] {
        let source = kernel.source(language);
        ensure!(
            source.contains(word) && !source.contains("fault"),
            "{source}"
        );
    }
    Ok(())
}

pub(super) fn graphs(context: &Context) -> Result<()> {
    need(&context.device, &[Image::<f32>::TYPE])?;
    let (stream, program) = (
        context.device.stream()?,
        compile(&context.device, "increment", increment)?,
    );
    let (mut input, mut output) = (stream.image::<f32, 2>([3, 2])?, stream.zeros::<f32>(6)?);
    let (graph, mut made) = context.device.record(|stream| {
        let (mut middle, mut made) = (
            stream.upload_image([3, 2], &[9.0f32; 6])?,
            stream.image::<f32, 2>([3, 2])?,
        );
        stream.copy(
            &input.region([0..2, 0..2])?,
            &mut middle.region_mut([1..3, 0..2])?,
        )?;
        let texture = middle.texture(Sampler::nearest())?;
        program.launch(
            stream,
            LaunchConfig::lanes([3, 1]).group([3, 1]),
            (texture, &mut made),
        )?;
        stream.fill(&mut made.region_mut([2..3, 1..2])?, 7.0)?;
        stream.copy(&made, &mut output)?;
        Ok(made)
    })?;
    same(&stream.download(&made)?, &[0.0; 6]).context("before any replay")?;
    for value in [1.0, 4.0] {
        stream.fill(&mut input, value)?;
        stream.fill(&mut made, -1.0)?;
        context.device.stream()?.replay(&graph)?;
        same(
            &stream.download(&output)?,
            &[10.0, value + 1.0, value + 1.0, 0.0, 0.0, 7.0],
        )?;
    }
    drop((input, made));
    stream.fill(&mut output, 0.0)?;
    stream.replay(&graph)?;
    same(&stream.download(&output)?, &[10.0, 5.0, 5.0, 0.0, 0.0, 7.0])
        .context("after the images were dropped")
}

pub(super) fn the_longest_axes(context: &Context) -> Result<()> {
    need(&context.device, &[Image::<f32>::TYPE])?;
    let (stream, program) = (
        context.device.stream()?,
        compile(&context.device, "increment", increment)?,
    );
    let most = context.device.max_image_size::<2>()?;
    for size in [[most[0], 1], [1, most[1]]] {
        let data: Vec<_> = (0..size[0] * size[1]).map(|n| n as f32).collect();
        let (from, mut to) = (
            stream.upload_image(size, &data)?,
            stream.image::<f32, 2>(size)?,
        );
        let config = LaunchConfig::lanes(size).group(size.map(|extent| extent.min(32)));
        program.launch(
            &stream,
            config,
            (from.texture(Sampler::nearest())?, &mut to),
        )?;
        let due: Vec<_> = data.iter().map(|value| value + 1.0).collect();
        same(&stream.download(&to)?, &due).with_context(|| format!("{size:?}"))?;
    }
    Ok(())
}

pub(super) fn bad_coordinates_are_reported(context: &Context) -> Result<()> {
    faults(context, [4])?;
    faults(context, [4, 3])?;
    need_volumes(&context.device)?;
    faults(context, [4, 3, 2])
}

/// A load and a store, with coordinates of three types, of which one is beyond each edge in turn.
fn faults<const N: usize>(context: &Context, size: [usize; N]) -> Result<()> {
    let (stream, ty) = (context.device.stream()?, Image::<[u32; 4], N>::TYPE);
    let writes = context.device.supports(Feature::ImageWrites(ty));
    need(&context.device, &[Image::<[u32; 4]>::TYPE])?;
    let scalars = [Scalar::I64, Scalar::I32, Scalar::I8];
    let program = compile(&context.device, "poke", |b| {
        let (from, out) = (b.image("from", ty), b.buffer_mut("out", Scalar::U32));
        let [load_at, store_at] =
            ["load", "store"].map(|name| scalars.map(|scalar| b.param(name, scalar)));
        let (pixel, zero, seven) = (
            b.load_pixel(from, &load_at[..N]),
            b.constant(0u32),
            b.constant(7u32),
        );
        b.store(out, zero, pixel[3]);
        if writes {
            let to = b.image_mut("to", ty);
            b.store_pixel(to, &store_at[..N], &[seven; 4]);
        }
    })?;
    let count = size.iter().product();
    let (from, mut out) = (
        stream.upload_image(size, &vec![[5u32; 4]; count])?,
        stream.zeros::<u32>(1)?,
    );
    for (axis, name) in (0..N)
        .flat_map(|axis| [(axis, "from"), (axis, "to")])
        .filter(|(_, name)| writes || *name == "from")
    {
        // The last of the first axis's would be in range if it were counted in bytes, in 32 bits.
        let far: &[i64] = [
            &[1 << 32, i64::MIN, 1 << 28][..],
            &[(1 << 31) - 1, -1 << 31],
            &[-128],
        ][axis];
        for &index in [-1, size[axis] as i64].iter().chain(far) {
            let (mut to, mut bad) = (stream.image::<[u32; 4], N>(size)?, [0; 3]);
            bad[axis] = index;
            let mut args = vec![(&from).into(), (&mut out).into()];
            for [x, y, z] in if name == "from" {
                [bad, [0; 3]]
            } else {
                [[0; 3], bad]
            } {
                args.extend([x.into(), (y as i32).into(), (z as i8).into()]);
            }
            args.extend(writes.then(|| (&mut to).into()));
            program.launch(&stream, LaunchConfig::grid(1).group(1), args)?;
            let array = format!("{name}.{}", ["x", "y", "z"][axis]);
            let due = Due::OutOfRange {
                array,
                index: index.into(),
                length: size[axis] as u64,
            };
            match stream.wait() {
                Err(Error::Fault(fault)) if fault.kind == due => {}
                other => bail!("{ty}: {other:?}, where {due:?} was due"),
            }
            let mut stored = vec![[0; 4]; count];
            stored[0] = [if writes && name == "from" { 7 } else { 0 }; 4];
            same(&stream.download_ignoring_faults(&to)?, &stored)
                .with_context(|| format!("{ty} after {due:?}"))?;
            same(
                &stream.download_ignoring_faults(&out)?,
                &[if name == "from" { 0 } else { 5 }],
            )?;
        }
    }
    Ok(())
}
