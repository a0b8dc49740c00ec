//! A device's primary context.

use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, Weak};

use cuda_sys::driver::{
    CU_DEVICE_CPU, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, Driver,
};

use super::library::{attribute, call};
use crate::Location;
use crate::helpers::{Raw, log_failure, retry_once};
use crate::{Result, fork};

#[derive(Debug)]
pub(super) struct Context {
    cu: Driver,
    pub device: CUdevice,
    pub raw: Raw<CUcontext>,
    /// The device's name, for errors.
    pub name: String,
    /// Whether waits should sleep. An event follows a flag of its own in that, and not the
    /// context's.
    pub sleeps: AtomicBool,
    /// The contexts whose memory it has mapped.
    pub peers: Mutex<Vec<Weak<Context>>>,
    /// Where it has mapped the memory of other processes.
    pub imports: Mutex<Vec<CUdeviceptr>>,
}

impl Context {
    pub(super) fn retain(cu: &Driver, device: CUdevice, name: &str) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the pointer is to a live handle.
        unsafe { call!(cu.cuDevicePrimaryCtxRetain(&mut raw, device)) }?;
        let (sleeps, peers, imports) = Default::default();
        Ok(Self {
            cu: cu.clone(),
            device,
            raw: Raw(raw),
            name: name.into(),
            sleeps,
            peers,
            imports,
        })
    }

    /// Makes this context the calling thread's, and gives the driver.
    ///
    /// The driver is asked each time, since other libraries change the current context too.
    #[inline(always)]
    pub(super) fn current(&self) -> Result<&Driver> {
        fork::check()?;
        let cu = &self.cu;
        let mut current = null_mut();
        // SAFETY: the pointer is to a live handle, and `self` retains the context.
        unsafe {
            call!(cu.cuCtxGetCurrent(&mut current))?;
            if current != self.raw.0 {
                call!(cu.cuCtxSetCurrent(self.raw.0))?;
            }
        }
        Ok(cu)
    }

    pub(super) fn attribute(&self, which: CUdevice_attribute) -> Result<u32> {
        attribute(self.current()?, self.device, which)
    }

    /// The driver's number for a side of managed memory.
    pub(super) fn processor(&self, side: Location) -> CUdevice {
        match side {
            Location::Host => CU_DEVICE_CPU,
            Location::Device => self.device,
        }
    }

    /// Runs the body of a `Drop` in this context.
    pub(super) fn release(&self, release: impl FnOnce(&Driver) -> Result<()>) {
        log_failure(retry_once(|| self.current()).and_then(release));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let cu = &self.cu;
        // SAFETY: this undoes `retain`, and every object made in the context has gone.
        log_failure(
            fork::check()
                .and_then(|()| unsafe { call!(cu.cuDevicePrimaryCtxRelease_v2(self.device)) }),
        );
    }
}
