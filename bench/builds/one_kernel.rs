//! A program with one kernel, whose rebuild `cargo xtask bench --builds` times.

use gpu_hl::prelude::*;

#[kernel]
fn saxpy(alpha: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id();
    if i < y.len() {
        y[i] += alpha * x[i];
    }
}

fn main() -> gpu_hl::Result<()> {
    let stream = Device::best()?.stream()?;
    let x = stream.upload(&[3.0f32, 5.0, 8.0])?;
    let mut y = stream.upload(&[-2.0f32, 2.0, -1.0])?;
    saxpy::launch(&stream, LaunchConfig::linear(y.len()), (2.0, &x, &mut y))?;
    println!("{:?}", stream.download(&y)?);
    Ok(())
}
