//! How long a new process waits for its first softmax, with every cache off.
//!
//! On both sides, the clock starts with the device open and the random input on it, and stops when
//! the result is there too.

use std::time::Instant;

use anyhow::Result;
use gpu_hl::prelude::*;
use serde_json::Value;

use super::peers::SCRIPT;
use super::trial::Trial;
use super::{SOFTMAX, arrays};
use crate::python::Peer;
use crate::rows::warm_start::in_new_process;

/// There are few samples, because Python takes seconds to start.
const PROCESSES: usize = 3;

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub(super) fn of_ours(trial: &mut Trial) -> Result<f64> {
    let mut args = vec!["--first-softmax", &trial.stream.device().info().selector];
    args.extend(trial.small.then_some("--small"));
    let folder = tempfile::tempdir()?;
    let mut times = Vec::new();
    for _ in 0..PROCESSES {
        times.push(in_new_process(&args, folder.path(), "off")?.parse()?);
    }
    Ok(median(times))
}

pub(super) fn of_peer(name: &'static str, request: &Value) -> Result<f64> {
    let peers = (0..PROCESSES).map(|_| Peer::start(SCRIPT, name));
    let mut peers = peers.collect::<Result<Vec<_>>>()?;
    for peer in &mut peers {
        peer.answer()?;
    }
    let times = peers.iter_mut().map(|peer| peer.time(request));
    Ok(median(times.collect::<Result<_>>()?))
}

/// The `main` of one of our processes.
pub(crate) fn first_softmax(selector: &str, small: bool) -> Result<()> {
    let mut trial = Trial::new(&Device::open(selector)?, &SOFTMAX, small)?;
    let x = trial.normal::<f32>(trial.sizes::<2>())?;
    trial.stream.wait()?;

    let start = Instant::now();
    let result = arrays::softmax_of(&x);
    result.evaluate()?;
    trial.stream.wait()?;
    let time = start.elapsed();

    arrays::check_softmax(&x, &result)?;
    println!("{}", time.as_secs_f64() * 1e3);
    Ok(())
}
