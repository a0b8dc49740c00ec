//! Thirty transforms of shapes that are drawn from a seed, and that nobody has tuned for.

use std::ops::RangeInclusive;
use std::time::Instant;

use anyhow::{Result, ensure};
use fastrand::Rng;
use gpu_hl::prelude::*;
use gpu_hl::tensor::{next_fast_len, next_fast_real_len};
use rayon::prelude::*;

use super::peer::Peer;
use super::problem::{Kind, Problem};
use crate::Args;
use crate::rows::Setup;
use crate::timing::{Times, Work};

const KINDS: [Kind; 3] = [Kind::Complex, Kind::Real, Kind::RealInverse];

/// Prints a table, with a row for each shape that the filters leave.
pub(crate) fn run(args: &Args, seed: u64) -> Result<()> {
    let start = Instant::now();
    let device = Device::open(args.device.as_deref().unwrap_or("cuda"))?;
    let mut problems = problems(seed, args.small);
    problems.retain(|problem| args.wants(&problem.to_string()));
    ensure!(!problems.is_empty(), "no shape matches");
    // Compiling takes longer than timing, so all the cores share it.
    let inputs = problems
        .par_iter()
        .map(|problem| prepare(&device, problem, args.small));
    let inputs: Vec<_> = inputs.collect();

    println!("| Transform | Kernels | Ours, ms | cuFFT's, ms | Ratio | Difference |");
    println!("|---|---|---|---|---|---|");
    let mut ratios = Vec::new();
    let mut failures = 0;
    for (problem, input) in problems.iter().zip(inputs) {
        match input.and_then(|(setup, input)| report(&setup, problem, &input)) {
            Ok(ratio) => ratios.extend(ratio),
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

/// The input, on a stream of its own that has done the transform once.
fn prepare(device: &Device, problem: &Problem, small: bool) -> Result<(Setup, AnyTensor)> {
    let setup = Setup::new(device, small)?;
    let input = problem.input(&setup.stream)?;
    problem.solve(&input).evaluate()?;
    setup.stream.wait()?;
    Ok((setup, input))
}

/// Prints one row, and gives its ratio.
fn report(setup: &Setup, problem: &Problem, input: &AnyTensor) -> Result<Option<f64>> {
    let kernels = problem.solve(input).plan()?.kernels().len();
    let peer = Peer::new(setup, problem, input)?;
    let difference = peer.check(&problem.solve(input))?;
    let ours = Work::on(&setup.stream, || problem.solve(input).evaluate());
    let Times { ours_ms, peer_ms } = peer.compare(ours.briefly())?;
    let against_peer = match peer_ms {
        Some(peer_ms) => format!("{peer_ms:.4} | {:.2}", peer_ms / ours_ms),
        None => " | ".into(),
    };
    println!("| {problem} | {kernels} | {ours_ms:.4} | {against_peer} | {difference:.1e} |");
    Ok(peer_ms.map(|peer_ms| peer_ms / ours_ms))
}

/// A microscope's small volume in each kind, and three of each family, the third in `f64`.
fn problems(seed: u64, small: bool) -> Vec<Problem> {
    let volume = if small { [10, 14, 16] } else { [160, 140, 16] };
    let mut problems = KINDS.map(|kind| Problem::whole(kind, &volume)).to_vec();
    let mut shapes = Shapes {
        rng: Rng::with_seed(seed),
        items: if small { 1 << 11 } else { 1 << 24 },
    };
    for is_double in [false, false, true] {
        let families = shapes.one_of_each_family();
        problems.extend(families.map(|problem| Problem {
            is_double,
            ..problem
        }));
    }
    problems
}

struct Shapes {
    rng: Rng,
    /// About how many items a problem has at most.
    items: usize,
}

impl Shapes {
    fn one_of_each_family(&mut self) -> [Problem; 9] {
        let items = self.items;
        let rows = |len| Problem::rows(Kind::Complex, items, len);
        let real_kind = KINDS[self.rng.usize(1..3)];
        [
            rows(self.length(2..=64)),
            rows(next_fast_len(self.length(64..=16384))),
            rows(self.length(64..=4096) | 1),
            rows(next_prime(self.length(17..=65536))),
            rows(next_fast_len(self.length(32768..=items / 2))),
            Problem::columns(items, self.usual_length(16..=4096)),
            Problem::rows(real_kind, items, self.usual_length(16..=16384)),
            self.whole(2),
            self.whole(3),
        ]
    }

    fn whole(&mut self, rank: usize) -> Problem {
        let side = (self.items as f64).powf(1.0 / rank as f64) as usize;
        let sides = (0..rank).map(|_| self.usual_length(side / 3..=side * 5 / 4));
        let shape: Vec<_> = sides.collect();
        Problem::whole(KINDS[self.rng.usize(..3)], &shape)
    }

    /// Two in three are lengths that a careful user would pad to.
    fn usual_length(&mut self, range: RangeInclusive<usize>) -> usize {
        let len = self.length(range);
        if self.rng.usize(..3) == 0 {
            len
        } else {
            next_fast_real_len(len)
        }
    }

    /// A length whose logarithm is uniform in `range`, unless the problems are too small for that.
    fn length(&mut self, range: RangeInclusive<usize>) -> usize {
        let most = *range.end().min(&(self.items / 4)) as f64;
        let least = most.min(*range.start() as f64);
        (least * (most / least).powf(self.rng.f64())).round() as usize
    }
}

fn next_prime(least: usize) -> usize {
    let is_prime = |number: &usize| (2..=number.isqrt()).all(|factor| number % factor != 0);
    (least..).find(is_prime).expect("primes have no end")
}
