//! Images, which are tiled resources of one or two axes.

use std::sync::Arc;

use cal_sys::*;

use super::device::Device;
use super::library::call;
use super::memory::Resource;
use crate::Result;
use crate::ir::{Channel, ImageType};
use crate::{AddressMode, ImageShape, Images, Sampler};

#[derive(Debug)]
pub(super) struct Image {
    pub resource: Arc<Resource>,
    pub shape: ImageShape,
}

impl crate::Memory for Image {
    fn is_held_by_work(&self) -> bool {
        self.resource.is_ours()
    }
}

fn format(ty: ImageType) -> CALformat {
    let family = match ty.channel() {
        Channel::F16 | Channel::F32 => "FLOAT",
        Channel::Unorm8 | Channel::Unorm16 => "UNORM_INT",
        Channel::Snorm8 | Channel::Snorm16 => "SNORM_INT",
        channel if channel.stored().is_signed() => "SIGNED_INT",
        _ => "UNSIGNED_INT",
    };
    let name = format!(
        "CAL_FORMAT_{family}{}_{}",
        ty.channel().stored().bits(),
        ty.channels()
    );
    let mut formats = (0..=CALformat::CAL_FORMAT_FLOAT16_4.0).map(CALformat);
    formats
        .find(|format| format.name() == Some(&name))
        .expect("CAL has every channel, in ones, twos and fours")
}

/// The settings of a sampler, each as the floats that the driver reads.
pub(super) fn settings(sampler: Sampler) -> [(CALsamplerParameter, [f32; 4]); 5] {
    let (min, mag) = match sampler.linear {
        true => (
            CALsamplerParamMinFilter::CAL_SAMPLER_MIN_LINEAR,
            CALsamplerParamMagFilter::CAL_SAMPLER_MAG_LINEAR,
        ),
        false => (
            CALsamplerParamMinFilter::CAL_SAMPLER_MIN_NEAREST,
            CALsamplerParamMagFilter::CAL_SAMPLER_MAG_NEAREST,
        ),
    };
    let wrap = match sampler.address {
        AddressMode::Clamp => CALsamplerParamWrapMode::CAL_SAMPLER_WRAP_CLAMP_TO_EDGE,
        AddressMode::Border => CALsamplerParamWrapMode::CAL_SAMPLER_WRAP_CLAMP_TO_BORDER,
        AddressMode::Wrap => CALsamplerParamWrapMode::CAL_SAMPLER_WRAP_REPEAT,
        AddressMode::Mirror => CALsamplerParamWrapMode::CAL_SAMPLER_WRAP_MIRRORED_REPEAT,
    };
    [
        (CALsamplerParameter::CAL_SAMPLER_PARAM_MIN_FILTER, min.0),
        (CALsamplerParameter::CAL_SAMPLER_PARAM_MAG_FILTER, mag.0),
        (CALsamplerParameter::CAL_SAMPLER_PARAM_WRAP_S, wrap.0),
        (CALsamplerParameter::CAL_SAMPLER_PARAM_WRAP_T, wrap.0),
        (CALsamplerParameter::CAL_SAMPLER_PARAM_BORDER_COLOR, 0),
    ]
    .map(|(parameter, value)| (parameter, [value as f32; 4]))
}

impl Images for Device {
    fn has(&self, ty: ImageType, _: bool) -> Result<bool> {
        Ok(ty.axes() < 3)
    }

    fn max_size(&self, axes: usize) -> Result<[usize; 3]> {
        let limits = self.0.properties.limits;
        let sizes = [
            [limits.maxResource1DWidth, 1, 1],
            [limits.maxResource2DWidth, limits.maxResource2DHeight, 1],
        ];
        Ok(sizes
            .get(axes - 1)
            .map_or([0; 3], |size| size.map(|extent| extent as usize)))
    }

    fn allocate_image(&self, shape: ImageShape) -> Result<Box<dyn crate::Memory>> {
        let library = self.0.library;
        let device = self.0.handle;
        let format = format(shape.ty);
        let [width, height, _] = shape.size.map(|extent| extent as u32);
        // SAFETY: the handle is live.
        let resource = Resource::new(&self.0, shape.bytes(), None, |handle| unsafe {
            match shape.ty.axes() {
                1 => call!(
                    library
                        .runtime
                        .calResAllocLocal1D(handle, device, width, format, 0)
                ),
                _ => call!(
                    library
                        .runtime
                        .calResAllocLocal2D(handle, device, width, height, format, 0)
                ),
            }
        })?;
        Ok(Box::new(Image { resource, shape }))
    }
}
