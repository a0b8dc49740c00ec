//! A mistake comes out at the first read, and names the operation, the shapes and the user's line.

use anyhow::Result;
use gpu_hl::prelude::*;
use gpu_hl::tensor;

use crate::harness::{Context, refused, same};

/// Requires that reading a tensor fails with these words, and with the place of this call.
macro_rules! names {
    ($tensor:expr, $($word:literal),+) => {
        refused($tensor.evaluate(), &[&format!("{}:{}:", file!(), line!()), $($word),+])?
    };
}

pub(super) fn name_their_place(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::<f32>::zeros(&stream, [2, 3]);
    let y = Tensor::<f32>::zeros(&stream, [4, 5]);
    let elsewhere = Tensor::<f32>::zeros(&context.device.stream()?, [2, 3]);

    names!(&x + &y, "`+`", "[2, 3]", "[4, 5]");
    names!(x.maximum(&y), "`maximum`", "[2, 3]", "[4, 5]");
    names!(x.lt(&y), "`lt`", "[2, 3]", "[4, 5]");
    names!(x.gt(0).select(&y, 1.0), "`select`", "[2, 3]", "[4, 5]");
    names!(x.matmul(&y), "`matmul`", "[2, 3]", "[4, 5]");
    names!(x.reshape([4, 5]), "`reshape`", "[2, 3]", "[4, 5]");
    names!(x.broadcast_to([4, 5]), "[2, 3]", "[4, 5]");
    names!(Tensor::concat(&[&x, &y], 0), "[2, 3]", "[4, 5]");
    names!(x.sum(2), "`sum`", "[2, 3]", "axis 2");
    names!(x.mean([1, -1]), "`mean`", "[2, 3]", "twice");
    names!(x.at(2), "`at`", "[2, 3]");
    names!(x.at(s![..0]).max(0), "`max`", "[0, 3]");
    names!(x.cast::<u8>() + 256, "256", "uint8");
    names!(&x * &elsewhere, "`*`", "different streams");
    names!(x.broadcast_to([1i64 << 60, 2, 3]), "too many");
    names!(x.reshape([[6].as_slice(), &[1; 16]].concat()), "17 axes");
    Ok(())
}

pub(super) fn travel_to_the_first_read(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::from_slice(&stream, &[1.0f32, 2.0, 3.0]);
    let (mistake, line) = (&x + x.at(s![1..]), line!());
    let words = [&format!("{}:{line}:", file!()), "[3]", "[2]"];

    let later = (2.0 * mistake.exp().reshape([-1, 1]) - &x).sum(0);
    refused(later.to_vec(), &words)?;
    refused(later.item(), &words)?;
    refused(later.plan(), &words)?;
    refused(tensor::evaluate(&[&x, &later]), &words)?;
    let mut assigned = x.clone();
    assigned.set(s![..], &mistake);
    refused(assigned.to_vec(), &words)?;
    same(&x.to_vec()?, &[1.0, 2.0, 3.0])
}

/// A fault is found on the device, and belongs only to what is computed from it.
pub(super) fn faults_spoil_only_their_own(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = Tensor::from_slice(&stream, &[6, 0, 2]) + 0;
    let sound = &x + 1;
    let guarded = x.at(s![..;2]) / x.at(s![..;2]);
    let (quotient, line) = (x.ones_like() / &x, line!());
    drop(x);

    same(&sound.to_vec()?, &[7, 1, 3])?;
    refused(quotient.to_vec(), &["zero", &format!("mistakes.rs:{line}")])?;
    refused((quotient + 1).to_vec(), &["zero"])?;
    same(&guarded.to_vec()?, &[1, 1])?;

    let (taken, line) = (sound.at(&sound), line!());
    refused(taken.to_vec(), &[&format!("mistakes.rs:{line}")])?;
    same(&sound.to_vec()?, &[7, 1, 3])
}
