//! Blurs and rotates a picture with a device's texture units.
//!
//! `cargo run --release --example texture [IN.png [OUT.png]]` writes `texture.png` unless told
//! otherwise, and draws a picture of its own if it is given none.

use std::fs::File;
use std::io::{BufReader, BufWriter};

use anyhow::{Context, Result, ensure};
use gpu_hl::prelude::*;

/// Bytes, which kernels see as floats from 0 to 1.
type Picture = Image<Norm<[u8; 4]>>;

/// Each sample at a pixel's corner is the mean of four pixels, so four samples make a 3x3 binomial
/// blur.
const BLUR: &str = "
    float sum = 0;
    for (int corner = 0; corner < 4; corner++) sum += tex2D(picture, x + corner % 2, y + corner / 2, channel);
    out[idx] = sum / 4 * 255 + 0.5f;";

/// Turns it clockwise about its middle.
const ROTATE: &str = "
    float middle_x = sSize[1] / 2.0f, middle_y = sSize[0] / 2.0f, dx = x + 0.5f - middle_x, dy = y + 0.5f - middle_y;
    float u = middle_x + dx * cos(amount) + dy * sin(amount), v = middle_y + dy * cos(amount) - dx * sin(amount);
    out[idx] = tex2D(picture, u, v, channel) * 255 + 0.5f;";

fn main() -> Result<()> {
    let mut paths = std::env::args().skip(1);
    let (size, bytes) = match paths.next() {
        Some(path) => read_png(&path).with_context(|| format!("cannot read {path}"))?,
        None => draw(512),
    };
    let stream = Device::best()?.stream()?;
    println!("Running on {}", stream.device());
    let mut picture: Picture = stream.image(size)?;
    stream.copy(&bytes, &mut picture.channels_mut())?;

    let (blur, rotate) = (filter(BLUR)?, filter(ROTATE)?);
    apply(&stream, &blur, &mut picture, AddressMode::Clamp, 0.0)?;
    check_blur(size, &bytes, &stream.download(&picture.channels())?)?;
    println!("ok: the blur of {size:?} pixels matches the CPU's");
    // The border is zeros, so the corners become transparent.
    apply(
        &stream,
        &rotate,
        &mut picture,
        AddressMode::Border,
        30f32.to_radians(),
    )?;

    let path = paths.next().unwrap_or_else(|| "texture.png".into());
    write_png(&path, size, &stream.download(&picture.channels())?)
        .with_context(|| format!("cannot write {path}"))?;
    println!("ok: rotated, and written to {path}");
    Ok(())
}

/// A snippet that computes one channel of one pixel.
fn filter(body: &str) -> gpu_hl::Result<Snippet> {
    let source = format!(
        "CoordsNDFromIdx(idx, sSize); int y = pos[0], x = pos[1], channel = pos[2]; {body}"
    );
    Snippet::builder(&source)
        .texture("picture")
        .scalar("amount")
        .output("out")
        .build()
}

fn apply(
    stream: &Stream,
    filter: &Snippet,
    picture: &mut Picture,
    edges: AddressMode,
    amount: f32,
) -> gpu_hl::Result<()> {
    let ([width, height], texture) = (
        picture.size(),
        picture.texture(Sampler::linear().address(edges))?,
    );
    let call = filter
        .call()
        .with("picture", texture)
        .with("amount", amount)
        .dtype("out", DType::U8);
    let out = call
        .shape(&[height, width, 4])
        .run(stream)?
        .take::<u8>("out")?;
    stream.copy(&out, &mut picture.channels_mut())
}

fn check_blur([width, height]: [usize; 2], before: &[u8], after: &[u8]) -> Result<()> {
    let around =
        |at: usize, extent: usize| [at.saturating_sub(1), at, at, (at + 1).min(extent - 1)];
    for (index, &found) in after.iter().enumerate() {
        let (x, y, channel) = (index / 4 % width, index / 4 / width, index % 4);
        let pixels = around(y, height)
            .into_iter()
            .flat_map(|y| around(x, width).map(|x| y * width + x));
        let mean = pixels
            .map(|pixel| f32::from(before[4 * pixel + channel]))
            .sum::<f32>()
            / 16.0;
        ensure!(
            (mean - f32::from(found)).abs() <= 2.0,
            "channel {channel} at ({x}, {y}) is {found}, not {mean}"
        );
    }
    Ok(())
}

/// A chequerboard over two gradients.
fn draw(side: usize) -> ([usize; 2], Vec<u8>) {
    let pixel = |x, y| {
        [
            x * 255 / side,
            y * 255 / side,
            (x / 32 + y / 32) % 2 * 255,
            255,
        ]
        .map(|value: usize| value as u8)
    };
    (
        [side; 2],
        (0..side * side)
            .flat_map(|index| pixel(index % side, index / side))
            .collect(),
    )
}

fn read_png(path: &str) -> Result<([usize; 2], Vec<u8>)> {
    let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
    decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
    let mut reader = decoder.read_info()?;
    let mut bytes = vec![0; reader.output_buffer_size().context("it is too large")?];
    let frame = reader.next_frame(&mut bytes)?;
    bytes.truncate(frame.buffer_size());
    if frame.color_type == png::ColorType::GrayscaleAlpha {
        bytes = bytes
            .chunks(2)
            .flat_map(|pixel| [pixel[0], pixel[0], pixel[0], pixel[1]])
            .collect();
    }
    Ok(([frame.width as usize, frame.height as usize], bytes))
}

fn write_png(path: &str, [width, height]: [usize; 2], bytes: &[u8]) -> Result<()> {
    let mut encoder = png::Encoder::new(
        BufWriter::new(File::create(path)?),
        width as u32,
        height as u32,
    );
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(bytes)?;
    Ok(writer.finish()?)
}
