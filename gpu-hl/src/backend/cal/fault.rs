//! Fault records. Shaders write a report in local memory, and each signal copies it, so a launch costs no copy.

use std::sync::Arc;

use super::copy::End;
use super::device::Gpu;
use super::memory::{Heap, Resource};
use super::queue::Queue;
use crate::Result;
use crate::backend::driver::Readiness;
use crate::backend::{self, RawFault};
use crate::codegen::Report;

#[derive(Debug)]
pub(super) struct FaultRecord {
    on_device: Arc<Resource>,
    on_host: Arc<Resource>,
    readiness: Readiness,
}

impl FaultRecord {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let [on_device, on_host] =
            [Heap::Local, Heap::Pinned].map(|heap| Resource::linear(gpu, heap, size_of::<Report>()));
        let record = Self { on_device: on_device?, on_host: on_host?, readiness: Readiness::default() };
        // SAFETY: the memory is new, aligned and large enough.
        unsafe { record.report().write(Report::default()) };
        Ok(record)
    }

    fn report(&self) -> *mut Report {
        self.on_host.host().expect("it is pinned").cast()
    }

    /// What a shader that is next in `queue` takes as its record.
    pub(super) fn prepare(&self, queue: &Queue) -> Result<&Arc<Resource>> {
        self.readiness.ensure(|| {
            // SAFETY: only this queue uses the record until it is taken.
            unsafe { queue.fill_end(End::whole(&self.on_device, size_of::<Report>()), [0; 4]) };
            Ok(())
        })?;
        Ok(&self.on_device)
    }

    pub(super) fn read_back(&self, queue: &Queue) -> Result<()> {
        let [from, to] = [self.prepare(queue)?, &self.on_host].map(|side| End::whole(side, size_of::<Report>()));
        // SAFETY: as in `prepare`.
        unsafe { queue.copy_ends(from, to) };
        Ok(())
    }
}

impl backend::FaultRecord for FaultRecord {
    fn take(&self) -> Result<Option<RawFault>> {
        // SAFETY: the report was initialised, and the copies to it have ended.
        Ok(unsafe { self.readiness.take(self.report()) })
    }
}
