//! The types of item that the primitives are timed on, and the ways to choose their values.

use std::fmt::Debug;

use fastrand::Rng;
use gpu_hl::prelude::*;

use crate::data::{generator, indexed};

/// An unsigned integer, or a [`Pair`].
pub(crate) trait Item: Arithmetic + Storable + Debug {
    /// The item with as many of these low bits as it holds.
    fn from_bits(bits: u64) -> Self;

    /// A random item, so small that the sum of `len` of them fits in the type.
    fn summand(rng: &mut Rng, len: usize) -> Self;

    fn is_odd() -> Op<'static, Self, bool>;
}

/// An item of 16 bytes. It is added field by field, and is odd if its first field is.
pub(crate) type Pair = Vec2<u64>;

macro_rules! integers {
    ($($type:ident)*) => {$(
        impl Item for $type {
            fn from_bits(bits: u64) -> Self {
                bits as Self
            }

            fn summand(rng: &mut Rng, len: usize) -> Self {
                match u64::from(Self::MAX) / len as u64 {
                    // Even ones are too many, so about half as many as fit are spread among zeros.
                    0 => (rng.usize(..len) < Self::MAX as usize / 2).into(),
                    most => rng.u64(..=most) as Self,
                }
            }

            fn is_odd() -> Op<'static, Self, bool> {
                op!(|x: $type| x & 1 == 1)
            }
        }
    )*};
}

integers!(u8 u16 u32 u64);

impl Item for Pair {
    fn from_bits(bits: u64) -> Self {
        Self {
            x: bits,
            y: bits.swap_bytes(),
        }
    }

    fn summand(rng: &mut Rng, len: usize) -> Self {
        Self {
            x: u64::summand(rng, len),
            y: u64::summand(rng, len),
        }
    }

    fn is_odd() -> Op<'static, Self, bool> {
        op!(|pair: Pair| pair.x & 1 == 1)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Values {
    Random,
    /// Random, below 2^16.
    Narrow,
    /// Rising evenly through the whole range.
    Sorted,
    Constant,
    /// The AND of four random words, so that one bit in 16 is set.
    LowEntropy,
    /// Random, with one item in 1024 odd.
    FewOdd,
    /// Random, with one item in 1024 even.
    FewEven,
    /// Random values that each come about so many times.
    Repeated(usize),
    /// The same in their high 32 bits of 64. The low ones are random.
    Clustered(usize),
}

impl Values {
    pub(crate) fn items<T: Item>(self, len: usize, seed: u32) -> Vec<T> {
        let step = u64::MAX / len as u64;
        let spare_bits = 64usize.saturating_sub(8 * size_of::<T>());
        let few_odd = |rng: &mut Rng| rng.u64(..) << 1 | u64::from(rng.u32(..1024) == 0);
        let repeated =
            |rng: &mut Rng, times: usize| generator(0, rng.usize(..len.div_ceil(times))).u64(..);
        indexed(len, seed, |index, rng| {
            T::from_bits(match self {
                Self::Random => rng.u64(..),
                Self::Narrow => rng.u16(..).into(),
                Self::Sorted => (index as u64 * step) >> spare_bits,
                Self::Constant => 0x0123_4567_89ab_cdef,
                Self::LowEntropy => (0..4).fold(u64::MAX, |bits, _| bits & rng.u64(..)),
                Self::FewOdd => few_odd(rng),
                Self::FewEven => !few_odd(rng),
                Self::Repeated(times) => repeated(rng, times),
                Self::Clustered(times) => repeated(rng, times) << 32 | u64::from(rng.u32(..)),
            })
        })
    }
}
