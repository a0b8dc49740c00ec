//! Resources, and the memory that buffers have.

use std::alloc::{self, Layout};
use std::ptr::{NonNull, null_mut};
use std::sync::{Arc, PoisonError, RwLock};

use cal_sys::*;

use super::device::Gpu;
use super::library::{Library, call};
use crate::Ownership;
use crate::helpers::{Raw, log_failure, retry_once};
use crate::{Error, Result};

/// Pinned memory starts on a page, which is as much as any driver asks for.
const PAGE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Heap {
    Local,
    /// The driver's memory on the host, which is read and written through [`Resource::map`].
    Remote,
    /// The same, as a constant buffer.
    Constants,
    /// This process's own, which the host reaches with no call.
    Pinned,
}

#[derive(Debug)]
pub(super) struct Resource {
    library: &'static Library,
    pub handle: CALresource,
    ownership: Ownership,
    pub bytes: usize,
    /// The memory under a pinned one.
    host: Option<(Raw<*mut u8>, Layout)>,
    /// A launch cannot be given a resource that is mapped. Only an image can be mapped while
    /// another queue uses it.
    pub mapping: RwLock<()>,
}

impl Resource {
    /// Uninitialised, and a whole number of registers long.
    pub(super) fn linear(gpu: &Gpu, heap: Heap, bytes: usize) -> Result<Arc<Self>> {
        let library = gpu.library;
        let mut device = gpu.handle;
        let most = gpu.properties.info.max_allocation;
        if bytes as u64 > most {
            return Err(no_room(
                gpu,
                bytes,
                format!("its largest buffer has {most} bytes"),
            ));
        }
        let size = bytes.max(1).next_multiple_of(16);
        let words = size as u32 / 4;
        let format = CALformat::CAL_FORMAT_UNSIGNED_INT32_1;
        let global = CALresallocflags::CAL_RESALLOC_GLOBAL_BUFFER.0;
        let cached = CALresallocflags::CAL_RESALLOC_CACHEABLE.0;
        let mut host = None;
        if heap == Heap::Pinned {
            let layout = Layout::from_size_align(size.next_multiple_of(PAGE), PAGE)
                .expect("it is at most 1 GiB");
            // SAFETY: the size is not zero.
            let start = NonNull::new(unsafe { alloc::alloc(layout) });
            host = Some((
                Raw(start
                    .ok_or_else(|| no_room(gpu, bytes, "the host has no room".into()))?
                    .as_ptr()),
                layout,
            ));
        }
        let start = host
            .as_ref()
            .map_or(null_mut(), |(start, _)| start.0.cast());
        // SAFETY: the pointers are to live values, and the host's memory has `size` bytes and
        // outlives the resource.
        Self::new(gpu, size, host, |handle| unsafe {
            match heap {
                Heap::Local => call!(
                    library
                        .runtime
                        .calResAllocLocal1D(handle, device, words, format, global)
                ),
                Heap::Remote => {
                    call!(library.runtime.calResAllocRemote1D(
                        handle,
                        &mut device,
                        1,
                        words,
                        format,
                        global | cached
                    ))
                }
                Heap::Constants => {
                    let format = CALformat::CAL_FORMAT_UNSIGNED_INT32_4;
                    call!(library.runtime.calResAllocRemote1D(
                        handle,
                        &mut device,
                        1,
                        words / 4,
                        format,
                        0
                    ))
                }
                Heap::Pinned => {
                    call!(library.extensions.calResCreate1D(
                        handle,
                        device,
                        start,
                        words,
                        format,
                        4 * words,
                        0
                    ))
                }
            }
        })
    }

    /// Around the handle that `create` writes.
    pub(super) fn new(
        gpu: &Gpu,
        bytes: usize,
        host: Option<(Raw<*mut u8>, Layout)>,
        create: impl FnOnce(&mut CALresource) -> Result<()>,
    ) -> Result<Arc<Self>> {
        let ownership = Ownership::Owned;
        let mapping = RwLock::default();
        let mut handle = 0;
        let mut resource = Self {
            library: gpu.library,
            handle,
            ownership,
            bytes,
            host,
            mapping,
        };
        // CAL has no code of its own for a lack of memory.
        create(&mut handle).map_err(|error| match error {
            Error::Driver { code, .. } if code == CALresult::CAL_RESULT_ERROR.0 as i32 => {
                no_room(gpu, bytes, error.to_string())
            }
            error => error,
        })?;
        resource.handle = handle;
        Ok(Arc::new(resource))
    }

