//! A context's work, which a thread of its own does in order.
//!
//! As in AMD's driver, work does not start until it is flushed, so a program that forgets to flush
//! or to wait sees stale memory here too.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use cal_sys::CALevent;

use super::{Result, describe, ensure, failure, lock};

/// How much work fills the buffer of commands, which then flushes itself.
const BUFFER: u32 = 256;

pub(super) type Work = Box<dyn FnOnce() -> std::result::Result<(), String> + Send>;

/// Events count from 1.
#[derive(Default)]
struct State {
    work: VecDeque<Work>,
    issued: CALevent,
    flushed: CALevent,
    done: CALevent,
    faults: BTreeMap<CALevent, String>,
    /// The last event whose fault has been reported.
    reported: CALevent,
    is_closing: bool,
}

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    flushed: Condvar,
    finished: Condvar,
}

impl Queue {
    /// The body of the context's thread. It returns once the queue is closed and empty.
    pub(super) fn serve(&self) {
        loop {
            let is_idle = |state: &mut State| state.done == state.flushed && !state.is_closing;
            let state = self.flushed.wait_while(lock(&self.state), is_idle);
            let Some(work) = state
                .unwrap_or_else(PoisonError::into_inner)
                .work
                .pop_front()
            else {
                return;
            };
            let outcome = panic::catch_unwind(AssertUnwindSafe(work))
                .unwrap_or_else(|panic| Err(describe(&*panic)));
            let state = &mut *lock(&self.state);
            state.done += 1;
            state
                .faults
                .extend(outcome.err().map(|fault| (state.done, fault)));
            self.finished.notify_all();
        }
    }

    pub(super) fn push(&self, work: Work) -> CALevent {
        let mut state = lock(&self.state);
        state.work.push_back(work);
        state.issued += 1;
        if state.issued - state.flushed >= BUFFER {
            self.release(&mut state);
        }
        state.issued
    }

    fn release(&self, state: &mut State) {
        if state.flushed != state.issued {
            state.flushed = state.issued;
            self.flushed.notify_one();
        }
    }

    pub(super) fn flush(&self) {
        self.release(&mut lock(&self.state));
    }

    pub(super) fn close(&self) {
        let mut state = lock(&self.state);
        (state.flushed, state.is_closing) = (state.issued, true);
        self.flushed.notify_one();
    }

    pub(super) fn is_done(&self, event: CALevent) -> bool {
        lock(&self.state).done >= event
    }

    /// Flushes, and waits for an event that has been issued.
    pub(super) fn wait(&self, event: CALevent, limit: Option<Duration>) {
        let mut state = lock(&self.state);
        self.release(&mut state);
        let is_pending = |state: &mut State| state.done < event;
        match limit {
            Some(limit) => drop(self.finished.wait_timeout_while(state, limit, is_pending)),
            None => drop(self.finished.wait_while(state, is_pending)),
        }
    }

    /// Waits, and tells how the event stands. A fault is reported for its own event, and once for a
    /// later one if nobody has heard of it: programs often ask about their last event only.
    pub(super) fn outcome(&self, event: CALevent, limit: Option<Duration>) -> Result {
        let is_issued = (1..=lock(&self.state).issued).contains(&event);
        ensure!(
            is_issued,
            CAL_RESULT_BAD_HANDLE,
            "{event} is not an event of this context"
        );
        self.wait(event, limit);
        let state = &mut *lock(&self.state);
        ensure!(state.done >= event, CAL_RESULT_PENDING, "");
        let Some((&faulted, fault)) = state
            .faults
            .range((state.reported + 1).min(event)..=event)
            .next()
        else {
            return Ok(());
        };
        state.reported = state.reported.max(faulted);
        Err(failure!(
            CAL_RESULT_ERROR,
            "the shader of event {faulted} faulted at {fault}"
        ))
    }
}
