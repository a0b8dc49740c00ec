//! Loops keep few temporaries and stop compiling, and a tensor keeps its value whatever else is
//! read.

use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use gpu_hl::HostOptions;
use gpu_hl::prelude::*;
use gpu_hl::profile::{self, Activity, ActivityKind};

use crate::harness::{Context, same};

/// A number below `end` that follows no short pattern.
fn scrambled(step: usize, end: usize) -> usize {
    let mut hasher = DefaultHasher::new();
    hasher.write_usize(step);
    hasher.finish() as usize % end
}

/// The kernels that `work` compiles.
pub(crate) fn count_compiles(work: impl FnOnce() -> Result<()>) -> Result<usize> {
    let compiled = Arc::new(AtomicUsize::new(0));
    let counter = compiled.clone();
    let hook = profile::install(Arc::new(move |activity: &Activity| {
        counter.fetch_add(
            (activity.kind == ActivityKind::Compile).into(),
            Ordering::Relaxed,
        );
    }))?;
    work()?;
    hook.flush();
    Ok(compiled.load(Ordering::Relaxed))
}

pub(super) fn varying_values_compile_few_kernels(_: &Context) -> Result<()> {
    const FEW: usize = 12;

    let stream = Device::host(HostOptions::default().like_h100())?.stream()?;
    let values: Vec<i32> = (0..1000).collect();
    let data = Tensor::from_slice(&stream, &values);

    let with_repeated_scalars = count_compiles(|| {
        let mut sum = data.at(s![..8]);
        (0..6000).for_each(|step| sum += scrambled(step, 2));
        let total: usize = (0..6000).map(|step| scrambled(step, 2)).sum();
        ensure!(sum.at(0).item()? == total as i32);
        Ok(())
    })?;
    ensure!(
        with_repeated_scalars <= FEW,
        "scalars took {with_repeated_scalars} kernels"
    );

    let with_rolls = count_compiles(|| {
        let mut rolled = data.clone();
        for step in 1..=100 {
            rolled = rolled.roll(1, 0);
            let shifted = |i: usize| values[i] * values[(i + 1000 - step) % 1000];
            ensure!(
                (&data * &rolled).sum(..).item()?
                    == (0..1000).map(|i| i64::from(shifted(i))).sum::<i64>()
            );
        }
        Ok(())
    })?;
    ensure!(with_rolls <= FEW, "rolls took {with_rolls} kernels");
    Ok(())
}

pub(super) fn far_rolls_compose(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut expected: Vec<i32> = (0..101).collect();
    let mut x = Tensor::from_slice(&stream, &expected);
    for shift in 5..45 {
        x = x.roll(shift, 0);
        expected.rotate_right(shift);
    }
    same(&x.to_vec()?, &expected)
}

pub(super) fn temporaries_do_not_pile_up(_: &Context) -> Result<()> {
    const LEN: usize = 1 << 16;

    let device = Device::host(HostOptions::default())?;
    device.pool().set_limit(Some(16 * LEN * size_of::<i32>()));
    let stream = device.stream()?;
    stream.set_fusion(false)?;
    let x = Tensor::from_slice(&stream, &vec![1; LEN]);
    let mut sum = x.clone();
    for factor in 0..60 {
        sum += &x * factor;
    }
    same(&sum.to_vec()?, &vec![1 + 59 * 30; LEN])
}

pub(super) fn a_failed_read_loses_no_update(_: &Context) -> Result<()> {
    const LEN: usize = 1 << 12;

    let device = Device::host(HostOptions::default())?;
    device.pool().set_limit(Some(1 << 20));
    let mut x = Tensor::from_slice(&device.stream()?, &[2.0f32; LEN]);
    x.set(0, 1.0);
    let outcome = (x.expand_dims(1) * &x).evaluate();
    ensure!(
        matches!(outcome, Err(gpu_hl::Error::OutOfMemory { .. })),
        "{outcome:?}"
    );
    same(&x.to_vec()?[..3], &[1.0, 2.0, 2.0])
}

pub(super) fn a_scatter_is_made_once(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let indices = Tensor::from_slice(&stream, &[0, 1, 1]);
    let weights = Tensor::from_slice(&stream, &[1.0f32, 2.0, 3.0]);
    let mut totals = Tensor::<f32>::zeros(&stream, [100]);
    totals.add_at(&indices, &weights);
    ensure!(totals.max(..).item()? == 5.0);
    ensure!(
        totals.plan()?.kernels().is_empty(),
        "it would be made again"
    );
    Ok(())
}

pub(super) fn assigning_operators_keep_the_type(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut singles = Tensor::from_slice(&stream, &[1.5f32]).into_any();
    singles += Tensor::from_slice(&stream, &[2u8]);
    let mut bytes = Tensor::from_slice(&stream, &[1i8]).into_any();
    bytes += Tensor::from_slice(&stream, &[2i32]);
    ensure!(singles.typed::<f32>()?.item()? == 3.5 && bytes.typed::<i8>()?.item()? == 3);
    bytes += 0.5;
    let refusal = bytes.evaluate().err().map(|error| error.to_string());
    ensure!(refusal.is_some_and(|text| text.contains("float64 cannot be stored as int8")));
    Ok(())
}
