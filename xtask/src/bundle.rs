//! Packs programs for a GPU machine that has no Rust, no checkout and no network.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::{setup, workspace};

const MAX_BYTES: u64 = 40 << 20;

/// A binary of the workspace, and how to build it.
pub(crate) struct Program {
    pub package: &'static str,
    pub binary: &'static str,
    pub profile: &'static str,
}

impl Program {
    /// Builds it, with `rustc_flags` for its own crate only, and gives its path.
    pub(crate) fn build(&self, shell: &Shell, rustc_flags: &[&str]) -> Result<PathBuf> {
        let cargo = workspace::cargo();
        let Self {
            package,
            binary,
            profile,
        } = self;
        let output = cmd!(
            shell,
            "{cargo} rustc --package {package} --bin {binary} --profile {profile}"
        )
        .args(["--message-format=json-render-diagnostics", "--"])
        .args(rustc_flags)
        .envs(setup::environment())
        .read()?;
        let messages = output
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let mut executables =
            messages.filter_map(|message| message["executable"].as_str().map(PathBuf::from));
        executables
            .next_back()
            .with_context(|| format!("cargo did not say where {binary} is"))
    }
}

/// Writes `main` and `others` to `folder`, stripped, with `files` and a `run.sh` that passes its
/// arguments on to `main`.
pub(crate) fn write(
    shell: &Shell,
    folder: &Path,
    main: &Program,
    others: &[Program],
    files: &[PathBuf],
) -> Result<()> {
    // The shell stands in the checkout's root; the user means the folder that they stand in.
    let folder = shell.create_dir(path::absolute(folder)?)?;
    let mut bytes = 0;
    let programs = [main]
        .into_iter()
        .chain(others)
        .map(|program| program.build(shell, &["-C", "strip=symbols"]));
    for file in programs.collect::<Result<Vec<_>>>()?.iter().chain(files) {
        shell.copy_file(file, &folder)?;
        bytes += file.metadata()?.len();
    }
    // The suite is built unoptimised to save minutes, and is then mostly repetition.
    let plain = folder.join(main.binary);
    let packed = folder.join(format!("{}.gz", main.binary));
    shell.remove_path(&packed)?;
    if bytes >= MAX_BYTES {
        bytes -= plain.metadata()?.len();
        cmd!(shell, "gzip {plain}").quiet().run()?;
        bytes += packed.metadata()?.len();
    }
    let script = folder.join("run.sh");
    shell.write_file(
        &script,
        include_str!("bundle/run.sh")
            .replace('\r', "")
            .replace("@PROGRAM@", main.binary),
    )?;
    #[cfg(unix)]
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;

    let size = format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20));
    ensure!(
        bytes < MAX_BYTES,
        "the bundle takes {size}, and must stay under {} MiB",
        MAX_BYTES >> 20
    );
    println!(
        "Wrote {} ({size}). Copy it to the other machine, and start run.sh there.",
        folder.display()
    );
    Ok(())
}
