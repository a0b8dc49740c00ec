//! Queues, which are in-order command queues.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::*;

use super::context::Context;
use super::fault::FaultRecord;
use super::image::Image;
use super::library::{Library, Owned, call, create};
use super::memory::object;
use super::program::{Program, enqueue};
use super::signal::Signal;
use super::{callback, exit, native};
use crate::Result;
use crate::codegen::Slot;
use crate::helpers::downcast;
use crate::sync::lock;
use crate::{Closure, DeviceKind, ImageCopy, Launch, Pitched, Region};

#[derive(Debug)]
pub(super) struct Queue {
    handle: Arc<Owned<cl_command_queue>>,
    pub context: Arc<Context>,
}

impl Queue {
    pub(super) fn new(context: &Arc<Context>) -> Result<Self> {
        let library = context.library();
        let timed = CL_QUEUE_PROFILING_ENABLE;
        // SAFETY: the context and its device are live, and the new queue has no other owner.
        let handle = unsafe {
            Owned::new(
                library,
                create!(library.clCreateCommandQueue(
                    context.handle.raw(),
                    context.device.0,
                    timed
                ))?,
            )
        };
        Ok(Self::around(context, handle))
    }

    pub(super) fn around(context: &Arc<Context>, handle: Owned<cl_command_queue>) -> Self {
        let queue = Self {
            handle: Arc::new(handle),
            context: context.clone(),
        };
        if queue.runs_in_process() {
            exit::watch(&queue.handle);
        }
        queue
    }

    fn runs_in_process(&self) -> bool {
        self.context.properties.info.kind == DeviceKind::Cpu
    }

    pub(super) fn parts(&self) -> (&Library, cl_command_queue) {
        (&self.handle.library, self.handle.raw())
    }

    /// Makes sure that a blocking copy which failed has let go of the host's memory.
    fn settle(&self, copied: Result<()>) -> Result<()> {
        copied
            .or_else(|error| crate::Queue::finish(self).and(Err(error)))
            .map(|()| crate::stdout::flush())
    }
}

impl crate::Queue for Queue {
    unsafe fn upload(&self, from: &[u8], to: Region<'_>) -> Result<()> {
        let (library, queue) = self.parts();
        let memory = object(to)?;
        let host = from.as_ptr().cast();
        // SAFETY: the caller vouches for the region, and the call blocks until it has read `from`.
        self.settle(unsafe {
            call!(library.clEnqueueWriteBuffer(
                queue,
                memory,
                CL_TRUE,
                to.offset,
                from.len(),
                host,
                0,
                null(),
                null_mut()
            ))
        })
    }

    unsafe fn download(&self, from: Region<'_>, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let (library, queue) = self.parts();
        let memory = object(from)?;
        let bytes = to.len();
        let host = to.as_mut_ptr().cast();
        // SAFETY: the caller vouches for the region, and the call blocks until it has written `to`.
        self.settle(unsafe {
            call!(library.clEnqueueReadBuffer(
                queue,
                memory,
                CL_TRUE,
                from.offset,
                bytes,
                host,
                0,
                null(),
                null_mut()
            ))
        })
    }

