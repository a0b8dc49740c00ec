//! Profiles some steps of heat flow along a ring. It prints a table, and given a path, writes a
//! trace for Perfetto.

use std::sync::Arc;

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::profile::{self, Label, Summary, Trace};

fn main() -> Result<()> {
    let summary = Arc::new(Summary::default());
    let trace = std::env::args_os()
        .nth(1)
        .map(Trace::create)
        .transpose()?
        .map(Arc::new);
    let installed = (
        profile::install(summary.clone())?,
        trace
            .clone()
            .map(|trace| profile::install(trace))
            .transpose()?,
    );

    simulate()?;

    drop(installed);
    print!("{summary}");
    Ok(trace.map_or(Ok(()), |trace| trace.finish())?)
}

fn simulate() -> Result<()> {
    const CELLS: usize = 1 << 20;
    let stream = Device::best()?.stream()?;
    stream.set_name("solver");
    let diffuse = Snippet::builder(
        "c[idx] = 0.5f * a[idx] + 0.25f * (a[idx ? idx - 1 : N - 1] + a[idx + 1 < N ? idx + 1 : 0]);",
    );
    let diffuse = diffuse.name("diffuse").unary()?;

    let mut heat = stream.zeros::<f32>(CELLS)?.shaped(&[CELLS])?;
    stream.set(&mut heat, CELLS / 2, 1.0)?;
    for frame in 0..5 {
        let _range = profile::range(Label::new(format!("frame {frame}")).color(0x33_99ff));
        for _ in 0..10 {
            heat = diffuse.run(&stream, &heat)?;
        }
        let total: f32 = stream.download(&heat)?.iter().sum();
        ensure!((total - 1.0).abs() < 1e-4, "heat was lost: {total}");
    }
    profile::mark("finished");
    Ok(())
}
