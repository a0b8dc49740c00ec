//! Calls into OpenCL, the objects that they make, and what their errors mean.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use opencl_sys::*;

use crate::error::unavailable;
use crate::helpers::{Raw, from_c_string, log_failure};
use crate::sync::lock;
use crate::{Error, Result, fork};

/// Calls a function that returns a status, and turns its absence or its failure into an error.
macro_rules! call {
    ($library:ident.$function:ident($($argument:expr),* $(,)?)) => {
        $library.run(stringify!($function), |cl| Ok((cl.$function($($argument),*)?, ())))
    };
}
pub(super) use call;

/// The same for a function that returns what it made, and writes its status to a last argument.
macro_rules! create {
    ($library:ident.$function:ident($($argument:expr),* $(,)?)) => {
        $library.run(stringify!($function), |cl| {
            let mut status = opencl_sys::CL_SUCCESS;
            let made = cl.$function($($argument),*, &mut status)?;
            Ok((status, made))
        })
    };
}
pub(super) use create;

/// The bytes that a `clGet*Info` function gives. The arguments are those before its size.
macro_rules! query {
    ($library:ident.$function:ident($($argument:expr),*)) => {
        $crate::opencl::library::Answer::ask(|room, to, size| {
            $crate::opencl::library::call!($library.$function($($argument),*, room, to, size))
        })
    };
}
pub(super) use query;

/// OpenCL's functions, as one platform may be called.
#[derive(Debug)]
pub(super) struct Library {
    pub cl: OpenCl,
    /// Whether the platform breaks when two threads call it at once, as Oclgrind does.
    pub one_at_a_time: bool,
}

impl Library {
    #[inline]
    pub(super) fn run<T>(
        &self,
        call: &'static str,
        function: impl FnOnce(&OpenCl) -> Result<(cl_int, T), MissingSymbol>,
    ) -> Result<T> {
        static TURN: Mutex<()> = Mutex::new(());
        fork::check()?;
        let _turn = self.one_at_a_time.then(|| lock(&TURN));
        match function(&self.cl) {
            Ok((CL_SUCCESS, made)) => Ok(made),
            Ok((code, _)) => Err(failure(call, code)),
            Err(missing) => Err(self.lacks(call, missing)),
        }
    }

    #[cold]
    fn lacks(&self, call: &str, missing: MissingSymbol) -> Error {
        unavailable(format_args!("`{call}` in {}", self.cl.origin()), missing)
    }
}

#[cold]
pub(super) fn failure(call: &'static str, code: cl_int) -> Error {
    macro_rules! name {
        ($($name:ident)*) => {
            match code { $($name => stringify!($name),)* _ => "an unknown error" }
        };
    }
    let name = name!(
        CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE CL_MEM_OBJECT_ALLOCATION_FAILURE
        CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY CL_PROFILING_INFO_NOT_AVAILABLE CL_MEM_COPY_OVERLAP
        CL_IMAGE_FORMAT_MISMATCH CL_IMAGE_FORMAT_NOT_SUPPORTED CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST CL_KERNEL_ARG_INFO_NOT_AVAILABLE CL_INVALID_VALUE
        CL_INVALID_DEVICE_TYPE CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_CONTEXT CL_INVALID_QUEUE_PROPERTIES
        CL_INVALID_COMMAND_QUEUE CL_INVALID_HOST_PTR CL_INVALID_MEM_OBJECT CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
        CL_INVALID_IMAGE_SIZE CL_INVALID_SAMPLER CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM
        CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL_DEFINITION CL_INVALID_KERNEL
        CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION
        CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET CL_INVALID_EVENT_WAIT_LIST
        CL_INVALID_EVENT CL_INVALID_OPERATION CL_INVALID_BUFFER_SIZE CL_INVALID_GLOBAL_WORK_SIZE CL_INVALID_PROPERTY
        CL_INVALID_IMAGE_DESCRIPTOR CL_PLATFORM_NOT_FOUND_KHR
    );
    let advice = match (call, code) {
        ("clEnqueueNDRangeKernel", CL_OUT_OF_RESOURCES) => "; the kernel may need a smaller group",
        (_, CL_PLATFORM_NOT_FOUND_KHR) => {
            "; install your device's OpenCL driver, or set OCL_ICD_VENDORS to the folder of its .icd file"
        }
        _ => "",
    };
    Error::driver(call, code, format!("{name}{advice}"))
}

