//! How soon a new process has a snippet ready to launch, with the disk cache and without.
//!
//! The clock starts with the device open, which loads the driver and NVRTC, and with the arrays on
//! it. It covers parsing the snippet, building, checking and printing its kernel, compiling that or
//! reading it from the cache, and loading it into the driver. The first launch is timed apart, and
//! its result is checked. The drivers' own caches are off on both sides; the entry is in the
//! operating system's file cache.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{Backend, cache};

use super::{Row, Setup};
use crate::data::{check, random};
use crate::timing::{SAMPLES, Times, median_ms};

pub(super) const ROWS: &[Row] = &[Row {
    name: "runtime-warm-start",
    device: "cuda",
    run: warm_start,
}];

/// What one process measured.
struct Sample {
    ready: Duration,
    /// From the same start, until the first result is on the host.
    done: Duration,
    hits: u64,
}

fn warm_start(setup: &Setup) -> Result<Times> {
    let device = setup.stream.device().info();
    let folder = tempfile::tempdir()?;
    let start = |cache| sample(&device.selector, folder.path(), cache);
    start("on")?;
    let mut warm = Vec::new();
    let mut cold = Vec::new();
    for _ in 0..if setup.small { 3 } else { SAMPLES } {
        warm.push(start("on")?);
        cold.push(start("off")?);
    }
    let expected = u64::from(device.backend != Backend::Host);
    ensure!(
        warm.iter().all(|sample| sample.hits == expected),
        "a warm start missed the cache"
    );
    ensure!(
        cold.iter().all(|sample| sample.hits == 0),
        "a cold start used the cache"
    );
    let medians = |time: fn(&Sample) -> Duration| {
        [&warm, &cold].map(|all| median_ms(all.iter().map(time).collect()))
    };
    let [ours_ms, peer_ms] = medians(|sample| sample.ready);
    let [warm_ms, cold_ms] = medians(|sample| sample.done);
    eprintln!("runtime-warm-start: to the first result, {warm_ms:.4} ms against {cold_ms:.4} ms");
    Ok(Times {
        ours_ms,
        peer_ms: Some(peer_ms),
    })
}

fn sample(selector: &str, folder: &Path, cache: &str) -> Result<Sample> {
    let [ready, done, hits] = serde_json::from_str(&in_new_process(
        &["--first-snippet", selector],
        folder,
        cache,
    )?)?;
    Ok(Sample {
        ready: Duration::from_nanos(ready),
        done: Duration::from_nanos(done),
        hits,
    })
}

/// The last line that this program prints, with its cache in `folder` and `on` or `off`, and the
/// drivers' caches off.
pub(crate) fn in_new_process(args: &[&str], folder: &Path, cache: &str) -> Result<String> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(args)
        .env("GPU_HL_CACHE_DIR", folder)
        .env("GPU_HL_CACHE", cache);
    command
        .env_remove("GPU_HL_CACHE_LIMIT")
        .envs([("CUDA_CACHE_DISABLE", "1"), ("POCL_KERNEL_CACHE", "0")]);
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout)
        .lines()
        .last()
        .context("it printed nothing")?
        .into())
}

/// The `main` of a sample's process.
pub(crate) fn first_snippet(selector: &str) -> Result<()> {
    const LEN: usize = 1024;
    let stream = Device::open(selector)?.stream()?;
    let [a, b] = [1, 2].map(|seed| random(LEN, seed, |rng| rng.f32()));
    let device_a = stream.upload(&a)?;
    let device_b = stream.upload(&b)?;
    let mut c = stream.zeros::<f32>(LEN)?;
    stream.wait()?;

    let start = Instant::now();
    let snippet = Snippet::binary("c[idx] = 2 * a[idx] + b[idx];")?;
    snippet
        .call()
        .with("a", &device_a)
        .with("b", &device_b)
        .with("c", &mut c)
        .compile(&stream)?;
    let ready = start.elapsed();
    let stats = cache::stats();
    snippet.run_into(&stream, &device_a, &device_b, &mut c)?;
    let found = stream.download(&c)?;
    let done = start.elapsed();

    ensure!(
        cache::stats() == stats,
        "the snippet was not ready: its launch went to the cache"
    );
    check(&found, LEN, |i| 2.0 * a[i] + b[i])?;
    println!(
        "[{}, {}, {}]",
        ready.as_nanos(),
        done.as_nanos(),
        stats.hits
    );
    Ok(())
}
