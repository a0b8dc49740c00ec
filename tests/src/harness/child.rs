//! Processes that a case starts, to test what happens once in a process: its first call, and its
//! exit.

use std::ffi::{OsStr, OsString};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::case::{Body, Entry};
use super::process::{self, Process};
use super::{Context, Selector};

/// Shorter than a case's time, so that the case ends its child before it is ended itself.
const TIMEOUT: Duration = Duration::from_secs(120);
/// The same under an emulator, whose cases have longer too.
const EMULATED_TIMEOUT: Duration = Duration::from_secs(1200);

/// Prepares to run the [`Case::child`](super::Case::child) whose whole name is `name`, such as
/// `devices::exit_early`.
pub(crate) fn child(context: &Context, name: &str) -> Child {
    Child {
        selector: context.selector.clone(),
        name: name.into(),
        label: String::new(),
        environment: Vec::new(),
    }
}

#[must_use = "nothing happens until `run` or `start`"]
pub(crate) struct Child {
    selector: Selector,
    name: String,
    label: String,
    environment: Vec<(OsString, Option<OsString>)>,
}

impl Child {
    /// Sets a variable of its environment.
    pub(crate) fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.environment
            .push((name.as_ref().into(), Some(value.as_ref().into())));
        self
    }

    /// Takes a variable out of its environment.
    pub(crate) fn without(mut self, name: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.as_ref().into(), None));
        self
    }

    /// Puts this before each of its lines, to tell it from others.
    pub(crate) fn label(self, label: String) -> Self {
        Self { label, ..self }
    }

    /// Runs it, and returns its standard output and error. It fails unless the process exits with
    /// 0.
    pub(crate) fn run(self) -> Result<String> {
        let timeout = super::emulator().map_or(TIMEOUT, |_| EMULATED_TIMEOUT);
        self.start(timeout)?.finish()
    }

    /// Starts it, to end within `timeout`.
    pub(crate) fn start(self, timeout: Duration) -> Result<Running> {
        let mut command = process::this_program()?;
        command.args(["--child", self.selector.as_str(), &self.name]);
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let (process, deadline) = (Process::start(command)?, Instant::now() + timeout);
        Ok(Running {
            process,
            child: self,
            timeout,
            deadline,
            output: String::new(),
        })
    }
}

/// Dropping it kills the process.
pub(crate) struct Running {
    process: Process,
    child: Child,
    timeout: Duration,
    deadline: Instant,
    output: String,
}

impl Running {
    fn line(&mut self, deadline: Instant) -> Option<String> {
        let line = self.process.line(deadline)?;
        // The supervisor looks here for Oclgrind's reports, and shows it all if the case fails.
        eprintln!("{}{line}", self.child.label);
        self.output.extend([&line, "\n"]);
        Some(line)
    }

    /// Waits until it prints the line `wanted`.
    pub(crate) fn expect(&mut self, wanted: &str) -> Result<()> {
        let was_printed =
            std::iter::from_fn(|| self.line(self.deadline)).any(|line| line == wanted);
        let Child { label, name, .. } = &self.child;
        ensure!(
            was_printed,
            "{label}`{name}` ended, or ran for {:?}, without printing `{wanted}`",
            self.timeout
        );
        Ok(())
    }

    /// As [`Child::run`].
    pub(crate) fn finish(mut self) -> Result<String> {
        while self.line(self.deadline).is_some() {}
        let Child { label, name, .. } = &self.child;
        let Some(status) = self.process.wait(self.deadline) else {
            bail!("{label}`{name}` did not end within {:?}", self.timeout)
        };
        ensure!(status.success(), "{label}`{name}` ended with {status}");
        Ok(std::mem::take(&mut self.output))
    }
}

/// Shows what it has printed and nobody has read, which may be why the case failed.
impl Drop for Running {
    fn drop(&mut self) {
        self.process.kill();
        let deadline = Instant::now() + Duration::from_secs(1);
        while self.line(deadline).is_some() {}
    }
}

/// The child's side.
pub(super) fn serve(selector: &Selector, entry: &Entry) -> Result<()> {
    match entry.case.body {
        Body::Child(main) => main(selector),
        Body::Test(_) => bail!("`{}` was not made by `Case::child`", entry.name),
    }
}
