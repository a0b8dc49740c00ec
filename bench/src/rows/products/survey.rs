//! Thirty products of shapes that are drawn from a seed, and that nobody has tuned for.

use std::ops::RangeInclusive;

use anyhow::Result;
use fastrand::Rng;
use gpu_hl::DType::{self, BF16, ComplexF32, ComplexF64, F16, F32, F64};

use super::peer::Peer;
use super::problem::{Factors, Problem};
use crate::Args;
use crate::rows::Setup;
use crate::survey::{self, Measurement, Surveyed};
use crate::timing::Work;

const RARER_TYPES: [DType; 5] = [F16, F64, ComplexF32, F64, ComplexF64];

pub(crate) fn run(args: &Args, seed: u64) -> Result<()> {
    let mut problems = problems(seed);
    if args.small {
        problems = problems.into_iter().map(Problem::shrunk).collect();
    }
    survey::run(args, problems)
}

impl Surveyed for Problem {
    const TITLES: [&str; 3] = ["Product", "Our TFLOP/s", "cuBLAS"];

    type Input = Factors;

    fn prepare(&self, setup: &Setup) -> Result<Factors> {
        let factors = self.factors(&setup.stream)?;
        // This compiles the kernels of the check too.
        let [first, second] = [(); 2].map(|()| self.solve(&factors));
        self.check(&first, &second)?;
        Ok(factors)
    }

    fn measure(&self, setup: &Setup, factors: &Factors) -> Result<Measurement> {
        let peer = Peer::new(setup, self, factors)?;
        let difference = self.check(&self.solve(factors), &peer.expected)?;
        let ours = Work::on(&setup.stream, || self.solve(factors).evaluate());
        let times = peer.compare(ours.briefly())?;
        let rate = self.operations() as f64 / times.ours_ms / 1e9;
        Ok(Measurement {
            detail: format!("{rate:.1}"),
            times,
            difference,
        })
    }
}

/// Three of each family: in `bf16`, in `f32` and in one of the rarer types.
fn problems(seed: u64) -> Vec<Problem> {
    let mut shapes = Shapes(Rng::with_seed(seed));
    let mut rarer_types = RARER_TYPES.repeat(2);
    shapes.0.shuffle(&mut rarer_types);
    let mut problems = Vec::new();
    for types in [vec![BF16; 10], vec![F32; 10], rarer_types] {
        for ((batch, sizes), dtype) in shapes.one_of_each_family().into_iter().zip(types) {
            problems.push(Problem {
                transposed: [(); 2].map(|()| shapes.0.usize(..3) == 0),
                ..Problem::new(dtype, batch, sizes)
            });
        }
    }
    problems
}

struct Shapes(Rng);

impl Shapes {
    /// For each family, the size of the batch, and M, N and K.
    fn one_of_each_family(&mut self) -> [(usize, [usize; 3]); 10] {
        let large = [(); 3].map(|()| self.size(1024..=4096).next_multiple_of(64));
        let medium = self.usual_sizes([256..=2048, 256..=2048, 256..=2048]);
        let odd = [(); 3].map(|()| self.size(200..=3000) | 1);
        let tall = self.usual_sizes([30_000..=300_000, 16..=256, 16..=256]);
        let flat = self.usual_sizes([2..=64, 1024..=8192, 1024..=8192]);
        let shallow = self.usual_sizes([2048..=6000, 2048..=6000, 8..=64]);
        let deep = self.usual_sizes([8..=128, 8..=128, 30_000..=300_000]);
        let tiny = [(); 3].map(|()| self.size(4..=100));
        let [rows, _, inner] = self.usual_sizes([2048..=12_000, 1..=1, 2048..=12_000]);
        let side = self.size(6..=200);
        let matrix = self.usual_sizes([(); 3].map(|()| side / 2..=side * 2));
        [
            (1, large),
            (1, medium),
            (1, odd),
            (1, tall),
            (1, flat),
            (1, shallow),
            (1, deep),
            (1, tiny),
            (1, [rows, 1, inner]),
            ((1 << 23) / (side * side), matrix),
        ]
    }

    /// Three times in four they are multiples of 8, as a careful user would choose them.
    fn usual_sizes(&mut self, ranges: [RangeInclusive<usize>; 3]) -> [usize; 3] {
        let multiple = if self.0.usize(..4) == 0 { 1 } else { 8 };
        ranges.map(|range| self.size(range).next_multiple_of(multiple))
    }

    /// A size whose logarithm is uniform in `range`.
    fn size(&mut self, range: RangeInclusive<usize>) -> usize {
        let least = *range.start() as f64;
        let most = *range.end() as f64;
        (least * (most / least).powf(self.0.f64())).round() as usize
    }
}
