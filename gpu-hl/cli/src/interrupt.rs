//! Lets a signal that ends the command wait until a temporary file has been removed.
//!
//! At any other time such a signal ends the process at once, as usual.

use std::ffi::c_int;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use signal_hook::{consts, flag, low_level};

#[cfg(unix)]
const SIGNALS: &[c_int] = &[
    consts::SIGHUP,
    consts::SIGINT,
    consts::SIGQUIT,
    consts::SIGTERM,
    consts::SIGXCPU,
    consts::SIGXFSZ,
];
#[cfg(not(unix))]
const SIGNALS: &[c_int] = consts::TERM_SIGNALS;

/// Whether there is no temporary file.
static MAY_END: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(AtomicBool::new(true)));
/// The signal that is waiting, or 0.
static PENDING: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Call it before a driver is loaded. Some install handlers of their own, which pass a signal on to
/// the earlier ones.
pub(crate) fn install() -> Result<()> {
    for &signal in SIGNALS.iter().filter(|&&signal| !is_ignored(signal)) {
        flag::register_usize(signal, PENDING.clone(), signal as usize)?;
        flag::register_conditional_default(signal, MAY_END.clone())?;
    }
    Ok(())
}

/// Runs `work`, which leaves no temporary file when it returns. A signal that comes meanwhile ends
/// the process after that.
pub(crate) fn deferred<R>(work: impl FnOnce() -> R) -> R {
    MAY_END.store(false, SeqCst);
    let result = work();
    MAY_END.store(true, SeqCst);
    match PENDING.load(SeqCst) {
        0 => {}
        // It fails only for a signal that it does not know, and it knows all of ours.
        signal => _ = low_level::emulate_default_handler(signal as c_int),
    }
    result
}

/// Fails if a signal is waiting, so that long work within [`deferred`] stops early.
pub(crate) fn check() -> Result<()> {
    ensure!(PENDING.load(SeqCst) == 0, "the command was interrupted");
    Ok(())
}

/// A writer that fails as [`check`] does.
pub(crate) struct Interruptible<W>(pub W);

impl<W: Write> Write for Interruptible<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        check().map_err(io::Error::other)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Whether the caller has chosen that `signal` does nothing, as `nohup` does.
#[cfg(unix)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    // SAFETY: without a new action, the call only writes the current one to `action`.
    let status = unsafe { libc::sigaction(signal, std::ptr::null(), &mut action) };
    status == 0 && action.sa_sigaction == libc::SIG_IGN
}

#[cfg(not(unix))]
fn is_ignored(_: c_int) -> bool {
    false
}
