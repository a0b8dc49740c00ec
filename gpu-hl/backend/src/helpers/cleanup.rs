//! Failures of the calls that release or wait for something, which cannot just be passed on.

use crate::Result;

/// For a call whose failure would leak, hang or leave memory in use. The failure may be transient.
pub(crate) fn retry_once<T>(call: impl Fn() -> Result<T>) -> Result<T> {
    call().or_else(|_| call())
}

/// For a `Drop`, which has nobody to tell.
#[inline(never)]
pub(crate) fn log_failure(result: Result<()>) {
    if let Err(error) = result {
        tracing::debug!(%error, "could not release a driver's object");
    }
}
