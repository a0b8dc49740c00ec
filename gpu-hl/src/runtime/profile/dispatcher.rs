//! The dispatcher: the thread that waits for timestamps and calls the hooks, so that the program's
//! own threads do neither.
//!
//! Everything reaches it through one channel. So a hook hears of just the activities that were sent
//! between its installation and its removal, in the order in which they were sent.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};
use std::{fmt, panic};

use super::clock::Clocks;
use super::{Activity, ActivityKind, Hook, Track};
use crate::backend::{Device, Signal};
use crate::runtime::closure;
use crate::sync::lock;
use crate::{Result, fork, threads};

/// A driver's wait may spin, and take a core from the program that is being measured.
const POLL_PAUSE: Duration = Duration::from_micros(200);

/// Whether there is a hook, and profiling has not been stopped.
static ON: AtomicBool = AtomicBool::new(false);
static STATE: Mutex<State> = Mutex::new(State {
    dispatcher: None,
    hooks: 0,
    running: true,
});

struct State {
    /// Present while there are hooks.
    dispatcher: Option<Dispatcher>,
    hooks: usize,
    running: bool,
}

struct Dispatcher {
    sender: mpsc::Sender<Message>,
    thread: ThreadId,
}

enum Message {
    Install(Arc<dyn Hook>),
    Remove(Arc<dyn Hook>),
    Host(Activity),
    Device(Pending),
    /// The sender is dropped when its turn comes, which wakes the thread that is flushing.
    Flush(mpsc::Sender<()>),
}

/// A stream's activity, between two timestamps that may not have completed.
pub(in crate::runtime) struct Pending {
    pub kind: ActivityKind,
    pub name: String,
    pub bytes: usize,
    pub track: Track,
    pub timestamps: [Arc<dyn Signal>; 2],
    pub device: Arc<dyn Device>,
}

/// Keeps a hook listening. Dropping it [flushes](Self::flush), and then removes the hook.
#[must_use = "the hook is removed when this is dropped"]
pub struct Installed(Arc<dyn Hook>);

/// Makes `hook` hear of all that is submitted from now on, on every device and thread. There can be
/// several.
///
/// # Errors
/// If no thread can be started.
pub fn install(hook: Arc<dyn Hook>) -> Result<Installed> {
    fork::watch()?;
    let mut state = lock(&STATE);
    if state.dispatcher.is_none() {
        let (sender, messages) = mpsc::channel();
        let thread = threads::spawn("profiler", || serve(messages))?
            .thread()
            .id();
        state.dispatcher = Some(Dispatcher { sender, thread });
    }
    state.hooks += 1;
    state.send(Message::Install(hook.clone()));
    state.publish();
    Ok(Installed(hook))
}

impl Installed {
    /// Blocks until the work so far is done, and the hook has heard of it.
    pub fn flush(&self) {
        self.flush_within(Duration::MAX);
    }

    pub(super) fn flush_within(&self, time: Duration) {
        // A closure or a hook would be waiting for itself.
        if closure::must_not_wait() {
            return;
        }
        let (sender, done) = mpsc::channel();
        let state = lock(&STATE);
        if state
            .dispatcher
            .as_ref()
            .is_some_and(|dispatcher| dispatcher.thread != thread::current().id())
        {
            state.send(Message::Flush(sender));
            drop(state);
            _ = done.recv_timeout(time);
        }
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        if fork::happened() {
            return;
        }
        lock(&STATE).send(Message::Remove(self.0.clone()));
        self.flush();
        let mut state = lock(&STATE);
        state.hooks -= 1;
        state.publish();
    }
}

impl fmt::Debug for Installed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Installed").finish_non_exhaustive()
    }
}

impl State {
    fn send(&self, message: Message) {
        if let Some(dispatcher) = &self.dispatcher {
            _ = dispatcher.sender.send(message);
        }
    }

    /// Brings [`ON`] up to date. With no hook left, it drops the sender, which ends the thread.
    fn publish(&mut self) {
        ON.store(self.hooks > 0 && self.running, Relaxed);
        self.dispatcher.take_if(|_| self.hooks == 0);
    }
}

#[inline]
pub(in crate::runtime) fn is_on() -> bool {
    ON.load(Relaxed) && !fork::happened()
}

pub(super) fn set_running(running: bool) {
    let mut state = lock(&STATE);
    state.running = running;
    state.publish();
}

pub(super) fn send(activity: Activity) {
    if !fork::happened() {
        lock(&STATE).send(Message::Host(activity));
    }
}

impl Pending {
    pub(in crate::runtime) fn send(self) {
        lock(&STATE).send(Message::Device(self));
    }

    fn resolve(self, clocks: &mut Clocks) -> Result<Activity> {
        let Self {
            kind,
            name,
            bytes,
            track,
            timestamps: [begin, end],
            device,
        } = self;
        while !end.is_complete()? {
            thread::sleep(POLL_PAUSE);
        }
        let duration = Duration::try_from_secs_f64(end.seconds_since(&*begin)?).unwrap_or_default();
        let start: Instant = clocks.instant(&device, &*begin)?;
        Ok(Activity {
            kind,
            name,
            track,
            start,
            duration,
            bytes: bytes as u64,
        })
    }
}

fn serve(messages: mpsc::Receiver<Message>) {
    let mut hooks = Vec::<Arc<dyn Hook>>::new();
    let mut clocks = Clocks::default();
    for message in messages {
        let activity = match message {
            Message::Install(hook) => {
                hooks.push(hook);
                continue;
            }
            Message::Remove(hook) => {
                if let Some(position) = hooks.iter().position(|known| Arc::ptr_eq(known, &hook)) {
                    hooks.remove(position);
                }
                continue;
            }
            Message::Flush(_done) => {
                // Nothing of a driver's is left for this thread to drop while the program exits.
                clocks = Clocks::default();
                continue;
            }
            Message::Host(activity) => Ok(activity),
            Message::Device(pending) => pending.resolve(&mut clocks),
        };
        match activity {
            Ok(activity) => {
                // A hook that panics has printed its message on standard error, and is removed.
                hooks.retain(|hook| {
                    panic::catch_unwind(panic::AssertUnwindSafe(|| hook.record(&activity))).is_ok()
                });
            }
            Err(error) => tracing::warn!(%error, "an activity is missing from the profile"),
        }
    }
}
