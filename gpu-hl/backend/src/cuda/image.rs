//! Images, which are CUDA arrays: each with a surface object, and a texture object for each
//! sampler.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use cuda_sys::driver::{CUdevice_attribute as Attribute, *};

use super::context::Context;
use super::device::Device;
use super::library::call;
use super::memory::{address, explain};
use crate::Result;
use crate::helpers::{PerSampler, Raw, downcast};
use crate::ir::{Channel, ImageType, Scalar};
use crate::sync::get_mut;
use crate::{AddressMode, Direction, ImageCopy, ImageShape, Images, MemoryKind, Sampler};

/// For images of one, two and three axes, the limits of a texture and of a surface along each.
const LIMITS: [&[[Attribute; 2]]; 3] = [
    &[[
        Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH,
        Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH,
    ]],
    &[
        [
            Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH,
            Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH,
        ],
        [
            Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT,
            Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT,
        ],
    ],
    &[
        [
            Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH,
            Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH,
        ],
        [
            Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
            Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT,
        ],
        [
            Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH,
            Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH,
        ],
    ],
];

impl Images for Device {
    fn has(&self, _: ImageType, _: bool) -> Result<bool> {
        Ok(true)
    }

    fn max_size(&self, axes: usize) -> Result<[usize; 3]> {
        let mut size = [1; 3];
        for (extent, &[texture, surface]) in size.iter_mut().zip(LIMITS[axes - 1]) {
            *extent = self
                .context
                .attribute(texture)?
                .min(self.context.attribute(surface)?) as usize;
        }
        Ok(size)
    }

    fn allocate_image(&self, shape: ImageShape) -> Result<Box<dyn crate::Memory>> {
        Ok(Box::new(Image::new(&self.context, shape)?))
    }

    fn prepare(&self, image: &dyn crate::Memory, sampler: Sampler) -> Result<()> {
        downcast::<Image>(image)?.texture(sampler).map(drop)
    }
}

#[derive(Debug)]
pub(super) struct Image {
    context: Arc<Context>,
    pub shape: ImageShape,
    pub array: Raw<CUarray>,
    /// Whether it frees the array.
    pub owned: bool,
    /// Absent only while the image is made.
    surface: Option<CUsurfObject>,
    textures: PerSampler<CUtexObject>,
}

impl crate::Memory for Image {}

impl Image {
    pub(super) fn descriptor(shape: ImageShape) -> CUDA_ARRAY3D_DESCRIPTOR {
        // Zero marks an axis that the array lacks.
        let [width, height, depth] = [0, 1, 2].map(|axis| {
            if axis < shape.ty.axes() {
                shape.size[axis]
            } else {
                0
            }
        });
        CUDA_ARRAY3D_DESCRIPTOR {
            Width: width,
            Height: height,
            Depth: depth,
            Format: format(shape.ty.channel()),
            NumChannels: shape.ty.channels() as u32,
            Flags: CUDA_ARRAY3D_SURFACE_LDST,
        }
    }

    fn new(context: &Arc<Context>, shape: ImageShape) -> Result<Self> {
        let cu = context.current()?;
        let mut array = null_mut();
        let descriptor = Self::descriptor(shape);
        // SAFETY: the pointers are to live locals.
        let made = unsafe { call!(cu.cuArray3DCreate_v2(&mut array, &descriptor)) };
        made.map_err(|error| explain(context, MemoryKind::Device, shape.bytes(), error))?;
        // SAFETY: the array has just been made so.
        unsafe { Self::around(context, shape, array, true) }
    }

    /// # Safety
    /// `array` is live, and has the descriptor of `shape`.
    pub(super) unsafe fn around(
        context: &Arc<Context>,
        shape: ImageShape,
        array: CUarray,
        owned: bool,
    ) -> Result<Self> {
        let array = Raw(array);
        let textures = PerSampler::new();
        let mut image = Self {
            context: context.clone(),
            shape,
            array,
            owned,
            surface: None,
            textures,
        };
        let cu = context.current()?;
        let mut surface = 0;
        // SAFETY: the pointers are to live locals, and the array is live.
        unsafe { call!(cu.cuSurfObjectCreate(&mut surface, &image.resource())) }?;
        image.surface = Some(surface);
        Ok(image)
    }

    fn resource(&self) -> CUDA_RESOURCE_DESC {
        let mut resource = CUDA_RESOURCE_DESC {
            resType: CUresourcetype::CU_RESOURCE_TYPE_ARRAY,
            ..Default::default()
        };
        resource.res.array.hArray = self.array.0;
        resource
    }

