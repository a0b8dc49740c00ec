//! Native launches are tracked as any work is.

use anyhow::Result;
use gpu_hl::native::Counted;
use gpu_hl::prelude::*;

use super::kit::{Saxpy, in_any_language, rounds, takes_il};
use crate::harness::{Context, same};

type Slow = (u32, Counted<&'static mut [u32]>);

fn eight() -> LaunchConfig {
    LaunchConfig::linear(8).group(8)
}

pub(super) fn streams_are_ordered(context: &Context) -> Result<()> {
    let (device, (slow, _)) = (&context.device, in_any_language::<Slow>(context, "slow")?);
    let (first, second) = (device.stream()?, device.stream()?);
    drop(first.upload(&[99u32; 8])?);
    // It takes the block that was just dropped, and starts as zeros all the same.
    let mut x = first.zeros::<u32>(8)?;
    slow.launch(&first, eight(), (rounds(context), &mut x))?;
    same(&second.download(&x)?, &[1; 8])?;
    slow.launch(&first, eight(), (rounds(context), &mut x))?;
    second.fill(&mut x, 10)?;
    slow.launch(&first, eight(), (0, &mut x))?;
    same(&second.download(&x)?, &[11; 8])
}

pub(super) fn work_keeps_what_it_uses(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let ((slow, _), mut x) = (
        in_any_language::<Slow>(context, "slow")?,
        stream.zeros::<u32>(8)?,
    );
    slow.launch(
        &stream,
        eight(),
        (rounds(context), &mut stream.zeros::<u32>(8)?),
    )?;
    slow.launch(&stream, eight(), (rounds(context), &mut x))?;
    std::thread::scope(|scope| _ = scope.spawn(move || drop(slow)));
    let other = context.device.stream()?;
    same(&other.download(&other.zeros::<u32>(8)?)?, &[0; 8])?;
    same(&stream.download(&x)?, &[1; 8])
}

pub(super) fn graphs_hold_launches(context: &Context) -> Result<()> {
    let ((saxpy, _), stream) = (
        in_any_language::<Saxpy>(context, "saxpy")?,
        context.device.stream()?,
    );
    let (reverse, _) = in_any_language::<(&mut [u32], u32)>(context, "reverse")?;
    let shared = if takes_il(&context.device) { 0 } else { 12 };
    let (mut x, mut y, mut order) = (
        stream.zeros(8)?,
        stream.zeros(8)?,
        stream.upload(&[1u32, 2, 3])?,
    );
    let (graph, ()) = context.device.record(|stream| {
        saxpy.launch(stream, eight(), (2.0, &x, &mut y))?;
        reverse.launch(
            stream,
            LaunchConfig::grid(1).group(2).shared_bytes(shared),
            (&mut order, 3),
        )?;
        saxpy.launch(stream, eight(), (10.0, &x, &mut y))
    })?;
    drop((saxpy, reverse));
    same(&stream.download(&order)?, &[1, 2, 3])?;
    for value in [1.0, 2.0, 3.0] {
        stream.fill(&mut x, value)?;
        stream.replay(&graph)?;
    }
    same(&stream.download(&y)?, &[72.0; 8])?;
    same(&stream.download(&order)?, &[3, 2, 1])
}

/// No thread's arguments end up in another's launch.
pub(super) fn threads_share_a_kernel(context: &Context) -> Result<()> {
    let (device, (saxpy, _)) = (&context.device, in_any_language::<Saxpy>(context, "saxpy")?);
    let x = device.stream()?.upload(&[1f32; 8])?;
    let work = |alpha: f32| {
        let stream = device.stream()?;
        let mut y = stream.zeros(8)?;
        (0..100).try_for_each(|_| saxpy.launch(&stream, eight(), (alpha, &x, &mut y)))?;
        same(&stream.download(&y)?, &[100.0 * alpha; 8])
    };
    std::thread::scope(|scope| {
        let threads = [1.0, 2.0, 3.0, 4.0].map(|alpha| scope.spawn(move || work(alpha)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })
}
