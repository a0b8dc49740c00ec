//! Signals, which are events. Those without timing are the cheapest to record and to wait for.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cuda_sys::driver::{CUevent, CUevent_flags, CUresult};

use super::context::Context;
use super::library::{call, check};
use crate::Result;
use crate::helpers::{Raw, downcast};
use crate::stdout;

#[derive(Debug)]
pub(super) struct Signal {
    pub context: Arc<Context>,
    pub event: Raw<CUevent>,
    pub owned: bool,
}

impl Signal {
    pub(super) fn new(context: &Arc<Context>, flags: CUevent_flags) -> Result<Self> {
        let cu = context.current()?;
        let mut event = null_mut();
        let sleep = if context.sleeps.load(Relaxed) {
            CUevent_flags::CU_EVENT_BLOCKING_SYNC.0
        } else {
            0
        };
        // SAFETY: the pointer is to a live handle.
        unsafe { call!(cu.cuEventCreate(&mut event, flags.0 | sleep)) }?;
        Ok(Self {
            context: context.clone(),
            event: Raw(event),
            owned: true,
        })
    }
}

impl crate::Signal for Signal {
    fn is_complete(&self) -> Result<bool> {
        let cu = self.context.current()?;
        // SAFETY: the event is live.
        match unsafe { cu.cuEventQuery(self.event.0) } {
            Ok(CUresult::CUDA_ERROR_NOT_READY) => Ok(false),
            // The driver hands over what kernels printed at a wait, but not at a query.
            Ok(CUresult::CUDA_SUCCESS) if stdout::has_prints() => self.wait().map(|()| true),
            outcome => check(cu, "cuEventQuery", outcome).map(|()| true),
        }
    }

    fn wait(&self) -> Result<()> {
        let cu = self.context.current()?;
        // SAFETY: the event is live.
        unsafe { call!(cu.cuEventSynchronize(self.event.0)) }.map(|()| stdout::flush())
    }

    fn seconds_since(&self, start: &dyn crate::Signal) -> Result<f64> {
        let cu = self.context.current()?;
        let start = downcast::<Self>(start)?;
        let mut milliseconds = 0.0;
        // SAFETY: the events are live, and the pointer is to a live number.
        unsafe { call!(cu.cuEventElapsedTime(&mut milliseconds, start.event.0, self.event.0)) }?;
        Ok(f64::from(milliseconds) / 1e3)
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        let heir = || Self {
            context: self.context.clone(),
            event: Raw(self.event.0),
            owned: true,
        };
        if self.owned && !super::callback::postpone(heir) {
            // SAFETY: the event is this object's. The driver keeps what it needs of one that has
            // not completed.
            self.context
                .release(|cu| unsafe { call!(cu.cuEventDestroy_v2(self.event.0)) });
        }
    }
}
