//! What can be asked of any compiled kernel, and set on it.

use super::{Compiled, LaunchConfig, LaunchShape};
use crate::backend::CacheSetting;
use crate::runtime::Device;
use crate::{CachePreference, Error, Feature, KernelAttributes, Result};

pub(crate) mod sealed {
    use std::sync::Arc;

    use super::{CacheSetting, Compiled, Device, Result};

    /// A kernel as most launches run it.
    #[derive(Debug)]
    pub struct Usual<'a>(
        pub(in crate::runtime) Arc<Compiled>,
        pub(in crate::runtime) &'a Device,
    );

    #[derive(Debug)]
    pub struct Setting(pub(in crate::runtime) CacheSetting);

    pub trait Sealed {
        fn usual(&self) -> Result<Usual<'_>>;

        /// Applies to every variant, those still to be compiled too.
        fn apply(&self, setting: Setting) -> Result<()>;
    }
}

use sealed::{Setting, Usual};

/// How much of a device a launch can keep busy.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// The groups that one compute unit holds at once.
    pub groups_per_unit: u32,
    /// The groups that the whole device holds at once, which is the largest cooperative grid.
    pub groups: u32,
    /// The share, from 0 to 1, of a compute unit's lanes that they fill.
    pub fraction: f64,
}

/// A kernel that is compiled for one device. What is set on it holds for that device only.
pub trait Launchable: sealed::Sealed {
    /// Its registers, memory and limits.
    ///
    /// # Errors
    /// If the driver fails.
    fn attributes(&self) -> Result<KernelAttributes> {
        let Usual(kernel, device) = self.usual()?;
        kernel.attributes(device)
    }

    /// The grid, group and shared memory that a launch with `config` would have.
    ///
    /// # Errors
    /// The error that the launch would give, which names the limit that it breaks.
    fn shape(&self, config: LaunchConfig) -> Result<LaunchShape> {
        let Usual(kernel, device) = self.usual()?;
        kernel.shape(device, &config)
    }

    /// The lanes in the group that [`LaunchConfig::best_group`] chooses, with no dynamic shared
    /// memory.
    ///
    /// # Errors
    /// If the driver fails.
    fn best_group_size(&self) -> Result<u32> {
        Ok(self
            .shape(LaunchConfig::grid(1).best_group())?
            .group
            .iter()
            .product())
    }

    /// How much of the device the groups and the shared memory of `config` can fill. Its grid plays
    /// no part.
    ///
    /// # Errors
    /// [`Error::Unsupported`] without [`Feature::Occupancy`], and as [`shape`](Self::shape) if no
    /// such group can run.
    fn occupancy(&self, config: LaunchConfig) -> Result<Occupancy> {
        let Usual(kernel, device) = self.usual()?;
        if !device.supports(Feature::Occupancy) {
            return Err(device.unsupported("telling a kernel's occupancy"));
        }
        let shape = kernel.shape(device, &config.one_group())?;
        let residency = kernel.residency(shape.group.iter().product(), shape.shared_bytes)?;
        let lanes = shape
            .group
            .iter()
            .product::<u32>()
            .next_multiple_of(device.subgroup_width());
        Ok(Occupancy {
            groups_per_unit: residency.groups,
            groups: residency.groups * device.info().compute_units,
            fraction: f64::from(residency.groups * lanes) / f64::from(residency.max_lanes.max(1)),
        })
    }

    /// Asks for more cache or for more shared memory while it runs. The driver may do otherwise.
    ///
    /// # Errors
    /// [`Error::Unsupported`] without [`Feature::CachePreference`].
    fn set_cache_preference(&self, preference: CachePreference) -> Result<()> {
        set_cache(self, CacheSetting::Cache(preference))
    }

    /// Asks for a percentage of the most shared memory that a compute unit can have, the rest being
    /// cache. `None` leaves it to the driver, which may do otherwise in any case.
    ///
    /// # Errors
    /// Above 100, and [`Error::Unsupported`] without [`Feature::CachePreference`].
    fn set_shared_carveout(&self, percent: Option<u8>) -> Result<()> {
        match percent {
            Some(percent @ 101..) => Err(Error::invalid(format!(
                "a carve-out is 0 to 100 per cent, not {percent}"
            ))),
            _ => set_cache(self, CacheSetting::Carveout(percent)),
        }
    }
}

fn set_cache(kernel: &(impl Launchable + ?Sized), setting: CacheSetting) -> Result<()> {
    let Usual(_, device) = kernel.usual()?;
    if !device.supports(Feature::CachePreference) {
        return Err(device.unsupported("dividing memory between cache and shared memory"));
    }
    kernel.apply(Setting(setting))
}
