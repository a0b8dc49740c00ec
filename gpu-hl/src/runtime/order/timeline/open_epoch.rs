//! What the open epoch keeps of each command: the objects that the device needs until it has run
//! it, and the notes that the host needs if it fails.

use std::sync::Arc;

use super::{EPOCH_COMMANDS, State, Submitter};
use crate::backend::{FaultRecord, Graph};
use crate::codegen::Tag;
use crate::runtime::command::Uses;
use crate::runtime::launch::{Compiled, Repeats};
use crate::runtime::order::fault_record::SlotOwner;
use crate::runtime::order::outcome::{Origin, Outcome};
use crate::runtime::order::{Epoch, Journal};
use crate::{Error, Result};

/// What an epoch has started. It keeps the graphs and kernels alive until it is retired.
#[derive(Debug, Default)]
pub(super) struct Work {
    pub commands: u32,
    pub graphs: Vec<Arc<dyn Graph>>,
    pub kernels: Vec<Arc<Compiled>>,
}

/// What it will take to settle the open epoch.
#[derive(Debug, Default)]
pub(super) struct Notes {
    pub journal: Journal,
    /// The command that has each slot of the fault record.
    pub slot_owners: Vec<SlotOwner>,
    /// The outcomes of commands that are no kernels. The kernels' is added as the epoch is closed.
    pub outcomes: Vec<Arc<Outcome>>,
    /// The epochs of other streams that it is ordered after.
    pub earlier: Vec<Arc<Epoch>>,
}

// Every command of an epoch can have a slot to itself.
const _: () = assert!(EPOCH_COMMANDS <= Tag::REPORTS);

impl Submitter<'_> {
    /// The open epoch's journal. It holds the allocation of every use that was admitted.
    #[inline]
    pub(in crate::runtime) fn journal(&mut self) -> &mut Journal {
        &mut self.state.notes.journal
    }

    /// The launches that can be repeated while this epoch is open.
    #[inline]
    pub(in crate::runtime) fn repeats(&mut self) -> &mut Repeats {
        &mut self.state.repeats
    }

    /// The open epoch's fault record, if one of its kernels has checks.
    #[inline]
    pub(in crate::runtime) fn fault_record(&self) -> Option<&dyn FaultRecord> {
        self.state.fault_record.as_deref()
    }

    /// Counts a command that needs no admission. Returns whether the open epoch has room for it.
    ///
    /// A launch that turns out to be no repeat is counted again as it is submitted. That only makes
    /// the epoch close, and the host wait for the device, a little sooner. Slots and the journal's
    /// entries are not numbered by this count.
    #[inline]
    pub(in crate::runtime) fn count_command(&mut self) -> bool {
        self.state.work.commands += 1;
        self.state.work.commands <= EPOCH_COMMANDS
    }

    /// Keeps `kernel` until the open epoch completes. If it has checks, the epoch gets a record,
    /// and the result is the kernel's position for [`next_slot`](Self::next_slot).
    #[inline]
    pub(in crate::runtime) fn keep_kernel(
        &mut self,
        kernel: &Arc<Compiled>,
    ) -> Result<Option<usize>> {
        let kernels = &mut self.state.work.kernels;
        // Replays can make the list long, so only its end is searched. A duplicate does no harm.
        let recent = kernels.len().saturating_sub(EPOCH_COMMANDS as usize);
        let found = kernels[recent..]
            .iter()
            .rposition(|known| Arc::ptr_eq(known, kernel));
        let position = match found {
            Some(position) => recent + position,
            None => {
                kernels.push(kernel.clone());
                kernels.len() - 1
            }
        };
        if !kernel.has_checks() {
            return Ok(None);
        }
        self.ensure_fault_record()?;
        Ok(Some(position))
    }

    /// Gives the launch that is being added its slot in the fault record. `kernel` is a position
    /// from [`keep_kernel`](Self::keep_kernel).
    #[inline]
    pub(in crate::runtime) fn next_slot(&mut self, kernel: usize) -> u32 {
        self.add_slot(SlotOwner::Launch(kernel))
    }

    /// Keeps a driver's graph of `kernels` until the open epoch completes.
    pub(in crate::runtime) fn keep_graph(
        &mut self,
        graph: &Arc<dyn Graph>,
        kernels: &[Arc<Compiled>],
    ) {
        let State { work, .. } = &mut *self.state;
        if !work.graphs.iter().any(|known| Arc::ptr_eq(known, graph)) {
            work.graphs.push(graph.clone());
            work.kernels.extend_from_slice(kernels);
        }
    }

    /// Gives the replay that is being added one slot in the fault record for all of its `steps`,
    /// which are its launches with checks. It needs none if it has none of those.
    pub(in crate::runtime) fn next_slot_of_graph(
        &mut self,
        steps: &Arc<[Arc<Compiled>]>,
    ) -> Result<Option<u32>> {
        if steps.is_empty() {
            return Ok(None);
        }
        self.ensure_fault_record()?;
        Ok(Some(self.add_slot(SlotOwner::Replay(steps.clone()))))
    }

    #[inline]
    fn add_slot(&mut self, owner: SlotOwner) -> u32 {
        let slot_owners = &mut self.state.notes.slot_owners;
        slot_owners.push(owner);
        slot_owners.len() as u32 - 1
    }

    #[inline]
    fn ensure_fault_record(&mut self) -> Result<()> {
        if self.state.fault_record.is_none() {
            self.state.fault_record = Some(self.timeline.device.0.fault_records.take()?);
        }
        Ok(())
    }

    /// Notes a command that is no kernel and can fail.
    ///
    /// `find_error` is called once the open epoch has completed, perhaps with a timeline locked.
    /// Waits and reads report its error, which also taints what the command wrote of its `uses`.
    pub(in crate::runtime) fn add_outcome(
        &mut self,
        origin: Origin,
        uses: Uses<'_, '_>,
        find_error: impl FnOnce() -> Option<Error> + Send + 'static,
    ) {
        let outcome = Outcome::of_command(self.timeline.id, origin, find_error);
        self.journal().with_outcome(uses, outcome.clone());
        self.state.notes.outcomes.push(outcome);
    }
}
