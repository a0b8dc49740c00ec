//! What happens on the host's threads. The program's own notes also go to an attached NVTX tool.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::activity::Identity;
use super::{Activity, ActivityKind, Track, dispatcher};
use crate::backend::nvtx;
use crate::{Device, Result};

thread_local!(static NAME: RefCell<Option<Arc<str>>> = const { RefCell::new(None) });

/// The text of a range or a mark, and perhaps a colour. A string makes one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Label {
    text: Cow<'static, str>,
    color: Option<u32>,
}

impl Label {
    /// With no colour.
    pub fn new(text: impl Into<Cow<'static, str>>) -> Self {
        Self {
            text: text.into(),
            color: None,
        }
    }

    /// Sets the colour, as `0xRRGGBB`.
    pub fn color(self, rgb: u32) -> Self {
        Self {
            color: Some(rgb & 0xff_ffff),
            ..self
        }
    }
}

impl<T: Into<Cow<'static, str>>> From<T> for Label {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}

/// A stretch of a thread's time, which ends when this is dropped.
#[derive(Debug)]
#[must_use = "the range ends when this is dropped"]
pub struct Range {
    heard: Option<(Label, Track, Instant)>,
    _mirrored: Option<nvtx::Range>,
}

/// Begins a range on the calling thread.
pub fn range(label: impl Into<Label>) -> Range {
    let label = label.into();
    let _mirrored = nvtx::range(&label.text, label.color);
    Range {
        heard: dispatcher::is_on().then(|| (label, this_thread(), Instant::now())),
        _mirrored,
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        if let Some((Label { text, color }, track, start)) = self.heard.take() {
            let kind = ActivityKind::Range { color };
            let duration = start.elapsed();
            dispatcher::send(Activity {
                kind,
                name: text.into(),
                track,
                start,
                duration,
                bytes: 0,
            });
        }
    }
}

/// Marks this moment on the calling thread.
pub fn mark(label: impl Into<Label>) {
    let Label { text, color } = label.into();
    nvtx::mark(&text, color);
    if dispatcher::is_on() {
        let kind = ActivityKind::Mark { color };
        let track = this_thread();
        let start = Instant::now();
        dispatcher::send(Activity {
            kind,
            name: text.into(),
            track,
            start,
            duration: Duration::ZERO,
            bytes: 0,
        });
    }
}

/// Names the calling thread in profiles. Without this, it has the name that it was spawned with.
pub fn name_thread(name: &str) {
    nvtx::name_thread(name);
    _ = NAME.try_with(|own| own.replace(Some(name.into())));
}

/// Lets hooks hear again after [`stop`], and starts a vendor's profiler that waits for this on the
/// open devices.
///
/// # Errors
/// If a driver fails.
pub fn start() -> Result<()> {
    set_running(true)
}

/// Keeps what is submitted from now on from all hooks, and stops a vendor's profiler on the open
/// devices.
///
/// # Errors
/// If a driver fails.
pub fn stop() -> Result<()> {
    set_running(false)
}

fn set_running(running: bool) -> Result<()> {
    crate::fork::check()?;
    dispatcher::set_running(running);
    Device::all_open()
        .iter()
        .try_for_each(|device| device.0.raw.set_profiling(running))
}

/// Runs `work`, and tells the hooks of it if it succeeds.
#[inline]
pub(in crate::runtime) fn on_host<T>(
    kind: ActivityKind,
    name: &dyn std::fmt::Display,
    bytes: usize,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let start = dispatcher::is_on().then(Instant::now);
    let result = work()?;
    if let Some(start) = start {
        let duration = start.elapsed();
        let bytes = bytes as u64;
        dispatcher::send(Activity {
            kind,
            name: name.to_string(),
            track: this_thread(),
            start,
            duration,
            bytes,
        });
    }
    Ok(result)
}

fn this_thread() -> Track {
    let thread = std::thread::current();
    let named = NAME.try_with(|own| own.borrow().clone()).ok().flatten();
    let name = named.unwrap_or_else(|| {
        thread
            .name()
            .map_or_else(|| format!("{:?}", thread.id()).into(), Arc::from)
    });
    Track {
        identity: Identity::Thread(thread.id()),
        name,
        device: None,
    }
}
