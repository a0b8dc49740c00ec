//! Every sampler on every format.

use anyhow::{Result, bail};
use gpu_hl::ir::{Access, Scalar};
use gpu_hl::{AddressMode, Arg, CompiledKernel, Device, LaunchConfig, Sampler, Stream};

use super::kit::{Format, IMAGES_PER_KERNEL};
use super::reference::{Picture, Rules, from_register, unit};
use crate::groups::ir::kit::{Shorthand, compile};
use crate::harness::Context;

const GROUP: usize = 32;
const WILD: [f32; 8] = [
    f32::NAN,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::MAX,
    -3e9,
    3e9,
    -0.0,
    -1e-30,
];

/// A position and an offset.
type Place = ([f32; 3], [i32; 3]);

pub(super) fn every_sampler<const CHANNELS: usize>(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let lanes = GROUP * if context.is_slow() { 1 } else { 6 };
    let (floats, integers): (Vec<_>, Vec<_>) = Format::with_channels(context, &stream, CHANNELS)?
        .into_iter()
        .partition(|format| format.ty.channel().scalar().is_float());
    let mut failures = Vec::new();
    for formats in floats
        .chunks(IMAGES_PER_KERNEL)
        .chain(integers.chunks(IMAGES_PER_KERNEL))
    {
        let program = sampling(&context.device, formats)?;
        for linear in [false, true]
            .into_iter()
            .filter(|&linear| !linear || formats[0].ty.channel().scalar().is_float())
        {
            let bounded = [AddressMode::Clamp, AddressMode::Border].map(|address| (address, false));
            let normalized = [
                AddressMode::Clamp,
                AddressMode::Border,
                AddressMode::Wrap,
                AddressMode::Mirror,
            ]
            .map(|address| (address, true));
            for (address, normalized) in bounded.into_iter().chain(normalized) {
                failures.extend(trial(
                    &stream,
                    &program,
                    formats,
                    Rules {
                        linear,
                        address,
                        normalized,
                    },
                    lanes,
                )?);
            }
        }
    }
    if !failures.is_empty() {
        let shown: Vec<_> = failures
            .iter()
            .step_by(failures.len().div_ceil(24))
            .cloned()
            .collect();
        bail!(
            "{} pairs of a format and a sampler are wrong, among them:\n{}",
            failures.len(),
            shown.join("\n")
        );
    }
    Ok(())
}

/// For each format it takes a texture, positions, offsets, and room for a sample without the offset
/// and one with it.
fn sampling(device: &Device, formats: &[Format]) -> gpu_hl::Result<CompiledKernel> {
    compile(device, "sample", |b| {
        let lane = b.id();
        for Format { ty, .. } in formats {
            let (texture, axes) = (b.texture("texture", *ty), ty.axes() as u32);
            let (positions, offsets) = (
                b.buffer("positions", Scalar::F32),
                b.buffer("offsets", Scalar::I32),
            );
            let out = b.buffer_mut("out", Scalar::U32);
            let [position, offset] =
                [positions, offsets].map(|array| b.load_many(Access::new(array, lane, 3), axes));
            let samples = [
                b.sample(texture, &position),
                b.sample_offset(texture, &position, &offset),
            ]
            .concat();
            let bits: Vec<_> = samples
                .into_iter()
                .map(|value| b.bit_cast(value, Scalar::U32))
                .collect();
            b.store_many(Access::new(out, lane, bits.len() as u32), &bits);
        }
    })
}

/// Anywhere from two images before to two after; near and on edges and centres; and what no API
/// defines.
fn place(lane: usize, size: [usize; 3], normalized: bool) -> Place {
    let position = std::array::from_fn(|axis| {
        let (extent, random) = (size[axis] as f64, unit(lane * 3 + axis));
        let pixels = match lane % 4 {
            0 if (lane / 4 + lane / GROUP) % 3 == axis => return WILD[lane / 4 % WILD.len()],
            1 => (random * 5.0 - 2.0) * extent,
            2 => (random * (extent + 2.0) * 2.0).floor() / 2.0 - 1.0,
            _ => random * (extent + 2.0) - 1.0,
        };
        (if normalized { pixels / extent } else { pixels }) as f32
    });
    let most = if lane.is_multiple_of(5) { 40.0 } else { 2.0 };
    (
        position,
        std::array::from_fn(|axis| ((unit(!(lane * 3 + axis)) * 2.0 - 1.0) * most).round() as i32),
    )
}

/// Describes the first wrong sample of each format that has one.
fn trial(
    stream: &Stream,
    program: &CompiledKernel,
    formats: &[Format],
    rules: Rules,
    lanes: usize,
) -> Result<Vec<String>> {
    let sampler = if rules.linear {
        Sampler::linear()
    } else {
        Sampler::nearest()
    };
    let sampler = sampler.address(rules.address).normalized(rules.normalized);
    let (mut cases, mut inputs, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
    for format in formats {
        let picture = Picture::random(format.ty, format.size());
        let places: Vec<_> = (0..lanes)
            .map(|lane| place(lane, picture.size, rules.normalized))
            .collect();
        let positions = stream.upload_iter(places.iter().flat_map(|place| place.0))?;
        let offsets = stream.upload_iter(places.iter().flat_map(|place| place.1))?;
        inputs.push((
            (format.upload)(stream, picture.size, &picture.bytes)?,
            positions,
            offsets,
        ));
        outputs.push(stream.zeros::<u32>(lanes * 2 * format.ty.channels())?);
        cases.push((picture, places));
    }
    let mut args = Vec::<Arg<'_>>::new();
    for ((image, positions, offsets), out) in inputs.iter().zip(&mut outputs) {
        args.extend([
            image.sampled(sampler)?,
            positions.into(),
            offsets.into(),
            out.into(),
        ]);
    }
    program.launch(stream, LaunchConfig::linear(lanes).group(GROUP), args)?;

    let mut failures = Vec::new();
    for ((picture, places), out) in cases.iter().zip(&outputs) {
        let (ty, found) = (picture.ty, stream.download(out)?);
        let wrong = found.iter().enumerate().filter_map(|(n, &bits)| {
            let (sample, channel, found) = (
                n / ty.channels(),
                n % ty.channels(),
                from_register(ty.channel(), bits),
            );
            let (position, offset) = places[sample / 2];
            let place = (position, if sample % 2 == 1 { offset } else { [0; 3] });
            let due = picture.allows(rules, place, channel, found).err()?;
            Some(format!(
                "channel {channel} at {place:?} is {found}, not {due}"
            ))
        });
        let wrong: Vec<_> = wrong.collect();
        failures.extend(wrong.first().map(|first| {
            format!(
                "{ty}, {rules:?}: {} of {}; {first}",
                wrong.len(),
                found.len()
            )
        }));
    }
    Ok(failures)
}
