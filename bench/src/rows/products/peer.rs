//! What a product is checked and timed against: cuBLAS, or on tiny inputs its definition.

use anyhow::Result;
use gpu_hl::prelude::*;

use super::cublas::Cublas;
use super::problem::{Factors, Problem};
use crate::data::product_by_definition;
use crate::rows::{Setup, Skip};
use crate::timing::{self, Times, Work};

pub(super) struct Peer {
    cublas: Option<Cublas>,
    pub expected: AnyTensor,
}

impl Peer {
    pub(super) fn new(setup: &Setup, problem: &Problem, factors: &Factors) -> Result<Self> {
        let cublas = match Cublas::new(setup, problem, factors) {
            Err(error) if setup.small && error.is::<Skip>() => None,
            cublas => Some(cublas?),
        };
        let expected = match &cublas {
            Some(cublas) => cublas.result()?,
            None => {
                let [left, right] = problem.views(factors);
                product_by_definition(&left, &right)
            }
        };
        Ok(Self { cublas, expected })
    }

    /// The times of `ours` and of cuBLAS, which overwrites its result.
    pub(super) fn compare(self, ours: Work<'_>) -> Result<Times> {
        timing::compare_if_any(ours, self.cublas.as_ref().map(Cublas::work))
    }
}
