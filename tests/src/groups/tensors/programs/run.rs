//! Runs a program on tensors, and compares what it reads with the model.

use std::collections::HashMap;

use anyhow::{Context as _, Result, bail, ensure};
use gpu_hl::f16;
use gpu_hl::prelude::*;
use gpu_hl::tensor::{self, AnyTensor, Axes, Evaluate, Known, Operand, Selector, Unknown};

use super::language::{Arithmetic, Operation, Reduction, Step, Subscript, Value};
use super::model::Model;
use super::writer::Program;
use crate::harness::same;

struct Run<'a> {
    stream: Stream,
    program: &'a Program,
    tensors: HashMap<Value, AnyTensor>,
}

/// `steps` are the program's, or some of them.
pub(super) fn run(device: &Device, program: &Program, steps: &[Step], fuses: bool) -> Result<()> {
    let mut run = Run {
        stream: device.stream()?,
        program,
        tensors: HashMap::new(),
    };
    run.stream.set_fusion(fuses)?;
    for step in steps {
        run.take(step).with_context(|| format!("at {step:?}"))?;
    }
    Ok(())
}

impl Run<'_> {
    fn take(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Let(value, operation) => {
                let model = &self.program.values[value.0];
                let tensor = self.compute(operation, model)?.cast_to(self.program.dtype);
                ensure!(
                    tensor.shape() == model.shape(),
                    "{tensor:?} is not of {:?}",
                    model.shape()
                );
                self.tensors.insert(*value, tensor);
            }
            Step::Drop(value) => drop(self.tensors.remove(value)),
            Step::Read(value) => {
                let expected = self.program.values[value.0].iter().map(|&x| x as f64);
                same(
                    &download(&self.tensors[value])?,
                    &expected.collect::<Vec<_>>(),
                )?;
            }
            Step::Evaluate(values) => {
                let tensors = values
                    .iter()
                    .map(|value| &self.tensors[value] as &dyn Evaluate);
                tensor::evaluate(&tensors.collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    /// Only an input uses its `model`.
    fn compute(&self, operation: &Operation, model: &Model) -> Result<AnyTensor> {
        let stream = &self.stream;
        let get = |value: &Value| &self.tensors[value];
        let changed = |x: &Value, change: &dyn Fn(&mut AnyTensor)| {
            let mut x = get(x).clone();
            change(&mut x);
            x
        };
        Ok(match operation {
            Operation::Input { stored, .. } => upload(stream, model, *stored)?,
            Operation::Full(shape, value) => Tensor::full(stream, shape, *value as i32).into_any(),
            Operation::Arange(len) => Tensor::<i32>::arange(stream, 0..*len).into_any(),

            Operation::Slice(x, at) => get(x).at(selectors(at)),
            Operation::Permute(x, order) => get(x).permute_dims(order),
            Operation::Reshape(x, shape) => get(x).reshape(shape),
            Operation::Broadcast(x, shape) => get(x).broadcast_to(shape),
            Operation::Roll { x, shift, axis } => get(x).roll(*shift, *axis),
            Operation::Concat(parts, axis) => {
                Tensor::concat(&parts.iter().map(get).collect::<Vec<_>>(), *axis)
            }

            Operation::Assign { x, at, new } => changed(x, &|x| x.set(selectors(at), get(new))),
            Operation::Take { x, indices, axis } => get(x).take(&get(indices).cast::<i32>(), *axis),
            Operation::Scatter { x, rows, new } => {
                changed(x, &|x| x.set(Tensor::from_slice(stream, rows), get(new)))
            }
            Operation::AddAt { x, rows, addend } => changed(x, &|x| {
                x.add_at(Tensor::from_slice(stream, rows), get(addend))
            }),

            Operation::Binary(arithmetic, x, y) => calculate(*arithmetic, get(x), get(y)),
            Operation::WithScalar(arithmetic, x, y) => calculate(*arithmetic, get(x), *y),
            Operation::StoredAs(x, dtype) => {
                let stored = get(x).cast_to(*dtype);
                stored.evaluate()?;
                stored
            }
            Operation::Abs(x) => get(x).abs(),
            Operation::Select([a, b, c, d]) => get(a).lt(get(b)).select(get(c), get(d)),

            Operation::Reduce {
                reduction,
                x,
                axes,
                keeps_dims,
            } => match keeps_dims {
                true => reduce(*reduction, get(x), KeepDims(axes)),
                false => reduce(*reduction, get(x), axes),
            },
            Operation::Matmul(x, y) => get(x).matmul(get(y)),
            Operation::CumulativeSum(x, axis) => get(x).cumulative_sum(*axis),
        })
    }
}

fn selectors(subscripts: &[Subscript]) -> Vec<Selector> {
    let convert = |subscript: &Subscript| match *subscript {
        Subscript::Range { first, len, step } => {
            let first = first as isize;
            Selector::range(first..=first + (len as isize - 1) * step, step)
        }
        Subscript::Index(index) => index.into(),
        Subscript::NewAxis => NewAxis.into(),
    };
    subscripts.iter().map(convert).collect()
}

fn calculate(arithmetic: Arithmetic, x: &AnyTensor, y: impl Operand<Unknown>) -> AnyTensor {
    match arithmetic {
        Arithmetic::Add => x + y,
        Arithmetic::Subtract => x - y,
        Arithmetic::Multiply => x * y,
        Arithmetic::Remainder => x % y,
        Arithmetic::Minimum => x.minimum(y),
        Arithmetic::Maximum => x.maximum(y),
    }
}

fn reduce(reduction: Reduction, x: &AnyTensor, axes: impl Axes) -> AnyTensor {
    match reduction {
        Reduction::Sum => x.sum(axes),
        Reduction::Min => x.min(axes),
        Reduction::Max => x.max(axes),
        Reduction::ArgMin => x.argmin(axes).into_any(),
        Reduction::ArgMax => x.argmax(axes).into_any(),
        Reduction::CountNonzero => x.count_nonzero(axes).into_any(),
        Reduction::Any => x.any(axes).into_any(),
    }
}

fn upload(stream: &Stream, model: &Model, dtype: DType) -> Result<AnyTensor> {
    fn converted<T: Known>(stream: &Stream, model: &Model, convert: fn(i64) -> T) -> AnyTensor {
        let elements: Vec<_> = model.iter().copied().map(convert).collect();
        Tensor::from_slice(stream, &elements)
            .reshape(model.shape())
            .into_any()
    }

    Ok(match dtype {
        DType::I8 => converted(stream, model, |x| x as i8),
        DType::I16 => converted(stream, model, |x| x as i16),
        DType::I32 => converted(stream, model, |x| x as i32),
        DType::I64 => converted(stream, model, |x| x),
        DType::F16 => converted(stream, model, |x| f16::from_f32(x as f32)),
        DType::F32 => converted(stream, model, |x| x as f32),
        DType::F64 => converted(stream, model, |x| x as f64),
        _ => bail!("no input is stored as {dtype}"),
    })
}

fn download(x: &AnyTensor) -> Result<Vec<f64>> {
    fn converted<T: Known>(x: &AnyTensor, convert: fn(T) -> f64) -> Result<Vec<f64>> {
        Ok(x.typed::<T>()?.to_vec()?.into_iter().map(convert).collect())
    }

    match x.dtype() {
        DType::I32 => converted::<i32>(x, f64::from),
        DType::I64 => converted::<i64>(x, |x| x as f64),
        DType::F32 => converted::<f32>(x, f64::from),
        _ => converted::<f64>(x, |x| x),
    }
}
