//! What is known of one block of memory: who may still be using which bytes, and which have never
//! been written.
//!
//! Two uses *conflict* if they share a byte and at least one writes. The tracker need not remember
//! every use. It is enough that waiting for those it lists also waits for those it has forgotten.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Epoch, Ranges};
use crate::{Error, Result};

/// How many uses a block remembers before a stream's own are merged.
const MAX_USES: usize = 64;

#[derive(Debug, Default)]
pub(in crate::runtime) struct Tracker {
    uses: SmallVec<[Use; 2]>,
    /// Bytes that must read as zeros, but have not been cleared yet and may hold anything.
    pub(super) unwritten: Ranges,
    /// How many mappings the host has for reading. A mapping is what is behind a `HostView`: a
    /// slice through which the host touches the block directly.
    host_readers: usize,
    /// Whether the host has a mapping for writing.
    host_writes: bool,
}

/// Bytes that some command of `epoch` touches.
#[derive(Debug)]
struct Use {
    bytes: Range<usize>,
    writes: bool,
    /// Whether it came from [`Tracker::merge`]. It may then span bytes that its stream never
    /// touched, and so was never admitted to.
    merged: bool,
    epoch: Arc<Epoch>,
}

impl Use {
    fn overlaps(&self, bytes: &Range<usize>) -> bool {
        self.bytes.start < bytes.end && bytes.start < self.bytes.end
    }
}

fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

impl Tracker {
    pub(in crate::runtime) fn set_written(&mut self, bytes: &Range<usize>) {
        self.unwritten.remove(bytes);
    }

    pub(in crate::runtime) fn has_unwritten(&self, bytes: &Range<usize>) -> bool {
        self.unwritten.first_within(bytes).is_some()
    }

    /// Refuses a use that conflicts with a mapping of the host's.
    pub(super) fn check_mappings(&self, writes: bool) -> Result<()> {
        if self.host_writes || (writes && self.host_readers > 0) {
            return Err(Error::invalid(
                "the host has a view of this memory, or leaked one; drop it first",
            ));
        }
        Ok(())
    }

    /// Keeps conflicting work away until `end_mapping`, and gives the epochs that the host must
    /// wait for.
    pub(in crate::runtime) fn begin_mapping(&mut self, writes: bool) -> Result<Vec<Arc<Epoch>>> {
        self.check_mappings(writes)?;
        self.host_writes = writes;
        self.host_readers += usize::from(!writes);
        let conflicts = self.uses.iter().filter(|old| writes || old.writes);
        Ok(conflicts.map(|old| old.epoch.clone()).collect())
    }

    pub(in crate::runtime) fn end_mapping(&mut self, writes: bool) {
        self.host_writes = false;
        self.host_readers -= usize::from(!writes);
    }

    /// Whether the open `epoch` has been admitted to this use already. Then nothing conflicts with
    /// it, because a conflicting use would have closed the epoch.
    pub(super) fn has(&self, bytes: &Range<usize>, writes: bool, epoch: &Arc<Epoch>) -> bool {
        self.uses.iter().any(|old| {
            let was_admitted = Arc::ptr_eq(&old.epoch, epoch) && !old.merged;
            was_admitted && covers(&old.bytes, bytes) && (old.writes || !writes)
        })
    }

    /// The epochs that must come before this use. Those of `stream` itself do so anyway, and are
    /// left out.
    pub(super) fn conflicts(
        &self,
        bytes: &Range<usize>,
        writes: bool,
        stream: u64,
    ) -> impl Iterator<Item = &Arc<Epoch>> {
        self.uses
            .iter()
            .filter(move |old| old.epoch.stream != stream)
            .filter(move |old| (writes || old.writes) && old.overlaps(bytes))
            .map(|old| &old.epoch)
    }

    /// Adds a use that has been ordered after its conflicts, and forgets those that it supersedes.
    pub(super) fn add(&mut self, bytes: Range<usize>, writes: bool, epoch: &Arc<Epoch>) {
        // An old use is superseded if the new one comes after it, and conflicts with everything
        // that the old one does.
        self.uses.retain(|old| {
            let can_stand_for_old = if old.epoch.stream == epoch.stream {
                // A stream runs in order. But later readers wait only for writes, so a read cannot
                // stand for a write.
                writes || !old.writes
            } else {
                // Only a write has waited for all of another stream's uses, and then only for those
                // that share a byte with it.
                writes && !old.bytes.is_empty()
            };
            let is_superseded = can_stand_for_old && covers(&bytes, &old.bytes);
            !(is_superseded || old.epoch.can_be_forgotten())
        });
        if self.uses.len() >= MAX_USES {
            self.merge(false, epoch);
            self.merge(true, epoch);
        }
        self.uses.push(Use {
            bytes,
            writes,
            merged: false,
            epoch: epoch.clone(),
        });
    }

    /// Replaces the reads, or the writes, of `epoch`'s stream with one use by `epoch` that spans
    /// them all. Other streams may then wait more than they need, but never less.
    fn merge(&mut self, writes: bool, epoch: &Arc<Epoch>) {
        let is_chosen = |old: &Use| old.writes == writes && old.epoch.stream == epoch.stream;
        let hull = self
            .uses
            .iter()
            .filter(|old| is_chosen(old))
            .map(|old| old.bytes.clone())
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        if let Some(bytes) = hull {
            self.uses.retain(|old| !is_chosen(old));
            self.uses.push(Use {
                bytes,
                writes,
                merged: true,
                epoch: epoch.clone(),
            });
        }
    }

    /// Readies the block to be a new buffer of `bytes` for `stream`. Returns false if another
    /// stream may still be using it.
    pub(in crate::runtime) fn recycle(&mut self, bytes: usize, stream: Option<u64>) -> bool {
        let is_own = |old: &Use| Some(old.epoch.stream) == stream;
        // The new buffer has a taint of its own, so a complete use can go even if it is not
        // settled.
        self.uses.retain(|old| {
            let is_complete = if is_own(old) {
                // It is no obstacle, so it is not worth a call to the driver.
                old.epoch.is_complete()
            } else {
                old.epoch.poll().unwrap_or(false)
            };
            !is_complete
        });
        self.unwritten = Ranges::from(0..bytes);
        self.host_readers = 0;
        self.host_writes = false;
        self.uses.iter().all(is_own)
    }

    /// Waits until nothing uses the block. Returns false if the driver cannot tell.
    pub(in crate::runtime) fn drain(&mut self) -> bool {
        // A failure may be transient, and giving up leaks the block, so each wait gets a second
        // try.
        self.uses
            .drain(..)
            .all(|old| old.epoch.wait().or_else(|_| old.epoch.wait()).is_ok())
    }
}
