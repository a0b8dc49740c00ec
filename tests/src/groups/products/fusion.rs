//! Products among other work.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use super::factor::Layout::ByRows;
use super::numbers::{Fill, download};
use super::reference::{Checker, check};
use super::shapes::{sizes, types};
use super::sizes::has_little_time;
use crate::harness::{Context, same};

/// A name, and a program on factors of `[M, K]` and `[K, N]`.
type Program = (&'static str, fn(&AnyTensor, &AnyTensor) -> AnyTensor);

const AFTER: &[Program] = &[
    ("a bias and a crop", |a, b| {
        (a.matmul(b) + b.at(0)).at(s![1.., ..-2])
    }),
    // A 16-bit product must be rounded before it is widened again.
    ("a cast", |a, b| a.matmul(b).cast_to(DType::ComplexF32)),
    ("two products", |a, b| a.matmul(b) - a.flip(0).matmul(b) * 3),
    ("a transpose", |a, b| a.matmul(b).t() * 2),
    ("a sum", |a, b| a.matmul(b).sum(1)),
];

const BEFORE: &[Program] = &[
    ("arithmetic and crops", |a, b| {
        (a * 3 - 1).at(s![1.., 1..]).matmul(b.at(s![..-1]))
    }),
    ("casts", |a, b| {
        let narrowed = a.real().cast_to(DType::F16).cast_to(b.dtype());
        narrowed.matmul(b)
    }),
    ("one factor twice", |a, _| {
        let shifted = a + 1;
        shifted.t().matmul(&shifted)
    }),
    ("an outer product and a roll", |a, b| {
        (a.at(s![.., ..1]) * a.at(0)).matmul(b.roll(3, 0))
    }),
    ("another product", |a, b| a.matmul(b).matmul(b.t())),
];

pub(super) fn work_after(context: &Context) -> Result<()> {
    fusion_changes_nothing(context, AFTER)
}

pub(super) fn work_before(context: &Context) -> Result<()> {
    fusion_changes_nothing(context, BEFORE)
}

/// The factors are whole numbers, so the order of a sum does not matter.
fn fusion_changes_nothing(context: &Context, programs: &[Program]) -> Result<()> {
    let count = if has_little_time(context) {
        1
    } else {
        programs.len()
    };
    let mut fused = Checker::new(context, 0)?;
    let mut unfused = Checker::new(context, 0)?;
    unfused.stream.set_fusion(false)?;
    for dtype in types(context) {
        for &[rows, columns, inner] in sizes(context) {
            for (name, program) in &programs[..count] {
                let run = |checker: &mut Checker| {
                    let a = checker.factor(dtype, &[rows, inner], ByRows, Fill::Whole)?;
                    let b = checker.factor(dtype, &[inner, columns], ByRows, Fill::Whole)?;
                    download(&program(&a.tensor, &b.tensor))
                };
                same(&run(&mut fused)?, &run(&mut unfused)?).map_err(|error| {
                    error.context(format!("{name}, in {dtype}, of {rows} rows"))
                })?;
            }
        }
    }
    Ok(())
}

/// A product of a faulty factor reads as an error, and another product as usual.
pub(super) fn a_fault_passes_through(context: &Context) -> Result<()> {
    let mut checker = Checker::new(context, 0)?;
    let [rows, columns, inner] = sizes(context)[0];
    let left = checker.factor(DType::F32, &[rows, inner], ByRows, Fill::Whole)?;
    let right = checker.factor(DType::F32, &[inner, columns], ByRows, Fill::Whole)?;
    let zeros = Tensor::from_vec(&checker.stream, vec![0i32; rows * inner]);
    let faulty = (1 / zeros).cast_to(DType::F32).reshape([rows, inner]);
    faulty.evaluate()?;

    let spoiled = faulty.matmul(&right.tensor).typed::<f32>()?.to_vec();
    ensure!(
        matches!(spoiled, Err(gpu_hl::Error::Fault(_))),
        "it gave {spoiled:?}"
    );
    let product = left.tensor.matmul(&right.tensor);
    check(&product, &left, &right, Fill::Whole)
}

pub(super) fn mistakes_are_errors(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let other_stream = context.device.stream()?;
    let square = |stream| Tensor::from_vec(stream, vec![1f32; 64 * 64]).reshape([64, 64]);
    let x = square(&stream);
    let far_too_many = [1 << 30, 1, 64, 64];
    let mistakes = [
        (x.matmul(square(&other_stream)), "different streams"),
        (x.matmul(x.at(s![1..])), "do not fit"),
        (
            x.broadcast_to([2, 64, 64])
                .matmul(x.broadcast_to([3, 64, 64])),
            "do not fit",
        ),
        (
            x.broadcast_to(far_too_many)
                .matmul(x.broadcast_to([1 << 30, 64, 64])),
            "too many elements",
        ),
    ];
    for (product, expected) in mistakes {
        let outcome = product.evaluate().map_err(|error| error.to_string());
        let is_named = |text: &String| text.contains("`matmul`") && text.contains(expected);
        ensure!(outcome.as_ref().is_err_and(is_named), "it gave {outcome:?}");
    }
    Ok(())
}
