//! The drivers' own handles, for working with other libraries.
//!
//! | Object | Borrowed out | Owned out | In |
//! |---|---|---|---|
//! | [`Device`] | [`AsRaw`] | Retain it | [`Device::from_raw`] |
//! | [`Stream`] | [`AsRaw`], [`Stream::with_raw`] | [`IntoRaw`] | [`Device::stream_from_raw`] |
//! | [`Event`] | [`AsRaw`] | [`IntoRaw`] | [`Device::event_from_raw`] |
//! | [`Buffer`], [`Image`] | [`Stream::with_raw`], for views too | [`IntoRaw`] | [`Device::buffer_from_raw`], [`Device::image_from_raw`] |
//! | [`Module`] | [`AsRaw`] | [`IntoRaw`] | [`Device::module_from_raw`] |
//! | [`Kernel`], [`CompiledKernel`] | [`AsRaw`] | With its module | As its module |
//! | [`Graph`] | [`AsRaw`], on CUDA | | Launch it in [`Stream::with_raw`] |
//!
//! All of it needs [`Feature::RawHandles`], which the host device lacks. On CAL, an event has no
//! handle.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use super::launch::sealed::Sealed as _;
use super::memory::OwnedSpan;
use super::native::{Kernel, Module};
use super::order::{Epoch, Submitter};
use super::profile::ActivityKind;
use super::{
    AsView, AsViewMut, Buffer, CompiledKernel, Device, Event, Graph, Image, Mode, Pixel, Span,
    Stream, closure,
};
use crate::backend::Interop;
pub use crate::backend::{Handle, Ownership, PointerInfo};
use crate::{Element, Error, Feature, MemoryKind, Result};

/// An object that lends its handle, which is valid while the object lives.
pub trait AsRaw: sealed::Sealed {
    /// The driver's handle.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the driver has no such object.
    fn as_raw(&self) -> Result<Handle>;
}

/// An object that gives its handle away, for the caller to free. CUDA's context then lives as long
/// as the process.
pub trait IntoRaw: Sized + sealed::Sealed {
    /// Waits for the work that uses it, except for an event.
    ///
    /// # Errors
    /// The cause, with the object as it was. Nothing else may hold it: no clone, kernel or graph.
    fn into_raw(self) -> Result<Handle, (Error, Self)>;
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::Device {}
    impl Sealed for super::Stream {}
    impl Sealed for super::Event {}
    impl Sealed for super::Graph {}
    impl Sealed for super::Module {}
    impl Sealed for super::CompiledKernel {}
    impl<S> Sealed for super::Kernel<S> {}
    impl<T> Sealed for super::Buffer<T> {}
    impl<P, const N: usize> Sealed for super::Image<P, N> {}
}

/// Memory that foreign work uses: `(&x).into()` if it reads it, and `(&mut x).into()` if it may
/// write it.
#[derive(Debug)]
pub struct Access<'a>(Span<'a>, Mode);

impl<'a, V: AsView> From<&'a V> for Access<'a> {
    fn from(elements: &'a V) -> Self {
        Self(elements.view().span, Mode::Read)
    }
}

impl<'a, V: AsViewMut> From<&'a mut V> for Access<'a> {
    fn from(elements: &'a mut V) -> Self {
        Self(V::view(elements).span, Mode::Write)
    }
}

impl<'a, P: Pixel, const N: usize> From<&'a Image<P, N>> for Access<'a> {
    fn from(image: &'a Image<P, N>) -> Self {
        Self(image.span.borrow(), Mode::Read)
    }
}

impl<'a, P: Pixel, const N: usize> From<&'a mut Image<P, N>> for Access<'a> {
    fn from(image: &'a mut Image<P, N>) -> Self {
        Self(image.span.borrow(), Mode::Write)
    }
}

impl Stream {
    /// Has another library put work on this stream, ordered as gpu-hl's own is.
    ///
    /// `work` gets the stream's handle and one for each of `memory`, with CUDA's context current.
    /// What it enqueues may use that memory as it was borrowed. It must not call gpu-hl, which
    /// returns errors there.
    ///
    /// On CAL this first waits for the earlier work, and `work` must wait for its own and release
    /// its `CALmem`s.
    ///
    /// # Errors
    /// If some memory is of another device or has no handle, or a graph is being recorded.
    pub fn with_raw<const N: usize, R>(
        &self,
        memory: [Access<'_>; N],
        work: impl FnOnce(Handle, [Handle; N]) -> R,
    ) -> Result<R> {
        let stream = self.as_raw()?;
        let uses = memory.map(|Access(span, mode)| (span, mode));
        let mut handles = [stream; N];
        for (handle, (span, _)) in handles.iter_mut().zip(uses) {
            self.device().must_own("a buffer", span.device())?;
            *handle = self.device().handle(
                span.region().memory,
                span.offset,
                &format!("{} memory", span.kind()),
            )?;
        }
        let mut work = Some(work);
        let mut result = None;
        self.timeline.submit(&uses, |submitter| {
            submitter.journal().cannot_fault(&uses);
            let bytes = || uses.iter().map(|(span, _)| span.bytes).sum();
            let describe = || {
                (
                    ActivityKind::Launch {
                        grid: [0; 3],
                        group: [0; 3],
                    },
                    "foreign work",
                    bytes(),
                )
            };
            let mut work = || result = work.take().map(|work| work(stream, handles));
            let run = |_: &mut Submitter<'_>| {
                self.device()
                    .interop()?
                    .lend(&*self.timeline.queue, &mut work)
            };
            closure::forbidding_waits(|| submitter.timed(describe, run))
        })?;
        Ok(result.expect("the work has run"))
    }
}

