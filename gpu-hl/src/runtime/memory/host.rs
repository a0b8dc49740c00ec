//! Buffers that the host can reach too.

use std::fmt;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use super::block::{Allocation, Block};
use super::buffer::checked_bytes;
use super::view::sealed::Sealed;
use super::{AsView, AsViewMut, Buffer, HostView, HostViewMut, Mapping, Span, View};
use crate::runtime::command::Command;
use crate::runtime::{Device, Mode, Stream, closure};
use crate::{Advice, Element, Error, Feature, Location, MemoryKind, Result};

/// A buffer whose elements the host can see as a slice. Streams treat it as any other, so a copy to
/// or from it does not make the caller wait.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let device = Device::best()?;
/// let stream = device.stream()?;
/// let (mut pinned, mut buffer) = (device.pinned::<u32>(3)?, stream.zeros(3)?);
/// pinned.write()?.copy_from_slice(&[1, 2, 3]);
///
/// stream.copy(&pinned, &mut buffer)?;
/// Snippet::unary("c[idx] = 10 * a[idx];")?.run_in_place(&stream, &mut buffer)?;
/// stream.copy(&buffer, &mut pinned)?;
/// assert_eq!(*pinned.read()?, [10, 20, 30]); // waits for that copy
/// # Ok::<(), gpu_hl::Error>(())
/// ```
pub struct HostBuffer<T>(Buffer<T>);

impl Device {
    /// Makes `len` zeros of [pinned](MemoryKind::Pinned) memory, from
    /// [`pinned_pool`](Self::pinned_pool).
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn pinned<T: Element>(&self, len: usize) -> Result<HostBuffer<T>> {
        HostBuffer::zeros(self, MemoryKind::Pinned, len)
    }

    /// Makes `len` zeros of [mapped](MemoryKind::Mapped) memory. Dropping it waits for the work
    /// that uses it.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn mapped<T: Element>(&self, len: usize) -> Result<HostBuffer<T>> {
        HostBuffer::zeros(self, MemoryKind::Mapped, len)
    }

    /// Makes `len` zeros of [managed](MemoryKind::Managed) memory. Dropping it waits for the work
    /// that uses it.
    ///
    /// # Errors
    /// [`Error::Unsupported`] without [`Feature::ManagedMemory`], and [`Error::OutOfMemory`].
    pub fn managed<T: Element>(&self, len: usize) -> Result<HostBuffer<T>> {
        match self.supports(Feature::ManagedMemory) {
            true => HostBuffer::zeros(self, MemoryKind::Managed, len),
            false => Err(self.unsupported("managed memory")),
        }
    }

    /// Makes `data` serve as pinned memory where it is. [`HostBuffer::into_vec`] gives it back.
    ///
    /// # Errors
    /// The cause, with `data` as it was.
    pub fn register<T: Element>(&self, mut data: Vec<T>) -> Result<HostBuffer<T>, (Error, Vec<T>)> {
        let bytes = size_of_val(&*data);
        // A driver takes no empty range, so an empty vector lends its spare room.
        data.reserve_exact(usize::from(bytes == 0));
        data.spare_capacity_mut()
            .iter_mut()
            .take(1)
            .for_each(|spare| _ = spare.write(T::zeroed()));
        let start = NonNull::new(data.as_mut_ptr().cast()).expect("a vector's pointer is not null");
        // SAFETY: the block keeps the vector, untouched, until after it has dropped the memory.
        match closure::may_wait().and_then(|()| unsafe { self.0.raw.register(start, bytes.max(1)) })
        {
            Ok(memory) => {
                let block =
                    Block::new(memory, MemoryKind::Registered, bytes).holding(Box::new(data));
                Ok(HostBuffer(Buffer::new(Allocation::new(self, block, bytes))))
            }
            Err(error) => Err((error, data)),
        }
    }
}

impl<T: Element> HostBuffer<T> {
    /// The caller overwrites all of it before any view.
    pub(in crate::runtime) fn uninitialised(
        device: &Device,
        kind: MemoryKind,
        len: usize,
    ) -> Result<Self> {
        const { assert!(align_of::<T>() <= 16, "host memory is aligned to 16 bytes") };
        let allocation = allocate(device, kind, len, size_of::<T>())?;
        Ok(Self(Buffer::new(allocation)))
    }

