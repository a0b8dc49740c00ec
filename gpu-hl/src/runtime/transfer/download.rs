//! Downloads into new vectors, now or later.

use std::pin::Pin;

use super::{Source, Writable};
use crate::runtime::{Event, HostBuffer, Stream};
use crate::{Element, MemoryKind, Result};

/// Elements on their way to the host. It can be awaited on any executor.
#[derive(Debug)]
#[must_use = "dropping it discards the elements"]
pub struct Download<T: Element> {
    landing: HostBuffer<T>,
    event: Event,
}

impl Stream {
    /// Waits for the work so far, and returns the elements of `from`.
    ///
    /// # Errors
    /// As [`wait`](Self::wait), and if the host has no room.
    pub fn download<T: Element>(&self, from: &(impl Source<T> + ?Sized)) -> Result<Vec<T>> {
        let (from, mut data) = (from.end(), Vec::<T>::new());
        let (bytes, len) = (from.bytes(), from.bytes() / size_of::<T>());
        data.try_reserve_exact(len).map_err(|error| super::no_room::<T>(len, &error))?;
        // SAFETY: The vector has room for this many bytes, which may hold anything as `MaybeUninit`.
        self.read_end(from, unsafe { std::slice::from_raw_parts_mut(data.as_mut_ptr().cast(), bytes) })?;
        // SAFETY: Every byte has been written, and any bits are an element.
        unsafe { data.set_len(len) };
        Ok(data)
    }

    /// Starts to download `from` as it is after the work so far. The caller does not wait.
    ///
    /// # Errors
    /// If `from` is of another device, or there is no room in pinned memory.
    pub fn start_download<T: Element>(&self, from: &(impl Source<T> + ?Sized)) -> Result<Download<T>> {
        self.live("a download")?;
        let len = from.end().bytes() / size_of::<T>();
        let mut landing = HostBuffer::uninitialised(self.device(), MemoryKind::Pinned, len)?;
        self.copy_ends(from.end(), landing.end_mut())?;
        Ok(Download { landing, event: self.event()? })
    }
}

impl<T: Element> Download<T> {
    /// The moment at which the elements have arrived.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Blocks until the elements have arrived.
    ///
    /// # Errors
    /// As [`Event::wait`].
    pub fn wait(self) -> Result<Vec<T>> {
        self.event.wait()?;
        self.landing.into_vec()
    }
}

impl<T: Element> IntoFuture for Download<T> {
    type Output = Result<Vec<T>>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            self.event.clone().await?;
            self.wait()
        })
    }
}
