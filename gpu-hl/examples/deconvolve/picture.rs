//! A picture of before and after.

use std::fs::File;

use anyhow::{Context, Result};
use gpu_hl::prelude::*;

/// Writes a PNG that has the two stacks side by side, each seen from above and from the front.
pub(crate) fn write(before: &Tensor<f32>, after: &Tensor<f32>, path: &str) -> Result<()> {
    let pixels = Tensor::concat(&[views(before), views(after)], 1);
    let bytes = pixels.to_vec()?;

    let file = File::create(path).with_context(|| format!("cannot write {path}"))?;
    let height = pixels.shape()[0].try_into()?;
    let width = pixels.shape()[1].try_into()?;
    let mut writer = png::Encoder::new(file, width, height).write_header()?;
    writer.write_image_data(&bytes)?;
    Ok(writer.finish()?)
}

/// The brightest voxel along each line of sight, in grey frames.
fn views(stack: &Tensor<f32>) -> Tensor<u8> {
    let framed = |axis: i32| {
        let shades = (stack.max(axis) / stack.max(..)).sqrt() * 255;
        shades.cast::<u8>().pad_constant([(1, 1)], 128)
    };
    Tensor::concat(&[framed(0), framed(1)], 0)
}
