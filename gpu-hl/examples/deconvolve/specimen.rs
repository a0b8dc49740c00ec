//! A scene, and what a microscope would make of it.

use gpu_hl::prelude::*;
use gpu_hl::tensor::Random;
use gpu_hl::tensor::filters::Boundary;

/// Planes, rows and columns.
const SHAPE: [usize; 3] = [24, 96, 128];

/// The distance from the centre of `shape`, where a step along each axis counts as 1 / `scales`.
fn distance(stream: &Stream, shape: [usize; 3], scales: [f32; 3]) -> Tensor<f32> {
    let [z, y, x] = [0, 1, 2].map(|axis| Tensor::<f32>::ramp(stream, shape, axis) / scales[axis]);
    (z.square() + y.square() + x.square()).sqrt()
}

/// The photons from each voxel of a cell's membrane, and of the beads within it.
pub(crate) fn cell(stream: &Stream) -> Tensor<f32> {
    let radius = distance(stream, SHAPE, [40.0, 40.0, 55.0]);
    let membrane = (&radius - 1).abs().lt(0.025);
    let beads = Random::new(stream, 1).uniform::<f32>(SHAPE).lt(0.001) & radius.lt(0.9);
    let light = membrane.cast::<f32>() * 500 + beads.cast::<f32>() * 10_000;
    light.gaussian_filter(0.8) + 2
}

/// A microscope blurs more along its axis than across it.
pub(crate) fn gaussian_psf(stream: &Stream) -> Tensor<f32> {
    let sigmas = [2.5, 1.5, 1.5];
    (distance(stream, [17, 11, 11], sigmas).square() / -2).exp()
}

/// The photons that a camera counts.
pub(crate) fn photograph(scene: &Tensor<f32>, psf: &Tensor<f32>) -> Tensor<f32> {
    let blurred = scene.convolve(psf / psf.sum(..), Boundary::Reflect);
    Random::new(scene.stream(), 2)
        .poisson(&blurred, SHAPE)
        .cast()
}
