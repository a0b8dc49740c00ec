//! Finds the devices, without making a context on any.

use std::ffi::c_int;
use std::sync::{Arc, OnceLock};

use cuda_sys::LoadError;
use cuda_sys::driver::{CUdevice, CUdevice_attribute as Attribute, Driver};
use cuda_sys::nvrtc::Nvrtc;

use super::compiler::{Accept, Compiler};
use super::context::Context;
use super::device::Device;
use super::library::{attribute, call};
use super::properties::describe;
use crate::Result;
use crate::error::unavailable;
use crate::ir::Target;
use crate::{DeviceInfo, Version};

/// Finds an NVRTC for a driver's version, which is also accepted.
pub(super) type LoadNvrtc = fn(c_int, Accept<'_>) -> Result<Nvrtc, LoadError>;

/// Printed kernels rely on the memory model, and the independent scheduling of lanes, that came
/// with 7.0.
const MIN_CAPABILITY: u32 = 70;

/// Every CUDA device, of which there is at least one, or why there is none.
pub(crate) fn adapters() -> Result<Vec<Arc<dyn crate::Adapter>>> {
    static ADAPTERS: OnceLock<Result<Vec<Arc<dyn crate::Adapter>>>> = OnceLock::new();
    ADAPTERS
        .get_or_init(|| {
            enumerate(Driver::load(), |version, accept| {
                Nvrtc::load_if(version, accept)
            })
        })
        .clone()
}

/// The devices of `driver`. It is public so that a test can pass a mock.
pub fn enumerate(
    driver: Result<Driver, LoadError>,
    load_nvrtc: LoadNvrtc,
) -> Result<Vec<Arc<dyn crate::Adapter>>> {
    let cu = &driver.map_err(|error| unavailable("CUDA", error))?;
    match list(cu, load_nvrtc) {
        Ok(adapters) if adapters.is_empty() => Err(unavailable(
            "CUDA",
            format!("{} found no device", cu.origin()),
        )),
        Ok(adapters) => Ok(adapters),
        Err(error) => Err(unavailable(
            "CUDA",
            format!("{} was loaded, but {error}", cu.origin()),
        )),
    }
}

fn list(cu: &Driver, load_nvrtc: LoadNvrtc) -> Result<Vec<Arc<dyn crate::Adapter>>> {
    let mut version = 0;
    let mut count = 0;
    // SAFETY: the pointers are to live integers.
    unsafe {
        call!(cu.cuInit(0))?;
        call!(cu.cuDriverGetVersion(&mut version))?;
        call!(cu.cuDeviceGetCount(&mut count))?;
    }
    (0..count)
        .map(|ordinal| Ok(Arc::new(Adapter::new(cu, version, ordinal, load_nvrtc)?) as _))
        .collect()
}

#[derive(Debug)]
struct Adapter {
    cu: Driver,
    driver_version: c_int,
    device: CUdevice,
    load_nvrtc: LoadNvrtc,
    info: DeviceInfo,
}

impl Adapter {
    fn new(
        cu: &Driver,
        driver_version: c_int,
        ordinal: c_int,
        load_nvrtc: LoadNvrtc,
    ) -> Result<Self> {
        let mut device = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { call!(cu.cuDeviceGet(&mut device, ordinal)) }?;
        let info = describe(cu, driver_version, ordinal, device)?;
        Ok(Self {
            cu: cu.clone(),
            driver_version,
            device,
            load_nvrtc,
            info,
        })
    }

    fn attribute(&self, which: Attribute) -> Result<u32> {
        attribute(&self.cu, self.device, which)
    }

    fn compiler(&self) -> Result<Compiler> {
        let refuse = |reason: String| {
            unavailable(
                format!("{} ({})", self.info.selector, self.info.name),
                reason,
            )
        };
        let Version { major, minor } = self.info.compute_capability.unwrap_or_default();
        let capability = major * 10 + minor;
        if capability < MIN_CAPABILITY {
            return Err(refuse(format!(
                "its compute capability is {major}.{minor}, below 7.0; use it through OpenCL"
            )));
        }
        Compiler::find(
            |accept| (self.load_nvrtc)(self.driver_version, accept),
            capability,
        )
        .map_err(|error| refuse(error.to_string()))
    }
}

impl crate::Adapter for Adapter {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn is_named_by(&self, context: crate::Handle) -> bool {
        matches!(context, crate::Handle::CudaContext(_, device) if device == self.device)
    }

    fn open(&self) -> Result<Box<dyn crate::Device>> {
        let compiler = self.compiler()?;
        let Version { major, minor } = self.info.compute_capability.unwrap_or_default();
        // The other limits are the same for every compute capability.
        let max_shared_bytes =
            self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let context = Arc::new(Context::retain(&self.cu, self.device, &self.info.name)?);
        let cu = context.current()?;
        let mut least = 0;
        let mut greatest = 0;
        // SAFETY: the pointers are to live integers.
        unsafe { call!(cu.cuCtxGetStreamPriorityRange(&mut least, &mut greatest)) }?;
        let mut target = Target::cuda(major, minor);
        target.max_shared_bytes = max_shared_bytes;
        Ok(Box::new(Device {
            context,
            compiler,
            target,
            concurrent_managed_access: self
                .attribute(Attribute::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)?
                != 0,
            cooperative_launch: self
                .attribute(Attribute::CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)?
                != 0,
            is_integrated: self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0,
            // The driver counts down from 0, the default.
            max_priority: greatest.unsigned_abs(),
        }))
    }
}
