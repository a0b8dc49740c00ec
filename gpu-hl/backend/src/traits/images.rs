//! Making images. An image is a [`Memory`] that only `copy_image` and launches are given.

use crate::Result;
use crate::ir::ImageType;
use crate::{ImageShape, Memory, Sampler};

/// The part of a device that makes images.
pub trait Images {
    /// Whether it has images of this type, which kernels can read, and write too if `writes`.
    fn has(&self, ty: ImageType, writes: bool) -> Result<bool>;

    /// The most pixels along each of the first `axes` axes.
    fn max_size(&self, axes: usize) -> Result<[usize; 3]>;

    /// Uninitialised, of a type that it has and a size within its limits. No room is `OutOfMemory`.
    fn allocate_image(&self, shape: ImageShape) -> Result<Box<dyn Memory>>;

    /// Readies one of its images for launches with `sampler`, for as long as it lives. The sampler
    /// suits the type.
    fn prepare(&self, _image: &dyn Memory, _sampler: Sampler) -> Result<()> {
        Ok(())
    }
}
