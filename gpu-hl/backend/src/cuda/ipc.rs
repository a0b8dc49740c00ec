//! Memory and events that other processes open.

use std::ptr::null_mut;
use std::sync::Arc;

use cuda_sys::driver::{
    CUdeviceptr, CUevent_flags, CUipcEventHandle, CUipcMem_flags, CUipcMemHandle,
};

use super::context::Context;
use super::device::Device;
use super::library::call;
use super::memory::Memory;
use super::queue::Queue;
use super::signal::Signal;
use crate::helpers::{Raw, downcast};
use crate::sync::lock;
use crate::{Error, Result};
use crate::{Ipc, IpcToken};

/// Another process's memory, mapped into a context until this is dropped.
#[derive(Debug)]
pub(super) struct Import {
    pub context: Arc<Context>,
    pub address: CUdeviceptr,
}

impl Import {
    /// # Safety
    /// As for [`Ipc::import_memory`].
    unsafe fn open(context: &Arc<Context>, token: IpcToken) -> Result<Self> {
        let cu = context.current()?;
        let mut address = 0;
        let mut imports = lock(&context.imports);
        let handle = CUipcMemHandle {
            reserved: bytemuck::cast(token),
        };
        let flags = CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS.0;
        // SAFETY: the caller vouches for the handle, and the pointer is to a live address.
        unsafe { call!(cu.cuIpcOpenMemHandle_v2(&mut address, handle, flags)) }?;
        // The driver counts a second opening, and gives the same address. Two buffers there would
        // not be ordered.
        if imports.contains(&address) {
            // SAFETY: this undoes that count.
            unsafe { call!(cu.cuIpcCloseMemHandle(address)) }?;
            return Err(Error::invalid(
                "this device has that buffer open already; use that one, or drop it first",
            ));
        }
        imports.push(address);
        Ok(Self {
            context: context.clone(),
            address,
        })
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        let mut imports = lock(&self.context.imports);
        imports.retain(|&address| address != self.address);
        // SAFETY: the mapping is this object's, and no work in flight uses it.
        self.context
            .release(|cu| unsafe { call!(cu.cuIpcCloseMemHandle(self.address)) });
    }
}

impl Ipc for Device {
    fn export_memory(&self, memory: &dyn crate::Memory) -> Result<IpcToken> {
        let cu = self.context.current()?;
        let memory = downcast::<Memory>(memory)?;
        let mut handle = CUipcMemHandle::default();
        // A handle names the start of an allocation, and other memory may begin within one.
        if !memory.is_allocation() {
            return Err(Error::invalid(
                "a buffer that is borrowed or imported cannot be exported; copy it to a new one",
            ));
        }
        // SAFETY: the memory is live, and the pointer is to a live handle.
        unsafe { call!(cu.cuIpcGetMemHandle(&mut handle, memory.address)) }?;
        Ok(bytemuck::cast(handle.reserved))
    }

    unsafe fn import_memory(
        &self,
        token: IpcToken,
        bytes: usize,
    ) -> Result<Box<dyn crate::Memory>> {
        // SAFETY: the caller vouches for the token.
        let import = unsafe { Import::open(&self.context, token) }?;
        let cu = self.context.current()?;
        let mut start = 0;
        let mut size = 0;
        // SAFETY: the pointers are to live integers.
        let is_known =
            unsafe { call!(cu.cuMemGetAddressRange_v2(&mut start, &mut size, import.address)) }
                .is_ok();
        match (start + size as u64).saturating_sub(import.address) {
            room if is_known && room < bytes as u64 => Err(Error::invalid(format!(
                "the exported memory ends after {room} bytes, and {bytes} are needed"
            ))),
            _ => Ok(Box::new(Memory::imported(import))),
        }
    }

    fn shared_signal(&self) -> Result<(Arc<dyn crate::Signal>, IpcToken)> {
        let flags =
            CUevent_flags::CU_EVENT_INTERPROCESS.0 | CUevent_flags::CU_EVENT_DISABLE_TIMING.0;
        let signal = Signal::new(&self.context, CUevent_flags(flags))?;
        let mut handle = CUipcEventHandle::default();
        let cu = self.context.current()?;
        // SAFETY: the event is live, and the pointer is to a live handle.
        unsafe { call!(cu.cuIpcGetEventHandle(&mut handle, signal.event.0)) }?;
        Ok((Arc::new(signal), bytemuck::cast(handle.reserved)))
    }

    unsafe fn import_signal(&self, token: IpcToken) -> Result<Arc<dyn crate::Signal>> {
        let cu = self.context.current()?;
        let mut event = null_mut();
        // SAFETY: the caller vouches for the handle, and the pointer is to a live one.
        unsafe {
            call!(cu.cuIpcOpenEventHandle(
                &mut event,
                CUipcEventHandle {
                    reserved: bytemuck::cast(token)
                }
            ))
        }?;
        Ok(Arc::new(Signal {
            context: self.context.clone(),
            event: Raw(event),
            owned: true,
        }))
    }

    fn move_signal(&self, signal: &dyn crate::Signal, queue: &dyn crate::Queue) -> Result<()> {
        let cu = self.context.current()?;
        let signal = downcast::<Signal>(signal)?;
        let queue = downcast::<Queue>(queue)?;
        // SAFETY: the event and the stream are live, and of one context.
        unsafe { call!(cu.cuEventRecord(signal.event.0, queue.stream.0)) }
    }
}
