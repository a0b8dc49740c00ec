//! The numbers that make the [primitives](crate::primitives) fast on a device.
//!
//! A stream starts with numbers that ship for its kind of device, overlaid with what `gpu-hl tune`
//! has found for the very model, and [`Stream::set_tuning`](crate::Stream::set_tuning) overlays
//! those. Any allowed value gives right results: what does not fit a device's limits or an item's
//! size is reduced until it does.

mod file;
mod knobs;

use std::sync::LazyLock;

pub use file::TuningFile;
pub use knobs::{Knob, knobs};

use crate::ir::{Architecture, Target};
use crate::{DeviceInfo, Error, Result};

/// Values for some [`knobs()`], by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tuning(
    /// In the order of the names.
    Vec<(Box<str>, u32)>,
);

/// What `gpu-hl tune` found on an H100. Every NVIDIA GPU starts with the first section, and then
/// takes any of its own.
static HOPPER: LazyLock<TuningFile> = LazyLock::new(|| {
    include_str!("hopper.txt")
        .parse()
        .expect("a test reads the table that ships")
});

impl Tuning {
    /// One with no values.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same, with `value` for the knob `name`.
    ///
    /// # Errors
    /// If there is no such knob, or it does not take that value.
    pub fn with(mut self, name: &str, value: u32) -> Result<Self> {
        let knob = knobs::find(name)
            .ok_or_else(|| Error::invalid(format!("there is no knob `{name}`")))?;
        if !knob.values().contains(&value) {
            return Err(Error::invalid(format!(
                "`{name}` takes one of {:?}, and not {value}",
                knob.values()
            )));
        }
        self.set(name, value);
        Ok(self)
    }

    /// The value of the knob `name`, if it has one.
    pub fn get(&self, name: &str) -> Option<u32> {
        self.find(name).ok().map(|index| self.0[index].1)
    }

    /// Its names and values, in the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u32)> {
        self.0.iter().map(|(name, value)| (&**name, *value))
    }

    /// Takes all of `other`'s values, and keeps the rest of its own.
    pub fn overlay(&mut self, other: &Self) {
        other.iter().for_each(|(name, value)| self.set(name, value));
    }

    /// A value for every knob.
    pub(crate) fn of_device(target: &Target, info: &DeviceInfo) -> Self {
        let defaults = knobs().iter().map(|knob| (knob.name().into(), knob.modest));
        let mut tuning = Self(defaults.collect());
        if let Architecture::Nvidia { .. } = target.architecture {
            for shipped in [HOPPER.first(), HOPPER.get(info)].into_iter().flatten() {
                tuning.overlay(shipped);
            }
        }
        if let Some(found) = TuningFile::of_user().get(info) {
            tuning.overlay(found);
        }
        tuning
    }

    /// Gives the value of each knob of `family`, in a tuning that has them all.
    pub(crate) fn family<'a>(&'a self, family: &'a str) -> impl Fn(&str) -> usize + 'a {
        // The names are sorted, so the search can start at the family's first.
        let first = self.0.partition_point(|(name, _)| **name < *family);
        let members = &self.0[first..];
        move |name| {
            // Whether `whole` is `family.name`. Comparing lengths first is the quickest way to say
            // no.
            let is_sought = |whole: &str| {
                whole.len() == family.len() + 1 + name.len()
                    && whole
                        .strip_suffix(name)
                        .and_then(|rest| rest.strip_suffix('.'))
                        == Some(family)
            };
            let found = members.iter().find(|(whole, _)| is_sought(whole));
            let (_, value) = found.expect("there is such a knob");
            *value as usize
        }
    }

    fn find(&self, name: &str) -> std::result::Result<usize, usize> {
        self.0.binary_search_by(|(known, _)| (**known).cmp(name))
    }

    fn set(&mut self, name: &str, value: u32) {
        match self.find(name) {
            Ok(index) => self.0[index].1 = value,
            Err(index) => self.0.insert(index, (name.into(), value)),
        }
    }
}
