//! An open device.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::order::{FaultRecordPool, Timeline};
use super::{Pool, Stream, closure};
use crate::backend::{self, Adapter};
use crate::ir::Target;
use crate::lru::Lru;
use crate::sync::lock;
use crate::tuning::Tuning;
use crate::{DeviceInfo, Error, Feature, MemoryKind, Result};

/// Something that runs kernels: a GPU, or the machine's own processor.
///
/// A clone is the same device, and so is the result of opening it again. It stays open while
/// anything made on it lives.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let device = Device::best()?;
/// let stream = device.stream()?;
/// let buffer = stream.upload(&[1, 2, 3])?;
/// assert_eq!(stream.download(&buffer)?, [1, 2, 3]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub info: DeviceInfo,
    /// Whether its queues pack launches.
    pub packs: bool,
    pub pool: Pool,
    pinned_pool: Pool,
    streams: Mutex<Vec<Weak<Timeline>>>,
    pub programs: Mutex<Lru<Box<[u64]>, Arc<super::launch::Variants>>>,
    pub fault_records: Arc<FaultRecordPool>,
    tuning: OnceLock<Arc<Tuning>>,
    pub raw: Arc<dyn backend::Device>,
}

impl Device {
    pub(crate) fn from_adapter(adapter: &dyn Adapter) -> Result<Self> {
        Self::around(adapter.info().clone(), adapter.open()?.into())
    }

    pub(super) fn around(info: DeviceInfo, raw: Arc<dyn backend::Device>) -> Result<Self> {
        let [pool, pinned_pool] = [MemoryKind::Device, MemoryKind::Pinned]
            .map(|kind| Pool::new(raw.clone(), kind, &info));
        super::profile::from_environment()?;
        let fault_records = Arc::new(FaultRecordPool::new(raw.clone()));
        Ok(Self(Arc::new(Shared {
            info,
            packs: raw.packs_launches(),
            pool,
            pinned_pool,
            streams: Mutex::default(),
            programs: Mutex::default(),
            fault_records,
            tuning: OnceLock::new(),
            raw,
        })))
    }

    /// Its name and properties.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// Makes a stream, whose work runs beside that of other streams.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(0)
    }

    /// Makes a stream whose kernels go before those of lower priorities when both are ready. An
    /// ordinary one has 0.
    ///
    /// # Errors
    /// [`Error::Unsupported`] above [`max_priority`](Self::max_priority).
    pub fn stream_with_priority(&self, priority: u32) -> Result<Stream> {
        closure::may_wait()?;
        if priority > self.max_priority() {
            return Err(self.unsupported(format!(
                "a stream of priority {priority}; the highest is {}",
                self.max_priority()
            )));
        }
        Ok(self.stream_around(self.0.raw.queue(priority)?, priority))
    }

    pub(super) fn stream_around(&self, queue: Box<dyn backend::Queue>, priority: u32) -> Stream {
        let timeline = Timeline::new(self.clone(), queue.into());
        let mut streams = lock(&self.0.streams);
        if streams.len() == streams.capacity() {
            streams.retain(|stream| stream.strong_count() > 0);
        }
        streams.push(Arc::downgrade(&timeline));
        Stream::new(timeline, priority)
    }

    pub(super) fn tuning(&self) -> &Arc<Tuning> {
        self.0
            .tuning
            .get_or_init(|| Tuning::of_device(self.target(), self.info()).into())
    }

    /// The highest priority of a stream. It is 0 where there are no priorities.
    pub fn max_priority(&self) -> u32 {
        self.0.raw.max_priority()
    }

    /// Blocks until the work so far on all of its streams is done.
    ///
    /// # Errors
    /// The first error that [`Stream::wait`] gives for any of them. Later faults are left to their
    /// streams.
    pub fn wait(&self) -> Result<()> {
        closure::may_wait()?;
        let streams: Vec<_> = lock(&self.0.streams)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        let epochs = streams
            .iter()
            .map(|stream| stream.submitter().close())
            .collect::<Result<Vec<_>>>()?;
        epochs.iter().try_for_each(|epoch| epoch.wait())?;
        streams
            .iter()
            .zip(&epochs)
            .try_for_each(|(stream, epoch)| stream.submitter().report_through(epoch))
    }

    /// Whether it has `feature`. A call that needs one that it lacks returns
    /// [`Error::Unsupported`].
    pub fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::F64 => self.target().f64,
            Feature::Atomics64 => self.target().atomics_64,
            Feature::DeviceFences => self.target().device_fences,
            Feature::ForwardProgress => self.target().forward_progress,
            Feature::RawHandles => self.0.raw.interop().is_some(),
            Feature::Image(ty) => self.images(ty, false).is_ok(),
            Feature::ImageWrites(ty) => self.images(ty, true).is_ok(),
            _ => self.0.raw.supports(feature),
        }
    }

    /// The cache that its pinned memory comes from.
    pub fn pinned_pool(&self) -> &Pool {
        &self.0.pinned_pool
    }

    /// The cache that its buffers come from.
    pub fn pool(&self) -> &Pool {
        &self.0.pool
    }

    /// The number of lanes in a subgroup. It is 1 where lanes cannot exchange values directly.
    pub fn subgroup_width(&self) -> u32 {
        self.target().subgroup_width
    }

    /// The most lanes that a group can have. A large kernel may allow fewer.
    pub fn max_group_size(&self) -> u32 {
        self.target().max_group_size
    }

    /// The facts that shape a kernel's code, for choosing what to build.
    pub fn target(&self) -> &Target {
        self.0.raw.target()
    }

    pub(crate) fn unsupported(&self, what: impl Into<String>) -> Error {
        Error::unsupported(self.info().name.clone(), what)
    }

    /// Refuses `what` if its `owner` is another device.
    #[inline]
    pub(crate) fn must_own(&self, what: &str, owner: &Self) -> Result<()> {
        match self == owner {
            true => Ok(()),
            false => Err(self.disclaim(what, owner)),
        }
    }

    #[cold]
    fn disclaim(&self, what: &str, owner: &Self) -> Error {
        Error::invalid(format!(
            "{what} belongs to another device, {owner}; the stream is on {self}"
        ))
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// Shows its name and its selector.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.info().name, self.info().selector)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
