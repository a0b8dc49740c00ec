//! What pixels and samples mean, from the manual's words.

use gpu_hl::ir::{Channel, ImageType, Scalar};
use gpu_hl::{AddressMode, f16};

use crate::groups::ir::kit::scramble;

/// How far, in pixels, a device may move a position.
const SLACK: f64 = 1.0 / 256.0;

pub(super) fn bytes_of(channel: Channel) -> usize {
    match channel {
        Channel::U8 | Channel::I8 | Channel::Unorm8 | Channel::Snorm8 => 1,
        Channel::U32 | Channel::I32 | Channel::F32 => 4,
        _ => 2,
    }
}

/// What a kernel loads for a channel's bytes.
pub(super) fn decode(channel: Channel, bytes: &[u8]) -> f64 {
    let read = bytemuck::pod_read_unaligned;
    match channel {
        Channel::U8 => bytes[0].into(),
        Channel::I8 => (bytes[0] as i8).into(),
        Channel::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
        Channel::I16 => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
        Channel::U32 => u32::from_le_bytes(read(bytes)).into(),
        Channel::I32 => i32::from_le_bytes(read(bytes)).into(),
        Channel::F16 => f16::from_le_bytes([bytes[0], bytes[1]]).into(),
        Channel::F32 => f32::from_le_bytes(read(bytes)).into(),
        Channel::Unorm8 => (decode(Channel::U8, bytes) as f32 / 255.0).into(),
        Channel::Snorm8 => (decode(Channel::I8, bytes) as f32 / 127.0).max(-1.0).into(),
        Channel::Unorm16 => (decode(Channel::U16, bytes) as f32 / 65535.0).into(),
        Channel::Snorm16 => (decode(Channel::I16, bytes) as f32 / 32767.0)
            .max(-1.0)
            .into(),
        _ => unreachable!("{channel:?} has no reference"),
    }
}

/// The bytes that a kernel stores for a value.
pub(super) fn encode(channel: Channel, value: f64) -> Vec<u8> {
    let scaled = |least: f32, scale: f32| {
        f64::from(((value as f32).clamp(least, 1.0) * scale).round_ties_even())
    };
    match channel {
        Channel::U8 => vec![value as u8],
        Channel::I8 => vec![value as i8 as u8],
        Channel::U16 => (value as u16).to_le_bytes().into(),
        Channel::I16 => (value as i16).to_le_bytes().into(),
        Channel::U32 => (value as u32).to_le_bytes().into(),
        Channel::I32 => (value as i32).to_le_bytes().into(),
        Channel::F16 => f16::from_f32(value as f32).to_le_bytes().into(),
        Channel::F32 => (value as f32).to_le_bytes().into(),
        Channel::Unorm8 => encode(Channel::U8, scaled(0.0, 255.0)),
        Channel::Snorm8 => encode(Channel::I8, scaled(-1.0, 127.0)),
        Channel::Unorm16 => encode(Channel::U16, scaled(0.0, 65535.0)),
        Channel::Snorm16 => encode(Channel::I16, scaled(-1.0, 32767.0)),
        _ => unreachable!("{channel:?} has no reference"),
    }
}

/// The value that a kernel has as these 32 bits.
pub(super) fn from_register(channel: Channel, bits: u32) -> f64 {
    match channel.scalar() {
        Scalar::U32 => bits.into(),
        Scalar::I32 => (bits as i32).into(),
        _ => f32::from_bits(bits).into(),
    }
}

/// A number from 0 up to 1.
pub(super) fn unit(seed: usize) -> f64 {
    (scramble(seed as u64) >> 40) as f64 / f64::from(1 << 24)
}

pub(super) struct Picture {
    pub ty: ImageType,
    pub size: [usize; 3],
    pub bytes: Vec<u8>,
}

/// A sampler's settings.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    pub linear: bool,
    pub address: AddressMode,
    pub normalized: bool,
}

impl Picture {
    /// Random, with the ends of an integer's range first. Floats are of moderate size.
    pub(super) fn random(ty: ImageType, size: [usize; 3]) -> Self {
        let (channel, width) = (ty.channel(), bytes_of(ty.channel()));
        let value = |n: usize| match (channel, n) {
            (Channel::F16 | Channel::F32, _) => {
                encode(channel, (unit(n) * 4000.0).round() / 500.0 - 3.0)
            }
            (_, 0..4) => {
                let top = 1u64 << (8 * width - 1);
                [top, top - 1, u64::MAX, 0][n].to_le_bytes()[..width].to_vec()
            }
            _ => scramble(n as u64).to_le_bytes()[..width].to_vec(),
        };
        Self {
            ty,
            size,
            bytes: (0..size.iter().product::<usize>() * ty.channels())
                .flat_map(value)
                .collect(),
        }
    }

