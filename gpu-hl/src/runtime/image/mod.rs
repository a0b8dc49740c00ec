//! Images and textures.
//!
//! An image is a block whose memory is the back end's image. It is tracked by the bytes that its
//! pixels would have if it were stored row by row, and is cleared when it is made, so that no fill
//! of bytes is ever due on it.

mod create;
mod pixel;
mod texture;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

pub use pixel::{Norm, Pixel};
pub(crate) use texture::BoundImage;
pub use texture::Texture;

use super::memory::OwnedSpan;
use super::transfer::{Arranged, Axes, End, Pixels, Readable, Writable};
use super::{Destination, Device, Source, Window, WindowMut};
use crate::backend::{Area, ImageShape};
use crate::ir::ImageType;
use crate::{Error, Result};

/// Pixels along `N` axes, stored as suits a device's texture units. Sizes and positions begin with
/// x.
///
/// [`Stream::copy`](crate::Stream::copy), `fill` and `download` take it, or a region of it, row by
/// row. It can be dropped at any time, which waits for the work that uses it.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let mut image = stream.image::<f32, 2>([3, 2])?;
/// stream.copy(&[1.0, 2.0], &mut image.region_mut([1..3, 1..2])?)?;
/// assert_eq!(stream.download(&image)?, [0.0, 0.0, 0.0, 0.0, 1.0, 2.0]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
pub struct Image<P, const N: usize = 2> {
    pub(super) span: OwnedSpan,
    pub(super) shape: ImageShape,
    pub(super) pixel: PhantomData<P>,
}

impl<P: Pixel, const N: usize> Image<P, N> {
    /// The type as a value, for [`Feature::Image`](crate::Feature::Image) and for building kernels.
    pub const TYPE: ImageType =
        ImageType::new(P::CHANNEL, P::CHANNELS, N).expect("an image has one to three axes");

    /// The number of pixels along each axis.
    pub fn size(&self) -> [usize; N] {
        std::array::from_fn(|axis| self.shape.size[axis])
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        self.span.borrow().device()
    }

    /// A box of its pixels, to copy from.
    ///
    /// # Errors
    /// If a range runs backwards or past the edge.
    pub fn region(&self, part: [Range<usize>; N]) -> Result<Window<'_, P>> {
        Ok(Window::new(self.part(part)?.into()))
    }

    /// A box of its pixels, to copy to or fill.
    ///
    /// # Errors
    /// If a range runs backwards or past the edge.
    pub fn region_mut(&mut self, part: [Range<usize>; N]) -> Result<WindowMut<'_, P>> {
        Ok(WindowMut::new(self.part(part)?.into()))
    }

    /// All of it as the plain numbers that its channels are stored as, to copy from.
    pub fn channels(&self) -> Window<'_, P::Stored> {
        Window::new(self.whole().into())
    }

    /// All of it as the plain numbers that its channels are stored as, to copy to or fill.
    pub fn channels_mut(&mut self) -> WindowMut<'_, P::Stored> {
        WindowMut::new(self.whole().into())
    }

    fn whole(&self) -> Pixels<'_> {
        Pixels {
            image: self.span.borrow(),
            shape: self.shape,
            area: Area {
                origin: [0; 3],
                size: self.shape.size,
            },
        }
    }

    fn part(&self, part: [Range<usize>; N]) -> Result<Pixels<'_>> {
        let size = self.size();
        if part
            .iter()
            .zip(size)
            .any(|(range, extent)| range.start > range.end || range.end > extent)
        {
            return Err(Error::invalid(format!(
                "{part:?} is not a region within an image of {size:?}"
            )));
        }
        let ranges = [0, 1, 2].map(|axis| part.get(axis).cloned().unwrap_or(0..1));
        let area = Area {
            origin: ranges.clone().map(|range| range.start),
            size: ranges.map(|range| range.len()),
        };
        Ok(Pixels {
            area,
            ..self.whole()
        })
    }
}

impl<P: Pixel, const N: usize> Arranged for Image<P, N> {
    fn arrangement(&self) -> Axes<'_> {
        Axes::of_box::<P, _>(&self.end(), None)
    }
}

impl<P: Pixel, const N: usize> Source<P> for Image<P, N> {}
impl<P: Pixel, const N: usize> Readable for Image<P, N> {
    fn end(&self) -> End<'_, &[u8]> {
        self.whole().into()
    }
}

impl<P: Pixel, const N: usize> Destination<P> for Image<P, N> {}
impl<P: Pixel, const N: usize> Writable for Image<P, N> {
    fn end_mut(&mut self) -> End<'_, &mut [u8]> {
        self.whole().into()
    }
}

impl<P: Pixel, const N: usize> fmt::Debug for Image<P, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Image({} of {:?} on {})",
            Self::TYPE,
            self.size(),
            self.device()
        )
    }
}
