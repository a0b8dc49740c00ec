//! Which images a device has, and making them.

use std::marker::PhantomData;

use super::{Image, Pixel};
use crate::backend::{ImageShape, Images};
use crate::ir::{ImageType, ImageUse, KernelData, MAX_IMAGE_EXTENT};
use crate::runtime::memory::OwnedSpan;
use crate::runtime::profile::{self, ActivityKind};
use crate::runtime::{Device, Source, Stream, closure};
use crate::{Error, MemoryKind, Result};

impl Device {
    /// The most pixels along each axis of an image that has `N`. It is zeros where there are no
    /// images.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn max_image_size<const N: usize>(&self) -> Result<[usize; N]> {
        const { assert!(N >= 1 && N <= 3, "an image has one to three axes") };
        let size = self
            .0
            .raw
            .images()
            .map_or(Ok([0; 3]), |images| images.max_size(N))?;
        Ok(std::array::from_fn(|axis| {
            size[axis].min(MAX_IMAGE_EXTENT as usize)
        }))
    }

    /// What makes its images, if it has those of this type, and kernels can write them where
    /// `writes`.
    pub(in crate::runtime) fn images(&self, ty: ImageType, writes: bool) -> Result<&dyn Images> {
        match self.0.raw.images() {
            Some(images) if images.has(ty, writes)? => Ok(images),
            _ => Err(self.unsupported(format!(
                "{}{ty} images",
                if writes { "kernels that write " } else { "" }
            ))),
        }
    }

    /// Refuses a kernel that has an image parameter which the device cannot serve.
    pub(in crate::runtime) fn check_images(&self, kernel: &KernelData) -> Result<()> {
        kernel.images.iter().try_for_each(|(_, info)| {
            self.images(info.ty, info.usage == ImageUse::Store)
                .map(drop)
        })
    }
}

impl Stream {
    /// Makes an image of zeros. One that is made during a recording starts each replay as zeros.
    ///
    /// # Errors
    /// [`Error::Unsupported`] without [`Feature::Image`](crate::Feature::Image) or beyond
    /// [`max_image_size`](Device::max_image_size), [`Error::InvalidArgument`] for an extent of 0,
    /// and [`Error::OutOfMemory`].
    pub fn image<P: Pixel, const N: usize>(&self, size: [usize; N]) -> Result<Image<P, N>> {
        self.new_image(size, |image| self.fill(image, P::zeroed()))
    }

    /// Makes an image that holds `pixels`: anything that [`copy`](Self::copy) can read, row by row.
    ///
    /// # Errors
    /// As [`image`](Self::image), and if the number of pixels is wrong, or they are an array of
    /// another shape or order.
    pub fn upload_image<P: Pixel, const N: usize>(
        &self,
        size: [usize; N],
        pixels: &(impl Source<P> + ?Sized),
    ) -> Result<Image<P, N>> {
        self.new_image(size, |image| self.copy(pixels, image))
    }

    /// `write` sets every pixel, on this stream.
    fn new_image<P: Pixel, const N: usize>(
        &self,
        size: [usize; N],
        write: impl FnOnce(&mut Image<P, N>) -> Result<()>,
    ) -> Result<Image<P, N>> {
        closure::may_wait()?;
        let (device, shape) = (self.device(), self.device().image_shape::<P, N>(size)?);
        let images = device.images(shape.ty, false)?;
        let memory = profile::on_host(
            ActivityKind::Allocation,
            &"image memory",
            shape.bytes(),
            || match images.allocate_image(shape) {
                Err(Error::OutOfMemory { .. }) => {
                    device.pool().trim();
                    images.allocate_image(shape)
                }
                memory => memory,
            },
        );
        let span = OwnedSpan::unpooled(device, memory?, MemoryKind::Image, shape.bytes());
        let mut image = Image {
            span,
            shape,
            pixel: PhantomData,
        };
        if self.recording.is_some() {
            // It can be read before any replay.
            device.stream()?.fill(&mut image, P::zeroed())?;
        }
        write(&mut image)?;
        Ok(image)
    }
}

impl Device {
    /// The shape of an image of `size`, if this device can have one.
    pub(in crate::runtime) fn image_shape<P: Pixel, const N: usize>(
        &self,
        size: [usize; N],
    ) -> Result<ImageShape> {
        let ty = Image::<P, N>::TYPE;
        if size.contains(&0) {
            return Err(Error::invalid(format!(
                "an image of {size:?} has no pixels"
            )));
        }
        self.images(ty, false)?;
        let most = self.max_image_size::<N>()?;
        if size.iter().zip(most).any(|(&extent, most)| extent > most) {
            return Err(self.unsupported(format!("an image of {size:?}; the largest is {most:?}")));
        }
        let bytes = size.iter().fold(ty.pixel_bytes() as u64, |bytes, &extent| {
            bytes.saturating_mul(extent as u64)
        });
        let limit = self.info().max_allocation.min(isize::MAX as u64);
        if bytes > limit {
            let device = self.info().name.clone();
            let detail = format!("its largest allocation has {limit}");
            return Err(Error::out_of_memory(device, bytes, detail));
        }

        Ok(ImageShape {
            ty,
            size: [0, 1, 2].map(|axis| size.get(axis).copied().unwrap_or(1)),
        })
    }
}
