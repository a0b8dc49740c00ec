//! The programs that are made of matrix products.

#[path = "../../../gpu-hl/examples/attention/fused.rs"]
mod fused;

use anyhow::Result;
use gpu_hl::prelude::*;
use gpu_hl::tensor::DataType;

use super::trial::{Trial, stored};
use crate::data::{check_elements, product_by_definition};

/// The rows that are checked. Their step is prime, so they fall at every place of a tile.
fn some_rows<T: DataType>(matrix: &Tensor<T>) -> AnyTensor {
    matrix.at(s![..;7]).into_any()
}

/// A gated linear unit: `silu(x @ w) * (x @ v)`.
pub(super) fn gated(trial: &mut Trial) -> Result<f64> {
    let [rows, columns, inner] = trial.sizes();
    let mut normal = |shape: [usize; 2]| stored(trial.random.normal::<f32>(shape).cast::<bf16>());
    let x = normal([rows, inner])?;
    let w = normal([inner, columns])?;
    let v = normal([inner, columns])?;
    let gated = || {
        let gate = x.matmul(&w);
        &gate / ((-&gate).exp() + 1) * x.matmul(&v)
    };

    let [gate, value] =
        [&w, &v].map(|weights| product_by_definition(&some_rows(&x), &weights.clone().into_any()));
    let expected = &gate / ((-&gate).exp() + 1) * value;
    check_elements(&some_rows(&stored(gated())?), &expected, 2e-2)?;
    trial.time(|| gated().evaluate())
}

/// The example's kernel, with no causal mask.
pub(super) fn attention(trial: &mut Trial) -> Result<f64> {
    let shape @ [.., width] = trial.sizes::<4>();
    let mut normal = || stored(trial.random.normal::<f32>(shape).cast::<bf16>());
    let [q, k, v] = [normal()?, normal()?, normal()?];
    let arrays = [q.view()?, k.view()?, v.view()?];
    let inputs = arrays.each_ref().map(AsView::view);
    let stream = &trial.stream;
    let attend = |out: &mut Buffer<bf16>| fused::attend(stream, inputs, shape, false, out);

    // Each query has a score for every key, so only few are checked.
    let some_queries = |x: &Tensor<bf16>| x.at(s![.., .., ..;61]).into_any();
    let keys = k.matrix_transpose().into_any();
    let scores = product_by_definition(&some_queries(&q), &keys) / (width as f64).sqrt();
    let powers = scores.exp();
    powers.evaluate()?;
    let sums = product_by_definition(&powers, &v.clone().into_any());
    let expected = sums / powers.sum(KeepDims(-1));
    let mut out = stream.zeros(q.len())?;
    attend(&mut out)?;
    let result = Tensor::from_buffer(stream, out).reshape(shape);
    check_elements(&some_queries(&result), &expected, 2e-2)?;

    let mut out = stream.zeros(q.len())?;
    trial.time(|| attend(&mut out))
}

/// The product of two square matrices.
pub(super) fn square(trial: &mut Trial) -> Result<f64> {
    let [side] = trial.sizes();
    let a = trial.normal::<f32>([side, side])?;
    let b = trial.normal::<f32>([side, side])?;

    let expected = product_by_definition(&some_rows(&a), &b.clone().into_any());
    check_elements(&some_rows(&stored(a.matmul(&b))?), &expected, 1e-5)?;
    trial.time(|| a.matmul(&b).evaluate())
}
