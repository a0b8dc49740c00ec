//! Which failures a stream's waits and reads return.
//!
//! - A wait returns the first failure since the last wait, in all the work that the stream is
//!   ordered after. It passes over those that the stream's downloads have reported. No later wait
//!   returns the others: if they are in another outcome of this stream, the first there is logged.
//!   For this, the timeline keeps a list of the outcomes that it has not reported.
//! - A read returns the cause of the taint in its own bytes, every time. If they are clean, it
//!   returns only a failure that is no kernel's, such as a panic in a closure that the stream ran
//!   on the host.

use std::sync::Arc;

use super::{Submitter, Timeline, contains};
use crate::Result;
use crate::runtime::order::outcome::{Origin, Outcome};
use crate::runtime::order::taint::TaintSource;
use crate::runtime::order::{Cause, Epoch};
use crate::runtime::{Mode, Span};

/// How many failed outcomes wait to be reported. Later ones are logged.
const MAX_UNREPORTED: usize = 8;

impl Timeline {
    /// Readies `span` for code that knows nothing of trackers and taint. It waits for the work so
    /// far and for all that uses the span, clears what is unwritten of it, and fails if it is
    /// tainted.
    pub(in crate::runtime) fn prepare_for_export(&self, span: Span<'_>) -> Result<()> {
        // Admitting it as a write orders this after its readers too.
        let uses = [(span, Mode::Write)];
        let taint = self.submit(&uses, |submitter| submitter.wait_for_taint(span))?;
        self.submitter().report_read(taint)
    }

    /// The cause, if `span` is tainted after the work so far. It waits for that work only if it has
    /// to. A communicator, which links the processes of a cluster, asks this before it sends data,
    /// because taint cannot follow the data there.
    ///
    /// Earlier calls of that `sender` are not waited for. If one of them fails, so do all its later
    /// ones.
    pub(in crate::runtime) fn find_taint(
        &self,
        span: Span<'_>,
        sender: Origin,
    ) -> Result<Option<Cause>> {
        self.submit(&[(span, Mode::Read)], |submitter| {
            if submitter.could_meet_taint(sender) {
                submitter.wait_for_taint(span)
            } else {
                Ok(None)
            }
        })
    }
}

impl Submitter<'_> {
    /// Whether anything could be tainted after the work so far, apart from what `sender` wrote.
    fn could_meet_taint(&self, sender: Origin) -> bool {
        let state = &*self.state;
        let may_have_failed = state
            .unreported
            .iter()
            .chain(&state.notes.outcomes)
            .filter(|outcome| outcome.origin != Origin::Host && outcome.origin != sender)
            .any(|outcome| !outcome.is_known_clean());
        // The open epoch's kernels have no outcome yet.
        let may_yet_fault = state.fault_record.is_some();
        may_have_failed || may_yet_fault || TaintSource::exists()
    }

    /// Closes the open epoch, which has admitted `span`, and waits for it. Gives the cause if the
    /// span is tainted by then.
    pub(in crate::runtime) fn wait_for_taint(&mut self, span: Span<'_>) -> Result<Option<Cause>> {
        let answer = self.journal().probe(span);
        let epoch = self.close()?;
        epoch.wait()?;
        // Retiring the epoch settles it, which answers the probe.
        self.retire_through(epoch.number);
        Ok(answer.get().cloned())
    }

    /// The result of a read that has waited, and found `taint` in its bytes.
    pub(in crate::runtime) fn report_read(&mut self, taint: Option<Cause>) -> Result<()> {
        let Some(cause) = taint else {
            // Kernels' faults belong to their data, and this data has none.
            return self
                .report_where(|outcome| outcome.is_known_failed() && !outcome.is_of_kernels());
        };
        // The user now hears of this fault, so the next wait need not return it, or those that it
        // led to.
        let stream = self.timeline.id;
        self.state.unreported.retain(|outcome| {
            let is_all_reported = outcome.note_read(stream, &cause);
            !is_all_reported
        });
        Err(cause.report())
    }

    /// The result of a wait for `epoch`, which is this stream's and has completed: the first
    /// unreported failure up to its end.
    pub(in crate::runtime) fn report_through(&mut self, epoch: &Epoch) -> Result<()> {
        self.retire_through(epoch.number);
        // Other threads may have added work since. Its outcomes are not among the epoch's, and must
        // not be asked for before that work has completed.
        let covered = epoch.closed().map_or(&[][..], |closed| &closed.unreported);
        self.report_where(|outcome| contains(covered, outcome))
    }

    /// Takes the outcomes that are due off the list, and gives their first failure. Their epochs
    /// must have completed.
    fn report_where(&mut self, is_due: impl Fn(&Arc<Outcome>) -> bool) -> Result<()> {
        let due = self.take_unreported(is_due);
        let result = Outcome::report_first(&due, Some(self.timeline.id));
        if result.is_err() {
            // Only one error can be returned.
            self.log_unreported(&due);
        }
        result
    }

    /// Keeps the list short for a program that never waits. It drops the outcomes that are known to
    /// be clean, and the failed ones that there is no room for.
    pub(super) fn prune_unreported(&mut self) {
        self.state
            .unreported
            .retain(|outcome| !outcome.is_known_clean());
        let mut failed = 0;
        let surplus = self.take_unreported(|outcome| {
            failed += usize::from(outcome.is_known_failed());
            outcome.is_known_failed() && failed > MAX_UNREPORTED
        });
        self.log_unreported(&surplus);
    }

    fn take_unreported(
        &mut self,
        mut is_chosen: impl FnMut(&Arc<Outcome>) -> bool,
    ) -> Vec<Arc<Outcome>> {
        self.state
            .unreported
            .extract_if(.., |outcome| is_chosen(outcome))
            .collect()
    }

    /// Logs what has not been reported of `outcomes`. Another stream's failures are left to that
    /// stream, which may yet report them.
    pub(super) fn log_unreported(&self, outcomes: &[Arc<Outcome>]) {
        for outcome in outcomes {
            if outcome.stream == self.timeline.id {
                outcome.log_if_unreported();
            }
        }
    }
}
