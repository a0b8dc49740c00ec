//! Images, each with a sampler object for each sampler that it has been used with.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use super::device::Device;
use super::library::{Library, Owned, call, create, query};
use super::memory::{Memory, explain, object};
use super::properties::RUSTICL;
use super::queue::Queue;
use crate::Result;
use crate::helpers::{PerSampler, downcast};
use crate::ir::{Channel, ImageType};
use crate::{AddressMode, Direction, ImageCopy, ImageShape, Images, Sampler};

impl Device {
    fn ask(&self, name: cl_device_info) -> Result<super::library::Answer> {
        let library = self.context.library();
        // SAFETY: the device is live.
        unsafe { query!(library.clGetDeviceInfo(self.context.device.0, name)) }
    }

    fn formats(&self, ty: ImageType) -> Result<Vec<cl_image_format>> {
        let library = self.context.library();
        let context = self.context.handle.raw();
        let kind = object_type(ty);
        // SAFETY: the context is live, and the list has as much room as the driver is told.
        let list = |formats: &mut [cl_image_format]| unsafe {
            let room = formats.len() as cl_uint;
            let mut count = 0;
            let to = if room == 0 {
                null_mut()
            } else {
                formats.as_mut_ptr()
            };
            call!(library.clGetSupportedImageFormats(
                context,
                CL_MEM_READ_WRITE,
                kind,
                room,
                to,
                &mut count
            ))
            .map(|()| count)
        };
        let mut formats = vec![cl_image_format::default(); list(&mut [])? as usize];
        list(&mut formats)?;
        Ok(formats)
    }
}

impl Images for Device {
    fn has(&self, ty: ImageType, writes: bool) -> Result<bool> {
        if self.ask(CL_DEVICE_IMAGE_SUPPORT)?.number() == 0 {
            return Ok(false);
        }
        if writes
            && ty.axes() == 3
            && !self
                .ask(CL_DEVICE_EXTENSIONS)?
                .text()
                .contains("cl_khr_3d_image_writes")
        {
            return Ok(false);
        }
        // PoCL lists this format, and its kernels read every pixel of it as 234.
        if (ty.channel(), ty.channels()) == (Channel::F16, 1)
            && self.context.properties.info.version.contains("PoCL")
        {
            return Ok(false);
        }
        let parts =
            |format: &cl_image_format| (format.image_channel_order, format.image_channel_data_type);
        Ok(self
            .formats(ty)?
            .iter()
            .any(|known| parts(known) == parts(&format(ty))))
    }

    fn max_size(&self, axes: usize) -> Result<[usize; 3]> {
        let names = match axes {
            3 => &[
                CL_DEVICE_IMAGE3D_MAX_WIDTH,
                CL_DEVICE_IMAGE3D_MAX_HEIGHT,
                CL_DEVICE_IMAGE3D_MAX_DEPTH,
            ],
            _ => &[CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT][..axes],
        };
        let mut size = [1; 3];
        for (extent, &name) in size.iter_mut().zip(names) {
            *extent = self.ask(name)?.number() as usize;
        }
        Ok(size)
    }

    fn allocate_image(&self, shape: ImageShape) -> Result<Box<dyn crate::Memory>> {
        let context = &self.context;
        let library = self.context.library();
        let format = format(shape.ty);
        let [image_width, image_height, image_depth] = shape.size;
        let image_type = object_type(shape.ty);
        let descriptor = cl_image_desc {
            image_type,
            image_width,
            image_height,
            image_depth,
            ..Default::default()
        };
        // SAFETY: the context is live, no host memory is given, and the new image has no other
        // owner.
        let handle = unsafe {
            create!(library.clCreateImage(
                context.handle.raw(),
                CL_MEM_READ_WRITE,
                &format,
                &descriptor,
                null_mut()
            ))
            .map(|raw| Owned::new(library, raw))
        };
        let memory = handle.and_then(|handle| {
            Memory {
                handle,
                bytes: shape.bytes(),
                parts: Default::default(),
                context: context.clone(),
            }
            .commit()
        });
        let memory = memory.map_err(|error| explain(context, shape.bytes(), error))?;
        Ok(Box::new(Image::around(memory, shape)))
    }

    fn prepare(&self, image: &dyn crate::Memory, sampler: Sampler) -> Result<()> {
        downcast::<Image>(image)?.sampler(sampler).map(drop)
    }
}

#[derive(Debug)]
pub(super) struct Image {
    samplers: PerSampler<Owned<cl_sampler>>,
    memory: Memory,
    pub shape: ImageShape,
}

impl crate::Memory for Image {}

impl Image {
    pub(super) fn around(memory: Memory, shape: ImageShape) -> Self {
        Self {
            samplers: PerSampler::new(),
            memory,
            shape,
        }
    }

