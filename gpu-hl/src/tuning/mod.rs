//! The numbers that make the [primitives](crate::primitives) fast on a device.
//!
//! A stream starts with numbers that ship for its kind of device, overlaid with what `gpu-hl tune` has found for the very
//! model, and [`Stream::set_tuning`](crate::Stream::set_tuning) overlays those. Any allowed value gives right results: what
//! does not fit a device's limits or an item's size is reduced until it does.

mod file;
mod knobs;

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::LazyLock;

pub use file::TuningFile;
pub use knobs::{Knob, knobs};

use crate::ir::{Architecture, Target};
use crate::{DeviceInfo, Error, Result};

/// Values for some [`knobs()`], by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tuning(BTreeMap<Box<str>, u32>);

/// What every NVIDIA GPU starts with. `gpu-hl tune` found it on an H100.
static HOPPER: LazyLock<TuningFile> =
    LazyLock::new(|| include_str!("hopper.txt").parse().expect("a test reads the table that ships"));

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
        let knob = knobs::find(name).ok_or_else(|| Error::invalid(format!("there is no knob `{name}`")))?;
        if !knob.values().contains(&value) {
            return Err(Error::invalid(format!("`{name}` takes one of {:?}, and not {value}", knob.values())));
        }
        self.0.insert(name.into(), value);
        Ok(self)
    }

    /// The value of the knob `name`, if it has one.
    pub fn get(&self, name: &str) -> Option<u32> {
        self.0.get(name).copied()
    }

    /// Its names and values, in the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u32)> {
        self.0.iter().map(|(name, &value)| (&**name, value))
    }

    /// Takes all of `other`'s values, and keeps the rest of its own.
    pub fn overlay(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    /// A value for every knob.
    pub(crate) fn of_device(target: &Target, info: &DeviceInfo) -> Self {
        let mut tuning = Self(knobs().iter().map(|knob| (knob.name().into(), knob.modest)).collect());
        if let Architecture::Nvidia { .. } = target.architecture {
            HOPPER.sections().for_each(|shipped| tuning.overlay(shipped));
        }
        if let Some(found) = TuningFile::of_user().get(info) {
            tuning.overlay(found);
        }
        tuning
    }

    /// Gives the value of each knob of `family`, in a tuning that has them all.
    pub(crate) fn family<'a>(&'a self, family: &'a str) -> impl Fn(&str) -> usize + 'a {
        let members = self.0.range::<str, _>((Bound::Excluded(family), Bound::Unbounded));
        move |name| {
            let mut members = members.clone().map_while(|(whole, value)| Some((whole.strip_prefix(family)?, value)));
            *members.find(|(rest, _)| rest.strip_prefix('.') == Some(name)).expect("there is such a knob").1 as usize
        }
    }
}
