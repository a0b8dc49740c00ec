//! Turns what kernels left in an epoch's fault record into errors, and recycles the record.
//!
//! A kernel writes only numbers: which of its checks failed, an index and a length. The names and
//! the line come from the compiled kernel, so the host must remember which command had each slot.

use std::sync::{Arc, Mutex};

use super::outcome::{EVERY_STEP, Failure};
use crate::backend::{self, FaultRecord, FaultReport};
use crate::runtime::launch::Compiled;
use crate::sync::lock;
use crate::{Error, Result};

/// A device's empty fault records, which are slow to make.
#[derive(Debug)]
pub(in crate::runtime) struct FaultRecordPool {
    spare: Mutex<Vec<Box<dyn FaultRecord>>>,
    device: Arc<dyn backend::Device>,
}

impl FaultRecordPool {
    pub(in crate::runtime) fn new(device: Arc<dyn backend::Device>) -> Self {
        Self {
            spare: Mutex::default(),
            device,
        }
    }

    pub(super) fn take(&self) -> Result<Box<dyn FaultRecord>> {
        // The lock is released before the driver is asked for a new one.
        let spare = lock(&self.spare).pop();
        match spare {
            Some(record) => Ok(record),
            None => self.device.fault_record(),
        }
    }
}

/// The command that has one slot of a fault record.
#[derive(Debug)]
pub(super) enum SlotOwner {
    /// A launch of the kernel at this position among the epoch's.
    Launch(usize),
    /// A replay of a graph, with the kernel of each step.
    Replay(Arc<[Arc<Compiled>]>),
}

/// A closed epoch's fault record, with what it takes to explain the slots in it.
#[derive(Debug)]
pub(super) struct FaultReader {
    pub record: Box<dyn FaultRecord>,
    /// The command that has each slot.
    pub slot_owners: Vec<SlotOwner>,
    /// The epoch's kernels.
    pub kernels: Vec<Arc<Compiled>>,
    /// Where the record goes once it has been read.
    pub pool: Arc<FaultRecordPool>,
}

impl FaultReader {
    /// Gives a failure for each slot that was filled in. The epoch must have completed.
    pub(super) fn read(self) -> Vec<Failure> {
        let filled = self.record.take(self.slot_owners.len());
        let failures = filled
            .into_iter()
            .map(|contents| self.explain(contents))
            .collect();
        lock(&self.pool.spare).push(self.record);
        failures
    }

    fn explain(&self, contents: FaultReport) -> Failure {
        let FaultReport {
            position,
            steps,
            fault,
        } = contents;
        let kernel = match &self.slot_owners[position as usize] {
            SlotOwner::Launch(kernel) => self.kernels.get(*kernel),
            // The slot describes the fault of the first step that had one.
            SlotOwner::Replay(kernels) => kernels.get(*steps.start() as usize),
        };
        let raw = match fault {
            Ok(raw) => raw,
            // The back end found it, and not the kernel: a data race, for instance.
            Err(error) => return Failure::new(position, steps, error),
        };
        let Some(fault) = kernel.and_then(|kernel| kernel.explain(raw)) else {
            // The slot names no check of the kernel, so its steps cannot be trusted either.
            let error = Error::driver(
                "a kernel",
                0,
                format!("it left a damaged fault record: {raw:?}"),
            );
            return Failure::new(position, EVERY_STEP, error);
        };
        Failure::new(position, steps, Error::Fault(Box::new(fault)))
    }
}
