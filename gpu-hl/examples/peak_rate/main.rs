//! Measures how many multiply-adds a device does in a second.

mod chains;

use std::time::Instant;

use anyhow::{Result, ensure};
use gpu_hl::DeviceKind;
use gpu_hl::prelude::*;

use chains::{CHAINS, STEPS};

fn main() -> Result<()> {
    let device = Device::best()?;
    let (stream, program) = (device.stream()?, chains::chains::compile(&device)?);
    let (lanes, rounds) = if device.info().kind == DeviceKind::Gpu {
        (1 << 22, 512)
    } else {
        (1 << 12, 16)
    };
    let (factor, addend) = (0.999, 0.25);

    let mut best = f64::INFINITY;
    for _ in 0..3 {
        let mut x = stream.upload(&vec![1.5; lanes])?;
        stream.wait()?;
        let start = Instant::now();
        program.launch(
            &stream,
            LaunchConfig::linear(lanes),
            (rounds, factor, addend, &mut x),
        )?;
        stream.wait()?;
        best = best.min(start.elapsed().as_secs_f64());

        let expected = chains::on_cpu(rounds, factor, addend, 1.5);
        ensure!(
            stream.download(&x)?.iter().all(|&found| found == expected),
            "a lane did not get {expected}"
        );
    }
    let operations = 2.0 * (lanes * CHAINS * STEPS) as f64 * f64::from(rounds);
    println!(
        "ok: {:.1} GFLOP/s on {device}, with the CPU's bits",
        operations / best / 1e9
    );
    Ok(())
}
