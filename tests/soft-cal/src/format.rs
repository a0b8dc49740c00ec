//! The formats of elements, and how their channels become the components of a register.

use cal_sys::CALformat;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Channel {
    Unorm,
    Snorm,
    Unsigned,
    Signed,
    Float,
    /// Channels of unequal widths, which can only be copied.
    Packed,
}

#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub(crate) id: CALformat,
    pub(crate) channel: Channel,
    pub(crate) bits: u32,
    pub(crate) count: usize,
}

impl Format {
    pub(crate) fn new(id: CALformat) -> Option<Self> {
        use Channel::*;
        const NAMES: [(&str, Channel); 5] = [
            ("UNORM_INT", Unorm),
            ("SNORM_INT", Snorm),
            ("UNSIGNED_INT", Unsigned),
            ("SIGNED_INT", Signed),
            ("FLOAT", Float),
        ];
        let name = id.name()?.strip_prefix("CAL_FORMAT_")?;
        let (channel, bits, count) = match name {
            "UNORM_SHORT_565" | "UNORM_SHORT_555" => (Packed, 16, 1),
            "UNORM_INT10_3" => (Packed, 32, 1),
            // A double is two words to the hardware.
            "FLOAT64_1" => (Unsigned, 32, 2),
            "FLOAT64_2" => (Unsigned, 32, 4),
            _ => {
                let (rest, channel) = NAMES
                    .iter()
                    .find_map(|(start, kind)| Some((name.strip_prefix(start)?, *kind)))?;
                let (bits, count) = rest.split_once('_')?;
                (channel, bits.parse().ok()?, count.parse().ok()?)
            }
        };
        Some(Self {
            id,
            channel,
            bits,
            count,
        })
    }

    pub(crate) fn bytes(self) -> usize {
        self.bits as usize / 8 * self.count
    }

    /// Whether a shader sees floats. Channels of 32 bits are never converted, whatever their name.
    pub(crate) fn is_float(self) -> bool {
        self.channel == Channel::Float
            || self.bits < 32 && matches!(self.channel, Channel::Unorm | Channel::Snorm)
    }

    /// What a shader reads in the channels that the format lacks.
    pub(crate) fn defaults(self) -> [u32; 4] {
        [0, 0, 0, if self.is_float() { 1f32.to_bits() } else { 1 }]
    }

    /// For channels of 8 or 16 bits.
    pub(crate) fn decode(self, stored: u32) -> u32 {
        let largest = (1u32 << self.bits) - 1;
        let unused = 32 - self.bits;
        let signed = (stored << unused) as i32 >> unused;
        match self.channel {
            Channel::Unorm => (stored as f32 / largest as f32).to_bits(),
            Channel::Snorm => (signed as f32 / (largest / 2) as f32).max(-1.0).to_bits(),
            Channel::Signed => signed as u32,
            Channel::Float => from_half(stored as u16).to_bits(),
            Channel::Unsigned | Channel::Packed => stored,
        }
    }

    pub(crate) fn encode(self, value: u32) -> u32 {
        if self.bits == 32 {
            return value;
        }
        let largest = (1i32 << self.bits) - 1;
        let float = f32::from_bits(value);
        match self.channel {
            Channel::Unorm => (float.clamp(0.0, 1.0) * largest as f32).round_ties_even() as u32,
            Channel::Snorm => {
                (float.clamp(-1.0, 1.0) * (largest / 2) as f32).round_ties_even() as i32 as u32
            }
            Channel::Signed => (value as i32).clamp(!(largest / 2), largest / 2) as u32,
            Channel::Float => to_half(float, Rounding::Nearest).into(),
            Channel::Unsigned | Channel::Packed => value.min(largest as u32),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Rounding {
    Nearest,
    TowardZero,
}

const HALF_INFINITY: u16 = 0x7C00;

/// The distance between the halves whose exponent field is `exponent`, counting subnormals as 1.
fn half_step(exponent: u32) -> f32 {
    f32::from_bits((exponent + 127 - 25) << 23)
}

pub(crate) fn to_half(value: f32, rounding: Rounding) -> u16 {
    let exponent = (value.to_bits() >> 23 & 0xFF).clamp(113, 143) - 112;
    let steps = (value.abs() / half_step(exponent)).min(2048.0);
    let base = (exponent as u16 - 1) << 10;
    let magnitude = match rounding {
        _ if value.is_nan() => 0x7E00,
        _ if value.is_infinite() => HALF_INFINITY,
        Rounding::Nearest => (base + steps.round_ties_even() as u16).min(HALF_INFINITY),
        Rounding::TowardZero => (base + steps as u16).min(HALF_INFINITY - 1),
    };
    (value.to_bits() >> 16) as u16 & 0x8000 | magnitude
}

pub(crate) fn from_half(half: u16) -> f32 {
    let exponent = u32::from(half >> 10 & 31);
    let fraction = half & 0x3FF;
    let magnitude = match exponent {
        0 => f32::from(fraction) * half_step(1),
        31 => f32::from_bits(0x7F80_0000 | u32::from(fraction) << 13),
        _ => f32::from(fraction + 1024) * half_step(exponent),
    };
    if half & 0x8000 == 0 {
        magnitude
    } else {
        -magnitude
    }
}
