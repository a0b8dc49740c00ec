//! Shares a command's work between the thread that runs it and the threads of rayon's pool.
//!
//! The work is cut into numbered pieces, which threads claim in order. The thread that runs the
//! command can do them all, and never waits for a helper that has not begun. So nothing hangs when
//! the pool is busy, or when every one of its threads is itself in a call of gpu-hl.

use std::error::Error as _;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use super::launch::OwnedLaunch;
use crate::Result;

/// Work that takes less than this on one core is done before a helper would be of use.
const WORTH_SHARING: Duration = Duration::from_micros(40);
/// How long a thread polls for its helpers to end before it sleeps. Waking takes about as long.
const POLL: Duration = Duration::from_micros(50);
/// A claim takes one part in this many of a thread's share of what is left. Early claims are thus
/// long runs of neighbouring memory, and the last ones are short, so that threads end together.
const CLAIMS_PER_SHARE: u64 = 4;
/// The most tasks for each core that may lie in a busy pool without having begun.
const BACKLOG: usize = 16;

/// The runs of pieces that one thread is to do, in order.
pub(super) type Claims<'a> = &'a mut dyn Iterator<Item = Range<u64>>;

/// Work that several threads can share.
pub(super) struct Job<'a> {
    pub pieces: u64,
    /// The most pieces in a claim.
    pub longest_claim: u64,
    /// Roughly how many nanoseconds it takes on one core, if that is known.
    pub cost: Option<u64>,
    /// Each thread calls this once. It does not panic.
    pub work: &'a (dyn Fn(Claims<'_>) + Sync),
}

/// A device's use of the pool.
#[derive(Debug)]
pub(super) struct Threads {
    cores: usize,
    /// The tasks that the pool has been given and has not begun.
    backlog: Arc<AtomicUsize>,
}

impl Threads {
    pub(super) fn new(cores: usize) -> Self {
        Self {
            cores,
            backlog: Arc::default(),
        }
    }

    /// Runs `launch`, which has this `cost`, to its end.
    pub(super) fn run(&self, launch: OwnedLaunch, cost: Option<u64>) -> Result<()> {
        if launch.is_serial() {
            launch.work(&mut std::iter::once(0..launch.batches()));
            return launch.outcome();
        }
        // A group that waits for the one before it would hold up all of its claim.
        let waits = launch.groups_may_wait();
        self.share(&Job {
            pieces: launch.batches(),
            longest_claim: if waits { 1 } else { u64::MAX },
            cost,
            work: &|claims| launch.work(claims),
        });
        launch.outcome()
    }

    /// Does all of `job`, with help if it is long enough.
    pub(super) fn share(&self, job: &Job<'_>) {
        let cost = job.cost.map(Duration::from_nanos);
        if job.pieces <= 1 || self.cores == 1 || cost.is_some_and(|cost| cost < WORTH_SHARING / 4) {
            return (job.work)(&mut std::iter::once(0..job.pieces));
        }
        let next = AtomicU64::new(0);
        let claim = |most: u64| {
            let left = job.pieces.saturating_sub(next.load(Relaxed));
            let count = (left / (CLAIMS_PER_SHARE * self.cores as u64)).clamp(1, most);
            let first = next.fetch_add(count, Relaxed);
            (first < job.pieces).then(|| first..job.pieces.min(first + count))
        };
        let help = || (job.work)(&mut std::iter::from_fn(|| claim(job.longest_claim)));

        // A job of a few pieces may be half over by the time that the first has been timed.
        let has_few_pieces = job.pieces < CLAIMS_PER_SHARE * self.cores as u64;
        let is_long = cost.map_or(has_few_pieces, |cost| cost > WORTH_SHARING * 4);
        if is_long {
            let _helpers = self.call(&help, job.pieces - 1);
            return help();
        }

        // Otherwise the pieces so far tell how long the rest will take.
        let mut helpers = None;
        let mut start = None;
        (job.work)(&mut std::iter::from_fn(|| {
            if helpers.is_some() {
                return claim(job.longest_claim);
            }
            let done = next.load(Relaxed).min(job.pieces);
            let left = job.pieces - done;
            let spent = start.get_or_insert_with(Instant::now).elapsed();
            let expected = spent.as_secs_f64() * left as f64 / done.max(1) as f64;
            // The first piece finds the caches cold, so a short time says little.
            if left > 1 && spent > WORTH_SHARING / 16 && expected > WORTH_SHARING.as_secs_f64() {
                helpers = Some(self.call(&help, left - 1));
                return claim(job.longest_claim);
            }
            claim(done.saturating_mul(3).max(1))
        }));
    }

    /// Asks up to `most` threads of the pool to call `help`. The result must not be leaked.
    fn call<'a>(&self, help: &'a (dyn Fn() + Sync), most: u64) -> Helpers<'a> {
        // SAFETY: only the lifetime changes. A helper uses the reference while it holds the lock,
        // and dropping the result takes the reference out of the lock before `'a` ends.
        let help = unsafe { std::mem::transmute::<&'a (dyn Fn() + Sync), Help>(help) };
        let helpers = Helpers {
            help: Arc::new(RwLock::new(Some(help))),
            lifetime: std::marker::PhantomData,
        };
        let others = pool_size().min(self.cores) - 1;
        let room = (BACKLOG * self.cores).saturating_sub(self.backlog.load(Relaxed));
        for _ in 0..most.min(others.min(room) as u64) {
            let help = helpers.help.clone();
            let backlog = self.backlog.clone();
            backlog.fetch_add(1, Relaxed);
            rayon_core::spawn(move || {
                backlog.fetch_sub(1, Relaxed);
                if let Ok(Some(help)) = help.try_read().as_deref() {
                    help();
                }
            });
        }
        helpers
    }
}

type Help = &'static (dyn Fn() + Sync);

/// The threads that have been asked to help. Dropping it waits for those that have begun, and
/// leaves the others nothing to do.
struct Helpers<'a> {
    help: Arc<RwLock<Option<Help>>>,
    lifetime: std::marker::PhantomData<&'a ()>,
}

impl Drop for Helpers<'_> {
    fn drop(&mut self) {
        let start = Instant::now();
        while self.help.try_write().is_err() && start.elapsed() < POLL {
            std::hint::spin_loop();
        }
        *self.help.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// The threads of the pool that this thread belongs to, or else of the global one.
fn pool_size() -> usize {
    // Rayon would panic if it had to start the pool and could not. An error without a source says
    // that the program has started it already.
    static HAS_STARTED: LazyLock<bool> = LazyLock::new(|| {
        let started = rayon_core::ThreadPoolBuilder::new().build_global();
        started.err().is_none_or(|error| error.source().is_none())
    });
    if rayon_core::current_thread_index().is_some() || *HAS_STARTED {
        rayon_core::current_num_threads()
    } else {
        1
    }
}
