//! Signals, which are the events of commands that have been flushed.

use std::ptr::null_mut;
use std::sync::Arc;

use opencl_sys::*;

use super::context::Context;
use super::library::{Owned, call, failure, query};
use crate::Result;
use crate::helpers::downcast;
use crate::stdout;

#[derive(Debug)]
pub(super) struct Signal {
    pub event: Owned<cl_event>,
    pub context: Arc<Context>,
}

impl Signal {
    /// When its command ended, in nanoseconds.
    fn end(&self) -> Result<u64> {
        let library = self.context.library();
        // SAFETY: the event is live.
        Ok(unsafe {
            query!(library.clGetEventProfilingInfo(self.event.raw(), CL_PROFILING_COMMAND_END))
        }?
        .number())
    }
}

impl crate::Signal for Signal {
    fn is_complete(&self) -> Result<bool> {
        let library = self.context.library();
        let event = self.event.raw();
        let mut status = CL_QUEUED;
        let name = CL_EVENT_COMMAND_EXECUTION_STATUS;
        let to = (&raw mut status).cast();
        // SAFETY: the event is live, and the status has as much room as the driver is told.
        unsafe { call!(library.clGetEventInfo(event, name, size_of::<cl_int>(), to, null_mut())) }?;
        if status == CL_COMPLETE {
            stdout::flush();
        }
        if status < CL_COMPLETE {
            Err(failure("an earlier command", status))
        } else {
            Ok(status == CL_COMPLETE)
        }
    }

    fn wait(&self) -> Result<()> {
        let library = self.context.library();
        // SAFETY: the list is one live event.
        let waited = unsafe { call!(library.clWaitForEvents(1, &self.event.raw())) };
        // The event knows why its command failed; the wait, only that it did.
        waited
            .or_else(|error| self.is_complete().and(Err(error)))
            .map(|()| stdout::flush())
    }

    fn seconds_since(&self, start: &dyn crate::Signal) -> Result<f64> {
        Ok(self.end()?.wrapping_sub(downcast::<Self>(start)?.end()?) as i64 as f64 / 1e9)
    }
}
