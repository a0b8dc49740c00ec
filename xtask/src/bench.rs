//! `bench`: builds the benchmarks, and runs or bundles them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::bundle::{self, Program};
use crate::{cub, setup};

const BENCH: Program = Program { package: "gpu-hl-bench", binary: "gpu-hl-bench", profile: "release" };
const COMMAND: Program = Program { package: "gpu-hl-cli", binary: "gpu-hl", profile: "release" };

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run nothing, and write the benchmarks and the `gpu-hl` command to DIR for a machine without Rust. Its `run.sh`
    /// takes the benchmarks' options.
    #[arg(long, value_name = "DIR", conflicts_with = "options")]
    bundle: Option<PathBuf>,

    /// The GPU architecture to build the CUB shim for.
    #[arg(long, value_name = "ARCH", default_value = "sm_90")]
    cub_arch: String,

    /// Leave out the CUB shim, and so nvcc. The rows that need it are skipped.
    #[arg(long, conflicts_with = "cub_arch")]
    no_cub: bool,

    /// The benchmarks' options: filters, --device and --small. `-- --help` lists them.
    #[arg(allow_hyphen_values = true, value_name = "OPTIONS")]
    options: Vec<String>,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> Result<()> {
    let shim = (!args.no_cub).then(|| cub::library(shell, &args.cub_arch)).transpose();
    if let Some(folder) = &args.bundle {
        let shim = shim.context("`--no-cub` makes a bundle without CUB")?;
        return bundle::write(shell, folder, &BENCH, &[COMMAND], shim.as_slice());
    }
    let program = BENCH.build(shell, &[])?;
    let beside = program.with_file_name(cub::file_name());
    shell.remove_path(&beside)?;
    match shim {
        Ok(Some(shim)) => shell.copy_file(shim, beside)?,
        Ok(None) => {}
        Err(error) => eprintln!("The rows that need CUB will be skipped: {error:#}"),
    }
    Ok(cmd!(shell, "{program}").args(&args.options).envs(setup::environment()).quiet().run()?)
}
