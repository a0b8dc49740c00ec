//! Tasks in rayon's pool that help with jobs.
//!
//! A helper stays for a moment after each job. While launches follow one another it thus joins in
//! within a microsecond, where waking a thread would take as long as many a launch.

use std::error::Error as _;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use super::placement;
use crate::sync::lock;

/// How long a thread polls for another before it gives up or sleeps. Waking takes about as long.
pub(super) const POLL: Duration = Duration::from_micros(50);
/// After this long a helper no longer stays, so that other tasks get its thread.
const LONGEST_STAY: Duration = Duration::from_millis(10);
/// The most tasks for each helper that may lie in a busy pool without having begun.
const BACKLOG: usize = 8;

/// What a helper calls, with its own number. Those start at 1, and seldom change.
pub(super) type Help<'a> = &'a (dyn Fn(usize) + Sync);

/// A job that is open to helpers.
struct Offer {
    /// Later offers have higher ones.
    serial: u64,
    /// How many helpers it can use.
    wanted: usize,
    /// That of the thread that made it.
    core: Option<u32>,
    /// Whether a helper has come.
    is_answered: AtomicBool,
    /// A helper holds the lock while it works. It is empty once the job is over.
    help: RwLock<Option<Help<'static>>>,
}

#[derive(Default)]
pub(super) struct Helpers {
    state: Mutex<State>,
    /// The serial of the latest offer.
    latest: AtomicU64,
}

#[derive(Default)]
struct State {
    /// The oldest comes first.
    offers: Vec<Arc<Offer>>,
    /// The helpers that have begun and not yet left.
    present: usize,
    /// The tasks that the pool has been given and has not begun.
    backlog: usize,
}

impl Helpers {
    /// Whether one can join in without being woken.
    pub(super) fn are_present(&self) -> bool {
        lock(&self.state).present > 0
    }

    /// Asks for `wanted` helpers to call `help`. With this thread they are at most `cores`.
    ///
    /// # Safety
    /// The result is not leaked.
    pub(super) unsafe fn call<'a>(
        self: &'a Arc<Self>,
        help: Help<'a>,
        wanted: usize,
        cores: usize,
    ) -> Call<'a> {
        let most = pool_size().min(cores) - 1;
        // SAFETY: only the lifetime changes. A helper uses the reference while it holds the lock,
        // and dropping the result takes the reference out of the lock before `'a` ends.
        let help = unsafe { std::mem::transmute::<Help<'a>, Help<'static>>(help) };

        let mut state = lock(&self.state);
        let offer = Arc::new(Offer {
            serial: self.latest.load(Relaxed) + 1,
            wanted: wanted.min(most),
            core: placement::current(),
            is_answered: AtomicBool::new(most == 0),
            help: RwLock::new(Some(help)),
        });
        state.offers.push(offer.clone());
        let demand: usize = state.offers.iter().map(|offer| offer.wanted).sum();
        let missing = demand.min(most).saturating_sub(state.present);
        let tasks = missing.min((BACKLOG * most).saturating_sub(state.backlog));
        state.backlog += tasks;
        self.latest.store(offer.serial, Relaxed);
        drop(state);

        let call = Call {
            helpers: self,
            offer,
        };
        for _ in 0..tasks {
            let helpers = self.clone();
            rayon_core::spawn(move || helpers.serve(most));
        }
        call
    }

    /// The life of a helper. It leaves at once if `most` are present already.
    fn serve(&self, most: usize) {
        let arrival = Instant::now();
        let mut state = lock(&self.state);
        state.backlog -= 1;
        if state.present >= most {
            return;
        }
        state.present += 1;
        let number = state.present;

        // The serial of the last offer that this helper has no more to do with.
        let mut seen = 0;
        loop {
            let next = state.offers.iter().find(|offer| offer.serial > seen);
            if let Some(offer) = next.cloned() {
                drop(state);
                seen = offer.serial;
                offer.is_answered.store(true, Relaxed);
                placement::avoid(offer.core);
                if let Ok(Some(help)) = offer.help.try_read().as_deref() {
                    help(number);
                }
                state = lock(&self.state);
                continue;
            }
            if arrival.elapsed() > LONGEST_STAY {
                break;
            }
            seen = self.latest.load(Relaxed);
            drop(state);
            let has_news = || self.latest.load(Relaxed) > seen;
            poll(has_news, std::thread::yield_now);
            state = lock(&self.state);
            // It decides under the lock, so no offer counts on a helper that is leaving.
            if !has_news() {
                break;
            }
        }
        state.present -= 1;
    }
}

impl fmt::Debug for Helpers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Helpers").finish_non_exhaustive()
    }
}

/// Dropping it waits for the helpers that have joined in, and leaves the others nothing to do.
pub(super) struct Call<'a> {
    helpers: &'a Helpers,
    offer: Arc<Offer>,
}

impl Call<'_> {
    /// Whether a helper has come, or none can.
    pub(super) fn is_answered(&self) -> bool {
        self.offer.is_answered.load(Relaxed)
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let Offer { serial, help, .. } = &*self.offer;
        let mut state = lock(&self.helpers.state);
        state.offers.retain(|offer| offer.serial != *serial);
        drop(state);
        poll(|| help.try_write().is_ok(), std::hint::spin_loop);
        *help.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// Returns once `is_over` holds, or after [`POLL`].
fn poll(is_over: impl Fn() -> bool, pause: fn()) {
    let start = Instant::now();
    while !is_over() && start.elapsed() < POLL {
        pause();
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
