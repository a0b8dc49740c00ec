//! Resources: local, remote, and over the user's memory.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use cal_sys::*;

use super::device::{MAX_SIDE, PITCH_ALIGNMENT, SURFACE_ALIGNMENT};
use super::queue::Queue;
use super::{
    Driver, Library, Out, Result, cleared, ensure, failure, list, present, runtime, with_driver,
};
use crate::format::Format;
use crate::surface::{Layout, Surface};

/// The size of each heap.
pub(super) const HEAP_MIB: u32 = 1024;
/// The driver's own rows are a multiple of this many elements.
const PITCH: u32 = 64;

const GLOBAL: u32 = CALresallocflags::CAL_RESALLOC_GLOBAL_BUFFER.0;
const CACHEABLE: u32 = CALresallocflags::CAL_RESALLOC_CACHEABLE.0;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Heap {
    Local,
    Uncached,
    Cached,
    Pinned,
}

pub(super) struct Resource {
    pub(super) surface: Arc<Surface>,
    heap: Heap,
    /// Whether it can be `g[]`.
    pub(super) is_global: bool,
    /// Whether the hardware would keep it in tiles, so that it has no linear addresses.
    pub(super) is_tiled: bool,
    pub(super) is_mapped: bool,
    /// For each context, the last work that uses it.
    pub(super) uses: HashMap<CALcontext, CALevent>,
}

/// A request for a resource. It has a height only if it has two dimensions.
#[derive(Clone, Copy)]
struct Request {
    width: u32,
    height: Option<u32>,
    format: CALformat,
    flags: u32,
}

impl Request {
    fn layout(self, heap: Heap) -> Result<Layout> {
        let Self {
            width,
            height,
            format,
            flags,
        } = self;
        let format = Format::new(format)
            .ok_or_else(|| failure!(CAL_RESULT_INVALID_PARAMETER, "{format:?} is not a format"))?;
        let allowed = if heap == Heap::Local {
            GLOBAL
        } else {
            GLOBAL | CACHEABLE
        };
        ensure!(
            flags & !allowed == 0,
            CAL_RESULT_INVALID_PARAMETER,
            "this memory cannot have the flags {flags:#x}"
        );
        // A linear buffer is never sampled as a whole, so only memory limits it.
        let is_buffer = height.is_none() && (flags & GLOBAL != 0 || heap == Heap::Pinned);
        let height = height.unwrap_or(1);
        let widest = if is_buffer { HEAP_MIB << 20 } else { MAX_SIDE };
        ensure!(
            width > 0 && height > 0,
            CAL_RESULT_INVALID_PARAMETER,
            "a resource cannot be empty"
        );
        let fits = width <= widest && height <= MAX_SIDE;
        ensure!(
            fits,
            CAL_RESULT_ERROR,
            "{width} by {height} elements is more than {widest} by {MAX_SIDE}"
        );
        let pitch = if heap == Heap::Pinned {
            width
        } else {
            width.next_multiple_of(PITCH)
        };
        Ok(Layout {
            width,
            height,
            pitch,
            format,
        })
    }
}

impl Driver {
    pub(super) fn free(&self, heap: Heap) -> u64 {
        (u64::from(HEAP_MIB) << 20) - self.used[heap as usize]
    }

    fn add(
        &mut self,
        heap: Heap,
        request: Request,
        make: impl FnOnce(Layout) -> Result<Surface>,
    ) -> Result<CALresource> {
        let layout = request.layout(heap)?;
        let bytes = layout.bytes();
        let free = self.free(heap);
        ensure!(
            bytes <= free,
            CAL_RESULT_ERROR,
            "out of memory: {bytes} bytes are needed, and the {heap:?} heap has {free}"
        );
        let surface = Arc::new(make(layout)?);
        self.used[heap as usize] += bytes;
        let is_global = request.flags & GLOBAL != 0 || heap == Heap::Pinned;
        let is_tiled = heap == Heap::Local && request.height.is_some() && !is_global;
        Ok(self.resources.add(Resource {
            surface,
            heap,
            is_global,
            is_tiled,
            is_mapped: false,
            uses: HashMap::new(),
        }))
    }

