//! Handles out of this back end's objects, and objects around the handles of others.

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;

use super::device::Device;
use super::image::Image;
use super::library::{Answer, Counted, Owned, call, query};
use super::memory::Memory;
use super::native;
use super::program::Program;
use super::queue::Queue;
use super::signal::Signal;
use crate::Result;
use crate::helpers::log_failure;
use crate::native::Binary;
use crate::sync::lock;
use crate::{Handle, ImageShape, Interop, Ownership};

impl Device {
    /// Makes an object from a reference of our own to `raw`, and then lets go of the caller's if it
    /// was given.
    ///
    /// # Safety
    /// `raw` is live, and `context` is the answer to asking for its context.
    unsafe fn adopt<H: Counted, T>(
        &self,
        (handle, raw, ownership): (Handle, H, Ownership),
        context: Answer,
        make: impl FnOnce(Owned<H>) -> Result<T>,
    ) -> Result<T> {
        if context.number() != self.context.handle.raw().addr() as u64 {
            return Err(
                handle.refusal("it is of another context; make the device with `Device::from_raw`")
            );
        }
        let library = self.context.library();
        // SAFETY: the handle is live, and the caller gives up a reference exactly if it is owned.
        unsafe {
            let object = make(Owned::retain(library, raw)?)?;
            if ownership == Ownership::Owned {
                log_failure(raw.release(library));
            }
            Ok(object)
        }
    }

    /// # Safety
    /// As for [`Interop::adopt_memory`].
    unsafe fn adopt_object(
        &self,
        handle: Handle,
        raw: *mut c_void,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Memory> {
        let (library, raw): (_, cl_mem) = (self.context.library(), raw.cast());
        // SAFETY: the object is live.
        unsafe {
            if query!(library.clGetMemObjectInfo(raw, CL_MEM_FLAGS))?.number() & RESTRICTIONS != 0 {
                return Err(handle.refusal("its flags restrict reading or writing"));
            }
            self.adopt(
                (handle, raw, ownership),
                query!(library.clGetMemObjectInfo(raw, CL_MEM_CONTEXT))?,
                |handle| {
                    Ok(Memory {
                        handle,
                        bytes,
                        parts: Default::default(),
                        context: self.context.clone(),
                    })
                },
            )
        }
    }
}

const RESTRICTIONS: cl_mem_flags = CL_MEM_READ_ONLY
    | CL_MEM_WRITE_ONLY
    | CL_MEM_HOST_READ_ONLY
    | CL_MEM_HOST_WRITE_ONLY
    | CL_MEM_HOST_NO_ACCESS;

impl Interop for Device {
    fn context(&self) -> Handle {
        Handle::OpenClContext(
            self.context.handle.raw().cast(),
            self.context.device.0.cast(),
        )
    }

    fn handle(&self, object: &dyn Any, offset: usize) -> Option<Handle> {
        None.or(object
            .downcast_ref()
            .map(|queue: &Queue| Handle::OpenClQueue(queue.parts().1.cast())))
            .or(object
                .downcast_ref()
                .map(|signal: &Signal| Handle::OpenClEvent(signal.event.raw().cast())))
            .or(object
                .downcast_ref()
                .map(|memory: &Memory| Handle::OpenClMemory(memory.handle.raw().cast(), offset)))
            .or(object
                .downcast_ref()
                .map(|image: &Image| Handle::OpenClImage(image.object().cast())))
            .or(object
                .downcast_ref()
                .map(|module: &native::Module| Handle::OpenClProgram(module.program.raw().cast())))
            .or(object
                .downcast_ref()
                .map(|own: &native::Kernel| Handle::OpenClKernel(lock(&own.kernel).raw().cast())))
            .or(object
                .downcast_ref()
                .map(|own: &Program| Handle::OpenClKernel(lock(&own.kernel).raw().cast())))
    }

    unsafe fn adopt_queue(
        &self,
        handle: Handle,
        ownership: Ownership,
    ) -> Result<Box<dyn crate::Queue>> {
        let Handle::OpenClQueue(raw) = handle else {
            return Err(handle.refusal("it is no `OpenClQueue`"));
        };
        let (library, raw): (_, cl_command_queue) = (self.context.library(), raw.cast());
        // SAFETY: the queue is live.
        let ask = |name| unsafe { query!(library.clGetCommandQueueInfo(raw, name)) };
        if ask(CL_QUEUE_PROPERTIES)?.number() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return Err(handle.refusal("it runs commands out of order"));
        }
        if ask(CL_QUEUE_DEVICE)?.number() != self.context.device.0.addr() as u64 {
            return Err(handle.refusal("it is of another device"));
        }
        let make = |owned| Ok(Box::new(Queue::around(&self.context, owned)) as _);
        // SAFETY: the queue is live.
        unsafe { self.adopt((handle, raw, ownership), ask(CL_QUEUE_CONTEXT)?, make) }
    }

