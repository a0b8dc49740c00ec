//! Keeps a helper off the core of the thread that it helps.
//!
//! If no core is idle at the moment when a thread wakes, Linux puts it beside the thread that woke
//! it. The two may then take turns for ten milliseconds, although the other core is idle by then.
//! Linux looks for an idle core again whenever a thread wakes, so a short sleep parts them.

use std::time::Duration;

/// The core that this thread is running on, where the system is known to need this.
pub(super) fn current() -> Option<u32> {
    #[cfg(target_os = "linux")]
    // SAFETY: it takes nothing, and touches no memory of ours.
    return u32::try_from(unsafe { libc::sched_getcpu() }).ok();
    #[cfg(not(target_os = "linux"))]
    None
}

/// Gives the system a chance to move this thread, if it is running on `core`.
pub(super) fn avoid(core: Option<u32>) {
    if core.is_some() && current() == core {
        std::thread::sleep(Duration::from_micros(1));
    }
}
