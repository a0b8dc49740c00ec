//! A process's first call, and its end.

use anyhow::{Context as _, Result, ensure};

use super::threads::{adder, elsewhere, lanes, together};
use crate::groups::ir::kit::same;
use crate::harness::{Context, Selector, child};

/// Tells [`leave_work_behind`] how to end.
const ENDING: &str = "GPU_HL_TEST_ENDING";

pub(super) fn many_first_calls(context: &Context) -> Result<()> {
    (0..if context.full { 10 } else { 2 })
        .try_for_each(|_| child(context, "devices::race_to_open").run().map(drop))
}

pub(super) fn race_to_open(selector: &Selector) -> Result<()> {
    let devices = together(8, |n| {
        let device = selector.open()?;
        let stream = device.stream()?;
        let mut y = stream.zeros::<u32>(32)?;
        adder(&device)?.launch(
            &stream,
            lanes(32),
            (&stream.upload(&[1u32; 32])?, n, &mut y),
        )?;
        same(&stream.download(&y)?, &[n + 1; 32])?;
        Ok(device)
    })?;
    ensure!(
        selector.host_options().is_some() || devices.iter().all(|device| *device == devices[0]),
        "it opened twice"
    );
    Ok(())
}

pub(super) fn exit_with_work_in_flight(context: &Context) -> Result<()> {
    for round in 0..if context.full { 10 } else { 1 } {
        for ending in ["drop", "forget", "exit", "forget on another thread"] {
            // With its cache off, PoCL is still compiling when the process ends.
            let process = child(context, "devices::leave_work_behind")
                .env("POCL_KERNEL_CACHE", ["0", "1"][round % 2]);
            let output = process.env(ENDING, ending).run().context(ending)?;
            ensure!(output.contains("launched"), "{ending}: it ended too soon");
        }
    }
    Ok(())
}

pub(super) fn leave_work_behind(selector: &Selector) -> Result<()> {
    let launch = || {
        let device = selector.open()?;
        let len = if device.info().kind == gpu_hl::DeviceKind::Simulator {
            1 << 6
        } else {
            1 << 21
        };
        let (stream, program) = (device.stream()?, adder(&device)?);
        let (x, mut y) = (stream.zeros::<u32>(len)?, stream.zeros::<u32>(len)?);
        (0..20u32).try_for_each(|n| program.launch(&stream, lanes(len), (&x, n, &mut y)))?;
        let event = stream.event()?;
        println!("launched");
        Ok((program, x, y, event, stream))
    };
    match &*std::env::var(ENDING)? {
        "drop" => drop(launch()?),
        "forget" => std::mem::forget(launch()?),
        "exit" => {
            let _alive = launch()?;
            std::process::exit(0)
        }
        _ => std::mem::forget(elsewhere(launch)?),
    }
    Ok(())
}
