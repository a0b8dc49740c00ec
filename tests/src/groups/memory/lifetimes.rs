//! Whatever is dropped or forgotten while work is in flight, the work is not disturbed.

use anyhow::Result;
use gpu_hl::ir::Scalar;
use gpu_hl::prelude::*;

use crate::groups::ir::kit::{Shorthand, compile, same};
use crate::groups::streams::brake::{Brake, large};
use crate::harness::Context;

pub(super) fn an_upload_is_done_with_its_data(context: &Context) -> Result<()> {
    let (brake, stream) = (Brake::new(&context.device)?, context.device.stream()?);
    // Drivers take other paths for small, middling and large transfers.
    for len in [1, 1 << 12, 4 * large(context)] {
        let (mut data, mut buffers) = (vec![0u32; len], Vec::new());
        brake.apply(&stream)?;
        for round in 1..=3 {
            data.fill(round);
            buffers.push(stream.upload(&data)?);
        }
        data.fill(9);
        drop(data);
        (1..)
            .zip(&buffers)
            .try_for_each(|(round, buffer)| same(&stream.download(buffer)?, &vec![round; len]))?;
    }
    Ok(())
}

/// The program, its input, the cache that the input went to, and the stream all go before the
/// kernel has begun.
pub(super) fn work_holds_what_it_uses(context: &Context) -> Result<()> {
    let (device, len) = (&context.device, large(context));
    let (brake, stream, other) = (Brake::new(device)?, device.stream()?, device.stream()?);
    let program = compile(device, "double", |b| {
        let (x, y, i) = (
            b.buffer("x", Scalar::U32),
            b.buffer_mut("y", Scalar::U32),
            b.id(),
        );
        let value = b.load(x, i);
        let twice = b.add(value, value);
        b.store(y, i, twice);
    })?;
    let (x, mut y) = (stream.upload(&vec![21u32; len])?, stream.zeros::<u32>(len)?);
    brake.apply(&stream)?;
    program.launch(&stream, LaunchConfig::linear(len).group(32), (&x, &mut y))?;
    drop((program, brake, x));
    device.pool().trim();
    let junk = other.upload(&vec![5u32; len])?;
    drop(stream);
    same(&other.download(&y)?, &vec![42; len])?;
    same(&other.download(&junk)?, &vec![5; len])
}

pub(super) fn forgetting_only_leaks(context: &Context) -> Result<()> {
    let (device, len) = (&context.device, large(context));
    let (brake, stream, other) = (Brake::new(device)?, device.stream()?, device.stream()?);
    let (x, mut y, mut z) = (
        stream.upload(&vec![1u32; len])?,
        stream.zeros(len)?,
        stream.zeros(len)?,
    );
    brake.apply(&stream)?;
    stream.copy(&x, &mut y)?;
    stream.copy(&y, &mut z)?;
    let event = stream.event()?;
    stream.fill(&mut y, 2)?;
    std::mem::forget((event, x, stream));
    drop(y);
    device.pool().trim();
    same(&other.download(&z)?, &vec![1; len])
}
