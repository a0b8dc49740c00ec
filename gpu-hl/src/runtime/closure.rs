//! Host closures in a stream's order, and what must not happen inside one.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use super::Stream;
use super::order::Origin;
use crate::{Error, Result, fork, threads};

thread_local! {
    /// Whether this thread is within [`forbidding_waits`].
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

impl Stream {
    /// Runs `closure` on another thread, after the earlier work and before the later. The caller
    /// does not wait, except on Oclgrind.
    ///
    /// The closure may view host buffers that earlier work has filled, and drop buffers. Using a
    /// stream there is an error, and whatever else waits for the device may never return. A panic
    /// in it comes back from the next wait, as [`Error::Panic`].
    ///
    /// # Errors
    /// If a graph is being recorded.
    pub fn call(&self, closure: impl FnOnce() + Send + 'static) -> Result<()> {
        // After a failure the closure is dropped here, with the timeline held.
        self.direct_timeline("a closure")?.submit(&[], |submitter| {
            forbidding_waits(|| {
                let before = submitter.close()?;
                // Set once the closure has run, to its panic if it had one.
                let result = Arc::new(OnceLock::new());
                let shared_result = result.clone();
                submitter.queue().call(Box::new(move || {
                    // So the closure can view what earlier work wrote, without waiting.
                    before.set_complete();
                    run_closure(closure, &shared_result);
                }))?;
                let find_error = move || match result.get() {
                    Some(panic) => panic.clone(),
                    None => Some(Error::driver("a stream's closure", 0, "it was never run")),
                };
                submitter.add_outcome(Origin::Host, &[], find_error);
                // Closing the epoch makes sure that the closure starts, and lets later work hear of
                // a panic.
                submitter.close().map(drop)
            })
        })
    }
}

fn run_closure(closure: impl FnOnce(), result: &OnceLock<Option<Error>>) {
    let Err(payload) = catch_unwind(AssertUnwindSafe(|| forbidding_waits(closure))) else {
        _ = result.set(None);
        return;
    };
    let message = threads::panic_text(&*payload).unwrap_or("no message");
    _ = result.set(Some(Error::panic(message)));
    // Dropping the payload can panic too.
    _ = catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(std::mem::forget);
}

/// Runs `work`, which holds a stream up, and so must not wait for one.
pub(super) fn forbidding_waits<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            INSIDE.set(self.0);
        }
    }
    let _restore = Restore(INSIDE.replace(true));
    work()
}

/// Refuses a call that may wait for the device, where that wait could never end.
#[inline]
pub(super) fn may_wait() -> Result<()> {
    fork::check()?;
    match INSIDE.get() {
        true => Err(Error::invalid(
            "a stream's closure cannot start work or wait for it, since it holds that work up",
        )),
        false => Ok(()),
    }
}

/// Whether a destructor that may wait must be passed to [`drop_elsewhere`].
#[inline]
pub(super) fn must_not_wait() -> bool {
    fork::happened() || INSIDE.get()
}

/// Runs `destructor` on a new thread. It is leaked after a fork, or if there can be no new thread.
#[cold]
pub(super) fn drop_elsewhere(destructor: impl FnOnce() + Send + 'static) {
    let destructor = std::mem::ManuallyDrop::new(destructor);
    if !fork::happened() {
        _ = std::thread::Builder::new()
            .spawn(move || std::mem::ManuallyDrop::into_inner(destructor)());
    }
}
