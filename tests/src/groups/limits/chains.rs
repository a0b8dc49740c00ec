//! Lazy inputs and outputs have a limit on their parts, and no chain of them overflows the stack.

use anyhow::{Result, ensure};
use gpu_hl::lazy::Lazy;
use gpu_hl::prelude::*;

use crate::harness::{Context, refused, same};

const LIMIT: &[&str] = &["more than 1024 parts"];

fn on_a_small_stack(work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(256 << 10)
            .spawn_scoped(scope, work)?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn chain<'a>(
    x: &'a Buffer<u32>,
    steps: usize,
    step: impl Fn(Lazy<'a, u32>) -> Lazy<'a, u32>,
) -> Lazy<'a, u32> {
    (0..steps).fold(x.lazy(), |items, _| step(items))
}

pub(super) fn within_the_limit(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = stream.upload(&[1u32, 0])?;
    // A constant is one part.
    chain(&x, 500, |items| {
        zip(items, constant(1u32, 2)).map(op!(|(x, y)| x + y))
    })
    .capacity()?;
    let mut result = stream.zeros::<u32>(2)?;
    let input = chain(&x, 1000, |items| items.map(op!(|x: u32| x + 1)));
    let output = (0..1000).fold((&mut result).sink(), |output, _| {
        output.map_from(op!(|x: u32| x + 2))
    });
    stream.collect_into(input, output)?;
    same(&stream.download(&result)?, &[3001, 3000])
}

/// Gathers take the most stack for each part, and grow a chain on either side.
pub(super) fn the_deepest(context: &Context) -> Result<()> {
    on_a_small_stack(|| {
        let stream = context.device.stream()?;
        let swap = stream.upload(&[1u32, 0])?;
        same(
            &stream.download(&stream.collect(chain(&swap, 1001, |items| swap.gather(items)))?)?,
            &[0, 1],
        )?;
        same(
            &stream.download(&stream.collect(chain(&swap, 500, |items| items.gather(&swap)))?)?,
            &[1, 0],
        )
    })
}

pub(super) fn past_the_limit(context: &Context) -> Result<()> {
    on_a_small_stack(|| {
        let stream = context.device.stream()?;
        let x = stream.upload(&[1u32, 0])?;
        let count = stream.upload(&[1u64])?;
        let maps = |steps| chain(&x, steps, |items| items.map(op!(|x: u32| x + 1)));
        ensure!(maps(1023).capacity()? == 2);
        refused(maps(1024).capacity(), LIMIT)?;
        refused(stream.sum(maps(1023)), LIMIT)?;
        refused(stream.sum(maps(60_000)), LIMIT)?;
        refused(
            stream.collect(chain(&x, 60_000, |items| x.gather(items))),
            LIMIT,
        )?;
        refused(
            stream.collect(chain(&x, 60_000, |items| items.gather(&x))),
            LIMIT,
        )?;
        refused(
            stream.collect(chain(&x, 60_000, |items| items.limit(&count))),
            LIMIT,
        )?;

        // Each step doubles the parts, and the limits on the device.
        let doubled = (0..100).fold(x.limit(&count), |items, _| {
            zip(&items, &items).map(op!(|(x, y)| x + y))
        });
        refused(stream.collect(doubled), LIMIT)?;

        let mut result = stream.upload(&[7u32; 2])?;
        let output = (0..60_000).fold((&mut result).sink(), |output, _| {
            output.map_from(op!(|x: u32| x + 1))
        });
        refused(stream.collect_into(&x, output), LIMIT)?;
        same(&stream.download(&result)?, &[7; 2])
    })
}