/// What a query gave.
pub(super) struct Answer(Vec<u8>);

impl Answer {
    /// Calls `query` for the size, then with that much room.
    pub(super) fn ask(
        query: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>,
    ) -> Result<Self> {
        Self::ask_twice(&query)
    }

    fn ask_twice(query: &dyn Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<Self> {
        let mut size = 0;
        query(0, std::ptr::null_mut(), &mut size)?;
        let mut bytes = vec![0; size];
        if size > 0 {
            query(size, bytes.as_mut_ptr().cast(), std::ptr::null_mut())?;
        }
        Ok(Self(bytes))
    }

    pub(super) fn text(&self) -> String {
        from_c_string(&self.0)
    }

    /// An unsigned integer of 32 or 64 bits, or else zero.
    pub(super) fn number(&self) -> u64 {
        let narrow = || bytemuck::try_pod_read_unaligned::<u32>(&self.0).map_or(0, u64::from);
        bytemuck::try_pod_read_unaligned(&self.0).unwrap_or_else(|_| narrow())
    }

    pub(super) fn sizes(&self) -> impl Iterator<Item = usize> {
        self.0
            .chunks_exact(size_of::<usize>())
            .map(bytemuck::pod_read_unaligned)
    }
}

impl From<Answer> for crate::AttributeValue {
    fn from(answer: Answer) -> Self {
        Self(answer.0)
    }
}

/// A handle to an object that counts its references.
pub(super) trait Counted: Copy {
    /// # Safety
    /// The caller owns a reference, and gives it up.
    unsafe fn release(self, library: &Library) -> Result<()>;

    /// # Safety
    /// It is live.
    unsafe fn retain(self, library: &Library) -> Result<()>;
}

macro_rules! counted {
    ($($handle:ty => $retain:ident $release:ident),*) => {$(
        impl Counted for $handle {
            unsafe fn release(self, library: &Library) -> Result<()> {
                // SAFETY: the caller owns the reference.
                unsafe { call!(library.$release(self)) }
            }

            unsafe fn retain(self, library: &Library) -> Result<()> {
                // SAFETY: the caller vouches for the handle.
                unsafe { call!(library.$retain(self)) }
            }
        }
    )*};
}
counted!(
    cl_context => clRetainContext clReleaseContext,
    cl_command_queue => clRetainCommandQueue clReleaseCommandQueue,
    cl_mem => clRetainMemObject clReleaseMemObject,
    cl_program => clRetainProgram clReleaseProgram,
    cl_kernel => clRetainKernel clReleaseKernel,
    cl_event => clRetainEvent clReleaseEvent,
    cl_sampler => clRetainSampler clReleaseSampler
);

/// One reference to an object, given up on drop.
#[derive(Debug)]
pub(super) struct Owned<H: Counted> {
    pub library: Arc<Library>,
    raw: Raw<H>,
}

impl<H: Counted> Owned<H> {
    /// # Safety
    /// `raw` came from `library`, with a reference that nothing else will release.
    pub(super) unsafe fn new(library: &Arc<Library>, raw: H) -> Self {
        Self {
            library: library.clone(),
            raw: Raw(raw),
        }
    }

    /// A new reference.
    ///
    /// # Safety
    /// `raw` is live, and came from `library`.
    pub(super) unsafe fn retain(library: &Arc<Library>, raw: H) -> Result<Self> {
        // SAFETY: the caller vouches for the handle, and the new reference is this object's.
        unsafe { raw.retain(library).map(|()| Self::new(library, raw)) }
    }

    pub(super) fn raw(&self) -> H {
        self.raw.0
    }
}

impl<H: Counted> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: the reference is this object's.
        log_failure(unsafe { self.raw.0.release(&self.library) });
    }
}
