//! Runs a closure from a queue: a thread waits for the commands before it, and a user event holds
//! back those after.

use std::ptr::null_mut;
use std::sync::mpsc;

use opencl_sys::*;

use super::library::{Owned, call, create};
use super::queue::Queue;
use crate::helpers::{log_failure, retry_once};
use crate::{Closure, Queue as _};
use crate::{Result, threads};

/// A user event that completes when this is dropped.
struct Gate(Owned<cl_event>);

impl Drop for Gate {
    fn drop(&mut self) {
        let library = &self.0.library;
        // SAFETY: the event is a live user event, whose status is set only here.
        log_failure(retry_once(|| unsafe {
            call!(library.clSetUserEventStatus(self.0.raw(), CL_COMPLETE))
        }));
    }
}

pub(super) fn enqueue(queue: &Queue, closure: Closure) -> Result<()> {
    let (library, raw) = queue.parts();
    // Such a platform runs commands inside the call that flushes them, so nothing could open the
    // gate.
    if library.one_at_a_time {
        return queue.finish().map(|()| closure());
    }
    // SAFETY: no record is given, the context is live, and the new event has no other owner.
    let (before, gate) = unsafe {
        let before = queue.signal(None)?;
        let event = create!(library.clCreateUserEvent(queue.context.handle.raw()))?;
        (before, Gate(Owned::new(queue.context.library(), event)))
    };
    let event = gate.0.raw();
    let (hand_over, handed) = mpsc::channel::<(Closure, Gate)>();
    let serve = move || {
        if let (Ok((closure, _gate)), Ok(())) = (handed.recv(), retry_once(|| before.wait())) {
            closure();
        }
    };
    threads::spawn("closure", serve)?;
    // SAFETY: the queue and the event are live, and the command keeps a reference of its own.
    unsafe { call!(library.clEnqueueBarrierWithWaitList(raw, 1, &event, null_mut())) }?;
    _ = hand_over.send((closure, gate));
    Ok(())
}
