//! Queues, which run commands in order, and the signals that mark how far they have come.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use crate::codegen::Tag;
use crate::{Error, Result};
use crate::{FaultRecord, ImageCopy, Launch, Location, Pitched, Product, Region};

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
#[allow(
    clippy::missing_safety_doc,
    reason = "the section above covers all its methods"
)]
pub trait Queue: Any + Debug + Send + Sync {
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

    /// Multiplies the factors in the first two regions, and writes all of the third.
    ///
    /// # Safety
    /// Also, no size is 0, the regions are aligned for the type, every element of a factor lies
    /// within its region, and the third has the size of the output.
    unsafe fn multiply(&self, _product: Arc<Product>, _regions: [Region<'_>; 3]) -> Result<()> {
        Err(Error::invalid(
            "this device multiplies matrices only in kernels",
        ))
    }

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

/// A point in a queue's work.
pub trait Signal: Any + Debug + Send + Sync {
    fn is_complete(&self) -> Result<bool>;
    fn wait(&self) -> Result<()>;

    /// The seconds by the device's clock from `start` to this, which may be negative. Both are
    /// timestamps of one device that have completed.
    fn seconds_since(&self, start: &dyn Signal) -> Result<f64>;
}

/// Work for the host that neither panics nor waits for the device.
pub type Closure = Box<dyn FnOnce() + Send>;

/// A launch in the driver's own form, for one queue. It does not keep what the launch uses alive.
pub trait Packet: Debug + Send + Sync {
    /// Makes the launch with another tag.
    ///
    /// # Safety
    /// As for [`Queue::launch`] of the launch that it was made from. The queue is alive, and the
    /// record has not been taken.
    unsafe fn launch(&mut self, tag: Tag) -> Result<()>;
}

/// Gives a queue copies, fills and launches, and nothing else. Kernels with checks get the record,
/// and tags that name its first report.
pub type Commands<'a> = &'a dyn Fn(&dyn Queue, &dyn FaultRecord) -> Result<()>;

/// Commands that were captured. It does not keep what they use alive.
pub trait Graph: Any + Debug + Send + Sync {}
