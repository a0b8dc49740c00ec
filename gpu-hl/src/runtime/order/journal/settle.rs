//! Spreads taint along the journal of an epoch that has completed.
//!
//! Commands are taken in the order in which they ran. One that failed, or that read tainted bytes,
//! taints what it may have written. Any other cleans what it is sure to have overwritten.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Access, Entry, Journal};
use crate::runtime::order::outcome::Outcome;
use crate::runtime::order::{Cause, Mode, Taint};

/// Given an entry's `slot` and a step within that command, gives its fault if it had one. A replay
/// has a step for each launch with checks, and any other command has only step 0.
type FindFault<'a> = &'a dyn Fn(u32, u32) -> Option<Cause>;

impl Journal {
    /// Updates the taints for an epoch that has completed with `outcomes`.
    pub(in crate::runtime::order) fn settle(&self, outcomes: &[Arc<Outcome>]) {
        // This must not stop at the first failure. Asking an outcome is what makes it known, and a
        // stream reports, or lets go of, only outcomes that are known.
        let mut any_failed = false;
        for outcome in outcomes {
            any_failed |= outcome.has_failed();
        }
        if !any_failed && !self.meets_taint() {
            return;
        }

        let of_kernels = outcomes.iter().find(|outcome| outcome.is_of_kernels());
        let find_fault = |slot, step| Cause::find(of_kernels?, slot, step);
        self.propagate(&find_fault, true);
        for outcome in outcomes {
            outcome.set_settled();
        }
    }

    /// Whether there is taint to spread or to clean, even if no command has failed.
    fn meets_taint(&self) -> bool {
        let inherits = |entry: &Entry| matches!(entry, Entry::Inherit { .. });
        self.entries.iter().any(inherits) || self.taints.iter().any(|taint| !taint.is_clean())
    }

    /// Applies every entry to the taints.
    fn propagate(&self, find_fault: FindFault<'_>, may_clean: bool) {
        let by_address = self
            .taints
            .iter()
            .map(|taint| (Arc::as_ptr(taint).addr(), &**taint));
        let taints = Taints {
            by_address: by_address.collect(),
            may_clean,
        };
        for entry in &self.entries {
            match entry {
                Entry::Compute { accesses, slot } => {
                    let fault = slot.and_then(|slot| find_fault(slot, 0));
                    taints.compute(&self.accesses[accesses.clone()], fault);
                }
                Entry::WithOutcome { accesses, outcome } => {
                    let failure = Cause::find(outcome, 0, 0);
                    taints.compute(&self.accesses[accesses.clone()], failure);
                }
                Entry::Copy(first) => {
                    taints.copy(&self.accesses[*first], &self.accesses[first + 1]);
                }
                Entry::Replay {
                    graph,
                    slot,
                    all_started,
                } => {
                    // The graph's own journal has a step of this replay in place of each slot.
                    let find_in_replay = |step, _| find_fault((*slot)?, step);
                    graph.propagate(&find_in_replay, *all_started);
                }
                Entry::Inherit { access, cause } => {
                    let output = &self.accesses[*access];
                    taints.set(output, Some(cause.clone()));
                }
                Entry::Probe { access, answer } => {
                    if let Some(cause) = taints.cause(&self.accesses[*access]) {
                        answer.get_or_init(|| cause);
                    }
                }
            }
        }
    }
}

/// The taints of the allocations that a journal names.
struct Taints<'a> {
    by_address: FxHashMap<usize, &'a Taint>,
    /// False if the commands may not have run, so that what they would overwrite keeps its taint.
    may_clean: bool,
}

impl Taints<'_> {
    fn of(&self, access: &Access) -> &Taint {
        self.by_address[&access.taint]
    }

    fn cause(&self, access: &Access) -> Option<Cause> {
        self.of(access).cause(&access.bytes)
    }

    fn set(&self, access: &Access, cause: Option<Cause>) {
        self.of(access).set(access.bytes.clone(), cause);
    }

    /// Applies a command whose outputs may all depend on all of its inputs.
    fn compute(&self, accesses: &[Access], own_failure: Option<Cause>) {
        let mut inputs = accesses.iter().filter(|access| access.is_read);
        let inherited = inputs.find_map(|input| self.cause(input));

        // A command that was given tainted data often faults too. The earlier fault is the one to
        // mend, so that is the one which the outputs carry.
        if let (Some(own), Some(root)) = (&own_failure, &inherited) {
            own.set_root(root);
        }
        let cause = inherited.or(own_failure);

        for output in accesses.iter().filter(|access| access.mode != Mode::Read) {
            if cause.is_some() {
                self.set(output, cause.clone());
            } else if self.may_clean && output.mode.writes_all() {
                self.set(output, None);
            }
        }
    }

    /// Applies a copy, which carries taint over byte by byte.
    fn copy(&self, from: &Access, to: &Access) {
        let tainted_runs = self.of(from).runs(&from.bytes);
        if self.may_clean {
            self.set(to, None);
        }
        for (run, cause) in tainted_runs {
            let copied = to.bytes.start + run.start..to.bytes.start + run.end;
            self.of(to).set(copied, Some(cause));
        }
    }
}