impl Device {
    pub(super) fn interop(&self) -> Result<&dyn Interop> {
        crate::fork::check()?;
        self.0
            .raw
            .interop()
            .ok_or_else(|| self.unsupported("raw handles"))
    }

    fn handle(&self, object: &dyn Any, offset: usize, what: &str) -> Result<Handle> {
        self.interop()?
            .handle(object, offset)
            .ok_or_else(|| self.unsupported(format!("a raw handle for {what}")))
    }

    /// What `address` points into, or nothing if that is ordinary memory or none.
    ///
    /// # Errors
    /// [`Error::Unsupported`] without [`Feature::PointerInfo`].
    pub fn pointer_info(&self, address: u64) -> Result<Option<PointerInfo>> {
        match self.supports(Feature::PointerInfo) {
            true => self.interop()?.pointer_info(address),
            false => Err(self.unsupported("asking what a pointer is")),
        }
    }

    /// A stream around an in-order queue of this device. On OpenCL, it has times only if the queue
    /// has profiling on.
    ///
    /// # Safety
    /// The handle is live, and stays so as `ownership` says. A CAL context is of this device, has
    /// no work in flight, and is used only through the stream from now on.
    ///
    /// # Errors
    /// If the handle is of another kind or context. It is then still the caller's, as with all of
    /// these.
    pub unsafe fn stream_from_raw(&self, handle: Handle, ownership: Ownership) -> Result<Stream> {
        // SAFETY: the caller vouches for the handle.
        Ok(self.stream_around(
            unsafe { self.interop()?.adopt_queue(handle, ownership) }?,
            0,
        ))
    }

    /// An event around one of this device that has been recorded.
    ///
    /// # Safety
    /// The handle is live, stays so as `ownership` says, and is not recorded again meanwhile.
    ///
    /// # Errors
    /// If the handle is of another kind or context.
    pub unsafe fn event_from_raw(&self, handle: Handle, ownership: Ownership) -> Result<Event> {
        // SAFETY: the caller vouches for the handle.
        let timestamp = unsafe { self.interop()?.adopt_signal(handle, ownership) }?;
        Ok(Event {
            epoch: Epoch::foreign(timestamp.clone()),
            timestamp,
            device: self.clone(),
        })
    }

    /// A buffer of the first `len` elements of some device memory. Dropping it waits for its work.
    ///
    /// # Safety
    /// The memory is live, stays so as `ownership` says, and has been written. Until the buffer is
    /// dropped, other work reaches it only through [`Stream::with_raw`]. CAL cannot check a
    /// resource, so there it is of this device, is not mapped, and has room for the elements,
    /// rounded up to 16 bytes.
    ///
    /// # Errors
    /// If the handle is of another kind or context, or the memory is too short or does not start on
    /// 16 bytes.
    pub unsafe fn buffer_from_raw<T: Element>(
        &self,
        handle: Handle,
        len: usize,
        ownership: Ownership,
    ) -> Result<Buffer<T>> {
        let bytes = Buffer::<T>::bytes(self, len)?;
        // SAFETY: the caller vouches for the handle.
        let memory = unsafe { self.interop()?.adopt_memory(handle, bytes, ownership) }?;
        Ok(OwnedSpan::unpooled(self, memory, MemoryKind::Device, bytes).into_buffer())
    }

    /// An image around one of this size and format. A CUDA array needs the flag
    /// `CUDA_ARRAY3D_SURFACE_LDST` and no other.
    ///
    /// # Safety
    /// As for [`buffer_from_raw`](Self::buffer_from_raw). On CAL, the size and the format are the
    /// resource's.
    ///
    /// # Errors
    /// If the handle is of another kind, context, size or format.
    pub unsafe fn image_from_raw<P: Pixel, const N: usize>(
        &self,
        handle: Handle,
        size: [usize; N],
        ownership: Ownership,
    ) -> Result<Image<P, N>> {
        let shape = self.image_shape::<P, N>(size)?;
        // SAFETY: the caller vouches for the handle.
        let memory = unsafe { self.interop()?.adopt_image(handle, shape, ownership) }?;
        let span = OwnedSpan::unpooled(self, memory, MemoryKind::Image, shape.bytes());
        Ok(Image {
            span,
            shape,
            pixel: PhantomData,
        })
    }

