//! What a kind of device must provide.
//!
//! Back ends are thin: they move bytes and start kernels in the order given, and check nothing that
//! the runtime can. Validation, ordering between streams, lifetimes, clearing and pooling are
//! written once, above these traits.
//!
//! Every object may be used and dropped on any thread, and keeps alive the driver objects that it
//! depends on. Nothing panics for a driver's failure. An object is only ever passed to objects of
//! the same [`Device`], which downcast it, or to those of its [`Peers`].

mod beyond;
mod cal;
mod controls;
mod cuda;
mod driver;
pub(crate) mod host;
mod identity;
mod image;
mod info;
mod interop;
mod memory;
pub(crate) mod native;
mod opencl;
mod resources;
mod sampler;
pub(crate) mod stdout;
mod thread;
pub(crate) mod tool;

use std::any::Any;
use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::ptr::NonNull;
use std::sync::Arc;

pub(crate) use beyond::{Combine, Ipc, Link, MeetingPoint, Network, Peers, Token, Transfer};
pub use beyond::{PeerLink, Reduction};
pub(crate) use controls::Controls;
pub use controls::{Attribute, AttributeValue, Limit, WaitPolicy};
pub use identity::{Maker, PciAddress, Platform, Version};
pub(crate) use image::{Area, Direction, ImageCopy, ImageShape, Images};
pub use info::{Backend, DeviceInfo, DeviceKind, Feature};
pub(crate) use interop::Interop;
pub use interop::{Handle, Ownership, PointerInfo};
pub use memory::{Advice, Location, MemoryKind};
pub(crate) use memory::{Memory, Pitched, Region};
pub use resources::{CachePreference, KernelAttributes};
pub(crate) use resources::{CacheSetting, Residency};
pub use sampler::{AddressMode, Sampler};

use crate::codegen::Tag;
use crate::ir::{Lowered, Target};
use crate::{Error, Result, fork};

/// The devices of one kind, or why there are none.
pub(crate) fn adapters(backend: Backend) -> Result<Vec<Arc<dyn Adapter>>> {
    fork::watch()?;
    match backend {
        Backend::Cuda => cuda::adapters(),
        Backend::OpenCl => opencl::adapters(),
        Backend::Cal => cal::adapters(),
        Backend::Host => Ok(vec![host::adapter(host::HostOptions::default())]),
    }
}

/// A device that was found, and not yet opened.
pub(crate) trait Adapter: Debug + Send + Sync {
    fn info(&self) -> &DeviceInfo;

    /// Fails with `Unavailable` if the device could not compile or run a kernel, as CUDA cannot
    /// without NVRTC.
    fn open(&self) -> Result<Box<dyn Device>>;

    /// Whether a context's handle names this device.
    fn is_named_by(&self, _context: Handle) -> bool {
        false
    }

    /// Opens it in the context of a handle that names it, unless it has only its own.
    ///
    /// # Safety
    /// The handle is live.
    unsafe fn open_in(&self, _context: Handle) -> Result<Option<Box<dyn Device>>> {
        Ok(None)
    }
}

pub(crate) trait Device: Any + Controls + Debug + Send + Sync {
    fn target(&self) -> &Target;

    /// It is not asked about what the target tells, or about images.
    fn supports(&self, feature: Feature) -> bool;

    /// At least one byte, uninitialised, starting on a multiple of 16. No room is `OutOfMemory`.
    /// The kind is supported, and is not `Registered` or `Image`.
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Box<dyn Memory>>;

    /// Makes the caller's bytes, of which there is at least one, serve as pinned memory.
    ///
    /// # Safety
    /// They are initialised, outlive the result, and are reached only through it meanwhile.
    unsafe fn register(&self, start: NonNull<u8>, bytes: usize) -> Result<Box<dyn Memory>>;

    /// What makes its images, if it has any.
    fn images(&self) -> Option<&dyn Images> {
        None
    }

    /// The highest priority of a queue. The lowest is 0.
    fn max_priority(&self) -> u32 {
        0
    }

    /// A queue that is not ordered with any other.
    fn queue(&self, priority: u32) -> Result<Box<dyn Queue>>;

    /// Whether [`Queue::pack`] can give anything.
    fn packs_launches(&self) -> bool {
        false
    }

    /// Absent if it has no driver.
    fn interop(&self) -> Option<&dyn Interop> {
        None
    }

    /// Absent if it reaches no other device.
    fn peers(&self) -> Option<&dyn Peers> {
        None
    }

    /// It is asked only with [`Feature::Ipc`].
    fn ipc(&self) -> Option<&dyn Ipc> {
        None
    }

    /// Loads what moves its data between ranks, if there is such a thing.
    fn network(&self) -> Result<Option<Box<dyn Network>>> {
        Ok(None)
    }

    /// Starts or stops a vendor's profiler, if the process runs under one.
    fn set_profiling(&self, _running: bool) -> Result<()> {
        Ok(())
    }

    /// Turns `commands` into something that a queue replays in one call, if the driver has such a
    /// thing.
    fn capture(&self, _commands: Commands<'_>) -> Result<Option<Arc<dyn Graph>>> {
        Ok(None)
    }

