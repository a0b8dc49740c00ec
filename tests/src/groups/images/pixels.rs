//! Loads, stores and sizes of every format, which give the same bits on every device.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::ir::{Access, BinaryOp, Builder, Channel, Scalar};
use gpu_hl::{Arg, Error, Feature, LaunchConfig, Sampler, Stream};

use super::kit::{Format, IMAGES_PER_KERNEL};
use super::reference::{Picture, encode, from_register, unit};
use crate::groups::ir::kit::{Shorthand, compile, scramble};
use crate::harness::{Context, refused, same};

pub(super) fn load_and_store<const CHANNELS: usize>(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut formats = Vec::new();
    for format in Format::with_channels(context, &stream, CHANNELS)? {
        let writes = context.device.supports(Feature::ImageWrites(format.ty));
        if !writes {
            let error = refused(
                compile(&context.device, "write", |b| {
                    _ = b.image_mut("to", format.ty)
                }),
                &["write"],
            )?;
            ensure!(matches!(error, Error::Unsupported { .. }), "{error:?}");
        }
        formats.push((format, writes));
    }
    formats
        .chunks(IMAGES_PER_KERNEL)
        .try_for_each(|formats| trial(&stream, formats))
}

/// What is stored as channel number `n`: values beyond the format's range, ties, and ordinary ones.
fn register(channel: Channel, n: usize) -> u32 {
    const EDGES: [f32; 10] = [
        -1.0,
        1.0,
        0.5,
        -0.5,
        1.5,
        -7.0,
        1e9,
        f32::INFINITY,
        f32::NEG_INFINITY,
        1.0 + 1.0 / 2048.0,
    ];
    match channel.scalar() {
        Scalar::F32 if n == EDGES.len() && !matches!(channel, Channel::F16 | Channel::F32) => {
            f32::NAN.to_bits()
        }
        Scalar::F32 => EDGES
            .get(n)
            .copied()
            .unwrap_or((unit(n) * 2.4 - 1.2) as f32)
            .to_bits(),
        _ => (scramble(n as u64) as i32 >> [0, 14, 16, 22, 24][n % 5]) as u32,
    }
}

/// The lane's pixel of an image is loaded into a buffer, and another image's is stored from a
/// buffer.
fn build(b: &mut Builder, Format { ty, .. }: Format, as_texture: bool, writes: bool) {
    let from = if as_texture {
        b.texture("from", ty)
    } else {
        b.image("from", ty)
    };
    let (loaded, given) = (
        b.buffer_mut("loaded", Scalar::U32),
        b.buffer("given", Scalar::U32),
    );
    let to = writes.then(|| b.image_mut("to", ty));
    let (lane, channels) = (b.id(), ty.channels() as u32);
    let (mut rest, mut position) = (b.cast(lane, Scalar::U32), Vec::new());
    for axis in 0..ty.axes() as u8 {
        let extent = b.image_size(to.filter(|_| axis == 1).unwrap_or(from), axis);
        position.push(b.binary(BinaryOp::Rem, rest, extent));
        rest = b.div(rest, extent);
    }
    let inside = b.with(BinaryOp::Eq, rest, 0);
    b.when(inside, |b| {
        let bits: Vec<_> = b
            .load_pixel(from, &position)
            .into_iter()
            .map(|x| b.bit_cast(x, Scalar::U32))
            .collect();
        b.store_many(Access::new(loaded, lane, channels), &bits);
        let bits = b.load_many(Access::new(given, lane, channels), channels);
        let pixel: Vec<_> = bits
            .into_iter()
            .map(|bits| b.bit_cast(bits, ty.channel().scalar()))
            .collect();
        to.into_iter()
            .for_each(|to| b.store_pixel(to, &position, &pixel));
    });
}

fn trial(stream: &Stream, formats: &[(Format, bool)]) -> Result<()> {
    let program = compile(stream.device(), "pixels", |b| {
        formats
            .iter()
            .enumerate()
            .for_each(|(n, &(format, writes))| build(b, format, n % 2 == 1, writes));
    })?;
    let mut cases = Vec::new();
    for (Format { ty, upload }, picture) in formats
        .iter()
        .map(|(f, _)| (f, Picture::random(f.ty, f.size())))
    {
        let given: Vec<_> = (0..picture.values().count())
            .map(|n| register(ty.channel(), n))
            .collect();
        let [from, to] = [(); 2].map(|()| upload(stream, picture.size, &picture.bytes));
        cases.push((
            from?,
            stream.zeros::<u32>(given.len())?,
            stream.upload(&given)?,
            to?,
            picture,
            given,
        ));
    }
    let mut args = Vec::<Arg<'_>>::new();
    for (n, ((from, loaded, given, to, ..), &(format, writes))) in
        cases.iter_mut().zip(formats).enumerate()
    {
        // A load must ignore the sampler.
        let sampler = if format.ty.channel().scalar().is_float() {
            Sampler::linear()
        } else {
            Sampler::nearest()
        };
        args.push(if n % 2 == 1 {
            from.sampled(sampler.normalized(true))?
        } else {
            from.read()
        });
        args.extend(
            [loaded.into(), (&*given).into()]
                .into_iter()
                .chain(writes.then(|| to.written())),
        );
    }
    program.launch(stream, LaunchConfig::linear(64).group(32), args)?;

    for ((_, loaded, _, to, picture, given), &(Format { ty, .. }, writes)) in
        cases.iter().zip(formats)
    {
        let value = |&bits: &u32| from_register(ty.channel(), bits);
        let loaded: Vec<_> = stream.download(loaded)?.iter().map(value).collect();
        same(&loaded, &picture.values().collect::<Vec<_>>())
            .with_context(|| format!("loads of {ty}"))?;
        if writes {
            let due: Vec<_> = given
                .iter()
                .flat_map(|bits| encode(ty.channel(), value(bits)))
                .collect();
            same(&to.bytes(stream)?, &due).with_context(|| format!("the bytes stored to {ty}"))?;
        }
    }
    Ok(())
}
