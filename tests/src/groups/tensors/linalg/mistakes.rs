//! Matrices that do not suit, and calls that are wrong.

use anyhow::{Result, bail, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{Error, FaultKind};

use crate::harness::{Context, refused, same};

/// Identity matrices, of which the one at `index` has `value` at the end of its diagonal.
fn spoilt(stream: &Stream, count: usize, size: usize, index: usize, value: f32) -> Tensor<f32> {
    let mut entries = vec![0.0; count * size * size];
    for matrix in entries.chunks_mut(size * size) {
        matrix
            .iter_mut()
            .step_by(size + 1)
            .for_each(|entry| *entry = 1.0);
    }
    entries[(index + 1) * size * size - 1] = value;
    Tensor::from_vec(stream, entries).reshape([count, size, size])
}

pub(crate) fn faults_name_the_matrix(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let singular = spoilt(&stream, 35, 3, 33, 0.0);
    let sides = Tensor::from_slice(&stream, &[1.0f32; 35 * 9]).reshape([35, 3, 3]);
    let solution = singular.solve(&sides);
    // Nothing has waited for the device, so nothing is known yet.
    solution.evaluate()?;
    let error = refused(solution.to_vec(), &["matrix 33 of the batch is singular"])?;
    let Error::Fault(fault) = error else {
        bail!("it is no fault: {error}");
    };
    ensure!(matches!(fault.kind, FaultKind::Matrix { index: 33, .. }));

    let indefinite = "matrix 33 of the batch is not positive definite";
    refused(singular.cholesky().to_vec(), &[indefinite])?;
    let not_finite = "matrix 34 of the batch has an element that is not finite";
    refused(
        spoilt(&stream, 35, 3, 34, f32::NAN).eigh().1.to_vec(),
        &[not_finite],
    )?;

    let mut determinants = [1.0; 35];
    determinants[33] = 0.0;
    same(&singular.det().to_vec()?, &determinants)
}

pub(crate) fn faults_in_blocks_and_broadcasts(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for size in [6, 66] {
        let singular = spoilt(&stream, 3, size, 1, 0.0);
        let sides = Tensor::<f32>::ones(&stream, [2, 1, size, 1]);
        for result in [
            singular.inv(),
            singular.solve(&sides),
            singular.solve_upper(&sides),
        ] {
            refused(
                (result + 1).to_vec(),
                &["matrix 1 of the batch is singular"],
            )?;
        }
        let (signs, logarithms) = singular.slogdet();
        same(&signs.to_vec()?, &[1.0, 0.0, 1.0])?;
        same(&logarithms.to_vec()?, &[0.0, f32::NEG_INFINITY, 0.0])?;
        for value in [-1.0, f32::NAN] {
            let factors = spoilt(&stream, 3, size, 2, value).cholesky();
            refused(
                factors.to_vec(),
                &["matrix 2 of the batch is not positive definite"],
            )?;
        }
    }
    Ok(())
}

pub(crate) fn nothing_hangs_on_a_nan(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let words = ["matrix 1 of the batch has an element that is not finite"];
    for size in [6, 66] {
        for value in [f32::NAN, f32::INFINITY] {
            let a = spoilt(&stream, 2, size, 1, value);
            refused(a.eigvalsh().to_vec(), &words)?;
            refused(a.svd().0.to_vec(), &words)?;
            refused(
                a.lstsq(Tensor::<f32>::ones(&stream, [size])).to_vec(),
                &words,
            )?;
            let determinants = a.det().to_vec()?;
            ensure!(determinants[0] == 1.0 && !determinants[1].is_finite());
        }
        let a = spoilt(&stream, 2, size, 1, f32::NAN);
        for result in [a.inv(), a.qr().1] {
            same(&result.is_nan().any([1, 2]).to_vec()?, &[false, true])?;
        }
    }
    refused(
        spoilt(&stream, 2, 257, 1, f32::NAN).eigvalsh().to_vec(),
        &words,
    )?;
    Ok(())
}

pub(crate) fn wrong_calls(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let ones = |shape: &[usize]| Tensor::<f32>::ones(&stream, shape);
    let wide = ones(&[2, 3]);
    for result in [
        wide.inv(),
        wide.det(),
        wide.cholesky(),
        wide.eigh().1,
        wide.solve(&wide),
    ] {
        refused(
            result.to_vec(),
            &[file!(), "square matrices, not the shape [2, 3]"],
        )?;
    }
    refused(ones(&[3]).qr().0.to_vec(), &["`qr`", "two axes or more"])?;
    refused(
        wide.lstsq(ones(&[3])).to_vec(),
        &["[2, 3] and [3] do not fit"],
    )?;
    refused(wide.lstsq(1.0).to_vec(), &["[2, 3] and [] do not fit"])?;
    refused(
        ones(&[2, 3, 3]).solve(ones(&[4, 3, 1])).to_vec(),
        &["do not fit"],
    )?;
    refused(
        wide.lstsq_with(ones(&[2]), -1.0).to_vec(),
        &["the cutoff -1"],
    )?;
    refused(
        ones(&[1 << 40, 0]).qr_complete().0.to_vec(),
        &["too many elements"],
    )?;
    let elsewhere = Tensor::<f32>::ones(&context.device.stream()?, [2]);
    refused(
        ones(&[2, 2]).solve_lower(&elsewhere).to_vec(),
        &["different streams"],
    )?;
    ensure!(ones(&[0, 1 << 25, 1 << 25]).svd().0.to_vec()?.is_empty());

    for (subscripts, words) in [
        ("ij", "are for 1 tensors, not for 2"),
        ("i,jk", "`i` do not fit the shape [2, 3]"),
        ("ij,j1", "have a `1`"),
        ("i..,jk", "have a `.`"),
        ("ij,jk", "`j` has the extents 3 and 2"),
        ("ii,jk", "`i` has the extents 2 and 3"),
        ("ij,ij->k", "has `k`, which no operand has"),
        ("ij,ij->ii", "has `i` twice"),
        ("...j,ij->j", "needs a `...`"),
        ("ij,ij->i->j", "have a `-`"),
    ] {
        refused(
            Tensor::einsum(subscripts, &[&wide, &wide]).to_vec(),
            &["`einsum`", words],
        )?;
    }
    refused(
        Tensor::einsum("", &[&wide; 0]).to_vec(),
        &["at least one tensor"],
    )?;
    Ok(())
}
