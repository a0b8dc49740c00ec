//! Textures as operands of snippets.

use anyhow::{Result, bail, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{Error, Language};

use super::kit::{need, need_volumes};
use crate::harness::{Context, Due, refused, same};

fn snippet(source: &str) -> gpu_hl::Result<Snippet> {
    Snippet::builder(source).texture("t").output("c").build()
}

pub(super) fn sample(context: &Context) -> Result<()> {
    need(
        &context.device,
        &[
            Image::<f32, 1>::TYPE,
            Image::<[i16; 4]>::TYPE,
            Image::<u32>::TYPE,
        ],
    )?;
    let stream = context.device.stream()?;

    let (ramp, stretch) = (
        stream.upload_image([2], &[0.0f32, 8.0])?,
        snippet("c[idx] = rint(tex1D(t, idx / 4.0));")?,
    );
    for (sampler, due) in [
        (Sampler::linear(), [0, 0, 0, 2, 4, 6, 8]),
        (Sampler::nearest(), [0, 0, 0, 0, 8, 8, 8]),
    ] {
        let mut c = stream.zeros::<i32>(7)?;
        stretch
            .call()
            .with("t", ramp.texture(sampler)?)
            .with("c", &mut c)
            .run(&stream)?;
        same(&stream.download(&c)?, &due)?;
    }

    // Integers keep their sign and all their bits, from a helper too.
    let pick = snippet("long at(int k) { return tex2D(t, 1, 0, k); } c[idx] = at(idx);")?;
    let (signed, mut c) = (
        stream.upload_image([2, 1], &[[0i16; 4], [1, -2, 3, -4]])?,
        stream.zeros::<i64>(4)?,
    );
    pick.call()
        .with("t", signed.texture(Sampler::nearest())?)
        .with("c", &mut c)
        .run(&stream)?;
    same(&stream.download(&c)?, &[1, -2, 3, -4])?;

    let single = stream.upload_image([2, 1], &[0, u32::MAX])?;
    pick.call()
        .with("t", single.texture(Sampler::nearest())?)
        .with("c", &mut c.slice_mut(..2)?)
        .run(&stream)?;
    match stream.wait() {
        Err(Error::Fault(fault))
            if fault.kind
                == Due::OutOfRange {
                    array: "t.channels".into(),
                    index: 1,
                    length: 1,
                } => {}
        other => bail!("a channel that is not there gave {other:?}"),
    }
    same(
        &stream.download_ignoring_faults(&c)?,
        &[u32::MAX.into(), 0, 3, -4],
    )?;

    need_volumes(&context.device)?;
    let volume = stream.upload_image([2, 2, 2], &[0u32, 1, 2, 3, 4, 5, 6, 7])?;
    let call = snippet("c[idx] = tex3D(t, idx == 0, idx == 1, idx > 1);")?;
    call.call()
        .with("t", volume.texture(Sampler::nearest())?)
        .with("c", &mut c)
        .run(&stream)?;
    same(&stream.download(&c)?, &[1, 2, 4, 4])
}

pub(super) fn mistakes(context: &Context) -> Result<()> {
    for (source, words) in [
        ("c[idx] = t[idx];", "`t` is a texture"),
        ("t = 1;", "`t` is a texture"),
        ("c[idx] = tex2D(c, 0, 0);", "`c` is not a texture"),
        ("int t = 0; c[idx] = tex1D(t, 0);", "`t` is not a texture"),
        ("c[idx] = tex2D(t, 0);", "`tex2D(t"),
        ("c[idx] = tex2D(t, 0, 0, 0, 0);", "channel last"),
        ("c[idx] = tex3D;", "x, y, z"),
        ("c[idx] = tex1D(t, 0, 0.5);", "integer"),
        ("c[idx] = tex1D(t, c);", "needs an index"),
        (
            "c[idx] = tex1D(t, 0) + tex2D(t, 0, 0);",
            "also sampled with `tex1D`",
        ),
        ("tex1D(t, 0) = 1;", "can be assigned to"),
    ] {
        refused(snippet(source), &[words])?;
    }
    let flat = snippet("c[idx] = tex2D(t, idx, 0);")?;
    let source = flat.source(Language::OpenCl, &[DType::U32, DType::F32], 1)?;
    ensure!(source.contains("read_imageui"), "{source}");

    need(&context.device, &[Image::<f32, 1>::TYPE])?;
    let stream = context.device.stream()?;
    let (line, mut c) = (stream.image::<f32, 1>([2])?, stream.zeros::<f32>(2)?);
    let texture = line.texture(Sampler::nearest())?;
    refused(
        flat.call()
            .with("t", texture)
            .with("c", &mut c)
            .run(&stream),
        &["`t` is 1D f32", "tex2D"],
    )?;
    refused(
        flat.call().with("t", &c).run(&stream),
        &["`t` must be given a texture"],
    )?;
    refused(
        flat.call().with("c", texture).run(&stream),
        &["`c` is not a texture"],
    )?;
    refused(
        flat.call().with("c", &mut c).run(&stream),
        &["`t` was given no value"],
    )
    .map(drop)
}
