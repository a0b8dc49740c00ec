//! Runs tensors and snippets on the best device of this machine, and checks what they computed.

use anyhow::{Result, bail, ensure};
use gpu_hl::prelude::*;

fn main() -> Result<()> {
    // CUDA, else OpenCL, else this machine's own processor. GPU_HL_DEVICE overrides the choice.
    let device = Device::best()?;
    let stream = device.stream()?;
    println!("Running on {device}");

    // A column and a row broadcast to a matrix, as in NumPy. The operations are fused.
    const SIDE: usize = 1000;
    let steps: Vec<f32> = (0..SIDE).map(|step| step as f32).collect();
    let row = Tensor::from_slice(&stream, &steps);
    let column = row.reshape([SIDE, 1]);
    let distances = (column.square() + row.square()).sqrt();

    // Arithmetic and square roots round the same way on every device.
    let mut expected: Vec<f32> = steps
        .iter()
        .flat_map(|y| steps.iter().map(move |x| (y * y + x * x).sqrt()))
        .collect();
    let tolerance = if device.info().exact_floats {
        0.0
    } else {
        1e-3
    };
    let agree = |got: &[f32], expected: &[f32]| {
        got.iter()
            .zip(expected)
            .all(|(x, y)| (x - y).abs() <= tolerance)
    };
    ensure!(
        agree(&distances.to_vec()?, &expected),
        "the distances are wrong"
    );
    println!("ok: {:?} distances match the CPU's", distances.shape());

    // A snippet is a kernel in a few lines of C. It can read or write any element.
    let mirror = Snippet::unary(
        "CoordsNDFromIdx(idx, sSize);
         pos[1] = sSize.s[1] - 1 - pos[1];
         long to; IdxNDFromCoords(pos, sSize, to);
         c[to] = a[idx];",
    )?;
    let mirrored = mirror.run(&stream, &distances.view()?)?;
    expected.chunks_mut(SIDE).for_each(<[f32]>::reverse);
    ensure!(
        agree(&stream.download(&mirrored)?, &expected),
        "the mirror image is wrong"
    );
    println!("ok: mirrored left to right");

    // A wrong index is an error, not a crash, and the device stays usable.
    let next = Snippet::builder("c[idx] = a[idx + 1];")
        .name("next")
        .unary()?;
    next.run(&stream, &row.view()?)?;
    match stream.wait() {
        Err(error @ gpu_hl::Error::Fault(_)) => println!("ok: caught a bug on purpose: {error}"),
        other => bail!("a read past the end gave {other:?}"),
    }
    Ok(())
}
