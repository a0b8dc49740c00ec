//! Draws the Mandelbrot set in two ways: with operations on whole arrays, and with one function of
//! an element. `cargo run --release --example mandelbrot [OUT.png]` writes `mandelbrot.png` by
//! default.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use gpu_hl::prelude::*;

const WIDTH: u32 = 320;
const HEIGHT: u32 = 240;
const MOST_STEPS: u32 = 50;

/// Every point takes every step, and one that has escaped stays where it is.
fn escape_times(c: &Tensor<Complex<f32>>) -> Tensor<u32> {
    let mut z = c.clone();
    let mut count = Tensor::zeros(c.stream(), c.shape());
    for _ in 0..MOST_STEPS {
        let inside = (z.real().square() + z.imag().square()).le(4.0);
        z = inside.select(&z * &z + c, &z);
        count += inside.cast::<u32>();
    }
    count
}

/// Each point stops when it escapes, which is less work.
#[device]
fn escape_time(c: Complex<f32>) -> u32 {
    let mut z = c;
    let mut count = 0;
    while count < MOST_STEPS && z.norm_sqr() <= 4.0 {
        z = z * z + c;
        count += 1;
    }
    count
}

fn main() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let x = Tensor::<f32>::linspace(&stream, -2.2, 1.0, WIDTH as usize);
    let y = Tensor::<f32>::linspace(&stream, -1.2, 1.2, HEIGHT as usize);
    let c = x.with_imag(y.at(s![.., NewAxis]));

    let by_arrays = escape_times(&c);
    let by_function = c.map(op!(|c: Complex<f32>| escape_time(c)));

    // Every device rounds as the CPU does, so even this chaotic count is the same.
    let expected: Vec<u32> = c.to_vec()?.into_iter().map(escape_time).collect();
    ensure!(
        by_arrays.to_vec()? == expected,
        "the counts from whole arrays are wrong"
    );
    ensure!(
        by_function.to_vec()? == expected,
        "the counts from the function are wrong"
    );

    let count = by_function.at(s![..., NewAxis]);
    let colours = (&count * Tensor::from_slice(&stream, &[9u32, 5, 14])).minimum(255);
    let pixels = count.lt(MOST_STEPS).select(colours, 0).cast::<u8>();

    let path = std::env::args().nth(1).unwrap_or("mandelbrot.png".into());
    let file = File::create(&path).with_context(|| format!("cannot write {path}"))?;
    let mut encoder = png::Encoder::new(file, WIDTH, HEIGHT);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels.to_vec()?)?;
    writer.finish()?;
    println!("ok: both ways agree with the CPU, and the picture is in {path}");
    Ok(())
}
