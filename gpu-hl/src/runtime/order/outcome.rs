//! Which commands of an epoch failed, and how.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use crate::backend::{self, FaultRecord, FaultReport};
use crate::runtime::launch::Compiled;
use crate::sync::lock;
use crate::{Error, Result};

/// Whether a kernel of this process is known to have faulted.
static HAS_FAULTED: AtomicBool = AtomicBool::new(false);

/// Until a kernel has faulted, no taint comes from one.
pub(super) fn has_any_kernel_faulted() -> bool {
    HAS_FAULTED.load(Relaxed)
}

/// A device's empty fault records, which are slow to make.
#[derive(Debug)]
pub(in crate::runtime) struct Records {
    spare: Mutex<Vec<Box<dyn FaultRecord>>>,
    device: Arc<dyn backend::Device>,
}

impl Records {
    pub(in crate::runtime) fn new(device: Arc<dyn backend::Device>) -> Self {
        Self { spare: Mutex::default(), device }
    }

    pub(super) fn take(&self) -> Result<Box<dyn FaultRecord>> {
        let spare = lock(&self.spare).pop();
        spare.map_or_else(|| self.device.fault_record(), Ok)
    }
}

/// The failures in an epoch's fault record, or the failure of one command that is no kernel, such as a closure.
///
/// It is shared by every stream and event that is ordered after the epoch. A failure that none of them reports is logged.
pub(super) struct Outcome {
    /// The id of the epoch's timeline.
    pub stream: u64,
    /// Whether it is of a fault record.
    pub is_of_kernels: bool,
    examine: Mutex<Option<Examine>>,
    failures: OnceLock<Vec<Failure>>,
    reported: AtomicBool,
    logged: AtomicBool,
}

/// Called once, when the epoch has completed.
type Examine = Box<dyn FnOnce() -> Vec<Failure> + Send>;

#[derive(Debug)]
struct Failure {
    /// The command's place in the fault record.
    report: u32,
    /// In a graph, the first step that faulted and the last. Those between them may have faulted too.
    steps: RangeInclusive<u32>,
    error: Error,
}

/// The failure that some bytes came from.
#[derive(Clone, Debug)]
pub(in crate::runtime) struct Cause {
    pub(super) outcome: Arc<Outcome>,
    failure: usize,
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

impl Outcome {
    fn new(stream: u64, is_of_kernels: bool, examine: Examine) -> Arc<Self> {
        let examine = Mutex::new(Some(examine));
        let failures = OnceLock::new();
        Arc::new(Self { stream, is_of_kernels, examine, failures, reported: false.into(), logged: false.into() })
    }

    pub(super) fn of_kernels(stream: u64, checks: Checks) -> Arc<Self> {
        Self::new(stream, true, Box::new(|| checks.examine()))
    }

    /// For a fault record of so many `reports` that cannot be read. Any of them may hold a fault.
    pub(super) fn of_lost_record(stream: u64, reports: usize, error: Error) -> Arc<Self> {
        let failure = move |report| Failure { report, steps: 0..=u32::MAX, error: error.clone() };
        Self::new(stream, true, Box::new(move || (0..reports as u32).map(failure).collect()))
    }

    pub(super) fn of_command(stream: u64, examine: impl FnOnce() -> Option<Error> + Send + 'static) -> Arc<Self> {
        let failure = |error| Failure { report: 0, steps: 0..=0, error };
        Self::new(stream, false, Box::new(move || Vec::from_iter(examine().map(failure))))
    }

    /// The epoch must have completed.
    fn failures(&self) -> &[Failure] {
        self.failures.get_or_init(|| {
            let failures = lock(&self.examine).take().map_or_else(Vec::new, |examine| examine());
            if self.is_of_kernels && !failures.is_empty() {
                HAS_FAULTED.store(true, Relaxed);
            }
            failures
        })
    }

    /// The first failure, if there was one. The epoch must have completed.
    pub(super) fn error(&self) -> Option<&Error> {
        self.failures().first().map(|failure| &failure.error)
    }

    pub(super) fn is_known_clean(&self) -> bool {
        self.failures.get().is_some_and(Vec::is_empty)
    }

    pub(super) fn is_known_failed(&self) -> bool {
        self.failures.get().is_some_and(|failures| !failures.is_empty())
    }

    /// Whether a wait that is ordered after the epoch from now on has nothing to learn from it.
    pub(super) fn is_spent(&self) -> bool {
        self.is_known_clean() || self.reported.load(Relaxed)
    }

    /// Logs the first failure, once, unless one has been reported. The epoch's stream calls this as it lets go of an
    /// outcome, since a block in the pool can keep one for as long as the process lives.
    pub(super) fn log_if_unseen(&self) {
        let Some(failure) = self.failures.get().and_then(|failures| failures.first()) else { return };
        if !self.reported.load(Relaxed) && !self.logged.swap(true, Relaxed) {
            tracing::error!("no wait has reported this fault: {}", failure.error);
        }
    }

    /// Gives the first failure of some completed epochs.
    pub(super) fn report<'a>(outcomes: impl IntoIterator<Item = &'a Arc<Self>>) -> Result<()> {
        match outcomes.into_iter().find(|outcome| outcome.error().is_some()) {
            Some(outcome) => Err(Cause { outcome: outcome.clone(), failure: 0 }.report()),
            None => Ok(()),
        }
    }
}

impl Cause {
    /// The failure of one step of the command that has `report`. The epoch must have completed.
    pub(super) fn find(outcome: &Arc<Outcome>, report: u32, step: u32) -> Option<Self> {
        let is_sought = |failure: &Failure| failure.report == report && failure.steps.contains(&step);
        let failure = outcome.failures().iter().position(is_sought)?;
        Some(Self { outcome: outcome.clone(), failure })
    }

    /// The error, which the caller passes on to the user.
    pub(in crate::runtime) fn report(&self) -> Error {
        self.outcome.reported.store(true, Relaxed);
        self.outcome.failures()[self.failure].error.clone()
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
        let failures = reports.into_iter().map(|report| self.explain(report)).collect();
        lock(&self.home.spare).push(self.record);
        failures
    }

    fn explain(&self, FaultReport { position, steps, fault }: FaultReport) -> Failure {
        let kernel = match &self.reporters[position as usize] {
            Reporter::Launch(kernel) => self.kernels.get(*kernel),
            Reporter::Replay(kernels) => kernels.get(*steps.start() as usize),
        };
        let raw = match fault {
            Ok(raw) => raw,
            Err(error) => return Failure { report: position, steps, error },
        };
        match kernel.and_then(|kernel| kernel.explain(raw)) {
            Some(fault) => Failure { report: position, steps, error: Error::Fault(Box::new(fault)) },
            None => {
                let message = format!("it left a damaged fault record: {raw:?}");
                Failure {
                    report: position,
                    steps: 0..=u32::MAX,
                    error: Error::Driver { call: "a kernel", code: 0, message },
                }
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
