//! Images of every type behind one trait, so that a case is compiled once and not for each.

use anyhow::Result;
use gpu_hl::Backend;
use gpu_hl::ir::ImageType;
use gpu_hl::{Arg, Device, DeviceKind, Error, Feature, Image, Norm, Pixel, Sampler, Stream, f16};

use crate::harness::{Context, refused, skip};

/// The most written images that OpenCL promises a kernel.
pub(super) const IMAGES_PER_KERNEL: usize = 8;

pub(super) trait AnyImage {
    fn bytes(&self, stream: &Stream) -> gpu_hl::Result<Vec<u8>>;
    fn read(&self) -> Arg<'_>;
    fn written(&mut self) -> Arg<'_>;
    fn sampled(&self, sampler: Sampler) -> gpu_hl::Result<Arg<'_>>;
}

impl<P: Pixel, const N: usize> AnyImage for Image<P, N> {
    fn bytes(&self, stream: &Stream) -> gpu_hl::Result<Vec<u8>> {
        Ok(bytemuck::cast_slice(&stream.download(self)?).to_vec())
    }

    fn read(&self) -> Arg<'_> {
        self.into()
    }

    fn written(&mut self) -> Arg<'_> {
        self.into()
    }

    fn sampled(&self, sampler: Sampler) -> gpu_hl::Result<Arg<'_>> {
        self.texture(sampler).map(Arg::from)
    }
}

type Upload = fn(&Stream, [usize; 3], &[u8]) -> gpu_hl::Result<Box<dyn AnyImage>>;

#[derive(Clone, Copy)]
pub(super) struct Format {
    pub ty: ImageType,
    /// Takes a size whose unused axes are 1.
    pub upload: Upload,
}

impl Format {
    fn of<P: Pixel, const N: usize>() -> Self {
        let upload: Upload = |stream, size, bytes| {
            let pixels: Vec<P> = bytemuck::pod_collect_to_vec(bytes);
            Ok(Box::new(stream.upload_image::<P, N>(
                std::array::from_fn(|axis| size[axis]),
                &pixels,
            )?))
        };
        Self {
            ty: Image::<P, N>::TYPE,
            upload,
        }
    }

    pub(super) fn all() -> Vec<Self> {
        let mut all = Vec::new();
        macro_rules! add {
            ($($pixel:ty),*) => { $(all.extend([Self::of::<$pixel, 1>(), Self::of::<$pixel, 2>(), Self::of::<$pixel, 3>()]);)* };
        }
        macro_rules! add_channels {
            ($($plain:ty),*; $($normalized:ty),*) => {
                $(add!($plain, [$plain; 2], [$plain; 4]);)*
                $(add!(Norm<$normalized>, Norm<[$normalized; 2]>, Norm<[$normalized; 4]>);)*
            };
        }
        add_channels!(u8, i8, u16, i16, u32, i32, f16, f32; u8, i8, u16, i16);
        all
    }

    /// Those of `formats` that the device has, after seeing that it refuses the rest. With none,
    /// the case is skipped.
    pub(super) fn supported(
        stream: &Stream,
        formats: impl IntoIterator<Item = Self>,
    ) -> Result<Vec<Self>> {
        let (present, absent): (Vec<_>, Vec<_>) = formats
            .into_iter()
            .partition(|format| stream.device().supports(Feature::Image(format.ty)));
        for Self { ty, upload } in absent {
            let error = refused(upload(stream, [1; 3], &[0; 16]), &[&ty.to_string()])?;
            anyhow::ensure!(
                matches!(error, Error::Unsupported { .. }),
                "{ty}: {error:?}"
            );
        }
        if present.is_empty() {
            Err(skip("the device has no such images"))
        } else {
            Ok(present)
        }
    }

    /// Processors compile image kernels slowly, so unless the run is full they take each pixel with
    /// one number of axes.
    pub(super) fn with_channels(
        context: &Context,
        stream: &Stream,
        channels: usize,
    ) -> Result<Vec<Self>> {
        let all_axes = context.full
            || context.device.info().kind == DeviceKind::Gpu
            || context.device.info().backend == Backend::Cal;
        let chosen = |ty: ImageType| {
            all_axes || (ty.channel() as usize + channels.ilog2() as usize) % 3 + 1 == ty.axes()
        };
        Self::supported(
            stream,
            Self::all()
                .into_iter()
                .filter(|format| format.ty.channels() == channels && chosen(format.ty)),
        )
    }

    /// Odd, small, and different along each axis.
    pub(super) fn size(self) -> [usize; 3] {
        [[37, 1, 1], [7, 5, 1], [5, 3, 2]][self.ty.axes() - 1]
    }
}

/// Skips the rest of a case unless there are images of three axes.
pub(super) fn need_volumes(device: &Device) -> Result<()> {
    if device.max_image_size::<3>()? == [0; 3] {
        Err(skip("it has no 3D images; the others passed"))
    } else {
        Ok(())
    }
}

/// Skips the case unless kernels can read and write images of each of `types`.
pub(super) fn need(device: &Device, types: &[ImageType]) -> Result<()> {
    match types
        .iter()
        .find(|&&ty| !device.supports(Feature::ImageWrites(ty)))
    {
        Some(ty) => Err(skip(format!("the device cannot write {ty} images"))),
        None => Ok(()),
    }
}
