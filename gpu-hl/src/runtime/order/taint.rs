//! Which bytes of an allocation came from a fault.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rangemap::RangeMap;

use super::Cause;
use crate::sync::lock;

/// How many [`TaintSource`]s there are in the process.
static TAINT_SOURCES: AtomicUsize = AtomicUsize::new(0);

/// A token that is held by all that taint can spread from: a run of tainted bytes, or a failure
/// whose outputs are not tainted yet.
///
/// Counting them lets [`Timeline::find_taint`](super::Timeline::find_taint) know that a buffer is
/// clean without waiting for the work that writes it.
#[derive(Debug)]
pub(super) struct TaintSource(());

impl TaintSource {
    pub(super) fn new() -> Self {
        TAINT_SOURCES.fetch_add(1, Ordering::SeqCst);
        Self(())
    }

    /// While the process has none, only a failure that is yet to be found can taint anything.
    pub(super) fn exists() -> bool {
        TAINT_SOURCES.load(Ordering::SeqCst) > 0
    }
}

impl Clone for TaintSource {
    fn clone(&self) -> Self {
        Self::new()
    }
}

impl Drop for TaintSource {
    fn drop(&mut self) {
        TAINT_SOURCES.fetch_sub(1, Ordering::SeqCst);
    }
}

/// The tainted bytes of one allocation, as of the last epoch that was settled.
///
/// Journals share it with the allocation, because taint can pass through a temporary buffer that is
/// dropped long before the epoch is settled.
#[derive(Debug, Default)]
pub(in crate::runtime) struct Taint {
    causes: Mutex<RangeMap<usize, Cause>>,
    /// Whether `causes` has an entry, which spares the usual case a lock.
    is_present: AtomicBool,
    /// See [`exempt`](Self::exempt).
    is_exempt: AtomicBool,
}

impl Taint {
    pub(super) fn is_clean(&self) -> bool {
        !self.is_present.load(Ordering::Acquire) || self.is_exempt.load(Ordering::Acquire)
    }

    /// Makes the allocation count as clean from now on, whatever writes it.
    ///
    /// It is for the zeroed words that one primitive leaves on a stream for the next, in
    /// `primitives/scratch.rs`. They are zeros even after a fault, and must not carry it to an
    /// unrelated call.
    pub(in crate::runtime) fn exempt(&self) {
        self.is_exempt.store(true, Ordering::Release);
    }

    /// The cause of the first tainted byte among `bytes`.
    pub(in crate::runtime) fn cause(&self, bytes: &Range<usize>) -> Option<Cause> {
        if self.is_clean() || bytes.is_empty() {
            return None;
        }
        lock(&self.causes)
            .overlapping(bytes)
            .next()
            .map(|(_, cause)| cause.clone())
    }

    /// Each run of tainted bytes among `bytes`, counted from their start.
    pub(super) fn runs(&self, bytes: &Range<usize>) -> Vec<(Range<usize>, Cause)> {
        if self.is_clean() || bytes.is_empty() {
            return Vec::new();
        }
        let relative = |run: &Range<usize>| {
            let start = run.start.max(bytes.start);
            let end = run.end.min(bytes.end);
            start - bytes.start..end - bytes.start
        };
        lock(&self.causes)
            .overlapping(bytes)
            .map(|(run, cause)| (relative(run), cause.clone()))
            .collect()
    }

    /// Taints `bytes`, or without a `cause` cleans them.
    pub(in crate::runtime) fn set(&self, bytes: Range<usize>, cause: Option<Cause>) {
        if bytes.is_empty() {
            return;
        }
        let mut causes = lock(&self.causes);
        match cause {
            Some(cause) => causes.insert(bytes, cause),
            None => causes.remove(bytes),
        }
        self.is_present.store(!causes.is_empty(), Ordering::Release);
    }
}
