//! Tunings for models of device, as UTF-8 text.
//!
//! ```text
//! gpu-hl tuning 1
//!
//! [back end: name of the device]
//! family.knob = 256    # a comment
//!
//! end
//! ```
//!
//! The last line shows that the file was not cut off.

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
        fs::File::open(path)
            .and_then(|file| file.take(MOST_BYTES).read_to_string(&mut text))
            .map_err(|cause| Error::io("read", path, cause))?;
        text.parse()
            .map_err(|error| Error::invalid(format!("`{}`: {error}", path.display())))
    }

    /// Replaces the file at `path` in one step, and makes its folder if need be.
    ///
    /// # Errors
    /// If it cannot be written. The old file is then as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        // If it is a symbolic link, the file that it points to is replaced.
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
        for (model, tuning) in &other.0 {
            self.0.entry(model.clone()).or_default().overlay(tuning);
        }
    }

    pub(super) fn first(&self) -> Option<&Tuning> {
        self.0.values().next()
    }

    /// What is at [`path`](Self::path), read once in a process. A bad file is logged, and counts as
    /// empty.
    pub(super) fn of_user() -> &'static Self {
        static FILE: LazyLock<TuningFile> = LazyLock::new(|| {
            let Some(path) = TuningFile::path() else {
                return TuningFile::default();
            };
            TuningFile::read(path).unwrap_or_else(|error| {
                if !is_not_found(&error) {
                    tracing::warn!(%error, "ignoring the tuning file");
                }
                TuningFile::default()
            })
        });
        &FILE
    }
}

fn is_not_found(error: &Error) -> bool {
    matches!(error, Error::Io { cause, .. } if cause.kind() == ErrorKind::NotFound)
}

/// The heading of a device's section.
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
        let mut lines = significant_lines(text);
        check_version(lines.next().map(|(_, line)| line))?;

        let mut file = Self::default();
        let mut section = None;
        while let Some((number, line)) = lines.next() {
            let bad = |why: &dyn fmt::Display| Error::invalid(format!("line {number}: {why}"));
            if line == "end" {
                return match lines.next() {
                    Some(_) => Err(bad(&"there is more after `end`")),
                    None => Ok(file),
                };
            }
            if let Some(model) = parse_heading(line) {
                section = Some(model);
                continue;
            }
            let Some((name, value)) = parse_knob(line) else {
                return Err(bad(&"expected `[device]`, `knob = number` or `end`"));
            };
            let Some(model) = section else {
                return Err(bad(&"a `[device]` must come first"));
            };

            let tuning = file.0.entry(model.into()).or_default();
            if knobs::find(name).is_some() {
                let checked = std::mem::take(tuning).with(name, value);
                *tuning = checked.map_err(|error| bad(&error))?;
            } else {
                // Another version of gpu-hl may have it.
                tuning.set(name, value);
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

/// The lines that are neither blank nor comments, each with its number.
fn significant_lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    // An editor may have added a byte order mark, and any system's line ends.
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .flat_map(|line| line.split('\r'))
        .map(str::trim);
    (1..)
        .zip(lines)
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

fn check_version(first_line: Option<&str>) -> Result<()> {
    let version = first_line.and_then(|line| line.strip_prefix(MAGIC)?.parse().ok());
    match version {
        Some(VERSION) => Ok(()),
        Some(newer @ 2..) => Err(Error::invalid(format!(
            "it has format {newer}, and this gpu-hl reads up to {VERSION}"
        ))),
        _ => Err(Error::invalid(format!(
            "a tuning file starts with `{MAGIC}{VERSION}`"
        ))),
    }
}

/// Reads `[model]`.
fn parse_heading(line: &str) -> Option<&str> {
    line.strip_prefix('[')?.strip_suffix(']')
}

/// Reads `name = number`, which a comment may follow.
fn parse_knob(line: &str) -> Option<(&str, u32)> {
    let without_comment = line.split('#').next()?;
    let (name, value) = without_comment.split_once('=')?;
    Some((name.trim(), value.trim().parse().ok()?))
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
