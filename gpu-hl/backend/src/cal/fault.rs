//! Fault records. Shaders write their reports in local memory, and each signal copies those, so a
//! launch costs no copy.

use std::sync::Arc;

use super::copy::End;
use super::device::Gpu;
use super::memory::{Heap, Resource};
use super::queue::Queue;
use crate::FaultReport;
use crate::Result;
use crate::codegen::{NO_REPORTS, Reports};
use crate::helpers::LazyClear;

#[derive(Debug)]
pub(super) struct FaultRecord {
    on_device: Arc<Resource>,
    on_host: Arc<Resource>,
    lazy_clear: LazyClear,
}

impl FaultRecord {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let [on_device, on_host] = [Heap::Local, Heap::Pinned]
            .map(|heap| Resource::linear(gpu, heap, size_of::<Reports>()));
        let record = Self {
            on_device: on_device?,
            on_host: on_host?,
            lazy_clear: LazyClear::default(),
        };
        // SAFETY: the memory is new, aligned and large enough.
        unsafe { record.reports().write(NO_REPORTS) };
        Ok(record)
    }

    fn reports(&self) -> *mut Reports {
        self.on_host.host().expect("it is pinned").cast()
    }

    /// What a shader that is next in `queue` takes as its record.
    pub(super) fn prepare(&self, queue: &Queue) -> Result<&Arc<Resource>> {
        self.lazy_clear.ensure(|| {
            // SAFETY: only this queue uses the record until it is taken.
            unsafe { queue.fill_end(End::whole(&self.on_device, size_of::<Reports>()), [0; 4]) };
            Ok(())
        })?;
        Ok(&self.on_device)
    }

    pub(super) fn read_back(&self, queue: &Queue) -> Result<()> {
        let [from, to] = [self.prepare(queue)?, &self.on_host]
            .map(|side| End::whole(side, size_of::<Reports>()));
        // SAFETY: as in `prepare`.
        unsafe { queue.copy_ends(from, to) };
        Ok(())
    }
}

impl crate::FaultRecord for FaultRecord {
    fn take(&self, used: usize) -> Vec<FaultReport> {
        // SAFETY: the reports were initialised, and the copies to them have ended.
        unsafe { self.lazy_clear.take(self.reports(), used) }
    }
}
