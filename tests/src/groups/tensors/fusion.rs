//! What fusion promises: few kernels, no large temporary, and the same bits.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::profile::{Activity, ActivityKind};
use gpu_hl::{Feature, tensor};

use super::dice::Dice;
use super::elements::to_bytes;
use crate::groups::profiles::hooks::heard;
use crate::harness::{Context, same};

/// Small whole numbers in memory, and the same on the host.
fn matrix(stream: &Stream, rows: usize, columns: usize) -> (Tensor<f32>, Vec<f32>) {
    let mut dice = Dice((rows * columns) as u64);
    let elements: Vec<_> = (0..rows * columns)
        .map(|_| dice.within(-9..=9) as f32)
        .collect();
    (
        Tensor::from_slice(stream, &elements).reshape([rows, columns]),
        elements,
    )
}

/// The launches that `work` makes.
fn launches(stream: &Stream, work: impl FnOnce() -> gpu_hl::Result<()>) -> Result<Vec<Activity>> {
    let mut activities = heard(|| Ok(work().and_then(|()| stream.wait())?))?;
    activities.retain(|activity| matches!(activity.kind, ActivityKind::Launch { .. }));
    Ok(activities)
}

pub(super) fn softmax_is_one_kernel(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for (rows, columns) in [(37, 100), (3, 1001), (300, 10)] {
        let (x, elements) = matrix(&stream, rows, columns);
        let softmax = {
            let powers = (&x - x.max(KeepDims(1))).exp();
            &powers / powers.sum(KeepDims(1))
        };
        let plan = softmax.plan()?;
        ensure!(plan.kernels().len() == 1, "{plan}");
        let launches = launches(&stream, || softmax.evaluate())?;
        ensure!(launches.len() == 1, "{launches:?}");

        for (found, row) in softmax
            .to_vec()?
            .chunks(columns)
            .zip(elements.chunks(columns))
        {
            let total: f64 = row.iter().map(|&x| f64::from(x).exp()).sum();
            for (&found, &x) in found.iter().zip(row) {
                let ratio = f64::from(found) * total / f64::from(x).exp();
                ensure!(
                    (ratio - 1.0).abs() < 1e-5,
                    "a result is {ratio} times what it should be"
                );
            }
        }
    }
    Ok(())
}

pub(super) fn k_means_makes_no_large_temporary(context: &Context) -> Result<()> {
    const CENTRES: usize = 32;

    let stream = context.device.stream()?;
    let points = if context.is_slow() { 200 } else { 1000 };
    for dimensions in [3, 20] {
        let (x, x_on_host) = matrix(&stream, points, dimensions);
        let (centres, centres_on_host) = matrix(&stream, CENTRES, dimensions);
        let labels = (x.expand_dims(1) - &centres).square().sum(2).argmin(1);

        // With nothing cached, each buffer is an allocation that a hook hears of.
        stream.wait()?;
        context.device.pool().trim();
        let activities = heard(|| Ok(labels.evaluate()?))?;
        let allocations = activities
            .iter()
            .filter(|activity| activity.kind == ActivityKind::Allocation);
        let allocated: u64 = allocations.map(|allocation| allocation.bytes).sum();
        // The distances may be stored where they are costly, but never the differences.
        let limit = if dimensions == 3 {
            points * CENTRES * 2
        } else {
            points * CENTRES * 8
        };
        ensure!(
            (1..limit as u64).contains(&allocated),
            "{allocated} bytes were allocated"
        );

        let nearest = |point: &[f32]| {
            let distance = |centre: &[f32]| {
                point
                    .iter()
                    .zip(centre)
                    .map(|(a, b)| (a - b).powi(2))
                    .sum::<f32>() as u32
            };
            let distances = centres_on_host.chunks(dimensions).map(distance);
            distances.zip(0i64..).min().map(|(_, label)| label)
        };
        let expected: Vec<_> = x_on_host.chunks(dimensions).filter_map(nearest).collect();
        same(&labels.to_vec()?, &expected)?;
    }
    Ok(())
}

