//! Which commands of an epoch failed, and how.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::taint::TaintSource;
use crate::backend::{self, FaultRecord, FaultReport};
use crate::runtime::launch::Compiled;
use crate::sync::lock;
use crate::{Error, Result};

/// A device's empty fault records, which are slow to make.
#[derive(Debug)]
pub(in crate::runtime) struct Records {
    spare: Mutex<Vec<Box<dyn FaultRecord>>>,
    device: Arc<dyn backend::Device>,
}

impl Records {
    pub(in crate::runtime) fn new(device: Arc<dyn backend::Device>) -> Self {
        Self {
            spare: Mutex::default(),
            device,
        }
    }

    pub(super) fn take(&self) -> Result<Box<dyn FaultRecord>> {
        let spare = lock(&self.spare).pop();
        spare.map_or_else(|| self.device.fault_record(), Ok)
    }
}

/// The failures in an epoch's fault record, or the failure of one command that is no kernel, such
/// as a closure.
///
/// It is shared by every stream and event that is ordered after the epoch. A failure that none of
/// them reports is logged.
pub(super) struct Outcome {
    /// The id of the epoch's timeline.
    pub stream: u64,
    pub origin: Origin,
    examine: Mutex<Option<Examine>>,
    failures: OnceLock<Vec<Failure>>,
    /// Present from when failures are found until the journal has tainted what they wrote.
    unsettled: Mutex<Option<TaintSource>>,
    logged: AtomicBool,
}

/// The kind of work that an outcome is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::runtime) enum Origin {
    /// All the kernels of an epoch, through its fault record.
    Kernels,
    /// A call of the communicator with this id.
    Communicator(usize),
    /// A command that writes no device memory.
    Host,
}

/// Called once, when the epoch has completed.
type Examine = Box<dyn FnOnce() -> Vec<Failure> + Send>;

#[derive(Debug)]
struct Failure {
    /// No other failure has it.
    id: u64,
    /// The command's place in the fault record.
    report: u32,
    /// In a graph, the first step that faulted and the last. Those between them may have faulted
    /// too.
    steps: RangeInclusive<u32>,
    error: Error,
    /// The id of an earlier failure that had tainted the command's input.
    root: OnceLock<u64>,
    is_reported: AtomicBool,
    /// The streams on which a read has returned it or its root. Their waits leave it out.
    told_streams: Mutex<Vec<u64>>,
}

/// The failure that some bytes came from.
#[derive(Clone, Debug)]
pub(in crate::runtime) struct Cause {
    outcome: Arc<Outcome>,
    failure: usize,
    _counted: TaintSource,
}

/// An epoch's fault record, with what it takes to explain the reports in it.
#[derive(Debug)]
pub(super) struct Checks {
    pub record: Box<dyn FaultRecord>,
    /// The command that has each report.
    pub reporters: Vec<Reporter>,
    pub kernels: Vec<Arc<Compiled>>,
    pub home: Arc<Records>,
}

/// A command with checks.
#[derive(Debug)]
pub(super) enum Reporter {
    /// A launch of the kernel at this position among the epoch's.
    Launch(usize),
    /// A graph, with the kernel of each step.
    Replay(Arc<[Arc<Compiled>]>),
}

impl Failure {
    fn new(report: u32, steps: RangeInclusive<u32>, error: Error) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Self {
            id,
            report,
            steps,
            error,
            root: OnceLock::new(),
            is_reported: false.into(),
            told_streams: Mutex::default(),
        }
    }

    fn is_told_to(&self, stream: u64) -> bool {
        lock(&self.told_streams).contains(&stream)
    }
}

impl Outcome {
    fn new(stream: u64, origin: Origin, examine: Examine) -> Arc<Self> {
        let examine = Mutex::new(Some(examine));
        let failures = OnceLock::new();
        Arc::new(Self {
            stream,
            origin,
            examine,
            failures,
            unsettled: Mutex::default(),
            logged: false.into(),
        })
    }

    pub(super) fn of_kernels(stream: u64, checks: Checks) -> Arc<Self> {
        Self::new(stream, Origin::Kernels, Box::new(|| checks.examine()))
    }

    /// For a fault record of so many `reports` that cannot be read. Any of them may hold a fault.
    pub(super) fn of_lost_record(stream: u64, reports: usize, error: Error) -> Arc<Self> {
        let failure = move |report| Failure::new(report, 0..=u32::MAX, error.clone());
        Self::new(
            stream,
            Origin::Kernels,
            Box::new(move || (0..reports as u32).map(failure).collect()),
        )
    }

    pub(super) fn of_command(
        stream: u64,
        origin: Origin,
        examine: impl FnOnce() -> Option<Error> + Send + 'static,
    ) -> Arc<Self> {
        let failure = |error| Failure::new(0, 0..=0, error);
        Self::new(
            stream,
            origin,
            Box::new(move || Vec::from_iter(examine().map(failure))),
        )
    }

    pub(super) fn is_of_kernels(&self) -> bool {
        self.origin == Origin::Kernels
    }

    /// The epoch must have completed.
    fn failures(&self) -> &[Failure] {
        self.failures.get_or_init(|| {
            let failures = lock(&self.examine)
                .take()
                .map_or_else(Vec::new, |examine| examine());
            if !failures.is_empty() {
                *lock(&self.unsettled) = Some(TaintSource::new());
            }
            failures
        })
    }

