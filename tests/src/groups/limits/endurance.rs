//! Launches and allocations leave nothing behind.

use std::env;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use crate::harness::{Context, Selector, child, heap, resident, same, skip};

/// The variable that gives the child its number of rounds.
const ROUNDS: &str = "GPU_HL_TEST_ROUNDS";
/// Work in flight holds what it uses, so only a program that waits now and then can stay flat.
const ROUNDS_IN_FLIGHT: u32 = 100;

/// A leak of 8 bytes a round passes this in the short run, and one of a byte every 50 rounds in the
/// long.
const HEAP_SLACK: u64 = 16 << 10;
/// It includes the driver's memory, which comes in large steps.
const RESIDENT_SLACK: u64 = 16 << 20;

pub(super) fn briefly(context: &Context) -> Result<()> {
    run(context, 3000)
}

pub(super) fn at_length(context: &Context) -> Result<()> {
    run(context, 1_000_000)
}

fn run(context: &Context, rounds: u32) -> Result<()> {
    if context.is_slow() {
        return Err(skip("it is too long for a simulator"));
    }
    let child = child(context, "limits::launch_and_allocate").env(ROUNDS, rounds.to_string());
    child
        .start(Duration::from_secs(if context.full { 1500 } else { 240 }))?
        .finish()
        .map(drop)
}

/// Each round makes a buffer and fills it by a launch, from the one before. Two streams take turns
/// in runs of seven.
pub(super) fn launch_and_allocate(selector: &Selector) -> Result<()> {
    let (device, rounds) = (selector.open()?, env::var(ROUNDS)?.parse::<u32>()?);
    let (streams, increment) = (
        [device.stream()?, device.stream()?],
        Snippet::unary("c[idx] = a[idx] + 1;")?,
    );
    let (mut latest, mut done) = (streams[0].zeros::<u32>(4)?.shaped(&[4])?, 0);
    fill_the_queues(&streams, |stream| increment.run(stream, &latest))?;
    let mut measure_after = |rounds: u32| -> Result<[u64; 2]> {
        for _ in 0..rounds / ROUNDS_IN_FLIGHT {
            for round in 0..ROUNDS_IN_FLIGHT {
                latest = increment.run(&streams[round as usize / 7 % 2], &latest)?;
            }
            done += ROUNDS_IN_FLIGHT;
            same(&streams[0].download(&latest)?, &[done; 4])?;
        }
        streams.iter().try_for_each(Stream::wait)?;
        // How many blocks it has come to keep depends on how far the device ever lagged.
        let pool = device.pool().stats();
        ensure!(
            pool.cached + pool.in_use <= 2 * 512 * ROUNDS_IN_FLIGHT as usize,
            "{pool:?}"
        );
        device.pool().trim();
        Ok([heap::live(), resident().unwrap_or(0)])
    };
    let (before, after) = (measure_after(1000)?, measure_after(rounds)?);
    println!("heap and resident bytes: {before:?}, and {rounds} rounds later {after:?}");
    ensure!(
        after[0] <= before[0] + HEAP_SLACK && after[1] <= before[1] + RESIDENT_SLACK,
        "memory grew"
    );
    Ok(())
}

/// A queue keeps room for the most commands that it ever held. That must not depend on when the
/// device happens to lag.
fn fill_the_queues(
    streams: &[Stream; 2],
    launch: impl Fn(&Stream) -> gpu_hl::Result<Array<u32>>,
) -> Result<()> {
    for stream in streams {
        launch(stream)?;
        let (gate, held) = mpsc::channel::<()>();
        // A driver may wait for the stream in one of the calls that follow.
        stream.call(move || _ = held.recv_timeout(Duration::from_secs(5)))?;
        (0..2 * ROUNDS_IN_FLIGHT).try_for_each(|_| launch(stream).map(drop))?;
        drop(gate);
        stream.wait()?;
    }
    streams[0].device().pool().trim();
    Ok(())
}
