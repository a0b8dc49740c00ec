//! Transfers between ranks, through NCCL's non-blocking communicators: only those can be given up
//! while they connect.

mod blocking;

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::{Arc, OnceLock};

use cuda_sys::MissingSymbol;
use cuda_sys::nccl::{
    NCCL_CONFIG_INITIALIZER, Nccl, cudaStream_t, ncclComm_t, ncclConfig_t, ncclDataType_t,
    ncclRedOp_t, ncclResult_t, ncclUniqueId,
};

use super::context::Context;
use super::memory::address;
use super::queue::Queue;
use crate::error::unavailable;
use crate::helpers::{Raw, downcast, log_failure};
use crate::{Combine, Reduction, Region, RendezvousId, Transfer};
use crate::{DType, Error, Result};

/// Before 2.24, ranks of one process wrote straight into each other's buffers, each by its own
/// counts. Since then that needs buffers to be registered or captured in a graph, which these never
/// are.
const OLDEST: c_int = 22_400;

/// Calls a function of NCCL. Work that is still in progress is no failure.
macro_rules! call {
    ($nccl:ident.$function:ident($($argument:expr),*)) => {
        check($nccl, stringify!($function), $nccl.$function($($argument),*))
    };
}

fn check(
    nccl: &Nccl,
    call: &'static str,
    outcome: Result<ncclResult_t, MissingSymbol>,
) -> Result<()> {
    let status = outcome
        .map_err(|missing| unavailable(format_args!("`{call}` in {}", nccl.origin()), missing))?;
    if status == ncclResult_t::ncclSuccess || status == ncclResult_t::ncclInProgress {
        return Ok(());
    }
    // SAFETY: both give null or a C string in static memory, and the second does not look at its
    // argument. NCCL's threads may write a newer text there, so the bytes are copied before they
    // are taken for UTF-8.
    let texts = unsafe {
        let texts = [
            nccl.ncclGetErrorString(status),
            nccl.ncclGetLastError(null_mut()),
        ]
        .into_iter()
        .flatten();
        Vec::from_iter(
            texts
                .filter(|text| !text.is_null())
                .map(|text| CStr::from_ptr(text).to_bytes().to_vec()),
        )
    };
    let texts = Vec::from_iter(texts.iter().map(|bytes| String::from_utf8_lossy(bytes)));
    let texts = Vec::from_iter(
        texts
            .iter()
            .map(|text| text.trim())
            .filter(|text| !text.is_empty()),
    );
    Err(Error::driver(call, status.0 as i32, texts.join(": ")))
}

pub(super) struct Network {
    context: Arc<Context>,
    nccl: &'static Nccl,
}

impl Network {
    pub(super) fn load(context: &Arc<Context>) -> Result<Self> {
        static NCCL: OnceLock<Result<Nccl>> = OnceLock::new();
        blocking::refuse()?;
        let nccl = NCCL.get_or_init(|| {
            Nccl::load_at_least(OLDEST).map_err(|error| unavailable("NCCL", error))
        });
        Ok(Self {
            context: context.clone(),
            nccl: nccl.as_ref().map_err(Error::clone)?,
        })
    }
}

impl crate::Network for Network {
    fn rendezvous_id(&self) -> Result<RendezvousId> {
        let nccl = self.nccl;
        let mut id = ncclUniqueId::default();
        self.context.current()?;
        // SAFETY: the pointer is to a live id.
        unsafe { call!(nccl.ncclGetUniqueId(&mut id)) }?;
        Ok(bytemuck::cast(id.internal))
    }

    fn join(
        &self,
        point: &RendezvousId,
        rank: usize,
        size: usize,
    ) -> Result<Box<dyn crate::RankLink>> {
        let nccl = self.nccl;
        let id = ncclUniqueId {
            internal: bytemuck::cast(*point),
        };
        let mut link = Box::new(RankLink {
            context: self.context.clone(),
            nccl,
            raw: Raw(null_mut()),
        });
        let mut config = ncclConfig_t {
            blocking: 0,
            ..NCCL_CONFIG_INITIALIZER
        };
        // NCCL takes its device from the current context.
        self.context.current()?;
        // SAFETY: the pointers are to a live handle and configuration. An id is an address, which
        // NCCL checks.
        unsafe {
            call!(nccl.ncclCommInitRankConfig(
                &mut link.raw.0,
                size as c_int,
                id,
                rank as c_int,
                &mut config
            ))
        }?;
        Ok(link)
    }
}

#[derive(Debug)]
struct RankLink {
    context: Arc<Context>,
    nccl: &'static Nccl,
    /// Null if it was never made, or has been closed.
    raw: Raw<ncclComm_t>,
}

