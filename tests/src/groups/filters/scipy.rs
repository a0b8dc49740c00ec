//! Every filter against SciPy's.

use std::io::Write;
use std::process::Stdio;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::filters::{Boundary, Gaussian};
use serde_json::{Value, json};

use super::kit::{Kit, near};
use super::reference::{BOUNDARIES, Edges, Values};
use crate::harness::{Context, python_with_numpy, skip_without_scipy};

/// Our result for two operands, and the expression of `x` and `w` that should give the same.
struct Comparison {
    found: AnyTensor,
    expression: String,
    operands: [Values; 2],
}

pub(super) fn agrees(context: &Context) -> Result<()> {
    skip_without_scipy()?;

    let mut kit = Kit::new(&context.device)?;
    let mut comparisons = Vec::new();
    for dtype in [DType::F64, DType::ComplexF64] {
        for (shape, taps) in [([7, 6], [3, 4]), ([2, 3], [4, 5])] {
            let operands = [kit.values(&shape, dtype), kit.values(&taps, dtype)];
            let x = kit.tensor(&operands[0], dtype)?;
            let w = kit.tensor(&operands[1], dtype)?;
            let calls = convolutions(&x, &w).into_iter().chain(filters(&x));
            comparisons.extend(calls.map(|(found, expression)| Comparison {
                found,
                expression,
                operands: operands.clone(),
            }));
        }
    }
    for (comparison, expected) in comparisons.iter().zip(ask_scipy(&comparisons)?) {
        let Comparison {
            found, expression, ..
        } = comparison;
        near(found, &expected, 1e-11)
            .with_context(|| format!("`{expression}` of {:?}", comparison.operands))?;
    }
    Ok(())
}

/// The arguments that say `boundary` to `scipy.ndimage`.
fn mode(boundary: Boundary) -> String {
    match boundary {
        Boundary::Constant(value) => format!("mode='grid-constant', cval={value}"),
        Boundary::Wrap => "mode='grid-wrap'".into(),
        other => format!("mode='{other:?}'").to_lowercase(),
    }
}

fn convolutions(x: &AnyTensor, w: &AnyTensor) -> Vec<(AnyTensor, String)> {
    let both = |edges: Edges| {
        let expression = |function: &str| match edges {
            Edges::Mode(mode) => format!("signal.{function}(x, w, '{mode:?}')").to_lowercase(),
            Edges::Boundary(boundary) => format!("ndimage.{function}(x, w, {})", mode(boundary)),
        };
        [
            (x.convolve(w, edges.options()), expression("convolve")),
            (x.correlate(w, edges.options()), expression("correlate")),
        ]
    };
    Edges::all().flat_map(both).collect()
}

fn filters(x: &AnyTensor) -> Vec<(AnyTensor, String)> {
    let mut calls = Vec::new();
    for boundary in BOUNDARIES {
        let mode = mode(boundary);
        let gaussian = Gaussian::new([0.8, 2.5]).boundary(boundary);
        calls.extend([
            (
                x.gaussian_filter(&gaussian),
                format!("ndimage.gaussian_filter(x, [0.8, 2.5], {mode})"),
            ),
            (
                x.gaussian_filter(gaussian.clone().order([1, 2]).truncate(2.2)),
                format!("ndimage.gaussian_filter(x, [0.8, 2.5], [1, 2], truncate=2.2, {mode})"),
            ),
            (
                x.gaussian_filter(gaussian.order([4, 3])),
                format!("ndimage.gaussian_filter(x, [0.8, 2.5], [4, 3], {mode})"),
            ),
            (
                x.uniform_filter([4, 3], boundary),
                format!("ndimage.uniform_filter(x, [4, 3], {mode})"),
            ),
            (
                x.shift([0.3, -8.6], boundary),
                format!("ndimage.shift(x, [0.3, -8.6], order=1, {mode})"),
            ),
        ]);
    }
    let shifted = "np.fft.ifftn(ndimage.fourier_shift(np.fft.fftn(x), [0.3, -8.6]))";
    let part = if x.dtype().is_complex() { "" } else { ".real" };
    calls.push((x.shift_by_fft([0.3, -8.6]), format!("{shifted}{part}")));
    calls
}

fn ask_scipy(comparisons: &[Comparison]) -> Result<Vec<Values>> {
    let encode = |values: &Values| {
        let parts = Vec::from_iter(values.iter().flat_map(|value| [value.re, value.im]));
        json!({"shape": values.shape(), "parts": parts})
    };
    let request = |comparison: &Comparison| {
        let [x, w] = comparison.operands.each_ref().map(encode);
        json!({"expression": comparison.expression, "x": x, "w": w})
    };
    let requests = Value::from_iter(comparisons.iter().map(request));

    let mut python = python_with_numpy()?;
    python.args(["-c", include_str!("peer.py")]);
    let mut process = python
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut input = process.stdin.take().context("Python has no input")?;
    input.write_all(requests.to_string().as_bytes())?;
    drop(input);
    let answers: Vec<Value> = serde_json::from_slice(&process.wait_with_output()?.stdout)?;
    ensure!(answers.len() == comparisons.len(), "an answer is missing");

    let decode = |answer: Value| {
        let shape: Vec<usize> = serde_json::from_value(answer["shape"].clone())?;
        let parts: Vec<f64> = serde_json::from_value(answer["parts"].clone())?;
        let elements = bytemuck::cast_slice(&parts).to_vec();
        Values::from_shape_vec(shape, elements).map_err(anyhow::Error::msg)
    };
    answers.into_iter().map(decode).collect()
}
