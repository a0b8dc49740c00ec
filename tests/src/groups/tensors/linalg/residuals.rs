//! The residuals and the orthogonality of each factorisation, against NumPy's on the same input.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{Backend, DType::*, HostOptions};
use serde_json::{Value, json};

use self::Kind::*;
use crate::groups::tensors::numpy::oracle::{self, Oracle};
use crate::harness::Context;

const TYPES: [DType; 4] = [F32, F64, ComplexF32, ComplexF64];
const OF_SQUARES: &[&str] = &[
    "solve",
    "solve_lower",
    "solve_upper",
    "inv",
    "det",
    "slogdet",
    "cholesky",
    "eigh",
    "eigvalsh",
];
const OF_ANY_SHAPE: &[&str] = &[
    "qr",
    "qr_complete",
    "svd",
    "svd_reduced",
    "svdvals",
    "lstsq",
];

/// What the matrices are like.
#[derive(Clone, Copy, Debug)]
enum Kind {
    /// The singular values are from 1/e to e.
    Usual,
    /// They fall evenly to epsilon to the power of 3/4.
    IllConditioned,
    /// They are 1 or 2.
    Repeated,
    /// Two thirds of them are zero but for rounding.
    Deficient,
    Zero,
    /// All the elements are 1.
    Ones,
    /// As usual, times a number whose square overflows.
    Huge,
    /// As usual, over that number.
    Tiny,
}

fn call(function: &str, a: &AnyTensor, b: &AnyTensor) -> Vec<AnyTensor> {
    let two = |results| <[_; 2]>::from(results).into();
    let three = |results| <[_; 3]>::from(results).into();
    match function {
        "solve" => vec![a.solve(b)],
        "solve_lower" => vec![a.solve_lower(b)],
        "solve_upper" => vec![a.solve_upper(b)],
        "lstsq" => vec![a.lstsq(b)],
        "inv" => vec![a.inv()],
        "det" => vec![a.det()],
        "slogdet" => two(a.slogdet()),
        "cholesky" => vec![a.cholesky()],
        "qr" => two(a.qr()),
        "qr_complete" => two(a.qr_complete()),
        "eigh" => two(a.eigh()),
        "eigvalsh" => vec![a.eigvalsh()],
        "svd" => three(a.svd()),
        "svd_reduced" => three(a.svd_reduced()),
        "svdvals" => vec![a.svdvals()],
        _ => unreachable!("there is no function {function}"),
    }
}

/// The Python process that runs `judge.py`, and what it has found.
struct Judge {
    oracle: Oracle,
    stream: Stream,
    /// The columns of a right-hand side.
    sides: usize,
    /// How the operands come to lie in memory.
    layout: fn(&AnyTensor) -> Result<AnyTensor>,
    failures: usize,
}

impl Judge {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            oracle: Oracle::of_script(include_str!("judge.py"))?,
            stream: device.stream()?,
            sides: 3,
            layout: |x| Ok(x.clone()),
            failures: 0,
        })
    }

    fn check(
        &mut self,
        functions: &[&str],
        kind: Kind,
        dtype: DType,
        shape: &[usize],
    ) -> Result<()> {
        for function in functions {
            let trial = format!("`{function}` of {kind:?} {dtype} {shape:?}");
            let difference = self.difference(function, kind, dtype, shape);
            let difference = difference.with_context(|| trial.clone())?;
            if !difference.is_empty() {
                println!("{trial}: {difference}");
                self.failures += 1;
            }
        }
        Ok(())
    }

    fn difference(
        &mut self,
        function: &str,
        kind: Kind,
        dtype: DType,
        shape: &[usize],
    ) -> Result<String> {
        let operands = self.oracle.ask(&json!({
            "function": function,
            "kind": format!("{kind:?}"),
            "dtype": oracle::type_name(dtype),
            "shape": shape,
            "sides": self.sides,
        }))?;
        let operand = |name: &str, shape: &[usize]| {
            (self.layout)(&oracle::decode(&self.stream, dtype, &operands[name])?.reshape(shape))
        };
        let a = operand("a", shape)?;
        let b = operand("b", &[&shape[..shape.len() - 1], &[self.sides]].concat())?;
        let results: Result<Value> = call(function, &a, &b).iter().map(oracle::encode).collect();
        let answer = self.oracle.ask(&results?)?;
        Ok(answer["difference"]
            .as_str()
            .context("the answer has no difference")?
            .into())
    }

    fn finish(self) -> Result<()> {
        ensure!(
            self.failures == 0,
            "{} results are worse than NumPy's",
            self.failures
        );
        Ok(())
    }
}

