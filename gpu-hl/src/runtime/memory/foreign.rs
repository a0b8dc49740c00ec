//! Memory that is shared with another library by its address, on the host device and on CUDA.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use super::block::{Allocation, Block};
use super::buffer::ALIGNMENT;
use super::{AsView, Buffer, Span};
use crate::raw::{Handle, Ownership};
use crate::runtime::{Device, Stream, closure};
use crate::{Backend, Error, MemoryKind, Result};

impl Stream {
    /// A buffer around another library's `bytes` at `start`, and the offset of `start` in it. The
    /// buffer's bytes before that offset must not be used. `owner` is dropped after all work that
    /// uses the buffer, or at once after an error.
    ///
    /// # Safety
    /// The bytes are memory of this device that lives as long as `owner`. They are ready for this
    /// stream's next work, and nothing writes them later.
    pub(crate) unsafe fn import_memory(
        &self,
        start: *mut u8,
        bytes: usize,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<(Buffer<u8>, usize)> {
        closure::may_wait()?;
        let device = self.device();
        let is_host = device.info().backend == Backend::Host;
        let offset = start.addr() % ALIGNMENT;
        let base = NonNull::new(start.wrapping_sub(offset))
            .ok_or_else(|| Error::invalid("its address is null"))?;
        let size = offset + bytes;
        let memory = if is_host {
            // SAFETY: the caller vouches for the bytes, and the block keeps their owner.
            unsafe { device.0.raw.register(base, size) }?
        } else {
            let handle = Handle::CudaMemory(base.addr().get() as u64);
            // SAFETY: as above.
            unsafe {
                device
                    .interop()?
                    .adopt_memory(handle, size, Ownership::Borrowed)
            }?
        };
        let block = Block::new(memory, MemoryKind::Device, size).holding(owner);
        let mut buffer = Buffer::new(Allocation::new(device, block, size));
        if !is_host {
            // The other library's work may be in flight on this stream. Counting it as a write
            // makes other streams wait for it too.
            self.with_raw([(&mut buffer).into()], |_, _| ())?;
        }
        Ok((buffer, offset))
    }

    /// Waits for all work that uses `span`, and gives its address. Fails if it came from a fault.
    pub(crate) fn export_address(&self, span: Span<'_>) -> Result<*mut u8> {
        self.direct_timeline("an export")?
            .prepare_for_export(span)?;
        let device = self.device();
        let memory = span.region().memory;
        if device.info().backend == Backend::Host {
            // SAFETY: no work uses the span, and the host device's mappings need no ending.
            let base = unsafe { memory.map(true) }?;
            return Ok(base.as_ptr().wrapping_add(span.offset));
        }
        match device.interop()?.handle(memory, span.offset) {
            Some(Handle::CudaMemory(address)) => {
                Ok(std::ptr::without_provenance_mut(address as usize))
            }
            _ => Err(device.unsupported("sharing memory by its address")),
        }
    }
}

impl Device {
    /// Drops `exported` once no library's work can be using it. The pool could otherwise hand it
    /// out while a kernel that gpu-hl does not know of still runs.
    pub(crate) fn drop_exported(&self, exported: Arc<Buffer<u8>>) {
        if closure::must_not_wait() {
            let device = self.clone();
            return closure::drop_elsewhere(move || device.drop_exported(exported));
        }
        if let Some(interop) = self.0.raw.interop()
            && let Err(error) = interop.synchronize()
        {
            let bytes = exported.len();
            tracing::error!(%error, "{bytes} exported bytes may still be in use, so they leak");
            std::mem::forget(exported);
        }
    }
}
