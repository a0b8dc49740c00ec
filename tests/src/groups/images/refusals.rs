//! Mistakes, each of which is refused by name.

use anyhow::{Result, ensure};
use gpu_hl::ir::{self, Builder, Channel, ImageType, Value};
use gpu_hl::prelude::*;
use gpu_hl::{Error, HostOptions};

use super::kit::need;
use crate::groups::ir::kit::compile;
use crate::harness::{Context, refused, same};

#[expect(
    clippy::reversed_empty_ranges,
    clippy::single_range_in_vec_init,
    reason = "they are the input"
)]
pub(super) fn wrong_images(context: &Context) -> Result<()> {
    need(&context.device, &[Image::<f32>::TYPE, Image::<u32>::TYPE])?;
    let stream = context.device.stream()?;
    refused(stream.image::<f32, 2>([4, 0]), &["[4, 0]", "no pixels"])?;
    let most = context.device.max_image_size::<2>()?;
    for size in [[most[0] + 1, 1], [1, most[1] + 1], [usize::MAX; 2]] {
        let error = refused(
            stream.image::<f32, 2>(size),
            &[&format!("the largest is {most:?}")],
        )?;
        ensure!(matches!(error, Error::Unsupported { .. }), "{error:?}");
    }
    let most = context.device.max_image_size::<3>()?;
    if most.iter().map(|&extent| extent as u64).product::<u64>() * 16
        > context.device.info().max_allocation
    {
        let error = refused(stream.image::<[f32; 4], 3>(most), &[])?;
        ensure!(
            matches!(error, Error::OutOfMemory { .. } | Error::Unsupported { .. }),
            "{error:?}"
        );
    }
    refused(
        stream.upload_image([3, 2], &[1.0f32; 5]),
        &["5 elements", "6"],
    )?;

    let mut image = stream.upload_image([3, 2], &[1.0f32; 6])?;
    refused(image.region([0..4, 0..1]), &["0..4", "[3, 2]"])?;
    refused(image.region_mut([0..1, 2..1]), &["2..1"])?;
    refused(image.window([6], [0..1]), &["regions"])?;
    refused(
        stream.copy(&stream.image::<f32, 2>([2, 3])?, &mut image),
        &["[2, 3, 1]", "[3, 2, 1]"],
    )?;
    for address in [AddressMode::Wrap, AddressMode::Mirror] {
        refused(
            image.texture(Sampler::linear().address(address)),
            &["normalised coordinates"],
        )?;
    }
    refused(
        stream.image::<u32, 2>([1, 1])?.texture(Sampler::linear()),
        &["2D u32", "linear"],
    )?;
    refused(
        context.device.record(|stream| stream.download(&image)),
        &["graph"],
    )?;

    let other = Device::host(HostOptions::default().like_h100())?.stream()?;
    if other.device() != stream.device() {
        refused(other.fill(&mut image, 0.0), &["another device"])?;
        refused(other.copy(&[0.0; 6], &mut image), &["another device"])?;
        refused(other.download(&image), &["another device"])?;
    }
    same(&stream.download(&image)?, &[1.0; 6])
}

