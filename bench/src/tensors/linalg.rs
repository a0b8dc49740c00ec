//! The `linalg-` rows. Each function makes a batch of matrices, checks the residual of our result,
//! and gives the milliseconds of a call.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::evaluate;

use super::trial::{Trial, stored};

type Matrices = Tensor<f32>;

fn general(trial: &mut Trial) -> Result<Matrices> {
    let shape: [usize; 3] = trial.sizes();
    trial.normal(shape)
}

/// Symmetric, positive definite, and far from singular.
fn positive(trial: &mut Trial) -> Result<Matrices> {
    let x = general(trial)?;
    let size = x.shape()[2];
    stored(x.matmul(transposed(&x)) / size + Tensor::<f32>::eye(&trial.stream, size))
}

fn one_side(trial: &mut Trial) -> Result<Matrices> {
    let [count, rows, _] = trial.sizes();
    trial.normal([count, rows, 1])
}

fn transposed(x: &Matrices) -> Matrices {
    x.permute_dims([0, 2, 1])
}

/// Fails unless each of the `residuals` is small beside the matrix of `scales`.
fn check(residuals: Matrices, scales: &Matrices) -> Result<()> {
    let worst = (residuals.norm([1, 2]) / scales.norm([1, 2]))
        .max(..)
        .item()?;
    ensure!(worst < 1e-4, "the relative residual is {worst}");
    Ok(())
}

pub(super) fn solve(trial: &mut Trial) -> Result<f64> {
    let a = general(trial)?;
    let b = one_side(trial)?;
    let x = a.solve(&b);
    check(a.matmul(&x) - &b, &a.abs().matmul(x.abs()))?;
    trial.time(|| a.solve(&b).evaluate())
}

pub(super) fn inv(trial: &mut Trial) -> Result<f64> {
    let a = general(trial)?;
    let x = a.inv();
    let identity = Tensor::<f32>::eye(&trial.stream, a.shape()[2]);
    check(a.matmul(&x) - identity, &a.abs().matmul(x.abs()))?;
    trial.time(|| a.inv().evaluate())
}

pub(super) fn slogdet(trial: &mut Trial) -> Result<f64> {
    let a = positive(trial)?;
    let expected = a.cholesky().diagonal(0).ln().sum(1) * 2;
    let error = ((a.slogdet().1 - &expected) / (expected + 1))
        .abs()
        .max(..)
        .item()?;
    ensure!(error < 1e-4, "the relative error is {error}");
    trial.time(|| a.slogdet().1.evaluate())
}

pub(super) fn cholesky(trial: &mut Trial) -> Result<f64> {
    let a = positive(trial)?;
    let lower = a.cholesky();
    check(lower.matmul(transposed(&lower)) - &a, &a)?;
    trial.time(|| a.cholesky().evaluate())
}

pub(super) fn qr(trial: &mut Trial) -> Result<f64> {
    let a = general(trial)?;
    let (q, r) = a.qr();
    check(q.matmul(r) - &a, &a)?;
    trial.time(|| {
        let (q, r) = a.qr();
        evaluate(&[&q, &r])
    })
}

pub(super) fn lstsq(trial: &mut Trial) -> Result<f64> {
    let a = general(trial)?;
    let b = one_side(trial)?;
    let gradient = transposed(&a).matmul(a.matmul(a.lstsq(&b)) - &b);
    check(gradient, &transposed(&a).abs().matmul(b.abs()))?;
    trial.time(|| a.lstsq(&b).evaluate())
}

pub(super) fn eigh(trial: &mut Trial) -> Result<f64> {
    let a = positive(trial)?;
    let (values, vectors) = a.eigh();
    let rebuilt = (&vectors * values.at(s![.., NewAxis])).matmul(transposed(&vectors));
    check(rebuilt - &a, &a)?;
    trial.time(|| a.eigh().1.evaluate())
}

pub(super) fn svd(trial: &mut Trial) -> Result<f64> {
    let a = general(trial)?;
    let (u, values, vh) = a.svd();
    check((u * values.at(s![.., NewAxis])).matmul(vh) - &a, &a)?;
    trial.time(|| {
        let (u, values, vh) = a.svd();
        evaluate(&[&u, &values, &vh])
    })
}
