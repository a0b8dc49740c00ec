//! Turning the checker on.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use crate::harness::{Context, Selector, child};

pub(super) fn racing_program(_: &Selector) -> Result<()> {
    let run = || {
        let device = Device::best()?;
        let stream = device.stream()?;
        let c = Snippet::unary("\nc[0] = a[idx];")?.run(&stream, &stream.upload(&[1u32, 2])?)?;
        stream.download(&c).map(|_| device.info().backend)
    };
    match run() {
        Ok(backend) => println!("ran on {backend}"),
        Err(error) => println!("{error}"),
    }
    Ok(())
}

pub(super) fn the_variable(context: &Context) -> Result<()> {
    for (check, device, wanted) in [
        (
            "1",
            "",
            "a data race on `c[0]`: nothing orders a write by lane 0 of group 0, line 2 and a write by lane 1",
        ),
        ("1", "host", "a data race"),
        ("1", "host:7", "GPU_HL_DEVICE"),
        ("0", "host", "ran on host"),
        ("yes", "", "GPU_HL_CHECK must be 0 or 1, not `yes`"),
    ] {
        let program = child(context, "races::racing_program");
        let output = program
            .env("GPU_HL_CHECK", check)
            .env("GPU_HL_DEVICE", device)
            .run()?;
        ensure!(
            output.contains(wanted),
            "with `{check}` and `{device}`: {output}"
        );
    }
    Ok(())
}
