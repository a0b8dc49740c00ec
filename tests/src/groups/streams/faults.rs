//! A fault reaches every wait that is ordered after it, and no other.

use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use gpu_hl::CompiledKernel;
use gpu_hl::ir::Scalar;
use gpu_hl::prelude::*;
use tracing::{Metadata, Subscriber, span};

use super::brake::Brake;
use crate::groups::ir::kit::{compile, refused, same};
use crate::harness::Context;

/// What the error says when [`Poke`] misses a buffer of 4 with the index 9.
pub(crate) const MISSED: &[&str] = &["`poke`", "`y`", "index 9", "length is 4"];

/// `y[index] = 1`.
pub(crate) struct Poke(CompiledKernel);

impl Poke {
    pub(crate) fn new(device: &Device, name: &str) -> Result<Self> {
        Ok(Self(compile(device, name, |b| {
            let (y, index, one) = (
                b.buffer_mut("y", Scalar::U32),
                b.param("index", Scalar::U32),
                b.constant(1u32),
            );
            b.store(y, index, one);
        })?))
    }

    pub(crate) fn run(
        &self,
        stream: &Stream,
        y: &mut Buffer<u32>,
        index: u32,
    ) -> gpu_hl::Result<()> {
        self.0
            .launch(stream, LaunchConfig::grid(1).group(1), (y, index))
    }
}

pub(super) fn a_fault_follows_the_data(context: &Context) -> Result<()> {
    let (device, poke) = (&context.device, Poke::new(&context.device, "poke")?);
    let [first, second, third, bystander] = [
        device.stream()?,
        device.stream()?,
        device.stream()?,
        device.stream()?,
    ];
    let (mut y, mut copy, mut own) = (first.zeros(4)?, second.zeros(4)?, bystander.zeros(4)?);
    Brake::new(device)?.apply(&first)?;
    poke.run(&first, &mut y, 9)?;
    second.copy(&y, &mut copy)?;
    poke.run(&bystander, &mut own, 0)?;
    same(&bystander.download(&own)?, &[1, 0, 0, 0])?;
    refused(third.download(&copy), MISSED)?;
    refused(second.wait(), MISSED)?;
    refused(first.wait(), MISSED)?;
    [first, second, third].iter().try_for_each(|stream| {
        stream.wait()?;
        refused(stream.download(&copy), MISSED)?;
        same(&stream.download_ignoring_faults(&copy)?, &[0; 4])
    })
}

pub(super) fn a_fault_follows_events(context: &Context) -> Result<()> {
    let (device, poke) = (&context.device, Poke::new(&context.device, "poke")?);
    let (first, second) = (device.stream()?, device.stream()?);
    let mut y = first.zeros(4)?;
    poke.run(&first, &mut y, 3)?;
    let before = first.event()?;
    poke.run(&first, &mut y, 9)?;
    let after = first.event()?;
    second.after(&after)?;
    refused(after.wait(), MISSED)?;
    refused(after.is_complete(), MISSED)?;
    before.wait()?;
    refused(second.wait(), MISSED)?;
    refused(first.wait(), MISSED)?;
    Ok(first.event()?.wait()?)
}

/// It is still told, with the right kernel's name, after hundreds of good launches and when its
/// stream is gone.
pub(super) fn a_fault_outlasts_later_work(context: &Context) -> Result<()> {
    let (device, good) = (&context.device, Poke::new(&context.device, "good")?);
    let (first, second) = (device.stream()?, device.stream()?);
    let mut y = first.zeros(4)?;
    good.run(&first, &mut y, 0)?;
    Poke::new(device, "poke")?.run(&first, &mut y, 9)?;
    (0..500).try_for_each(|_| good.run(&first, &mut y, 1))?;
    drop(first);
    refused(second.download(&y), MISSED)?;
    same(&second.download_ignoring_faults(&y)?, &[1, 1, 0, 0])
}

pub(super) fn an_unseen_fault_is_logged(context: &Context) -> Result<()> {
    let poke = Poke::new(&context.device, "poke")?;
    for seen in [false, true] {
        let log = Arc::new(Log::default());
        tracing::subscriber::with_default(log.clone(), || -> Result<()> {
            let stream = context.device.stream()?;
            poke.run(&stream, &mut stream.zeros(4)?, 9)?;
            if seen {
                refused(stream.wait(), MISSED)?;
            }
            Ok(())
        })?;
        let text = log.0.lock().map(|text| text.clone()).unwrap_or_default();
        ensure!(
            if seen {
                text.is_empty()
            } else {
                MISSED.iter().all(|word| text.contains(word))
            },
            "logged: {text:?}"
        );
    }
    Ok(())
}

/// Keeps the text of the errors that are logged.
#[derive(Default)]
struct Log(Mutex<String>);

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() == tracing::Level::ERROR
    }

    fn event(&self, event: &tracing::Event<'_>) {
        if let Ok(mut text) = self.0.lock() {
            event.record(
                &mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| {
                    *text += &format!("{value:?}")
                },
            );
        }
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
