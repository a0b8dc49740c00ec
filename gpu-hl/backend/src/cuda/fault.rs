//! Fault records. A kernel writes its report straight to host memory, so a launch without a fault
//! costs no copy.

use std::mem::offset_of;
use std::sync::Arc;

use cuda_sys::driver::{CUdeviceptr, CUstream, Driver};

use super::context::Context;
use super::library::call;
use super::memory::Memory;
use crate::Result;
use crate::codegen::{NO_REPORTS, Report, Reports, Tag};
use crate::helpers::LazyClear;
use crate::{FaultReport, MemoryKind};

/// The word that lanes compete for, which starts as zero, and then the address of the report that
/// it stands for.
type Claim = [u64; 2];

type Claims = [Claim; Tag::REPORTS as usize];

#[derive(Debug)]
pub(super) struct FaultRecord {
    /// The [`Claims`], in device memory.
    claims: Memory,
    /// A [`HostSide`], in mapped memory.
    host_side: Memory,
    lazy_clear: LazyClear,
}

#[repr(C)]
struct HostSide {
    reports: Reports,
    /// What the device's claims are reset to.
    empty_claims: Claims,
}

impl FaultRecord {
    pub(super) const CLAIM_BYTES: usize = size_of::<Claim>();

    pub(super) fn new(context: &Arc<Context>) -> Result<Self> {
        let host_side = Memory::new(context, MemoryKind::Mapped, size_of::<HostSide>())?;
        let empty_claims = std::array::from_fn(|report| {
            [0, host_side.address + (report * size_of::<Report>()) as u64]
        });
        // SAFETY: the memory is new, aligned and of that size.
        unsafe {
            host_side.host.0.cast::<HostSide>().write(HostSide {
                reports: NO_REPORTS,
                empty_claims,
            })
        };
        let claims = Memory::new(context, MemoryKind::Device, size_of::<Claims>())?;
        Ok(Self {
            claims,
            host_side,
            lazy_clear: LazyClear::default(),
        })
    }

    /// What a kernel that is next in `stream` takes as its record.
    ///
    /// # Safety
    /// `stream` is live and of the current context, and this record outlives its commands.
    #[inline]
    pub(super) unsafe fn prepare(&self, cu: &Driver, stream: CUstream) -> Result<CUdeviceptr> {
        self.lazy_clear.ensure(|| {
            let empty_claims = self.host_side.address + offset_of!(HostSide, empty_claims) as u64;
            // SAFETY: both sides hold all the claims, and the caller keeps them alive.
            unsafe {
                call!(cu.cuMemcpyAsync(
                    self.claims.address,
                    empty_claims,
                    size_of::<Claims>(),
                    stream
                ))
            }
        })?;
        Ok(self.claims.address)
    }
}

impl crate::FaultRecord for FaultRecord {
    fn take(&self, used: usize) -> Vec<FaultReport> {
        // SAFETY: the reports come first and were initialised, and the kernels that could write
        // them have ended.
        unsafe { self.lazy_clear.take(self.host_side.host.0.cast(), used) }
    }
}
