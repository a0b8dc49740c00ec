//! The trace of the kernel that this thread is building.
//!
//! [`with`] and [`here`] are compiled for each of very many closures, in users' crates too. So they
//! only borrow the trace and give it back, through functions that are not generic.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::Location;

use super::Trace;

thread_local! {
    /// It is empty outside a build, and while the trace is [`Borrowed`].
    static CURRENT: Cell<Option<Box<Trace>>> = const { Cell::new(None) };
}

/// Runs `work` on the kernel that is being built.
#[track_caller]
pub(in crate::lang) fn with<R>(work: impl FnOnce(&mut Trace) -> R) -> R {
    work(Borrowed::take().trace())
}

/// As [`with`], for what can fail or be refused, which is then blamed on the caller's line.
#[track_caller]
pub(in crate::lang) fn here<R>(work: impl FnOnce(&mut Trace) -> R) -> R {
    work(Borrowed::take().trace_at_caller())
}

/// How often the kernel that is being built has been worked on.
pub(in crate::lang) fn steps() -> u64 {
    let trace = CURRENT.take();
    let steps = trace.as_ref().map_or(0, |trace| trace.steps);
    CURRENT.set(trace);
    steps
}

/// The current trace, until this is dropped.
///
/// The field is never dropped, so that no caller compiles the drop of a whole trace.
struct Borrowed(ManuallyDrop<Option<Box<Trace>>>);

impl Borrowed {
    #[inline(never)]
    #[track_caller]
    fn take() -> Self {
        let mut trace = CURRENT
            .take()
            .expect("device code can only be called from a kernel, or within `lang::build`");
        trace.steps += 1;
        Self(ManuallyDrop::new(Some(trace)))
    }

    #[inline(never)]
    fn trace(&mut self) -> &mut Trace {
        self.0
            .as_deref_mut()
            .expect("it is given back only when dropped")
    }

    #[inline(never)]
    #[track_caller]
    fn trace_at_caller(&mut self) -> &mut Trace {
        let trace = self.trace();
        trace.go_to(Location::caller());
        trace
    }
}

impl Drop for Borrowed {
    #[inline(never)]
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

/// The time for which a trace is current. The one around it is current again afterwards, even after
/// a panic.
pub(super) struct Building {
    outer: Option<Box<Trace>>,
}

impl Building {
    pub(super) fn begin(trace: Trace) -> Self {
        Self {
            outer: CURRENT.replace(Some(Box::new(trace))),
        }
    }

    pub(super) fn end(self) -> Trace {
        *CURRENT.take().expect("it has been current since it began")
    }
}

impl Drop for Building {
    fn drop(&mut self) {
        CURRENT.set(self.outer.take());
    }
}
