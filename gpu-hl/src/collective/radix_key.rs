//! Numbers as bits that sort in their order.

use half::{bf16, f16};

use crate::lang::expansion::gt;
use crate::lang::{Data, Integer, NumberSealed, Val, select};

/// A type that a radix sort can order: every number.
///
/// Among floats, -0 comes before +0. All NaNs are equal, whatever their signs and payloads, and
/// come after infinity.
pub trait RadixKey: Data + NumberSealed {
    /// An unsigned integer.
    type Ordered: Integer;

    /// Bits that compare as the keys do.
    fn to_ordered(key: Val<Self>) -> Val<Self::Ordered>;

    /// The key that has those bits. A NaN comes back as a NaN, but not with its own sign and
    /// payload.
    fn from_ordered(bits: Val<Self::Ordered>) -> Val<Self>;
}

macro_rules! integers {
    ($($key:ty: $bits:ty),*) => {$(
        impl RadixKey for $key {
            type Ordered = $bits;

            fn to_ordered(key: Val<Self>) -> Val<$bits> {
                (key ^ Self::MIN.into()).cast()
            }

            fn from_ordered(bits: Val<$bits>) -> Val<Self> {
                bits.cast::<Self>() ^ Val::from(Self::MIN)
            }
        }
    )*};
}
integers!(u8: u8, i8: u8, u16: u16, i16: u16, u32: u32, i32: u32, u64: u64, i64: u64, usize: u64, isize: u64);

macro_rules! floats {
    ($($key:ty: $bits:ty, $signed:ty;)*) => {$(
        /// The sign is flipped, and for a negative number all other bits too. A NaN has all bits
        /// set.
        impl RadixKey for $key {
            type Ordered = $bits;

            fn to_ordered(key: Val<Self>) -> Val<$bits> {
                let key = key.get();
                let bits = key.bit_cast::<$signed>();
                let ordered = bits ^ (bits >> Val::from(<$bits>::BITS - 1) | <$signed>::MIN.into());
                // Comparing floats takes one instruction in `f32`. Narrower ones need widening, and
                // many GPUs are slow in `f64`.
                let is_nan = match size_of::<Self>() {
                    4 => key.is_nan(),
                    _ => gt(bits & <$signed>::MAX.into(), Val::from(Self::INFINITY.to_bits() as $signed)),
                };
                select(is_nan, <$bits>::MAX.into(), ordered.cast())
            }

            fn from_ordered(bits: Val<$bits>) -> Val<Self> {
                let bits = bits.cast::<$signed>();
                (bits ^ (!bits >> Val::from(<$bits>::BITS - 1) | <$signed>::MIN.into())).bit_cast()
            }
        }
    )*};
}
floats! { f16: u16, i16; bf16: u16, i16; f32: u32, i32; f64: u64, i64; }
