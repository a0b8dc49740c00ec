//! Makes a tensor of another library's memory.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use super::abi::{DLDevice, DLTensor, Managed};
use crate::generator::layout::{Extents, Strides, row_major_strides};
use crate::tensor::graph::{Storage, Untyped, check_shape};
use crate::tensor::strided::Footprint;
use crate::tensor::{MAX_RANK, Site, graph_for};
use crate::{DType, Error, Result, Stream};

/// Calls a managed tensor's deleter when it is dropped.
pub(super) struct Owner<M: Managed>(NonNull<M>);

// SAFETY: all that it does is call the deleter, which `new` requires to work on any thread.
unsafe impl<M: Managed> Send for Owner<M> {}
// SAFETY: a reference to it can do nothing.
unsafe impl<M: Managed> Sync for Owner<M> {}

impl<M: Managed> Owner<M> {
    /// # Safety
    /// `managed` is live, nothing else deletes it, and any thread may.
    pub(super) unsafe fn new(managed: NonNull<M>) -> Self {
        Self(managed)
    }
}

impl<M: Managed> Drop for Owner<M> {
    fn drop(&mut self) {
        // SAFETY: it is live until the call below.
        if let Some(deleter) = unsafe { M::deleter(self.0.as_ptr()) } {
            // SAFETY: this is its one owner.
            unsafe { deleter(self.0.as_ptr()) };
        }
    }
}

/// `described` is the tensor, or a major version that is not known.
///
/// # Safety
/// As for [`Tensor::from_dlpack`](crate::tensor::Tensor::from_dlpack), while `owner` lives.
pub(super) unsafe fn import(
    stream: &Stream,
    site: Site,
    described: Result<DLTensor, u32>,
    owner: Box<dyn Any + Send + Sync>,
    wanted: Option<DType>,
) -> Result<Untyped> {
    let (graph, admission) = graph_for(stream, site);
    admission?;
    let device = DLDevice::of(stream.device())?;
    let described = described
        .map_err(|major| site.refuse(format_args!("it is of DLPack {major}, and 1 is known")))?;
    if !device.reaches(described.device) {
        return Err(site.refuse(format_args!(
            "it is on {:?}, and the stream is on {device:?}",
            described.device
        )));
    }
    let dtype = element_type(site, &described, wanted)?;
    // SAFETY: the description is valid.
    let (shape, mut strides) = unsafe { layout(site, &described) }?;
    for stride in &mut strides {
        *stride = with_its_sign(*stride, dtype.size());
    }
    if shape.contains(&0) {
        return Untyped::from_bytes(&graph, site, stream.zeros(0)?, dtype, &shape);
    }

    let too_far = || {
        site.refuse(format_args!(
            "the strides {strides:?} of {shape:?} reach too far"
        ))
    };
    let footprint = Footprint::of(&shape, &strides).ok_or_else(too_far)?;
    let bytes = check_shape(site, &[footprint.len]).map_err(|_| too_far())? * dtype.size();
    let origin = described
        .data
        .cast::<u8>()
        .wrapping_add(described.byte_offset as usize);
    if !origin.addr().is_multiple_of(dtype.size()) {
        return Err(site.refuse(format_args!(
            "the address {origin:p} is not aligned for {dtype}"
        )));
    }
    let start = origin.wrapping_sub(footprint.origin * dtype.size());
    // SAFETY: these are the bytes from the lowest element to the highest, which the caller vouches
    // for.
    let (buffer, offset) =
        unsafe { stream.import_memory(start, bytes, owner) }.map_err(|error| match error {
            Error::InvalidArgument(reason) => site.refuse(reason),
            other => other,
        })?;
    let storage = Storage {
        buffer: Arc::new(buffer),
        offset,
        bytes,
    };
    let flat = graph.stored(site, storage, dtype, &[footprint.len])?;
    footprint.view(site, &flat, &shape, &strides)
}

fn element_type(site: Site, described: &DLTensor, wanted: Option<DType>) -> Result<DType> {
    match (described.dtype.dtype(), wanted) {
        (None, _) => Err(site.refuse(format_args!("no tensor holds {:?}", described.dtype))),
        (Some(dtype), Some(wanted)) if dtype != wanted => {
            Err(site.refuse(format_args!("it holds {dtype}, not {wanted}")))
        }
        (Some(dtype), _) => Ok(dtype),
    }
}

/// # Safety
/// `shape` points to `ndim` numbers, and so does `strides` unless it is null.
unsafe fn layout(site: Site, described: &DLTensor) -> Result<(Extents, Strides)> {
    let rank = usize::try_from(described.ndim)
        .map_err(|_| site.refuse(format_args!("it has {} axes", described.ndim)))?;
    if rank > MAX_RANK {
        return Err(site.too_many_axes(rank));
    }
    let read = |numbers: *mut i64| -> Strides {
        // SAFETY: the caller vouches for one number an axis.
        (0..rank)
            .map(|axis| unsafe { numbers.add(axis).read() })
            .collect()
    };

    let extents = read(described.shape);
    let shape: Result<Extents, _> = extents
        .iter()
        .map(|&extent| usize::try_from(extent))
        .collect();
    let shape = shape
        .map_err(|_| site.refuse(format_args!("the shape {extents:?} has a negative extent")))?;
    check_shape(site, &shape)?;
    let strides = if described.strides.is_null() {
        row_major_strides(&shape)
    } else {
        read(described.strides)
    };
    Ok((shape, strides))
}

/// A stride in elements of `size` bytes. CuPy 14 divides a negative stride in bytes as an unsigned
/// number, which gives a huge one that leads to the same addresses.
fn with_its_sign(stride: i64, size: usize) -> i64 {
    let bytes = u64::try_from(stride)
        .ok()
        .and_then(|stride| stride.checked_mul(size as u64));
    bytes.map_or(stride, |bytes| bytes as i64 / size as i64)
}
