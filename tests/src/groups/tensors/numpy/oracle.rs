//! The Python process that runs `oracle.py`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::AnyTensor;
use serde_json::{Value, json};

use crate::groups::tensors::elements;
use crate::harness::{python_with_numpy, skip};

pub(in crate::groups::tensors) struct Oracle {
    process: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Oracle {
    /// Skips the case if there is no NumPy.
    pub(in crate::groups::tensors) fn start() -> Result<Self> {
        Self::of_script(include_str!("oracle.py"))
    }

    /// The same for another `script` that answers each line with one.
    pub(in crate::groups::tensors) fn of_script(script: &str) -> Result<Self> {
        let mut python = python_with_numpy().map_err(|error| skip(format!("{error:#}")))?;
        python.args(["-c", script]);
        let mut process = python
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let requests = process.stdin.take().context("Python has no input")?;
        let answers = BufReader::new(process.stdout.take().context("Python has no output")?);
        Ok(Self {
            process,
            requests,
            answers,
        })
    }

    pub(in crate::groups::tensors) fn ask(&mut self, request: &Value) -> Result<Value> {
        self.requests.write_all(format!("{request}\n").as_bytes())?;
        let mut answer = String::new();
        ensure!(self.answers.read_line(&mut answer)? > 0, "Python has ended");
        Ok(serde_json::from_str(&answer)?)
    }
}

impl Drop for Oracle {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// NumPy's name for a type.
pub(in crate::groups::tensors) fn type_name(dtype: DType) -> String {
    let kind = match dtype {
        DType::Bool => return "bool".into(),
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => "int",
        _ if dtype.is_integer() => "uint",
        _ if dtype.is_complex() => "complex",
        _ => "float",
    };
    format!("{kind}{}", 8 * dtype.size())
}

pub(in crate::groups::tensors) fn encode(x: &AnyTensor) -> Result<Value> {
    let digits = elements::to_bytes(x)?
        .into_iter()
        .flat_map(|byte| [byte >> 4, byte & 15]);
    let bytes: String = digits
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect();
    Ok(json!({"dtype": type_name(x.dtype()), "shape": x.shape(), "bytes": bytes}))
}

/// The elements of `array`, along one axis.
pub(in crate::groups::tensors) fn decode(
    stream: &Stream,
    dtype: DType,
    array: &Value,
) -> Result<AnyTensor> {
    let digits = array["bytes"].as_str().context("an array has bytes")?;
    let byte = |start: usize| u8::from_str_radix(&digits[start..start + 2], 16);
    let bytes = (0..digits.len())
        .step_by(2)
        .map(byte)
        .collect::<Result<Vec<_>, _>>()?;
    elements::from_bytes(stream, dtype, &bytes)
}
