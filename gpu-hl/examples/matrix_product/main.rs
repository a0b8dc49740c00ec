//! Multiplies two matrices in tiles of shared memory, with every index checked.

mod tiled;

use std::time::Instant;

use anyhow::{Result, ensure};
use gpu_hl::DeviceKind;
use gpu_hl::prelude::*;

use tiled::Tiles;

fn main() -> Result<()> {
    let device = Device::best()?;
    let (stream, tiles) = (device.stream()?, Tiles::fitting(&device));
    let [rows, inner, columns] = if device.info().kind == DeviceKind::Gpu {
        [4096, 2048, 6144]
    } else {
        [256, 48, 512]
    };
    // Small whole numbers make every order of adding exact.
    let a: Vec<_> = (0..rows * inner).map(|i| (i % 13) as f32 - 6.0).collect();
    let b: Vec<_> = (0..inner * columns)
        .map(|i| (i % 11) as f32 - 4.0)
        .collect();
    let (on_a, on_b, mut c) = (
        stream.upload(&a)?,
        stream.upload(&b)?,
        stream.zeros(rows * columns)?,
    );

    let product = tiled::product::compile(&device, tiles)?;
    let mut run = || {
        let start = Instant::now();
        product.launch(
            &stream,
            tiles.config(rows, columns),
            (inner as u32, &on_a, &on_b, &mut c),
        )?;
        stream.wait().map(|()| start.elapsed())
    };
    let time = run()?.min(run()?);

    let c = stream.download(&c)?;
    for i in (0..c.len()).step_by(c.len() >> 17 | 1) {
        let expected: f32 = (0..inner)
            .map(|k| a[i / columns * inner + k] * b[k * columns + i % columns])
            .sum();
        ensure!(c[i] == expected, "element {i} is {}, not {expected}", c[i]);
    }
    let rate = 2.0 * (rows * inner * columns) as f64 / time.as_secs_f64() / 1e9;
    println!(
        "ok: {rows} x {inner} times {inner} x {columns} in {time:.2?}, {rate:.1} GFLOP/s on {device}"
    );
    Ok(())
}
