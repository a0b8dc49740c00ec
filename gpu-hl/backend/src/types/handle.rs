//! The drivers' own handles.

use std::ffi::c_void;

use crate::Error;
use crate::{Backend, MemoryKind};

/// A driver's name for one of its objects. A pointer is cast to and from the type that any binding
/// has for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Handle {
    /// A device's primary `CUcontext`, and its `CUdevice`.
    CudaContext(*mut c_void, i32),
    /// A `CUstream`.
    CudaStream(*mut c_void),
    /// A `CUevent`.
    CudaEvent(*mut c_void),
    /// The `CUdeviceptr` of the first element.
    CudaMemory(u64),
    /// A `CUarray`.
    CudaArray(*mut c_void),
    /// A `CUmodule`.
    CudaModule(*mut c_void),
    /// A `CUfunction`.
    CudaKernel(*mut c_void),
    /// A `CUgraphExec`.
    CudaGraph(*mut c_void),
    /// A `cl_context`, and a `cl_device_id` of it.
    OpenClContext(*mut c_void, *mut c_void),
    /// A `cl_command_queue`.
    OpenClQueue(*mut c_void),
    /// A `cl_event`.
    OpenClEvent(*mut c_void),
    /// A `cl_mem` that is a buffer, and the offset of the first element in bytes.
    OpenClMemory(*mut c_void, usize),
    /// A `cl_mem` that is an image.
    OpenClImage(*mut c_void),
    /// A `cl_program` that has been built.
    OpenClProgram(*mut c_void),
    /// A `cl_kernel`.
    OpenClKernel(*mut c_void),
    /// A `CALdevice`.
    CalDevice(u32),
    /// A stream's `CALcontext`. It serves one thread, so use it only in
    /// [`with_raw`](../struct.Stream.html#method.with_raw).
    CalContext(u32),
    /// A `CALresource` that is a global buffer of one axis, and the offset of the first element in
    /// bytes.
    CalMemory(u32, usize),
    /// A `CALresource` that holds pixels.
    CalImage(u32),
    /// A `CALimage`, which is a compiled shader. One that changes hands is from `calImageRead`.
    CalProgram(*mut c_void),
}

// SAFETY: it is only a name, and using it takes `unsafe` of its own.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

impl Handle {
    #[doc(hidden)]
    #[inline]
    pub fn backend(self) -> Option<Backend> {
        match self {
            Self::CudaContext(..) => Some(Backend::Cuda),
            Self::OpenClContext(..) => Some(Backend::OpenCl),
            Self::CalDevice(_) => Some(Backend::Cal),
            _ => None,
        }
    }

    #[doc(hidden)]
    pub fn refusal(self, why: impl std::fmt::Display) -> Error {
        Error::invalid(format!("cannot take {self:?}: {why}"))
    }
}

/// Who frees a handle that gpu-hl is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ownership {
    /// The caller, after the new object and its work are gone.
    Borrowed,
    /// The new object, if the call succeeds.
    Owned,
}

/// What the driver knows of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PointerInfo {
    /// What it points into. The driver does not tell registered and mapped memory from pinned.
    pub kind: MemoryKind,
    /// Where the driver's allocation starts. A pool's block is longer than its buffer.
    pub start: u64,
    /// The size of that allocation.
    pub bytes: usize,
    /// Whether it was made for the device that was asked.
    pub is_own: bool,
}
