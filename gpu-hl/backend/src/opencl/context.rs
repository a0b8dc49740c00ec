//! A context of one device.

use std::ptr::null_mut;
use std::sync::Arc;

use opencl_sys::*;

use super::library::{Library, Owned, create};
use super::properties::Properties;
use crate::Result;
use crate::helpers::Raw;

#[derive(Debug)]
pub(super) struct Context {
    /// For what OpenCL does only through a queue, but must not wait behind the user's commands.
    pub service: Owned<cl_command_queue>,
    pub handle: Owned<cl_context>,
    pub device: Raw<cl_device_id>,
    pub properties: Properties,
}

impl Context {
    /// # Safety
    /// `platform` came from `library`, and `device` is one of its own.
    pub(super) unsafe fn new(
        library: &Arc<Library>,
        platform: cl_platform_id,
        device: cl_device_id,
        properties: Properties,
    ) -> Result<Self> {
        let list = [
            CL_CONTEXT_PLATFORM as cl_context_properties,
            platform as cl_context_properties,
            0,
        ];
        // SAFETY: the caller vouches for the handles, the list ends in zero, and the new objects
        // have no other owner.
        unsafe {
            let raw =
                create!(library.clCreateContext(list.as_ptr(), 1, &device, None, null_mut()))?;
            Self::around(Owned::new(library, raw), device, properties)
        }
    }

    /// # Safety
    /// `device` is live.
    pub(super) unsafe fn around(
        handle: Owned<cl_context>,
        device: cl_device_id,
        properties: Properties,
    ) -> Result<Self> {
        let library = &handle.library;
        // SAFETY: the handles are live, the driver refuses a device of another context, and the
        // queue has no other owner.
        let service = unsafe {
            Owned::new(
                library,
                create!(library.clCreateCommandQueue(handle.raw(), device, 0))?,
            )
        };
        Ok(Self {
            service,
            handle,
            device: Raw(device),
            properties,
        })
    }

    pub(super) fn library(&self) -> &Arc<Library> {
        &self.handle.library
    }
}
