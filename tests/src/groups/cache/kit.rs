//! A cache in a temporary folder, and processes that use it.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::Backend;
use tempfile::TempDir;

use super::process::{STATS, STEPS};
use crate::harness::{Context, child, skip};

/// A process's `cache::Stats`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Counts {
    pub hits: u64,
    pub misses: u64,
    pub rejected: u64,
    pub unsaved: u64,
}

pub(super) const NONE: Counts = Counts {
    hits: 0,
    misses: 0,
    rejected: 0,
    unsaved: 0,
};

pub(super) struct Cache<'a> {
    context: &'a Context,
    /// It does not exist at first.
    pub folder: PathBuf,
    _parent: TempDir,
}

impl<'a> Cache<'a> {
    /// Skips the case on a device that has no compiler.
    pub(super) fn of(context: &'a Context) -> Result<Self> {
        match context.device.info().backend != Backend::Host || context.selector.as_str() == "nvrtc"
        {
            true => Self::for_any(context),
            false => Err(skip("the host compiles nothing")),
        }
    }

    pub(super) fn for_any(context: &'a Context) -> Result<Self> {
        let parent = TempDir::new()?;
        Ok(Self {
            context,
            folder: parent.path().join("kernel cache"),
            _parent: parent,
        })
    }

    /// Has a new process take `steps`, which [`super::process`] explains, with more variables in
    /// its environment.
    pub(super) fn run(&self, steps: &str, variables: &[(&str, &str)]) -> Result<Counts> {
        let process = child(self.context, "cache::run_steps").env("GPU_HL_CACHE_DIR", &self.folder);
        let usual = [
            (STEPS, steps),
            ("GPU_HL_CACHE", ""),
            ("GPU_HL_CACHE_LIMIT", ""),
        ];
        let output = usual
            .iter()
            .chain(variables)
            .fold(process, |process, (name, value)| process.env(name, value))
            .run()?;
        let line = output
            .lines()
            .find_map(|line| line.strip_prefix(STATS))
            .context("no statistics were printed")?;
        let numbers = line
            .split_whitespace()
            .map(str::parse)
            .collect::<Result<Vec<_>, _>>()?;
        let [hits, misses, rejected, unsaved] = numbers
            .try_into()
            .ok()
            .context("the statistics are cut off")?;
        Ok(Counts {
            hits,
            misses,
            rejected,
            unsaved,
        })
    }

    pub(super) fn expect_with(
        &self,
        steps: &str,
        variables: &[(&str, &str)],
        expected: Counts,
    ) -> Result<()> {
        let found = self.run(steps, variables)?;
        ensure!(
            found == expected,
            "`{steps}` with {variables:?} gave {found:?}, not {expected:?}"
        );
        Ok(())
    }

    pub(super) fn expect(&self, steps: &str, expected: Counts) -> Result<()> {
        self.expect_with(steps, &[], expected)
    }

    /// The files whose names end in `.extension`.
    pub(super) fn files(&self, extension: &str) -> Result<Vec<PathBuf>> {
        let paths = fs::read_dir(&self.folder)?
            .map(|file| Ok(file?.path()))
            .collect::<Result<Vec<_>>>()?;
        Ok(paths
            .into_iter()
            .filter(|path| path.extension().is_some_and(|own| own == extension))
            .collect())
    }

    pub(super) fn bytes(&self) -> Result<u64> {
        self.files("kernel")?
            .iter()
            .map(|path| Ok(fs::metadata(path)?.len()))
            .sum()
    }
}
