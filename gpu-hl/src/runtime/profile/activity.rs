//! What a hook is told.

use std::fmt;
use std::sync::Arc;
use std::thread::ThreadId;
use std::time::{Duration, Instant};

/// Hears of activities. [`install`](super::install) makes it listen.
pub trait Hook: Send + Sync {
    /// Called on the profiler's own thread, one activity at a time, soon after each has ended. A
    /// stream's come in order.
    fn record(&self, activity: &Activity);
}

impl<F: Fn(&Activity) + Send + Sync> Hook for F {
    fn record(&self, activity: &Activity) {
        self(activity);
    }
}

/// Something that a device or a thread did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Activity {
    /// What sort of thing it was.
    pub kind: ActivityKind,
    /// A kernel's name, a label's text, or words such as `upload`.
    pub name: String,
    /// Where it ran.
    pub track: Track,
    /// When it began. A device's clock is set against the host's to within some microseconds.
    pub start: Instant,
    /// How long it took: on a stream, by the device's clock.
    pub duration: Duration,
    /// The bytes that it allocated, or moved in the device's memory. For a launch that is the size
    /// of its buffers, each counted once, which is the traffic of a kernel that passes over them
    /// once.
    pub bytes: u64,
}

/// What sort of thing an [`Activity`] was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ActivityKind {
    /// A kernel ran.
    #[non_exhaustive]
    Launch {
        /// Its groups along each axis.
        grid: [u32; 3],
        /// The lanes along each axis of a group.
        group: [u32; 3],
    },
    /// Memory was copied, uploaded, downloaded or moved.
    Copy,
    /// Memory was filled or cleared.
    Fill,
    /// Memory was taken from a pool or a driver.
    Allocation,
    /// A kernel was compiled, or loaded from the cache.
    Compile,
    /// A [`range`](super::range) ended.
    #[non_exhaustive]
    Range {
        /// Its label's colour.
        color: Option<u32>,
    },
    /// A [`mark`](super::mark) was made. It takes no time.
    #[non_exhaustive]
    Mark {
        /// Its label's colour.
        color: Option<u32>,
    },
}

/// Shows a word for it.
impl fmt::Display for ActivityKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Launch { .. } => "launch",
            Self::Copy => "copy",
            Self::Fill => "fill",
            Self::Allocation => "allocation",
            Self::Compile => "compile",
            Self::Range { .. } => "range",
            Self::Mark { .. } => "mark",
        })
    }
}

/// A stream or a thread. Two are equal if they are the same one, whatever its names were. It shows
/// its name.
#[derive(Clone, Debug)]
pub struct Track {
    pub(super) identity: Identity,
    pub(super) name: Arc<str>,
    pub(super) device: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Stream(u64),
    Thread(ThreadId),
}

impl Track {
    pub(in crate::runtime) fn stream(id: u64, name: Option<&str>, device: &crate::Device) -> Self {
        let name = name.map_or_else(|| format!("stream {id}").into(), Arc::from);
        Self {
            identity: Identity::Stream(id),
            name,
            device: Some(device.to_string().into()),
        }
    }

    /// The device's name and selector for a stream, and nothing for a thread.
    pub fn device(&self) -> Option<&str> {
        self.device.as_deref()
    }
}

impl PartialEq for Track {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Eq for Track {}

impl std::hash::Hash for Track {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}

impl fmt::Display for Track {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}