    unsafe fn copy(&self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.copy_bytes(from, to) }
    }

    unsafe fn copy_pitched(
        &self,
        from: (Region<'_>, Pitched),
        to: (Region<'_>, Pitched),
    ) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.copy_boxes(from, to) }
    }

    unsafe fn copy_image(&self, copy: ImageCopy<'_>) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.copy_pixels(copy) }
    }

    unsafe fn fill(&self, to: Region<'_>, pattern: &[u8]) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.fill_bytes(to, pattern) }
    }

    fn call(&self, closure: Closure) -> Result<()> {
        callback::enqueue(self, closure)
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let (library, queue) = self.parts();
        let handle = |memory: cl_mem| (memory.expose_provenance() as u64, size_of::<cl_mem>());
        if self.runs_in_process() {
            exit::watch_thread();
        }
        if let Some(kernel) = (launch.program as &dyn Any).downcast_ref::<native::Kernel>() {
            // SAFETY: the queue is live, and the caller vouches for the rest.
            return unsafe { kernel.launch(queue, launch) };
        }
        let program = downcast::<Program>(launch.program)?;
        let locked = lock(&program.kernel);
        let kernel = locked.raw();
        for (&slot, index) in program.slots.iter().zip(0..) {
            let (word, bytes) = match slot {
                Slot::Buffer { argument } => handle(object(launch.region(argument)?)?),
                Slot::Offset { argument } => {
                    (launch.region(argument)?.offset as u64, size_of::<u64>())
                }
                Slot::Length {
                    argument,
                    element_bytes,
                    bytes,
                } => (
                    (launch.region(argument)?.bytes / element_bytes) as u64,
                    bytes,
                ),
                Slot::Image { argument } => handle(launch.image::<Image>(argument)?.0.object()),
                Slot::Sampler { argument } => {
                    let (image, sampler) = launch.texture::<Image>(argument)?;
                    (
                        image.sampler(sampler)?.expose_provenance() as u64,
                        size_of::<cl_sampler>(),
                    )
                }
                Slot::ImageFact { argument, fact } => {
                    let (image, sampler) = launch.image::<Image>(argument)?;
                    (image.shape.fact(fact, sampler).into(), size_of::<u32>())
                }
                Slot::Shared => {
                    let bytes = launch.extras.shared_bytes.max(1).next_multiple_of(16) as usize;
                    // SAFETY: the kernel is locked, and local memory is asked for with no value.
                    unsafe { call!(library.clSetKernelArg(kernel, index, bytes, null())) }?;
                    continue;
                }
                Slot::SharedLength {
                    element_bytes,
                    bytes,
                } => (
                    (launch.extras.shared_bytes as usize / element_bytes) as u64,
                    bytes,
                ),
                Slot::Scalar { argument, bytes } => (launch.scalar(argument)?, bytes),
                Slot::Record => {
                    // SAFETY: the queue is live, and the caller keeps the record alive.
                    handle(unsafe { launch.fault_record::<FaultRecord>()?.prepare(queue) }?)
                }
                Slot::Tag => (launch.tag.bits().into(), size_of::<u32>()),
            };
            // SAFETY: the kernel is locked, and the word's first bytes are its low ones.
            unsafe {
                call!(library.clSetKernelArg(kernel, index, bytes, (&raw const word).cast()))
            }?;
        }
        // SAFETY: every argument is set, and the caller vouches for the rest.
        unsafe { enqueue(queue, &locked, launch, program.in_rows) }
    }

    unsafe fn signal(
        &self,
        record: Option<&dyn crate::FaultRecord>,
    ) -> Result<Arc<dyn crate::Signal>> {
        let (library, queue) = self.parts();
        let mut event = null_mut();
        // SAFETY: the queue is live, the caller keeps the record alive, and the new event has no
        // other owner.
        unsafe {
            match record {
                Some(record) => event = downcast::<FaultRecord>(record)?.read_back(queue)?,
                None => call!(library.clEnqueueMarkerWithWaitList(queue, 0, null(), &mut event))?,
            }
            let signal = Signal {
                event: Owned::new(self.context.library(), event),
                context: self.context.clone(),
            };
            call!(library.clFlush(queue))?;
            Ok(Arc::new(signal))
        }
    }

    fn wait_for(&self, signal: &Arc<dyn crate::Signal>) -> Result<()> {
        let (library, queue) = self.parts();
        let event = downcast::<Signal>(&**signal)?.event.raw();
        // SAFETY: the queue and the event are live, and the command keeps a reference of its own.
        unsafe { call!(library.clEnqueueBarrierWithWaitList(queue, 1, &event, null_mut())) }
    }

    fn finish(&self) -> Result<()> {
        let (library, queue) = self.parts();
        // SAFETY: the queue is live.
        unsafe { call!(library.clFinish(queue)) }
    }

    fn give_away(&self) {
        exit::unwatch(&self.handle);
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.runs_in_process() {
            exit::finish(&self.handle);
        }
    }
}
