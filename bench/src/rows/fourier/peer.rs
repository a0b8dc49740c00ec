//! What a transform is checked and timed against: cuFFT, or on tiny inputs its definition.

use std::f64::consts::TAU;

use anyhow::Result;
use gpu_hl::prelude::*;

use super::cufft::Cufft;
use super::problem::{Kind, Problem};
use crate::data::check_norm;
use crate::rows::{Setup, Skip};
use crate::timing::{self, Times, Work};

pub(super) struct Peer {
    cufft: Option<Cufft>,
    expected: AnyTensor,
    /// The relative error that the two sides may have between them.
    tolerance: f64,
}

impl Peer {
    pub(super) fn new(setup: &Setup, problem: &Problem, input: &AnyTensor) -> Result<Self> {
        let cufft = match Cufft::new(setup, problem, input) {
            Err(error) if setup.small && error.is::<Skip>() => None,
            cufft => Some(cufft?),
        };
        let mut expected = match &cufft {
            Some(cufft) => cufft.result()?,
            None => by_definition(problem, input),
        };
        if problem.kind == Kind::RealInverse {
            // Neither of them normalises.
            expected /= problem.lengths().iter().product::<usize>();
        }
        Ok(Self {
            cufft,
            expected,
            tolerance: if problem.is_double { 1e-12 } else { 1e-5 },
        })
    }

    /// Fails unless `ours` is near the peer's result, and gives the relative difference.
    pub(super) fn check(&self, ours: &AnyTensor) -> Result<f64> {
        check_norm(ours, &self.expected, self.tolerance)
    }

    /// The times of `ours` and of cuFFT, which may overwrite its result.
    pub(super) fn compare(self, ours: Work<'_>) -> Result<Times> {
        timing::compare_if_any(ours, self.cufft.as_ref().map(Cufft::work))
    }
}

/// The transform as a product with a matrix along each axis, in quadratic time.
fn by_definition(problem: &Problem, input: &AnyTensor) -> AnyTensor {
    let is_inverse = problem.kind == Kind::RealInverse;
    let turn = if is_inverse { TAU } else { -TAU };
    let mut x = input.cast::<Complex<f64>>();
    for axis in problem.axes.clone() {
        let len = problem.shape[axis];
        let rows = x.shape()[axis];
        let columns = problem.output_shape()[axis];
        let entry = |index: usize| {
            let row = index / columns;
            // In half a spectrum, most elements also stand for their conjugates.
            let is_doubled = rows < len && !(2 * row).is_multiple_of(len);
            let weight = if is_doubled { 2.0 } else { 1.0 };
            let angle = turn * (row * (index % columns) % len) as f64 / len as f64;
            Complex::from_polar(weight, angle)
        };
        let matrix = Tensor::from_vec(x.stream(), (0..rows * columns).map(entry).collect());
        let product = x.tensordot(matrix.reshape([rows, columns]), axis, 0);
        x = product.moveaxis(-1, axis);
    }
    x.cast_to(problem.output_type())
}