    fn zeros(device: &Device, kind: MemoryKind, len: usize) -> Result<Self> {
        let buffer = Self::uninitialised(device, kind, len)?;
        clear_on_host(buffer.span())?;
        Ok(buffer)
    }

    /// Waits for the work that writes it, and lends its elements. Meanwhile, replaying a graph that
    /// writes it is an error.
    ///
    /// # Errors
    /// [`Error::Fault`] if an element came from a fault, until a copy or a fill overwrites it.
    pub fn read(&self) -> Result<HostView<'_, T>> {
        Ok(HostView(Mapping::new(self.span(), false)?, PhantomData))
    }

    /// Waits for all work that uses it, and lends its elements. Meanwhile, replaying a graph that
    /// uses it is an error.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn write(&mut self) -> Result<HostViewMut<'_, T>> {
        Ok(HostViewMut(HostView(
            Mapping::new(self.span(), true)?,
            PhantomData,
        )))
    }

    /// Waits for all work that uses it, and returns its elements: in the vector that was
    /// registered, if there is one and no graph holds it.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn into_vec(mut self) -> Result<Vec<T>> {
        drop(self.write()?);
        // Unregistering may wait for the device.
        if !closure::must_not_wait()
            && let Some(held) = self.0.take_held()
            && let Ok(registered) = held.downcast()
        {
            return Ok(*registered);
        }
        Ok(self.read()?.to_vec())
    }

    fn span(&self) -> Span<'_> {
        self.view().span
    }
}

/// Uninitialised memory. It is not generic, so that users' crates do not compile it.
fn allocate(
    device: &Device,
    kind: MemoryKind,
    len: usize,
    element_bytes: usize,
) -> Result<Arc<Allocation>> {
    closure::may_wait()?;
    let bytes = checked_bytes(device, len, element_bytes)?;
    let block = match kind {
        MemoryKind::Pinned => device.pinned_pool().take(bytes, None)?,
        _ => Block::observe(kind, bytes, || {
            let memory = device.0.raw.allocate(kind, bytes.max(1))?;
            Ok(Block::new(memory, kind, bytes))
        })?,
    };
    Ok(Allocation::new(device, block, bytes))
}

/// Writes zeros now. A device's buffer can leave that to its first command, but the host may look
/// at this one before any.
fn clear_on_host(span: Span<'_>) -> Result<()> {
    let mapping = Mapping::new(span, true)?;
    let start = mapping.elements::<u8>().cast::<u8>();
    // SAFETY: the mapping is for writing, and has this many bytes.
    unsafe { start.write_bytes(0, span.bytes) };
    drop(mapping);
    span.tracker().set_written(&span.range());
    Ok(())
}

impl Stream {
    /// Starts to move managed memory to where it will be used next.
    ///
    /// # Errors
    /// If `elements` are not managed memory of this device.
    pub fn prefetch(&self, elements: &impl AsView, to: Location) -> Result<()> {
        // SAFETY: there is one use, which is managed memory and is not written.
        unsafe {
            self.run(
                &Command::Prefetch(to),
                &[(managed(elements.view().span)?, Mode::Read)],
            )
        }
    }
}

impl Device {
    /// Tells the driver how some managed memory will be used.
    ///
    /// # Errors
    /// If `elements` are not managed memory of this device.
    pub fn advise(&self, elements: &impl AsView, advice: Advice) -> Result<()> {
        self.must_own("a buffer", elements.device())?;
        let region = managed(elements.view().span)?.region();
        if region.bytes == 0 {
            Ok(())
        } else {
            region.memory.advise(region.offset, region.bytes, advice)
        }
    }
}

fn managed(span: Span<'_>) -> Result<Span<'_>> {
    match span.kind() {
        MemoryKind::Managed => Ok(span),
        other => Err(Error::invalid(format!(
            "only managed memory moves by itself, and this is {other} memory"
        ))),
    }
}

impl<T> Sealed for HostBuffer<T> {}

impl<T: Element> AsView for HostBuffer<T> {
    type Item = T;

    fn view(&self) -> View<'_, T> {
        self.0.view()
    }
}

impl<T: Element> AsViewMut for HostBuffer<T> {}

impl<T: Element> fmt::Debug for HostBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().describe("HostBuffer", f)
    }
}