    /// Every channel of every pixel, row by row.
    pub(super) fn values(&self) -> impl Iterator<Item = f64> {
        self.bytes
            .chunks(bytes_of(self.ty.channel()))
            .map(|bytes| decode(self.ty.channel(), bytes))
    }

    fn at(&self, address: AddressMode, position: [i64; 3], channel: usize) -> f64 {
        let mut index = 0;
        for (mut i, extent) in position
            .into_iter()
            .zip(self.size.map(|extent| extent as i64))
            .rev()
        {
            while i < 0 || i >= extent {
                i = match address {
                    AddressMode::Clamp => i.clamp(0, extent - 1),
                    AddressMode::Wrap => i - i.signum() * extent,
                    AddressMode::Mirror if i < 0 => -1 - i,
                    AddressMode::Mirror => 2 * extent - 1 - i,
                    _ => return 0.0,
                };
            }
            index = index * extent as usize + i as usize;
        }
        let width = bytes_of(self.ty.channel());
        decode(
            self.ty.channel(),
            &self.bytes[(index * self.ty.channels() + channel) * width..][..width],
        )
    }

    /// Whether a device may give `found`. If not, the error tells what was due.
    pub(super) fn allows(
        &self,
        rules: Rules,
        place: ([f32; 3], [i32; 3]),
        channel: usize,
        found: f64,
    ) -> Result<(), String> {
        let repeats = matches!(rules.address, AddressMode::Wrap | AddressMode::Mirror);
        // For each axis, the pixels that may count, with their exact weights.
        let reach = [0, 1, 2].map(|axis| -> Vec<(i64, f64)> {
            let (given, extent) = (f64::from(place.0[axis]), self.size[axis] as f64);
            let pixels = if given.is_nan() {
                f64::INFINITY
            } else {
                given * if rules.normalized { extent } else { 1.0 }
            };
            let pixels = pixels + f64::from(place.1[axis]);
            if axis >= self.ty.axes() {
                return vec![(0, 1.0)];
            } else if repeats && pixels.abs() > 1e6 {
                // A float this large does not tell one pixel from the next.
                return (0..self.size[axis] as i64).map(|i| (i, f64::NAN)).collect();
            }
            let pixels = if repeats {
                pixels
            } else {
                pixels.clamp(-9.0, extent + 9.0)
            };
            let near = (-2..=2)
                .map(|step| pixels.floor() as i64 + step)
                .map(|i| (i, (i as f64 + 0.5 - pixels).abs()));
            match rules.linear {
                true => near
                    .filter(|&(_, far)| far < 1.0 + SLACK)
                    .map(|(i, far)| (i, (1.0 - far).max(0.0)))
                    .collect(),
                false if !rules.normalized && given.fract() == 0.0 => vec![(pixels as i64, 1.0)],
                false => near.filter(|&(_, far)| far <= 0.5 + SLACK).collect(),
            }
        });
        let (mut values, mut blend) = (Vec::new(), 0.0);
        for &(z, c) in &reach[2] {
            for &(y, b) in &reach[1] {
                for &(x, a) in &reach[0] {
                    values.push(self.at(rules.address, [x, y, z], channel));
                    blend += a * b * c * values[values.len() - 1];
                }
            }
        }
        if !rules.linear {
            let exact = self.ty.channel().scalar() != Scalar::F32
                || matches!(self.ty.channel(), Channel::F16 | Channel::F32);
            let allowed = values
                .iter()
                .any(|value| (value - found).abs() <= if exact { 0.0 } else { 2f64.powi(-22) });
            return if allowed {
                Ok(())
            } else {
                Err(format!("one of {values:?}"))
            };
        }
        let (least, greatest) = values.iter().fold((f64::MAX, f64::MIN), |(a, b), &value| {
            (a.min(value), b.max(value))
        });
        let rounding = match self.ty.channel() {
            Channel::Unorm8 | Channel::Snorm8 => 2f64.powi(-7),
            Channel::Unorm16 | Channel::Snorm16 => 2f64.powi(-14),
            Channel::F16 => 2f64.powi(-10) * least.abs().max(greatest.abs()),
            _ => 2f64.powi(-20) * least.abs().max(greatest.abs()),
        };
        let (due, error) = match blend.is_nan() {
            true => (
                (least + greatest) / 2.0,
                (greatest - least) / 2.0 + rounding,
            ),
            false => (
                blend,
                self.ty.axes() as f64 / 128.0 * (greatest - least) + rounding,
            ),
        };
        if (found - due).abs() <= error {
            Ok(())
        } else {
            Err(format!("{due} within {error}, from {values:?}"))
        }
    }
}
