//! Images, which are stored row by row.

use super::memory::{HostMemory, OwnedRegion};
use super::sample::sample;
use super::word::{Bits, Slot, Word, with_bits};
use super::{HostDevice, downcast};
use crate::Result;
use crate::ir::{ImageType, ImageUse};
use crate::{Direction, ImageCopy, ImageShape, Images, Memory, Queue, Region, Sampler};

/// The most pixels along an axis.
const MAX_EXTENT: usize = 1 << 16;

impl Images for HostDevice {
    fn has(&self, _: ImageType, _: bool) -> Result<bool> {
        Ok(true)
    }

    fn max_size(&self, _: usize) -> Result<[usize; 3]> {
        Ok([MAX_EXTENT; 3])
    }

    fn allocate_image(&self, shape: ImageShape) -> Result<Box<dyn Memory>> {
        Ok(Box::new(HostImage {
            memory: HostMemory::new(shape.bytes(), &self.budget)?,
            shape,
        }))
    }
}

#[derive(Debug)]
struct HostImage {
    memory: HostMemory,
    shape: ImageShape,
}

impl Memory for HostImage {}

/// An image as a launch has it.
pub(super) struct OwnedImage {
    pub pixels: OwnedRegion,
    pub shape: ImageShape,
    pub sampler: Option<Sampler>,
}

impl OwnedImage {
    pub(super) fn new(image: &dyn Memory, sampler: Option<Sampler>) -> Self {
        let HostImage { memory, shape } = downcast(image);
        Self {
            pixels: OwnedRegion::new(Region {
                memory,
                offset: 0,
                bytes: shape.bytes(),
            }),
            shape: *shape,
            sampler,
        }
    }

    /// One lane's access, which gives the channels that it reads. `operands` are the position, and
    /// then the channels of a store. It indexes a slice, so a bad position panics and touches
    /// nothing.
    pub(super) fn access(&self, usage: ImageUse, operands: &[u64]) -> [u64; 4] {
        let shape = self.shape;
        let (position, values) = operands.split_at(shape.ty.axes());
        let at = [0, 1, 2].map(|axis| position.get(axis).map_or(0, |&bits| bits as u32));
        let mut channels = [0; 4];
        with_bits!(shape.ty.channel().stored(), W => {
            // SAFETY: if the image is written, only its launch touches it, and always through
            // atomics of a channel's size.
            let slots = unsafe { self.pixels.view().slots::<<W as Bits>::Atomic>() };
            let pixel = || {
                let [x, y, z] = at.map(|coordinate| coordinate as usize);
                let [width, height, _] = shape.size;
                let first = ((z * height + y) * width + x) * shape.ty.channels();
                &slots[first..][..shape.ty.channels()]
            };
            match usage {
                ImageUse::Load => for (slot, channel) in pixel().iter().zip(&mut channels) {
                    *channel = slot.read().raw();
                },
                ImageUse::Store => for (slot, &value) in pixel().iter().zip(values) {
                    slot.write(W::from_raw(value));
                },
                ImageUse::Sample => {
                    let sampler = self.sampler.expect("a texture's argument has a sampler");
                    let stored = |index: usize| slots[index].read().raw();
                    channels = sample(shape, sampler, at.map(f32::from_bits), stored).map(u64::from);
                }
            }
        });
        channels
    }
}

/// # Safety
/// As for [`Queue::copy_image`].
pub(super) unsafe fn copy(queue: &dyn Queue, copy: ImageCopy<'_>) -> Result<()> {
    let HostImage { memory, shape } = downcast(copy.image);
    let (offset, rows) = shape.locate(copy.area);
    let image = (
        Region {
            memory,
            offset,
            bytes: rows.spanned_bytes(),
        },
        rows,
    );
    let buffer = (copy.buffer, shape.tight(copy.area.size));
    let (from, to) = if copy.direction == Direction::ToImage {
        (buffer, image)
    } else {
        (image, buffer)
    };
    // SAFETY: the boxes are of one size, each spans its region, and the caller vouches for the
    // rest.
    unsafe { queue.copy_pitched(from, to) }
}
