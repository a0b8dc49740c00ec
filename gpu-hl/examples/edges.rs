//! Finds the edges in a picture with Sobel's filter, which reads a texture and writes an image.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{DeviceKind, Texture};

const WEIGHTS: [[f32; 3]; 3] = [[-1.0, 0.0, 1.0], [-2.0, 0.0, 2.0], [-1.0, 0.0, 1.0]];

#[kernel]
fn sobel(picture: Texture<Norm<u8>>, edges: &mut Image<f32>) {
    let (x, y, [width, height]) = (global_id_along(0), global_id_along(1), edges.size());
    if x >= width || y >= height {
        return;
    }
    let mut gradient = vec2(0.0, 0.0);
    #[unroll]
    for k in 0..9 {
        let (row, column) = (k / 3, k % 3);
        let shade = picture.sample_offset([x as f32 + 0.5, y as f32 + 0.5], [column - 1, row - 1]);
        gradient += shade * vec2(WEIGHTS[row][column], WEIGHTS[column][row]);
    }
    edges.store([x, y], gradient.dot(gradient).sqrt());
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let stream = device.stream()?;
    let [width, height] = if device.info().kind == DeviceKind::Gpu {
        [1920, 1080]
    } else {
        [200, 150]
    };
    let rings = |i: usize| ((i % width).pow(2) + (i / width).pow(2)).isqrt() / 20 * 50;
    let shades: Vec<_> = (0..width * height).map(|i| Norm(rings(i) as u8)).collect();
    let (mut picture, mut edges) = (
        stream.image([width, height])?,
        stream.image([width, height])?,
    );
    stream.copy(&shades, &mut picture)?;

    let texture = picture.texture(Sampler::nearest().address(AddressMode::Clamp))?;
    sobel::compile(&device)?.launch(
        &stream,
        LaunchConfig::lanes([width, height]),
        (texture, &mut edges),
    )?;

    for (i, found) in stream.download(&edges)?.into_iter().enumerate() {
        let near = |at: usize, step: usize, extent: usize| (at + step).clamp(1, extent) - 1;
        let shade = |k: usize| {
            shades[near(i / width, k / 3, height) * width + near(i % width, k % 3, width)].0
        };
        let along = |weight: fn(usize) -> f32| {
            (0..9)
                .map(|k| f32::from(shade(k)) / 255.0 * weight(k))
                .sum::<f32>()
        };
        let expected = along(|k| WEIGHTS[k / 3][k % 3]).hypot(along(|k| WEIGHTS[k % 3][k / 3]));
        ensure!(
            (found - expected).abs() < 1e-4,
            "pixel {i} is {found}, not {expected}"
        );
    }
    println!("ok: the edges of {width} x {height} pixels match the CPU's, on {device}");
    Ok(())
}
