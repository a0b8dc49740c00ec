//! Finding a device, and the open device that makes every other object.

use std::any::Any;
use std::fmt::Debug;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::Result;
use crate::ir::{Lowered, Target};
use crate::{
    Commands, Controls, DeviceInfo, FaultRecord, Feature, Graph, Handle, Images, Interop, Ipc,
    Memory, MemoryKind, Network, Peers, Program, Queue, native,
};

/// A device that was found, and not yet opened.
pub trait Adapter: Debug + Send + Sync {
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

/// An open device.
pub trait Device: Any + Controls + Debug + Send + Sync {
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

    /// Makes the caller's bytes serve as device memory, if this device's is ordinary host memory.
    /// The result keeps `owner`, and so does each command that uses it: it may be dropped before
    /// they have run. No room is `OutOfMemory`.
    ///
    /// # Safety
    /// The bytes are initialised, start on a multiple of 16, and live as long as `owner`. If there
    /// is a result, they are reached only through it.
    unsafe fn adopt(
        &self,
        _bytes: NonNull<[u8]>,
        _owner: Arc<dyn Any + Send + Sync>,
    ) -> Result<Option<Box<dyn Memory>>> {
        Ok(None)
    }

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

    /// Whether its queues have [`Queue::multiply`], which is then faster than a kernel for all but
    /// small and thin matrices.
    fn multiplies_matrices(&self) -> bool {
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

    /// For a device that emulates another: also compiles a kernel with that one's compiler, to show
    /// that it would build there. `trusted` lowers it for a target, without the checks that its
    /// author skipped.
    fn compile_as_emulated(&self, _trusted: &dyn Fn(&Target) -> Lowered) -> Result<()> {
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
