//! Mappings: slices through which the host touches memory that a device can also use.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use super::Span;
use crate::{Element, Result, fork};

/// While it lives, no work that conflicts with the host's use is in flight or can start.
pub(in crate::runtime) struct Mapping<'a> {
    span: Span<'a>,
    writes: bool,
    /// The start of the block. Absent only while this is being made.
    start: Option<NonNull<u8>>,
}

// SAFETY: it stands for a borrow of plain bytes, and a back end lets any thread end a mapping.
unsafe impl Send for Mapping<'_> {}
// SAFETY: as above.
unsafe impl Sync for Mapping<'_> {}

impl<'a> Mapping<'a> {
    /// Waits for the work that conflicts, and fails if the span is tainted.
    pub(in crate::runtime) fn new(span: Span<'a>, writes: bool) -> Result<Self> {
        fork::check()?;
        let conflicts = span.tracker().begin_mapping(writes)?;
        let mut mapping = Self {
            span,
            writes,
            start: None,
        };
        for epoch in &conflicts {
            epoch.wait()?;
            epoch.settle();
        }
        if let Some(cause) = span.taint().cause(&span.range()) {
            return Err(cause.report());
        }
        // SAFETY: earlier work has ended, and the tracker refuses later work and mappings that
        // conflict.
        mapping.start = Some(unsafe { span.region().memory.map(writes) }?);
        Ok(mapping)
    }

    pub(in crate::runtime) fn elements<T>(&self) -> *mut [T] {
        let start = self
            .start
            .expect("`new` has set it")
            .as_ptr()
            .wrapping_add(self.span.offset)
            .cast::<T>();
        let start = if self.span.bytes == 0 {
            NonNull::dangling().as_ptr()
        } else {
            start
        };
        assert!(
            start.is_aligned(),
            "host memory is aligned for its elements"
        );
        std::ptr::slice_from_raw_parts_mut(start, self.span.bytes / size_of::<T>())
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        // SAFETY: it came from `map`, and every borrow of it has ended.
        match self.start.map_or(Ok(()), |start| unsafe {
            self.span.region().memory.unmap(start)
        }) {
            Ok(()) => self.span.tracker().end_mapping(self.writes),
            Err(error) => {
                tracing::error!(%error, "a host view could not be ended, so work cannot use its buffer")
            }
        }
    }
}

/// The elements of a [`HostBuffer`](super::HostBuffer), as a slice.
pub struct HostView<'a, T>(pub(super) Mapping<'a>, pub(super) PhantomData<&'a [T]>);

/// The elements of a [`HostBuffer`](super::HostBuffer), as a mutable slice.
pub struct HostViewMut<'a, T>(pub(super) HostView<'a, T>);

impl<T: Element> Deref for HostView<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: a host buffer is initialised, any bits are an element, and the mapping keeps
        // writers away.
        unsafe { &*self.0.elements() }
    }
}

impl<T: Element> Deref for HostViewMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Element> DerefMut for HostViewMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and this mapping writes, so it keeps readers away too.
        unsafe { &mut *self.0.0.elements() }
    }
}

impl<T: Element + fmt::Debug> fmt::Debug for HostView<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: Element + fmt::Debug> fmt::Debug for HostViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
