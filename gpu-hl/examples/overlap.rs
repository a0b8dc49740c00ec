//! Overlaps uploads, kernels and downloads, by passing the pieces of one job through several
//! streams.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::snippet::Unary;
use gpu_hl::{DeviceKind, HostBuffer};

const PIECES: usize = 16;
const ROUNDS: u32 = 64;

fn main() -> Result<()> {
    let device = Device::best()?;
    let len = if device.info().kind == DeviceKind::Gpu {
        1 << 26
    } else {
        1 << 18
    };
    let stir = Snippet::unary(&format!(
        "unsigned x = a[idx];
         for (int i = 0; i < {ROUNDS}; i++) x = (x ^ x >> 15) * 0x2c1b3c6d;
         c[idx] = x;"
    ))?;

    // Only copies with pinned memory run while the host and the kernels go on.
    let (mut input, mut output) = (device.pinned::<u32>(len)?, device.pinned::<u32>(len)?);
    input.write()?.iter_mut().zip(0..).for_each(|(x, i)| *x = i);

    println!("{} MiB each way on {device}", (len * 4) >> 20);
    for count in [1, 3] {
        let streams = (0..count)
            .map(|_| device.stream())
            .collect::<Result<Vec<_>, _>>()?;
        // The first pass compiles and allocates.
        process(&streams, &stir, &input, &mut output)?;
        output.write()?.fill(0);
        let time = process(&streams, &stir, &input, &mut output)?;

        let stirred = |x: u32| (0..ROUNDS).fold(x, |x, _| (x ^ x >> 15).wrapping_mul(0x2c1b_3c6d));
        let right = output
            .read()?
            .iter()
            .zip(0..)
            .step_by(997)
            .all(|(&y, x)| y == stirred(x));
        ensure!(right, "the result is wrong");
        println!("{count} stream(s): {time:.2?}");
    }
    Ok(())
}

fn process(
    streams: &[Stream],
    stir: &Snippet<Unary>,
    input: &HostBuffer<u32>,
    output: &mut HostBuffer<u32>,
) -> Result<Duration> {
    let (start, piece) = (Instant::now(), input.len() / PIECES);
    // The pieces are views that do not overlap, so no stream waits for another.
    for (first, stream) in (0..input.len()).step_by(piece).zip(streams.iter().cycle()) {
        let mut buffer = stream.zeros(piece)?;
        stream.copy(&input.slice(first..first + piece)?, &mut buffer)?;
        stir.run_in_place(stream, &mut buffer)?;
        stream.copy(&buffer, &mut output.slice_mut(first..first + piece)?)?;
    }
    input.device().wait()?;
    Ok(start.elapsed())
}
