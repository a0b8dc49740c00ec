//! What an open device can be asked, and what can be set on it as a whole.

use crate::{Attribute, AttributeValue, CachePreference, Limit, WaitPolicy};
use crate::{Error, Result};

/// The part of [`Device`](crate::Device) that moves no data. A method that goes with a
/// [`Feature`](crate::Feature) is called only where that is supported.
pub trait Controls {
    fn compiler_version(&self) -> String;

    fn free_memory(&self) -> Result<u64>;

    /// `attribute` is of this back end. It is `None` if the driver does not know it.
    fn attribute(&self, _attribute: Attribute) -> Result<Option<AttributeValue>> {
        Ok(None)
    }

    /// `None` if the device lacks this one.
    fn limit(&self, _limit: Limit) -> Result<Option<usize>> {
        Ok(None)
    }

    /// The device has this limit.
    fn set_limit(&self, _limit: Limit, _value: usize) -> Result<()> {
        Err(no_settings())
    }

    fn cache_preference(&self) -> Result<CachePreference> {
        Err(no_settings())
    }

    fn set_cache_preference(&self, _preference: CachePreference) -> Result<()> {
        Err(no_settings())
    }

    fn wait_policy(&self) -> Result<WaitPolicy> {
        Err(no_settings())
    }

    fn set_wait_policy(&self, _policy: WaitPolicy) -> Result<()> {
        Err(no_settings())
    }
}

fn no_settings() -> Error {
    Error::invalid("this device has no such setting")
}
