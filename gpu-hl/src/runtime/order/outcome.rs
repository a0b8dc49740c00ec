//! Which commands of an epoch failed, and whether the user has heard of that.
//!
//! An [`Outcome`] is made before its commands have run, and is *unknown* at first. After the epoch
//! has completed, the first thread to ask for its [`Failure`]s finds them, and it is *known* from
//! then on. A [`Cause`] points at one of those failures, and is what tainted bytes carry.
//!
//! A failure is *reported* once the user has been given an error that stands for it. A wait's error
//! stands for all the failures of one outcome. A read's stands for one failure, and those that it
//! led to. If an outcome is let go with failures that are not reported, the first of them is
//! logged. So the user hears of every outcome that failed, but not of every failure in it.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::fault_record::FaultReader;
use super::taint::TaintSource;
use crate::sync::lock;
use crate::{Error, Result};

/// The steps of a failure of which it cannot be told where in its command it happened.
pub(super) const EVERY_STEP: RangeInclusive<u32> = 0..=u32::MAX;

/// The failures in an epoch's fault record, or the failure of one command that is no kernel, such
/// as a closure.
///
/// It is shared by every stream and event that is ordered after the epoch.
pub(super) struct Outcome {
    /// The id of the epoch's timeline.
    pub stream: u64,
    pub origin: Origin,
    /// Taken and called to fill `failures`.
    find_failures: Mutex<Option<FindFailures>>,
    /// Empty while the outcome is unknown.
    failures: OnceLock<Vec<Failure>>,
    /// Present from when failures are found until what they wrote has been tainted. Without it, the
    /// process would seem to have no taint in between.
    taint_to_come: Mutex<Option<TaintSource>>,
    is_logged: AtomicBool,
}

/// The kind of work that an outcome is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::runtime) enum Origin {
    /// All the kernels of an epoch, through its fault record.
    Kernels,
    /// A call of the communicator with this id.
    Communicator(usize),
    /// A command that writes no device memory, such as a closure.
    Host,
}

/// Called once, when the epoch has completed.
type FindFailures = Box<dyn FnOnce() -> Vec<Failure> + Send>;

/// What went wrong in one command.
#[derive(Debug)]
pub(super) struct Failure {
    /// No other failure has it.
    id: u64,
    /// The command's slot in the fault record. It is 0 if it is no kernel.
    slot: u32,
    /// In a graph, the first step that faulted and the last. Those between them may have faulted
    /// too.
    steps: RangeInclusive<u32>,
    error: Error,
    /// The id of an earlier failure that had tainted the command's input, and likely led to this
    /// one.
    root: OnceLock<u64>,
    /// Whether it has been reported on any stream.
    is_reported: AtomicBool,
    /// The streams on which a read has returned it or its root. Their waits leave it out.
    read_on_streams: Mutex<Vec<u64>>,
}

/// The failure that some bytes came from.
#[derive(Clone, Debug)]
pub(in crate::runtime) struct Cause {
    outcome: Arc<Outcome>,
    /// Its position among the outcome's failures.
    failure: usize,
    _counted: TaintSource,
}

impl Failure {
    pub(super) fn new(slot: u32, steps: RangeInclusive<u32>, error: Error) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            slot,
            steps,
            error,
            root: OnceLock::new(),
            is_reported: false.into(),
            read_on_streams: Mutex::default(),
        }
    }

    fn is_reported(&self) -> bool {
        self.is_reported.load(Relaxed)
    }

    fn set_reported(&self) {
        self.is_reported.store(true, Relaxed);
    }

    fn was_read_on(&self, stream: u64) -> bool {
        lock(&self.read_on_streams).contains(&stream)
    }
}

impl Outcome {
    fn new(stream: u64, origin: Origin, find_failures: FindFailures) -> Arc<Self> {
        Arc::new(Self {
            stream,
            origin,
            find_failures: Mutex::new(Some(find_failures)),
            failures: OnceLock::new(),
            taint_to_come: Mutex::default(),
            is_logged: false.into(),
        })
    }

    pub(super) fn of_kernels(stream: u64, reader: FaultReader) -> Arc<Self> {
        Self::new(stream, Origin::Kernels, Box::new(|| reader.read()))
    }

    /// For a fault record that cannot be read. Any of its `slots` may hold a fault, so all count
    /// as failed with `error`.
    pub(super) fn of_lost_record(stream: u64, slots: usize, error: Error) -> Arc<Self> {
        let failure = move |slot| Failure::new(slot, EVERY_STEP, error.clone());
        let find_failures = move || (0..slots as u32).map(failure).collect();
        Self::new(stream, Origin::Kernels, Box::new(find_failures))
    }

    /// For one command that is no kernel. `find_error` is called once it has completed.
    pub(super) fn of_command(
        stream: u64,
        origin: Origin,
        find_error: impl FnOnce() -> Option<Error> + Send + 'static,
    ) -> Arc<Self> {
        let find_failures = move || match find_error() {
            Some(error) => vec![Failure::new(0, 0..=0, error)],
            None => Vec::new(),
        };
        Self::new(stream, origin, Box::new(find_failures))
    }

