//! Device memory, and host memory that the device can copy to by itself.

use std::any::Any;
use std::ffi::c_void;
use std::ptr::{NonNull, null, null_mut};
use std::sync::Arc;

use opencl_sys::*;

use super::context::Context;
use super::library::{Owned, call, create, failure, query};
use super::native::Parts;
use crate::helpers::{Raw, downcast, log_failure};
use crate::{DeviceKind, Memory as _, Region};
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Memory {
    /// Dropped before the buffer that they are parts of.
    pub parts: Parts,
    pub handle: Owned<cl_mem>,
    pub bytes: usize,
    pub context: Arc<Context>,
}

impl Memory {
    pub(super) fn new(context: &Arc<Context>, flags: cl_mem_flags, bytes: usize) -> Result<Self> {
        let most = context.properties.info.max_allocation;
        if bytes as u64 > most {
            return Err(no_room(
                context,
                bytes,
                format!("its largest buffer has {most} bytes"),
            ));
        }
        let commit = |memory| {
            if flags & CL_MEM_ALLOC_HOST_PTR == 0 {
                Self::commit(memory)
            } else {
                Ok(memory)
            }
        };
        Self::with_flags(context, flags, bytes)
            .and_then(commit)
            .map_err(|error| explain(context, bytes, error))
    }

    pub(super) fn with_flags(
        context: &Arc<Context>,
        flags: cl_mem_flags,
        bytes: usize,
    ) -> Result<Self> {
        let library = context.library();
        // An atomic of 16 bits touches the whole word.
        let size = bytes.max(1).saturating_add(3) & !3;
        // SAFETY: the context is live, no host memory is given, and the new buffer has no other
        // owner.
        let handle = unsafe {
            Owned::new(
                library,
                create!(library.clCreateBuffer(context.handle.raw(), flags, size, null_mut()))?,
            )
        };
        Ok(Self {
            parts: Parts::default(),
            handle,
            bytes: bytes.max(1),
            context: context.clone(),
        })
    }

    /// Makes the driver find room now. It would wait for the first use, when it is too late to free
    /// a pool and try again.
    pub(super) fn commit(self) -> Result<Self> {
        if self.context.properties.info.kind != DeviceKind::Cpu {
            let library = self.context.library();
            let queue = self.context.service.raw();
            let raw = self.handle.raw();
            let flags = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
            // SAFETY: the queue and the buffer are live, and of one context.
            unsafe {
                call!(library.clEnqueueMigrateMemObjects(
                    queue,
                    1,
                    &raw,
                    flags,
                    0,
                    null(),
                    null_mut()
                ))?;
                call!(library.clFinish(queue))?;
            }
        }
        Ok(self)
    }
}

/// A sub-buffer of `whole`. The driver refuses a range that is empty or misaligned.
pub(super) fn sub_buffer(
    whole: &Owned<cl_mem>,
    origin: usize,
    size: usize,
) -> Result<Owned<cl_mem>> {
    let library = &whole.library;
    let ask = |name| {
        // SAFETY: the buffer is live.
        unsafe { query!(library.clGetMemObjectInfo(whole.raw(), name)) }
            .map(|answer| answer.number() as usize)
    };
    // Another library's buffer can be a sub-buffer itself, and those cannot have any.
    let (parent, origin) = match ask(CL_MEM_ASSOCIATED_MEMOBJECT)? {
        0 => (whole.raw(), origin),
        parent => (
            std::ptr::with_exposed_provenance_mut(parent),
            ask(CL_MEM_OFFSET)? + origin,
        ),
    };
    let kind = CL_BUFFER_CREATE_TYPE_REGION;
    let region = cl_buffer_region { origin, size };
    // SAFETY: a sub-buffer keeps its parent alive, the pointer is to a region, and the new one has
    // no other owner.
    unsafe {
        Ok(Owned::new(
            library,
            create!(library.clCreateSubBuffer(parent, 0, kind, (&raw const region).cast()))?,
        ))
    }
}

fn no_room(context: &Context, bytes: usize, detail: String) -> Error {
    Error::out_of_memory(context.properties.info.name.clone(), bytes as u64, detail)
}

