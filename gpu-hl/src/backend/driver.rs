//! What the back ends that hand printed source to a vendor's driver have in common.

use std::any::Any;
use std::ffi::CString;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Argument, FaultReport, Launch, RawFault, Region, Sampler};
use crate::codegen::{Report, Reports};
pub(super) use crate::error::unavailable;
use crate::sync::lock;
use crate::{Error, Result};

/// A driver's object, or an address that a driver gave.
#[derive(Debug)]
#[repr(transparent)]
pub(super) struct Raw<T>(pub T);

// SAFETY: both drivers let any thread use any object. Using the pointer takes `unsafe` of its own.
unsafe impl<T> Send for Raw<*mut T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Raw<*mut T> {}

/// The back end's own type behind one of the traits.
#[inline]
pub(super) fn own<T: Any>(object: &dyn Any) -> Result<&T> {
    object
        .downcast_ref()
        .ok_or_else(|| Error::invalid("an object of another back end was passed to this device"))
}

/// For a call whose failure would leak, hang or leave memory in use, and may be passing.
pub(super) fn twice<T>(call: impl Fn() -> Result<T>) -> Result<T> {
    call().or_else(|_| call())
}

/// For a `Drop`, which has nobody to tell.
pub(super) fn log_failure(result: Result<()>) {
    if let Err(error) = result {
        tracing::debug!(%error, "could not release a driver's object");
    }
}

pub(super) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::invalid("text for a driver must not contain a NUL"))
}

/// The text that a driver wrote into `bytes`.
pub(super) fn from_c_string(bytes: &[u8]) -> String {
    let end = bytes
        .iter()
        .position(|&byte| byte == 0)
        .unwrap_or(bytes.len());
    String::from_utf8_lossy(&bytes[..end]).trim().into()
}

impl<'a> Launch<'a> {
    #[inline]
    pub(super) fn region(&self, argument: usize) -> Result<Region<'a>> {
        match self.arguments.get(argument) {
            Some(&Argument::Buffer(region)) => Ok(region),
            _ => Err(mismatch()),
        }
    }

    #[inline]
    pub(super) fn scalar(&self, argument: usize) -> Result<u64> {
        match self.arguments.get(argument) {
            Some(&Argument::Scalar(bits)) => Ok(bits),
            _ => Err(mismatch()),
        }
    }

    /// An image as the back end's own type, and its sampler if it has one.
    pub(super) fn image<T: Any>(&self, argument: usize) -> Result<(&'a T, Option<Sampler>)> {
        match self.arguments.get(argument) {
            Some(&Argument::Image(image, sampler)) => Ok((own(image)?, sampler)),
            _ => Err(mismatch()),
        }
    }

    pub(super) fn texture<T: Any>(&self, argument: usize) -> Result<(&'a T, Sampler)> {
        let (image, sampler) = self.image(argument)?;
        Ok((image, sampler.ok_or_else(mismatch)?))
    }

    #[inline]
    pub(super) fn own_record<T: Any>(&self) -> Result<&'a T> {
        own(self.record.ok_or_else(mismatch)?)
    }
}

#[cold]
fn mismatch() -> Error {
    Error::invalid("a launch's arguments do not fit its kernel")
}

/// Tracks whether the device's side of a fault record is ready for a kernel.
///
/// A new record, or one that held a fault, is cleared by the next queue to use it. So neither
/// making nor emptying a record waits for the device.
#[derive(Debug, Default)]
pub(super) struct Readiness {
    ready: AtomicBool,
    clearing: Mutex<()>,
}

impl Readiness {
    /// Calls `clear` if it is needed. No thread returns before `clear` has put its commands in the
    /// queue.
    #[inline]
    pub(super) fn ensure(&self, clear: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.ready.load(Ordering::Acquire) {
            return Ok(());
        }
        let _clearing = lock(&self.clearing);
        if !self.ready.load(Ordering::Acquire) {
            clear()?;
            self.ready.store(true, Ordering::Release);
        }
        Ok(())
    }

    /// Empties the host's side of the record.
    ///
    /// # Safety
    /// `reports` is valid, and no command that writes it is in flight.
    pub(super) unsafe fn take(&self, reports: *mut Reports, used: usize) -> Vec<FaultReport> {
        let _clearing = lock(&self.clearing);
        // SAFETY: the caller keeps the device away, and the lock other threads.
        let reports = unsafe { &mut *reports };
        let mut found = Vec::new();
        for (report, position) in reports[..used].iter_mut().zip(0..) {
            if report.last_tag == 0 {
                continue;
            }
            let steps = report.steps();
            let Report {
                site,
                index,
                length,
                ..
            } = std::mem::take(report);
            let fault = Ok(RawFault {
                site: site.wrapping_sub(1),
                index,
                length,
            });
            found.push(FaultReport {
                position,
                steps,
                fault,
            });
            self.ready.store(false, Ordering::Release);
        }
        found
    }
}
