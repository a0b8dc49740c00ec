//! Queues: each has a thread that runs its commands in order, so that callers go on as they would
//! with a GPU.

use std::mem::MaybeUninit;
use std::sync::{Arc, mpsc};

use super::image;
use super::launch::OwnedLaunch;
use super::memory::OwnedRegion;
use super::threads::Threads;
use crate::helpers::queue_thread::{STAGED_BYTES, ThreadSignal, failure, without_panic};
use crate::threads::spawn;
use crate::{Closure, FaultRecord, ImageCopy, Launch, Pitched, Queue, Region, Signal};
use crate::{Error, Result};

enum Command {
    Run(Box<dyn FnOnce() -> Result<()> + Send>),
    Signal(Arc<ThreadSignal>),
}

/// Once a command has failed, later ones are skipped and every later signal gives its error: they
/// would work on results that were never made. Dropping the queue does not wait; its thread ends
/// after the last command.
#[derive(Debug)]
pub(super) struct HostQueue {
    commands: mpsc::Sender<Command>,
    threads: Arc<Threads>,
}

impl HostQueue {
    pub(super) fn new(threads: Arc<Threads>) -> Result<Self> {
        let (commands, received) = mpsc::channel();
        let serve = move || {
            let mut state = Ok(());
            for command in received {
                match command {
                    Command::Run(work) => state = state.and_then(|()| without_panic(work)),
                    Command::Signal(signal) => signal.complete(state.clone()),
                }
            }
        };
        spawn("queue", serve)?;
        Ok(Self { commands, threads })
    }

    fn send(&self, command: Command) -> Result<()> {
        self.commands
            .send(command)
            .map_err(|_| failure("its thread has ended"))
    }

    fn run(&self, work: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        self.send(Command::Run(Box::new(work)))
    }

    fn mark(&self) -> Result<Arc<dyn Signal>> {
        let signal = Arc::new(ThreadSignal::default());
        self.send(Command::Signal(signal.clone()))?;
        Ok(signal)
    }
}

impl Queue for HostQueue {
    unsafe fn upload(&self, from: &[u8], to: Region<'_>) -> Result<()> {
        assert_eq!(from.len(), to.bytes);
        let to = OwnedRegion::new(to);
        let write = move |from: &[u8]| {
            // SAFETY: the region is as long as `from`, and the caller keeps all else away from it.
            unsafe { to.view().start().copy_from(from.as_ptr(), from.len()) };
            Ok(())
        };
        if from.len() <= STAGED_BYTES {
            let staged = from.to_vec();
            return self.run(move || write(&staged));
        }
        self.finish()?;
        write(from)
    }

    unsafe fn download(&self, from: Region<'_>, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        assert_eq!(from.bytes, to.len());
        self.finish()?;
        // SAFETY: the region is as long as `to`, earlier commands are done, and the caller keeps
        // writers away.
        unsafe {
            OwnedRegion::new(from)
                .view()
                .start()
                .copy_to(to.as_mut_ptr().cast(), to.len())
        };
        Ok(())
    }

    unsafe fn copy(&self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        assert_eq!(from.bytes, to.bytes);
        let from = OwnedRegion::new(from);
        let to = OwnedRegion::new(to);
        self.run(move || {
            // SAFETY: the regions have one size, and the caller keeps conflicting accesses away
            // from both.
            unsafe {
                to.view()
                    .start()
                    .copy_from(from.view().start(), from.view().bytes())
            };
            Ok(())
        })
    }

    unsafe fn copy_pitched(
        &self,
        from: (Region<'_>, Pitched),
        to: (Region<'_>, Pitched),
    ) -> Result<()> {
        assert!(
            from.1.size == to.1.size
                && from.1.spanned_bytes() <= from.0.bytes
                && to.1.spanned_bytes() <= to.0.bytes
        );
        let source = OwnedRegion::new(from.0);
        let target = OwnedRegion::new(to.0);
        let from = from.1;
        let to = to.1;
        self.run(move || {
            let source = source.view().start();
            let target = target.view().start();
            for (from_row, to_row) in from.rows().zip(to.rows()) {
                // SAFETY: the rows lie within the regions, and the caller keeps conflicting
                // accesses away from both.
                unsafe {
                    target
                        .add(to_row)
                        .copy_from(source.add(from_row), from.size[0])
                };
            }
            Ok(())
        })
    }

    unsafe fn copy_image(&self, copy: ImageCopy<'_>) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { image::copy(self, copy) }
    }

    unsafe fn fill(&self, to: Region<'_>, pattern: &[u8]) -> Result<()> {
        fn repeat<const N: usize>(
            queue: &HostQueue,
            to: OwnedRegion,
            pattern: [u8; N],
        ) -> Result<()> {
            queue.run(move || {
                let to = to.view();
                // SAFETY: the region is initialised, and the caller of `fill` keeps all else away
                // from it.
                unsafe { std::slice::from_raw_parts_mut(to.start().cast(), to.bytes() / N) }
                    .fill(pattern);
                Ok(())
            })
        }
        let to = OwnedRegion::new(to);
        match *pattern {
            [a] => repeat(self, to, [a]),
            [a, b] => repeat(self, to, [a, b]),
            [a, b, c, d] => repeat(self, to, [a, b, c, d]),
            _ => Err(Error::invalid(format!(
                "a fill pattern has 1, 2 or 4 bytes, not {}",
                pattern.len()
            ))),
        }
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the caller keeps conflicting accesses away from the buffers until a later signal,
        // which follows the launch's end.
        let launch = unsafe { OwnedLaunch::new(launch) };
        let threads = self.threads.clone();
        let cost = launch.cost();
        self.run(move || threads.run(launch, cost))
    }

    fn call(&self, closure: Closure) -> Result<()> {
        self.run(|| {
            closure();
            Ok(())
        })
    }

    unsafe fn signal(&self, _: Option<&dyn FaultRecord>) -> Result<Arc<dyn Signal>> {
        self.mark()
    }

    fn wait_for(&self, signal: &Arc<dyn Signal>) -> Result<()> {
        let signal = signal.clone();
        self.run(move || signal.wait())
    }

    fn finish(&self) -> Result<()> {
        self.mark()?.wait()
    }
}
