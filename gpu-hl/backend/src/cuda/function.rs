//! What every kernel has, whether it was printed or is native: its module, its attributes and its
//! launch.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use cuda_sys::driver::{
    CUdevice_attribute, CUfunction, CUfunction_attribute as Attribute, CUmodule, CUstream, Driver,
};

use super::context::Context;
use super::library::{attribute, call};
use crate::Result;
use crate::helpers::{Raw, c_string};
use crate::{CacheSetting, KernelAttributes, Launch, Location, Residency};

/// A loaded cubin.
#[derive(Debug)]
pub(super) struct Module {
    pub context: Arc<Context>,
    pub raw: Raw<CUmodule>,
    pub owned: bool,
}

impl Module {
    /// # Safety
    /// `cubin` is whole.
    pub(super) unsafe fn load(context: &Arc<Context>, cubin: &[u8]) -> Result<Arc<Self>> {
        let cu = context.current()?;
        let mut module = null_mut();
        // SAFETY: the caller vouches for the image, and the other pointer is to a live handle.
        unsafe { call!(cu.cuModuleLoadData(&mut module, cubin.as_ptr().cast())) }?;
        Ok(Arc::new(Self {
            context: context.clone(),
            raw: Raw(module),
            owned: true,
        }))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: the module is this object's, and none of its kernels is in flight.
            self.context
                .release(|cu| unsafe { call!(cu.cuModuleUnload(self.raw.0)) });
        }
    }
}

#[derive(Debug)]
pub(super) struct Function {
    module: Arc<Module>,
    pub raw: Raw<CUfunction>,
    pub max_group_size: u32,
    /// The dynamic shared memory that every launch needs, beside what it asks for.
    pub own_shared_bytes: u32,
}

impl Function {
    pub(super) fn new(module: Arc<Module>, symbol: &str, own_shared_bytes: u32) -> Result<Self> {
        let cu = module.context.current()?;
        let symbol = c_string(symbol)?;
        let mut raw = null_mut();
        // SAFETY: the module is live, the name ends in NUL, and the other pointer is to a live
        // handle.
        unsafe { call!(cu.cuModuleGetFunction(&mut raw, module.raw.0, symbol.as_ptr())) }?;
        let mut function = Self {
            module,
            raw: Raw(raw),
            max_group_size: 0,
            own_shared_bytes,
        };
        if own_shared_bytes > 0 {
            function.allow_shared(own_shared_bytes)?;
        }
        function.max_group_size =
            function.get(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        Ok(function)
    }

    /// Lets launches have up to `bytes` of dynamic shared memory. Without this, a group has 48 KiB
    /// in all.
    pub(super) fn allow_shared(&self, bytes: u32) -> Result<()> {
        self.set(
            Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            bytes as c_int,
        )
    }

    fn get(&self, which: Attribute) -> Result<u32> {
        let cu = self.module.context.current()?;
        let mut value = 0;
        // SAFETY: the function is live, and the pointer is to a live integer.
        unsafe { call!(cu.cuFuncGetAttribute(&mut value, which, self.raw.0)) }?;
        Ok(value.max(0) as u32)
    }

    fn set(&self, which: Attribute, value: c_int) -> Result<()> {
        let cu = self.module.context.current()?;
        // SAFETY: the function is live.
        unsafe { call!(cu.cuFuncSetAttribute(self.raw.0, which, value)) }
    }

    pub(super) fn describe(&self, attributes: &mut KernelAttributes) -> Result<()> {
        attributes.shared_bytes =
            self.get(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? + self.own_shared_bytes;
        attributes.private_bytes = self
            .get(Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?
            .into();
        attributes.registers = Some(self.get(Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)?);
        attributes.constant_bytes = Some(self.get(Attribute::CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)?);
        Ok(())
    }

    pub(super) fn residency(&self, lanes: u32, shared_bytes: u32) -> Result<Residency> {
        let context = &self.module.context;
        let shared = (self.own_shared_bytes + shared_bytes) as usize;
        let mut groups = 0;
        let cu = context.current()?;
        let device = context.processor(Location::Device);
        // SAFETY: the function is live, and the pointer is to a live integer.
        unsafe {
            call!(cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut groups,
                self.raw.0,
                lanes as c_int,
                shared
            ))
        }?;
        let max_lanes = attribute(
            cu,
            device,
            CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
        )?;
        Ok(Residency {
            groups: groups.max(0) as u32,
            max_lanes,
        })
    }

    pub(super) fn set_cache(&self, setting: CacheSetting) -> Result<()> {
        let config = match setting {
            CacheSetting::Carveout(percent) => {
                let carveout = Attribute::CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
                return self.set(carveout, percent.map_or(-1, c_int::from));
            }
            CacheSetting::Cache(preference) => super::controls::cache_config(preference),
        };
        let cu = self.module.context.current()?;
        // SAFETY: the function is live.
        unsafe { call!(cu.cuFuncSetCacheConfig(self.raw.0, config)) }
    }

    /// # Safety
    /// `stream` is live and of the current context, `params` points at a value for each parameter,
    /// and the rest is as for [`Queue::launch`](crate::Queue::launch).
    #[inline(always)]
    pub(super) unsafe fn launch(
        &self,
        cu: &Driver,
        stream: CUstream,
        launch: &Launch<'_>,
        params: &mut [*mut c_void],
    ) -> Result<()> {
        let [x, y, z] = launch.grid;
        let [width, height, depth] = launch.group;
        let extras = launch.extras;
        let raw = self.raw.0;
        let shared = self.own_shared_bytes + extras.shared_bytes;
        let params = params.as_mut_ptr();
        // SAFETY: the caller vouches for all of it, and the values are copied before the call
        // returns.
        unsafe {
            match extras.cooperative {
                true => call!(cu.cuLaunchCooperativeKernel(
                    raw, x, y, z, width, height, depth, shared, stream, params
                )),
                false => {
                    call!(cu.cuLaunchKernel(
                        raw,
                        x,
                        y,
                        z,
                        width,
                        height,
                        depth,
                        shared,
                        stream,
                        params,
                        null_mut()
                    ))
                }
            }
        }
    }
}
