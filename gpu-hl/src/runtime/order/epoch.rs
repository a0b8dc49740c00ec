//! A run of one stream's commands that share a signal, a fault record and a journal.
//!
//! An epoch goes through five states, and never back:
//!
//! | State | Meaning | Reached by |
//! |---|---|---|
//! | Open | Commands may still join it. | Closing the epoch before it |
//! | Closed | Its signal is in the queue, so it can be waited for. | [`Epoch::close`] |
//! | Complete | The host knows that the device has run it. | [`Epoch::wait`], [`Epoch::poll`] |
//! | Settled | The taints are up to date with its commands. | [`Epoch::settle`] |
//! | Retired | Its timeline has dropped it, with its kernels and graphs. | `retire_through` |
//!
//! Trackers, events and other streams share it, so any thread may be the one to move it on.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use smallvec::{SmallVec, smallvec};

use super::outcome::Outcome;
use super::{Journal, Timeline};
use crate::backend::Signal;
use crate::runtime::closure;
use crate::sync::lock;
use crate::{Error, Result, fork};

#[derive(Debug)]
pub(in crate::runtime) struct Epoch {
    /// The id of its timeline.
    pub stream: u64,
    /// Its position among the epochs of that timeline.
    pub(super) number: u64,
    /// No other epoch of the process has it, and it is not 0.
    pub(super) serial: u64,
    /// For closing it.
    timeline: Weak<Timeline>,
    closed: OnceLock<Closed>,
    complete: AtomicBool,
}

/// What an epoch has from when it is closed. Until then, its timeline holds the parts.
#[derive(Debug)]
pub(super) struct Closed {
    /// Absent if the epoch had completed by the time it was closed.
    pub signal: Option<Arc<dyn Signal>>,
    /// The outcomes that its stream had not reported when it was closed: its own, and those of the
    /// work that it is ordered after. Whoever waits for the epoch hears of their failures.
    pub unreported: Vec<Arc<Outcome>>,
    /// Taken by the thread that settles it.
    unsettled: Mutex<Option<Unsettled>>,
    is_settled: AtomicBool,
}

/// What it takes to settle an epoch.
#[derive(Debug)]
pub(super) struct Unsettled {
    /// The epochs that it was ordered after, which are settled first.
    pub earlier: Vec<Arc<Epoch>>,
    pub journal: Journal,
    /// The outcomes of its own commands.
    pub outcomes: Vec<Arc<Outcome>>,
}

impl Closed {
    pub(super) fn new(
        signal: Option<Arc<dyn Signal>>,
        unreported: Vec<Arc<Outcome>>,
        unsettled: Unsettled,
    ) -> Self {
        Self {
            signal,
            unreported,
            unsettled: Mutex::new(Some(unsettled)),
            is_settled: false.into(),
        }
    }

    /// For an epoch that has none of our commands, and so nothing to settle.
    pub(super) fn empty(signal: Option<Arc<dyn Signal>>) -> Self {
        Self {
            signal,
            unreported: Vec::new(),
            unsettled: Mutex::new(None),
            is_settled: true.into(),
        }
    }
}

