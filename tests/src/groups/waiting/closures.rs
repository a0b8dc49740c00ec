//! Host closures in a stream's order.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Result, ensure};
use gpu_hl::Error;

use crate::groups::ir::kit::{refused, same};
use crate::groups::streams::brake::Brake;
use crate::harness::{Context, skip};

pub(super) fn run_in_order(context: &Context) -> Result<()> {
    let (device, (send, seen)) = (&context.device, mpsc::channel());
    let (stream, brake) = (device.stream()?, Brake::new(device)?);
    let (mut buffer, landings) = (
        stream.zeros::<u32>(2)?,
        [(); 5].map(|()| device.pinned::<u32>(2)),
    );
    brake.apply(&stream)?;
    for (round, landing) in (1..).zip(landings) {
        let (mut landing, send) = (landing?, send.clone());
        stream.fill(&mut buffer, round)?;
        stream.copy(&buffer, &mut landing)?;
        stream.call(move || _ = send.send(landing.read().map(|view| view[1])))?;
    }
    stream.wait()?;
    same(
        &seen.try_iter().collect::<Result<Vec<_>, _>>()?,
        &[1, 2, 3, 4, 5],
    )
}

pub(super) fn holds_work_back(context: &Context) -> Result<()> {
    if context.is_slow() {
        return Err(skip("a simulator runs closures at once"));
    }
    let (stream, (open, gate)) = (context.device.stream()?, mpsc::channel::<()>());
    let mut buffer = stream.upload(&[1u32; 4])?;
    stream.event()?.wait()?;
    stream.call(move || _ = gate.recv_timeout(Duration::from_secs(20)))?;
    stream.fill(&mut buffer, 2)?;
    let filled = stream.event()?;
    // Marking the stream does not wait for it either.
    (0..100).try_for_each(|_| stream.event().map(drop))?;
    std::thread::sleep(Duration::from_millis(50));
    ensure!(
        !filled.is_complete()? && !stream.is_idle()?,
        "work overtook a closure"
    );
    drop(open);
    same(&stream.download(&buffer)?, &[2; 4])
}

pub(super) fn a_panic_is_contained(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut buffer = stream.zeros::<u8>(2)?;
    stream.call(|| std::panic::resume_unwind(Box::new("on purpose")))?;
    stream.fill(&mut buffer, 3)?;
    ensure!(matches!(
        refused(stream.wait(), &["on purpose"])?,
        Error::Panic { .. }
    ));
    same(&stream.download(&buffer)?, &[3, 3])
}

/// Each of these would wait for the closure itself, and so for ever.
pub(super) fn cannot_wait(context: &Context) -> Result<()> {
    let (stream, (send, seen)) = (Arc::new(context.device.stream()?), mpsc::channel());
    let (own, other, mut mapped) = (
        stream.clone(),
        context.device.stream()?,
        context.device.mapped::<u8>(4)?,
    );
    stream.fill(&mut mapped, 1)?;
    stream.call(move || {
        own.set_name("inside");
        let outcomes = [
            own.wait(),
            own.zeros::<u8>(1).map(drop),
            other.fill(&mut mapped, 2),
            own.device().wait(),
        ];
        _ = send.send(outcomes);
    })?;
    drop(stream);
    seen.recv_timeout(Duration::from_secs(20))?
        .into_iter()
        .try_for_each(|outcome| refused(outcome, &["closure"]).map(drop))
}