/// Each kernel once, for one full group of matrices and a part of the next.
pub(crate) fn small_batches(context: &Context) -> Result<()> {
    let mut judge = Judge::new(&context.device)?;
    let functions = ["solve", "slogdet", "cholesky", "eigh", "svd"];
    judge.check(&functions, Usual, F32, &[35, 3, 3])?;
    // OpenCL takes long to compile each.
    if context.device.info().backend != Backend::OpenCl || context.full {
        judge.check(&functions, Usual, ComplexF32, &[3, 9, 9])?;
    }
    judge.finish()
}

/// Teams that span a group, and one step of each blocked algorithm.
pub(crate) fn blocks(context: &Context) -> Result<()> {
    let mut judge = Judge::new(&context.device)?;
    if context.device.info().backend == Backend::OpenCl && !context.full {
        judge.check(&["solve"], Usual, F32, &[19, 19])?;
    } else {
        judge.check(&["solve", "cholesky"], Usual, F32, &[65, 65])?;
        judge.check(&["qr"], Usual, F32, &[70, 33])?;
    }
    judge.finish()
}

/// Either side of each size of a team, a panel and a block, alone and in a batch.
pub(crate) fn sizes(context: &Context) -> Result<()> {
    let mut judge = Judge::new(&context.device)?;
    let sizes: &[usize] = match context.full {
        true => &[1, 2, 5, 8, 9, 16, 17, 32, 33, 64, 65, 97],
        false => &[1, 16, 17, 32, 33, 64, 65],
    };
    for (position, &size) in sizes.iter().enumerate() {
        let types = if context.full {
            &TYPES[..]
        } else {
            &TYPES[position % 4..][..1]
        };
        for &dtype in types {
            let count = if size < 10 { 17 } else { 2 };
            judge.check(OF_SQUARES, Usual, dtype, &[count, size, size])?;
            judge.check(OF_ANY_SHAPE, Usual, dtype, &[size, size + 3])?;
        }
    }
    for sides in [1, 32, 33, 70] {
        judge.sides = sides;
        judge.check(&["solve"], Usual, F32, &[2, 66, 66])?;
    }
    judge.finish()
}

/// The same cases with the kernels for a GPU, which the host runs natively.
pub(crate) fn sizes_with_the_kernels_of_a_gpu(context: &Context) -> Result<()> {
    for width in [1, 32] {
        let device = Device::host(HostOptions::default().subgroup_width(width))?;
        let mut judge = Judge::new(&device)?;
        let sizes: &[usize] = if context.full {
            &[4, 8, 9, 16, 17, 32, 33, 65, 130]
        } else {
            &[8, 33]
        };
        for &size in sizes {
            let functions = ["inv", "cholesky", "eigh", "svd"];
            judge.check(&functions, Usual, F32, &[3, size, size])?;
        }
        judge.finish()?;
    }
    Ok(())
}

/// Panels and matrices that no shared memory holds.
pub(crate) fn beyond_shared_memory(context: &Context) -> Result<()> {
    let mut judge = Judge::new(&context.device)?;
    judge.check(&["qr", "lstsq"], Usual, F32, &[70_001, 2])?;
    judge.check(&["qr", "lstsq"], Ones, F32, &[70_001, 2])?;
    judge.check(&["eigh"], Usual, F32, &[2, 257, 257])?;
    judge.finish()
}