impl RankLink {
    /// # Safety
    /// As for [`crate::RankLink::start`], within a group, and with the live stream's context
    /// current.
    unsafe fn add(&self, transfer: Transfer<'_>, stream: cudaStream_t) -> Result<()> {
        const BYTE: ncclDataType_t = ncclDataType_t::ncclUint8;
        let at = |region: Region<'_>| {
            address(region).map(|start| without_provenance_mut::<c_void>(start as usize))
        };
        let nccl = self.nccl;
        let comm = self.raw.0;
        // SAFETY: each count is that of the regions' bytes, and the caller vouches for the regions
        // and the ranks.
        unsafe {
            match transfer {
                Transfer::AllReduce(items, combine) => {
                    let (count, ty, op) = arithmetic(items, combine)?;
                    call!(nccl.ncclAllReduce(at(items)?, at(items)?, count, ty, op, comm, stream))
                }
                Transfer::Reduce(items, combine, root) => {
                    let (count, ty, op) = arithmetic(items, combine)?;
                    call!(nccl.ncclReduce(
                        at(items)?,
                        at(items)?,
                        count,
                        ty,
                        op,
                        root as c_int,
                        comm,
                        stream
                    ))
                }
                Transfer::Broadcast(items, root) => {
                    call!(nccl.ncclBroadcast(
                        at(items)?,
                        at(items)?,
                        items.bytes,
                        BYTE,
                        root as c_int,
                        comm,
                        stream
                    ))
                }
                Transfer::AllGather { from, to } => {
                    call!(nccl.ncclAllGather(at(from)?, at(to)?, from.bytes, BYTE, comm, stream))
                }
                Transfer::ReduceScatter { from, to, combine } => {
                    let (count, ty, op) = arithmetic(to, combine)?;
                    call!(nccl.ncclReduceScatter(at(from)?, at(to)?, count, ty, op, comm, stream))
                }
                Transfer::Send(from, peer) => {
                    call!(nccl.ncclSend(at(from)?, from.bytes, BYTE, peer as c_int, comm, stream))
                }
                Transfer::Receive(to, peer) => {
                    call!(nccl.ncclRecv(at(to)?, to.bytes, BYTE, peer as c_int, comm, stream))
                }
            }
        }
    }
}

/// The number of elements in `region`, their type and their operator.
fn arithmetic(
    region: Region<'_>,
    (reduction, dtype): Combine,
) -> Result<(usize, ncclDataType_t, ncclRedOp_t)> {
    let ty = match dtype {
        DType::I8 => ncclDataType_t::ncclInt8,
        DType::U8 => ncclDataType_t::ncclUint8,
        DType::I32 => ncclDataType_t::ncclInt32,
        DType::U32 => ncclDataType_t::ncclUint32,
        DType::I64 => ncclDataType_t::ncclInt64,
        DType::U64 => ncclDataType_t::ncclUint64,
        DType::F16 => ncclDataType_t::ncclFloat16,
        DType::BF16 => ncclDataType_t::ncclBfloat16,
        DType::F32 => ncclDataType_t::ncclFloat32,
        DType::F64 => ncclDataType_t::ncclFloat64,
        other => return Err(Error::invalid(format!("NCCL has no {other}"))),
    };
    let op = match reduction {
        Reduction::Sum | Reduction::NativeSum => ncclRedOp_t::ncclSum,
        Reduction::Product => ncclRedOp_t::ncclProd,
        Reduction::Min => ncclRedOp_t::ncclMin,
        Reduction::Max => ncclRedOp_t::ncclMax,
        Reduction::Mean => ncclRedOp_t::ncclAvg,
    };
    Ok((region.bytes / dtype.size(), ty, op))
}

impl crate::RankLink for RankLink {
    fn is_ready(&mut self) -> Result<bool> {
        let nccl = self.nccl;
        let mut state = ncclResult_t::ncclSuccess;
        // SAFETY: the communicator is live, and the pointer is to a live result.
        unsafe { call!(nccl.ncclCommGetAsyncError(self.raw.0, &mut state)) }?;
        check(nccl, "NCCL", Ok(state)).map(|()| state == ncclResult_t::ncclSuccess)
    }

    unsafe fn start(&mut self, queue: &dyn crate::Queue, transfers: &[Transfer<'_>]) -> Result<()> {
        let nccl = self.nccl;
        let stream = downcast::<Queue>(queue)?.stream.0.cast();
        self.context.current()?;
        // SAFETY: the caller vouches for the transfers. The group is this thread's, and is ended
        // whatever fails.
        unsafe {
            call!(nccl.ncclGroupStart())?;
            let added = transfers
                .iter()
                .try_for_each(|&transfer| self.add(transfer, stream));
            added.and(call!(nccl.ncclGroupEnd()))
        }
    }

    fn close(mut self: Box<Self>) {
        let nccl = self.nccl;
        let raw = std::mem::replace(&mut self.raw.0, null_mut());
        // SAFETY: the communicator is this object's, and is not used again.
        self.context
            .release(|_| unsafe { call!(nccl.ncclCommDestroy(raw)) });
    }
}

impl Drop for RankLink {
    fn drop(&mut self) {
        let nccl = self.nccl;
        if !self.raw.0.is_null() {
            // It makes no call to the driver before this: one could wait for the very kernel that
            // must be stopped.
            // SAFETY: the communicator is this object's, and NCCL makes its device current.
            log_failure(unsafe { call!(nccl.ncclCommAbort(self.raw.0)) });
        }
    }
}
