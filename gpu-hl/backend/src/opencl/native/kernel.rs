//! A native kernel, and its launch.

use std::ptr::null;
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use smallvec::SmallVec;

use super::parts::Part;
use crate::Result;
use crate::helpers::{c_string, downcast};
use crate::native::{KernelInfo, Slot};
use crate::opencl::context::Context;
use crate::opencl::image::Image;
use crate::opencl::library::{Owned, call, create};
use crate::opencl::memory::Memory;
use crate::opencl::program::{describe, enqueue, max_group_size};
use crate::sync::lock;
use crate::{INLINE_ARGUMENTS, KernelAttributes, Launch, Program};

#[derive(Debug)]
pub(in crate::opencl) struct Kernel {
    /// A kernel holds its arguments, so it is locked from setting them until it is enqueued.
    pub kernel: Mutex<Owned<cl_kernel>>,
    slots: Vec<Slot>,
    /// As they were before any launch, since the driver counts the shared memory of the last one's
    /// arguments.
    attributes: KernelAttributes,
    _program: Arc<Owned<cl_program>>,
    _context: Arc<Context>,
}

pub(super) fn create_kernel(program: &Owned<cl_program>, name: &str) -> Result<Owned<cl_kernel>> {
    let library = &program.library;
    let name = c_string(name)?;
    // SAFETY: the program is live, the name ends in NUL, and the new kernel has no other owner.
    unsafe {
        Ok(Owned::new(
            library,
            create!(library.clCreateKernel(program.raw(), name.as_ptr()))?,
        ))
    }
}

impl Kernel {
    pub(super) fn new(
        context: &Arc<Context>,
        program: &Arc<Owned<cl_program>>,
        info: &KernelInfo,
        slots: Vec<Slot>,
    ) -> Result<Self> {
        let kernel = create_kernel(program, &info.symbol)?;
        let mut attributes = KernelAttributes::default();
        describe(context, &kernel, &mut attributes)?;
        attributes.max_group_size = max_group_size(context, &kernel, attributes.private_bytes)?;
        Ok(Self {
            kernel: Mutex::new(kernel),
            slots,
            attributes,
            _program: program.clone(),
            _context: context.clone(),
        })
    }

    /// # Safety
    /// `queue` is live and of this kernel's context, and the rest is as for
    /// [`Queue::launch`](crate::Queue::launch).
    pub(in crate::opencl) unsafe fn launch(
        &self,
        queue: cl_command_queue,
        launch: &Launch<'_>,
    ) -> Result<()> {
        // Setting an argument does not keep it alive.
        let mut parts = SmallVec::<[Part; INLINE_ARGUMENTS]>::new();
        let kernel = lock(&self.kernel);
        let mut next = 0;
        let library = &kernel.library;
        for (&slot, index) in self.slots.iter().zip(0..) {
            let mut words = SmallVec::<[u64; INLINE_ARGUMENTS]>::new();
            let (bytes, taken) = match slot {
                Slot::Buffer { .. } | Slot::Constant => {
                    let region = launch.region(next)?;
                    let memory = downcast::<Memory>(region.memory)?;
                    let mut object = memory.handle.raw();
                    // Constant memory is scarce, and drivers count the whole buffer against it.
                    if region.offset > 0 && region.bytes > 0 || slot == Slot::Constant {
                        let origin = if region.bytes > 0 { region.offset } else { 0 };
                        let part = memory
                            .parts
                            .get(&memory.handle, origin, region.bytes.max(1))?;
                        object = part.raw();
                        parts.push(part);
                    }
                    words.push(object.expose_provenance() as u64);
                    (size_of::<cl_mem>(), 1)
                }
                Slot::Value { bytes } => {
                    for position in next..next + bytes.div_ceil(8) {
                        words.push(launch.scalar(position)?);
                    }
                    (bytes, words.len())
                }
                Slot::Image { .. } => {
                    words.push(launch.image::<Image>(next)?.0.object().expose_provenance() as u64);
                    (size_of::<cl_mem>(), 1)
                }
                Slot::Sampler => {
                    let (image, sampler) = launch.texture::<Image>(next - 1)?;
                    words.push(image.sampler(sampler)?.expose_provenance() as u64);
                    (size_of::<cl_sampler>(), 0)
                }
                Slot::Shared => (launch.scalar(next)? as usize, 1),
                Slot::DynamicShared => (launch.extras.shared_bytes as usize, 0),
            };
            next += taken;
            let value = if words.is_empty() {
                null()
            } else {
                words.as_ptr().cast()
            };
            // SAFETY: the kernel is locked, and the words hold `bytes`, their low bytes first.
            // Shared memory has no value.
            unsafe { call!(library.clSetKernelArg(kernel.raw(), index, bytes, value)) }?;
        }
        // SAFETY: every argument is set, and the caller vouches for the rest.
        unsafe { enqueue(queue, &kernel, launch, false) }
    }
}

impl Program for Kernel {
    fn max_group_size(&self) -> u32 {
        self.attributes.max_group_size
    }

    fn describe(&self, attributes: &mut KernelAttributes) -> Result<()> {
        attributes.shared_bytes = self.attributes.shared_bytes;
        attributes.private_bytes = self.attributes.private_bytes;
        attributes.preferred_group_multiple = self.attributes.preferred_group_multiple.max(1);
        Ok(())
    }
}
