//! An open device, which makes all other objects.

use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use cal_sys::*;

use super::adapter::Properties;
use super::fault::FaultRecord;
use super::library::{Library, call};
use super::memory::{Heap, Memory, Resource};
use super::program::{Kernel, Program};
use super::queue::Queue;
use crate::codegen::il;
use crate::helpers::Raw;
use crate::ir::{Lowered, Target};
use crate::sync::lock;
use crate::{Attribute, AttributeValue, Controls, Feature, MemoryKind, WaitPolicy};
use crate::{Error, Result};

/// What a device shares with its queues.
#[derive(Debug)]
pub(super) struct Gpu {
    pub library: &'static Library,
    pub handle: CALdevice,
    pub properties: Properties,
    pub target: Target,
    pub wait_policy: Mutex<WaitPolicy>,
    /// The shader that copies and fills, once it has been needed.
    pub transfer: Mutex<Option<Arc<Program>>>,
}

impl Gpu {
    pub(super) fn new(
        library: &'static Library,
        handle: CALdevice,
        properties: Properties,
    ) -> Self {
        let attributes = properties.attributes;
        let target = il::target(
            attributes.wavefrontSize,
            attributes.doublePrecision == CALboolean::CAL_TRUE,
        );
        Self {
            library,
            handle,
            properties,
            target,
            wait_policy: Mutex::default(),
            transfer: Mutex::default(),
        }
    }

    pub(super) fn unsupported(&self, what: String) -> Error {
        Error::unsupported(self.properties.info.name.clone(), what)
    }
}

#[derive(Debug)]
pub(super) struct Device(pub Arc<Gpu>);

impl crate::Device for Device {
    fn target(&self) -> &Target {
        &self.0.target
    }

    fn supports(&self, feature: Feature) -> bool {
        matches!(
            feature,
            Feature::IlPrograms | Feature::FreeMemory | Feature::WaitPolicy
        )
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Box<dyn crate::Memory>> {
        let heap = if kind == MemoryKind::Device {
            Heap::Local
        } else {
            Heap::Pinned
        };
        Ok(Box::new(Memory::Resource(Resource::linear(
            &self.0, heap, bytes,
        )?)))
    }

    unsafe fn register(&self, start: NonNull<u8>, _: usize) -> Result<Box<dyn crate::Memory>> {
        Ok(Box::new(Memory::Host(Raw(start.as_ptr()))))
    }

    fn images(&self) -> Option<&dyn crate::Images> {
        self.0
            .library
            .extensions
            .has("calCtxSetSamplerParams")
            .then_some(self)
    }

    fn queue(&self, _: u32) -> Result<Box<dyn crate::Queue>> {
        Ok(Box::new(Queue::new(&self.0)?))
    }

    fn compile(&self, kernel: &Lowered) -> Result<Box<dyn crate::Program>> {
        Ok(Box::new(Kernel::compile(&self.0, kernel)?))
    }

    fn toolchain(&self) -> Option<&dyn crate::native::Toolchain> {
        Some(self)
    }

    fn interop(&self) -> Option<&dyn crate::Interop> {
        Some(self)
    }

    fn fault_record(&self) -> Result<Box<dyn crate::FaultRecord>> {
        Ok(Box::new(FaultRecord::new(&self.0)?))
    }
}

impl Controls for Device {
    fn compiler_version(&self) -> String {
        self.0.properties.compiler_version.clone()
    }

    fn free_memory(&self) -> Result<u64> {
        let library = self.0.library;
        let mut status = CALdevicestatus {
            struct_size: size_of::<CALdevicestatus>() as u32,
            ..Default::default()
        };
        // SAFETY: the struct is live, and has its size.
        unsafe {
            call!(
                library
                    .runtime
                    .calDeviceGetStatus(&mut status, self.0.handle)
            )
        }?;
        Ok(u64::from(status.availLocalRAM) << 20)
    }

    fn attribute(&self, attribute: Attribute) -> Result<Option<AttributeValue>> {
        let Attribute::Cal(field) = attribute else {
            return Ok(None);
        };
        // SAFETY: every field has 32 bits, so there is no padding.
        let fields: [u32; size_of::<CALdeviceattribs>() / 4] =
            unsafe { std::mem::transmute(self.0.properties.attributes) };
        Ok(fields
            .get(field as usize)
            .map(|value| AttributeValue(value.to_ne_bytes().into())))
    }

    fn wait_policy(&self) -> Result<WaitPolicy> {
        Ok(*lock(&self.0.wait_policy))
    }

    fn set_wait_policy(&self, policy: WaitPolicy) -> Result<()> {
        *lock(&self.0.wait_policy) = policy;
        Ok(())
    }
}
