//! `test-arm`: builds the suite for 64-bit Arm Linux, and runs the host's cases under qemu.

use std::env;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::{setup, workspace};

const TARGET: &str = "aarch64-unknown-linux-gnu";
const PROFILE: &str = "emulated";
const QEMU: &str = "qemu-aarch64";
const GCC: &str = "aarch64-linux-gnu-gcc";
/// Where Debian puts the target's C library.
const LIBRARIES: &str = "/usr/aarch64-linux-gnu";
/// Some cases take minutes under qemu.
const TIMEOUT: [&str; 2] = ["--timeout", "1800"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The suite's options, such as a filter.
    #[arg(allow_hyphen_values = true, value_name = "SUITE OPTIONS")]
    suite: Vec<String>,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> Result<()> {
    for tool in [QEMU, GCC] {
        cmd!(shell, "{tool} --version").read().context(
            "on Debian, install qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross",
        )?;
    }

    let cargo = workspace::cargo();
    cmd!(shell, "{cargo} build --package gpu-hl-tests")
        .args(["--target", TARGET, "--profile", PROFILE])
        .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", GCC)
        .run()?;

    let folder = workspace::target().join(TARGET).join(PROFILE);
    let libraries = env::var_os("QEMU_LD_PREFIX").unwrap_or_else(|| LIBRARIES.into());
    let sets_time = |option: &String| option.starts_with("--timeout") || option == "--in-process";
    let has_timeout = args.suite.iter().any(sets_time);
    cmd!(shell, "{QEMU} {folder}/gpu-hl-suite --device host")
        .args(if has_timeout { &[][..] } else { &TIMEOUT })
        .args(&args.suite)
        .envs(setup::environment())
        .env("QEMU_LD_PREFIX", libraries)
        .env("GPU_HL_TEST_EMULATOR", QEMU)
        .env("CC", GCC)
        .run()?;
    Ok(())
}
