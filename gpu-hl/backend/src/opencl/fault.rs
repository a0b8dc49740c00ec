//! Fault records. Kernels write their reports in device memory, and each signal reads those back,
//! so a launch costs no copy.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::*;

use super::context::Context;
use super::library::call;
use super::memory::{Memory, Pinned};
use crate::FaultReport;
use crate::Result;
use crate::codegen::{NO_REPORTS, Reports};
use crate::helpers::LazyClear;

const BYTES: usize = size_of::<Reports>();

#[derive(Debug)]
pub(super) struct FaultRecord {
    reports: Memory,
    copy: Pinned,
    lazy_clear: LazyClear,
}

impl FaultRecord {
    pub(super) fn new(context: &Arc<Context>) -> Result<Self> {
        let copy = Pinned::new(context, BYTES)?;
        // SAFETY: the memory is new, aligned and of the reports' size.
        unsafe { copy.host.0.cast::<Reports>().write(NO_REPORTS) };
        Ok(Self {
            reports: Memory::with_flags(context, CL_MEM_READ_WRITE, BYTES)?,
            copy,
            lazy_clear: LazyClear::default(),
        })
    }

    /// What a kernel that is next in `queue` takes as its record.
    ///
    /// # Safety
    /// `queue` is live and of this record's context, and this record outlives its commands.
    pub(super) unsafe fn prepare(&self, queue: cl_command_queue) -> Result<cl_mem> {
        let library = &self.reports.handle.library;
        let report = self.reports.handle.raw();
        let zero = [0u8; 4];
        // SAFETY: the range is the whole buffer, and the pattern is copied before the call returns.
        self.lazy_clear.ensure(|| unsafe {
            let pattern = zero.as_ptr().cast();
            call!(library.clEnqueueFillBuffer(
                queue,
                report,
                pattern,
                zero.len(),
                0,
                BYTES,
                0,
                null(),
                null_mut()
            ))
        })?;
        Ok(report)
    }

    /// Has `queue` copy the reports to the host, and gives that command's event.
    ///
    /// # Safety
    /// As for [`Self::prepare`].
    pub(super) unsafe fn read_back(&self, queue: cl_command_queue) -> Result<cl_event> {
        let library = &self.reports.handle.library;
        let to = self.copy.host.0;
        let mut event = null_mut();
        // SAFETY: both sides hold the reports, and the caller keeps them alive.
        unsafe {
            let report = self.prepare(queue)?;
            call!(library.clEnqueueReadBuffer(
                queue,
                report,
                CL_FALSE,
                0,
                BYTES,
                to,
                0,
                null(),
                &mut event
            ))?;
        }
        Ok(event)
    }
}

impl crate::FaultRecord for FaultRecord {
    fn take(&self, used: usize) -> Vec<FaultReport> {
        // SAFETY: the copy was initialised, and the commands that write it have ended.
        unsafe { self.lazy_clear.take(self.copy.host.0.cast(), used) }
    }
}
