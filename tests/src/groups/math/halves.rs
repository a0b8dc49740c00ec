//! `f16` and `bf16` to and from the types that kernels compute with.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::Language;
use gpu_hl::Number;
use gpu_hl::ir::{Access, Scalar, UnaryOp};
use gpu_hl::prelude::*;

use crate::groups::ir::kit::{Shorthand, compile};
use crate::harness::Context;

/// A 16-bit format, as what its bits stand for.
type Format = fn(u16) -> f64;
const FORMATS: [Format; 2] = [
    |bits| f16::from_bits(bits).into(),
    |bits| bf16::from_bits(bits).into(),
];

/// All, or on a simulator a spread of them.
fn all_bits(context: &Context) -> impl Iterator<Item = u16> {
    (0..=u16::MAX).step_by(if context.is_slow() { 257 } else { 1 })
}

/// `data`, with zeros up to a whole number of groups, and the launch that covers it.
fn padded<T: Number>(stream: &Stream, data: &[T]) -> Result<(Buffer<T>, LaunchConfig)> {
    let mut buffer = stream.zeros(data.len().next_multiple_of(64))?;
    stream.copy(data, &mut buffer.slice_mut(..data.len())?)?;
    Ok((buffer, LaunchConfig::linear(data.len()).group(64)))
}

pub(super) fn widen_exactly(context: &Context) -> Result<()> {
    let program = compile(&context.device, "widen", |b| {
        let (x, out, i) = (
            b.buffer("x", Scalar::U16),
            b.buffer_mut("out", Scalar::F32),
            b.id(),
        );
        let bits = b.load(x, i);
        let both = [b.unary(UnaryOp::HalfToFloat, bits), b.bf16_to_f32(bits)];
        b.store_many(Access::new(out, i, 2), &both);
    })?;
    let (stream, bits) = (
        context.device.stream()?,
        all_bits(context).collect::<Vec<_>>(),
    );
    let (x, config) = padded(&stream, &bits)?;
    let mut out = stream.zeros::<f32>(2 * x.len())?;
    program.launch(&stream, config, (&x, &mut out))?;
    for (&bits, pair) in bits.iter().zip(stream.download(&out)?.chunks(2)) {
        for (format, &found) in FORMATS.iter().zip(pair) {
            ensure!(
                is(found.into(), format(bits)),
                "{bits:#06x} gives {found:e}, not {:e}",
                format(bits)
            );
        }
    }
    Ok(())
}

fn is(found: f64, expected: f64) -> bool {
    found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan()
}

/// Each value, the tie between it and the next, and the `T` either side of that tie, which rounding
/// twice gets wrong.
fn check<T: Number>(context: &Context, around: impl Fn(f64) -> Option<[T; 3]>) -> Result<()> {
    let program = compile(&context.device, "narrow", |b| {
        let (x, out, i) = (
            b.buffer("x", T::LAYOUT),
            b.buffer_mut("out", Scalar::U16),
            b.id(),
        );
        let x = b.load(x, i);
        let both = [b.to_f16(x), b.to_bf16(x)];
        b.store_many(Access::new(out, i, 2), &both);
    })?;
    let stream = context.device.stream()?;
    for (n, format) in FORMATS.into_iter().enumerate() {
        let mut cases = Vec::new();
        for bits in all_bits(context) {
            let value = format(bits);
            cases.extend(around(value).map(|[_, same, _]| (same, bits)));
            if value.is_finite() {
                // Past the greatest number, the step is as long as the one before it.
                let next = Some(format(bits + 1)).filter(|next| next.is_finite());
                let tie = value
                    + next.map_or_else(|| value - format(bits - 1), |next| next - value) / 2.0;
                let [below, above] = if tie < 0.0 {
                    [bits + 1, bits]
                } else {
                    [bits, bits + 1]
                };
                cases.extend(around(tie).into_iter().flatten().zip([
                    below,
                    bits + bits % 2,
                    above,
                ]));
            }
        }
        let (x, config) = padded(
            &stream,
            &cases.iter().map(|case| case.0).collect::<Vec<_>>(),
        )?;
        let mut out = stream.zeros::<u16>(2 * x.len())?;
        program.launch(&stream, config, (&x, &mut out))?;
        for (&(x, expected), pair) in cases.iter().zip(stream.download(&out)?.chunks(2)) {
            ensure!(
                is(format(pair[n]), format(expected)),
                "{x:?} gives {:#06x}, not {expected:#06x}",
                pair[n]
            );
        }
    }
    Ok(())
}

pub(super) fn round_once(context: &Context) -> Result<()> {
    check(context, |x| {
        Some([(x as f32).next_down(), x as f32, (x as f32).next_up()])
    })
    .context("from f32")?;
    let whole =
        |x: f64| (x.fract() == 0.0 && (4096.0..9e18).contains(&x.abs())).then_some(x as i64);
    check(context, |x| whole(x).map(|n| [n - 1, n, n + 1])).context("from i64")?;
    if context.device.supports(Feature::F64) {
        check(context, |x| Some([x.next_down(), x, x.next_up()])).context("from f64")?;
    }
    Ok(())
}

#[kernel]
fn exchange_formats(halves: &mut [f16], bfloats: &mut [bf16]) {
    let i = global_id();
    let half = halves[i];
    halves[i] = bfloats[i] as f16;
    bfloats[i] = half as bf16;
}

pub(super) fn use_the_hardware(_: &Context) -> Result<()> {
    let cuda = exchange_formats::source(Language::Cuda)?;
    for instruction in ["cvt.f32.f16", "cvt.rn.f16.f32", "cvt.rn.bf16.f32"] {
        ensure!(
            cuda.contains(instruction),
            "it lacks {instruction}:\n{cuda}"
        );
    }
    let opencl = exchange_formats::source(Language::OpenCl)?;
    let is_right = opencl.contains("vload_half")
        && opencl.contains("vstore_half_rte")
        && !opencl.contains("asm");
    ensure!(is_right, "it does not convert as OpenCL does:\n{opencl}");
    Ok(())
}
