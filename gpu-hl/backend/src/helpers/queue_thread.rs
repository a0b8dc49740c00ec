//! What the back ends whose queues are threads of this process have in common.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::time::Instant;

use super::downcast;
use crate::Signal;
use crate::threads::panic_text;
use crate::{Error, Result};

/// An upload of up to this many bytes is copied aside, so that it need not wait for earlier
/// commands.
pub(crate) const STAGED_BYTES: usize = 64 << 10;

/// A signal that a queue's thread completes. Its clock is the host's.
#[derive(Debug, Default)]
pub(crate) struct ThreadSignal(OnceLock<Result<Instant>>);

impl ThreadSignal {
    /// `state` tells whether every command before it succeeded.
    pub(crate) fn complete(&self, state: Result<()>) {
        _ = self.0.set(state.map(|()| Instant::now()));
    }
}

impl Signal for ThreadSignal {
    fn is_complete(&self) -> Result<bool> {
        self.0
            .get()
            .map_or(Ok(false), |state| state.clone().map(|_| true))
    }

    fn wait(&self) -> Result<()> {
        self.0.wait().clone().map(drop)
    }

    fn seconds_since(&self, start: &dyn Signal) -> Result<f64> {
        let start = downcast::<Self>(start)?.0.wait().clone()?;
        let end = self.0.wait().clone()?;
        Ok(seconds_between(start, end))
    }
}

/// It is negative if `end` is the earlier.
pub(crate) fn seconds_between(start: Instant, end: Instant) -> f64 {
    (end - start).as_secs_f64() - (start - end).as_secs_f64()
}

/// Runs `work`, and turns a panic into an error.
pub(crate) fn without_panic(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|panic| Err(failure(panic_text(&*panic).unwrap_or("it panicked"))))
}

fn failure(reason: &str) -> Error {
    Error::driver("a command on a queue's thread", -1, reason)
}
