//! `Display` and `Debug`.

use std::fs;

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use crate::harness::{Context, python_with_numpy, same, skip};

pub(super) fn as_numpy(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let folder = tempfile::tempdir()?;
    let mut python = python_with_numpy().map_err(skip)?;
    let output = python
        .args(["-c", include_str!("samples.py")])
        .arg(folder.path())
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );

    let samples = stream.load_npz(folder.path().join("samples.npz"))?;
    let texts: Vec<[String; 2]> =
        serde_json::from_slice(&fs::read(folder.path().join("texts.json"))?)?;
    ensure!(texts.len() == samples.len() && texts.len() > 500);
    let mut differences = Vec::new();
    for (number, [plain, short]) in texts.iter().enumerate() {
        let sample = &samples[&format!("arr_{number}")];
        let mut pairs = vec![(sample.to_string(), plain)];
        // NumPy has no precision for a single value.
        pairs.extend((sample.rank() > 0).then(|| (format!("{sample:.3}"), short)));
        for (ours, theirs) in pairs.into_iter().filter(|(ours, theirs)| ours != *theirs) {
            differences.push(format!(
                "{}:\n{ours}\nbut NumPy has\n{theirs}",
                sample.dtype()
            ));
        }
    }
    let count = differences.len();
    ensure!(
        count == 0,
        "{count} differ, such as {}",
        differences[..count.min(8)].join("\n")
    );
    Ok(())
}

pub(super) fn summaries_and_errors(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    // It would take four terabytes.
    let row = Tensor::from_slice(&stream, &Vec::from_iter(0..1_000_000i32));
    let vast = row.reshape([-1, 1]) - &row;
    let text = vast.to_string();
    let lines = Vec::from_iter(text.lines());
    same(
        &lines[..1],
        &["[[      0      -1      -2 ... -999997 -999998 -999999]"],
    )?;
    same(
        &lines[3..5],
        &[
            " ...",
            " [ 999997  999996  999995 ...       0      -1      -2]",
        ],
    )?;

    let x = Tensor::from_slice(&stream, &[1, 0, 3, 4]);
    let debug = format!(
        "Tensor([[1 0]\n        [3 4]], shape=[2, 2], dtype=int32, device={})",
        context.device
    );
    same(&[format!("{:?}", x.reshape([2, 2]))], &[debug])?;
    let third = Tensor::from_slice(&stream, &[-1.0f32 / 3.0]).reshape([0usize; 0]);
    same(
        &[format!("{third:8.2}|{third:<6.1}|")],
        &["   -0.33|-0.3  |".into()],
    )?;

    let mistake = x.reshape([3]).to_string();
    ensure!(
        mistake.starts_with("error: `reshape`") && mistake.contains(file!()),
        "{mistake}"
    );
    let fault = ((&x + 1) / &x).to_string();
    ensure!(
        fault.starts_with("error: ") && fault.contains("division by zero"),
        "{fault}"
    );
    Ok(())
}