    fn allocate(
        &mut self,
        devices: &[CALdevice],
        is_local: bool,
        request: Request,
    ) -> Result<CALresource> {
        devices
            .iter()
            .try_for_each(|device| self.check_device(*device))?;
        let remote = if request.flags & CACHEABLE == 0 {
            Heap::Uncached
        } else {
            Heap::Cached
        };
        self.add(
            if is_local { Heap::Local } else { remote },
            request,
            |layout| {
                Surface::new(layout).ok_or_else(|| {
                    failure!(CAL_RESULT_ERROR, "out of memory: the process has none left")
                })
            },
        )
    }

    /// The work that was the last in each context to use a resource.
    fn last_uses(&mut self, resource: CALresource) -> Result<Vec<(Arc<Queue>, CALevent)>> {
        let uses = self.resources.get(resource)?.uses.iter();
        Ok(uses
            .filter_map(|(context, event)| {
                Some((self.contexts.items.get(context)?.queue.clone(), *event))
            })
            .collect())
    }
}

fn local(out: Out<CALresource>, device: CALdevice, request: Request) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        driver
            .allocate(&[device], true, request)
            .map(|handle| *out = handle)
    })
}

/// # Safety
/// `devices` must be null or point to `count` handles.
unsafe fn remote(
    out: Out<CALresource>,
    devices: *const CALdevice,
    count: u32,
    request: Request,
) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        // SAFETY: the caller vouches for the list.
        driver
            .allocate(unsafe { list(devices, count) }?, false, request)
            .map(|handle| *out = handle)
    })
}

/// # Safety
/// `memory` must be null, or valid for `size` bytes until the resource is freed.
unsafe fn pinned(
    out: Out<CALresource>,
    device: CALdevice,
    memory: *mut c_void,
    size: u32,
    request: Request,
) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        let start = present(NonNull::new(memory))?;
        driver.check_device(device)?;
        let is_aligned = memory.addr().is_multiple_of(SURFACE_ALIGNMENT as usize);
        ensure!(
            is_aligned,
            CAL_RESULT_INVALID_PARAMETER,
            "the address is not a multiple of {SURFACE_ALIGNMENT}"
        );
        let has_pitch = request.height.is_none() || request.width.is_multiple_of(PITCH_ALIGNMENT);
        ensure!(
            has_pitch,
            CAL_RESULT_INVALID_PARAMETER,
            "the width is not a multiple of {PITCH_ALIGNMENT}"
        );
        *out = driver.add(Heap::Pinned, request, |layout| {
            let needed = layout.bytes();
            ensure!(
                needed <= size.into(),
                CAL_RESULT_INVALID_PARAMETER,
                "{needed} bytes are needed, not {size}"
            );
            // SAFETY: it is aligned and large enough, and cannot be freed while work uses it.
            Ok(unsafe { Surface::over(start.cast(), layout) })
        })?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn calResAllocLocal1D(
    out: Out<CALresource>,
    device: CALdevice,
    width: u32,
    format: CALformat,
    flags: u32,
) -> CALresult {
    local(
        out,
        device,
        Request {
            width,
            height: None,
            format,
            flags,
        },
    )
}

#[unsafe(no_mangle)]
extern "system" fn calResAllocLocal2D(
    out: Out<CALresource>,
    device: CALdevice,
    width: u32,
    height: u32,
    format: CALformat,
    flags: u32,
) -> CALresult {
    local(
        out,
        device,
        Request {
            width,
            height: Some(height),
            format,
            flags,
        },
    )
}

