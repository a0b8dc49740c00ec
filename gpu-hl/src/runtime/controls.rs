//! What an open device can be asked, and what can be set on it as a whole.

use super::{Device, closure};
use crate::backend;
use crate::{Attribute, AttributeValue, CachePreference, Feature, Limit, Result, WaitPolicy};

impl Device {
    /// The most lanes along each axis of a group.
    pub fn max_group_extent(&self) -> [u32; 3] {
        self.target().max_group_extent
    }

    /// The most groups along each axis of a grid.
    pub fn max_grid(&self) -> [u32; 3] {
        self.target().max_grid
    }

    /// The most bytes of shared memory that a group can have. OpenCL calls it local memory.
    pub fn max_shared_bytes(&self) -> u32 {
        self.target().max_shared_bytes
    }

    /// What compiles its kernels, such as `NVRTC 13.0` or `OpenCL C 1.2`.
    pub fn compiler_version(&self) -> String {
        self.0.raw.compiler_version()
    }

    /// The bytes of its memory that nothing holds now. What its [`pool`](Self::pool) has cached
    /// counts as held.
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) without [`Feature::FreeMemory`].
    pub fn free_memory(&self) -> Result<u64> {
        self.raw_with(Feature::FreeMemory, "telling its free memory")?
            .free_memory()
    }

    /// Asks its driver for any property.
    ///
    /// ```
    /// const CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: u32 = 38;
    ///
    /// match gpu_hl::Device::best()?.attribute(gpu_hl::Attribute::Cuda(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)) {
    ///     Ok(value) => println!("{:?} bytes", value.get::<i32>()),
    ///     Err(error) => println!("{error}"),
    /// }
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) if it is another back end's, or the driver
    /// does not know it.
    pub fn attribute(&self, attribute: Attribute) -> Result<AttributeValue> {
        closure::may_wait()?;
        let value = if attribute.backend() == self.info().backend {
            self.0.raw.attribute(attribute)?
        } else {
            None
        };
        value.ok_or_else(|| self.unsupported(format!("the attribute {attribute:?}")))
    }

    /// The present value of a limit.
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) without [`Feature::Limits`], or if it
    /// lacks this one.
    pub fn limit(&self, limit: Limit) -> Result<usize> {
        let what = format!("the limit {limit:?}");
        self.raw_with(Feature::Limits, &what)?
            .limit(limit)?
            .ok_or_else(|| self.unsupported(what))
    }

    /// Sets a limit, and gives the value that the driver made of it. It may wait for the device's
    /// work.
    ///
    /// # Errors
    /// As [`limit`](Self::limit), and if the driver refuses the value or has no memory for it. The
    /// device stays usable.
    pub fn set_limit(&self, limit: Limit, value: usize) -> Result<usize> {
        self.limit(limit)?;
        self.0.raw.set_limit(limit, value)?;
        self.limit(limit)
    }

    /// The preference of kernels that have none of their own.
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) without [`Feature::CachePreference`].
    pub fn cache_preference(&self) -> Result<CachePreference> {
        self.raw_with(Feature::CachePreference, "a cache preference")?
            .cache_preference()
    }

    /// Sets the preference of kernels that have none of their own. The driver may do otherwise.
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) without [`Feature::CachePreference`].
    pub fn set_cache_preference(&self, preference: CachePreference) -> Result<()> {
        self.raw_with(Feature::CachePreference, "a cache preference")?
            .set_cache_preference(preference)
    }

    /// What threads do while they wait for it.
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) without [`Feature::WaitPolicy`].
    pub fn wait_policy(&self) -> Result<WaitPolicy> {
        self.raw_with(Feature::WaitPolicy, "a wait policy")?
            .wait_policy()
    }

    /// Sets what threads do while they wait for work that is started from now on.
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) without [`Feature::WaitPolicy`].
    pub fn set_wait_policy(&self, policy: WaitPolicy) -> Result<()> {
        self.raw_with(Feature::WaitPolicy, "a wait policy")?
            .set_wait_policy(policy)
    }

    fn raw_with(&self, feature: Feature, what: &str) -> Result<&dyn backend::Device> {
        closure::may_wait()?;
        if self.supports(feature) {
            Ok(&*self.0.raw)
        } else {
            Err(self.unsupported(what))
        }
    }
}