/// Turns a failure to allocate into `OutOfMemory`, if that is what it means.
pub(super) fn explain(context: &Context, bytes: usize, error: Error) -> Error {
    match error {
        Error::Driver {
            code:
                CL_MEM_OBJECT_ALLOCATION_FAILURE
                | CL_OUT_OF_RESOURCES
                | CL_OUT_OF_HOST_MEMORY
                | CL_INVALID_BUFFER_SIZE,
            ..
        } => no_room(context, bytes, error.to_string()),
        _ => error,
    }
}

impl crate::Memory for Memory {
    unsafe fn map(&self, writes: bool) -> Result<NonNull<u8>> {
        let library = self.context.library();
        let queue = self.context.service.raw();
        let raw = self.handle.raw();
        let flags = if writes {
            CL_MAP_READ | CL_MAP_WRITE
        } else {
            CL_MAP_READ
        };
        // SAFETY: the queue and the buffer are live, and the range is the whole buffer.
        let host = unsafe {
            create!(library.clEnqueueMapBuffer(
                queue,
                raw,
                CL_TRUE,
                flags,
                0,
                self.bytes,
                0,
                null(),
                null_mut()
            ))
        }?;
        NonNull::new(host.cast()).ok_or_else(|| failure("clEnqueueMapBuffer", CL_MAP_FAILURE))
    }

    unsafe fn unmap(&self, start: NonNull<u8>) -> Result<()> {
        let library = self.context.library();
        let queue = self.context.service.raw();
        let raw = self.handle.raw();
        // SAFETY: the queue and the buffer are live, and the caller vouches for the mapping.
        unsafe {
            call!(library.clEnqueueUnmapMemObject(
                queue,
                raw,
                start.as_ptr().cast(),
                0,
                null(),
                null_mut()
            ))?;
            call!(library.clFinish(queue))
        }
    }
}

/// The memory object that holds a region. Sub-buffers must be aligned, so a region is always this
/// and an offset.
#[inline]
pub(super) fn object(region: Region<'_>) -> Result<cl_mem> {
    Ok(downcast::<Memory>(region.memory)?.handle.raw())
}

/// Where a region starts.
pub(super) enum Place {
    Object(cl_mem, usize),
    Host(*mut c_void),
}

pub(super) fn place(region: Region<'_>) -> Result<Place> {
    match (region.memory as &dyn Any).downcast_ref::<Pinned>() {
        Some(pinned) => Ok(Place::Host(pinned.host.0.wrapping_byte_add(region.offset))),
        None => Ok(Place::Object(object(region)?, region.offset)),
    }
}

pub(super) fn is_pageable(region: Region<'_>) -> bool {
    (region.memory as &dyn Any)
        .downcast_ref::<Pinned>()
        .is_some_and(|pinned| pinned.backing.is_none())
}

/// Host memory that commands reach by its address. It is page-locked if it is the mapping of a
/// buffer that nothing else uses. With any other, a driver may block in a copy that was not asked
/// to.
#[derive(Debug)]
pub(super) struct Pinned {
    backing: Option<Memory>,
    pub host: Raw<*mut c_void>,
}

impl Pinned {
    /// Uninitialised, and aligned for any scalar.
    pub(super) fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let memory = Memory::new(context, CL_MEM_ALLOC_HOST_PTR, bytes)?;
        // SAFETY: no command ever uses the buffer itself.
        let host = unsafe { memory.map(true) }?;
        Ok(Self {
            backing: Some(memory),
            host: Raw(host.as_ptr().cast()),
        })
    }

    pub(super) fn borrow(start: NonNull<u8>) -> Self {
        Self {
            backing: None,
            host: Raw(start.as_ptr().cast()),
        }
    }
}

impl crate::Memory for Pinned {
    unsafe fn map(&self, _: bool) -> Result<NonNull<u8>> {
        Ok(NonNull::new(self.host.0.cast()).expect("it was made from a `NonNull`"))
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if let Some(memory) = &self.backing {
            // SAFETY: the mapping is this object's, and no work in flight uses it.
            log_failure(unsafe { self.map(true).and_then(|start| memory.unmap(start)) });
        }
    }
}
