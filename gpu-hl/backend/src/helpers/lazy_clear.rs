//! Clears the device's side of a fault record only when a kernel is about to need it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Result;
use crate::codegen::{Report, Reports};
use crate::sync::lock;
use crate::{FaultReport, RawFault};

/// Tracks whether the device's side of a fault record is ready for a kernel.
///
/// A new record, or one that held a fault, is cleared by the next queue to use it. So neither
/// making nor emptying a record waits for the device.
#[derive(Debug, Default)]
pub(crate) struct LazyClear {
    ready: AtomicBool,
    clearing: Mutex<()>,
}

impl LazyClear {
    /// Calls `clear` if it is needed. No thread returns before `clear` has put its commands in the
    /// queue.
    #[inline]
    pub(crate) fn ensure(&self, clear: impl FnOnce() -> Result<()>) -> Result<()> {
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
    pub(crate) unsafe fn take(&self, reports: *mut Reports, used: usize) -> Vec<FaultReport> {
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
