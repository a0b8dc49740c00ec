//! Images, which are stored row by row.

use super::memory::{HostMemory, OwnedRegion};
use super::{HostDevice, downcast};
use crate::Result;
use crate::ir::ImageType;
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
