//! The builder's images and textures.

use super::Builder;
use crate::ir::stmt::Values;
use crate::ir::{
    Expr, Image, ImageAccess, ImageFact, ImageInfo, ImageType, ImageUse, Param, Scalar, Stmt, Value,
};

impl Builder {
    /// Adds an image parameter that is only loaded from. Its argument is `&` of an
    /// [`Image`](../struct.Image.html).
    pub fn image(&mut self, name: &str, ty: ImageType) -> Image {
        self.add_image(name, ty, ImageUse::Load)
    }

    /// Adds an image parameter that is only stored to. Its argument is `&mut` of an
    /// [`Image`](../struct.Image.html).
    pub fn image_mut(&mut self, name: &str, ty: ImageType) -> Image {
        self.add_image(name, ty, ImageUse::Store)
    }

    /// Adds an image parameter that is sampled or loaded from. Its argument is a
    /// [`Texture`](../struct.Texture.html), and a new sampler does not compile a new kernel.
    pub fn texture(&mut self, name: &str, ty: ImageType) -> Image {
        self.add_image(name, ty, ImageUse::Sample)
    }

    /// The number of pixels along `axis`, as `U32`. Axis 0 is x.
    pub fn image_size(&mut self, image: Image, axis: u8) -> Value {
        self.define(Scalar::U32, Expr::Image(image, ImageFact::Extent(axis)))
    }

    /// The channels that the texture's sampler gives for `position`, which is an `F32` for each
    /// axis. Any position will do, and a NaN counts as positive infinity.
    pub fn sample(&mut self, texture: Image, position: &[Value]) -> Vec<Value> {
        self.read_image(texture, ImageUse::Sample, position, &[])
    }

    /// As [`sample`](Self::sample), further on by `offset`: an integer for each axis, which counts
    /// pixels whatever the sampler's coordinates are.
    pub fn sample_offset(
        &mut self,
        texture: Image,
        position: &[Value],
        offset: &[Value],
    ) -> Vec<Value> {
        if offset.len() != position.len() {
            self.complain("a sample needs as many offsets as coordinates");
        }
        self.read_image(texture, ImageUse::Sample, position, offset)
    }

    /// The channels of the pixel at `position`, which is any integer for each axis. No sampler
    /// takes part. Out of range, it gives zeros and is reported.
    pub fn load_pixel(&mut self, image: Image, position: &[Value]) -> Vec<Value> {
        self.read_image(image, ImageUse::Load, position, &[])
    }

    /// Sets the pixel at `position` to the nearest that its format holds. Out of range, it is
    /// skipped and reported.
    pub fn store_pixel(&mut self, image: Image, position: &[Value], channels: &[Value]) {
        let position = position.into();
        let offset = Values::new();
        let pixel = channels.into();
        self.push(Stmt::Image(Box::new(ImageAccess {
            image,
            usage: ImageUse::Store,
            position,
            offset,
            pixel,
        })));
    }

    fn add_image(&mut self, name: &str, ty: ImageType, usage: ImageUse) -> Image {
        let image = self.kernel.images.push(ImageInfo {
            name: name.into(),
            ty,
            usage,
        });
        self.kernel.params.push(Param::Image(image));
        image
    }

    fn read_image(
        &mut self,
        image: Image,
        usage: ImageUse,
        position: &[Value],
        offset: &[Value],
    ) -> Vec<Value> {
        // The validator reports an image from another builder, once the caller has taken the
        // channels that it expects.
        let ty = self.kernel.images.get(image).map(|info| info.ty);
        let (scalar, channels) =
            ty.map_or((Scalar::F32, 4), |ty| (ty.channel.scalar(), ty.channels));
        let pixel: Values = (0..channels).map(|_| self.fresh(scalar)).collect();
        let access = ImageAccess {
            image,
            usage,
            position: position.into(),
            offset: offset.into(),
            pixel: pixel.clone(),
        };
        self.push(Stmt::Image(Box::new(access)));
        pixel.into_vec()
    }
}
