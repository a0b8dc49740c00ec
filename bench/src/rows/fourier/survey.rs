//! Thirty transforms of shapes that are drawn from a seed, and that nobody has tuned for.

use std::ops::RangeInclusive;

use anyhow::Result;
use fastrand::Rng;
use gpu_hl::prelude::*;
use gpu_hl::tensor::{next_fast_len, next_fast_real_len};

use super::peer::Peer;
use super::problem::{Kind, Problem};
use crate::Args;
use crate::rows::Setup;
use crate::survey::{self, Measurement, Surveyed};
use crate::timing::Work;

const KINDS: [Kind; 3] = [Kind::Complex, Kind::Real, Kind::RealInverse];

pub(crate) fn run(args: &Args, seed: u64) -> Result<()> {
    survey::run(args, problems(seed, args.small))
}

impl Surveyed for Problem {
    const TITLES: [&str; 3] = ["Transform", "Kernels", "cuFFT"];

    type Input = AnyTensor;

    fn prepare(&self, setup: &Setup) -> Result<AnyTensor> {
        let input = self.input(&setup.stream)?;
        self.solve(&input).evaluate()?;
        Ok(input)
    }

    fn measure(&self, setup: &Setup, input: &AnyTensor) -> Result<Measurement> {
        let kernels = self.solve(input).plan()?.kernels().len();
        let peer = Peer::new(setup, self, input)?;
        let difference = peer.check(&self.solve(input))?;
        let ours = Work::on(&setup.stream, || self.solve(input).evaluate());
        Ok(Measurement {
            detail: kernels.to_string(),
            times: peer.compare(ours.briefly())?,
            difference,
        })
    }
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
    let is_prime =
        |number: &usize| (2..=number.isqrt()).all(|factor| !number.is_multiple_of(factor));
    (least..).find(is_prime).expect("primes have no end")
}
