//! An ordered sequence of work.

use std::any::Any;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::graph::Recording;
use super::order::Timeline;
use super::{Device, Event, closure};
use crate::sync::lock;
use crate::tuning::Tuning;
use crate::{Buffer, Error, Result};

/// Runs work on a device in the order given, while the caller goes on.
///
/// Work on different streams runs side by side, unless one writes bytes that the other touches:
/// then it is ordered as it was submitted, with nothing to do on your part. Dropping a stream waits
/// for its work.
pub struct Stream {
    /// It is first, so that the work has ended before the other fields are dropped.
    shutdown: Arc<Shutdown>,
    pub(super) timeline: Arc<Timeline>,
    pub(super) priority: u32,
    /// Takes the commands instead of the timeline, while a graph is being recorded.
    pub(super) recording: Option<Box<Mutex<Recording>>>,
    /// Nothing while it is the device's.
    pub(super) tuning: Arc<Mutex<Option<Arc<Tuning>>>>,
    cleared_words: Mutex<Option<Buffer<u64>>>,
    companion: OnceLock<Companion>,
}

/// Ends a timeline when the last stream that uses it is dropped.
struct Shutdown(Arc<Timeline>);

/// State that a higher layer keeps for a stream, and that may outlive it.
enum Companion {
    /// In the user's stream.
    Owned(Arc<dyn Any + Send + Sync>),
    /// In the twin of that stream, which the companion owns.
    Owner(Weak<dyn Any + Send + Sync>),
}

// A panic leaves a companion as it leaves the timeline: behind locks of its own.
impl UnwindSafe for Companion {}
impl RefUnwindSafe for Companion {}

impl Stream {
    pub(super) fn new(timeline: Arc<Timeline>, priority: u32) -> Self {
        Self {
            shutdown: Arc::new(Shutdown(timeline.clone())),
            timeline,
            priority,
            recording: None,
            tuning: Arc::default(),
            cleared_words: Mutex::default(),
            companion: OnceLock::new(),
        }
    }

    /// The stream's one companion. The first call has `make` make it from a twin of this stream,
    /// which takes work in the same order and stays usable after this one is dropped.
    pub(crate) fn companion<T: Any + Send + Sync>(&self, make: fn(Self) -> T) -> Arc<T> {
        let companion = self.companion.get_or_init(|| {
            Companion::Owned(Arc::<T>::new_cyclic(|owner| {
                make(Self {
                    shutdown: self.shutdown.clone(),
                    timeline: self.timeline.clone(),
                    priority: self.priority,
                    recording: None,
                    tuning: self.tuning.clone(),
                    cleared_words: Mutex::default(),
                    companion: Companion::Owner(owner.clone()).into(),
                })
            }))
        });
        let shared = match companion {
            Companion::Owned(companion) => companion.clone(),
            Companion::Owner(owner) => owner.upgrade().expect("a twin lives in its companion"),
        };
        shared.downcast().expect("all companions have one type")
    }

    /// Fails within a closure on a stream, where waiting for anything could deadlock.
    pub(crate) fn may_wait() -> Result<()> {
        closure::may_wait()
    }

    /// Whether its work goes into a graph, and does not run.
    pub(crate) fn is_recording(&self) -> bool {
        self.recording.is_some()
    }
    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.timeline.device
    }

    /// The priority that it was made with.
    pub fn priority(&self) -> u32 {
        self.priority
    }

    /// Names its track in profiles.
    pub fn set_name(&self, name: &str) {
        *lock(&self.timeline.name) = Some(name.into());
    }

    /// The value of every [knob](crate::tuning) for the primitives on this stream.
    pub fn tuning(&self) -> Arc<Tuning> {
        lock(&self.tuning)
            .clone()
            .unwrap_or_else(|| self.device().tuning().clone())
    }

    /// Gives later primitives on this stream the values of `tuning`, and the device's for all other
    /// knobs.
    pub fn set_tuning(&self, tuning: &Tuning) {
        let mut whole = Tuning::clone(self.device().tuning());
        whole.overlay(tuning);
        *lock(&self.tuning) = Some(whole.into());
    }

    /// A place for zeros that one piece of work leaves to the next. A graph has none, since it can
    /// be replayed.
    pub(super) fn cleared_words(&self) -> Option<&Mutex<Option<Buffer<u64>>>> {
        self.recording.is_none().then_some(&self.cleared_words)
    }

    /// The timeline, for work that cannot be recorded in a graph. `what` names that work in the
    /// error.
    pub(super) fn direct_timeline(&self, what: &str) -> Result<&Timeline> {
        closure::may_wait()?;
        match self.recording {
            Some(_) => Err(Error::invalid(format!(
                "{what} cannot be recorded in a graph"
            ))),
            None => Ok(&self.timeline),
        }
    }

    /// Blocks until the work so far is done. It may also wait for work that another thread adds
    /// meanwhile.
    ///
    /// # Errors
    /// [`Error::Fault`] if a check failed in that work, or in work on another stream that it had to
    /// wait for. A stream reports a fault once, here or in a download, and stays usable. What the
    /// faulty launch wrote goes on reading as an error.
    pub fn wait(&self) -> Result<()> {
        self.direct_timeline("a wait")?.wait()
    }

    /// Whether the work so far is known to be done, without blocking.
    ///
    /// # Errors
    /// As [`wait`](Self::wait), once it is done.
    pub fn is_idle(&self) -> Result<bool> {
        // A thread that holds the timeline is adding work, or waiting for some.
        self.direct_timeline("a query")?
            .try_submitter()
            .map_or(Ok(false), |mut submitter| submitter.is_idle())
    }

    /// Marks the work so far.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn event(&self) -> Result<Event> {
        let mut submitter = self.direct_timeline("an event")?.submitter();
        let timestamp = submitter.queue().timestamp()?;
        Ok(Event {
            epoch: submitter.close()?,
            timestamp,
            device: self.device().clone(),
        })
    }

    /// Holds later work back until `event` has happened. The caller does not wait.
    ///
    /// # Errors
    /// If the event is of another device.
    pub fn after(&self, event: &Event) -> Result<()> {
        self.after_all([event])
    }

    /// Holds later work back until all of `events` have happened. The caller does not wait.
    ///
    /// # Errors
    /// If an event is of another device.
    pub fn after_all<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Result<()> {
        let timeline = self.direct_timeline("a wait for an event")?;
        let events = Vec::from_iter(events);
        events
            .iter()
            .try_for_each(|event| self.device().must_own("the event", &event.device))?;
        timeline.submit(&[], |submitter| {
            events
                .iter()
                .try_for_each(|event| submitter.order_after(&event.epoch).map(drop))
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let Some(Companion::Owned(companion)) = self.companion.take() else {
            return;
        };
        drop(companion);
        // The twin keeps the timeline open, so the wait is not left to the shutdown. A failure is
        // the twin's to report.
        if Arc::strong_count(&self.shutdown) > 1 && !closure::must_not_wait() {
            _ = self.timeline.finish();
        }
    }
}

impl Drop for Shutdown {
    fn drop(&mut self) {
        if closure::must_not_wait() {
            let timeline = self.0.clone();
            return closure::drop_elsewhere(move || timeline.shut_down());
        }
        self.0.shut_down();
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({} on {})", self.timeline.id, self.device())
    }
}
