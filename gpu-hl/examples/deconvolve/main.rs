//! Sharpens a microscope's image by Richardson-Lucy deconvolution.
//! `cargo run --release --example deconvolve -- --help` lists its arguments. With none, it makes a
//! specimen, blurs it and restores it.

mod picture;
mod specimen;
mod stacks;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::{Padding, Selector, next_fast_real_len};
use indicatif::ProgressBar;

const USAGE: &str = "\
deconvolve [OPTIONS] [IMAGE [PSF]]

IMAGE and PSF, the point spread function, are .npy files or TIFF stacks with the same size of voxel.
The centre of the PSF is its brightest voxel. Without a PSF, a Gaussian is assumed.

  --iterations N   How many steps to take (default 30)
  --channel N      Which channel of an ImageJ hyperstack to take, from 1
  --out NAME       Writes NAME.npy, NAME.tif and NAME.png (default deconvolved)";

/// The most likely scene, if `image` counts its photons after a blur by `psf`. The two have one
/// shape, and `psf` has its centre at the first element and a sum of 1.
fn richardson_lucy(image: &Tensor<f32>, psf: &Tensor<f32>, iterations: u64) -> Result<Tensor<f32>> {
    let whole = Fft::along(..).lengths(image.shape());
    let blur = |x: &Tensor<f32>, gains: &Tensor<Complex<f32>>| (x.rfftn(..) * gains).irfftn(&whole);
    let transfer = psf.rfftn(..);
    let floor = image.max(..) * 1e-6 + f32::MIN_POSITIVE;

    let progress = ProgressBar::new(iterations);
    let mut estimate = image.mean(..).broadcast_to(image.shape());
    for _ in 0..iterations {
        let ratio = image / blur(&estimate, &transfer).maximum(&floor);
        estimate *= blur(&ratio, &transfer.conj()).maximum(0);

        // Only the bar needs these. Without them it would count what is queued, not what is done.
        estimate.evaluate()?;
        image.stream().wait()?;
        progress.inc(1);
    }
    progress.finish_and_clear();
    Ok(estimate)
}

/// A product of spectra wraps around the edges. So this gives the image a mirrored margin, up to a
/// size that transforms quickly, and cuts that off afterwards.
fn deconvolve(image: &Tensor<f32>, psf: &Tensor<f32>, iterations: u64) -> Result<Tensor<f32>> {
    let mut margins = Vec::new();
    let mut psf_margins = Vec::new();
    let mut inner = Vec::new();
    for (&extent, &psf_extent) in image.shape().iter().zip(psf.shape()) {
        let padded = match (extent, psf_extent) {
            (1, 1) => 1,
            _ => next_fast_real_len(extent + psf_extent - 1),
        };
        let before = (padded - extent) / 2;
        margins.push((before, padded - extent - before));
        psf_margins.push((0, padded - psf_extent));
        inner.push(Selector::from(before..before + extent));
    }

    let padded_psf = (psf / psf.sum(..)).pad(psf_margins, Padding::Zeros);
    let to_origin = brightest(psf)?.map(|coordinate| -coordinate);
    let centred_psf = padded_psf.roll(to_origin, [0, 1, 2]);
    let padded_image = image.pad(margins, Padding::Symmetric);
    padded_image.evaluate()?;
    Ok(richardson_lucy(&padded_image, &centred_psf, iterations)?.at(inner))
}

/// The coordinates of the greatest element of a stack.
fn brightest(stack: &Tensor<f32>) -> Result<[i64; 3]> {
    let index = stack.argmax(..).item()?;
    let rows = stack.shape()[1] as i64;
    let columns = stack.shape()[2] as i64;
    Ok([
        index / columns / rows,
        index / columns % rows,
        index % columns,
    ])
}

fn main() -> Result<()> {
    let mut arguments = pico_args::Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return Ok(());
    }
    let iterations = arguments.opt_value_from_str("--iterations")?.unwrap_or(30);
    let channel = arguments.opt_value_from_str("--channel")?;
    let out = arguments
        .opt_value_from_str("--out")?
        .unwrap_or("deconvolved".to_string());
    let files = Vec::from_iter(arguments.finish().into_iter().map(PathBuf::from));
    let has_unknown_option = files
        .iter()
        .any(|file| file.to_string_lossy().starts_with('-'));
    ensure!(files.len() <= 2 && !has_unknown_option, "usage: {USAGE}");
    ensure!(iterations > 0, "it needs one iteration or more");

    let stream = Device::best()?.stream()?;
    let image = files
        .first()
        .map(|file| stacks::read(&stream, file, channel))
        .transpose()?;
    let psf = match files.get(1) {
        Some(file) => stacks::read(&stream, file, channel)?,
        None => specimen::gaussian_psf(&stream),
    };
    let scene = specimen::cell(&stream);
    let image = image.unwrap_or_else(|| specimen::photograph(&scene, &psf));

    // A single plane tells nothing of depth.
    let psf = if image.shape()[0] == 1 {
        psf.sum(KeepDims(0))
    } else {
        psf
    };
    let restored = deconvolve(&image, &psf, iterations)?;
    restored.save_npy(format!("{out}.npy"))?;
    stacks::write_tiff(&restored, &format!("{out}.tif"))?;
    picture::write(&image, &restored, &format!("{out}.png"))?;

    if files.is_empty() {
        let error = |x: &Tensor<f32>| ((x - &scene).norm(..) / scene.norm(..)).item();
        let before = error(&image)?;
        let after = error(&restored)?;
        println!("The distance from the true scene was {before:.2}, and is now {after:.2}.");
        ensure!(
            iterations < 10 || after < 0.85 * before,
            "the image is hardly sharper"
        );
    }
    println!("ok: the result is in {out}.npy and {out}.tif, and before and after are in {out}.png");
    Ok(())
}