    /// Whether its kernels keep the checks that their authors skipped, so that a wrong `unsafe`
    /// shows.
    fn checks_everything(&self) -> bool {
        false
    }

    /// Whether it also finds data races. Its fault records then give them as errors.
    fn finds_races(&self) -> bool {
        false
    }

    /// For a device that poses as another: compiles a kernel as that one would, with only the
    /// checks that it keeps.
    fn rehearse(&self, _trusted: &dyn Fn() -> Lowered) -> Result<()> {
        Ok(())
    }

    /// Runs on a deep stack. The kernel needs nothing that the target lacks.
    fn compile(&self, kernel: &Lowered) -> Result<Box<dyn Program>>;

    /// What builds and loads native programs, if it takes any.
    fn toolchain(&self) -> Option<&dyn native::Toolchain> {
        None
    }

    /// An empty record. The runtime keeps and reuses them, a few for each busy stream.
    fn fault_record(&self) -> Result<Box<dyn FaultRecord>>;
}

/// Gives a queue copies, fills and launches, and nothing else. Kernels with checks get the record,
/// and tags that name its first report.
pub(crate) type Commands<'a> = &'a dyn Fn(&dyn Queue, &dyn FaultRecord) -> Result<()>;

/// Commands that were captured. It does not keep what they use alive.
pub(crate) trait Graph: Any + Debug + Send + Sync {}

/// A launch in the driver's own form, for one queue. It does not keep what the launch uses alive.
pub(crate) trait Packet: Debug + Send + Sync {
    /// Makes the launch with another tag.
    ///
    /// # Safety
    /// As for [`Queue::launch`] of the launch that it was made from. The queue is alive, and the
    /// record has not been taken.
    unsafe fn launch(&mut self, tag: Tag) -> Result<()>;
}

/// Work for the host that neither panics nor waits for the device.
pub(crate) type Closure = Box<dyn FnOnce() + Send>;

/// A compiled kernel.
pub(crate) trait Program: Any + Debug + Send + Sync {
    /// The most lanes in a group of this kernel, which its registers can hold below the target's.
    fn max_group_size(&self) -> u32;

    /// Replaces the attributes that the driver knows better than the runtime.
    fn describe(&self, _attributes: &mut KernelAttributes) -> Result<()> {
        Ok(())
    }

    /// For groups of `lanes` with `shared_bytes` of dynamic shared memory, both within its limits.
    /// It is asked only with [`Feature::Occupancy`].
    fn residency(&self, _lanes: u32, _shared_bytes: u32) -> Result<Residency> {
        Err(Error::invalid("this device tells no occupancy"))
    }

    /// It is called only with [`Feature::CachePreference`].
    fn set_cache(&self, _setting: CacheSetting) -> Result<()> {
        Ok(())
    }
}

/// Where kernels leave their faults: [`Tag::REPORTS`] reports, of which a launch's tag names one.
/// From one `take` to the next, only one queue uses it.
pub(crate) trait FaultRecord: Any + Debug + Send + Sync {
    /// Empties the record, and gives those of its first `used` reports that have a fault, in order.
    /// Called only when the signal that followed its last use has completed; must not wait for
    /// other work, and is cheap when there was no fault.
    fn take(&self, used: usize) -> Vec<FaultReport>;
}

/// What the launches that share a report have left in it.
#[derive(Debug)]
pub(crate) struct FaultReport {
    /// Its place in the record.
    pub position: u32,
    /// The steps in the tags of the first launch that faulted and of the last.
    pub steps: RangeInclusive<u32>,
    /// One fault of the first. What a device finds apart from a kernel's own checks, such as a
    /// race, is an error.
    pub fault: Result<RawFault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RawFault {
    /// The position of the site in the kernel's list.
    pub site: u32,
    pub index: u64,
    /// The value of the site's `Extent`, or 0 if it has none.
    pub length: u64,
}

/// A point in a queue's work.
pub(crate) trait Signal: Any + Debug + Send + Sync {
    fn is_complete(&self) -> Result<bool>;
    fn wait(&self) -> Result<()>;

