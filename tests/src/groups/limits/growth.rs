//! Ten times the kernel costs ten times as much to compile. The measures are counts, which no load
//! on the machine changes.

use std::ops::RangeInclusive;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context as _, Result, ensure};
use gpu_hl::{Device, HostOptions};

use super::shapes::SHAPES;
use crate::harness::{Context, Selector, child, emulator, heap, skip};

/// The variable that gives the child a shape's position and its size.
const SHAPE: &str = "GPU_HL_TEST_SHAPE";
const SIZES: [u32; 2] = [200, 2000];

/// Lists grow by doubling, so what they take in all is known to a factor of two. A square would
/// give 100.
const MOST_BYTES_RATIO: f64 = 16.0;
const MOST_INSTRUCTIONS_RATIO: f64 = 11.5;

/// A shape that grows by less has been optimised away, and tests nothing.
const LEAST_RATIO: f64 = 5.0;

/// `cost` is given a shape's position and a size.
fn compare(
    allowed: RangeInclusive<f64>,
    mut cost: impl FnMut(usize, u32) -> Result<u64>,
) -> Result<()> {
    let mut steep = Vec::new();
    for (position, (name, _)) in SHAPES.iter().enumerate() {
        let (small, large) = (
            cost(position, SIZES[0]).context(*name)?,
            cost(position, SIZES[1]).context(*name)?,
        );
        let ratio = large as f64 / small as f64;
        println!("{name}: {small}, then {ratio:.1} times that");

        steep.extend((!allowed.contains(&ratio)).then(|| format!("{name} by {ratio:.1}")));
    }
    ensure!(
        steep.is_empty(),
        "at ten times the size, these grew: {}",
        steep.join(", ")
    );
    Ok(())
}

pub(super) fn in_bytes(context: &Context) -> Result<()> {
    child(context, "limits::compile_all_shapes").run().map(drop)
}

pub(super) fn compile_all_shapes(selector: &Selector) -> Result<()> {
    let bytes = |device: &Device, position: usize, size| {
        let before = heap::taken();
        SHAPES[position].1.compile(device, size)?;
        Ok(heap::taken() - before)
    };
    let interpreter = Device::host(HostOptions::default().interpret())?;
    compare(LEAST_RATIO..=MOST_BYTES_RATIO, |position, size| {
        bytes(&interpreter, position, size)
    })?;

    // The same shapes in native code. A larger kernel gets narrower gangs, so it may grow by less.
    let native = selector.open()?;
    compare(1.0..=MOST_BYTES_RATIO, |position, size| {
        bytes(&native, position, size)
    })
}

pub(super) fn in_instructions(_: &Context) -> Result<()> {
    if emulator().is_some() {
        return Err(skip("valgrind cannot count under an emulator"));
    }
    Command::new("valgrind")
        .arg("--version")
        .output()
        .map_err(|_| skip("it needs valgrind"))?;
    let folder = tempfile::tempdir()?;
    let counts = folder.path().join("counts");
    let instructions = |position: usize, size: u32| -> Result<u64> {
        let mut command = Command::new("valgrind");
        command.args([
            "--tool=cachegrind",
            "--cache-sim=no",
            &format!("--cachegrind-out-file={}", counts.display()),
        ]);
        command.arg(env::current_exe()?).args([
            "--child",
            "interpreter",
            "limits::compile_one_shape",
        ]);
        let output = command.env(SHAPE, format!("{position} {size}")).output()?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let text = fs::read_to_string(&counts)?;
        Ok(text
            .lines()
            .find_map(|line| line.strip_prefix("summary:"))
            .context("no summary")?
            .trim()
            .parse()?)
    };
    let starting = instructions(0, 0)?;
    compare(LEAST_RATIO..=MOST_INSTRUCTIONS_RATIO, |position, size| {
        Ok(instructions(position, size)? - starting)
    })
}

pub(super) fn compile_one_shape(selector: &Selector) -> Result<()> {
    let (device, shape): (Device, _) = (selector.open()?, env::var(SHAPE)?);
    let (position, size) = shape.split_once(' ').context("expected two numbers")?;
    SHAPES[position.parse::<usize>()?]
        .1
        .compile(&device, size.parse()?)
}
