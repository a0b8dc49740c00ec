//! `bench`: builds the benchmarks, runs or bundles them, and draws their results.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::bundle::{self, Program};
use crate::{build_times, cub, draw, setup, workspace};

const BENCH: Program = Program {
    package: "gpu-hl-bench",
    binary: "gpu-hl-bench",
    profile: "release",
};
const COMMAND: Program = Program {
    package: "gpu-hl-cli",
    binary: "gpu-hl",
    profile: "release",
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run nothing, and write the benchmarks and the `gpu-hl` command to DIR for a machine without
    /// Rust. Its `run.sh` takes the benchmarks' options.
    #[arg(long, value_name = "DIR", conflicts_with = "options")]
    bundle: Option<PathBuf>,

    /// Write docs/speed.svg and docs/throughput.svg, and print Markdown tables: of the RESULTS of
    /// an earlier run, and then nothing runs, or else of this run. `--draw -- FILTER` runs and
    /// draws some rows.
    #[arg(long, value_name = "RESULTS", conflicts_with = "bundle")]
    draw: Option<Option<PathBuf>>,

    /// Run no benchmark, and time a user's first build and rebuilds instead: with the library of
    /// this checkout, or of another CHECKOUT.
    #[arg(long, value_name = "CHECKOUT")]
    #[arg(conflicts_with_all = ["bundle", "draw", "cub_arch", "no_cub", "options"])]
    builds: Option<Option<PathBuf>>,

    /// How many times `--builds` rebuilds each program. The fastest time counts.
    #[arg(long, value_name = "N", default_value_t = 3, requires = "builds")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    rebuilds: u32,

    /// The GPU architecture to build the CUB shim for.
    #[arg(long, value_name = "ARCH", default_value = "sm_90")]
    cub_arch: String,

    /// Leave out the CUB shim, and so nvcc. The rows that need it are skipped.
    #[arg(long, conflicts_with = "cub_arch")]
    no_cub: bool,

    /// The benchmarks' options: filters, --device, --small and more. `-- --help` lists them.
    #[arg(allow_hyphen_values = true, value_name = "OPTIONS")]
    options: Vec<String>,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> Result<()> {
    if let Some(checkout) = &args.builds {
        let checkout = checkout.as_deref().unwrap_or(workspace::root());
        return build_times::run(checkout, args.rebuilds);
    }
    if let Some(Some(file)) = &args.draw {
        ensure!(
            args.options.is_empty(),
            "`--draw RESULTS` runs nothing, so it takes no filters or other options"
        );
        let results = std::fs::read_to_string(file)
            .with_context(|| format!("could not read {}", file.display()))?;
        return draw::run(shell, &results);
    }
    let shim = (!args.no_cub)
        .then(|| cub::library(shell, &args.cub_arch))
        .transpose();
    if let Some(folder) = &args.bundle {
        let shim = shim.context("`--no-cub` makes a bundle without CUB")?;
        return bundle::write(shell, folder, &BENCH, &[COMMAND], shim.as_slice());
    }
    let program = BENCH.build(shell, &[])?;
    // The benchmarks look for the shim in their own folder.
    let installed_shim = program.with_file_name(cub::file_name());
    shell.remove_path(&installed_shim)?;
    match shim {
        Ok(Some(shim)) => shell.copy_file(shim, installed_shim)?,
        Ok(None) => {}
        Err(error) => eprintln!("The rows that need CUB will be skipped: {error:#}"),
    }
    let command = cmd!(shell, "{program}")
        .args(&args.options)
        .envs(setup::environment())
        .quiet();
    if args.draw.is_some() {
        draw::run(shell, &echoed(command.into())?)
    } else {
        Ok(command.run()?)
    }
}

/// What the benchmarks print, which is also passed on as it comes.
fn echoed(mut command: Command) -> Result<String> {
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let output = child.stdout.take().context("its output is a pipe")?;
    let mut results = String::new();
    for line in BufReader::new(output).lines() {
        let line = line?;
        println!("{line}");
        results += &line;
        results += "\n";
    }
    let status = child.wait()?;
    ensure!(
        status.success(),
        "the benchmarks failed ({status}), so nothing is drawn"
    );
    Ok(results)
}
