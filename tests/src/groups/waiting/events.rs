//! Queries, clocks and futures.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use gpu_hl::Error;
use gpu_hl::prelude::*;
use pollster::block_on;

use crate::groups::ir::kit::{refused, same};
use crate::groups::streams::brake::Brake;
use crate::harness::Context;

fn read_past_the_end(stream: &Stream) -> Result<Array<i32>> {
    Ok(Snippet::unary("c[idx] = a[idx + 1];")?.run(stream, &stream.upload(&[1, 2])?)?)
}

pub(super) fn queries(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    ensure!(stream.is_idle()?);
    read_past_the_end(&stream)?;
    let outcome =
        std::iter::repeat_with(|| stream.is_idle()).find(|idle| !matches!(idle, Ok(false)));
    refused(outcome.expect("the search is endless"), &["index 2"])?;
    ensure!(stream.is_idle()?);
    Ok(())
}

pub(super) fn elapsed_time(context: &Context) -> Result<()> {
    let (stream, brake) = (context.device.stream()?, Brake::new(&context.device)?);
    let (clock, start) = (Instant::now(), stream.event()?);
    brake.apply(&stream)?;
    let end = stream.event()?;
    let (elapsed, wall) = (end.elapsed_since(&start)?, clock.elapsed());
    ensure!(
        elapsed > Duration::from_millis(2) && elapsed < wall * 21 / 20,
        "{elapsed:?} passed, in {wall:?} of ours"
    );
    ensure!(end.elapsed_since(&end)?.is_zero());
    refused(start.elapsed_since(&end), &["swap"]).map(drop)
}

pub(super) fn priorities(context: &Context) -> Result<()> {
    let (device, highest) = (&context.device, context.device.max_priority());
    for priority in 0..=highest {
        let stream = device.stream_with_priority(priority)?;
        ensure!(
            stream.priority() == priority
                && stream.get(&stream.upload(&[priority])?, 0)? == priority
        );
    }
    let error = refused(
        device.stream_with_priority(highest + 1),
        &[&format!("highest is {highest}")],
    )?;
    ensure!(matches!(error, Error::Unsupported { .. }));
    Ok(())
}

/// Streams that are each held back, with an event after that.
fn busy_streams(device: &Device) -> Result<(Vec<Stream>, Vec<Event>)> {
    let (brake, streams) = (
        Brake::new(device)?,
        (0..3)
            .map(|_| device.stream())
            .collect::<Result<Vec<_>, _>>()?,
    );
    let events = streams
        .iter()
        .map(|stream| brake.apply(stream).and_then(|()| Ok(stream.event()?)));
    let events = events.collect::<Result<_>>()?;
    Ok((streams, events))
}

pub(super) fn wait_lists(context: &Context) -> Result<()> {
    let (stream, (_streams, events)) = (context.device.stream()?, busy_streams(&context.device)?);
    stream.after_all(&events)?;
    stream.wait()?;
    ensure!(
        events
            .iter()
            .all(|event| matches!(event.is_complete(), Ok(true)))
    );
    Ok(())
}

pub(super) fn the_whole_device(context: &Context) -> Result<()> {
    let (streams, events) = busy_streams(&context.device)?;
    read_past_the_end(&streams[1])?;
    refused(context.device.wait(), &["index 2"])?;
    ensure!(
        events
            .iter()
            .all(|event| matches!(event.is_complete(), Ok(true)))
    );
    Ok(context.device.wait()?)
}

pub(super) fn futures(context: &Context) -> Result<()> {
    let (stream, brake) = (context.device.stream()?, Brake::new(&context.device)?);
    let mut buffer = stream.upload(&[1u8, 2, 3])?;
    brake.apply(&stream)?;
    let [abandoned, first] = [(); 2].map(|()| stream.start_download(&buffer));
    drop(abandoned?);
    stream.fill(&mut buffer, 9)?;
    brake.apply(&stream)?;
    let (second, event) = (stream.start_download(&buffer)?, stream.event()?);
    drop(buffer);
    same(&block_on(first?)?, &[1, 2, 3])?;
    block_on(event.clone())?;
    ensure!(event.is_complete()? && second.event().is_complete()?);
    same(&second.wait()?, &[9; 3])?;
    refused(
        block_on(stream.start_download(&read_past_the_end(&stream)?)?),
        &["index 2"],
    )
    .map(drop)
}

/// A launch returns before its work is done, and that goes on although nobody waits or asks.
pub(super) fn work_goes_on_by_itself(context: &Context) -> Result<()> {
    let mut brake = Brake::new(&context.device)?;
    let stream = context.device.stream()?;
    // The second round finds the stream as a wait has left it.
    for _ in 0..2 {
        let mut pause = Duration::from_millis(100);
        loop {
            brake.apply(&stream)?;
            std::thread::sleep(pause);
            let was_done = stream.is_idle()?;
            stream.wait()?;
            if was_done {
                break;
            }
            // A busy machine may need longer.
            pause *= 2;
            ensure!(pause.as_secs() < 10, "the work did not start by itself");
        }
    }
    for _ in 0..4 {
        brake.apply(&stream)?;
        if !stream.is_idle()? {
            return Ok(());
        }
        brake.lengthen();
    }
    bail!("a long launch did not return until it was done")
}
