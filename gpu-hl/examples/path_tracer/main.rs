//! Traces paths of light among spheres, with one source for the device and the CPU.
//! `cargo run --release --example path_tracer [OUT.png]` writes `path_tracer.png` by default.

mod camera;
mod material;
mod random;
mod scene;

use std::fs::File;
use std::io::BufWriter;

use anyhow::{Context, Result, ensure};
use gpu_hl::DeviceKind;
use gpu_hl::prelude::*;

use crate::camera::{Camera, render};
use crate::material::Material;
use crate::scene::Sphere;

/// About so many pixels are traced again on the CPU.
const CHECKED_PIXELS: usize = 1000;

fn main() -> Result<()> {
    let device = Device::best()?;
    let on_gpu = device.info().kind == DeviceKind::Gpu;
    let (width, height) = if on_gpu { (1280, 720) } else { (192, 108) };
    let samples_per_pixel = if on_gpu { 256 } else { 4 };
    let camera = Camera {
        position: vec3(0.0, 1.2, 7.0),
        focal_length: 1.5,
        width,
        height,
        samples_per_pixel,
    };
    let spheres = spheres();

    let stream = device.stream()?;
    let mut pixels = stream.zeros((width * height) as usize)?;
    let config = LaunchConfig::linear(pixels.len());
    render::launch(
        &stream,
        config,
        (camera, &stream.upload(&spheres)?, &mut pixels),
    )?;
    let pixels = stream.download(&pixels)?;

    // The tracer uses only exact operations, so as plain Rust it follows the very same paths.
    for (pixel, &found) in (0..).zip(&pixels).step_by(pixels.len() / CHECKED_PIXELS) {
        let expected = camera.shade(&spheres, pixel);
        ensure!(
            found == expected,
            "pixel {pixel} is {found:?}, and in plain Rust {expected:?}"
        );
    }

    let path = std::env::args()
        .nth(1)
        .unwrap_or_else(|| "path_tracer.png".into());
    write_png(&path, &camera, &pixels).with_context(|| format!("cannot write {path}"))?;
    println!("ok: traced on {device}, and written to {path}");
    Ok(())
}

/// Three large balls and two small ones, on ground that is a sphere too.
fn spheres() -> [Sphere; 6] {
    let ground = Material::Diffuse {
        albedo: vec3(0.5, 0.5, 0.45),
    };
    let ball = |x, z, radius, material| Sphere {
        centre: vec3(x, radius, z),
        radius,
        material: Packed::new(material),
    };
    [
        Sphere {
            centre: vec3(0.0, -200.0, 0.0),
            radius: 200.0,
            material: Packed::new(ground),
        },
        ball(
            -2.2,
            0.0,
            1.0,
            Material::Diffuse {
                albedo: vec3(0.7, 0.15, 0.1),
            },
        ),
        ball(
            0.0,
            0.0,
            1.0,
            Material::Glass {
                refractive_index: 1.5,
            },
        ),
        ball(
            2.2,
            0.0,
            1.0,
            Material::Metal {
                albedo: vec3(0.8, 0.8, 0.85),
                fuzz: 0.0,
            },
        ),
        ball(
            -1.0,
            2.0,
            0.35,
            Material::Metal {
                albedo: vec3(0.9, 0.7, 0.2),
                fuzz: 0.3,
            },
        ),
        ball(
            1.1,
            2.0,
            0.35,
            Material::Diffuse {
                albedo: vec3(0.1, 0.25, 0.7),
            },
        ),
    ]
}

fn write_png(path: &str, camera: &Camera, pixels: &[[u8; 3]]) -> Result<()> {
    let file = BufWriter::new(File::create(path)?);
    let mut encoder = png::Encoder::new(file, camera.width, camera.height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}
