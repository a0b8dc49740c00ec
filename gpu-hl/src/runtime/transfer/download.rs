//! Downloads into new vectors, now or later.

use std::pin::Pin;

use super::{Source, Writable};
use crate::runtime::order::Cause;
use crate::runtime::{Event, HostBuffer, Stream, reactor};
use crate::{Element, MemoryKind, Result};

/// Elements on their way to the host. It can be awaited on any executor.
#[derive(Debug)]
#[must_use = "dropping it discards the elements"]
pub struct Download<T: Element> {
    pinned: HostBuffer<T>,
    event: Event,
}

impl Stream {
    /// Waits for the work so far, and returns the elements of `from`.
    ///
    /// # Errors
    /// [`Error::Fault`](crate::Error::Fault), every time, if an element is tainted: a faulty launch
    /// may have written it, or it was copied or computed from such an element. Also if a closure on
    /// the stream panicked, or the host has no room.
    pub fn download<T: Element>(&self, from: &(impl Source<T> + ?Sized)) -> Result<Vec<T>> {
        let (data, taint) = self.download_with_taint(from)?;
        self.report_read(taint).map(|()| data)
    }

    /// As [`download`](Self::download), but returns tainted elements as the kernels left them. It
    /// is for debugging.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let (x, indices) = (stream.upload(&[10, 20, 30])?, stream.upload(&[1u32, 9])?);
    /// let picked = stream.collect(x.gather(&indices))?;
    /// assert!(stream.download(&picked).is_err());
    /// assert_eq!(stream.download_ignoring_faults(&picked)?, [20, 0]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the driver fails, or the host has no room.
    pub fn download_ignoring_faults<T: Element>(
        &self,
        from: &(impl Source<T> + ?Sized),
    ) -> Result<Vec<T>> {
        Ok(self.download_with_taint(from)?.0)
    }

    fn download_with_taint<T: Element>(
        &self,
        from: &(impl Source<T> + ?Sized),
    ) -> Result<(Vec<T>, Option<Cause>)> {
        let from = from.end();
        let mut data = Vec::<T>::new();
        let bytes = from.bytes();
        let len = bytes / size_of::<T>();
        data.try_reserve_exact(len)
            .map_err(|error| super::no_room::<T>(len, &error))?;
        // SAFETY: The vector has room for this many bytes, which may hold anything as
        // `MaybeUninit`.
        let room = unsafe { std::slice::from_raw_parts_mut(data.as_mut_ptr().cast(), bytes) };
        let taint = self.read_end(from, room)?;
        // SAFETY: Every byte has been written, and any bits are an element.
        unsafe { data.set_len(len) };
        Ok((data, taint))
    }

    /// Starts to download `from` as it is after the work so far. The caller does not wait.
    ///
    /// # Errors
    /// If `from` is of another device, or there is no room in pinned memory.
    pub fn start_download<T: Element>(
        &self,
        from: &(impl Source<T> + ?Sized),
    ) -> Result<Download<T>> {
        self.direct_timeline("a download")?;
        let len = from.end().bytes() / size_of::<T>();
        let mut pinned = HostBuffer::uninitialised(self.device(), MemoryKind::Pinned, len)?;
        self.copy_ends(from.end(), pinned.end_mut())?;
        Ok(Download {
            pinned,
            event: self.event()?,
        })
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
    /// As [`Stream::download`].
    pub fn wait(self) -> Result<Vec<T>> {
        self.event.epoch.wait_and_report_except_kernels()?;
        self.pinned.into_vec()
    }
}

impl<T: Element> IntoFuture for Download<T> {
    type Output = Result<Vec<T>>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            reactor::completion(self.event.epoch.clone()).await?;
            self.wait()
        })
    }
}