    /// Around another library's.
    pub(super) fn around(
        gpu: &Gpu,
        handle: CALresource,
        bytes: usize,
        ownership: Ownership,
    ) -> Arc<Self> {
        Arc::new(Self {
            library: gpu.library,
            handle,
            ownership,
            bytes,
            host: None,
            mapping: RwLock::default(),
        })
    }

    /// Whether it lives for as long as this does, and no longer.
    pub(super) fn is_ours(&self) -> bool {
        self.handle != 0 && self.ownership == Ownership::Owned
    }

    /// The start of a pinned one.
    pub(super) fn host(&self) -> Option<*mut u8> {
        self.host.as_ref().map(|(start, _)| start.0)
    }

    /// Lends `visit` its first byte, and the elements from one row to the next.
    pub(super) fn map<R>(&self, visit: impl FnOnce(*mut u8, usize) -> Result<R>) -> Result<R> {
        let _alone = self.mapping.write().unwrap_or_else(PoisonError::into_inner);
        let library = self.library;
        let mut start = null_mut();
        let mut pitch = 0;
        // SAFETY: the resource and the pointers are live.
        unsafe {
            call!(
                library
                    .runtime
                    .calResMap(&mut start, &mut pitch, self.handle, 0)
            )
        }?;
        let result = visit(start.cast(), pitch as usize);
        // SAFETY: the mapping is no longer used. A resource that stayed mapped could never be
        // freed, hence the two tries.
        retry_once(|| unsafe { call!(library.runtime.calResUnmap(self.handle)) }).and(result)
    }

    /// Sets its first bytes. No work in flight uses it.
    pub(super) fn write(&self, bytes: &[u8]) -> Result<()> {
        assert!(bytes.len() <= self.bytes);
        self.map(|start, _| {
            // SAFETY: the mapping has room, and is no part of `bytes`.
            unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            Ok(())
        })
    }
}

fn no_room(gpu: &Gpu, bytes: usize, detail: String) -> Error {
    Error::out_of_memory(gpu.properties.info.name.clone(), bytes as u64, detail)
}

impl Drop for Resource {
    fn drop(&mut self) {
        let library = self.library;
        let is_ours = self.is_ours();
        let freed = if is_ours {
            // SAFETY: contexts hold the resources of their work in flight, so there is none.
            unsafe { call!(library.runtime.calResFree(self.handle)) }
        } else {
            Ok(())
        };
        if let (Ok(()), Some((start, layout))) = (&freed, &self.host) {
            // SAFETY: it was allocated so, and the driver has let go of it.
            unsafe { alloc::dealloc(start.0, *layout) };
        }
        log_failure(freed);
    }
}

#[derive(Debug)]
pub(super) enum Memory {
    Resource(Arc<Resource>),
    /// The caller's own bytes, which are seldom aligned as a resource must be. A queue's thread
    /// copies them.
    Host(Raw<*mut u8>),
}

impl Clone for Memory {
    fn clone(&self) -> Self {
        match self {
            Self::Resource(resource) => Self::Resource(resource.clone()),
            Self::Host(start) => Self::Host(Raw(start.0)),
        }
    }
}

impl Memory {
    /// Its first byte, if the host can reach that.
    pub(super) fn host(&self) -> Option<*mut u8> {
        match self {
            Self::Resource(resource) => resource.host(),
            Self::Host(start) => Some(start.0),
        }
    }

    pub(super) fn resource(&self) -> Result<&Arc<Resource>> {
        match self {
            Self::Resource(resource) => Ok(resource),
            Self::Host(_) => Err(Error::invalid("a shader cannot reach registered memory")),
        }
    }
}

impl crate::Memory for Memory {
    unsafe fn map(&self, _: bool) -> Result<NonNull<u8>> {
        self.host()
            .and_then(NonNull::new)
            .ok_or_else(|| Error::invalid("the host cannot reach local memory"))
    }

    fn is_held_by_work(&self) -> bool {
        self.resource().is_ok_and(|resource| resource.is_ours())
    }
}
