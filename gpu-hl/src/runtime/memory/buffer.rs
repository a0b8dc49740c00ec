//! Typed memory that is owned.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use super::block::{Allocation, Block};
use super::view::sealed::Sealed;
use super::{AsView, AsViewMut, View};
use crate::runtime::{Device, Stream, closure};
use crate::sync::lock;
use crate::{Element, Error, Result};

/// Kernels take every buffer to start on a multiple of this.
pub(super) const ALIGNMENT: usize = 16;
/// A vector with fewer bytes is quickly copied, and its buffer can then be dropped without a wait.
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

    /// A buffer in the memory of `data`, or `data` again if it must be copied.
    pub(in crate::runtime) fn adopt(stream: &Stream, mut data: Vec<T>) -> Result<Self, Vec<T>> {
        let bytes = size_of_val(&*data);
        // Spare room would be held, and counted nowhere.
        if data.capacity() / 2 > data.len() {
            return Err(data);
        }
        // SAFETY: the block keeps the vector, untouched, until after it has dropped the memory.
        let Some(block) = (unsafe { adopt(stream, data.as_mut_ptr().cast(), bytes) }) else {
            return Err(data);
        };
        let block = block.holding(Box::new(data));
        Ok(Self::new(Allocation::new(stream.device(), block, bytes)))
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
/// The bytes are initialised, outlive the result, and are reached only through it meanwhile.
unsafe fn adopt(stream: &Stream, start: *mut u8, bytes: usize) -> Option<Box<Block>> {
    // Each replay of a graph uploads the data anew, so the buffer cannot be their only copy.
    let may_adopt = bytes >= LEAST_ADOPTED_BYTES
        && start.addr().is_multiple_of(ALIGNMENT)
        && !stream.is_recording()
        && closure::may_wait().is_ok();
    let start = NonNull::new(start).filter(|_| may_adopt)?;
    // SAFETY: the caller vouches for the bytes, and they are aligned.
    unsafe { stream.device().pool().adopt(start, bytes) }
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
