//! Numbers as bits that sort in their order.

use half::{bf16, f16};

use crate::lang::{Data, Integer, NumberSealed, Val};

/// A type that a radix sort can order: every number, with floats as `total_cmp` has them.
pub trait RadixKey: Data + NumberSealed {
    /// An unsigned integer.
    type Ordered: Integer;

    /// Bits that compare as the keys do.
    fn to_ordered(key: Val<Self>) -> Val<Self::Ordered>;

    /// The key that has those bits.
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
                bits.cast() ^ Val::from(Self::MIN)
            }
        }
    )*};
}
integers!(u8: u8, i8: u8, u16: u16, i16: u16, u32: u32, i32: u32, u64: u64, i64: u64, usize: u64, isize: u64);

macro_rules! floats {
    ($($key:ty: $bits:ty, $signed:ty;)*) => {$(
        /// The sign is flipped, and for a negative number all other bits too.
        impl RadixKey for $key {
            type Ordered = $bits;

            fn to_ordered(key: Val<Self>) -> Val<$bits> {
                let bits = key.bit_cast::<$signed>();
                (bits ^ (bits >> Val::from(<$bits>::BITS - 1) | <$signed>::MIN.into())).cast()
            }

            fn from_ordered(bits: Val<$bits>) -> Val<Self> {
                let bits = bits.cast::<$signed>();
                (bits ^ (!bits >> Val::from(<$bits>::BITS - 1) | <$signed>::MIN.into())).bit_cast()
            }
        }
    )*};
}
floats! { f16: u16, i16; bf16: u16, i16; f32: u32, i32; f64: u64, i64; }
