//! The types that images hold.

use bytemuck::{Pod, Zeroable};

use crate::ir::{Channel, Layout};
use crate::{Element, Number, f16};

mod sealed {
    pub trait Sealed {}
}

/// A type that an image can hold, which fixes its format.
///
/// It is an 8-, 16- or 32-bit integer, an `f16` or an `f32`; an array of 2 or 4 of one of those; or
/// [`Norm`] of any of these that is made of 8- or 16-bit integers.
pub trait Pixel: Element + sealed::Sealed {
    /// The number that each channel is stored as.
    type Stored: Number;
    /// What that number means.
    const CHANNEL: Channel;
    /// The number of channels.
    const CHANNELS: usize = size_of::<Self>() / size_of::<Self::Stored>();
}

/// Integers that kernels see as floats: 0 to 1 if they are unsigned, and -1 to 1 if they are
/// signed.
///
/// `Norm<[u8; 4]>` is the usual colour pixel, and `Norm([255u8, 0, 0, 255])` is opaque red.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Norm<T>(pub T);

// SAFETY: it is transparent, and has no invariant.
unsafe impl<T: Zeroable> Zeroable for Norm<T> {}
// SAFETY: as for `Zeroable`.
unsafe impl<T: Pod> Pod for Norm<T> {}

impl<T: Element> Element for Norm<T> {
    const LAYOUT: Layout = T::LAYOUT;
}

macro_rules! pixels {
    ($($stored:ty: $channel:ident $($normalized:ident)?),*) => {$(
        pixels!(@each $stored, $channel: $stored, [$stored; 2], [$stored; 4]);
        $(pixels!(@each $stored, $normalized: Norm<$stored>, Norm<[$stored; 2]>, Norm<[$stored; 4]>);)?
    )*};
    (@each $stored:ty, $channel:ident: $($pixel:ty),*) => {$(
        impl sealed::Sealed for $pixel {}
        impl Pixel for $pixel {
            type Stored = $stored;
            const CHANNEL: Channel = Channel::$channel;
        }
    )*};
}
pixels!(u8: U8 Unorm8, i8: I8 Snorm8, u16: U16 Unorm16, i16: I16 Snorm16, u32: U32, i32: I32, f16: F16, f32: F32);
