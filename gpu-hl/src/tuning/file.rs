//! Tunings for models of device, as text.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::LazyLock;
use std::{env, fmt, fs};

use super::{Tuning, knobs};
use crate::folders;
use crate::{DeviceInfo, Error, Result};

const MAGIC: &str = "gpu-hl tuning ";
const VERSION: u32 = 1;
/// Far more than a thousand devices need.
const MOST_BYTES: u64 = 16 << 20;
/// For one device. Each is put in its place in a list, which would take hours for a file that is
/// full of them.
const MOST_KNOBS: usize = 4096;

/// A [`Tuning`] for each of some models of device, as `gpu-hl tune` stores them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TuningFile(BTreeMap<String, Tuning>);

impl TuningFile {
    /// The file that devices take their tuning from: `GPU_HL_TUNING`, or else `gpu-hl/tuning.txt`
    /// in the user's folder of settings. There is none if that variable is `off`.
    pub fn path() -> Option<PathBuf> {
        match env::var_os("GPU_HL_TUNING").filter(|path| !path.is_empty()) {
            Some(path) => (path != "off").then(|| path.into()),
            None => Some(folders::settings()?.join("tuning.txt")),
        }
    }

    /// Reads a file.
    ///
    /// # Errors
    /// If it cannot be read, is damaged, or has a newer format.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut text = String::new();
        let read =
            fs::File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_string(&mut text));
        read.map_err(|cause| Error::io("read", path, cause))?;
        text.parse()
            .map_err(|error| Error::invalid(format!("`{}`: {error}", path.display())))
    }

    /// Replaces the file at `path` in one step, and makes its folder if need be.
    ///
    /// # Errors
    /// If it cannot be written. The old file is then as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = &fs::canonicalize(&path).unwrap_or_else(|_| path.as_ref().into());
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let write = || {
            fs::create_dir_all(folder)?;
            let mut new =
                tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
            new.write_all(self.to_string().as_bytes())?;
            new.persist(path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|cause| Error::io("write", path, cause))
    }

    /// What it has for the model of `device`, through the same back end.
    pub fn get(&self, device: &DeviceInfo) -> Option<&Tuning> {
        self.0.get(&model(device))
    }

    /// Overlays what it has for the model of `device`.
    pub fn add(&mut self, device: &DeviceInfo, tuning: &Tuning) {
        self.0.entry(model(device)).or_default().overlay(tuning);
    }

    /// Overlays each of its tunings with that of `other` for the same model, and takes the other
    /// models too.
    pub fn merge(&mut self, other: &Self) {
        other
            .0
            .iter()
            .for_each(|(model, tuning)| self.0.entry(model.clone()).or_default().overlay(tuning));
    }

    pub(super) fn first(&self) -> Option<&Tuning> {
        self.0.values().next()
    }

    /// What is at [`path`](Self::path), read once in a process. A bad file is logged, and counts as
    /// empty.
    pub(super) fn of_user() -> &'static Self {
        static FILE: LazyLock<TuningFile> = LazyLock::new(|| {
            match TuningFile::path().map(TuningFile::read) {
                Some(Ok(file)) => file,
                Some(Err(error)) if !matches!(&error, Error::Io { cause, .. } if cause.kind() == ErrorKind::NotFound) =>
                {
                    tracing::warn!(%error, "ignoring the tuning file");
                    TuningFile::default()
                }
                _ => TuningFile::default(),
            }
        });
        &FILE
    }
}

fn model(device: &DeviceInfo) -> String {
    format!(
        "{}: {}",
        device.backend,
        device.name.replace(char::is_control, " ").trim()
    )
}

impl FromStr for TuningFile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lines = text
            .trim_start_matches('\u{feff}')
            .lines()
            .flat_map(|line| line.split('\r'));
        let lines = (1..).zip(lines.map(str::trim));
        let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        match lines
            .next()
            .and_then(|(_, line)| line.strip_prefix(MAGIC)?.parse().ok())
        {
            Some(VERSION) => {}
            Some(newer @ 2..) => {
                return Err(Error::invalid(format!(
                    "it has format {newer}, and this gpu-hl reads up to {VERSION}"
                )));
            }
            _ => {
                return Err(Error::invalid(format!(
                    "a tuning file starts with `{MAGIC}{VERSION}`"
                )));
            }
        }
        let mut file = Self::default();
        let mut section = None;
        for (number, line) in lines.by_ref() {
            let bad = |why: &dyn fmt::Display| Error::invalid(format!("line {number}: {why}"));
            if line == "end" {
                return lines
                    .next()
                    .map_or(Ok(file), |_| Err(bad(&"there is more after `end`")));
            }
            if let Some(model) = line
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'))
            {
                section = Some(model);
                continue;
            }
            let line = line.split('#').next().unwrap_or(line);
            let pair = line
                .split_once('=')
                .and_then(|(name, value)| Some((name.trim(), value.trim().parse().ok()?)));
            let (name, value) =
                pair.ok_or_else(|| bad(&"expected `[device]`, `knob = number` or `end`"))?;
            let tuning = file
                .0
                .entry(
                    section
                        .ok_or_else(|| bad(&"a `[device]` must come first"))?
                        .into(),
                )
                .or_default();
            match knobs::find(name) {
                Some(_) => {
                    *tuning = std::mem::take(tuning)
                        .with(name, value)
                        .map_err(|error| bad(&error))?
                }
                // Another version of gpu-hl may have it.
                None => tuning.set(name, value),
            }
            if tuning.0.len() > MOST_KNOBS {
                return Err(bad(&format_args!(
                    "a device has more than {MOST_KNOBS} knobs"
                )));
            }
        }
        Err(Error::invalid("it is cut off: its last line is not `end`"))
    }
}

impl fmt::Display for TuningFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{MAGIC}{VERSION}")?;
        for (model, tuning) in &self.0 {
            writeln!(f, "\n[{model}]")?;
            tuning
                .iter()
                .try_for_each(|(name, value)| writeln!(f, "{name} = {value}"))?;
        }
        writeln!(f, "\nend")
    }
}
