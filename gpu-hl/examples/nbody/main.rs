//! Computes gravity between all pairs of bodies, with one kernel for `f32` and `f64`.

mod gravity;

use std::time::Instant;

use anyhow::{Result, ensure};
use gpu_hl::DeviceKind;
use gpu_hl::prelude::*;

const SOFTENING: f64 = 1.0 / 64.0;

fn main() -> Result<()> {
    let device = Device::best()?;
    let count = if device.info().kind == DeviceKind::Gpu {
        100_000
    } else {
        1000
    };
    // A spiral, with numbers that both types hold exactly.
    let body = |i: f32| {
        [
            (i * 0.7).cos() * i.sqrt(),
            (i * 0.7).sin() * i.sqrt(),
            (i * 1.3).sin(),
            1.0 + i % 3.0,
        ]
    };
    let bodies: Vec<_> = (0..count).map(|i| body(i as f32).map(f64::from)).collect();
    simulate(&device, &bodies, |x| x as f32, 1e-4)?;
    if !device.target().f64 {
        println!("skipped: {device} has no f64");
        return Ok(());
    }
    simulate(&device, &bodies, |x| x, 1e-12)
}

fn simulate<T: Float + Into<f64>>(
    device: &Device,
    bodies: &[[f64; 4]],
    of: fn(f64) -> T,
    tolerance: f64,
) -> Result<()> {
    let (stream, accelerate) = (device.stream()?, gravity::accelerate::<T>::compile(device)?);
    let on_device = stream.upload(
        &bodies
            .iter()
            .map(|body| Vec4::from(body.map(of)))
            .collect::<Vec<_>>(),
    )?;
    let mut accelerations = stream.zeros(bodies.len())?;
    let mut run = || {
        let start = Instant::now();
        accelerate.launch(
            &stream,
            LaunchConfig::linear(bodies.len()),
            (of(SOFTENING), &on_device, &mut accelerations),
        )?;
        stream.wait().map(|()| start.elapsed())
    };
    let time = run()?.min(run()?);

    for (me, found) in bodies
        .iter()
        .zip(stream.download(&accelerations)?)
        .step_by(bodies.len() / 100)
    {
        for (axis, found) in [found.x, found.y, found.z].into_iter().enumerate() {
            let pulls = bodies.iter().map(|other| {
                let squared = (0..3)
                    .map(|axis| (other[axis] - me[axis]).powi(2))
                    .sum::<f64>()
                    + SOFTENING;
                other[3] * (other[axis] - me[axis]) / squared.powf(1.5)
            });
            let (expected, scale) = pulls.fold((0.0, 0.0), |(sum, scale), pull| {
                (sum + pull, scale + pull.abs())
            });
            ensure!(
                (found.into() - expected).abs() <= tolerance * scale,
                "a pull is {}, not {expected}",
                found.into()
            );
        }
    }
    let rate = (bodies.len() as f64).powi(2) / time.as_secs_f64() / 1e9;
    println!(
        "ok: {} bodies in {}, {rate:.2} billion pairs a second on {device}",
        bodies.len(),
        std::any::type_name::<T>()
    );
    Ok(())
}