    /// # Safety
    /// `raw` is a live image that came from `library`.
    pub(super) unsafe fn has_shape(
        library: &Library,
        raw: cl_mem,
        shape: ImageShape,
    ) -> Result<bool> {
        let ask = |name| {
            // SAFETY: the caller vouches for the image.
            unsafe { query!(library.clGetImageInfo(raw, name)) }.map(|answer| answer.number())
        };
        // SAFETY: as above.
        let kind = unsafe { query!(library.clGetMemObjectInfo(raw, CL_MEM_TYPE)) }?.number();
        let size = [
            ask(CL_IMAGE_WIDTH)?,
            ask(CL_IMAGE_HEIGHT)?,
            ask(CL_IMAGE_DEPTH)?,
        ]
        .map(|n| n.max(1) as usize);
        let wanted = format(shape.ty);
        let wanted =
            u64::from(wanted.image_channel_order) | u64::from(wanted.image_channel_data_type) << 32;
        Ok(kind == u64::from(object_type(shape.ty))
            && size == shape.size
            && ask(CL_IMAGE_FORMAT)? == wanted)
    }

    pub(super) fn object(&self) -> cl_mem {
        self.memory.handle.raw()
    }

    /// It lives as long as the image.
    pub(super) fn sampler(&self, sampler: Sampler) -> Result<cl_sampler> {
        let context = self.memory.context.handle.raw();
        let library = self.memory.context.library();
        let address = match sampler.address {
            AddressMode::Clamp => CL_ADDRESS_CLAMP_TO_EDGE,
            AddressMode::Border => CL_ADDRESS_CLAMP,
            AddressMode::Wrap => CL_ADDRESS_REPEAT,
            AddressMode::Mirror => CL_ADDRESS_MIRRORED_REPEAT,
        };
        let filter = if sampler.linear {
            CL_FILTER_LINEAR
        } else {
            CL_FILTER_NEAREST
        };
        // SAFETY: the context is live, and the new sampler has no other owner.
        let make = || unsafe {
            Ok(Owned::new(
                library,
                create!(library.clCreateSampler(
                    context,
                    sampler.normalized.into(),
                    address,
                    filter
                ))?,
            ))
        };
        self.samplers.get(sampler, make, Owned::raw)
    }
}

impl Queue {
    /// # Safety
    /// As for [`crate::Queue::copy_image`].
    pub(super) unsafe fn copy_pixels(&self, copy: ImageCopy<'_>) -> Result<()> {
        // In this direction rusticl multiplies the buffer's offset by the size of a pixel, so only
        // 0 is safe.
        let is_rusticl = self.context.properties.info.platform.name == RUSTICL;
        if is_rusticl && copy.direction == Direction::FromImage && copy.buffer.offset > 0 {
            // SAFETY: the scratch buffer is as long as the region, for which the caller vouches.
            return self.through_scratch(copy.buffer.bytes, |scratch| unsafe {
                self.copy_pixels(ImageCopy {
                    buffer: scratch,
                    ..copy
                })?;
                self.copy_bytes(scratch, copy.buffer)
            });
        }
        let (library, queue) = self.parts();
        let image = downcast::<Image>(copy.image)?.object();
        let buffer = object(copy.buffer)?;
        let origin = copy.area.origin.as_ptr();
        let size = copy.area.size.as_ptr();
        let offset = copy.buffer.offset;
        let none = null_mut();
        // SAFETY: the caller vouches for the area and the region, and each list has three numbers.
        unsafe {
            match copy.direction {
                Direction::ToImage => {
                    call!(library.clEnqueueCopyBufferToImage(
                        queue,
                        buffer,
                        image,
                        offset,
                        origin,
                        size,
                        0,
                        null(),
                        none
                    ))
                }
                Direction::FromImage => {
                    call!(library.clEnqueueCopyImageToBuffer(
                        queue,
                        image,
                        buffer,
                        origin,
                        size,
                        offset,
                        0,
                        null(),
                        none
                    ))
                }
            }
        }
    }
}

fn object_type(ty: ImageType) -> cl_mem_object_type {
    [
        CL_MEM_OBJECT_IMAGE1D,
        CL_MEM_OBJECT_IMAGE2D,
        CL_MEM_OBJECT_IMAGE3D,
    ][ty.axes() - 1]
}

fn format(ty: ImageType) -> cl_image_format {
    let image_channel_data_type = match ty.channel() {
        Channel::U8 => CL_UNSIGNED_INT8,
        Channel::I8 => CL_SIGNED_INT8,
        Channel::U16 => CL_UNSIGNED_INT16,
        Channel::I16 => CL_SIGNED_INT16,
        Channel::U32 => CL_UNSIGNED_INT32,
        Channel::I32 => CL_SIGNED_INT32,
        Channel::F16 => CL_HALF_FLOAT,
        Channel::F32 => CL_FLOAT,
        Channel::Unorm8 => CL_UNORM_INT8,
        Channel::Snorm8 => CL_SNORM_INT8,
        Channel::Unorm16 => CL_UNORM_INT16,
        Channel::Snorm16 => CL_SNORM_INT16,
        other => unreachable!("{other:?} has no OpenCL format"),
    };
    cl_image_format {
        image_channel_order: [CL_R, CL_RG, CL_RGBA][ty.channels().ilog2() as usize],
        image_channel_data_type,
    }
}
