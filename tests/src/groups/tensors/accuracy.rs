//! Sums keep their digits, however long they are and however far from zero.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{bf16, f16};

use super::dice::Dice;
use crate::harness::{Context, refused, same};

pub(super) fn narrow_types_widen(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let ones = Tensor::from_slice(&stream, &[bf16::ONE; 16_384]);
    same(&ones.sum(..).to_vec()?, &[bf16::from_f32(16_384.0)])?;
    same(
        &ones.reshape([-1, 2]).sum(0).to_vec()?,
        &[bf16::from_f32(8192.0); 2],
    )?;
    // The sum is no `f16`, but the mean is.
    let large = Tensor::from_slice(&stream, &[f16::from_f32(60_000.0); 1000]);
    same(&large.mean(..).to_vec()?, &[f16::from_f32(60_000.0)])?;
    same(
        &Tensor::from_slice(&stream, &[255u8; 1000])
            .sum(..)
            .to_vec()?,
        &[255_000],
    )?;
    same(
        &Tensor::from_slice(&stream, &[true; 1000])
            .sum(..)
            .to_vec()?,
        &[1000],
    )?;
    same(
        &Tensor::from_slice(&stream, &[i32::MIN; 1000])
            .sum(..)
            .to_vec()?,
        &[-1000 << 31],
    )?;

    let extremes = Tensor::from_slice(&stream, &[i64::MAX, 1, -2]);
    same(&extremes.sum(..).to_vec()?, &[i64::MAX - 1])?;
    refused(extremes.at(s![..2]).sum(..).item(), &["i64"]).map(drop)
}

/// Adding one by one in `f32` would be wrong by a part in a thousand here.
pub(super) fn long_sums_along_any_axis(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let len: usize = if context.is_slow() { 1 << 13 } else { 1 << 18 };
    let x = Tensor::from_slice(&stream, &vec![0.1f32; len]);
    let sums = [
        (x.sum(..), len),
        (x.reshape([2, -1]).sum(1), len / 2),
        (x.reshape([-1, 2]).sum(0), len / 2),
        (x.reshape([-1, 32]).sum(0), len / 32),
        (x.reshape([-1, 2, 8]).sum([0, 2]), len / 2),
        (x.vecdot(x.ones_like(), 0), len),
        // The row is used again, so it is not split among groups.
        (
            (x.zeros_like().reshape([2, -1]) + x.reshape([2, -1]).sum(KeepDims(1))).flatten(),
            len / 2,
        ),
    ];
    for (position, (sums, terms)) in sums.into_iter().enumerate() {
        for sum in sums.to_vec()? {
            let error = (f64::from(sum) / (f64::from(0.1f32) * terms as f64) - 1.0).abs();
            let bound = f64::from(terms.ilog2()) * f64::from(f32::EPSILON) / 2.0;
            ensure!(
                error <= bound,
                "sum {position} has a relative error of {error:e}, over {bound:e}"
            );
        }
    }
    Ok(())
}

pub(super) fn variance_far_from_zero(context: &Context) -> Result<()> {
    const ROWS: usize = 1500;

    let stream = context.device.stream()?;
    let mut dice = Dice(1);
    let column: Vec<_> = (0..ROWS)
        .map(|_| 10_000.0 + dice.within(-64..=64) as f64 / 64.0)
        .collect();
    let mean = column.iter().sum::<f64>() / ROWS as f64;
    let variance = column.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / ROWS as f64;

    let elements: Vec<_> = column.iter().flat_map(|&x| [x as f32; 8]).collect();
    let x = Tensor::from_slice(&stream, &elements).reshape([ROWS, 8]);
    let checks = [
        (x.mean(0), mean, 3e-7),
        (x.mean(..), mean, 3e-7),
        (x.var(0), variance, 1e-3),
        (x.var(..), variance, 1e-3),
        (x.t().std(1), variance.sqrt(), 1e-3),
    ];
    for (found, expected, tolerance) in checks {
        for found in found.to_vec()? {
            ensure!(
                (f64::from(found) / expected - 1.0).abs() < tolerance,
                "{found} is not {expected}"
            );
        }
    }
    Ok(())
}

pub(super) fn variance_far_from_zero_in_f64(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::from_slice(&stream, &[1e8 + 1.0, 1e8 + 2.0, 1e8 + 3.0f64]);
    same(
        &[x.mean(..).item()?, x.var(..).item()?],
        &[1e8 + 2.0, 2.0 / 3.0],
    )?;
    let integers = Tensor::from_slice(&stream, &[i64::MAX; 4]);
    same(
        &[integers.mean(..).item()?, integers.var(..).item()?],
        &[i64::MAX as f64, 0.0],
    )
}

/// The rows of a slice do not merge into one, so each adds a small term to a large total.
pub(super) fn variance_of_many_short_rows(context: &Context) -> Result<()> {
    const ROWS: usize = 100_000;

    let stream = context.device.stream()?;
    let items = [0.1f32, -0.1, 0.1, -0.1, 9.0].repeat(ROWS);
    let x = Tensor::from_slice(&stream, &items).reshape([ROWS, 5]);
    let variance = x.at(s![.., ..4]).var(..).item()?;
    let error = (variance / (0.1 * 0.1) - 1.0).abs() / f32::EPSILON;
    ensure!(error <= 8.0, "{variance} is off by {error} epsilons");
    Ok(())
}
