//! What the properties share: seeding, how many cases to try, shrinking, and moving values to and
//! from a device.

use std::fmt::Debug;

use anyhow::{Result, anyhow};
use gpu_hl::prelude::*;
use gpu_hl::{AnyArray, Backend};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use super::value::{Type, Value};
use crate::harness::Context;

pub(super) fn runner() -> Result<TestRunner> {
    let quiet = Config {
        failure_persistence: None,
        ..Config::default()
    };
    // Each step of shrinking compiles a kernel.
    Ok(TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(crate::harness::seed()?),
        max_shrink_iters: 300,
        ..quiet
    }))
}

/// How many kernels to try, given the number for a device that has to compile them.
pub(super) fn kernels(context: &Context, usual: usize) -> usize {
    let compiles =
        context.device.info().backend != Backend::Host || context.selector.as_str() == "nvrtc";
    usual * if compiles { 1 } else { 5 } * if context.full { 20 } else { 1 }
}

pub(super) fn generate<S: Strategy>(runner: &mut TestRunner, strategy: &S) -> Result<S::Tree> {
    strategy
        .new_tree(runner)
        .map_err(|reason| anyhow!("no case could be generated: {reason}"))
}

/// Tests one case. The error is that of the simplest case found that also fails.
pub(super) fn shrinking<T: ValueTree<Value: Debug>>(
    runner: &mut TestRunner,
    case: T,
    test: impl Fn(T::Value) -> Result<()>,
) -> Result<()> {
    match runner.run_one(case, |case| {
        test(case).map_err(|error| TestCaseError::fail(format!("{error:#}")))
    }) {
        Ok(_) => Ok(()),
        Err(TestError::Fail(reason, _) | TestError::Abort(reason)) => Err(anyhow!("{reason}")),
    }
}

pub(super) fn dtype(ty: Type) -> DType {
    ty.short().parse().expect("gpu-hl knows Rust's names")
}

/// The bytes that count of a `u64` in memory.
fn low_bytes(ty: Type) -> std::ops::Range<usize> {
    let size = ty.bits() as usize / 8;
    if cfg!(target_endian = "little") {
        0..size
    } else {
        8 - size..8
    }
}

pub(super) fn upload(
    stream: &Stream,
    ty: Type,
    values: &[Value],
    shape: &[usize],
    order: Order,
) -> Result<AnyArray> {
    let bytes: Vec<_> = values
        .iter()
        .flat_map(|value| value.to_bits().to_ne_bytes()[low_bytes(ty)].to_vec())
        .collect();
    Ok(AnyArray::new(
        stream.upload(&bytes)?,
        dtype(ty),
        shape,
        order,
    )?)
}

/// The caller has waited, and so knows of any fault.
pub(super) fn download(stream: &Stream, ty: Type, array: &AnyArray) -> Result<Vec<Value>> {
    let decode = |bytes: &[u8]| {
        let mut word = [0; 8];
        word[low_bytes(ty)].copy_from_slice(bytes);
        Value::from_bits(ty, u64::from_ne_bytes(word))
    };
    Ok(stream
        .download_ignoring_faults(&array.bytes())?
        .chunks(low_bytes(ty).len())
        .map(decode)
        .collect())
}
