//! The rounding of sums of floats.

use anyhow::{Result, ensure};
use gpu_hl::collective::{group, subgroup as within};
use gpu_hl::prelude::*;
use gpu_hl::primitives::Segments;
use gpu_hl::{Complex, Order, bf16, f16};

use crate::harness::{Context, same};

/// Any two neighbours of one sign have a sum that `f16` cannot hold.
fn cancelling() -> [f16; 4] {
    [40_000.0, 40_000.0, -40_000.0, -39_968.0].map(f16::from_f32)
}

pub(super) fn halves_accumulate_in_f32(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let half = f16::from_f32;
    let x = stream.upload(&cancelling())?;
    same(&[stream.sum(&x)?.read()?], &[half(32.0)])?;

    let mut sums = stream.zeros(4)?;
    stream.inclusive_sum(&x, &mut sums)?;
    same(
        &stream.download(&sums)?,
        &[40_000.0, f32::INFINITY, 40_000.0, 32.0].map(half),
    )?;

    let offsets = stream.upload(&[0u32, 4])?;
    let mut sum = stream.zeros(1)?;
    stream.sum_segments(&x, Segments::offsets(&offsets), &mut sum)?;
    same(&stream.download(&sum)?, &[half(32.0)])?;

    // The products do not fit in `f16` either.
    stream.multiply_csr(
        &offsets,
        constant(0u32, 4),
        &x,
        constant(half(8.0), 1),
        &mut sum,
    )?;
    same(&stream.download(&sum)?, &[half(256.0)])?;

    let ones = stream
        .upload(&vec![bf16::ONE; 4096 * 2])?
        .shaped(&[4096, 2])?;
    same(
        &stream.download(&stream.sum_axes(&ones, &[0])?)?,
        &[bf16::from_f32(4096.0); 2],
    )?;

    let pairs = x.map(op!(|item: f16| vec2(item, -item)));
    same(
        &[stream.sum(pairs)?.read()?],
        &[Vec2::new(half(32.0), half(-32.0))],
    )
}

pub(super) fn halves_in_collectives(context: &Context) -> Result<()> {
    #[kernel(group = 64)]
    fn sums(x: &[f16], y: &mut [[f16; 3]]) {
        let i = local_index();
        let own = if i < x.len() { x[i] } else { f16::ZERO };
        let (before, total) = group::exclusive_sum(own);
        y[i] = [before, total, within::exclusive_sum(subgroup(), own).1];
    }

    let stream = context.device.stream()?;
    let mut y = stream.zeros(64)?;
    sums::launch(
        &stream,
        LaunchConfig::grid(1),
        (&stream.upload(&cancelling())?, &mut y),
    )?;
    let y = Vec::from_iter(
        stream
            .download(&y)?
            .into_iter()
            .map(|sums| sums.map(f16::to_f32)),
    );
    same(
        &Vec::from_iter(y[..5].iter().map(|sums| sums[0])),
        &[0.0, 40_000.0, f32::INFINITY, 40_000.0, 32.0],
    )?;
    same(&[y[0][1], y[63][1]], &[32.0; 2])?;
    let width = context.device.subgroup_width() as usize;
    same(
        &[y[0][2]],
        &[f16::from_f32(cancelling().iter().take(width).map(|x| x.to_f32()).sum()).to_f32()],
    )
}

/// Long enough that one chain of plain additions would be far off.
fn long(context: &Context) -> usize {
    match context.selector.host_options() {
        _ if context.is_slow() => 1 << 13,
        Some(_) if !context.full => 1 << 19,
        _ => 1 << 23,
    }
}

/// Equal items are the hard case, since every addition rounds the same way.
pub(super) fn long_sums_stay_accurate(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let len = long(context);
    let close = |what: &str, found: f32, count: usize| {
        let error = (f64::from(found) / (f64::from(0.1f32) * count as f64) - 1.0).abs();
        ensure!(
            error <= 10.0 * f64::from(f32::EPSILON) / 2.0,
            "{what} of {count} tenths is {found}, off by {error:e}"
        );
        Ok(())
    };
    let mut x = stream.zeros::<f32>(len)?;
    stream.fill(&mut x, 0.1)?;
    close("the sum", stream.sum(&x)?.read()?, len)?;

    for (shape, axis) in [
        ([1, len], 1),
        ([len / 2, 2], 0),
        ([len / 512, 512], 0),
        ([8, len / 8], 1),
    ] {
        for sum in stream.download(&stream.sum_shaped(&x, &shape, Order::RowMajor, &[axis])?)? {
            close(
                &format!("a sum along axis {axis} of {shape:?}"),
                sum,
                shape[axis],
            )?;
        }
    }

    let mut sums = stream.zeros(len)?;
    stream.inclusive_sum(&x, &mut sums)?;
    stream
        .download(&sums)?
        .into_iter()
        .zip(1..)
        .try_for_each(|(sum, count)| close("a prefix sum", sum, count))
}

pub(super) fn infinities_pass_through_long_sums(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let len = long(context).min(1 << 17);
    let mut x = stream.zeros::<f32>(len)?;
    let mut sums = stream.zeros(len)?;
    for (rest, first, expected) in [
        (0.1, f32::INFINITY, f32::INFINITY),
        (-f32::MAX, 1.0, f32::NEG_INFINITY),
    ] {
        stream.fill(&mut x, rest)?;
        stream.set(&mut x, 0, first)?;
        stream.inclusive_sum(&x, &mut sums)?;
        let row = stream.sum_shaped(&x, &[1, len], Order::RowMajor, &[1])?;
        let columns = stream.sum_shaped(&x, &[len / 2, 2], Order::RowMajor, &[0])?;
        let found = [
            stream.sum(&x)?.read()?,
            stream.get(&sums, len - 1)?,
            stream.get(&row, 0)?,
            stream.get(&columns, 0)?,
        ];
        same(&found, &[expected; 4])?;
    }

    // Each part has its own rounding error, and a sum of negative zeros is one too.
    let sum = stream
        .sum(constant(Complex::new(-0.0f32, 0.1), len))?
        .read()?;
    same(&[sum.re.to_bits()], &[(-0.0f32).to_bits()])?;
    ensure!(
        (sum.im / (0.1 * len as f32) - 1.0).abs() < 1e-6,
        "the sum is {sum}"
    );
    Ok(())
}
