//! Queues, which are streams that the default stream neither waits for nor holds up.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cuda_sys::driver::{
    CUDA_MEMCPY3D, CUevent_flags, CUmemorytype, CUstream, CUstream_flags, Driver,
};

use super::context::Context;
use super::fault::FaultRecord;
use super::graph::Graph;
use super::image::{self, Image};
use super::library::call;
use super::memory::address;
use super::packet::Packet;
use super::program::Program;
use super::signal::Signal;
use super::{callback, native};
use crate::codegen::Slot;
use crate::helpers::{Raw, downcast, retry_once};
use crate::{Closure, ImageCopy, Launch, Location, Pitched, Region, Signal as _};
use crate::{Error, Result};

/// A launch with up to this many parameters allocates nothing.
const INLINE_SLOTS: usize = 128;

/// The largest pitch that a 3D copy takes.
const MAX_PITCH: usize = i32::MAX as usize;

#[derive(Debug)]
pub(super) struct Queue {
    pub context: Arc<Context>,
    pub stream: Raw<CUstream>,
    pub owned: bool,
}

impl Queue {
    pub(super) fn new(context: &Arc<Context>, priority: u32) -> Result<Self> {
        let cu = context.current()?;
        let mut stream = null_mut();
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING.0;
        // SAFETY: the pointer is to a live handle.
        unsafe { call!(cu.cuStreamCreateWithPriority(&mut stream, flags, -(priority as i32))) }?;
        Ok(Self {
            context: context.clone(),
            stream: Raw(stream),
            owned: true,
        })
    }

    /// Waits for the commands so far, and gives the driver. A copy with ordinary memory would wait
    /// for them while it holds a lock that other threads, and closures on this very stream, need.
    fn idle(&self) -> Result<&Driver> {
        crate::Queue::finish(self)?;
        self.context.current()
    }

    /// The value of a printed kernel's parameter.
    ///
    /// # Safety
    /// The context is current, and the launch's record outlives its commands.
    #[inline(always)]
    unsafe fn word(&self, cu: &Driver, launch: &Launch<'_>, slot: Slot) -> Result<u64> {
        Ok(match slot {
            Slot::Buffer { argument } => address(launch.region(argument)?)?,
            Slot::Offset { .. } | Slot::Shared => 0,
            Slot::SharedLength { element_bytes, .. } => {
                (launch.extras.shared_bytes as usize / element_bytes) as u64
            }
            Slot::Image { argument } => launch.image::<Image>(argument)?.0.surface(),
            Slot::Sampler { argument } => launch
                .texture(argument)
                .and_then(|(image, sampler)| Image::texture(image, sampler))?,
            Slot::ImageFact { argument, fact } => launch
                .image::<Image>(argument)
                .map(|(image, sampler)| image.shape.fact(fact, sampler))?
                .into(),
            Slot::Length {
                argument,
                element_bytes,
                ..
            } => (launch.region(argument)?.bytes / element_bytes) as u64,
            Slot::Scalar { argument, .. } => launch.scalar(argument)?,
            // SAFETY: the stream is live, its context is current, and the caller keeps the record
            // alive.
            Slot::Record => unsafe {
                launch
                    .fault_record::<FaultRecord>()?
                    .prepare(cu, self.stream.0)
            }?,
            Slot::Tag => launch.tag.bits().into(),
        })
    }

    fn mark(&self, flags: CUevent_flags) -> Result<Arc<dyn crate::Signal>> {
        let signal = Signal::new(&self.context, flags)?;
        let cu = self.context.current()?;
        // SAFETY: the event and the stream are live, and of one context.
        unsafe { call!(cu.cuEventRecord(signal.event.0, self.stream.0)) }?;
        if cfg!(windows) {
            // Windows' driver holds commands back in batches until it is asked about one.
            signal.is_complete()?;
        }
        Ok(Arc::new(signal))
    }
}

