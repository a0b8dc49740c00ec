//! Draws the Mandelbrot set. `cargo run --release --example mandelbrot [OUT.png]` writes
//! `mandelbrot.png` by default.

use std::fs::File;
use std::io::BufWriter;

use anyhow::{Context, Result, ensure};
use gpu_hl::prelude::*;

const SIZE: [usize; 2] = [960, 720];
const MOST_STEPS: u32 = 200;

#[kernel]
fn escape(corner: Complex<f32>, spacing: f32, steps: &mut [u32]) {
    let (x, y) = (global_id_along(0), global_id_along(1));
    if x < SIZE[0] && y < SIZE[1] {
        let c = corner
            + Complex {
                re: x as f32 * spacing,
                im: y as f32 * spacing,
            };
        let (mut z, mut count) = (c, 0);
        while count < MOST_STEPS && z.norm_sqr() <= 4.0 {
            z = z * z + c;
            count += 1;
        }
        steps[y * SIZE[0] + x] = count;
    }
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let (stream, corner, spacing) = (device.stream()?, Complex::new(-2.2, -1.2), 1.0 / 300.0);
    let mut steps = stream.zeros(SIZE[0] * SIZE[1])?;
    escape::compile(&device)?.launch(
        &stream,
        LaunchConfig::lanes(SIZE),
        (corner, spacing, &mut steps),
    )?;
    let steps = stream.download(&steps)?;

    // Every device rounds as the CPU does, so even this chaotic count is the same.
    for (i, &found) in steps.iter().enumerate().step_by(97) {
        let c = corner
            + Complex::new(
                (i % SIZE[0]) as f32 * spacing,
                (i / SIZE[0]) as f32 * spacing,
            );
        let orbit = std::iter::successors(Some(c), |z| Some(z * z + c)).take(MOST_STEPS as usize);
        let expected = orbit.take_while(|z| z.norm_sqr() <= 4.0).count();
        ensure!(
            found as usize == expected,
            "pixel {i} took {found} steps, not {expected}"
        );
    }

    let colour = |count: u32| {
        [9, 5, 14].map(|rate| {
            if count < MOST_STEPS {
                (count * rate).min(255) as u8
            } else {
                0
            }
        })
    };
    let path = std::env::args()
        .nth(1)
        .unwrap_or_else(|| "mandelbrot.png".into());
    let file = File::create(&path).with_context(|| format!("cannot write {path}"))?;
    let mut encoder = png::Encoder::new(BufWriter::new(file), SIZE[0] as u32, SIZE[1] as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&steps.into_iter().flat_map(colour).collect::<Vec<_>>())?;
    writer.finish()?;
    println!("ok: drawn on {device}, and written to {path}");
    Ok(())
}
