//! Images as kernels see them: their types, and what can be done with them.

use std::fmt;

use super::Scalar;
use super::arena::handle;
use super::stmt::Values;

handle!(
    /// An image or texture parameter.
    pub Image
);

/// The most pixels along an axis on any device. Floats hold every coordinate up to it, with bits to
/// spare.
pub const MAX_IMAGE_EXTENT: u32 = 1 << 20;

/// How one channel of a pixel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the others are Rust's type of that name")]
pub enum Channel {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    F16,
    F32,
    /// A `u8` that stands for 0 to 1.
    Unorm8,
    /// An `i8` that stands for -1 to 1.
    Snorm8,
    /// A `u16` that stands for 0 to 1.
    Unorm16,
    /// An `i16` that stands for -1 to 1.
    Snorm16,
}

impl Channel {
    /// The type in which kernels read and write it: `U32` or `I32` for an integer, and `F32` for
    /// the rest.
    #[inline]
    pub const fn scalar(self) -> Scalar {
        match self {
            Self::U8 | Self::U16 | Self::U32 => Scalar::U32,
            Self::I8 | Self::I16 | Self::I32 => Scalar::I32,
            _ => Scalar::F32,
        }
    }

    /// The type of its bits.
    #[doc(hidden)]
    #[inline]
    pub const fn stored(self) -> Scalar {
        match self {
            Self::U8 | Self::Unorm8 => Scalar::U8,
            Self::I8 | Self::Snorm8 => Scalar::I8,
            Self::U16 | Self::Unorm16 | Self::F16 => Scalar::U16,
            Self::I16 | Self::Snorm16 => Scalar::I16,
            Self::U32 => Scalar::U32,
            Self::I32 => Scalar::I32,
            Self::F32 => Scalar::F32,
        }
    }

    /// The integer that stands for 1, if it is normalised.
    #[doc(hidden)]
    #[inline]
    pub fn full_scale(self) -> Option<f32> {
        let normalized = matches!(
            self,
            Self::Unorm8 | Self::Snorm8 | Self::Unorm16 | Self::Snorm16
        );
        normalized.then(|| self.stored().bounds().1 as f32)
    }
}

/// All that a kernel knows of an image before it is launched: its pixels' format, and its number of
/// axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    pub(crate) channel: Channel,
    pub(crate) channels: u8,
    pub(crate) axes: u8,
}

impl ImageType {
    /// The type with 1, 2 or 4 `channels` and 1 to 3 `axes`; nothing for other numbers.
    /// [`Image::TYPE`](../struct.Image.html#associatedconstant.TYPE) gives the same from a Rust
    /// type.
    pub const fn new(channel: Channel, channels: usize, axes: usize) -> Option<Self> {
        match (channels, axes) {
            (1 | 2 | 4, 1..=3) => Some(Self {
                channel,
                channels: channels as u8,
                axes: axes as u8,
            }),
            _ => None,
        }
    }

    /// How each channel is stored.
    #[inline]
    pub const fn channel(self) -> Channel {
        self.channel
    }

    /// The number of channels in a pixel.
    #[inline]
    pub const fn channels(self) -> usize {
        self.channels as usize
    }

    /// The number of axes.
    #[inline]
    pub const fn axes(self) -> usize {
        self.axes as usize
    }

    #[doc(hidden)]
    #[inline]
    pub const fn pixel_bytes(self) -> usize {
        self.channel.stored().size() * self.channels()
    }
}

/// Shows it as `2D [unorm8; 4]`.
impl fmt::Display for ImageType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let channel = format!("{:?}", self.channel).to_lowercase();
        match self.channels {
            1 => write!(f, "{}D {channel}", self.axes),
            count => write!(f, "{}D [{channel}; {count}]", self.axes),
        }
    }
}

/// What a kernel may do with an image parameter. None is both read and written, which OpenCL 1.2
/// forbids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "internal")]
pub enum ImageUse {
    Load,
    /// It comes with a sampler, and can be loaded from too.
    Sample,
    Store,
}

#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "internal")]
pub struct ImageInfo {
    pub name: String,
    pub ty: ImageType,
    pub usage: ImageUse,
}

/// 32 bits that a launch passes along with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "internal")]
pub enum ImageFact {
    /// The pixels along an axis, as a `U32` from 1 to [`MAX_IMAGE_EXTENT`].
    Extent(u8),
    /// One pixel along an axis in the sampler's coordinates, as `F32`. Only lowering asks for it.
    Step(u8),
    /// The greatest magnitude of a coordinate that the sampler is given, as `F32`. Only lowering
    /// asks for it.
    Reach,
}

#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "internal")]
pub struct ImageAccess {
    pub image: Image,
    pub usage: ImageUse,
    /// One value for each axis: `F32` for a sample, and any integer for the rest. When lowered, the
    /// floats are within [`ImageFact::Reach`], and the integers are `U32` and within the image.
    pub position: Values,
    /// Whole pixels to add to a sample's position, or nothing. Lowering adds them.
    pub offset: Values,
    /// One value for each channel: a store's operands, and the results of the rest. They are of the
    /// channel's [`scalar`](Channel::scalar), but a lowered load or store moves its
    /// [`stored`](Channel::stored) bits.
    pub pixel: Values,
}

impl ImageAccess {
    /// The position, the offset, and then what is stored.
    pub(super) fn operands(&self) -> Values {
        let stored = if self.usage == ImageUse::Store {
            &self.pixel[..]
        } else {
            &[]
        };
        self.position
            .iter()
            .chain(&self.offset)
            .chain(stored)
            .copied()
            .collect()
    }
}
