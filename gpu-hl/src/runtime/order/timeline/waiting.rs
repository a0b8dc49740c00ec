//! Waits for all of a stream's work, or asks whether it is done.

use std::mem::{forget, take};
use std::sync::Arc;

use super::{Submitter, Timeline};
use crate::runtime::order::Epoch;
use crate::runtime::order::epoch::Closed;
use crate::{Result, fork};

impl Timeline {
    /// Waits for the work so far, and gives the first failure that the stream has not reported.
    pub(in crate::runtime) fn wait(&self) -> Result<()> {
        let epoch = self.finish()?;
        self.submitter().report_through(&epoch)
    }

    /// Waits for the work so far, and gives its last epoch. Failures are left to a later wait.
    ///
    /// The timeline is unlocked while this blocks, so other threads can go on using the stream.
    pub(in crate::runtime) fn finish(&self) -> Result<Arc<Epoch>> {
        let mut submitter = self.submitter();
        let mut is_finished = false;

        // Waiting for the queue itself spares a signal, which matters to small work.
        if self.queue.can_finish_unsignalled() {
            let times_locked = submitter.state.times_locked;
            drop(submitter);
            fork::check()?;
            self.queue.finish()?;
            submitter = self.submitter();
            // If another thread has had the lock in between, it may have added a command that is
            // still running. Then the epoch needs its signal after all.
            is_finished = submitter.state.times_locked == times_locked + 1;
        }

        let epoch = if is_finished {
            submitter.close_finished()?
        } else {
            submitter.close()?
        };
        drop(submitter);
        epoch.wait()?;
        Ok(epoch)
    }

    /// Waits for all work, so that what it uses can be dropped. Failures that are left are logged.
    pub(in crate::runtime) fn shut_down(&self) {
        let mut submitter = self.submitter();
        let signalled = submitter.close().and_then(|epoch| epoch.wait());
        let finished = signalled.or_else(|error| {
            // The last resort. It is the signal that brings a fault record back from the device, so
            // without one the record counts as lost.
            self.queue.finish()?;
            submitter.advance_epoch(None, Some(error));
            Ok::<_, crate::Error>(())
        });
        match finished {
            Ok(()) => {
                submitter.retire_through(u64::MAX);
                submitter.log_unreported(&submitter.state.unreported);
                // Nothing could close the last epoch once the timeline is gone.
                submitter.state.open.set_closed(Closed::empty(None));
            }
            Err(error) if self.queue.holds_its_work() => {
                tracing::error!(%error, "a stream that had failed is dropped")
            }
            Err(error) => {
                tracing::error!(
                    %error,
                    "a stream's work may still be running, so what it uses is leaked"
                );
                let state = &mut *submitter.state;
                forget(take(&mut state.in_flight));
                forget(take(&mut state.work));
                forget(state.fault_record.take());
                state.commands_in_flight = 0;
            }
        }
    }
}

impl Submitter<'_> {
    /// Whether all work is done, without blocking. If so, it reports a failure as a wait does.
    pub(in crate::runtime) fn is_idle(&mut self) -> Result<bool> {
        // Only a closed epoch can be polled, and failures are reported only up to such an epoch.
        let has_open_commands = self.state.work.commands > 0;
        let has_outcomes_but_no_epoch =
            self.state.in_flight.is_empty() && !self.state.unreported.is_empty();
        if has_open_commands || has_outcomes_but_no_epoch {
            self.close()?;
        }

        let Some((last, _)) = self.state.in_flight.back() else {
            return Ok(true);
        };
        let last = last.clone();
        if !last.poll()? {
            return Ok(false);
        }
        self.report_through(&last)?;
        Ok(true)
    }
}
