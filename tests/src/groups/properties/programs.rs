//! Runs generated programs on a device, many in one kernel, and compares them with the reference.

use anyhow::{Context as _, Result, bail, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{Error, FaultKind};
use proptest::collection::vec;
use proptest::strategy::{Strategy, ValueTree};

use super::grammar::value;
use super::reference::{self, Inputs, Mistake};
use super::syntax::Program;
use super::trial;
use super::value::{Type, Value};
use crate::harness::Context;

/// How many programs share a kernel, and how many such kernels a quick run has.
pub(super) struct Batches {
    pub programs: usize,
    pub kernels: usize,
}

pub(super) fn check(
    context: &Context,
    types: &[Type],
    programs: impl Strategy<Value = Program>,
    batches: Batches,
) -> Result<()> {
    let (stream, mut runner) = (context.device.stream()?, trial::runner()?);
    let length = if context.is_slow() { 37 } else { 301 };
    let inputs: Vec<_> = types.iter().map(|&ty| vec(value(ty), length)).collect();
    for _ in 0..trial::kernels(context, batches.kernels) {
        let inputs = trial::generate(&mut runner, &inputs)?.current();
        let trees = (0..batches.programs).map(|_| trial::generate(&mut runner, &programs));
        let trees = trees.collect::<Result<Vec<_>>>()?;
        if let Err(error) = agree(
            &stream,
            &trees.iter().map(ValueTree::current).collect::<Vec<_>>(),
            &inputs,
        ) {
            for tree in trees {
                trial::shrinking(&mut runner, tree, |program| {
                    agree(&stream, &[program], &inputs)
                })?;
            }
            return Err(error.context("each program passes alone"));
        }
    }
    Ok(())
}

fn agree(stream: &Stream, programs: &[Program], inputs: &Inputs) -> Result<()> {
    let types = &Type::ALL[..inputs.len()];
    let text: String = programs
        .iter()
        .enumerate()
        .map(|(p, program)| program.text(&format!("p{p}"), types))
        .collect();
    compare(stream, &text, programs, inputs).with_context(|| format!("in\n{text}\n"))
}

/// A result is stored in the widest type of its kind, so that one computed in the wrong type shows.
fn stored(ty: Type) -> Type {
    if ty.is_float() { Type::F64 } else { Type::I64 }
}

fn compare(stream: &Stream, text: &str, programs: &[Program], inputs: &Inputs) -> Result<()> {
    let results = programs.iter().enumerate().flat_map(|(p, program)| {
        program
            .results
            .iter()
            .enumerate()
            .map(move |(k, result)| (format!("p{p}_{k}"), stored(result.ty())))
    });
    let results: Vec<_> = results.collect();
    let mut arrays = Vec::new();
    for (&ty, values) in Type::ALL.iter().zip(inputs) {
        arrays.push((
            format!("a_{}", ty.short()),
            trial::upload(stream, ty, values, &[values.len()], Order::RowMajor)?,
        ));
    }
    let builder = arrays
        .iter()
        .fold(Snippet::builder(text), |builder, (name, _)| {
            builder.input(name)
        });
    let snippet = results
        .iter()
        .fold(builder, |builder, (name, _)| builder.output(name))
        .build()?;
    let call = arrays
        .iter()
        .fold(snippet.call(), |call, (name, array)| call.with(name, array));
    let mut outputs = results
        .iter()
        .fold(call, |call, (name, ty)| call.dtype(name, trial::dtype(*ty)))
        .run(stream)?;
    let reported = reported(stream)?;

    let (mut mistakes, mut results) = (Vec::new(), results.iter());
    for program in programs {
        let wanted: Vec<_> = (0..inputs[0].len())
            .map(|idx| reference::run(program, inputs, idx, &mut mistakes))
            .collect();
        for (k, (name, ty)) in results.by_ref().take(program.results.len()).enumerate() {
            let got = trial::download(stream, *ty, &outputs.take_any(name)?)?;
            ensure!(
                got.len() == wanted.len(),
                "`{name}` has {} elements",
                got.len()
            );
            for (idx, (got, wanted)) in got.into_iter().zip(&wanted).enumerate() {
                let wanted = wanted
                    .as_ref()
                    .map_or(Value::truth(false), |results| results[k])
                    .to(*ty);
                let given = || inputs.iter().map(|input| input[idx]).collect::<Vec<_>>();
                ensure!(
                    got.is(wanted),
                    "{name}[{idx}] is {got:?}, not {wanted:?}, with {:?}",
                    given()
                );
            }
        }
    }
    match reported {
        Some(mistake) => ensure!(
            mistakes.contains(&mistake),
            "{mistake:?} was reported, and did not happen"
        ),
        None => ensure!(mistakes.is_empty(), "{:?} was not reported", mistakes[0]),
    }
    Ok(())
}

fn reported(stream: &Stream) -> Result<Option<Mistake>> {
    let Err(error) = stream.wait() else {
        return Ok(None);
    };
    let Error::Fault(fault) = error else {
        return Err(error.into());
    };
    Ok(Some(match fault.kind {
        FaultKind::OutOfRange {
            array,
            index,
            length,
            ..
        } => Mistake::OutOfRange {
            array,
            index,
            length: length as usize,
        },
        FaultKind::DivisionByZero => Mistake::DivisionByZero,
        _ => bail!(fault),
    }))
}