impl Epoch {
    pub(super) fn new(stream: u64, number: u64, timeline: Weak<Timeline>) -> Arc<Self> {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);
        Arc::new(Self {
            stream,
            number,
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
            timeline,
            closed: OnceLock::new(),
            complete: false.into(),
        })
    }

    /// Stands for another library's work, up to `signal`.
    pub(in crate::runtime) fn foreign(signal: Arc<dyn Signal>) -> Arc<Self> {
        let epoch = Self::new(super::timeline::new_id(), 0, Weak::new());
        epoch.set_closed(Closed::empty(Some(signal)));
        epoch
    }

    /// The next epoch of its timeline.
    pub(super) fn successor(&self) -> Arc<Self> {
        Self::new(self.stream, self.number + 1, self.timeline.clone())
    }

    /// Absent while it is open.
    pub(super) fn closed(&self) -> Option<&Closed> {
        self.closed.get()
    }

    pub(super) fn set_closed(&self, closed: Closed) {
        self.closed.get_or_init(|| closed);
    }

    pub(in crate::runtime) fn ends_with(&self, signal: &Arc<dyn Signal>) -> bool {
        let own = self.closed().and_then(|closed| closed.signal.as_ref());
        own.is_some_and(|own| Arc::ptr_eq(own, signal))
    }

    /// Closes it if it is open. That locks its timeline, so the caller must then have none locked.
    pub(super) fn close(&self) -> Result<&Closed> {
        if self.closed().is_none()
            && let Some(timeline) = self.timeline.upgrade()
        {
            timeline.close(self)?;
        }
        // A stream closes its last epoch as it is dropped, unless the driver fails.
        self.closed().ok_or_else(|| {
            Error::driver(
                "waiting for a dropped stream",
                0,
                "the driver never said that its work had ended",
            )
        })
    }

    /// Whether it is known to have completed, without asking the driver.
    pub(super) fn is_complete(&self) -> bool {
        self.complete.load(Ordering::Acquire)
    }

    pub(in crate::runtime) fn set_complete(&self) {
        self.complete.store(true, Ordering::Release);
    }

    /// Asks the driver whether it has completed. An open epoch has not.
    pub(in crate::runtime) fn poll(&self) -> Result<bool> {
        fork::check()?;
        if let Some(closed) = self.closed()
            && !self.is_complete()
        {
            let has_completed = match &closed.signal {
                Some(signal) => signal.is_complete()?,
                None => true,
            };
            if has_completed {
                self.set_complete();
            }
        }
        Ok(self.is_complete())
    }

    /// Blocks until it has completed. Unless it is closed, the caller must have no timeline locked.
    pub(in crate::runtime) fn wait(&self) -> Result<()> {
        // A stream's closure must not block, but may ask for work that is done already.
        if closure::must_not_wait() && !self.poll()? {
            closure::may_wait()?;
        }
        if let Some(signal) = &self.close()?.signal
            && !self.is_complete()
        {
            signal.wait()?;
        }
        self.set_complete();
        Ok(())
    }

    /// Waits, and gives the first failure in it or in work that it is ordered after.
    pub(in crate::runtime) fn wait_and_report(&self) -> Result<()> {
        self.wait()?;
        Outcome::report_first(&self.close()?.unreported, None)
    }

    /// The same for a read, which learns of kernels' faults from the taint of its own bytes.
    pub(in crate::runtime) fn wait_and_report_except_kernels(&self) -> Result<()> {
        self.wait()?;
        let unreported = &self.close()?.unreported;
        let others = unreported.iter().filter(|outcome| !outcome.is_of_kernels());
        Outcome::report_first(others, None)
    }

    /// Whether the taints are up to date with its commands.
    pub(super) fn is_settled(&self) -> bool {
        self.closed()
            .is_some_and(|closed| closed.is_settled.load(Ordering::Acquire))
    }

    /// Brings the taints up to its end. It must be closed and complete, and then so are all the
    /// epochs that it was ordered after.
    pub(in crate::runtime) fn settle(self: &Arc<Self>) {
        // A depth-first walk over earlier epochs. A chain can be a thousand long, so it does not
        // recurse.
        let mut stack: SmallVec<[Arc<Self>; 4]> = smallvec![self.clone()];
        while let Some(epoch) = stack.pop() {
            let Some(closed) = epoch.closed() else {
                continue;
            };
            // The lock is held until the taints are updated. So another thread that comes to settle
            // this epoch waits for that, and does not go on with stale taints.
            let mut unsettled = lock(&closed.unsettled);
            let settle_first: SmallVec<[Arc<Self>; 4]> = unsettled
                .iter()
                .flat_map(|unsettled| &unsettled.earlier)
                .filter(|earlier| !earlier.is_settled())
                .cloned()
                .collect();
            if !settle_first.is_empty() {
                // Come back to this one after those.
                stack.push(epoch.clone());
                stack.extend(settle_first);
                continue;
            }
            if let Some(unsettled) = unsettled.take() {
                unsettled.journal.settle(&unsettled.outcomes);
            }
            closed.is_settled.store(true, Ordering::Release);
        }
    }

    /// Whether later work needs neither to wait for it nor to hear of its failures.
    pub(super) fn can_be_forgotten(&self) -> bool {
        let all_reported = |closed: &Closed| {
            let mut outcomes = closed.unreported.iter();
            outcomes.all(|outcome| outcome.is_fully_reported())
        };
        self.is_complete() && self.is_settled() && self.closed().is_some_and(all_reported)
    }
}
