//! What a back end's images must do. An image is a [`Memory`] that only `copy_image` and launches
//! are given.

use std::sync::Mutex;

use super::{Memory, Pitched, Region, Sampler};
use crate::Result;
use crate::ir::{ImageFact, ImageType};
use crate::sync::lock;

/// The part of a device that makes images.
pub(crate) trait Images {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ImageShape {
    pub ty: ImageType,
    /// At least 1 along each axis, and exactly 1 along those that it lacks.
    pub size: [usize; 3],
}

/// A box of pixels within an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Area {
    pub origin: [usize; 3],
    pub size: [usize; 3],
}

/// Which way a copy between an image and a buffer goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    ToImage,
    FromImage,
}

/// An area of an image that is not empty, and as many pixels without gaps in device memory, which
/// start on a multiple of a pixel's size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageCopy<'a> {
    pub image: &'a dyn Memory,
    pub area: Area,
    pub buffer: Region<'a>,
    pub direction: Direction,
}

impl ImageShape {
    pub(crate) fn bytes(self) -> usize {
        self.size.iter().product::<usize>() * self.ty.pixel_bytes()
    }

    /// The box of bytes that `size` pixels make by themselves.
    pub(crate) fn tight(self, [width, height, depth]: [usize; 3]) -> Pitched {
        Pitched::tight([width * self.ty.pixel_bytes(), height, depth])
    }

    /// Where `area` would start, and the box that it would be, if the image were stored row by row.
    pub(crate) fn locate(self, area: Area) -> (usize, Pitched) {
        let whole = self.tight(self.size);
        let [x, y, z] = area.origin;
        let start = z * whole.slice_pitch + y * whole.row_pitch + x * self.ty.pixel_bytes();
        (
            start,
            Pitched {
                size: self.tight(area.size).size,
                ..whole
            },
        )
    }

    /// The bits that a kernel is given.
    pub(super) fn fact(self, fact: ImageFact, sampler: Option<Sampler>) -> u32 {
        let normalized = sampler.is_some_and(|sampler| sampler.normalized);
        let float = match fact {
            ImageFact::Extent(axis) => return self.size[usize::from(axis)] as u32,
            ImageFact::Step(axis) if normalized => (self.size[usize::from(axis)] as f32).recip(),
            ImageFact::Step(_) => 1.0,
            // From here on every float is an even number, and so means what 0 does.
            ImageFact::Reach if sampler.is_some_and(Sampler::repeats) => {
                (1 << f32::MANTISSA_DIGITS) as f32
            }
            // These two are over half a pixel outside, beyond which nothing changes.
            ImageFact::Reach if normalized => 2.0,
            ImageFact::Reach => (self.size.into_iter().fold(0, usize::max) + 1) as f32,
        };
        float.to_bits()
    }
}

/// A driver's object for each sampler that an image has been prepared for, of which there are a
/// dozen at most.
#[derive(Debug)]
pub(super) struct Prepared<T>(pub Mutex<Vec<(Sampler, T)>>);

impl<T> Prepared<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    /// What `read` takes from the sampler's object, which is made if it is the first time.
    pub(super) fn get<R>(
        &self,
        sampler: Sampler,
        make: impl FnOnce() -> Result<T>,
        read: impl Fn(&T) -> R,
    ) -> Result<R> {
        let mut objects = lock(&self.0);
        if let Some((_, object)) = objects.iter().find(|(known, _)| *known == sampler) {
            return Ok(read(object));
        }
        let object = make()?;
        let result = read(&object);
        objects.push((sampler, object));
        Ok(result)
    }
}
