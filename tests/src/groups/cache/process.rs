//! The child process, which takes a list of steps and prints what the cache did.
//!
//! | Step | Does |
//! |---|---|
//! | A number | Compiles and checks a kernel that adds it. All these kernels have one name. |
//! | `renamed`, `fast`, `grouped` | The same for 1, with that one difference |
//! | `snippet` | Runs a snippet for two element types |
//! | `on=SELECTOR`, `sm=CAPABILITY` | Changes to another device, or to the host with NVRTC for that architecture |
//! | `off`, `clear` | Turns the cache off, or clears it |

use anyhow::{Result, ensure};
use gpu_hl::ir::{BinaryOp, Scalar};
use gpu_hl::prelude::*;
use gpu_hl::{HostOptions, cache};

use crate::groups::ir::kit::{Shorthand, compile};
use crate::harness::{Selector, refused, same};

/// The variable with the steps, which spaces separate.
pub(super) const STEPS: &str = "GPU_HL_TEST_STEPS";

/// Begins the line with the statistics.
pub(super) const STATS: &str = "statistics:";

pub(super) fn run_steps(selector: &Selector) -> Result<()> {
    let mut device = selector.open()?;
    for step in std::env::var(STEPS)?.split_whitespace() {
        match step.split_once('=').unwrap_or((step, "")) {
            ("on", selector) => device = Device::open(selector)?,
            ("sm", capability) => {
                device = Device::host(HostOptions::default().compile_for_cuda(capability.parse()?))?
            }
            ("snippet", _) => snippet(&device.stream()?)?,
            ("clear", _) => clear()?,
            ("off", _) => {
                let mut settings = cache::settings();
                settings.enabled = false;
                cache::configure(settings);
            }
            _ => adder(&device.stream()?, step)?,
        }
    }
    let cache::Stats {
        hits,
        misses,
        rejected,
        unsaved,
        ..
    } = cache::stats();
    println!("{STATS} {hits} {misses} {rejected} {unsaved}");
    Ok(())
}

fn clear() -> Result<()> {
    let before = cache::usage()?;
    ensure!(
        before.entries > 0
            && cache::clear()? == before
            && cache::usage()? == cache::Usage::default()
    );
    Ok(())
}

/// Wherever its binary came from, a kernel computes the same, refuses the same arguments and
/// reports the same faults.
fn adder(stream: &Stream, step: &str) -> Result<()> {
    let (amount, name) = (
        step.parse().unwrap_or(1u32),
        if step == "renamed" { "other" } else { "adder" },
    );
    let program = compile(stream.device(), name, |b| {
        b.fast_math(step == "fast");
        if step == "grouped" {
            b.group_size([4, 1, 1]);
        }
        let (scale, x, y) = (
            b.param("scale", Scalar::F32),
            b.buffer("x", Scalar::U32),
            b.buffer_mut("y", Scalar::U32),
        );
        let (i, scale) = (b.id(), b.cast(scale, Scalar::U32));
        let value = b.load(x, i);
        let scaled = b.mul(value, scale);
        let sum = b.with(BinaryOp::Add, scaled, amount);
        b.store(y, i, sum);
    })?;
    let (x, mut y) = (stream.upload(&[0u32, 1, 2, 3])?, stream.zeros::<u32>(4)?);
    let config = LaunchConfig::grid(1).group(4);
    program.launch(stream, config, (2.0f32, &x, &mut y))?;
    same(
        &stream.download(&y)?,
        &[0, 2, 4, 6].map(|scaled| scaled + amount),
    )?;
    refused(
        program.launch(stream, config, (2.0f64, &x, &mut y)),
        &["`scale`", "f64"],
    )?;
    refused(
        program.launch(stream, config, (2.0f32, 7u64, &mut y)),
        &["`x`", "u64"],
    )?;

    program.launch(stream, config, (2.0f32, x.slice(..3)?, &mut y))?;
    refused(stream.wait(), &[name, "`x`", "index 3"]).map(drop)
}

fn snippet(stream: &Stream) -> Result<()> {
    let third = Snippet::unary("c[idx] = a[idx] / 3;")?;
    let (floats, integers) = (
        stream.upload(&[1.0f32, 5.0, 7.0])?,
        stream.upload(&[1, 5, 7])?,
    );
    let count = || cache::stats().hits + cache::stats().misses;
    let (before, mut c) = (count(), stream.upload(&[9.0f32; 3])?);
    third
        .call()
        .with("a", &floats)
        .with("c", &mut c)
        .compile(stream)?;
    same(&stream.download(&c)?, &[9.0; 3])?;
    let compiled = count();
    third.run_into(stream, &floats, &mut c)?;
    ensure!(
        count() == compiled && compiled <= before + 1,
        "the run compiled again"
    );
    if stream.device().info().exact_floats {
        same(&stream.download(&c)?, &[1.0 / 3.0, 5.0 / 3.0, 7.0 / 3.0])?;
    }
    same(
        &stream.download(&third.run(stream, &integers)?)?,
        &[0, 1, 2],
    )
}
