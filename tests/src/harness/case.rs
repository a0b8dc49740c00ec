//! What a group of tests is written with.

use std::collections::HashSet;
use std::fmt;

use anyhow::{Result, ensure};
use gpu_hl::{Backend, Device, DeviceKind};

use super::Selector;

/// Cases on one subject: a column of the matrix.
pub(crate) struct Group {
    pub name: &'static str,
    pub cases: &'static [Case],
}

/// One test. It fails by returning an error, panicking, crashing or hanging.
#[derive(Clone, Copy)]
pub(crate) struct Case {
    name: &'static str,
    pub(super) body: Body,
    pub(super) full: bool,
    pub(super) once: bool,
    pub(super) racy: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Body {
    Test(fn(&Context) -> Result<()>),
    Child(fn(&Selector) -> Result<()>),
}

impl Case {
    /// A case that runs on every device.
    pub(crate) const fn new(name: &'static str, test: fn(&Context) -> Result<()>) -> Self {
        Self {
            name,
            body: Body::Test(test),
            full: false,
            once: false,
            racy: false,
        }
    }

    /// No test by itself, but the `main` of a process that a case starts with
    /// [`child`](super::child()). Nothing in that process has called gpu-hl yet.
    pub(crate) const fn child(name: &'static str, main: fn(&Selector) -> Result<()>) -> Self {
        Self {
            name,
            body: Body::Child(main),
            full: false,
            once: false,
            racy: false,
        }
    }

    /// Runs only under `--full`, and is not checked for races on the host.
    pub(crate) const fn full(self) -> Self {
        Self { full: true, ..self }
    }

    /// Needs no particular device, and so runs once, on the host.
    pub(crate) const fn once(self) -> Self {
        Self { once: true, ..self }
    }

    /// Races on purpose, so the host does not check it, and Oclgrind's reports of races do not fail
    /// it.
    pub(crate) const fn racy(self) -> Self {
        Self { racy: true, ..self }
    }

    pub(super) fn is_child(&self) -> bool {
        matches!(self.body, Body::Child(_))
    }
}

/// What a case runs with.
pub(crate) struct Context {
    pub device: Device,
    /// Whether `--full` was given.
    pub full: bool,
    /// What opened the device.
    pub selector: Selector,
}

impl Context {
    /// Whether the device is Oclgrind, on which a case should keep to a few thousand lanes.
    /// soft-cal is as quick as the host.
    pub(crate) fn is_slow(&self) -> bool {
        is_oclgrind(&self.device)
    }
}

pub(crate) fn is_oclgrind(device: &Device) -> bool {
    (device.info().backend, device.info().kind) == (Backend::OpenCl, DeviceKind::Simulator)
}

/// The error with which a case says that it cannot run here.
pub(crate) fn skip(reason: impl fmt::Display) -> anyhow::Error {
    anyhow::Error::msg(Skip(reason.to_string()))
}

#[derive(Debug)]
pub(super) struct Skip(pub String);

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "skipped: {}", self.0)
    }
}

/// A case under its whole name, `group::case`.
pub(super) struct Entry {
    pub group: &'static str,
    pub name: String,
    pub case: Case,
}

impl Entry {
    pub(super) fn all(groups: &[Group]) -> Result<Vec<Self>> {
        let (mut entries, mut names) = (Vec::new(), HashSet::new());
        for group in groups {
            for &case in group.cases {
                let name = format!("{}::{}", group.name, case.name);
                ensure!(names.insert(name.clone()), "two cases are named `{name}`");
                entries.push(Self {
                    group: group.name,
                    name,
                    case,
                });
            }
        }
        Ok(entries)
    }
}
