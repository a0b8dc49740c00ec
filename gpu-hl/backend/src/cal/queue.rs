//! Queues: each has a thread, which gives its commands to a context in order.

use std::collections::VecDeque;
use std::fmt;
use std::mem::MaybeUninit;
use std::sync::{Arc, Condvar, Mutex, PoisonError, mpsc};

use cal_sys::CALcontext;

use super::context::{Context, ShaderRun};
use super::copy::End;
use super::device::Gpu;
use super::fault::FaultRecord;
use super::image::Image;
use super::scratch::Scratch;
use crate::Result;
use crate::error::unavailable;
use crate::helpers::downcast;
use crate::helpers::queue_thread::{STAGED_BYTES, ThreadSignal, without_panic};
use crate::sync::lock;
use crate::{Closure, ImageCopy, Launch, Pitched, Region, Signal};

type Work = Box<dyn FnOnce(&mut Context) -> Result<()> + Send>;

#[allow(clippy::large_enum_variant, reason = "a launch allocates nothing")]
enum Command {
    Run(ShaderRun),
    Other(Work),
    Call(Closure),
    Signal(Arc<ThreadSignal>),
    End,
}

/// A channel would allocate every few dozen commands.
#[derive(Default)]
struct Commands {
    waiting: Mutex<VecDeque<Command>>,
    arrived: Condvar,
}

/// Once a command has failed, later ones are skipped and every later signal gives its error: its
/// sender was told that it would run, and it may have been the clearing of a buffer. Dropping the
/// queue does not wait; its thread ends after the last command.
pub(super) struct Queue {
    pub gpu: Arc<Gpu>,
    pub context: CALcontext,
    pub scratch: Scratch,
    commands: Arc<Commands>,
}

fn serve(commands: &Commands, mut context: Context) {
    let mut state = Ok(());
    loop {
        let waiting = commands
            .arrived
            .wait_while(lock(&commands.waiting), |waiting| waiting.is_empty());
        let command = waiting.unwrap_or_else(PoisonError::into_inner).pop_front();
        match command {
            Some(Command::Run(shader_run)) => {
                // SAFETY: whoever sent it vouches for it until a later signal, which waits for it.
                state = state.and_then(|()| without_panic(|| unsafe { context.run(&shader_run) }))
            }
            Some(Command::Other(work)) => {
                state = state.and_then(|()| without_panic(|| work(&mut context)))
            }
            Some(Command::Call(closure)) => {
                state = state.and(context.settle());
                match state {
                    Ok(()) => closure(),
                    // What it owns may wait for this thread as it is dropped.
                    Err(_) => _ = std::thread::Builder::new().spawn(move || drop(closure)),
                }
            }
            Some(Command::Signal(signal)) => {
                state = state.and(context.settle());
                signal.complete(state.clone());
            }
            Some(Command::End) | None => return,
        }
    }
}

/// # Safety
/// For each unsafe method, as for the commands of [`crate::Queue`].
impl Queue {
    pub(super) fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        Self::serving(gpu, || Context::new(gpu))
    }

    /// The context is made last, so that no failure drops one that is still its caller's.
    pub(super) fn serving(
        gpu: &Arc<Gpu>,
        context: impl FnOnce() -> Result<Context>,
    ) -> Result<Self> {
        let commands = Arc::<Commands>::default();
        let (give, given) = mpsc::sync_channel(1);
        lock(&commands.waiting).reserve(64);
        let served = commands.clone();
        let body = move || given.recv().map(|context| serve(&served, context));
        let thread = std::thread::Builder::new()
            .name("gpu-hl queue".into())
            .spawn(body);
        thread.map_err(|error| unavailable("a thread for a stream of a CAL device", error))?;
        let context = context()?;
        let queue = Self {
            gpu: gpu.clone(),
            context: context.handle,
            scratch: Scratch::default(),
            commands,
        };
        _ = give.send(context);
        Ok(queue)
    }

    /// Waits for the earlier commands, and keeps the queue's thread off the context while `work`
    /// runs on this one.
    pub(super) fn lend(&self, work: &mut dyn FnMut()) -> Result<()> {
        let (lend, lent) = mpsc::channel();
        let (_loan, returned) = mpsc::channel::<()>();
        self.send(move |context| {
            context
                .settle()
                .map(|()| _ = lend.send(()).map(|()| returned.recv()))
        });
        match lent.recv() {
            Ok(()) => work(),
            // The queue has failed, and has dropped the command.
            Err(_) => crate::Queue::finish(self)?,
        }
        Ok(())
    }

    fn push(&self, command: Command) {
        lock(&self.commands.waiting).push_back(command);
        self.commands.arrived.notify_one();
    }

    pub(super) fn send(&self, work: impl FnOnce(&mut Context) -> Result<()> + Send + 'static) {
        self.push(Command::Other(Box::new(work)));
    }

    pub(super) unsafe fn run(&self, shader_run: ShaderRun) {
        self.push(Command::Run(shader_run));
    }

    pub(super) unsafe fn copy_ends(&self, from: End, to: End) {
        // SAFETY: the contract is the same.
        self.send(move |context| unsafe { context.copy(&from, &to) });
    }

    pub(super) unsafe fn fill_end(&self, to: End, pattern: [u8; 4]) {
        // SAFETY: the contract is the same.
        self.send(move |context| unsafe { context.fill(&to, pattern) });
    }

    fn signal(&self) -> Arc<dyn Signal> {
        let signal = Arc::<ThreadSignal>::default();
        self.push(Command::Signal(signal.clone()));
        signal
    }
}

