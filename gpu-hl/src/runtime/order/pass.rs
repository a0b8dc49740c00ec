//! Saves locking a tracker for a use that the open epoch has made already.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Epoch;

/// The last epoch that was admitted to all of an allocation, all of it written, and whether that
/// was for writing.
///
/// It counts only for an open epoch whose timeline is held. Any use that conflicts would have had
/// to close that epoch.
#[derive(Debug, Default)]
pub(in crate::runtime) struct Pass(AtomicU64);

impl Pass {
    #[inline]
    pub(super) fn admits(&self, epoch: &Epoch, writes: bool) -> bool {
        let held = self.0.load(Relaxed);
        held >> 1 == epoch.serial && held & 1 >= writes.into()
    }

    pub(super) fn grant(&self, epoch: &Epoch, writes: bool) {
        self.0.store(epoch.serial << 1 | u64::from(writes), Relaxed);
    }
}
