//! Linear algebra. The tables of `numpy` have its broadcasts, its types and its empty matrices.

pub(super) mod mistakes;
pub(super) mod residuals;

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use crate::harness::{Context, same};

/// From left to right, each of these would make a matrix of 2^40 elements.
pub(super) fn einsum_takes_a_cheap_order(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let tall = Tensor::<f32>::ones(&stream, [1 << 20, 2]);
    let long = Tensor::<f32>::ones(&stream, [1 << 20]);
    for (subscripts, operands, expected) in [
        ("ij,kj,k->i", &[&tall, &tall, &long][..], 2f32.powi(21)),
        ("i,j,i,j", &[&long; 4], 2f32.powi(40)),
    ] {
        let result = Tensor::einsum(subscripts, operands);
        ensure!(result.plan()?.bytes_moved() < 1 << 28);
        same(&result.min(..).to_vec()?, &[expected])?;
    }
    Ok(())
}

pub(super) fn a_determinant_does_not_overflow_on_the_way(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let diagonal = [100, 100, -90, -109].map(|exponent| 2f32.powi(exponent));
    let matrix = Tensor::<f32>::eye(&stream, 4) * Tensor::from_slice(&stream, &diagonal);
    same(&matrix.det().to_vec()?, &[2.0])
}