pub(super) fn one_pass_gives_several_results(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (x, elements) = matrix(&stream, 50, 60);
    let sum = x.sum(..);
    let squares = x.square().sum(..);
    let greatest = x.max(..);
    let plan = tensor::plan(&[&sum, &squares, &greatest])?;
    ensure!(plan.kernels().len() == 1, "{plan}");
    // Some devices need a second launch to join the groups' totals.
    let made = launches(&stream, || tensor::evaluate(&[&sum, &squares, &greatest]))?;
    ensure!(made.len() == plan.kernels()[0].launches, "{made:?}");
    let expected = [
        elements.iter().sum(),
        elements.iter().map(|x| x * x).sum(),
        9.0,
    ];
    same(&[sum.item()?, squares.item()?, greatest.item()?], &expected)?;

    let doubled = &x * 2;
    let is_positive = x.gt(0);
    let made = launches(&stream, || tensor::evaluate(&[&doubled, &is_positive]))?;
    ensure!(made.len() == 1, "{made:?}");
    same(
        &doubled.to_vec()?,
        &elements.iter().map(|x| x * 2.0).collect::<Vec<_>>(),
    )?;
    same(
        &is_positive.to_vec()?,
        &elements.iter().map(|&x| x > 0.0).collect::<Vec<_>>(),
    )
}

pub(super) fn a_stencil_takes_several_steps_a_launch(context: &Context) -> Result<()> {
    const STEPS: usize = 8;

    let by_rolls = |u: &mut Tensor<f32>| {
        *u = (u.roll(1, 0) + u.roll(-1, 0) + u.roll(1, 1) + u.roll(-1, 1)) * 0.25;
    };
    let by_slices = |u: &mut Tensor<f32>| {
        let vertical = u.at(s![..-2, 1..-1]) + u.at(s![2.., 1..-1]);
        let horizontal = u.at(s![1..-1, ..-2]) + u.at(s![1..-1, 2..]);
        u.set(s![1..-1, 1..-1], (vertical + horizontal) * 0.25);
    };
    let stream = context.device.stream()?;
    for step in [by_rolls as fn(&mut Tensor<f32>), by_slices] {
        // Only planned, at a size at which passes over memory are what takes the time.
        let mut u = Tensor::from_slice(&stream, &vec![0.0; 1 << 22]).reshape([2048, 2048]);
        (0..STEPS).for_each(|_| step(&mut u));
        let plan = u.plan()?;
        ensure!(plan.kernels().len() <= STEPS / 2, "{plan}");
    }
    Ok(())
}

pub(super) fn profiles_name_the_users_line(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (x, _) = matrix(&stream, 10, 10);
    let (y, line) = ((&x * 2 + 1).abs(), line!());
    let made = launches(&stream, || y.evaluate())?;
    let place = format!("fusion.rs:{line}");
    ensure!(
        made.len() == 1 && made[0].name.contains(&place),
        "{place} is not in {made:?}"
    );

    // The same kernel serves another line, under that line's name.
    let (y, line) = ((&x * 2 + 1).abs(), line!());
    let made = launches(&stream, || y.evaluate())?;
    let place = format!("fusion.rs:{line}");
    ensure!(
        made.len() == 1 && made[0].name.contains(&place),
        "{place} is not in {made:?}"
    );
    Ok(())
}

pub(super) fn fusion_changes_no_bits(context: &Context) -> Result<()> {
    let mut dice = Dice(crate::harness::seed()?);
    let mut draw = || {
        (0..1001)
            .map(|_| dice.within(-40_000..=40_000) as f32 / 9973.0)
            .collect::<Vec<_>>()
    };
    let inputs = [draw(), draw()];
    let mut dtypes = vec![DType::F16, DType::BF16, DType::F32];
    dtypes.extend(context.device.supports(Feature::F64).then_some(DType::F64));

    for dtype in dtypes {
        let mut results = Vec::new();
        for fuses in [true, false] {
            let stream = context.device.stream()?;
            stream.set_fusion(fuses)?;
            let [x, y] = inputs
                .each_ref()
                .map(|input| Tensor::from_slice(&stream, input).cast_to(dtype));
            tensor::evaluate(&[&x, &y])?;
            // A compiler that contracts the first line, or keeps more digits, changes the bits.
            let z = (&x * &y + &x) * 0.1;
            let z = (&z * &z + 0.3).sqrt() / (y.exp() + &x * 0.1);
            ensure!((z.plan()?.kernels().len() == 1) == fuses, "{}", z.plan()?);
            results.push(to_bytes(&z)?);
        }
        same(&results[0], &results[1]).map_err(|error| error.context(dtype))?;
    }
    Ok(())
}