    /// The seconds by the device's clock from `start` to this, which may be negative. Both are
    /// timestamps of one device that have completed.
    fn seconds_since(&self, start: &dyn Signal) -> Result<f64>;
}

/// A launch with up to this many arguments allocates nothing.
pub(crate) const INLINE_ARGUMENTS: usize = 32;

// With a tag of a whole word it is copied in words. Smaller pieces stall the processor, at every
// launch.
#[derive(Clone, Copy, Debug)]
#[repr(usize)]
pub(crate) enum Argument<'a> {
    /// A whole number of elements, perhaps none, at an offset that is a multiple of the scalar's
    /// size.
    Buffer(Region<'a>),
    /// A scalar's representation, with zeros above it.
    Scalar(u64),
    /// An image of the parameter's type, with a sampler that it was prepared for if the parameter
    /// is a texture.
    Image(&'a dyn Memory, Option<Sampler>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch<'a> {
    pub program: &'a dyn Program,
    /// Groups along each axis; none is zero.
    pub grid: [u32; 3],
    /// Lanes along each axis of a group.
    pub group: [u32; 3],
    pub extras: Extras,
    /// One for each of the kernel's parameters, or for a native kernel, what its slots take.
    pub arguments: &'a [Argument<'a>],
    /// Given exactly if the kernel has checks.
    pub record: Option<&'a dyn FaultRecord>,
    /// Says where in the record its fault goes.
    pub tag: Tag,
}

/// What few launches ask for, and only where the kernel and the device allow it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extras {
    /// Dynamic shared memory for each group.
    pub shared_bytes: u32,
    /// Whether all groups must run at once.
    pub cooperative: bool,
}

/// Runs commands in order, without the caller waiting unless stated. Several threads may call it at
/// once.
///
/// # Safety
/// For each unsafe method, the caller ensures that:
/// - regions lie within their memory and, a launch's aside, are not empty;
/// - the regions of an upload or a download are device, mapped or managed memory, and so are a
///   launch's;
/// - memories, programs, graphs and records stay alive until a later signal of this queue has
///   completed;
/// - bytes that are read have been written, and nothing else writes them meanwhile;
/// - bytes that are written are touched by nothing else meanwhile, not even another region of the
///   same command.
pub(crate) trait Queue: Any + Debug + Send + Sync {
    /// Copies `from`, which is as long as `to` and is not needed after the call. It may wait for
    /// earlier commands.
    unsafe fn upload(&self, from: &[u8], to: Region<'_>) -> Result<()>;

    /// Waits for earlier commands and fills `to`, which is as long as `from`. On an error too, `to`
    /// is left alone after the call.
    unsafe fn download(&self, from: Region<'_>, to: &mut [std::mem::MaybeUninit<u8>])
    -> Result<()>;

    /// Copies between regions of one size.
    unsafe fn copy(&self, from: Region<'_>, to: Region<'_>) -> Result<()>;

    /// Copies between boxes of one size, each of which reaches from the start of its region to the
    /// end.
    unsafe fn copy_pitched(
        &self,
        from: (Region<'_>, Pitched),
        to: (Region<'_>, Pitched),
    ) -> Result<()>;

    /// Copies between an image and a buffer. The rules for a region's bytes hold for the area's
    /// pixels.
    unsafe fn copy_image(&self, _copy: ImageCopy<'_>) -> Result<()> {
        Err(Error::invalid("this device has no images"))
    }

    /// Starts to move managed memory.
    unsafe fn prefetch(&self, _region: Region<'_>, _to: Location) -> Result<()> {
        Ok(())
    }

    /// Repeats a `pattern` of 1, 2 or 4 bytes, whose size divides the region's offset and size.
    unsafe fn fill(&self, to: Region<'_>, pattern: &[u8]) -> Result<()>;

    /// # Safety
    /// Also, the arguments fit the kernel's parameters and its variant, and the sizes fit its group
    /// size and the limits.
    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()>;

    /// Packs a launch without making it, if that lets it be made again and again for less.
    ///
    /// # Safety
    /// As for `launch`.
    unsafe fn pack(&self, _launch: &Launch<'_>) -> Result<Option<Box<dyn Packet>>> {
        Ok(None)
    }

    /// Runs captured commands. A record, and the report in it that takes their faults, are given
    /// exactly if one of their kernels has checks.
    ///
    /// # Safety
    /// Also, the rules hold for each of the commands, and no other replay of the graph runs
    /// meanwhile.
    unsafe fn replay(
        &self,
        _graph: &dyn Graph,
        _report: Option<(&dyn FaultRecord, u32)>,
    ) -> Result<()> {
        Err(Error::invalid("this device captures no graphs"))
    }

    /// Runs `closure` after earlier commands and before later ones, on any thread. After a failure
    /// it may never run.
    fn call(&self, closure: Closure) -> Result<()>;

    /// Marks the commands so far with the time at which they end, and makes sure that they start.
    fn timestamp(&self) -> Result<Arc<dyn Signal>> {
        // SAFETY: no record is given.
        unsafe { self.signal(None) }
    }

    /// Marks the commands so far, and makes sure that they start. Once it completes, `record` can
    /// be taken.
    unsafe fn signal(&self, record: Option<&dyn FaultRecord>) -> Result<Arc<dyn Signal>>;

    /// Holds later commands back until `signal`, from another queue, completes. The signal may be
    /// dropped at once.
    fn wait_for(&self, signal: &Arc<dyn Signal>) -> Result<()>;

    /// Waits for all commands. It is the last resort when no signal can be made.
    fn finish(&self) -> Result<()>;

    /// Whether commands keep their programs and records alive themselves, so that those can be
    /// dropped when a wait has failed.
    fn holds_its_work(&self) -> bool {
        false
    }

    /// Says that its handle has a new owner. The queue is then leaked, and must not use the handle
    /// by itself.
    fn give_away(&self) {}

    /// Whether [`finish`](Self::finish) does all that waiting for a signal does, and so leaves
    /// fault records readable.
    fn can_finish_unsignalled(&self) -> bool {
        false
    }
}
