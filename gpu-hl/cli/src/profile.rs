//! `--profile`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use gpu_hl::profile::{self, Installed, Summary, Trace};

use crate::files;

pub(crate) struct Profile {
    installed: [Installed; 2],
    trace: Arc<Trace>,
    summary: Arc<Summary>,
}

impl Profile {
    /// `used` are the command's other files, which the trace must not replace.
    pub(crate) fn begin(path: &Path, used: &[&Path]) -> Result<Self> {
        let real = |path: &Path| {
            path.canonicalize()
                .or_else(|_| std::path::absolute(path))
                .ok()
        };
        // The output may not exist yet, and then only its name tells.
        let is_used = used
            .iter()
            .any(|other| files::is_same(path, other) || real(other) == real(path));
        ensure!(
            !is_used,
            "`{}` cannot also take the profile",
            path.display()
        );
        // Whoever takes `--profile` for a flag puts an input after it.
        ensure!(
            !files::is_named_npy(path),
            "`{}` names an array, and --profile writes JSON there",
            path.display()
        );
        let has_contents = path
            .metadata()
            .is_ok_and(|old| old.is_file() && old.len() > 0);
        let is_json = path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        ensure!(
            !has_contents || is_json,
            "`{}` exists, and --profile replaces only a .json file",
            path.display()
        );
        let trace = Arc::new(Trace::create(path)?);
        let summary = Arc::new(Summary::default());
        Ok(Self {
            installed: [
                profile::install(trace.clone())?,
                profile::install(summary.clone())?,
            ],
            trace,
            summary,
        })
    }

    pub(crate) fn end(self) -> Result<()> {
        drop(self.installed);
        eprint!("{}", self.summary);
        Ok(self.trace.finish()?)
    }
}