#[unsafe(no_mangle)]
unsafe extern "system" fn calResAllocRemote1D(
    out: Out<CALresource>,
    devices: *const CALdevice,
    count: u32,
    width: u32,
    format: CALformat,
    flags: u32,
) -> CALresult {
    // SAFETY: the caller vouches for the list.
    unsafe {
        remote(
            out,
            devices,
            count,
            Request {
                width,
                height: None,
                format,
                flags,
            },
        )
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn calResAllocRemote2D(
    out: Out<CALresource>,
    devices: *const CALdevice,
    count: u32,
    width: u32,
    height: u32,
    format: CALformat,
    flags: u32,
) -> CALresult {
    // SAFETY: the caller vouches for the list.
    unsafe {
        remote(
            out,
            devices,
            count,
            Request {
                width,
                height: Some(height),
                format,
                flags,
            },
        )
    }
}

pub(super) unsafe extern "system" fn calResCreate1D(
    out: Out<CALresource>,
    device: CALdevice,
    memory: *mut c_void,
    width: u32,
    format: CALformat,
    size: u32,
    flags: u32,
) -> CALresult {
    // SAFETY: the caller vouches for the memory.
    unsafe {
        pinned(
            out,
            device,
            memory,
            size,
            Request {
                width,
                height: None,
                format,
                flags,
            },
        )
    }
}

pub(super) unsafe extern "system" fn calResCreate2D(
    out: Out<CALresource>,
    device: CALdevice,
    memory: *mut c_void,
    width: u32,
    height: u32,
    format: CALformat,
    size: u32,
    flags: u32,
) -> CALresult {
    // SAFETY: the caller vouches for the memory.
    unsafe {
        pinned(
            out,
            device,
            memory,
            size,
            Request {
                width,
                height: Some(height),
                format,
                flags,
            },
        )
    }
}

#[unsafe(no_mangle)]
extern "system" fn calResFree(handle: CALresource) -> CALresult {
    runtime(|driver| {
        ensure!(
            !driver.resources.get(handle)?.is_mapped,
            CAL_RESULT_BUSY,
            "the resource is mapped"
        );
        let is_held = driver
            .contexts
            .items
            .values()
            .any(|context| context.holds(handle));
        ensure!(
            !is_held,
            CAL_RESULT_BUSY,
            "a context still has a memory handle for the resource"
        );
        let is_idle = driver
            .last_uses(handle)?
            .iter()
            .all(|(queue, event)| queue.is_done(*event));
        ensure!(
            is_idle,
            CAL_RESULT_BUSY,
            "work that uses the resource has not finished"
        );
        let resource = driver.resources.remove(handle)?;
        driver.used[resource.heap as usize] -= resource.surface.layout.bytes();
        Ok(())
    })
}

/// Local memory is mapped by a copy, which follows earlier work. Other memory is simply there.
#[unsafe(no_mangle)]
extern "system" fn calResMap(
    address: Out<*mut c_void>,
    pitch: Out<u32>,
    handle: CALresource,
    flags: u32,
) -> CALresult {
    Library::Runtime.call(|| {
        let earlier = with_driver(|driver| {
            let address = present(address)?.write(ptr::null_mut());
            let pitch = cleared(pitch)?;
            let resource = driver.resources.get(handle)?;
            ensure!(
                flags == 0,
                CAL_RESULT_INVALID_PARAMETER,
                "calResMap has no flags"
            );
            ensure!(
                !resource.is_mapped,
                CAL_RESULT_ALREADY,
                "the resource is already mapped"
            );
            resource.is_mapped = true;
            (*address, *pitch) = (
                resource.surface.start().cast(),
                resource.surface.layout.pitch,
            );
            if resource.heap == Heap::Local {
                driver.last_uses(handle)
            } else {
                Ok(Vec::new())
            }
        })?;
        for (queue, event) in earlier {
            queue.wait(event, None);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn calResUnmap(handle: CALresource) -> CALresult {
    runtime(|driver| {
        let was_mapped = std::mem::take(&mut driver.resources.get(handle)?.is_mapped);
        ensure!(was_mapped, CAL_RESULT_ERROR, "the resource is not mapped");
        Ok(())
    })
}
