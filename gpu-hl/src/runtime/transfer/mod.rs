//! Making buffers, and moving elements between any two places.
//!
//! `copy` and `fill` reduce every case to three things that a queue does: an upload or a download
//! of adjacent bytes, and a command between buffers or images.

mod across;
mod axes;
mod copy;
mod download;
mod end;
mod fill;
mod pixels;
mod staging;

use std::collections::TryReserveError;

pub(super) use axes::Axes;
pub use download::Download;
pub(super) use end::sealed::{Arranged, End, Readable, Writable};
pub use end::{Destination, Source, Window, WindowMut};
pub(super) use pixels::Pixels;

use super::{AsView, AsViewMut, Buffer, Stream};
use crate::{Element, Error, Result};

impl Stream {
    /// Makes a buffer of `len` zeros. They are written only where something could read them, so
    /// this is also the quickest way to get room for a result.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::allocate(self, len)
    }

    /// Makes a buffer that holds `data`, which is not needed after the call.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.zeros(data.len())?;
        self.copy(data, &mut buffer)?;
        Ok(buffer)
    }

    /// As [`upload`](Self::upload), but the host device does not copy a large vector: the buffer
    /// takes over its memory.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let ones = stream.upload_vec(vec![1u32; 1 << 20])?;
    /// assert_eq!(stream.sum(&ones)?.read()?, 1 << 20);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn upload_vec<T: Element>(&self, data: Vec<T>) -> Result<Buffer<T>> {
        Buffer::from_vec(self, data)
    }

    /// Makes a buffer that holds `items`.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn upload_iter<T: Element>(&self, items: impl IntoIterator<Item = T>) -> Result<Buffer<T>> {
        let mut items = items.into_iter().fuse();
        let mut data = Vec::new();
        while let Some(first) = items.next() {
            let more = items.size_hint().0.saturating_add(1);
            data.try_reserve(more)
                .map_err(|error| no_room::<T>(data.len().saturating_add(more), &error))?;
            data.push(first);
            let room = data.capacity() - data.len();
            data.extend(items.by_ref().take(room));
        }
        self.upload(&data)
    }

    /// Waits for the work so far, and returns one element. `index` counts in the order in which
    /// they are stored.
    ///
    /// # Errors
    /// As [`download`](Self::download), and if `index` is out of range.
    pub fn get<T: Element>(&self, from: &impl AsView<Item = T>, index: usize) -> Result<T> {
        let mut value = [T::zeroed()];
        self.copy(&from.slice(index..=index)?, &mut value)
            .map(|()| value[0])
    }

    /// Sets one element. `index` counts in the order in which they are stored.
    ///
    /// # Errors
    /// If `index` is out of range, or `to` is of another device.
    pub fn set<T: Element>(
        &self,
        to: &mut impl AsViewMut<Item = T>,
        index: usize,
        value: T,
    ) -> Result<()> {
        self.fill(&mut to.slice_mut(index..=index)?, value)
    }
}

/// The error for a vector that cannot grow to `len` items.
fn no_room<T>(len: usize, cause: &TryReserveError) -> Error {
    let requested = (len as u64).saturating_mul(size_of::<T>() as u64);
    Error::out_of_memory("the host", requested, cause.to_string())
}
