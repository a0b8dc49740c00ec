//! Shares a command's work between the thread that runs it and the threads of rayon's pool.
//!
//! The work is cut into numbered pieces, which threads claim. The thread that runs the command can
//! do them all, and never waits for a helper that has not begun. So nothing hangs when the pool is
//! busy, or when every one of its threads is itself in a call of gpu-hl.

mod helpers;
mod placement;
mod shares;

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use self::helpers::{Helpers, POLL};
use self::shares::{CLAIMS_PER_SHARE, Shares};
use super::launch::OwnedLaunch;
use crate::Result;
use crate::sync::lock;

/// Work that takes less than this on one core is not worth handing to another.
const WORTH_SHARING: Duration = Duration::from_micros(6);
/// Work that takes less than this is done before a helper has woken.
const WORTH_WAKING: Duration = Duration::from_micros(40);
/// A helper that has not come after this long may be waiting for the core of the thread that
/// called.
const LATE: Duration = Duration::from_micros(200);
/// A job's cost may be wrong by this factor.
const COST_ERROR: u32 = 4;

/// The runs of pieces that one thread is to do, in order.
pub(super) type Claims<'a> = &'a mut dyn Iterator<Item = Range<u64>>;

/// Work that several threads can share.
pub(super) struct Job<'a> {
    pub pieces: u64,
    /// Whether a piece may wait for the one before it. They are then claimed in order and one at a
    /// time, since one that waits would hold up the rest of its claim.
    pub is_chained: bool,
    /// Roughly how many nanoseconds it takes on one core, if that is known.
    pub cost: Option<u64>,
    /// Each thread calls this once. It does not panic.
    pub work: &'a (dyn Fn(Claims<'_>) + Sync),
}

/// A device's use of the pool.
#[derive(Debug)]
pub(super) struct Threads {
    cores: usize,
    helpers: Arc<Helpers>,
    /// When the last job that was worth sharing ended.
    last_end: Mutex<Option<Instant>>,
}

impl Threads {
    pub(super) fn new(cores: usize) -> Self {
        Self {
            cores,
            helpers: Arc::default(),
            last_end: Mutex::default(),
        }
    }

    pub(super) fn cores(&self) -> usize {
        self.cores
    }

    /// Runs `launch`, which has this `cost`, to its end.
    pub(super) fn run(&self, launch: OwnedLaunch, cost: Option<u64>) -> Result<()> {
        if launch.is_serial() {
            launch.work(&mut std::iter::once(0..launch.batches()));
        } else {
            self.share(&Job {
                pieces: launch.batches(),
                is_chained: launch.groups_may_wait(),
                cost,
                work: &|claims| launch.work(claims),
            });
        }
        launch.outcome()
    }

    /// Does all of `job`, with help if it is long enough.
    pub(super) fn share(&self, job: &Job<'_>) {
        let threads = job.pieces.min(self.cores as u64);
        let cost = job.cost.map(Duration::from_nanos);
        if threads <= 1 || cost.is_some_and(|cost| cost < WORTH_SHARING / COST_ERROR) {
            return (job.work)(&mut std::iter::once(0..job.pieces));
        }
        let start = Instant::now();
        let shares = Shares::new(job.pieces, if job.is_chained { 1 } else { threads });
        let longest = if job.is_chained { 1 } else { u64::MAX };
        let help = |number| (job.work)(&mut std::iter::from_fn(|| shares.claim(number, longest)));
        // SAFETY: each result is dropped in this function.
        let call = || unsafe { self.helpers.call(&help, threads as usize - 1, self.cores) };

        // A job of a few pieces may be half over by the time that the first has been timed.
        let has_few_pieces = job.pieces < CLAIMS_PER_SHARE * threads;
        let is_long = cost.map_or(has_few_pieces, |cost| cost > WORTH_WAKING * COST_ERROR);
        let mut called = (is_long || self.helpers.are_present()).then(call);

        // In a run of jobs, a helper that wakes too late for this one is in time for the next.
        let is_in_a_run = lock(&self.last_end).is_some_and(|end| start - end < POLL);
        let worthwhile = if is_in_a_run {
            WORTH_SHARING
        } else {
            WORTH_WAKING
        };
        let mut done = 0;
        let mut has_yielded = false;
        (job.work)(&mut std::iter::from_fn(|| {
            if called.is_none() && expected_rest(start.elapsed(), done, job.pieces) > worthwhile {
                called = Some(call());
            }
            if let Some(call) = &called {
                if has_yielded || call.is_answered() {
                    return shares.claim(0, longest);
                }
                if start.elapsed() > LATE {
                    std::thread::yield_now();
                    has_yielded = true;
                }
            }
            // While this thread is alone, claims grow from one piece, so that it soon looks again.
            let claim = shares.claim(0, done.saturating_mul(3).clamp(1, longest))?;
            done = claim.end;
            Some(claim)
        }));
        drop(called);

        let end = Instant::now();
        if end - start > WORTH_SHARING {
            *lock(&self.last_end) = Some(end);
        }
    }
}

/// How long the rest of a job's `pieces` will take, if the first `done` took `spent`.
fn expected_rest(spent: Duration, done: u64, pieces: u64) -> Duration {
    // The first piece finds the caches cold, so a short time says little.
    if done == 0 || spent < WORTH_SHARING / 2 {
        return Duration::ZERO;
    }
    let seconds = spent.as_secs_f64() * (pieces - done) as f64 / done as f64;
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}
