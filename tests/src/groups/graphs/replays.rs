//! One property of graphs at a time.

use anyhow::Result;
use gpu_hl::prelude::*;

use crate::groups::ir::kit::{refused, same};
use crate::groups::streams::brake::{Brake, large};
use crate::harness::Context;

const COUNT: &str = "c[idx] = a[idx] + 1;";

pub(super) fn every_command_is_replayed(context: &Context) -> Result<()> {
    let (device, stream, count) = (
        &context.device,
        context.device.stream()?,
        Snippet::unary(COUNT)?,
    );
    let (mut grid, mut landing) = (stream.upload(&[10u64; 6])?, device.pinned::<u64>(6)?);
    let (inner, ()) = device.record(|stream| count.run_in_place(stream, &mut grid))?;
    let (graph, ()) = device.record(|stream| {
        stream.copy(&vec![1, 2], &mut grid.window_mut([3, 2], [0..1, 0..2])?)?;
        stream.set(&mut grid, 1, 1 << 40)?;
        stream.fill(&mut grid.slice_mut(4..5)?, 0)?;
        stream.replay(&inner)?;
        stream.copy(&grid, &mut landing)
    })?;
    same(&stream.download(&grid)?, &[10; 6])?;
    for round in 1..4 {
        stream.replay(&graph)?;
        same(
            &landing.read()?,
            &[2, (1 << 40) + 1, 10 + round, 3, 1, 10 + round],
        )?;
    }
    stream.replay(&device.record(|_| Ok(()))?.0)?;
    Ok(stream.wait()?)
}

pub(super) fn new_buffers_start_as_zeros(context: &Context) -> Result<()> {
    let (stream, count) = (context.device.stream()?, Snippet::unary(COUNT)?);
    let (scatter, mut target) = (
        Snippet::unary("if (idx == 1) c[a[0]] = 7;")?,
        stream.zeros::<i32>(3)?,
    );
    let (graph, (marks, mut counts)) = context.device.record(|stream| {
        let mut counts = stream.zeros::<i32>(3)?;
        count.run_in_place(stream, &mut counts.slice_mut(..2)?)?;
        Ok((scatter.run(stream, &target)?, counts))
    })?;
    for (index, expected) in [(0, [7, 0, 0]), (2, [0, 0, 7])] {
        stream.set(&mut target, 0, index)?;
        stream.fill(&mut counts, 50)?;
        stream.replay(&graph)?;
        same(&stream.download(&marks)?, &expected)?;
        same(&stream.download(&counts)?, &[1, 1, 0])?;
    }
    Ok(())
}

pub(super) fn owns_what_it_uses(context: &Context) -> Result<()> {
    let (device, len) = (&context.device, large(context));
    let (stream, brake) = (device.stream()?, Brake::new(device)?);
    let (input, count) = (stream.upload(&vec![5u32; len])?, Snippet::unary(COUNT)?);
    let (graph, output) = device.record(|stream| count.run(stream, &count.run(stream, &input)?))?;
    drop((input, count));
    let other = device.stream()?;
    let litter = || {
        (0..3)
            .map(|_| other.upload(&vec![99u32; len]))
            .collect::<Result<Vec<_>, _>>()
    };
    let before = litter()?;
    brake.apply(&stream)?;
    stream.replay(&graph)?;
    drop(graph);
    let after = litter()?;
    same(&stream.download(&output)?, &vec![7; len])?;
    before
        .iter()
        .chain(&after)
        .try_for_each(|buffer| same(&other.download(buffer)?, &vec![99; len]))
}

pub(super) fn are_ordered_between_streams(context: &Context) -> Result<()> {
    const THREADS: u32 = 4;
    const REPLAYS: u32 = 25;
    let (device, len) = (&context.device, large(context) / 16);
    let (stream, count) = (device.stream()?, Snippet::unary(COUNT)?);
    let mut buffer = stream.zeros::<u32>(len)?;
    let (graph, ()) =
        device.record(|stream| (0..2).try_for_each(|_| count.run_in_place(stream, &mut buffer)))?;
    let replay_and_look = || -> Result<()> {
        let stream = device.stream()?;
        (0..REPLAYS).try_for_each(|_| {
            stream.replay(&graph)?;
            // Only `&` of the buffer is held while others replay, and no replay is seen half done.
            let seen = stream.download(&buffer)?;
            same(&seen, &vec![seen[0] / 2 * 2; len])
        })
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|_| scope.spawn(replay_and_look)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("it does not panic"))
    })?;
    same(
        &stream.download(&buffer)?,
        &vec![2 * THREADS * REPLAYS; len],
    )
}

pub(super) fn have_their_own_faults(context: &Context) -> Result<()> {
    let streams = [context.device.stream()?, context.device.stream()?];
    let (first, second) = (
        Snippet::unary("c[idx] = a[a[idx] & 0];")?,
        Snippet::builder("c[idx] = a[a[idx]];"),
    );
    let (second, mut indices) = (second.name("second").unary()?, streams[0].zeros::<i32>(2)?);
    let (graph, _) = context.device.record(|stream| {
        first
            .run(stream, &indices)
            .and(second.run(stream, &indices))
    })?;
    for (stream, index) in streams.iter().cycle().zip([1, 5, 6, 0, 1, 7, 1]) {
        stream.set(&mut indices, 1, index)?;
        stream.replay(&graph)?;
        stream.replay(&graph)?;
        match index {
            0..2 => stream.wait()?,
            _ => drop(refused(
                stream.wait(),
                &["`second`", &format!("index {index} ")],
            )?),
        }
    }
    Ok(())
}

pub(super) fn a_host_view_stops_one(context: &Context) -> Result<()> {
    let (device, stream) = (&context.device, context.device.stream()?);
    let (mut from, mut to, mut marker) = (
        device.mapped::<u8>(4)?,
        device.pinned::<u8>(4)?,
        stream.zeros::<u8>(1)?,
    );
    let (graph, ()) =
        device.record(|stream| stream.fill(&mut marker, 1).and(stream.copy(&from, &mut to)))?;
    let mut written = from.write()?;
    refused(stream.replay(&graph), &["view"])?;
    written.fill(8);
    drop(written);
    let read = to.read()?;
    refused(stream.replay(&graph), &["view"])?;
    same(&[stream.get(&marker, 0)?, read[0]], &[0, 0])?;
    drop(read);
    stream.replay(&graph)?;
    same(&to.read()?, &[8; 4])?;
    std::mem::forget(to.read()?);
    refused(stream.replay(&graph), &["leaked"]).map(drop)
}

pub(super) fn waits_cannot_be_recorded(context: &Context) -> Result<()> {
    let live = context.device.stream()?;
    let (buffer, event) = (live.upload(&[1u8])?, live.event()?);
    let (_, outcomes) = context.device.record(|stream| {
        let downloads = [
            stream.download(&buffer).map(drop),
            stream.start_download(&buffer).map(drop),
        ];
        Ok([
            [stream.wait(), stream.event().map(drop)],
            [stream.after(&event), stream.call(|| ())],
            downloads,
        ])
    })?;
    outcomes
        .into_iter()
        .flatten()
        .try_for_each(|outcome| refused(outcome, &["cannot be recorded"]).map(drop))
}