    unsafe fn adopt_signal(
        &self,
        handle: Handle,
        ownership: Ownership,
    ) -> Result<Arc<dyn crate::Signal>> {
        let Handle::OpenClEvent(raw) = handle else {
            return Err(handle.refusal("it is no `OpenClEvent`"));
        };
        let (library, raw): (_, cl_event) = (self.context.library(), raw.cast());
        let make = |event| {
            Ok(Arc::new(Signal {
                event,
                context: self.context.clone(),
            }) as _)
        };
        // SAFETY: the event is live, and keeps its queue, which is null for a user event.
        unsafe {
            // A command that was never flushed may never start.
            let queue =
                query!(library.clGetEventInfo(raw, CL_EVENT_COMMAND_QUEUE))?.number() as usize;
            if queue != 0 {
                call!(library.clFlush(std::ptr::with_exposed_provenance_mut(queue)))?;
            }
            self.adopt(
                (handle, raw, ownership),
                query!(library.clGetEventInfo(raw, CL_EVENT_CONTEXT))?,
                make,
            )
        }
    }

    unsafe fn adopt_memory(
        &self,
        handle: Handle,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Box<dyn crate::Memory>> {
        let Handle::OpenClMemory(raw, 0) = handle else {
            return Err(handle.refusal("it is no `OpenClMemory` with an offset of 0"));
        };
        let library = self.context.library();
        let ask = |name| {
            // SAFETY: the object is live.
            unsafe { query!(library.clGetMemObjectInfo(raw.cast(), name)) }
                .map(|answer| answer.number())
        };
        let room = if ask(CL_MEM_TYPE)? == u64::from(CL_MEM_OBJECT_BUFFER) {
            ask(CL_MEM_SIZE)?
        } else {
            0
        };
        if bytes.max(1) as u64 > room {
            return Err(handle.refusal(format!(
                "it is a buffer of {room} bytes, and {bytes} are needed"
            )));
        }
        // A device may use the host's memory where it is.
        if !ask(CL_MEM_HOST_PTR)?.is_multiple_of(16) {
            return Err(handle.refusal("its host memory does not start on a multiple of 16"));
        }
        // SAFETY: the caller vouches for the handle.
        Ok(Box::new(unsafe {
            self.adopt_object(handle, raw, room as usize, ownership)
        }?))
    }

    unsafe fn adopt_image(
        &self,
        handle: Handle,
        shape: ImageShape,
        ownership: Ownership,
    ) -> Result<Box<dyn crate::Memory>> {
        let Handle::OpenClImage(raw) = handle else {
            return Err(handle.refusal("it is no `OpenClImage`"));
        };
        // SAFETY: the caller vouches for the handle.
        unsafe {
            if !Image::has_shape(self.context.library(), raw.cast(), shape)? {
                return Err(handle.refusal(format!("it is not {shape:?}")));
            }
            Ok(Box::new(Image::around(
                self.adopt_object(handle, raw, shape.bytes(), ownership)?,
                shape,
            )))
        }
    }

    unsafe fn adopt_module(
        &self,
        handle: Handle,
        ownership: Ownership,
    ) -> Result<(Box<dyn crate::native::Module>, Binary)> {
        let library = self.context.library();
        // SAFETY: the handle is live, and a kernel keeps its program.
        unsafe {
            let raw: cl_program = match handle {
                Handle::OpenClProgram(program) => program.cast(),
                Handle::OpenClKernel(kernel) if ownership == Ownership::Borrowed => {
                    let program =
                        query!(library.clGetKernelInfo(kernel.cast(), CL_KERNEL_PROGRAM))?.number();
                    std::ptr::with_exposed_provenance_mut(program as usize)
                }
                _ => {
                    return Err(
                        handle.refusal("it is no `OpenClProgram`, nor a borrowed `OpenClKernel`")
                    );
                }
            };
            let context = query!(library.clGetProgramInfo(raw, CL_PROGRAM_CONTEXT))?;
            self.adopt((handle, raw, ownership), context, |program| {
                self.foreign_module(program)
            })
        }
    }
}
