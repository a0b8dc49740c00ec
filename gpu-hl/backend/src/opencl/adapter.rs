//! Finds the devices of every platform.

use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use opencl_sys::*;

use super::context::Context;
use super::device::Device;
use super::library::{Library, Owned, call, query};
use super::properties::Properties;
use crate::Result;
use crate::error::unavailable;
use crate::helpers::Raw;
use crate::{DeviceInfo, Handle};

/// Every OpenCL device, of which there is at least one, or why there is none.
pub(crate) fn adapters() -> Result<Vec<Arc<dyn crate::Adapter>>> {
    // PoCL tells threads that race to the first `clGetDeviceIDs` that it has no device.
    static ADAPTERS: OnceLock<Result<Vec<Arc<dyn crate::Adapter>>>> = OnceLock::new();
    ADAPTERS.get_or_init(|| enumerate(OpenCl::load())).clone()
}

pub(super) fn enumerate(table: Result<OpenCl, LoadError>) -> Result<Vec<Arc<dyn crate::Adapter>>> {
    let library = &Library {
        cl: table.map_err(|error| unavailable("OpenCL", error))?,
        one_at_a_time: false,
    };
    let absent = |reason: String| {
        unavailable(
            "OpenCL",
            format!("{} was loaded, but {reason}", library.cl.origin()),
        )
    };
    // SAFETY: `list` gives as much room as it says.
    let platforms =
        list(|room, to, count| unsafe { call!(library.clGetPlatformIDs(room, to, count)) });
    let mut adapters = Vec::new();
    let mut reasons = String::new();
    for platform in platforms.map_err(|error| absent(error.to_string()))? {
        // SAFETY: the platform came from this library.
        let name = unsafe { query!(library.clGetPlatformInfo(platform, CL_PLATFORM_NAME)) };
        let name = name.map_or_else(|_| "a platform with no name".into(), |name| name.text());
        // One broken driver must not hide the others' devices.
        // SAFETY: as above.
        if let Err(error) = unsafe { add_devices(&library.cl, platform, &name, &mut adapters) } {
            tracing::debug!(platform = name, %error, "passing over an OpenCL platform");
            reasons += &format!("\n  {name}: {error}");
        }
    }
    if adapters.is_empty() {
        Err(absent(format!("no platform has a device{reasons}")))
    } else {
        Ok(adapters)
    }
}

/// # Safety
/// `platform` came from `cl`.
unsafe fn add_devices(
    cl: &OpenCl,
    platform: cl_platform_id,
    name: &str,
    adapters: &mut Vec<Arc<dyn crate::Adapter>>,
) -> Result<()> {
    // It claims to be every kind of device at once.
    let simulated = name.contains("Oclgrind");
    let library = Arc::new(Library {
        cl: cl.clone(),
        one_at_a_time: simulated,
    });
    // SAFETY: the caller vouches for the platform, `list` gives as much room as it says, and the
    // devices come from it.
    unsafe {
        for device in list(|room, to, count| {
            call!(library.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, to, count))
        })? {
            let properties = Properties::of(&library, device, adapters.len(), simulated)?;
            let library = library.clone();
            let platform = Raw(platform);
            let device = Raw(device);
            adapters.push(Arc::new(Adapter {
                library,
                platform,
                device,
                properties,
            }));
        }
    }
    Ok(())
}

/// Calls `get` for the number of handles, then with room for them.
fn list<T>(get: impl Fn(cl_uint, *mut *mut T, *mut cl_uint) -> Result<()>) -> Result<Vec<*mut T>> {
    let mut count = 0;
    get(0, null_mut(), &mut count)?;
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        get(count, handles.as_mut_ptr(), null_mut())?;
    }
    Ok(handles)
}

#[derive(Debug)]
struct Adapter {
    library: Arc<Library>,
    platform: Raw<cl_platform_id>,
    device: Raw<cl_device_id>,
    properties: Properties,
}

impl Adapter {
    fn check(&self) -> Result<()> {
        let Properties { info, obstacle, .. } = &self.properties;
        obstacle.as_ref().map_or(Ok(()), |why| {
            Err(unavailable(
                format!("{} ({})", info.selector, info.name),
                why,
            ))
        })
    }
}

impl crate::Adapter for Adapter {
    fn info(&self) -> &DeviceInfo {
        &self.properties.info
    }

    fn is_named_by(&self, context: Handle) -> bool {
        matches!(context, Handle::OpenClContext(_, device) if device == self.device.0.cast())
    }

    unsafe fn open_in(&self, context: Handle) -> Result<Option<Box<dyn crate::Device>>> {
        let Handle::OpenClContext(raw, _) = context else {
            return Ok(None);
        };
        self.check()?;
        // SAFETY: the caller vouches for the context, and the device came from the library.
        let context = unsafe {
            Context::around(
                Owned::retain(&self.library, raw.cast())?,
                self.device.0,
                self.properties.clone(),
            )
        }?;
        Ok(Some(Box::new(Device {
            context: Arc::new(context),
        })))
    }

    fn open(&self) -> Result<Box<dyn crate::Device>> {
        self.check()?;
        // SAFETY: the platform and its device came from the library.
        let context = unsafe {
            Context::new(
                &self.library,
                self.platform.0,
                self.device.0,
                self.properties.clone(),
            )
        }?;
        Ok(Box::new(Device {
            context: Arc::new(context),
        }))
    }
}
