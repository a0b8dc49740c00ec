//! The shapes of images, and copies to and from them.

use crate::ir::{ImageFact, ImageType};
use crate::{Memory, Pitched, Region, Sampler};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub struct ImageShape {
    pub ty: ImageType,
    /// At least 1 along each axis, and exactly 1 along those that it lacks.
    pub size: [usize; 3],
}

impl ImageShape {
    /// The size of all its pixels.
    #[inline]
    pub fn bytes(self) -> usize {
        self.size.iter().product::<usize>() * self.ty.pixel_bytes()
    }

    /// The box of bytes that `size` pixels make by themselves.
    #[inline]
    pub fn tight(self, [width, height, depth]: [usize; 3]) -> Pitched {
        Pitched::tight([width * self.ty.pixel_bytes(), height, depth])
    }

    /// Where `area` would start, and the box that it would be, if the image were stored row by row.
    pub fn locate(self, area: Area) -> (usize, Pitched) {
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
    pub(crate) fn fact(self, fact: ImageFact, sampler: Option<Sampler>) -> u32 {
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

/// A box of pixels within an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub struct Area {
    pub origin: [usize; 3],
    pub size: [usize; 3],
}

/// Which way a copy between an image and a buffer goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub enum Direction {
    ToImage,
    FromImage,
}

/// An area of an image that is not empty, and as many pixels without gaps in device memory, which
/// start on a multiple of a pixel's size.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "internal")]
pub struct ImageCopy<'a> {
    pub image: &'a dyn Memory,
    pub area: Area,
    pub buffer: Region<'a>,
    pub direction: Direction,
}
