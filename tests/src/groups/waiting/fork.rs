//! The child of a fork has a device's objects, and none of the threads behind them.

use anyhow::Result;

use crate::harness::{Context, Selector, child, skip};

pub(super) fn use_after_fork(context: &Context) -> Result<()> {
    if cfg!(unix) {
        child(context, "waiting::fork").run().map(drop)
    } else {
        Err(skip("there is no fork here"))
    }
}

#[cfg(not(unix))]
pub(super) fn fork(_: &Selector) -> Result<()> {
    anyhow::bail!("there is no fork here")
}

#[cfg(unix)]
pub(super) fn fork(selector: &Selector) -> Result<()> {
    use gpu_hl::prelude::*;

    use crate::groups::ir::kit::{refused, same};

    let device = selector.open()?;
    let (stream, snippet, pinned) = (
        device.stream()?,
        Snippet::unary("c[idx] = -a[idx];")?,
        device.pinned::<u8>(1)?,
    );
    let (buffer, event) = (
        snippet.run(&stream, &stream.upload(&[1, 2])?)?,
        stream.event()?,
    );
    event.wait()?;
    // SAFETY: the other threads are idle, so hold no lock that the child needs.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        let outcomes = [
            stream.download(&buffer).map(drop),
            snippet.run(&stream, &buffer).map(drop),
            stream.wait(),
            event.wait(),
            pinned.read().map(drop),
            device.stream().map(drop),
            Device::best().map(drop),
        ];
        drop((buffer, event, pinned, snippet, stream, device));
        let outcome = outcomes
            .into_iter()
            .try_for_each(|outcome| refused(outcome, &["fork"]).map(drop));
        // SAFETY: it ends the process, without the exit handlers of drivers whose threads are gone.
        unsafe {
            libc::_exit(
                outcome
                    .inspect_err(|error| eprintln!("{error}"))
                    .is_err()
                    .into(),
            )
        };
    }
    let mut status = -1;
    anyhow::ensure!(
        // SAFETY: the pointer is to a live integer.
        pid > 0 && unsafe { libc::waitpid(pid, &mut status, 0) } == pid && status == 0,
        "status {status}"
    );
    same(&stream.download(&buffer)?, &[-1, -2])
}