    /// Its failures, or none if it has not been examined.
    fn known_failures(&self) -> &[Failure] {
        self.failures.get().map_or(&[], Vec::as_slice)
    }

    /// The epoch must have completed.
    pub(super) fn has_failed(&self) -> bool {
        !self.failures().is_empty()
    }

    pub(super) fn is_known_clean(&self) -> bool {
        self.failures.get().is_some_and(Vec::is_empty)
    }

    pub(super) fn is_known_failed(&self) -> bool {
        !self.known_failures().is_empty()
    }

    /// Notes that all which its failures wrote has been tainted.
    pub(super) fn set_settled(&self) {
        *lock(&self.unsettled) = None;
    }

    /// Whether a wait that is ordered after the epoch from now on has nothing to learn from it.
    pub(super) fn is_spent(&self) -> bool {
        self.failures.get().is_some_and(|failures| {
            failures
                .iter()
                .all(|failure| failure.is_reported.load(Relaxed))
        })
    }

    /// Logs the first failure that has not been reported, once. The epoch's stream calls this as it
    /// lets go of an outcome, since a block in the pool can keep one for as long as the process
    /// lives.
    pub(super) fn log_if_unseen(&self) {
        let unseen = self
            .known_failures()
            .iter()
            .find(|failure| !failure.is_reported.load(Relaxed));
        if let Some(failure) = unseen.filter(|_| !self.logged.swap(true, Relaxed)) {
            tracing::error!("no wait has reported this fault: {}", failure.error);
        }
    }

    /// Notes that a read on `stream` has returned `cause`, which also explains the failures that it
    /// led to. Returns whether that stream has now heard of all the failures here.
    pub(super) fn tell(&self, stream: u64, cause: &Cause) -> bool {
        let id = cause.failure().id;
        let failures = self.known_failures();
        let explained = failures
            .iter()
            .filter(|failure| failure.id == id || failure.root.get() == Some(&id));
        for failure in explained.filter(|failure| !failure.is_told_to(stream)) {
            failure.is_reported.store(true, Relaxed);
            lock(&failure.told_streams).push(stream);
        }
        !failures.is_empty() && failures.iter().all(|failure| failure.is_told_to(stream))
    }

    /// Gives the first failure of some completed epochs, apart from those that reads have told the
    /// stream `except` of. It stands for all the failures of its outcome.
    pub(super) fn report<'a>(
        outcomes: impl IntoIterator<Item = &'a Arc<Self>>,
        except: Option<u64>,
    ) -> Result<()> {
        for outcome in outcomes {
            let failures = outcome.failures();
            let is_news =
                |failure: &&Failure| except.is_none_or(|stream| !failure.is_told_to(stream));
            if let Some(first) = failures.iter().find(is_news) {
                failures
                    .iter()
                    .for_each(|failure| failure.is_reported.store(true, Relaxed));
                return Err(first.error.clone());
            }
        }
        Ok(())
    }
}

impl Cause {
    /// For bytes that hold no value yet, though no command has failed.
    pub(in crate::runtime) fn without_command(error: Error) -> Self {
        let outcome = Outcome::of_command(u64::MAX, Origin::Host, || Some(error));
        let cause = Self::find(&outcome, 0, 0).expect("it has that one failure");
        // Only a read makes it an error, so it is never logged.
        outcome.logged.store(true, Relaxed);
        outcome.set_settled();
        cause
    }

    /// The failure of one step of the command that has `report`. The epoch must have completed.
    pub(super) fn find(outcome: &Arc<Outcome>, report: u32, step: u32) -> Option<Self> {
        let is_sought =
            |failure: &Failure| failure.report == report && failure.steps.contains(&step);
        let failure = outcome.failures().iter().position(is_sought)?;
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

    /// The error, which the caller passes on to the user.
    pub(in crate::runtime) fn report(&self) -> Error {
        self.failure().is_reported.store(true, Relaxed);
        self.failure().error.clone()
    }
}

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.outcome, &other.outcome) && self.failure == other.failure
    }
}

impl Eq for Cause {}

impl Checks {
    fn examine(self) -> Vec<Failure> {
        let reports = self.record.take(self.reporters.len());
        let failures = reports
            .into_iter()
            .map(|report| self.explain(report))
            .collect();
        lock(&self.home.spare).push(self.record);
        failures
    }

    fn explain(
        &self,
        FaultReport {
            position,
            steps,
            fault,
        }: FaultReport,
    ) -> Failure {
        let kernel = match &self.reporters[position as usize] {
            Reporter::Launch(kernel) => self.kernels.get(*kernel),
            Reporter::Replay(kernels) => kernels.get(*steps.start() as usize),
        };
        let raw = match fault {
            Ok(raw) => raw,
            Err(error) => return Failure::new(position, steps, error),
        };
        match kernel.and_then(|kernel| kernel.explain(raw)) {
            Some(fault) => Failure::new(position, steps, Error::Fault(Box::new(fault))),
            None => {
                let message = format!("it left a damaged fault record: {raw:?}");
                Failure::new(
                    position,
                    0..=u32::MAX,
                    Error::driver("a kernel", 0, message),
                )
            }
        }
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Outcome").field(&self.failures).finish()
    }
}

impl Drop for Outcome {
    fn drop(&mut self) {
        self.log_if_unseen();
    }
}
