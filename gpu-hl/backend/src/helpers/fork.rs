//! Refuses work in the child of a fork, which has the parent's objects but none of the threads
//! behind them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::unavailable;
use crate::{Error, Result};

static FORKED: AtomicBool = AtomicBool::new(false);

/// Called before a driver is loaded or a thread started. A fork before that is harmless.
pub fn watch() -> Result<()> {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKED.store(true, Relaxed);
        }
        static WATCHING: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only stores to an atomic, which is allowed between a fork and an
        // exec.
        WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
    check()
}

/// Whether this process is the child of a fork that came after [`watch`].
#[inline]
pub fn happened() -> bool {
    FORKED.load(Relaxed)
}

/// Fails if a fork has [`happened`].
#[inline]
pub fn check() -> Result<()> {
    if happened() { Err(refusal()) } else { Ok(()) }
}

#[cold]
fn refusal() -> Error {
    let reason =
        "this process is a fork of one that had used it; fork first, or start a new program";
    unavailable("gpu-hl", reason)
}
