//! Images as kernels are given them.

use super::{Image, Pixel};
use crate::ir::{ImageType, ImageUse};
use crate::runtime::{Mode, Span, closure};
use crate::{Arg, Error, Result, Sampler};

/// An image with a sampler, which kernels read at any position. [`Image::texture`] makes one.
#[derive(Clone, Copy, Debug)]
pub struct Texture<'a, P: Pixel, const N: usize = 2> {
    image: &'a Image<P, N>,
    sampler: Sampler,
}

impl<P: Pixel, const N: usize> Image<P, N> {
    /// Pairs it with `sampler`. That is cheap after the first time for each sampler.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] for linear filtering of integers, and for wrapping or mirroring
    /// without normalised coordinates. No API defines those.
    pub fn texture(&self, sampler: Sampler) -> Result<Texture<'_, P, N>> {
        closure::may_wait()?;
        let refuse =
            |why: String| Error::invalid(format!("cannot sample a {} image: {why}", Self::TYPE));
        if sampler.linear && P::CHANNEL.scalar().is_integer() {
            return Err(refuse(
                "integers have no linear filtering; use `Norm` or float pixels".into(),
            ));
        }
        if sampler.repeats() && !sampler.normalized {
            return Err(refuse(format!(
                "`AddressMode::{:?}` needs normalised coordinates",
                sampler.address
            )));
        }
        let images = self
            .device()
            .0
            .raw
            .images()
            .expect("a device that made an image has images");
        images.prepare(self.span.borrow().region().memory, sampler)?;
        Ok(Texture {
            image: self,
            sampler,
        })
    }
}

impl<'a, P: Pixel, const N: usize> Texture<'a, P, N> {
    /// The image that it reads.
    pub fn image(&self) -> &'a Image<P, N> {
        self.image
    }

    /// How it reads it.
    pub fn sampler(&self) -> Sampler {
        self.sampler
    }
}

/// An image or a texture as an argument.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BoundImage<'a> {
    pub span: Span<'a>,
    pub ty: ImageType,
    /// `Write` if it was borrowed mutably.
    pub mode: Mode,
    pub sampler: Option<Sampler>,
}

impl<'a> BoundImage<'a> {
    /// What a launch does to it as the parameter `name`, which has its type, or why it cannot be
    /// that.
    pub(in crate::runtime) fn use_as(
        self,
        name: &str,
        usage: ImageUse,
    ) -> Result<(Span<'a>, Mode), String> {
        match usage {
            ImageUse::Store if self.mode == Mode::Read => {
                Err(format!("it writes `{name}`, so pass that with `&mut`"))
            }
            ImageUse::Sample if self.sampler.is_none() => {
                Err(format!("it samples `{name}`, so pass a texture"))
            }
            ImageUse::Store => Ok((self.span, Mode::Write)),
            ImageUse::Load | ImageUse::Sample => Ok((self.span, Mode::Read)),
        }
    }
}

impl<'a, P: Pixel, const N: usize> From<&'a Image<P, N>> for BoundImage<'a> {
    fn from(image: &'a Image<P, N>) -> Self {
        Self {
            span: image.span.borrow(),
            ty: Image::<P, N>::TYPE,
            mode: Mode::Read,
            sampler: None,
        }
    }
}

impl<'a, P: Pixel, const N: usize> From<&'a mut Image<P, N>> for BoundImage<'a> {
    fn from(image: &'a mut Image<P, N>) -> Self {
        Self {
            mode: Mode::Write,
            ..Self::from(&*image)
        }
    }
}

impl<'a, P: Pixel, const N: usize> From<Texture<'a, P, N>> for BoundImage<'a> {
    fn from(texture: Texture<'a, P, N>) -> Self {
        Self {
            sampler: Some(texture.sampler),
            ..texture.image.into()
        }
    }
}

macro_rules! image_args {
    ($($image:ty),*) => {$(
        impl<'a, P: Pixel, const N: usize> From<$image> for Arg<'a> {
            fn from(image: $image) -> Self {
                Self::image(image.into())
            }
        }
    )*};
}
image_args!(&'a Image<P, N>, &'a mut Image<P, N>, Texture<'a, P, N>);
