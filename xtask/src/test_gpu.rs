//! `test-gpu`: runs the workspace's own tests, and then the suite on every device.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use xshell::{Shell, cmd};

use crate::bundle::{self, Program};
use crate::{setup, soft_cal, workspace};

const SUITE: Program = Program {
    package: "gpu-hl-tests",
    binary: "gpu-hl-suite",
    profile: "suite",
};

/// Unless it is set, the suite's CAL device is soft-cal.
const CAL_VARIABLE: &str = "GPU_HL_CAL_DIR";

/// The reasons that `#[ignore]` may give, each with the suite's name for what such a test needs.
const NEEDS: [(&str, &str); 3] = [
    ("needs a CUDA device", "cuda"),
    ("needs an OpenCL device", "opencl"),
    ("needs NVRTC", "nvrtc"),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Leave out the workspace's `cargo test`.
    #[arg(long)]
    suite_only: bool,

    /// Run nothing, and write the suite to DIR for a machine without Rust. Its `run.sh` takes the
    /// suite's options.
    #[arg(long, value_name = "DIR", conflicts_with = "suite")]
    bundle: Option<PathBuf>,

    /// The suite's options: a filter, --device, --full, --require and more. `-- --help` lists them.
    #[arg(allow_hyphen_values = true, value_name = "SUITE OPTIONS")]
    suite: Vec<String>,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> Result<()> {
    let soft_cal = soft_cal::build(shell)?;
    if let Some(folder) = &args.bundle {
        return bundle::write(shell, folder, &SUITE, &[], &[soft_cal]);
    }
    // After the first of the suite's options, clap takes every word for another, `--suite-only`
    // too.
    let options: Vec<_> = args
        .suite
        .iter()
        .filter(|option| *option != "--suite-only")
        .collect();
    let only_asks = options
        .iter()
        .any(|option| ["-h", "--help", "--list"].contains(&option.as_str()));
    let suite_only = args.suite_only || options.len() < args.suite.len() || only_asks;

    let program = SUITE.build(shell, &[])?;
    let cal = std::env::var_os(CAL_VARIABLE).unwrap_or(soft_cal.into());
    let suite = || {
        cmd!(shell, "{program}")
            .args(&options)
            .envs(setup::environment())
            .env(CAL_VARIABLE, &cal)
            .quiet()
    };
    // Asking what is present also checks the options and `--require`, before any long wait.
    let unit_tests_passed = suite_only || cargo_test(shell, &suite().arg("--present").read()?)?;
    suite().run()?;
    ensure!(
        unit_tests_passed,
        "the suite passed, but `cargo test` failed above"
    );
    Ok(())
}

/// Runs the workspace's tests, then those that were ignored for need of something `present`. Tells
/// whether all passed.
fn cargo_test(shell: &Shell, present: &str) -> Result<bool> {
    let cargo = workspace::cargo();
    let test = || cmd!(shell, "{cargo} test --workspace --no-fail-fast").envs(setup::environment());

    let mut first = Command::from(test()).stdout(Stdio::piped()).spawn()?;
    let mut ignored = Vec::new();
    for line in BufReader::new(first.stdout.take().context("cargo has no output")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).trim_end().to_owned();
        println!("{line}");
        if let Some(rest) = line.strip_prefix("test ")
            && let Some((name, reason)) = rest.split_once(" ... ignored, ")
        {
            ignored.push((name.to_owned(), reason.to_owned()));
        }
    }
    let passed = first.wait()?.success();

    let mut runnable = Vec::new();
    for (name, reason) in ignored {
        let Some((_, part)) = NEEDS.iter().find(|(known, _)| *known == reason) else {
            bail!(
                "`{name}` would never run: it is ignored as \"{reason}\", which is not in {}'s list",
                file!()
            );
        };
        if present.lines().any(|line| line == *part) {
            runnable.push(name);
        }
    }
    if runnable.is_empty() {
        return Ok(passed);
    }
    // Only unit tests give reasons; the bindings' own harness decides for itself, and takes one
    // name at most.
    let second = test()
        .args(["--lib", "--", "--ignored", "--exact"])
        .args(&runnable);
    let ignored_passed = second.run().is_ok();
    Ok(passed && ignored_passed)
}
