//! Long loops, large graphs, and threads.

use std::time::Duration;
use std::{env, thread};

use anyhow::{Result, anyhow, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::{self, Evaluate};

use super::loops::count_compiles;
use crate::harness::{Context, Selector, child, heap, same, skip};

/// The variable that gives the child its number of steps.
const STEPS: &str = "GPU_HL_TEST_STEPS";

pub(super) fn a_long_loop(context: &Context) -> Result<()> {
    run_loop(context, 6000)
}

pub(super) fn a_million_steps(context: &Context) -> Result<()> {
    run_loop(context, 1_000_000)
}

fn run_loop(context: &Context, steps: u32) -> Result<()> {
    if context.is_slow() {
        return Err(skip("it is too long for a simulator"));
    }
    let child = child(context, "tensors::loop_without_reading").env(STEPS, steps.to_string());
    child.start(Duration::from_secs(1500))?.finish().map(drop)
}

/// It has a process to itself, so that all that is on the heap is its own.
pub(super) fn loop_without_reading(selector: &Selector) -> Result<()> {
    const WARM_UP: u32 = 2000;
    /// It allows for launches in flight. A leak of one node a step is several times as much.
    const HEAP_SLACK: u64 = 256 << 10;

    let device = selector.open()?;
    let stream = device.stream()?;
    let steps: u32 = env::var(STEPS)?.parse()?;

    let mut expected = [1u32, 2, 3, 4, 5, 6, 7, 8];
    let mut x = Tensor::from_slice(&stream, &expected);
    let mut measure_after = |steps: u32| -> Result<(u64, usize, usize)> {
        let compiled = count_compiles(|| {
            for step in 0..steps {
                // Each step has a scalar of its own.
                x = (&x * 3 + step) ^ &x;
                expected = expected.map(|x| x.wrapping_mul(3).wrapping_add(step) ^ x);
            }
            Ok(stream.wait()?)
        })?;
        Ok((heap::live(), device.pool().stats().in_use, compiled))
    };
    let before = measure_after(WARM_UP)?;
    let after = measure_after(steps)?;
    println!("heap, device memory and new kernels: {before:?}, and {steps} steps later {after:?}");
    ensure!(before.2 > 0, "nothing ran before the read");
    ensure!(after.0 <= before.0 + HEAP_SLACK, "the heap grew");
    ensure!(after.1 <= 2 * before.1, "device memory grew");
    ensure!(after.2 == 0, "it went on compiling");
    same(&x.to_vec()?, &expected)
}

pub(super) fn no_graph_overflows_a_small_stack(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let small = thread::Builder::new().stack_size(256 << 10);
    let thread = small.spawn(move || large_graphs(&stream))?;
    thread.join().map_err(|_| anyhow!("the thread panicked"))?
}

fn large_graphs(stream: &Stream) -> Result<()> {
    const DEPTH: usize = 20_000;
    const WIDTH: i32 = 2000;

    let start = Tensor::from_slice(stream, &[1, 2, 3, 4, 5, 6]);
    let chain =
        |step: fn(Tensor<i32>) -> Tensor<i32>| (0..DEPTH).fold(start.clone(), |x, _| step(x));
    same(
        &chain(|x| x + 1).to_vec()?,
        &[1, 2, 3, 4, 5, 6].map(|x| x + DEPTH as i32),
    )?;
    same(&chain(|x| x.flip(0)).to_vec()?, &[1, 2, 3, 4, 5, 6])?;
    same(&chain(|x| x.roll(1, 0)).to_vec()?, &[5, 6, 1, 2, 3, 4])?;
    // Four such shuffles give the first order again.
    same(
        &chain(|x| x.reshape([2, 3]).t().flatten()).to_vec()?,
        &[1, 2, 3, 4, 5, 6],
    )?;
    // As a tree, this would have 2^DEPTH leaves.
    same(&chain(|x| x.maximum(&x)).to_vec()?, &[1, 2, 3, 4, 5, 6])?;
    drop(chain(|x| x * 3));

    let parts: Vec<_> = (0..WIDTH).map(|part| &start + part).collect();
    let total = parts
        .iter()
        .fold(start.zeros_like(), |total, part| total + part);
    same(
        &total.to_vec()?,
        &[1, 2, 3, 4, 5, 6].map(|x| x * WIDTH + WIDTH * (WIDTH - 1) / 2),
    )?;
    let all = Tensor::concat(&parts.iter().collect::<Vec<_>>(), 0);
    same(
        &all.to_vec()?,
        &(0..WIDTH)
            .flat_map(|part| part + 1..=part + 6)
            .collect::<Vec<_>>(),
    )?;

    let parts: Vec<_> = (0..WIDTH).map(|part| &start * part).collect();
    tensor::evaluate(
        &parts
            .iter()
            .map(|part| part as &dyn Evaluate)
            .collect::<Vec<_>>(),
    )?;
    same(&parts[7].to_vec()?, &[7, 14, 21, 28, 35, 42])
}

pub(super) fn threads_share_tensors(context: &Context) -> Result<()> {
    const ROUNDS: i32 = 40;

    let stream = context.device.stream()?;
    let shared = Tensor::from_slice(&stream, &[1, 2, 3]) * 10;
    let work = |addend: i32| -> Result<()> {
        let mut own = shared.clone();
        for round in 1..=ROUNDS {
            own += addend;
            drop(&own * &shared);
            same(&own.to_vec()?, &[10, 20, 30].map(|x| x + round * addend))?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let threads = [1, 2, 3, 4].map(|addend| scope.spawn(move || work(addend)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?)
    })?;
    same(&shared.to_vec()?, &[10, 20, 30])
}

pub(super) fn tensors_outlive_their_stream(context: &Context) -> Result<()> {
    let pool = context.device.pool();
    let in_use = pool.stats().in_use;

    let stream = context.device.stream()?;
    let x = Tensor::from_slice(&stream, &[1, 2, 3]);
    let pending = &x * 2;
    drop(stream);
    let later = Tensor::from_slice(x.stream(), &[10, 20, 30]);
    let sum = pending + later;
    drop(x);
    let read = thread::spawn(move || sum.to_vec());
    same(
        &read.join().map_err(|_| anyhow!("the thread panicked"))??,
        &[12, 24, 36],
    )?;

    ensure!(
        pool.stats().in_use <= in_use,
        "the last tensor left memory in use: {:?}",
        pool.stats()
    );
    Ok(())
}
