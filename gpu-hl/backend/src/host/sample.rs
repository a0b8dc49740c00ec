//! Sampling, in `f64` so that only the result is rounded.

use half::f16;

use crate::ir::{Channel, Constant};
use crate::{AddressMode, ImageShape, Sampler};

/// The bits of each channel at `position`, which is finite. `stored` gives the channel at an index
/// into the image.
pub(super) fn sample(
    shape: ImageShape,
    sampler: Sampler,
    position: [f32; 3],
    stored: impl Fn(usize) -> u64,
) -> [u32; 4] {
    let channel = shape.ty.channel();
    let channels = shape.ty.channels();
    let axes = shape.ty.axes();
    let mut first = [0; 3];
    let mut fraction = [0.0; 3];
    for axis in 0..axes {
        let scale = if sampler.normalized {
            shape.size[axis] as f64
        } else {
            1.0
        };
        let pixels = f64::from(position[axis]) * scale - if sampler.linear { 0.5 } else { 0.0 };
        (first[axis], fraction[axis]) = (pixels.floor() as i64, pixels - pixels.floor());
    }
    // Bit `n` of `corner` says whether it is the further pixel along axis `n`.
    let pixel = |corner: usize| {
        let index = (0..axes).rev().try_fold(0, |index, axis| {
            let coordinate = first[axis] + (corner >> axis & 1) as i64;
            Some(
                index * shape.size[axis]
                    + resolve(sampler.address, coordinate, shape.size[axis] as i64)? as usize,
            )
        });
        let mut bits = [0; 4];
        if let Some(index) = index {
            (0..channels).for_each(|n| bits[n] = decode(channel, stored(index * channels + n)));
        }
        bits
    };
    if !sampler.linear {
        return pixel(0);
    }
    let mut sums = [0.0; 4];
    for corner in 0..1 << axes {
        let share = |axis: usize| {
            if corner >> axis & 1 == 1 {
                fraction[axis]
            } else {
                1.0 - fraction[axis]
            }
        };
        let weight: f64 = (0..axes).map(share).product();
        if weight > 0.0 {
            sums.iter_mut()
                .zip(pixel(corner))
                .for_each(|(sum, bits)| *sum += weight * f64::from(f32::from_bits(bits)));
        }
    }
    sums.map(|sum| (sum as f32).to_bits())
}

/// The pixel that stands at `coordinate`, unless the border does.
fn resolve(address: AddressMode, coordinate: i64, extent: i64) -> Option<i64> {
    match address {
        _ if (0..extent).contains(&coordinate) => Some(coordinate),
        AddressMode::Border => None,
        AddressMode::Clamp => Some(coordinate.clamp(0, extent - 1)),
        AddressMode::Wrap => Some(coordinate.rem_euclid(extent)),
        AddressMode::Mirror => {
            let within_pair = coordinate.rem_euclid(2 * extent);
            Some(within_pair.min(2 * extent - 1 - within_pair))
        }
    }
}

fn decode(channel: Channel, bits: u64) -> u32 {
    match (
        Constant::from_bits(channel.stored(), bits).to_int(),
        channel.full_scale(),
    ) {
        _ if channel == Channel::F16 => f16::from_bits(bits as u16).to_f32().to_bits(),
        (Some(whole), Some(scale)) => (whole as i32 as f32 / scale).max(-1.0).to_bits(),
        (Some(whole), None) => whole as u32,
        (None, _) => bits as u32,
    }
}
