//! How long a new process waits for its first transform, with every cache off.
//!
//! The clock starts with the device open and the random input on it, and stops when the result is
//! there too. The peer is one compile of `c = 2a + b` in the same process, so that the ratio hardly
//! depends on the processor. It should be at least 1 / 15.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gpu_hl::prelude::*;

use super::peer::Peer;
use super::problem::{Kind, Problem};
use crate::rows::warm_start::in_new_process;
use crate::rows::{Row, Setup, rows};
use crate::timing::{Times, median_ms};

pub(in crate::rows) const ROWS: &[Row] = rows![setup:
    "start-fourier-rows" => time(setup, "rows"),
    "start-fourier-prime" => time(setup, "prime"),
    "start-fourier-long" => time(setup, "long"),
    "start-fourier-2d" => time(setup, "2d"),
    "start-fourier-3d-real" => time(setup, "3d-real"),
];

fn problem(name: &str, small: bool) -> Option<Problem> {
    let size = |full: usize| if small { full.isqrt() } else { full };
    Some(match name {
        "rows" => Problem::rows(Kind::Complex, size(1 << 22), size(3000)),
        "prime" => Problem::rows(Kind::Complex, size(1 << 22), size(1709)),
        "long" => Problem::whole(Kind::Complex, &[size(1 << 20)]),
        "2d" => Problem::whole(Kind::Complex, &[1080, 1920].map(size)),
        "3d-real" => Problem::whole(Kind::Real, &[160, 140, 256].map(size)),
        _ => return None,
    })
}

fn time(setup: &Setup, name: &str) -> Result<Times> {
    let selector = &setup.stream.device().info().selector;
    let mut args = vec!["--first-transform", selector, name];
    args.extend(setup.small.then_some("--small"));
    let line = in_new_process(&args, tempfile::tempdir()?.path(), "off")?;
    let [ours_ms, peer_ms] = serde_json::from_str(&line)?;
    Ok(Times {
        ours_ms,
        peer_ms: Some(peer_ms),
    })
}

/// The `main` of that process.
pub(crate) fn first_transform(selector: &str, name: &str, small: bool) -> Result<()> {
    let setup = Setup::new(&Device::open(selector)?, small)?;
    let problem = problem(name, small).context("there is no such transform")?;
    let input = problem.input(&setup.stream)?;
    setup.stream.wait()?;

    let start = Instant::now();
    let result = problem.solve(&input);
    result.evaluate()?;
    setup.stream.wait()?;
    let ours_ms = start.elapsed().as_secs_f64() * 1e3;

    let compiles = (2..5).map(|factor| trivial_compile(&setup.stream, factor));
    let peer_ms = median_ms(compiles.collect::<Result<_>>()?);
    Peer::new(&setup, &problem, &input)?.check(&result)?;
    println!("[{ours_ms}, {peer_ms}]");
    Ok(())
}

/// Each `factor` makes a kernel that the process has not seen.
fn trivial_compile(stream: &Stream, factor: u32) -> Result<Duration> {
    let zeros = stream.zeros::<f32>(1024)?;
    let mut sums = stream.zeros::<f32>(1024)?;
    let snippet = Snippet::binary(&format!("c[idx] = {factor} * a[idx] + b[idx];"))?;
    let start = Instant::now();
    let call = snippet.call().with("a", &zeros).with("b", &zeros);
    call.with("c", &mut sums).compile(stream)?;
    Ok(start.elapsed())
}
