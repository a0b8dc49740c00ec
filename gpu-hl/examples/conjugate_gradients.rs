//! Solves a screened Poisson equation on a periodic grid, by conjugate gradients.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::Random;

/// The matrix of the equation times `u`. The matrix itself is never formed.
fn apply(u: &Tensor<f32>) -> Tensor<f32> {
    4.5 * u - u.roll(1, 0) - u.roll(-1, 0) - u.roll(1, 1) - u.roll(-1, 1)
}

fn main() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let solution = Random::new(&stream, 1).normal::<f32>([64, 64]);

    let mut x = solution.zeros_like();
    let mut residual = apply(&solution);
    let mut direction = residual.clone();
    // The sums stay on the device, so the loop never waits for it.
    let mut square = residual.square().sum(..);
    for _ in 0..30 {
        let image = apply(&direction);
        let step = &square / (&direction * &image).sum(..);
        x += &step * &direction;
        residual -= step * image;
        let next_square = residual.square().sum(..);
        direction = &residual + &next_square / square * direction;
        square = next_square;
    }

    let error = (x - solution).abs().max(..).item()?;
    ensure!(error < 1e-4, "the greatest error is {error}");
    println!("ok: the greatest error is {error:.1e}");
    Ok(())
}
