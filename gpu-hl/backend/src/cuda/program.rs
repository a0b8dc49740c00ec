//! A loaded kernel.

use std::sync::Arc;

use super::context::Context;
use super::function::{Function, Module};
use crate::Result;
use crate::codegen::{PrintedKernel, Slot};
use crate::{CacheSetting, KernelAttributes, Residency};

#[derive(Debug)]
pub(super) struct Program {
    pub function: Function,
    pub slots: Vec<Slot>,
}

impl Program {
    /// # Safety
    /// `cubin` is whole, and was compiled from `source`.
    pub(super) unsafe fn load(
        context: &Arc<Context>,
        cubin: &[u8],
        source: PrintedKernel,
    ) -> Result<Self> {
        let PrintedKernel {
            entry,
            slots,
            dynamic_shared_bytes,
            max_dynamic_shared_bytes,
            ..
        } = source;
        // SAFETY: the caller vouches for the image.
        let module = unsafe { Module::load(context, cubin) }?;
        let function = Function::new(module, &entry, dynamic_shared_bytes)?;
        if max_dynamic_shared_bytes > dynamic_shared_bytes {
            function.allow_shared(max_dynamic_shared_bytes)?;
        }
        Ok(Self { function, slots })
    }
}

impl crate::Program for Program {
    fn max_group_size(&self) -> u32 {
        self.function.max_group_size
    }

    fn describe(&self, attributes: &mut KernelAttributes) -> Result<()> {
        self.function.describe(attributes)
    }

    fn residency(&self, lanes: u32, shared_bytes: u32) -> Result<Residency> {
        self.function.residency(lanes, shared_bytes)
    }

    fn set_cache(&self, setting: CacheSetting) -> Result<()> {
        self.function.set_cache(setting)
    }
}
