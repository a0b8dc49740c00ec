//! Giving out the driver's own handles, and adopting those of other libraries.

use std::any::Any;
use std::sync::Arc;

use crate::Result;
use crate::native::{Binary, Module};
use crate::{Handle, ImageShape, Memory, Ownership, PointerInfo, Queue, Signal};

/// # Safety
/// Each `adopt` method takes a live handle, or one of the wrong variant. It refuses what the driver
/// shows not to fit, and then leaves the handle to the caller.
#[allow(
    clippy::missing_safety_doc,
    reason = "the section above covers all its methods"
)]
pub trait Interop {
    fn context(&self) -> Handle;

    /// Of a queue, a signal, a module, a program, a graph, or `offset` bytes into a memory, if it
    /// has one.
    fn handle(&self, object: &dyn Any, offset: usize) -> Option<Handle>;

    /// Readies the calling thread for the driver's calls.
    fn enter(&self) -> Result<()> {
        Ok(())
    }

    /// Runs `work` once on the calling thread, where it may use the handle of `queue`. After an
    /// error it has not run.
    fn lend(&self, _queue: &dyn Queue, work: &mut dyn FnMut()) -> Result<()> {
        self.enter().map(|()| work())
    }

    /// Blocks until all work in the context is done, that of other libraries too. Asked only of
    /// back ends whose memory is shared by its address.
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    /// Asked only with [`Feature::PointerInfo`](crate::Feature::PointerInfo).
    fn pointer_info(&self, _address: u64) -> Result<Option<PointerInfo>> {
        Ok(None)
    }

    unsafe fn adopt_queue(&self, handle: Handle, ownership: Ownership) -> Result<Box<dyn Queue>>;
    unsafe fn adopt_signal(&self, handle: Handle, ownership: Ownership) -> Result<Arc<dyn Signal>>;
    unsafe fn adopt_memory(
        &self,
        handle: Handle,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Box<dyn Memory>>;
    unsafe fn adopt_image(
        &self,
        handle: Handle,
        shape: ImageShape,
        ownership: Ownership,
    ) -> Result<Box<dyn Memory>>;

    /// The binary lists the kernels, and may have no code.
    unsafe fn adopt_module(
        &self,
        handle: Handle,
        ownership: Ownership,
    ) -> Result<(Box<dyn Module>, Binary)>;
}
