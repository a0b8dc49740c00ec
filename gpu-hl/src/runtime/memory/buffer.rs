//! Typed memory that is owned.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use super::block::Allocation;
use super::view::sealed::Sealed;
use super::{AsView, AsViewMut, View};
use crate::runtime::{Device, Stream, closure};
use crate::sync::lock;
use crate::{Element, Error, Result};

/// Kernels take every buffer to start on a multiple of this.
pub(super) const ALIGNMENT: usize = 16;
/// A vector with fewer bytes is quickly copied, and to memory that the pool can reuse.
const LEAST_ADOPTED_BYTES: usize = 64 << 10;

/// Elements in a device's memory. A [`Stream`] makes, fills and reads it; [`AsView`] gives its
/// length and its parts.
///
/// It can be dropped at any time: work that uses it is not disturbed.
pub struct Buffer<T> {
    allocation: Arc<Allocation>,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    pub(super) fn new(allocation: Arc<Allocation>) -> Self {
        const {
            assert!(
                size_of::<T>() == T::LAYOUT.size() && size_of::<T>() > 0,
                "LAYOUT must have the type's size"
            )
        };
        Self {
            allocation,
            element: PhantomData,
        }
    }

    /// Zeros. If `stream` is recording, they are zeros again at each replay.
    pub(in crate::runtime) fn allocate(stream: &Stream, len: usize) -> Result<Self> {
        allocate(stream, len, size_of::<T>()).map(Self::new)
    }

    /// Zeros, once.
    pub(in crate::runtime) fn unrecorded(stream: &Stream, len: usize) -> Result<Self> {
        allocate_unrecorded(stream, len, size_of::<T>()).map(Self::new)
    }

    /// A buffer in the memory of `data`, or else a copy.
    pub(in crate::runtime) fn from_vec(stream: &Stream, mut data: Vec<T>) -> Result<Self> {
        let bytes =
            std::ptr::slice_from_raw_parts_mut(data.as_mut_ptr().cast(), size_of_val(&*data));
        // Spare room would be held, and counted nowhere.
        let is_mostly_spare = data.capacity() / 2 > data.len();
        let data = Arc::new(data);
        // SAFETY: the bytes are the vector's, which is not read again if they are adopted.
        if !is_mostly_spare && let Some(allocation) = unsafe { adopt(stream, bytes, data.clone()) }?
        {
            return Ok(Self::new(allocation));
        }
        stream.upload(data.as_slice())
    }

    pub(in crate::runtime) fn bytes(device: &Device, len: usize) -> Result<usize> {
        checked_bytes(device, len, size_of::<T>())
    }

    /// What owns its bytes, unless that is the driver or a graph uses them. The caller has waited
    /// for its uses, and if it gets something, drops the buffer.
    pub(super) fn take_held(&mut self) -> Option<Box<dyn Any + Send + Sync>> {
        Arc::get_mut(&mut self.allocation)?.take_held()
    }

    /// The same bytes, which are a whole number of `U`.
    pub(crate) fn reinterpret<U: Element>(self) -> Buffer<U> {
        debug_assert_eq!(self.allocation.span().bytes % size_of::<U>(), 0);
        Buffer::new(self.allocation)
    }
}

impl Buffer<u8> {
    /// The bytes of `len` elements whose type is known only at run time, as zeros.
    pub(crate) fn for_elements(stream: &Stream, len: usize, element_bytes: usize) -> Result<Self> {
        allocate(stream, len, element_bytes).map(Self::new)
    }
}

// The bodies of the methods above. They are not generic, so that users' crates do not compile them.

fn allocate(stream: &Stream, len: usize, element_bytes: usize) -> Result<Arc<Allocation>> {
    let allocation = allocate_unrecorded(stream, len, element_bytes)?;
    if let Some(recording) = &stream.recording {
        lock(recording).adopt(allocation.span());
    }
    Ok(allocation)
}

fn allocate_unrecorded(
    stream: &Stream,
    len: usize,
    element_bytes: usize,
) -> Result<Arc<Allocation>> {
    closure::may_wait()?;
    let device = stream.device();
    let bytes = checked_bytes(device, len, element_bytes)?;
    let block = device.pool().take(bytes, Some(stream.timeline.id))?;
    Ok(Allocation::new(device, block, bytes))
}

/// # Safety
/// The bytes are initialised, and live as long as `owner`. If there is a result, they are reached
/// only through it.
unsafe fn adopt(
    stream: &Stream,
    bytes: *mut [u8],
    owner: Arc<dyn Any + Send + Sync>,
) -> Result<Option<Arc<Allocation>>> {
    closure::may_wait()?;
    // Each replay of a graph uploads the data anew, so the buffer cannot be their only copy.
    let may_adopt = bytes.len() >= LEAST_ADOPTED_BYTES
        && bytes.addr().is_multiple_of(ALIGNMENT)
        && !stream.is_recording();
    let Some(bytes) = NonNull::new(bytes).filter(|_| may_adopt) else {
        return Ok(None);
    };
    let device = stream.device();
    // SAFETY: the caller vouches for the bytes, and they are aligned.
    let Some(block) = (unsafe { device.pool().adopt(bytes, owner) }) else {
        return Ok(None);
    };
    let allocation = Allocation::new(device, block, bytes.len());
    // A large upload waits too. Otherwise a loop could pile up vectors that its kernels have yet
    // to read.
    stream.timeline.queue.finish()?;
    Ok(Some(allocation))
}

pub(super) fn checked_bytes(device: &Device, len: usize, element_bytes: usize) -> Result<usize> {
    len.checked_mul(element_bytes).ok_or_else(|| {
        Error::out_of_memory(
            device.info().name.clone(),
            u64::MAX,
            format!("{len} elements of {element_bytes} bytes cannot be addressed"),
        )
    })
}

impl<T> Sealed for Buffer<T> {}

impl<T: Element> AsView for Buffer<T> {
    type Item = T;

    fn view(&self) -> View<'_, T> {
        View::new(self.allocation.span())
    }
}

impl<T: Element> AsViewMut for Buffer<T> {}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().describe("Buffer", f)
    }
}
