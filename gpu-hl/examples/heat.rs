//! Lets a hot square cool by the heat equation. `cargo run --release --example heat [OUT.png]`
//! writes `heat.png` by default.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use gpu_hl::prelude::*;

const SIDE: u32 = 160;
const STEPS: u32 = 50;
/// The diffusivity, in cells squared for each step. Above 0.25 the method is unstable.
const RATE: f32 = 0.2;

fn main() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let mut start = Tensor::<f32>::zeros(&stream, [SIDE, SIDE]);
    start.set(s![60..100, 60..100], 1.0);

    let mut u = start.clone();
    for _ in 0..STEPS {
        let neighbours = u.roll(1, 0) + u.roll(-1, 0) + u.roll(1, 1) + u.roll(-1, 1);
        u += RATE * (neighbours - 4.0 * &u);
    }

    // The variance of the heat's position grows by twice the diffusivity in each step.
    let x = Tensor::<f32>::arange(&stream, 0..SIDE) - (SIDE - 1) as f32 / 2.0;
    let growth = (((&u - &start) * x.square()).sum(..) / start.sum(..)).item()?;
    let expected = 2.0 * RATE * STEPS as f32;
    ensure!(
        (growth - expected).abs() < 0.01,
        "the variance grew by {growth}, not {expected}"
    );

    // Red comes first, then green, then blue, as in glowing iron. A cast to `u8` saturates.
    let thresholds = Tensor::from_slice(&stream, &[0.0f32, 1.0, 2.0]);
    let pixels = ((u.at(s![..., NewAxis]) * 3.0 - thresholds) * 255.0).cast::<u8>();

    let path = std::env::args().nth(1).unwrap_or("heat.png".into());
    let file = File::create(&path).with_context(|| format!("cannot write {path}"))?;
    let mut encoder = png::Encoder::new(file, SIDE, SIDE);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels.to_vec()?)?;
    writer.finish()?;
    println!("ok: the variance grew by {growth:.2}, and the picture is in {path}");
    Ok(())
}
