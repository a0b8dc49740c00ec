//! What an open device can be asked. OpenCL has nothing to set on one.

use opencl_sys::*;

use super::device::Device;
use super::library::query;
use super::vendors::Vendors;
use crate::error::unavailable;
use crate::{Attribute, AttributeValue, Controls};
use crate::{Error, Result};

impl Controls for Device {
    fn compiler_version(&self) -> String {
        self.context.properties.compiler_version.clone()
    }

    fn free_memory(&self) -> Result<u64> {
        let ask = |name| self.attribute(Attribute::OpenClDevice(name)).ok().flatten();
        let free = Vendors {
            extensions: &self.context.properties.info.extensions,
            ask: &ask,
        }
        .free_memory();
        free.ok_or_else(|| {
            unavailable("the amount of free memory", "the driver no longer tells it")
        })
    }

    fn attribute(&self, attribute: Attribute) -> Result<Option<AttributeValue>> {
        let library = self.context.library();
        let device = self.context.device.0;
        // SAFETY: the handles are live. The driver checks the name, and writes no more than the
        // room that it is told.
        let answer = unsafe {
            match attribute {
                Attribute::OpenClDevice(name) => query!(library.clGetDeviceInfo(device, name)),
                Attribute::OpenClPlatform(name) => {
                    let platform =
                        query!(library.clGetDeviceInfo(device, CL_DEVICE_PLATFORM))?.number();
                    query!(library.clGetPlatformInfo(platform as cl_platform_id, name))
                }
                _ => return Ok(None),
            }
        };
        match answer {
            Err(Error::Driver {
                code: CL_INVALID_VALUE,
                ..
            }) => Ok(None),
            answer => answer.map(|answer| Some(answer.into())),
        }
    }
}
