//! A native kernel, and its launch.

use std::ffi::c_void;

use cuda_sys::driver::{CUstream, Driver};
use smallvec::SmallVec;

use crate::Result;
use crate::cuda::function::Function;
use crate::cuda::image::Image;
use crate::cuda::memory::address;
use crate::helpers::downcast;
use crate::native::Slot;
use crate::{
    Argument, CacheSetting, INLINE_ARGUMENTS, KernelAttributes, Launch, Program, Residency,
};

#[derive(Debug)]
pub(in crate::cuda) struct Kernel {
    pub function: Function,
    pub(super) slots: Vec<Slot>,
}

impl Kernel {
    /// # Safety
    /// `stream` is live and of the current context, and the rest is as for
    /// [`Queue::launch`](crate::Queue::launch).
    #[inline]
    pub(in crate::cuda) unsafe fn launch(
        &self,
        cu: &Driver,
        stream: CUstream,
        launch: &Launch<'_>,
    ) -> Result<()> {
        let mut words = SmallVec::<[u64; INLINE_ARGUMENTS]>::new();
        for (position, argument) in launch.arguments.iter().enumerate() {
            words.push(match *argument {
                Argument::Buffer(region) => address(region)?,
                Argument::Image(image, None) => downcast::<Image>(image)?.surface(),
                Argument::Image(image, Some(sampler)) => {
                    downcast::<Image>(image)?.texture(sampler)?
                }
                _ => launch.scalar(position)?,
            });
        }
        let mut pointers = SmallVec::<[*mut c_void; INLINE_ARGUMENTS]>::new();
        let mut next = words.as_mut_ptr();
        for &slot in &self.slots {
            pointers.push(next.cast());
            next = next.wrapping_add(if let Slot::Value { bytes } = slot {
                bytes.div_ceil(8)
            } else {
                1
            });
        }
        // SAFETY: the arguments fill the slots, so each pointer is to as many bytes as its
        // parameter has.
        unsafe { self.function.launch(cu, stream, launch, &mut pointers) }
    }
}

impl Program for Kernel {
    fn max_group_size(&self) -> u32 {
        self.function.max_group_size
    }

    fn describe(&self, attributes: &mut KernelAttributes) -> Result<()> {
        self.function.describe(attributes)
    }

    fn residency(&self, lanes: u32, shared_bytes: u32) -> Result<Residency> {
        self.function.residency(lanes, shared_bytes)
    }

    fn set_cache(&self, setting: CacheSetting) -> Result<()> {
        self.function.set_cache(setting)
    }
}
