//! Compiled kernels, and the records in which they report their faults.

use std::any::Any;
use std::fmt::Debug;

use crate::{CacheSetting, FaultReport, KernelAttributes, Residency};
use crate::{Error, Result};

/// A compiled kernel.
pub trait Program: Any + Debug + Send + Sync {
    /// The most lanes in a group of this kernel, which its registers can hold below the target's.
    fn max_group_size(&self) -> u32;

    /// Replaces the attributes that the driver knows better than the runtime.
    fn describe(&self, _attributes: &mut KernelAttributes) -> Result<()> {
        Ok(())
    }

    /// For groups of `lanes` with `shared_bytes` of dynamic shared memory, both within its limits.
    /// It is asked only with `Feature::Occupancy`.
    fn residency(&self, _lanes: u32, _shared_bytes: u32) -> Result<Residency> {
        Err(Error::invalid("this device tells no occupancy"))
    }

    /// It is called only with `Feature::CachePreference`.
    fn set_cache(&self, _setting: CacheSetting) -> Result<()> {
        Ok(())
    }
}

/// Where kernels leave their faults: `Tag::REPORTS` reports, of which a launch's tag names one.
/// From one `take` to the next, only one queue uses it.
pub trait FaultRecord: Any + Debug + Send + Sync {
    /// Empties the record, and gives those of its first `used` reports that have a fault, in order.
    /// Called only when the signal that followed its last use has completed; must not wait for
    /// other work, and is cheap when there was no fault.
    fn take(&self, used: usize) -> Vec<FaultReport>;
}