pub(super) fn wrong_arguments(context: &Context) -> Result<()> {
    need(
        &context.device,
        &[
            Image::<f32>::TYPE,
            Image::<u32>::TYPE,
            Image::<f32, 1>::TYPE,
        ],
    )?;
    let (stream, config) = (context.device.stream()?, LaunchConfig::linear(1));
    let program = compile(&context.device, "idle", |b| {
        b.texture("from", Image::<f32>::TYPE);
        b.image_mut("to", Image::<f32>::TYPE);
    })?;
    let (from, mut to) = (
        stream.image::<f32, 2>([2, 2])?,
        stream.image::<f32, 2>([2, 2])?,
    );
    let texture = from.texture(Sampler::nearest())?;
    refused(
        program.launch(&stream, config, (&from, &mut to)),
        &["`from`", "texture"],
    )?;
    refused(
        program.launch(&stream, config, (texture, &to)),
        &["`to`", "&mut"],
    )?;
    refused(
        program.launch(&stream, config, (texture, texture)),
        &["`to`", "&mut"],
    )?;
    refused(
        program.launch(&stream, config, (1u64, &mut to)),
        &["`from`", "2D f32 image", "u64"],
    )?;
    refused(
        program.launch(&stream, config, (texture, &mut stream.zeros::<f32>(4)?)),
        &["`to`", "buffer"],
    )?;
    refused(
        program.launch(
            &stream,
            config,
            (texture, &mut stream.image::<u32, 2>([2, 2])?),
        ),
        &["`to`", "2D u32"],
    )?;
    refused(
        program.launch(
            &stream,
            config,
            (texture, &mut stream.image::<f32, 1>([4])?),
        ),
        &["`to`", "1D f32"],
    )?;
    program.launch(&stream, config, (texture, &mut to))?;
    Ok(stream.wait()?)
}

pub(super) fn wrong_kernels(_: &Context) -> Result<()> {
    /// It is given an image, a writable image and a texture, and then an integer and a float.
    type Mistake = fn(&mut Builder, [ir::Image; 3], Value, Value);
    let mistakes: [(Mistake, &str); 13] = [
        (
            |b, [read, ..], i, x| b.store_pixel(read, &[i, i], &[x]),
            "`read` is read-only",
        ),
        (
            |b, [.., texture], i, x| b.store_pixel(texture, &[i, i], &[x]),
            "`texture` is read-only",
        ),
        (
            |b, [_, written, _], i, _| _ = b.load_pixel(written, &[i, i]),
            "`written` is write-only",
        ),
        (
            |b, [read, ..], _, x| _ = b.sample(read, &[x, x]),
            "no sampler",
        ),
        (
            |b, [read, ..], i, _| _ = b.load_pixel(read, &[i]),
            "1 coordinates",
        ),
        (
            |b, [read, ..], i, x| _ = b.load_pixel(read, &[i, x]),
            "indexed by f32",
        ),
        (
            |b, [.., texture], i, x| _ = b.sample(texture, &[x, i]),
            "sampled at i32",
        ),
        (
            |b, [.., texture], i, x| _ = b.sample_offset(texture, &[x, x], &[i, x]),
            "offset",
        ),
        (
            |b, [.., texture], i, x| _ = b.sample_offset(texture, &[x, x], &[i]),
            "as many offsets",
        ),
        (
            |b, [_, written, _], i, _| b.store_pixel(written, &[i, i], &[i]),
            "1 of f32",
        ),
        (
            |b, [_, written, _], i, x| b.store_pixel(written, &[i, i], &[x, x]),
            "1 of f32",
        ),
        (|b, [read, ..], _, _| _ = b.image_size(read, 2), "no axis 2"),
        (
            |b, _, i, _| {
                let mut other = Builder::new("other");
                let [.., foreign] = [(); 4].map(|()| other.image("foreign", Image::<f32>::TYPE));
                b.load_pixel(foreign, &[i, i]);
            },
            "another kernel",
        ),
    ];
    for (mistake, words) in mistakes {
        let (mut b, ty) = (Builder::new("wrong"), Image::<f32>::TYPE);
        let images = [
            b.image("read", ty),
            b.image_mut("written", ty),
            b.texture("texture", ty),
        ];
        let (i, x) = (b.constant(0), b.constant(0.0f32));
        mistake(&mut b, images, i, x);
        refused(b.finish(), &[words])?;
    }
    for (channels, axes) in [(0, 1), (3, 2), (5, 2), (1, 0), (1, 4), (257, 1)] {
        ensure!(
            ImageType::new(Channel::F32, channels, axes).is_none(),
            "{channels} channels and {axes} axes make a type"
        );
    }
    Ok(())
}
