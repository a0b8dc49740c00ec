//! The peers' way to a CUDA device: cudarc, and the bare driver beneath it.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, result, sys};
use gpu_hl::Backend;

use crate::rows::{Setup, Skip};
use crate::timing::Work;

pub(crate) struct CudaPeer {
    pub stream: Arc<CudaStream>,
}

/// A kernel that is never unloaded, on the peer's stream.
pub(crate) struct Kernel<'a> {
    function: sys::CUfunction,
    stream: &'a CudaStream,
}

impl CudaPeer {
    /// A stream of its own on the card that the row runs on.
    pub(crate) fn new(setup: &Setup) -> Result<Self> {
        if setup.stream.device().info().backend != Backend::Cuda {
            bail!(Skip("its peer needs CUDA"));
        }
        Self::on_card_of(setup)
    }

    /// The same, also if the row reaches the card by another driver.
    pub(crate) fn on_card_of(setup: &Setup) -> Result<Self> {
        let Some(device) = setup.card_through_cuda() else {
            bail!(Skip("its peer needs CUDA"))
        };
        let info = device.info();
        let ordinal = info
            .selector
            .rsplit(':')
            .next()
            .context("a selector ends in a number")?
            .parse()?;
        Ok(Self {
            stream: CudaContext::new(ordinal)?.new_stream()?,
        })
    }

    pub(crate) fn work<'a>(&'a self, start: impl FnMut() -> Result<()> + 'a) -> Work<'a> {
        Work::new(start, || Ok(self.stream.synchronize()?))
    }

    pub(crate) fn address<T>(&self, buffer: &CudaSlice<T>) -> u64 {
        buffer.device_ptr(&self.stream).0
    }

    pub(crate) fn compile(&self, source: &str, name: &str) -> Result<Kernel<'_>> {
        self.compile_with(source, name, &[])
    }

    /// `options` are NVRTC's.
    pub(crate) fn compile_with(
        &self,
        source: &str,
        name: &str,
        options: &[&str],
    ) -> Result<Kernel<'_>> {
        let options = options.iter().map(ToString::to_string).collect();
        let options = cudarc::nvrtc::CompileOptions {
            options,
            ..Default::default()
        };
        let ptx = CString::new(cudarc::nvrtc::compile_ptx_with_opts(source, options)?.to_src())?;
        self.stream.context().bind_to_thread()?;
        // SAFETY: the text is PTX that ends in NUL, and the module stays loaded.
        let function = unsafe {
            result::module::get_function(
                result::module::load_data(ptx.as_ptr().cast())?,
                CString::new(name)?,
            )
        }?;
        Ok(Kernel {
            function,
            stream: &self.stream,
        })
    }
}

/// One of the `params` of a launch.
pub(crate) fn pointer<T>(argument: &T) -> *mut c_void {
    std::ptr::from_ref(argument).cast_mut().cast()
}

impl Kernel<'_> {
    /// One call of `cuLaunchKernel`, and nothing else.
    ///
    /// # Safety
    /// `params` point to the kernel's arguments, which suit these sizes.
    #[inline]
    pub(crate) unsafe fn launch(
        &self,
        groups: u32,
        lanes: u32,
        params: &mut [*mut c_void],
    ) -> Result<()> {
        let function = self.function;
        let stream = self.stream.cu_stream();
        let params = params.as_mut_ptr();
        // SAFETY: the handles are live, and the caller vouches for the arguments.
        Ok(unsafe {
            sys::cuLaunchKernel(
                function,
                groups,
                1,
                1,
                lanes,
                1,
                1,
                0,
                stream,
                params,
                null_mut(),
            )
        }
        .result()?)
    }
}