    pub(super) fn is_of_kernels(&self) -> bool {
        self.origin == Origin::Kernels
    }

    /// Makes it known, if it is not yet. The epoch must have completed.
    fn failures(&self) -> &[Failure] {
        self.failures.get_or_init(|| {
            let failures = lock(&self.find_failures)
                .take()
                .map_or_else(Vec::new, |find| find());
            if !failures.is_empty() {
                *lock(&self.taint_to_come) = Some(TaintSource::new());
            }
            failures
        })
    }

    /// Its failures, or none while it is unknown.
    fn known_failures(&self) -> &[Failure] {
        self.failures.get().map_or(&[], Vec::as_slice)
    }

    /// Makes it known, if it is not yet. The epoch must have completed.
    pub(super) fn has_failed(&self) -> bool {
        !self.failures().is_empty()
    }

    pub(super) fn is_known_clean(&self) -> bool {
        self.failures.get().is_some_and(Vec::is_empty)
    }

    pub(super) fn is_known_failed(&self) -> bool {
        !self.known_failures().is_empty()
    }

    /// Notes that everything its failed commands wrote has been tainted.
    pub(super) fn set_settled(&self) {
        *lock(&self.taint_to_come) = None;
    }

    /// Whether it is known and has no failure left to report. Then a stream that is ordered after
    /// the epoch from now on has nothing to learn from it.
    pub(super) fn is_fully_reported(&self) -> bool {
        self.failures
            .get()
            .is_some_and(|failures| failures.iter().all(Failure::is_reported))
    }

    /// Logs the first failure that has not been reported, once.
    ///
    /// The epoch's stream calls this as it lets go of an outcome. Leaving it to `drop` would not
    /// do, since a block in the pool can keep the outcome for as long as the process lives.
    pub(super) fn log_if_unreported(&self) {
        let mut failures = self.known_failures().iter();
        if let Some(failure) = failures.find(|failure| !failure.is_reported())
            && !self.is_logged.swap(true, Relaxed)
        {
            tracing::error!("no wait has reported this fault: {}", failure.error);
        }
    }

    /// Notes that a read on `stream` has returned `cause`. That reports it, and also the failures
    /// that it led to. Returns whether reads on that stream have now reported all the failures
    /// here.
    pub(super) fn note_read(&self, stream: u64, cause: &Cause) -> bool {
        let id = cause.failure().id;
        let failures = self.known_failures();
        for failure in failures {
            let is_explained = failure.id == id || failure.root.get() == Some(&id);
            if is_explained && !failure.was_read_on(stream) {
                failure.set_reported();
                lock(&failure.read_on_streams).push(stream);
            }
        }
        !failures.is_empty() && failures.iter().all(|failure| failure.was_read_on(stream))
    }

    /// Gives the first failure among `outcomes`, whose epochs must have completed. With a `stream`,
    /// it passes over those that a read on that stream has returned.
    pub(super) fn report_first<'a>(
        outcomes: impl IntoIterator<Item = &'a Arc<Self>>,
        stream: Option<u64>,
    ) -> Result<()> {
        let was_read = |failure: &Failure| stream.is_some_and(|id| failure.was_read_on(id));
        for outcome in outcomes {
            let failures = outcome.failures();
            if let Some(first) = failures.iter().find(|failure| !was_read(failure)) {
                // One error stands for all the failures of its outcome.
                failures.iter().for_each(Failure::set_reported);
                return Err(first.error.clone());
            }
        }
        Ok(())
    }
}

impl Cause {
    /// For bytes that hold no value yet, though no command has failed.
    pub(in crate::runtime) fn without_command(error: Error) -> Self {
        const NO_STREAM: u64 = u64::MAX;
        let outcome = Outcome::of_command(NO_STREAM, Origin::Host, || Some(error));
        let cause = Self::find(&outcome, 0, 0).expect("it has that one failure");
        // Only a read makes it an error, so it is never logged.
        outcome.is_logged.store(true, Relaxed);
        outcome.set_settled();
        cause
    }

    /// The failure, if there was one, in one step of the command that has `slot`. The epoch must
    /// have completed.
    pub(super) fn find(outcome: &Arc<Outcome>, slot: u32, step: u32) -> Option<Self> {
        let failure = outcome
            .failures()
            .iter()
            .position(|failure| failure.slot == slot && failure.steps.contains(&step))?;
        Some(Self {
            outcome: outcome.clone(),
            failure,
            _counted: TaintSource::new(),
        })
    }

    fn failure(&self) -> &Failure {
        &self.outcome.failures()[self.failure]
    }

    /// Notes that its command was given data that `root` had tainted.
    pub(super) fn set_root(&self, root: &Self) {
        self.failure().root.get_or_init(|| root.failure().id);
    }

    /// The error, which the caller must pass on to the user: it now counts as reported.
    pub(in crate::runtime) fn report(&self) -> Error {
        self.failure().set_reported();
        self.failure().error.clone()
    }
}

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.outcome, &other.outcome) && self.failure == other.failure
    }
}

impl Eq for Cause {}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Outcome").field(&self.failures).finish()
    }
}

impl Drop for Outcome {
    fn drop(&mut self) {
        self.log_if_unreported();
    }
}
