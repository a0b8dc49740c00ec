//! Lets a command skip admission when the open epoch has made the same use already.
//!
//! Admission locks a tracker for each use. A loop that launches kernels on the same buffers would
//! pay for that at every launch, and learn nothing new.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Epoch;

/// The last epoch that was admitted to the whole of an allocation, with no byte left to clear. The
/// low bit says whether that was for writing, and the other bits are the epoch's serial.
///
/// Only ask about an open epoch whose timeline is locked. Then a hit cannot be stale, because a
/// conflicting use by another stream would have had to close that epoch.
#[derive(Debug, Default)]
pub(in crate::runtime) struct AdmissionCache(AtomicU64);

impl AdmissionCache {
    /// Whether `epoch` may read the allocation at once, and write it too if `writes`.
    #[inline]
    pub(super) fn admits(&self, epoch: &Epoch, writes: bool) -> bool {
        let cached = self.0.load(Relaxed);
        let serial = cached >> 1;
        let may_write = cached & 1 == 1;
        serial == epoch.serial && (may_write || !writes)
    }

    pub(super) fn remember(&self, epoch: &Epoch, writes: bool) {
        self.0.store(epoch.serial << 1 | u64::from(writes), Relaxed);
    }
}
