//! The attributes of a device, and the settings of its context.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use cuda_sys::driver::{CUctx_flags, CUdevice_attribute, CUfunc_cache, CUlimit, CUresult};

use super::device::Device;
use super::library::{call, unless};
use crate::Result;
use crate::{Attribute, AttributeValue, CachePreference, Controls, Limit, WaitPolicy};

const PREFERENCES: [(CachePreference, CUfunc_cache); 4] = [
    (
        CachePreference::None,
        CUfunc_cache::CU_FUNC_CACHE_PREFER_NONE,
    ),
    (
        CachePreference::Shared,
        CUfunc_cache::CU_FUNC_CACHE_PREFER_SHARED,
    ),
    (
        CachePreference::Cache,
        CUfunc_cache::CU_FUNC_CACHE_PREFER_L1,
    ),
    (
        CachePreference::Equal,
        CUfunc_cache::CU_FUNC_CACHE_PREFER_EQUAL,
    ),
];

const POLICIES: [(WaitPolicy, CUctx_flags); 4] = [
    (WaitPolicy::Auto, CUctx_flags::CU_CTX_SCHED_AUTO),
    (WaitPolicy::Spin, CUctx_flags::CU_CTX_SCHED_SPIN),
    (WaitPolicy::Yield, CUctx_flags::CU_CTX_SCHED_YIELD),
    (WaitPolicy::Block, CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC),
];

fn to_driver<T: PartialEq, Raw: Copy + Default>(table: &[(T, Raw)], value: T) -> Raw {
    table
        .iter()
        .find(|(ours, _)| *ours == value)
        .map(|&(_, raw)| raw)
        .unwrap_or_default()
}

fn from_driver<T: Copy + Default, Raw: PartialEq>(table: &[(T, Raw)], raw: Raw) -> T {
    table
        .iter()
        .find(|(_, theirs)| *theirs == raw)
        .map(|&(ours, _)| ours)
        .unwrap_or_default()
}

pub(super) fn cache_config(preference: CachePreference) -> CUfunc_cache {
    to_driver(&PREFERENCES, preference)
}

fn raw_limit(limit: Limit) -> CUlimit {
    match limit {
        Limit::StackBytes => CUlimit::CU_LIMIT_STACK_SIZE,
        Limit::PrintfBytes => CUlimit::CU_LIMIT_PRINTF_FIFO_SIZE,
        Limit::HeapBytes => CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE,
        Limit::SyncDepth => CUlimit::CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH,
        Limit::PendingLaunches => CUlimit::CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT,
        Limit::CacheFetchBytes => CUlimit::CU_LIMIT_MAX_L2_FETCH_GRANULARITY,
        Limit::PersistingCacheBytes => CUlimit::CU_LIMIT_PERSISTING_L2_CACHE_SIZE,
    }
}

impl Device {
    fn flags(&self) -> Result<u32> {
        let cu = self.context.current()?;
        let mut flags = 0;
        let mut active = 0;
        // SAFETY: the pointers are to live integers.
        unsafe {
            call!(cu.cuDevicePrimaryCtxGetState(self.context.device, &mut flags, &mut active))
        }?;
        Ok(flags)
    }
}

impl Controls for Device {
    fn compiler_version(&self) -> String {
        self.compiler.to_string()
    }

    fn free_memory(&self) -> Result<u64> {
        let cu = self.context.current()?;
        let mut free = 0;
        let mut total = 0;
        // SAFETY: the pointers are to live integers.
        unsafe { call!(cu.cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(free as u64)
    }

    fn attribute(&self, attribute: Attribute) -> Result<Option<AttributeValue>> {
        let Attribute::Cuda(number) = attribute else {
            return Ok(None);
        };
        let (cu, mut value): (_, c_int) = (self.context.current()?, 0);
        // SAFETY: the pointer is to a live integer, which is what every attribute is. The driver
        // checks the number.
        let asked = unsafe {
            call!(cu.cuDeviceGetAttribute(
                &mut value,
                CUdevice_attribute(number),
                self.context.device
            ))
        };
        Ok(unless(CUresult::CUDA_ERROR_INVALID_VALUE, asked)?
            .map(|()| AttributeValue(value.to_ne_bytes().into())))
    }

    fn limit(&self, limit: Limit) -> Result<Option<usize>> {
        let cu = self.context.current()?;
        let mut value = 0;
        // SAFETY: the pointer is to a live integer.
        let asked = unsafe { call!(cu.cuCtxGetLimit(&mut value, raw_limit(limit))) };
        Ok(unless(CUresult::CUDA_ERROR_UNSUPPORTED_LIMIT, asked)?.map(|()| value))
    }

    fn set_limit(&self, limit: Limit, value: usize) -> Result<()> {
        let cu = self.context.current()?;
        // SAFETY: the driver checks the value, waits for kernels where it must, and gives each the
        // stack that it needs.
        unsafe { call!(cu.cuCtxSetLimit(raw_limit(limit), value)) }
    }

    fn cache_preference(&self) -> Result<CachePreference> {
        let cu = self.context.current()?;
        let mut config = CUfunc_cache::default();
        // SAFETY: the pointer is to a live value.
        unsafe { call!(cu.cuCtxGetCacheConfig(&mut config)) }?;
        Ok(from_driver(&PREFERENCES, config))
    }

    fn set_cache_preference(&self, preference: CachePreference) -> Result<()> {
        let cu = self.context.current()?;
        // SAFETY: it takes no pointer, and is only a hint.
        unsafe { call!(cu.cuCtxSetCacheConfig(cache_config(preference))) }
    }

    fn wait_policy(&self) -> Result<WaitPolicy> {
        Ok(from_driver(
            &POLICIES,
            CUctx_flags(self.flags()? & CUctx_flags::CU_CTX_SCHED_MASK.0),
        ))
    }

    fn set_wait_policy(&self, policy: WaitPolicy) -> Result<()> {
        // Mapping host memory is always on, and its flag is not one that a primary context takes.
        let others =
            self.flags()? & !(CUctx_flags::CU_CTX_SCHED_MASK.0 | CUctx_flags::CU_CTX_MAP_HOST.0);
        let cu = self.context.current()?;
        let flags = others | to_driver(&POLICIES, policy).0;
        // SAFETY: it takes no pointer, and this version of the call is for active contexts too.
        unsafe { call!(cu.cuDevicePrimaryCtxSetFlags_v2(self.context.device, flags)) }?;
        self.context
            .sleeps
            .store(policy == WaitPolicy::Block, Relaxed);
        Ok(())
    }
}
