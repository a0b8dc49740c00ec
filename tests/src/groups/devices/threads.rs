//! Everything can be made, used and dropped on any thread.

use std::sync::Barrier;
use std::thread;

use anyhow::{Result, anyhow};
use gpu_hl::CompiledKernel;
use gpu_hl::ir::Scalar;
use gpu_hl::prelude::*;

use crate::groups::ir::kit::{Shorthand, compile, same};
use crate::harness::Context;

/// `y[i] = x[i] + n`.
pub(super) fn adder(device: &Device) -> gpu_hl::Result<CompiledKernel> {
    compile(device, "add", |b| {
        let (x, n, y) = (
            b.buffer("x", Scalar::U32),
            b.param("n", Scalar::U32),
            b.buffer_mut("y", Scalar::U32),
        );
        let i = b.id();
        let value = b.load(x, i);
        let sum = b.add(value, n);
        b.store(y, i, sum);
    })
}

pub(super) fn lanes(count: usize) -> LaunchConfig {
    LaunchConfig::linear(count).group(32)
}

/// Runs `work` on `count` new threads, which start it together.
pub(super) fn together<T: Send>(
    count: u32,
    work: impl Fn(u32) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (start, work) = (&Barrier::new(count as usize), &work);
    thread::scope(|scope| {
        let spawn = |n| {
            scope.spawn(move || {
                start.wait();
                work(n)
            })
        };
        let threads: Vec<_> = (0..count).map(spawn).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?)
            .collect()
    })
}

pub(super) fn elsewhere<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        scope
            .spawn(work)
            .join()
            .map_err(|_| anyhow!("a thread panicked"))?
    })
}

/// Each step is the first thing that its thread does with the driver.
pub(super) fn made_used_and_dropped_on_three_threads(context: &Context) -> Result<()> {
    let device = &context.device;
    let (stream, program) = (
        elsewhere(|| Ok(device.stream()?))?,
        elsewhere(|| Ok(adder(device)?))?,
    );
    let (x, mut y) = (
        elsewhere(|| Ok(stream.upload(&[1u32; 64])?))?,
        elsewhere(|| Ok(stream.zeros::<u32>(64)?))?,
    );
    elsewhere(|| Ok(program.launch(&stream, lanes(64), (&x, 2u32, &mut y))?))?;
    let event = elsewhere(|| Ok(stream.event()?))?;
    elsewhere(|| Ok(event.wait()?))?;
    elsewhere(|| same(&stream.download(&y)?, &[3; 64]))?;
    let things: [Box<dyn Send>; 4] = [
        Box::new(program),
        Box::new(x),
        Box::new(stream),
        Box::new(event),
    ];
    for thing in things {
        elsewhere(|| {
            drop(thing);
            Ok(())
        })?;
    }
    elsewhere(|| {
        device.pool().trim();
        same(&device.stream()?.download(&y)?, &[3; 64])
    })
}

/// One program, one stream and one input that is yet to be cleared serve all threads, beside
/// streams of their own.
pub(super) fn threads_share_everything(context: &Context) -> Result<()> {
    let (device, rounds) = (&context.device, if context.is_slow() { 8 } else { 200 });
    let (program, shared) = (adder(device)?, device.stream()?);
    drop(shared.upload(&[7u32; 65])?);
    let zeros = shared.zeros::<u32>(65)?;
    let threads = together(8, |thread| {
        let own = device.stream()?;
        for round in 0..rounds {
            let ([first, second], n) = (
                if round % 2 == 0 {
                    [&own, &shared]
                } else {
                    [&shared, &own]
                },
                thread << 16,
            );
            let (mut y, mut z) = (first.zeros::<u32>(64)?, first.zeros::<u32>(64)?);
            // Half of the threads need a variant that is not yet compiled.
            program.launch(
                first,
                lanes(64),
                (zeros.slice(thread as usize % 2..)?, n, &mut y),
            )?;
            program.launch(second, lanes(64), (&y, round, &mut z))?;
            drop(y);
            same(&first.download(&z)?, &[n + round; 64])?;
        }
        Ok(())
    });
    threads.map(drop)
}

/// No thread of rayon's is free to help, and they wait for one another's work on a shared stream.
pub(super) fn calls_from_every_thread_of_rayon(context: &Context) -> Result<()> {
    let device = &context.device;
    let program = adder(device)?;
    let shared = device.stream()?;
    let len = 1 << 18;
    let work = |n: u32| -> Result<()> {
        let own = device.stream()?;
        let mut x = own.zeros::<u32>(len)?;
        let mut y = own.zeros::<u32>(len)?;
        own.fill(&mut x, n)?;
        own.call(|| ())?;
        program.launch(&shared, lanes(len), (&x, 5u32, &mut y))?;
        same(&own.download(&y)?, &vec![n + 5; len])
    };
    // Nothing that a thread does between the two meetings can count on another thread of the pool.
    let all = Barrier::new(rayon_core::current_num_threads());
    let outcomes = rayon_core::broadcast(|thread| {
        all.wait();
        let outcome = work(thread.index() as u32 + 1);
        all.wait();
        outcome
    });
    outcomes.into_iter().collect()
}
