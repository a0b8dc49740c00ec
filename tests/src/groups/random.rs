//! A sample of random `#[device]` functions, against the same functions as plain Rust.

use anyhow::{Result, ensure};
use gpu_hl_random_functions::BATCHES;

use crate::harness::{Case, Context, skip};

pub(crate) const CASES: &[Case] = &[
    Case::new("without_floats", without_floats),
    Case::new("with_floats", with_floats),
];

fn without_floats(context: &Context) -> Result<()> {
    compare(context, false)
}

fn with_floats(context: &Context) -> Result<()> {
    if !context.device.info().exact_floats {
        return Err(skip("its floats are not exact"));
    }
    compare(context, true)
}

fn compare(context: &Context, has_floats: bool) -> Result<()> {
    let batches: Vec<_> = BATCHES
        .iter()
        .filter(|batch| batch.has_floats == has_floats)
        .collect();
    ensure!(!batches.is_empty(), "GPU_HL_SEEDS chose no such program");
    let stream = context.device.stream()?;
    batches.iter().try_for_each(|batch| batch.compare(&stream))
}
