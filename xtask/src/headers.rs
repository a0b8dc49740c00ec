//! `headers`: regenerates the -sys crates' snapshots, or checks that they are current.
//!
//! The crates' own build scripts do the generating, so a snapshot cannot differ from what a build
//! with headers gets, and xtask does not depend on bindgen.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use xshell::{Shell, cmd};

use crate::{setup, workspace};

const CRATES: [&str; 3] = ["cal-sys", "cuda-sys", "opencl-sys"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Change nothing, and fail if a snapshot is out of date.
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> Result<()> {
    let mut stale = Vec::new();
    for (snapshot, generated) in generate(shell, "all", "AllHeaders")? {
        let text = shell.read_file(generated)?;
        let name = snapshot
            .strip_prefix(workspace::root())?
            .display()
            .to_string();
        if shell.read_file(&snapshot)?.replace('\r', "") == text {
            println!("{name} is current");
        } else if args.check {
            stale.push(name);
        } else {
            shell.write_file(&snapshot, text)?;
            println!("{name} was rewritten");
        }
    }
    if !setup::has_nccl() {
        println!(
            "cuda-sys/snapshot/nccl.rs was skipped: `cargo xtask setup --nccl` installs its header"
        );
    }
    ensure!(
        stale.is_empty(),
        "the installed headers do not give {}; `cargo xtask headers` rewrites the snapshots",
        stale.join(", ")
    );
    // An ordinary build falls back in silence, so nothing else would show that it always did.
    generate(shell, "", "Headers").map(drop)
}

/// Builds the crates with `GPU_HL_BINDINGS` set to `request`, and gives each snapshot's path with
/// that of the text generated in its place, which must have come from `source`.
fn generate(shell: &Shell, request: &str, source: &str) -> Result<Vec<(PathBuf, PathBuf)>> {
    let cargo = workspace::cargo();
    let packages = CRATES.map(|name| format!("--package=gpu-hl-{name}"));
    let command = cmd!(shell, "{cargo} check {packages...}")
        .arg(workspace::JSON_MESSAGES)
        .envs(setup::environment())
        .env("GPU_HL_BINDINGS", request);
    let mut build_scripts = Vec::new();
    for message in workspace::cargo_messages(command)? {
        if let Message::BuildScriptExecuted(script) = message {
            build_scripts.push(script);
        }
    }

    let mut pairs = Vec::new();
    for name in CRATES {
        let package = format!("gpu-hl-{name}@");
        let out = build_scripts
            .iter()
            .find(|script| script.package_id.repr.contains(&package))
            .map(|script| &script.out_dir)
            .with_context(|| format!("cargo did not run the build script of {name}"))?;
        for snapshot in shell.read_dir(Path::new(name).join("snapshot"))? {
            if snapshot.ends_with("nccl.rs") && !setup::has_nccl() {
                continue;
            }
            let generated = out
                .as_std_path()
                .join(snapshot.file_name().unwrap_or_default());
            ensure!(
                shell.read_file(generated.with_extension("source"))? == source,
                "{} was not generated from headers (the reason is in {out}/../output); \
                 `cargo xtask setup` installs headers and libclang",
                snapshot.display()
            );
            pairs.push((snapshot, generated));
        }
    }
    Ok(pairs)
}
