//! Packs programs for a GPU machine that has no Rust, no checkout and no network.

use std::path::{self, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use cargo_metadata::Message;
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
        let command = cmd!(
            shell,
            "{cargo} rustc --package {package} --bin {binary} --profile {profile}"
        )
        .args([workspace::JSON_MESSAGES, "--"])
        .args(rustc_flags)
        .envs(setup::environment());
        // The program is built after all that it depends on, so its message is the last.
        for message in workspace::cargo_messages(command)?.into_iter().rev() {
            if let Message::CompilerArtifact(artifact) = message
                && let Some(executable) = artifact.executable
            {
                return Ok(executable.into());
            }
        }
        bail!("cargo did not say where {binary} is")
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
    let mut programs = Vec::new();
    for program in [main].into_iter().chain(others) {
        programs.push(program.build(shell, &["-C", "strip=symbols"])?);
    }
    let mut bytes = 0;
    for file in programs.iter().chain(files) {
        shell.copy_file(file, &folder)?;
        bytes += file.metadata()?.len();
    }
    // The suite is built unoptimised to save minutes, which makes it large but easy to compress.
    let plain = folder.join(main.binary);
    let packed = folder.join(format!("{}.gz", main.binary));
    shell.remove_path(&packed)?;
    if bytes >= MAX_BYTES {
        bytes -= plain.metadata()?.len();
        cmd!(shell, "gzip {plain}").quiet().run()?;
        bytes += packed.metadata()?.len();
    }
    let script = folder.join("run.sh");
    // Git may have checked the script out with Windows line ends, which a shell would refuse.
    let template = include_str!("bundle/run.sh").replace('\r', "");
    shell.write_file(&script, template.replace("@PROGRAM@", main.binary))?;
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
