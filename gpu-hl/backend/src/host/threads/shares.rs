//! Deals out the pieces of a job.
//!
//! They are cut into one share for each thread. A thread begins with its own, so over several
//! launches it keeps meeting the memory that is in its core's cache. It then takes from the others.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A claim takes one part in this many of what is left of a share. Early claims are thus long runs
/// of neighbouring memory, and the last ones are short, so that threads end together.
pub(super) const CLAIMS_PER_SHARE: u64 = 4;

pub(super) struct Shares(Vec<Share>);

/// Each has cache lines of its own, since threads keep writing to it.
#[repr(align(128))]
struct Share {
    /// The first piece that no thread has claimed.
    next: AtomicU64,
    end: u64,
}

impl Shares {
    pub(super) fn new(pieces: u64, count: u64) -> Self {
        let size = pieces.div_ceil(count);
        let share = |number: u64| Share {
            next: AtomicU64::new(number * size),
            end: pieces.min((number + 1) * size),
        };
        Self((0..count).map(share).collect())
    }

    /// The next claim of the thread with this `number`, of at most `longest` pieces.
    ///
    /// Thread 0 never passes over an unclaimed piece. So the earliest piece that has not ended is
    /// always running or its next, and a later one may wait for it.
    pub(super) fn claim(&self, number: usize, longest: u64) -> Option<Range<u64>> {
        let (earlier, own_and_later) = self.0.split_at(number % self.0.len());
        own_and_later.iter().chain(earlier).find_map(|share| {
            let left = share.end.saturating_sub(share.next.load(Relaxed));
            if left == 0 {
                return None;
            }
            let count = (left / CLAIMS_PER_SHARE).clamp(1, longest);
            let first = share.next.fetch_add(count, Relaxed);
            (first < share.end).then(|| first..share.end.min(first + count))
        })
    }
}
