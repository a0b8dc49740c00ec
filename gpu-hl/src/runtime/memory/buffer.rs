//! Typed memory that is owned.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::block::Allocation;
use super::view::sealed::Sealed;
use super::{AsView, AsViewMut, View};
use crate::runtime::{Device, Stream, closure};
use crate::sync::lock;
use crate::{Element, Error, Result};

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
        let buffer = Self::unrecorded(stream, len)?;
        stream
            .tape
            .iter()
            .for_each(|tape| lock(tape).adopt(buffer.view().span));
        Ok(buffer)
    }

    /// Zeros, once.
    pub(in crate::runtime) fn unrecorded(stream: &Stream, len: usize) -> Result<Self> {
        closure::may_wait()?;
        let device = stream.device();
        let bytes = Self::bytes(stream.device(), len)?;
        Ok(Self::new(Allocation::new(
            device,
            device.pool().take(bytes, Some(stream.timeline.id))?,
            bytes,
        )))
    }

    pub(in crate::runtime) fn bytes(device: &Device, len: usize) -> Result<usize> {
        len.checked_mul(size_of::<T>()).ok_or_else(|| {
            Error::out_of_memory(
                device.info().name.clone(),
                u64::MAX,
                format!(
                    "{len} elements of {} bytes cannot be addressed",
                    size_of::<T>()
                ),
            )
        })
    }

    /// What owns its bytes, unless that is the driver or a graph uses them. The caller has waited
    /// for its uses, and if it gets something, drops the buffer.
    pub(super) fn take_held(&mut self) -> Option<Box<dyn Any + Send + Sync>> {
        Arc::get_mut(&mut self.allocation)?.take_held()
    }

    /// The same bytes, which are a whole number of `U`.
    pub(super) fn reinterpret<U: Element>(self) -> Buffer<U> {
        debug_assert_eq!(self.allocation.span().bytes % size_of::<U>(), 0);
        Buffer {
            allocation: self.allocation,
            element: PhantomData,
        }
    }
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
