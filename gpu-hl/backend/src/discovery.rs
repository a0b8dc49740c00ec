//! Finding the devices of each back end.

use std::sync::Arc;

use crate::{Adapter, Backend, DeviceInfo, Platform, Result, cal, cuda, fork, host, opencl};

/// The devices of one kind, or why there are none.
pub fn adapters(backend: Backend) -> Result<Vec<Arc<dyn Adapter>>> {
    fork::watch()?;
    match backend {
        Backend::Cuda => cuda::adapters(),
        Backend::OpenCl => opencl::adapters(),
        Backend::Cal => cal::adapters(),
        Backend::Host => Ok(vec![host::adapter(host::HostOptions::default())]),
    }
}

impl Backend {
    /// Its devices, which are not opened.
    ///
    /// # Errors
    /// [`Error::Unavailable`](crate::Error::Unavailable), with what was tried, if its library is
    /// missing or finds no device.
    pub fn devices(self) -> Result<Vec<DeviceInfo>> {
        Ok(adapters(self)?
            .iter()
            .map(|adapter| adapter.info().clone())
            .collect())
    }

    /// Its platforms that have a device.
    ///
    /// # Errors
    /// As [`devices`](Self::devices).
    pub fn platforms(self) -> Result<Vec<Platform>> {
        let mut platforms: Vec<_> = self
            .devices()?
            .into_iter()
            .map(|info| info.platform)
            .collect();
        let mut seen = rustc_hash::FxHashSet::default();
        platforms.retain(|platform| seen.insert(platform.clone()));
        Ok(platforms)
    }
}

impl Platform {
    /// Its devices, which are not opened.
    ///
    /// # Errors
    /// As [`Backend::devices`].
    pub fn devices(&self) -> Result<Vec<DeviceInfo>> {
        Ok(self
            .backend
            .devices()?
            .into_iter()
            .filter(|info| info.platform == *self)
            .collect())
    }
}
