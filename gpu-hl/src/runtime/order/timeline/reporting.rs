//! Which failures a stream's waits and reads tell of.
//!
//! A wait reports any failure that the stream is ordered after, once. A read reports the taint of
//! its own bytes, every time, and of other failures only those that belong to no data, such as a
//! closure's panic.

use std::sync::Arc;

use super::{Recorder, Timeline, holds};
use crate::Result;
use crate::runtime::order::outcome::{Origin, Outcome};
use crate::runtime::order::taint::TaintSource;
use crate::runtime::order::{Cause, Epoch};
use crate::runtime::{Mode, Span};

/// How many failed outcomes wait to be reported. Later ones are logged.
const MAX_UNREPORTED: usize = 8;

impl Timeline {
    /// Waits for the work so far and for all that uses `span`, clears what is unwritten of it, and
    /// fails if it is tainted.
    pub(in crate::runtime) fn hand_over(&self, span: Span<'_>) -> Result<()> {
        let taint = self.submit(&[(span, Mode::Write)], |recorder| {
            recorder.wait_for_taint(span)
        })?;
        self.recorder().conclude_read(taint)
    }

    /// The cause, if `span` is tainted after the work so far. It waits for that work only if it has
    /// to.
    ///
    /// Earlier calls of the `sender` are not waited for. If one of them fails, so do all its later
    /// ones.
    pub(in crate::runtime) fn find_taint(
        &self,
        span: Span<'_>,
        sender: Origin,
    ) -> Result<Option<Cause>> {
        self.submit(&[(span, Mode::Read)], |recorder| {
            let can_taint = |outcome: &&Arc<Outcome>| {
                outcome.origin != Origin::Host && outcome.origin != sender
            };
            let outcomes = recorder
                .state
                .unreported
                .iter()
                .chain(&recorder.state.notes.outcomes);
            let may_fail = outcomes
                .filter(can_taint)
                .any(|outcome| !outcome.is_known_clean());
            let is_in_doubt = may_fail || recorder.record().is_some() || TaintSource::exists();
            if is_in_doubt {
                recorder.wait_for_taint(span)
            } else {
                Ok(None)
            }
        })
    }
}

impl Recorder<'_> {
    /// Ends the open epoch, which has admitted `span`, and waits for it. Gives the cause if the
    /// span is tainted by then.
    pub(in crate::runtime) fn wait_for_taint(&mut self, span: Span<'_>) -> Result<Option<Cause>> {
        let answer = self.journal().probe(span);
        let epoch = self.close()?;
        epoch.wait()?;
        self.retire_through(epoch.number);
        Ok(answer.get().cloned())
    }

    /// The result of a read that has waited, and found `taint` in its bytes.
    pub(in crate::runtime) fn conclude_read(&mut self, taint: Option<Cause>) -> Result<()> {
        let Some(cause) = taint else {
            return self
                .report_where(|outcome| outcome.is_known_failed() && !outcome.is_of_kernels());
        };
        // The user now hears of this fault, so the next wait need not tell of it, or of those that
        // it led to.
        let stream = self.timeline.id;
        self.state
            .unreported
            .retain(|outcome| !outcome.tell(stream, &cause));
        Err(cause.report())
    }

    /// Given an epoch of this stream that has completed, gives the first failure up to it that has
    /// not yet been given.
    pub(in crate::runtime) fn conclude(&mut self, epoch: &Epoch) -> Result<()> {
        self.retire_through(epoch.number);
        self.report_where(|outcome| {
            epoch
                .end()
                .is_some_and(|end| holds(&end.unreported, outcome))
        })
    }

    /// Gives the first failure of the outcomes that are `due`, whose epochs have completed, and
    /// lets go of them all.
    fn report_where(&mut self, due: impl Fn(&Arc<Outcome>) -> bool) -> Result<()> {
        let due = self.take_unreported(due);
        Outcome::report(&due, Some(self.timeline.id)).inspect_err(|_| self.log_unseen(&due))
    }

    /// Lets go of the outcomes that are known to be clean, and of the failures that there is no
    /// room for.
    pub(super) fn prune_unreported(&mut self) {
        let mut failed = 0;
        self.state
            .unreported
            .retain(|outcome| !outcome.is_known_clean());
        let surplus = self.take_unreported(|outcome| {
            failed += usize::from(outcome.is_known_failed());
            outcome.is_known_failed() && failed > MAX_UNREPORTED
        });
        self.log_unseen(&surplus);
    }

    fn take_unreported(
        &mut self,
        mut chosen: impl FnMut(&Arc<Outcome>) -> bool,
    ) -> Vec<Arc<Outcome>> {
        self.state
            .unreported
            .extract_if(.., |outcome| chosen(outcome))
            .collect()
    }

    /// Another stream's failures are left to that stream, which may yet report them.
    pub(super) fn log_unseen(&self, outcomes: &[Arc<Outcome>]) {
        let own = outcomes
            .iter()
            .filter(|outcome| outcome.stream == self.timeline.id);
        own.for_each(|outcome| outcome.log_if_unseen());
    }
}
