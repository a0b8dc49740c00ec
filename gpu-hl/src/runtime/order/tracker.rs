//! What is known of one block of memory: who may still be using which bytes, and which have never
//! been written.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Epoch;
use super::ranges::Ranges;
use crate::{Error, Result};

/// How many uses a block remembers before a stream's own are merged.
const MAX_USES: usize = 64;

/// What a command does to some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub(crate) enum Mode {
    Read,
    /// It may read them, and may write them.
    Write,
    /// It may read them, and writes every one.
    Rewrite,
    /// It writes every one, and reads none before that, so they need no clearing.
    Overwrite,
    /// It may read and write them, and reads only what it or an earlier command has written, so
    /// they need no clearing.
    Scratch,
}

impl Mode {
    /// Whether bytes that were never written must be cleared first.
    pub(in crate::runtime) fn needs_clearing(self) -> bool {
        !matches!(self, Self::Overwrite | Self::Scratch)
    }

    /// Whether nothing of the old bytes is left afterwards, unless the command read them.
    pub(super) fn writes_all(self) -> bool {
        matches!(self, Self::Rewrite | Self::Overwrite)
    }
}

#[derive(Debug, Default)]
pub(in crate::runtime) struct Tracker {
    uses: SmallVec<[Use; 2]>,
    /// Bytes that stand for zeros, and hold anything.
    pub(super) unwritten: Ranges,
    /// How many views the host has for reading, and whether it has one for writing.
    host_readers: usize,
    host_writes: bool,
}

#[derive(Debug)]
struct Use {
    bytes: Range<usize>,
    writes: bool,
    /// Whether it also spans bytes that its stream never touched, and so was never ordered for.
    merged: bool,
    epoch: Arc<Epoch>,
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

    /// Refuses a use that conflicts with a view of the host's.
    pub(super) fn check_views(&self, writes: bool) -> Result<()> {
        match self.host_writes || writes && self.host_readers > 0 {
            true => Err(Error::invalid(
                "the host has a view of this memory, or leaked one; drop it first",
            )),
            false => Ok(()),
        }
    }

    /// Keeps conflicting work away until `end_view`, and gives the epochs that the host must wait
    /// for.
    pub(in crate::runtime) fn begin_view(&mut self, writes: bool) -> Result<Vec<Arc<Epoch>>> {
        self.check_views(writes)?;
        self.host_writes = writes;
        self.host_readers += usize::from(!writes);
        Ok(self
            .uses
            .iter()
            .filter(|old| writes || old.writes)
            .map(|old| old.epoch.clone())
            .collect())
    }

    pub(in crate::runtime) fn end_view(&mut self, writes: bool) {
        self.host_writes = false;
        self.host_readers -= usize::from(!writes);
    }

    /// Whether the open `epoch` has made this use already. Then nothing conflicts: that would have
    /// closed it.
    pub(super) fn has(&self, bytes: &Range<usize>, writes: bool, epoch: &Arc<Epoch>) -> bool {
        let same = |old: &Use| Arc::ptr_eq(&old.epoch, epoch) && !old.merged;
        self.uses
            .iter()
            .any(|old| same(old) && covers(&old.bytes, bytes) && (old.writes || !writes))
    }

    /// The epochs of other streams that must come before this use.
    pub(super) fn conflicts(
        &self,
        bytes: &Range<usize>,
        writes: bool,
        stream: u64,
    ) -> impl Iterator<Item = &Arc<Epoch>> {
        let overlaps = move |old: &Use| old.bytes.start < bytes.end && bytes.start < old.bytes.end;
        let conflicts =
            move |old: &&Use| old.epoch.stream != stream && (writes || old.writes) && overlaps(old);
        self.uses.iter().filter(conflicts).map(|old| &old.epoch)
    }

    /// Adds a use that has been ordered after its conflicts, and forgets those that it stands in
    /// for.
    pub(super) fn add(&mut self, bytes: Range<usize>, writes: bool, epoch: &Arc<Epoch>) {
        self.uses.retain(|old| {
            let follows = if old.epoch.stream == epoch.stream {
                writes || !old.writes
            } else {
                writes && !old.bytes.is_empty()
            };
            !(follows && covers(&bytes, &old.bytes) || old.epoch.is_spent())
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

    /// Replaces one stream's reads, or its writes, with one that spans them all and ends no
    /// earlier.
    fn merge(&mut self, writes: bool, epoch: &Arc<Epoch>) {
        let chosen = |old: &Use| old.writes == writes && old.epoch.stream == epoch.stream;
        let ranges = self
            .uses
            .iter()
            .filter(|old| chosen(old))
            .map(|old| old.bytes.clone());
        if let Some(bytes) = ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) {
            self.uses.retain(|old| !chosen(old));
            self.uses.push(Use {
                bytes,
                writes,
                merged: true,
                epoch: epoch.clone(),
            });
        }
    }

    /// Readies the block to be a new buffer of `bytes`, unless a stream other than `stream` may
    /// still be using it.
    pub(in crate::runtime) fn recycle(&mut self, bytes: usize, stream: Option<u64>) -> bool {
        // The new buffer has a taint of its own, so only the order matters, not the faults.
        self.uses
            .retain(|old| match Some(old.epoch.stream) == stream {
                true => !old.epoch.is_complete(),
                false => !old.epoch.poll().unwrap_or(false),
            });
        (self.unwritten, self.host_readers, self.host_writes) = (Ranges::from(0..bytes), 0, false);
        self.uses.iter().all(|old| Some(old.epoch.stream) == stream)
    }

    /// Waits until nothing uses the block. Returns false if the driver cannot tell.
    pub(in crate::runtime) fn drain(&mut self) -> bool {
        // One failure may be passing, and giving up leaks the block.
        self.uses
            .drain(..)
            .all(|old| old.epoch.wait().or_else(|_| old.epoch.wait()).is_ok())
    }
}