    pub(super) fn surface(&self) -> CUsurfObject {
        self.surface.expect("a finished image has a surface")
    }

    pub(super) fn texture(&self, sampler: Sampler) -> Result<CUtexObject> {
        let make = || {
            let cu = self.context.current()?;
            let mut texture = 0;
            let descriptor = describe(sampler, self.shape.ty);
            // SAFETY: the pointers are to live locals, and the array is live.
            unsafe {
                call!(cu.cuTexObjectCreate(&mut texture, &self.resource(), &descriptor, null()))
            }?;
            Ok(texture)
        };
        self.textures.get(sampler, make, |&texture| texture)
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: the objects are this one's, and no work in flight uses them.
        unsafe {
            for &mut (_, texture) in get_mut(&mut self.textures.0) {
                self.context
                    .release(|cu| call!(cu.cuTexObjectDestroy(texture)));
            }
            if let Some(surface) = self.surface {
                self.context
                    .release(|cu| call!(cu.cuSurfObjectDestroy(surface)));
            }
            if self.owned {
                self.context
                    .release(|cu| call!(cu.cuArrayDestroy(self.array.0)));
            }
        }
    }
}

/// An array does not know that its integers are normalised: a texture does.
fn format(channel: Channel) -> CUarray_format {
    match channel.stored() {
        _ if channel == Channel::F16 => CUarray_format::CU_AD_FORMAT_HALF,
        Scalar::U8 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8,
        Scalar::I8 => CUarray_format::CU_AD_FORMAT_SIGNED_INT8,
        Scalar::U16 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT16,
        Scalar::I16 => CUarray_format::CU_AD_FORMAT_SIGNED_INT16,
        Scalar::U32 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32,
        Scalar::I32 => CUarray_format::CU_AD_FORMAT_SIGNED_INT32,
        _ => CUarray_format::CU_AD_FORMAT_FLOAT,
    }
}

fn describe(sampler: Sampler, ty: ImageType) -> CUDA_TEXTURE_DESC {
    // A border along an axis that the image lacks could be blended in.
    let mode = |axis: usize| match if axis < ty.axes() {
        sampler.address
    } else {
        AddressMode::Clamp
    } {
        AddressMode::Clamp => CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
        AddressMode::Border => CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
        AddressMode::Wrap => CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
        AddressMode::Mirror => CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
    };
    let integers = if ty.channel().scalar().is_integer() {
        CU_TRSF_READ_AS_INTEGER
    } else {
        0
    };
    CUDA_TEXTURE_DESC {
        addressMode: std::array::from_fn(mode),
        filterMode: match sampler.linear {
            true => CUfilter_mode::CU_TR_FILTER_MODE_LINEAR,
            false => CUfilter_mode::CU_TR_FILTER_MODE_POINT,
        },
        flags: integers
            | if sampler.normalized {
                CU_TRSF_NORMALIZED_COORDINATES
            } else {
                0
            },
        ..Default::default()
    }
}

/// What `cuMemcpy3DAsync` takes to make `copy`.
pub(super) fn describe_copy(copy: ImageCopy<'_>) -> Result<CUDA_MEMCPY3D> {
    let image = downcast::<Image>(copy.image)?;
    let buffer = address(copy.buffer)?;
    let [x, y, z] = copy.area.origin;
    let [width, rows, slices] = image.shape.tight(copy.area.size).size;
    let size = CUDA_MEMCPY3D {
        WidthInBytes: width,
        Height: rows,
        Depth: slices,
        ..Default::default()
    };
    Ok(match copy.direction {
        Direction::ToImage => CUDA_MEMCPY3D {
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            srcDevice: buffer,
            srcPitch: width,
            srcHeight: rows,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_ARRAY,
            dstArray: image.array.0,
            dstXInBytes: x * image.shape.ty.pixel_bytes(),
            dstY: y,
            dstZ: z,
            ..size
        },
        Direction::FromImage => CUDA_MEMCPY3D {
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_ARRAY,
            srcArray: image.array.0,
            srcXInBytes: x * image.shape.ty.pixel_bytes(),
            srcY: y,
            srcZ: z,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            dstDevice: buffer,
            dstPitch: width,
            dstHeight: rows,
            ..size
        },
    })
}