/// The same for the other functions, and matrices of many blocks.
pub(crate) fn large(context: &Context) -> Result<()> {
    let mut judge = Judge::new(&context.device)?;
    judge.check(
        &["eigh", "svd", "svdvals"],
        Usual,
        ComplexF32,
        &[2, 260, 260],
    )?;
    for kind in [IllConditioned, Repeated, Deficient] {
        judge.check(&["eigh", "svd"], kind, F32, &[301, 301])?;
    }
    judge.check(&["solve", "cholesky", "qr"], Usual, ComplexF32, &[900, 900])?;
    judge.finish()
}

/// The workspaces that are in a buffer, and the teams that are too slow to check in every run.
pub(crate) fn large_teams_do_not_race(_: &Context) -> Result<()> {
    let mut judge = Judge::new(&Device::host(HostOptions::default().like_h100().check())?)?;
    judge.check(&["eigh", "svd"], Usual, F32, &[2, 35, 35])?;
    judge.check(&["qr"], Usual, ComplexF64, &[2, 5000, 3])?;
    // These take few sweeps.
    judge.check(&["eigh", "svd"], Ones, ComplexF64, &[85, 85])?;
    judge.finish()
}

/// A device may find that a compiled kernel allows only small groups.
pub(crate) fn small_groups(_: &Context) -> Result<()> {
    let options = HostOptions::default()
        .subgroup_width(4)
        .kernel_group_limit(8);
    let mut judge = Judge::new(&Device::host(options)?)?;
    judge.check(&["inv", "eigh", "qr"], Usual, F32, &[3, 20, 20])?;
    judge.finish()
}

pub(crate) fn hard_matrices(context: &Context) -> Result<()> {
    let mut judge = Judge::new(&context.device)?;
    let sizes: &[usize] = if context.full {
        &[2, 3, 6, 20, 40, 70]
    } else {
        &[6, 40]
    };
    let types = if context.full {
        &TYPES[..]
    } else {
        &[F32, ComplexF64]
    };
    for &size in sizes {
        let square = [2, size, size];
        let tall = [2, size + 5, size];
        for &dtype in types {
            for kind in [IllConditioned, Repeated, Huge, Tiny] {
                judge.check(&["solve", "inv", "cholesky", "eigh"], kind, dtype, &square)?;
                judge.check(&["qr", "svd"], kind, dtype, &tall)?;
            }
            for kind in [Huge, Tiny] {
                judge.check(&["slogdet", "lstsq"], kind, dtype, &square)?;
            }
            for kind in [Deficient, Zero, Ones] {
                judge.check(&["eigh", "svd"], kind, dtype, &square)?;
                judge.check(&["qr", "lstsq"], kind, dtype, &tall)?;
                judge.check(&["lstsq"], kind, dtype, &[size, size + 5])?;
            }
        }
    }
    judge.finish()
}

pub(crate) fn layouts(context: &Context) -> Result<()> {
    fn stored(x: AnyTensor) -> Result<AnyTensor> {
        x.evaluate()?;
        Ok(x)
    }

    let mut judge = Judge::new(&context.device)?;
    let by_columns = |x: &AnyTensor| Ok(stored(x.t())?.t());
    let reversed = |x: &AnyTensor| Ok(stored(x.at(s![..., ..;-1]))?.at(s![..., ..;-1]));
    let from_element_one = |x: &AnyTensor| {
        let flat = x.flatten();
        Ok(stored(Tensor::concat(&[flat.at(..1), flat], 0))?
            .at(1..)
            .reshape(x.shape()))
    };
    for layout in [by_columns, reversed, from_element_one] {
        judge.layout = layout;
        judge.check(OF_SQUARES, Usual, F32, &[2, 3, 6, 6])?;
        judge.check(OF_ANY_SHAPE, Usual, F32, &[2, 3, 11, 6])?;
        judge.check(&["solve", "cholesky", "qr"], Usual, F32, &[66, 66])?;
    }
    judge.finish()
}
