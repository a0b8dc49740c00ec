//! Closes the open epoch, and retires those that have completed.
//!
//! No thread watches the device. Epochs are retired by whichever thread next closes one or waits
//! for the stream.

use std::mem::{replace, take};
use std::sync::Arc;

use super::open_epoch::Notes;
use super::{EPOCH_COMMANDS, Submitter, Timeline};
use crate::backend::Signal;
use crate::runtime::order::Epoch;
use crate::runtime::order::epoch::{Closed, Unsettled};
use crate::runtime::order::fault_record::FaultReader;
use crate::runtime::order::outcome::Outcome;
use crate::{Error, Result};

/// How many epochs, and how many commands, the host may run ahead of the device. These bound the
/// memory that journals and fault records take.
const MAX_EPOCHS_AHEAD: usize = 1024;
const MAX_COMMANDS_AHEAD: u32 = 64 * EPOCH_COMMANDS;

impl Timeline {
    /// Closes `epoch`, which is one of its own.
    pub(in crate::runtime::order) fn close(&self, epoch: &Epoch) -> Result<()> {
        let mut submitter = self.submitter();
        // Another thread may have closed it while this one waited for the lock.
        if epoch.closed().is_none() {
            submitter.close()?;
        }
        Ok(())
    }
}

impl Submitter<'_> {
    /// Closes the open epoch with a signal, and returns it.
    pub(in crate::runtime) fn close(&mut self) -> Result<Arc<Epoch>> {
        self.retire_completed()?;
        // SAFETY: The record is kept in the epoch's outcome, which `in_flight` holds until the
        // signal has completed.
        let signal = unsafe { self.queue().signal(self.fault_record()) }?;
        Ok(self.advance_epoch(Some(signal), None))
    }

    /// Closes the open epoch, and returns it. It needs no signal, because the queue has finished
    /// all of its commands.
    pub(super) fn close_finished(&mut self) -> Result<Arc<Epoch>> {
        self.retire_completed()?;
        Ok(self.advance_epoch(None, None))
    }

    /// Moves the open epoch to those in flight, opens the next, and returns the old one. If its
    /// fault record cannot be read, `record_lost` says why.
    pub(super) fn advance_epoch(
        &mut self,
        signal: Option<Arc<dyn Signal>>,
        record_lost: Option<Error>,
    ) -> Arc<Epoch> {
        let Timeline { id, device, .. } = self.timeline;
        let state = &mut *self.state;

        // Take all that belongs to the open epoch out of the timeline.
        state.repeats.clear();
        let work = take(&mut state.work);
        let next_notes = Notes {
            journal: state.notes.journal.successor(),
            ..Notes::default()
        };
        let Notes {
            journal,
            slot_owners,
            mut outcomes,
            mut earlier,
        } = replace(&mut state.notes, next_notes);

        // Its fault record becomes the outcome of its kernels.
        if let Some(record) = state.fault_record.take() {
            let outcome = match record_lost {
                Some(error) => Outcome::of_lost_record(*id, slot_owners.len(), error),
                None => {
                    let reader = FaultReader {
                        record,
                        slot_owners,
                        kernels: work.kernels.clone(),
                        pool: device.0.fault_records.clone(),
                    };
                    Outcome::of_kernels(*id, reader)
                }
            };
            outcomes.push(outcome);
        }
        state.unreported.extend_from_slice(&outcomes);

        // It must also be settled after this stream's previous epoch. If none is in flight, that
        // has been settled already.
        if let Some((previous, _)) = state.in_flight.back() {
            earlier.push(previous.clone());
        }
        let unsettled = Unsettled {
            earlier,
            journal,
            outcomes,
        };

        let next = state.open.successor();
        let epoch = replace(&mut state.open, next);
        epoch.set_closed(Closed::new(signal, state.unreported.clone(), unsettled));
        state.commands_in_flight += work.commands;
        state.in_flight.push_back((epoch.clone(), work));
        epoch
    }

    /// Waits while the host is too far ahead of the device.
    pub(super) fn throttle(&mut self) -> Result<()> {
        while self.state.in_flight.len() >= MAX_EPOCHS_AHEAD
            || self.state.commands_in_flight >= MAX_COMMANDS_AHEAD
        {
            let (oldest, _) = &self.state.in_flight[0];
            oldest.wait()?;
            self.retire_through(oldest.number);
        }
        Ok(())
    }

    /// Retires the epochs that have completed, without waiting.
    fn retire_completed(&mut self) -> Result<()> {
        while let Some((oldest, _)) = self.state.in_flight.front()
            && oldest.poll()?
        {
            self.retire_through(oldest.number);
        }
        self.prune_unreported();
        Ok(())
    }

    /// Settles the epochs up to `number`, and drops what they kept alive. That epoch must have
    /// completed, and since a queue runs in order, so have those before it.
    pub(super) fn retire_through(&mut self, number: u64) {
        let state = &mut *self.state;
        let count = state
            .in_flight
            .partition_point(|(epoch, _)| epoch.number <= number);
        for (epoch, work) in state.in_flight.drain(..count) {
            state.commands_in_flight -= work.commands;
            epoch.set_complete();
            epoch.settle();
        }
    }
}