impl crate::Queue for Queue {
    unsafe fn upload(&self, from: &[u8], to: Region<'_>) -> Result<()> {
        let cu = self.idle()?;
        let to = address(to)?;
        // SAFETY: the caller vouches for the region. The driver may go on reading `from`, so this
        // waits, on an error too.
        let copied = unsafe {
            call!(cu.cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), from.len(), self.stream.0))
        };
        copied.and(retry_once(|| self.finish()))
    }

    unsafe fn download(&self, from: Region<'_>, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let cu = self.idle()?;
        let from = address(from)?;
        // SAFETY: as for `upload`.
        let copied = unsafe {
            call!(cu.cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, to.len(), self.stream.0))
        };
        copied.and(retry_once(|| self.finish()))
    }

    unsafe fn copy(&self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        let cu = self.context.current()?;
        // SAFETY: the caller vouches for the regions.
        unsafe { call!(cu.cuMemcpyAsync(address(to)?, address(from)?, to.bytes, self.stream.0)) }
    }

    unsafe fn copy_pitched(
        &self,
        from: (Region<'_>, Pitched),
        to: (Region<'_>, Pitched),
    ) -> Result<()> {
        let cu = self.context.current()?;
        let source = address(from.0)?;
        let target = address(to.0)?;
        let stream = self.stream.0;
        let (from, to, [width, rows, slices]) = (from.1, to.1, from.1.size);
        if from.row_pitch.max(to.row_pitch) > MAX_PITCH {
            // SAFETY: each row lies within its region, for which the caller vouches.
            return from
                .rows()
                .zip(to.rows())
                .try_for_each(|(from, to)| unsafe {
                    call!(cu.cuMemcpyAsync(target + to as u64, source + from as u64, width, stream))
                });
        }
        let copy = CUDA_MEMCPY3D {
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            srcDevice: source,
            srcPitch: from.row_pitch,
            srcHeight: from.slice_pitch / from.row_pitch,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            dstDevice: target,
            dstPitch: to.row_pitch,
            dstHeight: to.slice_pitch / to.row_pitch,
            WidthInBytes: width,
            Height: rows,
            Depth: slices,
            ..Default::default()
        };
        // SAFETY: the caller vouches for the boxes.
        unsafe { call!(cu.cuMemcpy3DAsync_v2(&copy, stream)) }
    }

    unsafe fn copy_image(&self, copy: ImageCopy<'_>) -> Result<()> {
        let cu = self.context.current()?;
        let copy = image::describe_copy(copy)?;
        // SAFETY: the caller vouches for the area and the region.
        unsafe { call!(cu.cuMemcpy3DAsync_v2(&copy, self.stream.0)) }
    }

    unsafe fn prefetch(&self, region: Region<'_>, to: Location) -> Result<()> {
        let cu = self.context.current()?;
        let to = self.context.processor(to);
        // SAFETY: the caller vouches for the region.
        unsafe { call!(cu.cuMemPrefetchAsync(address(region)?, region.bytes, to, self.stream.0)) }
    }

    unsafe fn fill(&self, to: Region<'_>, pattern: &[u8]) -> Result<()> {
        let cu = self.context.current()?;
        let start = address(to)?;
        let stream = self.stream.0;
        // SAFETY: the caller vouches for the region, and for its being aligned to the pattern.
        unsafe {
            match *pattern {
                [a] => call!(cu.cuMemsetD8Async(start, a, to.bytes, stream)),
                [a, b] => call!(cu.cuMemsetD16Async(
                    start,
                    u16::from_le_bytes([a, b]),
                    to.bytes / 2,
                    stream
                )),
                [a, b, c, d] => {
                    call!(cu.cuMemsetD32Async(
                        start,
                        u32::from_le_bytes([a, b, c, d]),
                        to.bytes / 4,
                        stream
                    ))
                }
                _ => Err(Error::invalid("a fill's pattern must have 1, 2 or 4 bytes")),
            }
        }
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let cu = self.context.current()?;
        let stream = self.stream.0;
        if let Some(kernel) = (launch.program as &dyn Any).downcast_ref::<native::Kernel>() {
            // SAFETY: the stream is live, its context is current, and the caller vouches for the
            // rest.
            return unsafe { kernel.launch(cu, stream, launch) };
        }
        let program = downcast::<Program>(launch.program)?;
        // The driver reads as many bytes of each word as its parameter has, and those are the low
        // ones.
        let mut inline = [const { MaybeUninit::uninit() }; 2 * INLINE_SLOTS];
        let count = program.slots.len();
        let mut spilled = Vec::<u64>::new();
        let room = if count <= INLINE_SLOTS {
            &mut inline[..]
        } else {
            spilled.reserve(2 * count);
            spilled.spare_capacity_mut()
        };
        let (words, pointers) = room[..2 * count].split_at_mut(count);
        for ((&slot, word), pointer) in program.slots.iter().zip(words).zip(&mut *pointers) {
            // SAFETY: the context is current, and the caller vouches for the launch.
            let word = word.write(unsafe { self.word(cu, launch, slot) }?);
            pointer.write(std::ptr::from_mut(word).expose_provenance() as u64);
        }
        // SAFETY: each parameter has a word and that word's address, which is a pointer's size
        // wherever CUDA loads. The caller vouches for their values.
        unsafe {
            program.function.launch(
                cu,
                stream,
                launch,
                std::slice::from_raw_parts_mut(pointers.as_mut_ptr().cast(), count),
            )
        }
    }

    unsafe fn pack(&self, launch: &Launch<'_>) -> Result<Option<Box<dyn crate::Packet>>> {
        let program = (launch.program as &dyn Any)
            .downcast_ref::<Program>()
            .filter(|_| !launch.extras.cooperative);
        let (Some(program), cu) = (program, self.context.current()?) else {
            return Ok(None);
        };
        // SAFETY: the context is current, and the caller vouches for the launch.
        let words = program
            .slots
            .iter()
            .map(|&slot| unsafe { self.word(cu, launch, slot) })
            .collect::<Result<_>>()?;
        let tag = program
            .slots
            .iter()
            .position(|slot| matches!(slot, Slot::Tag));
        Ok(Some(Box::new(Packet::new(
            self,
            &program.function,
            launch,
            words,
            tag,
        ))))
    }

    unsafe fn replay(
        &self,
        graph: &dyn crate::Graph,
        report: Option<(&dyn crate::FaultRecord, u32)>,
    ) -> Result<()> {
        let report = report
            .map(|(record, position)| downcast(record).map(|record| (record, position)))
            .transpose()?;
        // SAFETY: the stream is live, and the caller vouches for the rest.
        unsafe { downcast::<Graph>(graph)?.launch(self.stream.0, report) }
    }

    fn call(&self, closure: Closure) -> Result<()> {
        // SAFETY: the stream is live, and its context is current.
        unsafe { callback::enqueue(self.context.current()?, self.stream.0, closure) }
    }

    fn timestamp(&self) -> Result<Arc<dyn crate::Signal>> {
        self.mark(CUevent_flags::CU_EVENT_DEFAULT)
    }

    unsafe fn signal(&self, _: Option<&dyn crate::FaultRecord>) -> Result<Arc<dyn crate::Signal>> {
        self.mark(CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    fn wait_for(&self, signal: &Arc<dyn crate::Signal>) -> Result<()> {
        let cu = self.context.current()?;
        let signal = downcast::<Signal>(&**signal)?;
        // SAFETY: the stream and the event are live.
        unsafe { call!(cu.cuStreamWaitEvent(self.stream.0, signal.event.0, 0)) }
    }

    fn finish(&self) -> Result<()> {
        let cu = self.context.current()?;
        // SAFETY: the stream is live.
        unsafe { call!(cu.cuStreamSynchronize(self.stream.0)) }.map(|()| crate::stdout::flush())
    }

    /// Only an event can be waited for asleep.
    fn can_finish_unsignalled(&self) -> bool {
        !self.context.sleeps.load(Ordering::Relaxed)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: the stream is this object's. The driver lets its commands finish.
            self.context
                .release(|cu| unsafe { call!(cu.cuStreamDestroy_v2(self.stream.0)) });
        }
    }
}
