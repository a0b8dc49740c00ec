//! `soft-cal`: builds the software CAL driver into a folder, under the names of AMD's two
//! libraries.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{self, Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::workspace;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder to make or fill. Name it in `LD_LIBRARY_PATH` or `GPU_HL_CAL_DIR`.
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> Result<()> {
    let folder = path::absolute(&args.folder)?;
    install(shell, &folder)?;
    println!("soft-cal is in {}", folder.display());
    Ok(())
}

fn file(name: &str) -> String {
    format!("{DLL_PREFIX}{name}{DLL_SUFFIX}")
}

/// Builds the library, and gives its path. gpu-hl can take that one file for both of AMD's.
pub(crate) fn build(shell: &Shell) -> Result<PathBuf> {
    let cargo = workspace::cargo();
    cmd!(
        shell,
        "{cargo} build --profile suite --package gpu-hl-soft-cal"
    )
    .run()?;
    Ok(workspace::target().join("suite").join(file("soft_cal")))
}

fn install(shell: &Shell, folder: &Path) -> Result<()> {
    let built = build(shell)?;
    let [runtime, compiler] = ["aticalrt", "aticalcl"].map(|name| folder.join(file(name)));
    shell.create_dir(folder)?;
    // Writing over a library would change it under any program that has it open.
    shell.remove_path(&compiler)?;
    shell.remove_path(&runtime)?;
    shell.copy_file(built, &runtime)?;
    // The two names must load one copy, because the runtime looks up the compiler's images.
    Ok(shell.hard_link(runtime, compiler)?)
}
