//! What a hook is told, and when.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::profile::{self, Activity, ActivityKind};

use crate::groups::streams::brake::Brake;
use crate::harness::{Context, same, skip};

/// What a hook hears while `work` runs.
pub(crate) fn heard(work: impl FnOnce() -> Result<()>) -> Result<Vec<Activity>> {
    let (send, all) = mpsc::channel();
    let installed = profile::install(Arc::new(move |activity: &Activity| {
        _ = send.send(activity.clone())
    }))?;
    work()?;
    drop(installed);
    Ok(all.try_iter().collect())
}

fn briefly<'a>(activities: impl IntoIterator<Item = &'a Activity>) -> Vec<String> {
    activities
        .into_iter()
        .map(|activity| format!("{} {} {}", activity.kind, activity.name, activity.bytes))
        .collect()
}

pub(super) fn hears_of_everything(context: &Context) -> Result<()> {
    let (device, stream) = (&context.device, context.device.stream()?);
    let negate = Snippet::builder("c[idx] = -a[idx];")
        .name("negate")
        .unary()?;
    let (mut pinned, mut other) = (device.pinned::<i32>(100)?, stream.zeros::<i32>(100)?);
    stream.set_name("mine");
    let all = heard(|| {
        let _range = profile::range(profile::Label::new("all").color(0x12_3456));
        let input = stream.upload(&[1; 100])?;
        let (graph, output) = device.record(|stream| negate.run(stream, &input))?;
        stream.replay(&graph)?;
        stream.copy(&output, &mut pinned)?;
        stream.fill(&mut other.slice_mut(..25)?, 1)?;
        stream.download(&other)?;
        profile::mark("done");
        Ok(())
    })?;
    let (on_device, on_host): (Vec<_>, Vec<_>) = all
        .iter()
        .partition(|activity| activity.track.device().is_some());
    ensure!(
        on_device
            .iter()
            .all(|activity| activity.track.to_string() == "mine")
    );
    let expected = [
        "copy upload 400",
        "launch negate 800",
        "copy download 400",
        "fill fill 100",
        "fill clear 300",
    ];
    same(
        &briefly(on_device),
        &[&expected[..], &["copy download 400"]]
            .concat()
            .iter()
            .map(|&s| s.into())
            .collect::<Vec<_>>(),
    )?;
    let on_host = briefly(on_host);
    for expected in [
        "allocation device memory 400",
        "compile negate 0",
        "mark done 0",
        "range all 0",
    ] {
        ensure!(
            on_host.iter().any(|found| found == expected),
            "`{expected}` is not in {on_host:?}"
        );
    }
    ensure!(matches!(
        all.last().map(|last| last.kind),
        Some(ActivityKind::Range {
            color: Some(0x12_3456),
            ..
        })
    ));
    Ok(())
}

pub(super) fn times_are_the_devices(context: &Context) -> Result<()> {
    const SLACK: Duration = Duration::from_millis(25);
    let (stream, brake) = (context.device.stream()?, Brake::new(&context.device)?);
    let (before, mut after) = (Instant::now(), Instant::now());
    let all = heard(|| {
        (0..2).try_for_each(|_| brake.apply(&stream))?;
        stream.wait()?;
        after = Instant::now();
        Ok(())
    })?;
    let launches: Vec<_> = all
        .iter()
        .filter(|activity| activity.name == "brake")
        .collect();
    let [first, second] = launches[..].try_into().context("there were two launches")?;
    let (first, second): (&Activity, &Activity) = (first, second);
    let moments = [
        before,
        first.start,
        first.start + first.duration,
        second.start,
        second.start + second.duration,
        after,
    ];
    ensure!(
        moments.windows(2).all(|pair| pair[0] < pair[1] + SLACK),
        "out of order: {moments:?}"
    );
    ensure!(
        first.duration.min(second.duration) > Duration::from_millis(2),
        "too short: {launches:?}"
    );
    ensure!(matches!(
        first.kind,
        ActivityKind::Launch {
            grid: [1, 1, 1],
            group: [1, 1, 1],
            ..
        }
    ));
    Ok(())
}

pub(super) fn makes_no_launch_wait(context: &Context) -> Result<()> {
    if context.is_slow() {
        return Err(skip("a simulator runs closures at once"));
    }
    let (stream, count) = (
        context.device.stream()?,
        Snippet::unary("c[idx] = a[idx] + 1;")?,
    );
    let (mut buffer, (open, gate)) = (stream.upload(&[0u32])?, mpsc::channel::<()>());
    count.run_in_place(&stream, &mut buffer)?;
    stream.wait()?;
    let all = heard(|| {
        stream.call(move || _ = gate.recv_timeout(Duration::from_secs(20)))?;
        (0..10).try_for_each(|_| count.run_in_place(&stream, &mut buffer))?;
        open.send(())
            .context("the launches waited for the closure before them")
    })?;
    same(&briefly(&all), &vec!["launch snippet 4".into(); 10])
}

pub(super) fn stop_start_and_removal(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut buffer = stream.zeros::<u8>(8)?;
    let mut fill =
        |len: usize| Ok::<_, anyhow::Error>(stream.fill(&mut buffer.slice_mut(..len)?, 1)?);
    let _broken = profile::install(Arc::new(|_: &Activity| {
        std::panic::resume_unwind(Box::new(()))
    }))?;
    fill(1)?;
    let mut inner = Vec::new();
    let outer = heard(|| {
        fill(2)?;
        profile::stop()?;
        fill(3)?;
        profile::start()?;
        inner = heard(|| fill(4))?;
        fill(5)
    })?;
    let sizes = |all: &[Activity]| {
        all.iter()
            .map(|activity| activity.bytes)
            .collect::<Vec<_>>()
    };
    same(&sizes(&outer), &[2, 4, 5]).and(same(&sizes(&inner), &[4]))
}
