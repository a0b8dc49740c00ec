//! A run of one stream's commands that complete as one.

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
    /// Its position there.
    pub(super) number: u64,
    /// No other epoch has it, and it is not 0.
    pub(super) serial: u64,
    timeline: Weak<Timeline>,
    end: OnceLock<End>,
    complete: AtomicBool,
}

#[derive(Debug)]
pub(super) struct End {
    /// Absent if the epoch had completed by the time it was closed.
    pub signal: Option<Arc<dyn Signal>>,
    /// The outcomes, its own included, that it is ordered after and that its stream has not
    /// reported.
    pub unreported: Vec<Arc<Outcome>>,
    unsettled: Mutex<Option<Unsettled>>,
    is_settled: AtomicBool,
}

/// What it takes to bring the taints up to the end of an epoch.
#[derive(Debug)]
pub(super) struct Unsettled {
    /// The epochs that it was ordered after, which are settled first.
    pub earlier: Vec<Arc<Epoch>>,
    pub journal: Journal,
    /// All of its own.
    pub outcomes: Vec<Arc<Outcome>>,
}

impl End {
    pub(super) fn new(
        signal: Option<Arc<dyn Signal>>,
        unreported: Vec<Arc<Outcome>>,
        work: Unsettled,
    ) -> Self {
        Self {
            signal,
            unreported,
            unsettled: Mutex::new(Some(work)),
            is_settled: false.into(),
        }
    }

    /// Of an epoch that has none of our commands.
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
        let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
        Arc::new(Self {
            stream,
            number,
            serial,
            timeline,
            end: OnceLock::new(),
            complete: false.into(),
        })
    }

    /// Another library's work, up to `signal`.
    pub(in crate::runtime) fn foreign(signal: Arc<dyn Signal>) -> Arc<Self> {
        let epoch = Self::new(super::timeline::new_id(), 0, Weak::new());
        epoch.set_end(End::empty(Some(signal)));
        epoch
    }

    pub(in crate::runtime) fn ends_with(&self, signal: &Arc<dyn Signal>) -> bool {
        self.end()
            .and_then(|end| end.signal.as_ref())
            .is_some_and(|own| Arc::ptr_eq(own, signal))
    }

    pub(super) fn successor(&self) -> Arc<Self> {
        Self::new(self.stream, self.number + 1, self.timeline.clone())
    }

    /// Absent while commands may still join it.
    pub(super) fn end(&self) -> Option<&End> {
        self.end.get()
    }

    pub(super) fn set_end(&self, end: End) {
        self.end.get_or_init(|| end);
    }

    /// Closes it if it is open. The caller holds no timeline.
    pub(super) fn close(&self) -> Result<&End> {
        if let Some(timeline) = self
            .end()
            .is_none()
            .then(|| self.timeline.upgrade())
            .flatten()
        {
            timeline.close(self)?;
        }
        // A stream closes its last epoch as it is dropped, unless the driver fails.
        self.end().ok_or_else(|| {
            Error::driver(
                "waiting for a dropped stream",
                0,
                "the driver never said that its work had ended",
            )
        })
    }

    pub(in crate::runtime) fn set_complete(&self) {
        self.complete.store(true, Ordering::Release);
    }

    /// Whether it is known to have completed, without asking the driver.
    pub(super) fn is_complete(&self) -> bool {
        self.complete.load(Ordering::Acquire)
    }

    /// Whether the taints are up to date with its commands.
    pub(super) fn is_settled(&self) -> bool {
        self.end()
            .is_some_and(|end| end.is_settled.load(Ordering::Acquire))
    }

    /// Whether later work needs neither to wait for it nor to hear of its faults.
    pub(super) fn is_spent(&self) -> bool {
        let is_told = |end: &End| end.unreported.iter().all(|outcome| outcome.is_spent());
        self.is_complete() && self.is_settled() && self.end().is_some_and(is_told)
    }

    /// Brings the taints up to its end. It is closed and has completed, and so have all that it was
    /// ordered after.
    pub(in crate::runtime) fn settle(self: &Arc<Self>) {
        // A thousand epochs can wait for each other, so this keeps a stack of its own.
        let mut stack: SmallVec<[Arc<Self>; 4]> = smallvec![self.clone()];
        while let Some(epoch) = stack.pop() {
            let Some(end) = epoch.end() else { continue };
            // The lock is held while the journal is played, so that no other thread goes on before
            // it is done.
            let mut unsettled = lock(&end.unsettled);
            let earlier = unsettled.iter().flat_map(|work| &work.earlier);
            let earlier: SmallVec<[Arc<Self>; 4]> = earlier
                .filter(|earlier| !earlier.is_settled())
                .cloned()
                .collect();
            if !earlier.is_empty() {
                stack.push(epoch.clone());
                stack.extend(earlier);
                continue;
            }
            if let Some(Unsettled {
                journal, outcomes, ..
            }) = unsettled.take()
            {
                journal.settle(&outcomes);
            }
            end.is_settled.store(true, Ordering::Release);
        }
    }

    /// Asks the driver whether it has completed. An open epoch has not.
    pub(in crate::runtime) fn poll(&self) -> Result<bool> {
        fork::check()?;
        if let Some(End { signal, .. }) = self.end().filter(|_| !self.is_complete())
            && signal
                .as_ref()
                .map_or(Ok(true), |signal| signal.is_complete())?
        {
            self.set_complete();
        }
        Ok(self.is_complete())
    }

    /// Blocks until it has completed. The caller holds no timeline, unless the epoch is closed.
    pub(in crate::runtime) fn wait(&self) -> Result<()> {
        if closure::must_not_wait() && !self.poll()? {
            closure::may_wait()?;
        }
        if let Some(signal) = self
            .close()?
            .signal
            .as_ref()
            .filter(|_| !self.is_complete())
        {
            signal.wait()?;
        }
        self.set_complete();
        Ok(())
    }

    /// Waits, and gives the first failure in it or in work that it is ordered after.
    pub(in crate::runtime) fn outcome(&self) -> Result<()> {
        self.wait()?;
        Outcome::report(&self.close()?.unreported, None)
    }

    /// The same, but passes over the faults of kernels, which belong to their data.
    pub(in crate::runtime) fn outcome_apart_from_kernels(&self) -> Result<()> {
        self.wait()?;
        Outcome::report(
            self.close()?
                .unreported
                .iter()
                .filter(|outcome| !outcome.is_of_kernels()),
            None,
        )
    }
}
