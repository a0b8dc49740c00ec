//! A table of many problems against one of NVIDIA's libraries.

use std::fmt::Display;
use std::time::Instant;

use anyhow::{Result, ensure};
use gpu_hl::Device;
use rayon::prelude::*;

use crate::Args;
use crate::rows::Setup;
use crate::timing::Times;

/// One line of the table.
pub(crate) trait Surveyed: Display + Sync {
    /// The titles of the first two columns, and the name of the peer.
    const TITLES: [&str; 3];

    type Input: Send;

    /// Makes the input, and solves the problem once, which compiles its kernels.
    fn prepare(&self, setup: &Setup) -> Result<Self::Input>;

    /// Checks our result, and times both sides.
    fn measure(&self, setup: &Setup, input: &Self::Input) -> Result<Measurement>;
}

pub(crate) struct Measurement {
    /// What the second column shows.
    pub detail: String,
    pub times: Times,
    /// The relative difference between the two results.
    pub difference: f64,
}

/// Prints the table, with a line for each problem that the filters leave.
pub(crate) fn run<P: Surveyed>(args: &Args, mut problems: Vec<P>) -> Result<()> {
    let start = Instant::now();
    let device = Device::open(args.device.as_deref().unwrap_or("cuda"))?;
    problems.retain(|problem| args.wants(&problem.to_string()));
    ensure!(!problems.is_empty(), "no shape matches");
    // Compiling takes longer than timing, so all the cores share it.
    let inputs = problems.par_iter().map(|problem| -> Result<_> {
        let setup = Setup::new(&device, args.small)?;
        let input = problem.prepare(&setup)?;
        setup.stream.wait()?;
        Ok((setup, input))
    });
    let inputs: Vec<_> = inputs.collect();

    let [subject, detail, peer] = P::TITLES;
    println!("| {subject} | {detail} | Ours, ms | {peer}'s, ms | Ratio | Difference |");
    println!("|---|---|---|---|---|---|");
    let mut ratios = Vec::new();
    let mut failures = 0;
    for (problem, input) in problems.iter().zip(inputs) {
        match input.and_then(|(setup, input)| problem.measure(&setup, &input)) {
            Ok(measurement) => ratios.extend(report(problem, measurement)),
            Err(error) => {
                eprintln!("{problem}: FAILED: {error:#}");
                failures += 1;
            }
        }
    }
    if let Some(least) = ratios.iter().copied().reduce(f64::min) {
        let logarithms: f64 = ratios.iter().copied().map(f64::ln).sum();
        let mean = (logarithms / ratios.len() as f64).exp();
        println!("\nThe least ratio is {least:.2}, and the geometric mean {mean:.2}.");
    }
    eprintln!("On {device}, in {:.1} s.", start.elapsed().as_secs_f64());
    ensure!(failures == 0, "{failures} shapes failed");
    Ok(())
}

/// Prints one line, and gives its ratio.
fn report(problem: &dyn Display, measurement: Measurement) -> Option<f64> {
    let Measurement {
        detail,
        times: Times { ours_ms, peer_ms },
        difference,
    } = measurement;
    let against_peer = match peer_ms {
        Some(peer_ms) => format!("{peer_ms:.4} | {:.2}", peer_ms / ours_ms),
        None => " | ".into(),
    };
    println!("| {problem} | {detail} | {ours_ms:.4} | {against_peer} | {difference:.1e} |");
    peer_ms.map(|peer_ms| peer_ms / ours_ms)
}
