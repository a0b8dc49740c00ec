//! Gets what kernels print out of the C library's buffer, where drivers leave it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Whether any kernel of this process prints. Until one does, a wait has nothing more to do.
static PRINTS: AtomicBool = AtomicBool::new(false);

pub(crate) fn expect_prints() {
    PRINTS.store(true, Relaxed);
}

pub(super) fn has_prints() -> bool {
    PRINTS.load(Relaxed)
}

/// Called when some work is known to have ended.
pub(super) fn flush() {
    if has_prints() {
        // SAFETY: a null stream stands for all that are open for writing.
        unsafe { libc::fflush(std::ptr::null_mut()) };
    }
}
