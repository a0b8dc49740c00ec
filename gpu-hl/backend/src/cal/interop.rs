//! Handles out of this back end's objects, and objects around the handles of others.
//!
//! CAL tells nothing of a resource or a context, so little can be checked.

use std::any::Any;
use std::sync::Arc;

use super::context::Context;
use super::device::Device;
use super::image::Image;
use super::memory::{Memory, Resource};
use super::native::Module;
use super::program::{Executable, Kernel};
use super::queue::Queue;
use crate::Result;
use crate::helpers::downcast;
use crate::native::{self, Binary};
use crate::{Handle, ImageShape, Interop, Ownership, Signal};

impl Interop for Device {
    fn context(&self) -> Handle {
        Handle::CalDevice(self.0.handle)
    }

    fn handle(&self, object: &dyn Any, offset: usize) -> Option<Handle> {
        let resource = object
            .downcast_ref()
            .and_then(|memory: &Memory| memory.resource().ok());
        let program = |executable: &Executable| Handle::CalProgram(executable.raw.0.cast());
        (resource.map(|resource| Handle::CalMemory(resource.handle, offset)))
            .or(object
                .downcast_ref()
                .map(|queue: &Queue| Handle::CalContext(queue.context)))
            .or(object
                .downcast_ref()
                .map(|image: &Image| Handle::CalImage(image.resource.handle)))
            .or(object
                .downcast_ref()
                .map(|module: &Module| program(&module.executable)))
            .or(object
                .downcast_ref()
                .map(|kernel: &Kernel| program(&kernel.program.executable)))
    }

    fn lend(&self, queue: &dyn crate::Queue, work: &mut dyn FnMut()) -> Result<()> {
        downcast::<Queue>(queue)?.lend(work)
    }

    unsafe fn adopt_queue(
        &self,
        handle: Handle,
        ownership: Ownership,
    ) -> Result<Box<dyn crate::Queue>> {
        let Handle::CalContext(raw) = handle else {
            return Err(handle.refusal("it is no `CalContext`"));
        };
        Ok(Box::new(Queue::serving(&self.0, || {
            Ok(Context::around(&self.0, raw, ownership))
        })?))
    }

    unsafe fn adopt_signal(&self, handle: Handle, _: Ownership) -> Result<Arc<dyn Signal>> {
        Err(handle.refusal("a CAL event means nothing outside its context"))
    }

    unsafe fn adopt_memory(
        &self,
        handle: Handle,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Box<dyn crate::Memory>> {
        let Handle::CalMemory(raw, 0) = handle else {
            return Err(handle.refusal("it is no `CalMemory` with an offset of 0"));
        };
        let most = self.0.properties.info.max_allocation;
        if bytes as u64 > most {
            return Err(handle.refusal(format!(
                "a buffer has at most {most} bytes, and {bytes} are needed"
            )));
        }
        Ok(Box::new(Memory::Resource(Resource::around(
            &self.0, raw, bytes, ownership,
        ))))
    }

    unsafe fn adopt_image(
        &self,
        handle: Handle,
        shape: ImageShape,
        ownership: Ownership,
    ) -> Result<Box<dyn crate::Memory>> {
        let Handle::CalImage(raw) = handle else {
            return Err(handle.refusal("it is no `CalImage`"));
        };
        Ok(Box::new(Image {
            resource: Resource::around(&self.0, raw, shape.bytes(), ownership),
            shape,
        }))
    }

    /// It works on a copy, since a context keeps an image for a while after its last use.
    unsafe fn adopt_module(
        &self,
        handle: Handle,
        ownership: Ownership,
    ) -> Result<(Box<dyn native::Module>, Binary)> {
        let Handle::CalProgram(raw) = handle else {
            return Err(handle.refusal("it is no `CalProgram`"));
        };
        // SAFETY: the image is live, and is dropped only if it is given to us.
        let theirs = unsafe { Executable::around(self.0.library, raw.cast()) };
        // SAFETY: the bytes have just been saved.
        let copy = unsafe { Executable::open(self.0.library, &theirs.save()?) }?;
        let module = Module::inspect(&self.0, copy, false)?;
        if module.has_outputs() {
            return Err(handle.refusal("it is a pixel shader; build it from its text"));
        }
        if ownership == Ownership::Owned {
            drop(std::mem::ManuallyDrop::into_inner(theirs));
        }
        let kernel = native::KernelInfo {
            symbol: "main".into(),
            fixed_group: None,
            params: None,
        };
        Ok((
            Box::new(module),
            Binary::foreign(crate::Backend::Cal, vec![kernel]),
        ))
    }
}
