//! An open device, which makes all other objects.

use std::ptr::NonNull;
use std::sync::Arc;

use opencl_sys::{CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};

use super::context::Context;
use super::fault::FaultRecord;
use super::memory::{Memory, Pinned};
use super::program::Program;
use super::queue::Queue;
use crate::Result;
use crate::ir::{Lowered, Target};
use crate::{Feature, MemoryKind};

#[derive(Debug)]
pub(super) struct Device {
    pub context: Arc<Context>,
}

impl crate::Device for Device {
    fn target(&self) -> &Target {
        &self.context.properties.target
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::OpenClPrograms => true,
            Feature::NativeF16 => self.context.properties.info.has_extension("cl_khr_fp16"),
            Feature::FreeMemory => self.context.properties.tells_free_memory,
            _ => false,
        }
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Box<dyn crate::Memory>> {
        Ok(match kind {
            MemoryKind::Device => Box::new(Memory::new(&self.context, CL_MEM_READ_WRITE, bytes)?),
            MemoryKind::Mapped => {
                Box::new(Memory::new(&self.context, CL_MEM_ALLOC_HOST_PTR, bytes)?)
            }
            _ => Box::new(Pinned::new(&self.context, bytes)?),
        })
    }

    unsafe fn register(&self, start: NonNull<u8>, _: usize) -> Result<Box<dyn crate::Memory>> {
        Ok(Box::new(Pinned::borrow(start)))
    }

    fn images(&self) -> Option<&dyn crate::Images> {
        Some(self)
    }

    fn queue(&self, _: u32) -> Result<Box<dyn crate::Queue>> {
        Ok(Box::new(Queue::new(&self.context)?))
    }

    fn compile(&self, kernel: &Lowered) -> Result<Box<dyn crate::Program>> {
        Ok(Box::new(Program::build(&self.context, kernel)?))
    }

    fn toolchain(&self) -> Option<&dyn crate::native::Toolchain> {
        Some(self)
    }

    fn interop(&self) -> Option<&dyn crate::Interop> {
        Some(self)
    }

    fn fault_record(&self) -> Result<Box<dyn crate::FaultRecord>> {
        Ok(Box::new(FaultRecord::new(&self.context)?))
    }
}
