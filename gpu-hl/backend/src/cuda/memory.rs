//! Device memory, and host memory that the device can reach.

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use cuda_sys::driver::{
    CU_MEMHOSTALLOC_DEVICEMAP, CU_MEMHOSTREGISTER_DEVICEMAP, CUdeviceptr, CUmem_advise,
    CUmemAttach_flags, CUresult,
};

use super::context::Context;
use super::function::Module;
use super::ipc::Import;
use super::library::call;
use crate::helpers::{Raw, downcast};
use crate::{Advice, Location, MemoryKind, Region};
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Memory {
    context: Arc<Context>,
    kind: MemoryKind,
    /// Where kernels and copies see it.
    pub address: CUdeviceptr,
    /// Where the host sees it; null for device memory.
    pub host: Raw<*mut c_void>,
    owner: Owner,
}

/// Who frees it.
#[derive(Debug)]
enum Owner {
    This,
    /// The module whose variables it holds.
    Module(#[expect(dead_code, reason = "it is only kept")] Arc<Module>),
    Caller,
    /// Another process.
    Exporter(#[expect(dead_code, reason = "it is only kept")] Import),
}

impl Memory {
    /// Uninitialised, and aligned for any scalar.
    pub(super) fn new(context: &Arc<Context>, kind: MemoryKind, bytes: usize) -> Result<Self> {
        let cu = context.current()?;
        let mut address = 0;
        let mut host = null_mut();
        let size = bytes.max(1);
        // SAFETY: the pointers are to live addresses.
        let made = unsafe {
            match kind {
                MemoryKind::Device => call!(cu.cuMemAlloc_v2(&mut address, size)),
                MemoryKind::Managed => {
                    call!(cu.cuMemAllocManaged(
                        &mut address,
                        size,
                        CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL.0
                    ))
                }
                _ => call!(cu.cuMemHostAlloc(&mut host, size, CU_MEMHOSTALLOC_DEVICEMAP)),
            }
        };
        made.map_err(|error| explain(context, kind, bytes, error))?;
        if kind == MemoryKind::Managed {
            host = std::ptr::with_exposed_provenance_mut(address as usize);
        }
        Self {
            context: context.clone(),
            kind,
            address,
            host: Raw(host),
            owner: Owner::This,
        }
        .with_address()
    }

    /// # Safety
    /// As for [`crate::Device::register`].
    pub(super) unsafe fn register(
        context: &Arc<Context>,
        start: NonNull<u8>,
        bytes: usize,
    ) -> Result<Self> {
        let cu = context.current()?;
        let host = start.as_ptr().cast();
        let kind = MemoryKind::Registered;
        // SAFETY: the caller keeps the bytes allocated for longer than this object.
        let made =
            unsafe { call!(cu.cuMemHostRegister_v2(host, bytes, CU_MEMHOSTREGISTER_DEVICEMAP)) };
        made.map_err(|error| explain(context, kind, bytes, error))?;
        Self {
            context: context.clone(),
            kind,
            address: 0,
            host: Raw(host),
            owner: Owner::This,
        }
        .with_address()
    }

    /// A module's own memory, from `address` on.
    pub(super) fn within(module: &Arc<Module>, address: CUdeviceptr) -> Self {
        let context = module.context.clone();
        let owner = Owner::Module(module.clone());
        Self {
            context,
            kind: MemoryKind::Device,
            address,
            host: Raw(null_mut()),
            owner,
        }
    }

    /// Device memory that another library allocated.
    pub(super) fn foreign(context: &Arc<Context>, address: CUdeviceptr, owned: bool) -> Self {
        let owner = if owned { Owner::This } else { Owner::Caller };
        Self {
            context: context.clone(),
            kind: MemoryKind::Device,
            address,
            host: Raw(null_mut()),
            owner,
        }
    }

    pub(super) fn imported(import: Import) -> Self {
        let context = import.context.clone();
        let address = import.address;
        Self {
            context,
            kind: MemoryKind::Device,
            address,
            host: Raw(null_mut()),
            owner: Owner::Exporter(import),
        }
    }

    /// Whether it is all of what the driver allocated.
    pub(super) fn is_allocation(&self) -> bool {
        matches!(self.owner, Owner::This)
    }

    fn with_address(mut self) -> Result<Self> {
        if self.address == 0 {
            let cu = self.context.current()?;
            // SAFETY: the memory is page-locked and mapped, and the pointer is to a live address.
            unsafe { call!(cu.cuMemHostGetDevicePointer_v2(&mut self.address, self.host.0, 0)) }?;
        }
        Ok(self)
    }
}

/// Turns a failure to allocate into `OutOfMemory`, if that is what it means.
pub(super) fn explain(context: &Context, kind: MemoryKind, bytes: usize, error: Error) -> Error {
    let mut free = 0;
    let mut total = 0;
    // SAFETY: the pointers are to live sizes.
    let known = context
        .current()
        .and_then(|cu| unsafe { call!(cu.cuMemGetInfo_v2(&mut free, &mut total)) })
        .is_ok();
    let no_room = matches!(error, Error::Driver { code, .. } if code as u32 == CUresult::CUDA_ERROR_OUT_OF_MEMORY.0);
    // A size that no device could have is refused as invalid.
    if !(no_room || known && bytes > total) {
        return error;
    }
    let detail = match known && kind == MemoryKind::Device {
        true => format!("{free} of {total} bytes are free"),
        false => error.to_string(),
    };
    Error::out_of_memory(context.name.clone(), bytes as u64, detail)
}

impl crate::Memory for Memory {
    unsafe fn map(&self, _: bool) -> Result<NonNull<u8>> {
        NonNull::new(self.host.0.cast())
            .ok_or_else(|| Error::invalid("the host cannot reach device memory"))
    }

    fn advise(&self, offset: usize, bytes: usize, advice: Advice) -> Result<()> {
        let (advice, side) = match advice {
            Advice::ReadMostly(true) => (
                CUmem_advise::CU_MEM_ADVISE_SET_READ_MOSTLY,
                Location::Device,
            ),
            Advice::ReadMostly(false) => (
                CUmem_advise::CU_MEM_ADVISE_UNSET_READ_MOSTLY,
                Location::Device,
            ),
            Advice::Prefer(Some(side)) => {
                (CUmem_advise::CU_MEM_ADVISE_SET_PREFERRED_LOCATION, side)
            }
            Advice::Prefer(None) => (
                CUmem_advise::CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
                Location::Device,
            ),
            Advice::AccessedBy(side, true) => (CUmem_advise::CU_MEM_ADVISE_SET_ACCESSED_BY, side),
            Advice::AccessedBy(side, false) => {
                (CUmem_advise::CU_MEM_ADVISE_UNSET_ACCESSED_BY, side)
            }
        };
        let cu = self.context.current()?;
        let start = self.address + offset as CUdeviceptr;
        // SAFETY: advice touches no bytes, and the driver refuses a range that is not managed.
        unsafe { call!(cu.cuMemAdvise(start, bytes, advice, self.context.processor(side))) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the allocation is this object's, and no work in flight uses it.
        self.context.release(|cu| unsafe {
            match self.kind {
                _ if !self.is_allocation() => Ok(()),
                MemoryKind::Device | MemoryKind::Managed => call!(cu.cuMemFree_v2(self.address)),
                MemoryKind::Pinned | MemoryKind::Mapped => call!(cu.cuMemFreeHost(self.host.0)),
                MemoryKind::Image => unreachable!("an image is no linear memory"),
                MemoryKind::Registered => call!(cu.cuMemHostUnregister(self.host.0)),
            }
        });
    }
}

/// Where a region starts.
#[inline]
pub(super) fn address(region: Region<'_>) -> Result<CUdeviceptr> {
    Ok(downcast::<Memory>(region.memory)?.address + region.offset as CUdeviceptr)
}
