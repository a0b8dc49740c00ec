//! That images are used as they were declared.

use super::{Checked, require};
use crate::ir::{Image, ImageAccess, ImageFact, ImageInfo, ImageUse, KernelData, Scalar};

fn declared(kernel: &KernelData, image: Image) -> Result<&ImageInfo, String> {
    kernel
        .images
        .get(image)
        .ok_or_else(|| "an image belongs to another kernel".into())
}

pub(super) fn fact(kernel: &KernelData, image: Image, fact: ImageFact) -> Checked {
    let ImageInfo { name, ty, .. } = declared(kernel, image)?;
    if let ImageFact::Extent(axis) = fact {
        require!(axis < ty.axes, "`{name}` is {ty}, and has no axis {axis}");
    }
    Ok(())
}

pub(super) fn access(kernel: &KernelData, access: &ImageAccess) -> Checked {
    let ImageInfo { name, ty, usage } = declared(kernel, access.image)?;
    match (access.usage, usage) {
        (ImageUse::Store, ImageUse::Load | ImageUse::Sample) => {
            return Err(format!("`{name}` is read-only"));
        }
        (ImageUse::Load | ImageUse::Sample, ImageUse::Store) => {
            return Err(format!("`{name}` is write-only"));
        }
        (ImageUse::Sample, ImageUse::Load) => {
            return Err(format!("`{name}` has no sampler; declare it as a texture"));
        }
        _ => {}
    }
    let given = access.position.len();
    require!(
        given == ty.axes(),
        "`{name}` is {ty}, and was given {given} coordinates"
    );
    for scalar in access.position.iter().map(|&value| kernel.scalar(value)) {
        match access.usage {
            ImageUse::Sample => require!(
                scalar == Scalar::F32,
                "`{name}` is sampled at {scalar}, not at f32"
            ),
            _ => require!(
                scalar.is_integer(),
                "`{name}` is indexed by {scalar}, not by an integer"
            ),
        }
    }
    for scalar in access.offset.iter().map(|&value| kernel.scalar(value)) {
        require!(
            scalar.is_integer(),
            "an offset in `{name}` is {scalar}, not an integer"
        );
    }
    let channels = ty.channels();
    let scalar = ty.channel.scalar();
    let fits = access.pixel.len() == channels
        && access
            .pixel
            .iter()
            .all(|&value| kernel.scalar(value) == scalar);
    require!(fits, "a pixel of `{name}` must be {channels} of {scalar}");
    Ok(())
}
