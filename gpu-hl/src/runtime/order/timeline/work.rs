//! What the open epoch keeps of each command.

use std::sync::Arc;

use super::{EPOCH_COMMANDS, Recorder, State};
use crate::backend::{FaultRecord, Graph};
use crate::codegen::Tag;
use crate::runtime::command::Uses;
use crate::runtime::launch::{Compiled, Repeats};
use crate::runtime::order::outcome::{Origin, Outcome, Reporter};
use crate::runtime::order::{Epoch, Journal};
use crate::{Error, Result};

/// What an epoch has started, and keeps until it completes.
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
    /// The command that has each report of the fault record.
    pub reporters: Vec<Reporter>,
    /// Those of commands that are no kernels.
    pub outcomes: Vec<Arc<Outcome>>,
    /// The epochs of other streams that it is ordered after.
    pub followed: Vec<Arc<Epoch>>,
}

// Every command of an epoch can have a report to itself.
const _: () = assert!(EPOCH_COMMANDS <= Tag::REPORTS);

impl Recorder<'_> {
    /// The open epoch's. It holds all that was admitted.
    #[inline]
    pub(in crate::runtime) fn journal(&mut self) -> &mut Journal {
        &mut self.state.notes.journal
    }

    /// The open epoch's, which end with it.
    #[inline]
    pub(in crate::runtime) fn repeats(&mut self) -> &mut Repeats {
        &mut self.state.repeats
    }

    /// The open epoch's, if one of its kernels has checks.
    #[inline]
    pub(in crate::runtime) fn record(&self) -> Option<&dyn FaultRecord> {
        self.state.record.as_deref()
    }

    /// Counts a command that needs no admission, if the open epoch has room for it.
    #[inline]
    pub(in crate::runtime) fn count(&mut self) -> bool {
        self.state.work.commands += 1;
        self.state.work.commands <= EPOCH_COMMANDS
    }

    /// Keeps `kernel` until the open epoch completes. If it has checks, the epoch gets a record,
    /// and the result is the kernel's position for [`next_report`](Self::next_report).
    #[inline]
    pub(in crate::runtime) fn enlist(&mut self, kernel: &Arc<Compiled>) -> Result<Option<usize>> {
        let kernels = &mut self.state.work.kernels;
        let recent = kernels.len().saturating_sub(EPOCH_COMMANDS as usize);
        let position = match kernels[recent..]
            .iter()
            .rposition(|known| Arc::ptr_eq(known, kernel))
        {
            Some(position) => recent + position,
            None => {
                kernels.push(kernel.clone());
                kernels.len() - 1
            }
        };
        if !kernel.has_checks() {
            return Ok(None);
        }
        self.ensure_record()?;
        Ok(Some(position))
    }

    /// Gives the command that is being added, a launch of an enlisted kernel, its place in the
    /// record.
    #[inline]
    pub(in crate::runtime) fn next_report(&mut self, kernel: usize) -> u32 {
        self.add_reporter(Reporter::Launch(kernel))
    }

    /// Keeps a driver's graph of `kernels` until the open epoch completes.
    pub(in crate::runtime) fn enlist_graph(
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

    /// Gives the command that is being added, a replay, its place in the record. `steps` are its
    /// launches with checks.
    pub(in crate::runtime) fn next_report_of_graph(
        &mut self,
        steps: &Arc<[Arc<Compiled>]>,
    ) -> Result<Option<u32>> {
        if steps.is_empty() {
            return Ok(None);
        }
        self.ensure_record()?;
        Ok(Some(self.add_reporter(Reporter::Replay(steps.clone()))))
    }

    #[inline]
    fn add_reporter(&mut self, reporter: Reporter) -> u32 {
        let reporters = &mut self.state.notes.reporters;
        reporters.push(reporter);
        reporters.len() as u32 - 1
    }

    #[inline]
    fn ensure_record(&mut self) -> Result<()> {
        if self.state.record.is_none() {
            self.state.record = Some(self.timeline.device.0.records.take()?);
        }
        Ok(())
    }

    /// Has `examine` called once the open epoch has completed, with a timeline perhaps held. Waits
    /// and downloads report an error from it, which also taints what the command wrote of its
    /// `uses`.
    pub(in crate::runtime) fn afterwards(
        &mut self,
        origin: Origin,
        uses: Uses<'_, '_>,
        examine: impl FnOnce() -> Option<Error> + Send + 'static,
    ) {
        let outcome = Outcome::of_command(self.timeline.id, origin, examine);
        self.journal().exchange(uses, outcome.clone());
        self.state.notes.outcomes.push(outcome);
    }
}
