//! NumPy's side of the sweep: a process of `sweep.py`, and a file of its earlier answers.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use gpu_hl::DType;
use serde_json::{Value, json};

use super::{MOST_CALLS, TIME_FOR_CALLS};
use crate::python::{NUMPY, Peer};

/// How many elements of each result are compared.
const CHECKED_ELEMENTS: usize = 64;

pub(super) struct NumPy {
    peer: Peer,
    items: usize,
    /// The answers in `file`.
    saved: Vec<Value>,
    file: Option<File>,
}

/// What NumPy made of a case.
pub(super) struct Measurement {
    pub ms: f64,
    pub results: Vec<Excerpt>,
}

/// Some elements of a result. A complex element counts as two.
pub(super) struct Excerpt {
    pub len: usize,
    pub positions: Vec<usize>,
    pub values: Vec<f64>,
}

impl NumPy {
    /// Measurements are taken from the file at `path` if it has them, and are added to it if not.
    pub(super) fn start(path: Option<&Path>) -> Result<Self> {
        let mut peer = Peer::start(include_str!("sweep.py"), NUMPY)?;
        peer.answer()
            .context("NumPy did not load; `cargo xtask setup` installs it")?;
        let mut numpy = Self {
            peer,
            items: 0,
            saved: Vec::new(),
            file: None,
        };
        if let Some(path) = path {
            let failure = || format!("could not use {} for NumPy's times", path.display());
            numpy.open(path).with_context(failure)?;
        }
        Ok(numpy)
    }

    fn open(&mut self, path: &Path) -> Result<()> {
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?;
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        for line in text.lines() {
            self.saved.push(serde_json::from_str(line)?);
        }
        self.file = Some(file);
        Ok(())
    }

    fn call(&mut self, request: &Value) -> Result<Value> {
        self.peer.ask(request);
        self.peer.answer().context("NumPy failed")
    }

    /// Sets the size, and the expression of each input.
    pub(super) fn begin(&mut self, items: usize, recipes: &[(&str, &str)]) -> Result<()> {
        self.items = items;
        let inputs = BTreeMap::from_iter(recipes.iter().copied());
        self.call(&json!({ "request": "begin", "items": items, "inputs": inputs }))?;
        Ok(())
    }

    /// The bytes and the shape of an input.
    pub(super) fn input(&mut self, name: &str, dtype: DType) -> Result<(Vec<u8>, Vec<usize>)> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(name);
        let mut answer = self.call(&json!({
            "request": "write",
            "name": name,
            "dtype": dtype.to_string(),
            "path": path,
        }))?;
        let shape = serde_json::from_value(answer["shape"].take())?;
        Ok((std::fs::read(path)?, shape))
    }

    pub(super) fn measure(&mut self, expression: &str) -> Result<Measurement> {
        let is_wanted =
            |answer: &&Value| answer["expression"] == expression && answer["items"] == self.items;
        if let Some(answer) = self.saved.iter().find(is_wanted) {
            return Measurement::parse(answer);
        }
        let mut answer = self.call(&json!({
            "request": "measure",
            "expression": expression,
            "calls": MOST_CALLS,
            "seconds": TIME_FOR_CALLS.as_secs_f64(),
            "checked": CHECKED_ELEMENTS,
        }))?;
        answer["expression"] = expression.into();
        answer["items"] = self.items.into();
        if let Some(file) = &mut self.file {
            // One write, so that a run that is interrupted leaves whole lines.
            file.write_all(format!("{answer}\n").as_bytes())?;
        }
        let measurement = Measurement::parse(&answer);
        self.saved.push(answer);
        measurement
    }
}

impl Measurement {
    fn parse(answer: &Value) -> Result<Self> {
        let ms = answer["ms"].as_f64().context("NumPy gave no time")?;
        let mut results = Vec::new();
        for result in answer["results"].as_array().into_iter().flatten() {
            results.push(Excerpt {
                len: serde_json::from_value(result["len"].clone())?,
                positions: serde_json::from_value(result["positions"].clone())?,
                values: serde_json::from_value(result["values"].clone())?,
            });
        }
        Ok(Self { ms, results })
    }
}