impl crate::Queue for Queue {
    unsafe fn upload(&self, from: &[u8], to: Region<'_>) -> Result<()> {
        let to = End::of(to)?;
        if from.len() <= STAGED_BYTES {
            let mut staged = from.to_vec();
            // SAFETY: the caller vouches for the region, and the copy is done with the vector when
            // it returns.
            self.send(move |context| unsafe {
                context.copy(&End::host(staged.as_mut_ptr(), staged.len()), &to)
            });
            return Ok(());
        }
        // SAFETY: the caller vouches for the region. `from` is only read, and not after the wait.
        unsafe { self.copy_ends(End::host(from.as_ptr().cast_mut(), from.len()), to) };
        self.finish()
    }

    unsafe fn download(&self, from: Region<'_>, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller vouches for the region, and `to` is not written after the wait.
        unsafe { self.copy_ends(End::of(from)?, End::host(to.as_mut_ptr().cast(), to.len())) };
        self.finish()
    }

    unsafe fn copy(&self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.copy_ends(End::of(from)?, End::of(to)?) };
        Ok(())
    }

    unsafe fn copy_pitched(
        &self,
        from: (Region<'_>, Pitched),
        to: (Region<'_>, Pitched),
    ) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe {
            self.copy_ends(
                End {
                    shape: from.1,
                    ..End::of(from.0)?
                },
                End {
                    shape: to.1,
                    ..End::of(to.0)?
                },
            )
        };
        Ok(())
    }

    unsafe fn copy_image(
        &self,
        ImageCopy {
            image,
            area,
            buffer,
            direction,
        }: ImageCopy<'_>,
    ) -> Result<()> {
        let image = downcast::<Image>(image)?;
        let buffer = End::of(buffer)?;
        let resource = image.resource.clone();
        let shape = image.shape;
        // SAFETY: the contract is the same.
        self.send(move |context| unsafe {
            context.copy_image((&resource, shape, area), buffer, direction)
        });
        Ok(())
    }

    unsafe fn fill(&self, to: Region<'_>, pattern: &[u8]) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe {
            self.fill_end(
                End::of(to)?,
                std::array::from_fn(|n| pattern[n % pattern.len()]),
            )
        };
        Ok(())
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.start(launch) }
    }

    fn call(&self, closure: Closure) -> Result<()> {
        self.push(Command::Call(closure));
        Ok(())
    }

    unsafe fn signal(&self, record: Option<&dyn crate::FaultRecord>) -> Result<Arc<dyn Signal>> {
        if let Some(record) = record {
            downcast::<FaultRecord>(record)?.read_back(self)?;
        }
        Ok(self.signal())
    }

    fn wait_for(&self, signal: &Arc<dyn Signal>) -> Result<()> {
        let signal = signal.clone();
        self.send(move |_| signal.wait());
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        self.signal().wait()
    }

    fn holds_its_work(&self) -> bool {
        true
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.push(Command::End);
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue({})", self.gpu.properties.info.selector)
    }
}
