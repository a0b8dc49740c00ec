//! Other programs that cases run.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The emulator that the suite runs under, if it was built for another processor.
pub(crate) fn emulator() -> Option<OsString> {
    env::var_os("GPU_HL_TEST_EMULATOR")
}

/// A program that was built for the same processor as the suite.
pub(crate) fn built_program(path: PathBuf) -> Command {
    let Some(emulator) = emulator() else {
        return Command::new(path);
    };
    let mut command = Command::new(emulator);
    command.arg(path);
    command
}

/// The system's C compiler: what `CC` names, or else `cc`.
pub(crate) fn c_compiler() -> Result<Command> {
    let variable = env::var("CC").unwrap_or_default();
    let mut words = variable.split_whitespace();
    let program = words.next().unwrap_or("cc");
    let compiler = || {
        let mut command = Command::new(program);
        command.args(words.clone());
        command
    };
    let version = compiler()
        .arg("--version")
        .output()
        .with_context(|| format!("`{program}` does not start"))?;
    ensure!(
        version.status.success(),
        "`{program} --version` ended with {}",
        version.status
    );
    Ok(compiler())
}

/// A Python that can import NumPy 2.3 or later, which `cargo xtask setup` installs. Earlier
/// versions print floats in another way.
pub(crate) fn python_with_numpy() -> Result<Command> {
    const PROBE: &str = "import numpy; assert numpy.lib.NumpyVersion(numpy.__version__) >= '2.3.0'";

    let program = if cfg!(windows) { "python" } else { "python3" };
    let probe = Command::new(program)
        .args(["-c", PROBE])
        .output()
        .with_context(|| format!("`{program}` does not start"))?;
    ensure!(
        probe.status.success(),
        "`{program}` has no NumPy 2.3 or later"
    );
    Ok(Command::new(program))
}

/// Skips the case unless that Python can import SciPy too.
pub(crate) fn skip_without_scipy() -> Result<()> {
    let probe = python_with_numpy().and_then(|mut python| {
        let status = python.args(["-c", "import scipy"]).output()?.status;
        ensure!(status.success(), "Python has no SciPy");
        Ok(())
    });
    probe.map_err(|error| super::skip(format!("{error:#}")))
}
