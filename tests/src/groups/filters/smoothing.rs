//! Gaussian and uniform filters, and shifts, against convolutions with their weights.

use std::f64::consts::TAU;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::filters::{Boundary, Gaussian};
use ndarray::{ArrayD, IxDyn, array};

use super::kit::{Kit, near};
use super::reference::{BOUNDARIES, Edges, Values, convolve};
use crate::harness::{Context, refused, same};

pub(super) fn gaussian(context: &Context) -> Result<()> {
    let mut kit = Kit::new(&context.device)?;
    let values = kit.values(&[7, 33, 2], DType::F32);
    let mut bell = ArrayD::from_shape_fn(IxDyn(&[5, 5, 1]), |at| {
        let [y, x] = [at[0] as f64 - 2.0, at[1] as f64 - 2.0];
        Complex::from((-y * y / 0.5 - x * x / 0.72).exp())
    });
    bell /= bell.sum();
    let found = kit
        .tensor(&values, DType::F32)?
        .gaussian_filter([0.5, 0.6, 0.0]);
    let expected = convolve(&values, &bell, Edges::Boundary(Boundary::Reflect), false);
    near(&found, &expected, 1e-5)
}

/// The longer boxes are added up from running sums, where a NaN must not spread either.
pub(super) fn boxes(context: &Context) -> Result<()> {
    let mut kit = Kit::new(&context.device)?;
    let mut values = kit.values(&[300, 2], DType::F32);
    values[[20, 1]].re = f64::NAN;
    let x = kit.tensor(&values, DType::F32)?;
    let trials = [4, 150, 257, 300, 701, 260].into_iter().zip(BOUNDARIES);
    for (size, boundary) in trials {
        let weights = Values::from_elem(IxDyn(&[size, 1]), (1.0 / size as f64).into());
        let expected = convolve(&values, &weights, Edges::Boundary(boundary), true);
        near(&x.uniform_filter([size, 1], boundary), &expected, 1e-5)
            .with_context(|| format!("a box of {size} with {boundary:?}"))?;
    }
    Ok(())
}

/// No memory could hold a row that is padded for the last of these.
pub(super) fn boxes_longer_than_their_axis(context: &Context) -> Result<()> {
    let mut kit = Kit::new(&context.device)?;
    let values = kit.values(&[1, 5], DType::F32);
    let x = kit.tensor(&values, DType::F32)?;
    let threes = Values::from_elem(IxDyn(&[1, 5]), 3.0.into());
    for boundary in BOUNDARIES {
        for sizes in [[300, 1], [1, 301], [1, 304]] {
            let weight = 1.0 / (sizes[0] * sizes[1]) as f64;
            let weights = Values::from_elem(IxDyn(&sizes), weight.into());
            let expected = convolve(&values, &weights, Edges::Boundary(boundary), true);
            near(&x.uniform_filter(sizes, boundary), &expected, 1e-5)
                .with_context(|| format!("a box of {sizes:?} with {boundary:?}"))?;
        }
        if boundary != Boundary::Constant(0.0) {
            let flat = kit.tensor(&threes, DType::F32)?;
            near(&flat.uniform_filter(1u64 << 50, boundary), &threes, 1e-5)?;
        }
    }
    Ok(())
}

pub(super) fn linear_shifts(context: &Context) -> Result<()> {
    let mut kit = Kit::new(&context.device)?;
    let values = kit.values(&[2, 3], DType::F32);
    let x = kit.tensor(&values, DType::F32)?;
    let weights = array![[0.0, 0.0, 0.0, 0.75, 0.25]]
        .mapv(Complex::from)
        .into_dyn();
    for boundary in BOUNDARIES {
        let edges = Edges::Boundary(boundary);
        near(
            &x.shift([0.0, 1.25], boundary),
            &convolve(&values, &weights, edges, false),
            0.0,
        )?;
        near(
            &x.shift([0.0, -1.25], boundary),
            &convolve(&values, &weights, edges, true),
            0.0,
        )?;
    }

    let x = Tensor::from_slice(&kit.stream, &[1.0f32, 2.0, f32::INFINITY]);
    same(
        &x.shift([-1.0], Boundary::Wrap).to_vec()?,
        &[2.0, f32::INFINITY, 1.0],
    )?;
    same(&x.shift([1e300], Boundary::Nearest).to_vec()?, &[1.0; 3])?;
    same(
        &x.shift([-1e300], Boundary::Constant(7.0)).to_vec()?,
        &[7.0; 3],
    )
}

pub(super) fn a_wave_is_shifted_without_loss(context: &Context) -> Result<()> {
    let kit = Kit::new(&context.device)?;
    // Down the rows it has the highest frequency that they can hold.
    let wave = |[down, across]: [f64; 2]| {
        ArrayD::from_shape_fn(IxDyn(&[4, 9]), |at| {
            let [y, x] = [at[0] as f64 - down, at[1] as f64 - across];
            Complex::from((TAU * y / 2.0).cos() * (TAU * 4.0 * x / 9.0).sin())
        })
    };
    let x = kit.tensor(&wave([0.0; 2]), DType::F32)?;
    for shifts in [[0.3, -1000.6], [0.0, 0.5], [1.0, -2.0]] {
        near(&x.shift_by_fft(shifts), &wave(shifts), 1e-5)?;
    }
    Ok(())
}

pub(super) fn mistakes(context: &Context) -> Result<()> {
    let x = Tensor::<f32>::ones(&context.device.stream()?, [4, 5]);
    let wrap = Boundary::Wrap;
    let results = [
        (x.gaussian_filter([1.0; 3]), "one for each axis"),
        (x.gaussian_filter(-1.0), "negative"),
        (x.gaussian_filter(f64::NAN), "negative"),
        (x.gaussian_filter(1e12), "at most"),
        (
            x.gaussian_filter(Gaussian::new(1.0).truncate(-1.0)),
            "negative",
        ),
        (
            x.gaussian_filter(Gaussian::new(1.0).order(-1)),
            "orders 0 to",
        ),
        (
            x.gaussian_filter(Gaussian::new(1.0).order([0; 3])),
            "one for each axis",
        ),
        (x.uniform_filter(0, wrap), "1 or more"),
        (x.uniform_filter([3; 3], wrap), "one for each axis"),
        (x.shift([f64::INFINITY], wrap), "finite"),
        (x.shift([0.5; 3], wrap), "one for each axis"),
        (x.shift_by_fft([f64::NAN]), "finite"),
    ];
    for (result, words) in results {
        refused(result.to_vec(), &[words, file!()])?;
    }
    ensure!(x.gaussian_filter(0.0).to_vec()? == [1.0; 20]);
    Ok(())
}
