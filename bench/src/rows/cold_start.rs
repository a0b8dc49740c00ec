//! How long a new process waits for its first sort, with the kernel cache off.
//!
//! This row has no peer. `ours_ms` is the wall time of one `stream.sort` of 2^24 `u32` and the wait
//! for it, in one process, with the device open and the keys on it. `peer_ms` is the limit, 2000
//! ms, so a ratio below 1 is a miss.

use std::time::Instant;

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use rayon::prelude::*;

use super::warm_start::in_new_process;
use super::{Row, Setup};
use crate::data::{check, random};
use crate::timing::Times;

pub(super) const ROWS: &[Row] = &[Row {
    name: "start-sort",
    device: "cuda",
    run: cold_start,
}];

const LIMIT_MS: f64 = 2000.0;

fn cold_start(setup: &Setup) -> Result<Times> {
    let mut args = vec!["--first-sort", &setup.stream.device().info().selector];
    args.extend(setup.small.then_some("--small"));
    let line = in_new_process(&args, tempfile::tempdir()?.path(), "off")?;
    Ok(Times {
        ours_ms: line.parse()?,
        peer_ms: Some(LIMIT_MS),
    })
}

/// The `main` of that process.
pub(crate) fn first_sort(selector: &str, small: bool) -> Result<()> {
    let setup = Setup::new(&Device::open(selector)?, small)?;
    let mut keys = random(setup.size(1 << 24), 1, |rng| rng.u32(..));
    let stream = &setup.stream;
    let mut buffer = setup.upload(&keys)?;
    stream.wait()?;

    let start = Instant::now();
    stream.sort(&mut buffer)?;
    stream.wait()?;
    let time = start.elapsed();

    ensure!(gpu_hl::cache::stats().hits == 0, "the sort used the cache");
    keys.par_sort_unstable();
    check(&setup.download(&buffer)?, keys.len(), |i| keys[i])?;
    println!("{}", time.as_secs_f64() * 1e3);
    Ok(())
}