    /// A module around a loaded program, or around that of a borrowed kernel. Its variables are
    /// neither reachable nor tracked, and its binary has no code to save. CUDA needs a driver of
    /// 12.4 or later.
    ///
    /// # Safety
    /// The handle is live and of this device, and stays so as `ownership` says.
    ///
    /// # Errors
    /// If the handle is of another kind.
    pub unsafe fn module_from_raw(&self, handle: Handle, ownership: Ownership) -> Result<Module> {
        // SAFETY: the caller vouches for the handle.
        let (raw, binary) = unsafe { self.interop()?.adopt_module(handle, ownership) }?;
        Module::around(self, raw, binary)
    }
}

impl AsRaw for Device {
    fn as_raw(&self) -> Result<Handle> {
        Ok(self.interop()?.context())
    }
}

/// Work that is put on the handle directly is not ordered with other streams; that of
/// [`Stream::with_raw`] is.
impl AsRaw for Stream {
    fn as_raw(&self) -> Result<Handle> {
        self.device()
            .handle(&*self.direct_timeline("foreign work")?.queue, 0, "a stream")
    }
}

impl AsRaw for Event {
    fn as_raw(&self) -> Result<Handle> {
        self.device.handle(&*self.timestamp, 0, "an event")
    }
}

impl AsRaw for Module {
    fn as_raw(&self) -> Result<Handle> {
        self.device().handle(&*self.0.raw, 0, "a module")
    }
}

impl<S> AsRaw for Kernel<S> {
    fn as_raw(&self) -> Result<Handle> {
        self.usual()
            .and_then(|usual| usual.1.handle(&*usual.0.raw, 0, "a kernel"))
    }
}

/// The usual variant's. Its parameters are gpu-hl's own, so the handle is good for queries only.
impl AsRaw for CompiledKernel {
    fn as_raw(&self) -> Result<Handle> {
        self.usual()
            .and_then(|usual| usual.1.handle(&*usual.0.raw, 0, "a kernel"))
    }
}

/// A launch of the handle is neither ordered nor checked for faults.
impl AsRaw for Graph {
    fn as_raw(&self) -> Result<Handle> {
        let captured = self
            .captured
            .as_deref()
            .ok_or_else(|| self.device.unsupported("a raw handle for this graph"))?;
        self.device.handle(captured, 0, "a graph")
    }
}

fn shared(what: &str) -> Error {
    Error::invalid(format!(
        "{what} cannot give its handle away while something else holds it"
    ))
}

impl IntoRaw for Stream {
    fn into_raw(self) -> Result<Handle, (Error, Self)> {
        match self.wait().and_then(|()| self.as_raw()) {
            Ok(handle) => {
                self.timeline.queue.give_away();
                std::mem::forget(self.timeline.queue.clone());
                Ok(handle)
            }
            Err(error) => Err((error, self)),
        }
    }
}

impl IntoRaw for Event {
    fn into_raw(self) -> Result<Handle, (Error, Self)> {
        // An event that came from a handle holds its timestamp in its epoch too.
        let holders = 1 + usize::from(self.epoch.ends_with(&self.timestamp));
        match self.as_raw() {
            Ok(_) if Arc::strong_count(&self.timestamp) > holders => {
                Err((shared("an event"), self))
            }
            Ok(handle) => {
                std::mem::forget(self.timestamp);
                Ok(handle)
            }
            Err(error) => Err((error, self)),
        }
    }
}

impl IntoRaw for Module {
    fn into_raw(self) -> Result<Handle, (Error, Self)> {
        match self.device().wait().and_then(|()| self.as_raw()) {
            Ok(_) if self.0.is_in_use() => Err((shared("a module"), self)),
            Ok(handle) => match Arc::try_unwrap(self.0) {
                Ok(loaded) => {
                    std::mem::forget(loaded.raw);
                    Ok(handle)
                }
                Err(loaded) => Err((shared("a module"), Self(loaded))),
            },
            Err(error) => Err((error, self)),
        }
    }
}

/// Writes what stands for zeros, waits for all uses, and lets go of the memory unless it is
/// tainted.
fn surrender(span: Span<'_>) -> Result<Handle> {
    if span.owners() > 1 {
        return Err(shared("memory"));
    }
    let stream = span.device().stream()?;
    let handle = stream.with_raw([Access(span, Mode::Write)], |_, [handle]| handle)?;
    stream.timeline.prepare_for_export(span)?;
    span.disown();
    Ok(handle)
}

impl<T: Element> IntoRaw for Buffer<T> {
    fn into_raw(self) -> Result<Handle, (Error, Self)> {
        surrender(self.view().span).map_err(|error| (error, self))
    }
}

impl<P: Pixel, const N: usize> IntoRaw for Image<P, N> {
    fn into_raw(self) -> Result<Handle, (Error, Self)> {
        surrender(self.span.borrow()).map_err(|error| (error, self))
    }
}
