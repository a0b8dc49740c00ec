//! Fitting a configuration to a compiled kernel, where that takes the driver's knowledge.

use std::sync::Mutex;

use super::config::Shared;
use super::{Compiled, LaunchConfig, LaunchShape};
use crate::backend::{CacheSetting, Residency};
use crate::runtime::Device;
use crate::sync::lock;
use crate::{Error, Feature, KernelAttributes, Result};

/// How many answers of each kind a kernel remembers.
const REMEMBERED: usize = 32;

/// The driver's answers, so that launches do not ask again.
#[derive(Debug, Default)]
pub(super) struct Answers {
    best_lanes: Memo<Shared, u32>,
    residency: Memo<[u32; 2], Residency>,
}

type Memo<K, V> = Mutex<Vec<(K, V)>>;

fn recall<K: PartialEq, V: Copy>(
    memo: &Memo<K, V>,
    key: K,
    ask: impl FnOnce() -> Result<V>,
) -> Result<V> {
    let mut known = lock(memo);
    if let Some(&(_, answer)) = known.iter().find(|(old, _)| *old == key) {
        return Ok(answer);
    }
    let answer = ask()?;
    known.truncate(REMEMBERED - 1);
    known.insert(0, (key, answer));
    Ok(answer)
}

impl Compiled {
    #[cold]
    pub(in crate::runtime) fn refuse(&self, why: String) -> Error {
        Error::invalid(format!("cannot launch `{}`: {why}", self.name))
    }

    /// What `config` comes to, or the limit that it breaks.
    #[inline(always)]
    pub(in crate::runtime) fn shape(
        &self,
        device: &Device,
        config: &LaunchConfig,
    ) -> Result<LaunchShape> {
        let best = match config.wants_best_group() && self.groups.fixed.is_none() {
            true => self.best_lanes(device, config.shared())?,
            false => None,
        };
        let shape = config
            .resolve(&self.groups, device.target(), best)
            .map_err(|why| self.refuse(why))?;
        if shape.cooperative {
            self.check_cooperative(device, &{ shape })?;
        }
        Ok(shape)
    }

    fn check_cooperative(&self, device: &Device, shape: &LaunchShape) -> Result<()> {
        device.must_cooperate()?;
        let lanes = shape.group.iter().product();
        let shared = shape.shared_bytes;
        let most = u64::from(self.residency(lanes, shared)?.groups)
            * u64::from(device.info().compute_units);
        match shape.grid.iter().map(|&groups| u64::from(groups)).product::<u64>() {
            groups if groups > most => Err(self.refuse(format!(
                "a cooperative grid must run all at once, and has {groups} groups; the device holds {most} with {lanes} \
                 lanes and {shared} bytes of dynamic shared memory each"
            ))),
            _ => Ok(()),
        }
    }

    /// The group size that keeps the most lanes resident, the largest among equals, if the device
    /// can tell.
    fn best_lanes(&self, device: &Device, shared: Shared) -> Result<Option<u32>> {
        let step = device.subgroup_width();
        let most = self.groups.most_with(shared, device.target());
        if most < step || !device.supports(Feature::Occupancy) {
            return Ok(None);
        }
        let search = || {
            (1..=most / step)
                .map(|subgroups| subgroups * step)
                .try_fold((0, 0), |best, lanes| {
                    let groups = self
                        .raw
                        .residency(lanes, shared.bytes(lanes.into()) as u32)?
                        .groups;
                    Ok(best.max((groups * lanes, lanes)))
                })
        };
        recall(&self.answers.best_lanes, shared, || {
            search().map(|(_, lanes)| lanes)
        })
        .map(Some)
    }

    pub(super) fn residency(&self, lanes: u32, shared_bytes: u32) -> Result<Residency> {
        recall(&self.answers.residency, [lanes, shared_bytes], || {
            self.raw.residency(lanes, shared_bytes)
        })
    }

    pub(in crate::runtime) fn set_cache(&self, setting: CacheSetting) -> Result<()> {
        self.raw.set_cache(setting)?;
        lock(&self.answers.best_lanes).clear();
        lock(&self.answers.residency).clear();
        Ok(())
    }

    pub(super) fn attributes(&self, device: &Device) -> Result<KernelAttributes> {
        let fixed_lanes = self.groups.fixed.map(|size| size.iter().product());
        let mut attributes = KernelAttributes::default();
        attributes.max_group_size = fixed_lanes.unwrap_or(self.groups.most);
        attributes.fixed_group = self.groups.fixed;
        attributes.preferred_group_multiple = device.subgroup_width();
        attributes.shared_bytes = self.shared_bytes;
        attributes.max_dynamic_shared_bytes = self.groups.shared_room;
        attributes.private_bytes = self.private_bytes;
        self.raw.describe(&mut attributes).map(|()| attributes)
    }
}

impl Device {
    pub(super) fn must_cooperate(&self) -> Result<()> {
        match self.supports(Feature::CooperativeLaunch) {
            true => Ok(()),
            false => Err(self.unsupported("cooperative launches")),
        }
    }
}
