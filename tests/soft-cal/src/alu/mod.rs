//! Arithmetic on all the lanes of a wavefront at once.
//!
//! An instruction is written once, for one lane. That is compiled twice: into a loop that uses the
//! processor's vectors, and alone, for processors that are too old for the loop.

use std::array;

use crate::LANES;

/// One component of a register, in every lane.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Row(pub(crate) [u32; LANES]);

impl Row {
    pub(crate) const fn splat(value: u32) -> Self {
        Self([value; LANES])
    }

    /// All ones in the lanes whose bit is set.
    pub(crate) fn from_mask(mask: u64) -> Self {
        let mut row = Self::splat(0);
        for (lanes, bits) in row.0.chunks_exact_mut(8).zip(mask.to_le_bytes()) {
            for (lane, bit) in lanes.iter_mut().zip([1, 2, 4, 8, 16, 32, 64, 128]) {
                *lane = if u32::from(bits) & bit != 0 { !0 } else { 0 };
            }
        }
        row
    }

    /// A bit for each lane whose value passes `test`.
    pub(crate) fn mask(&self, test: impl Fn(u32) -> bool) -> u64 {
        let flags = self.0.map(|value| u8::from(test(value)));
        // The product gathers the low bits of eight bytes in its top byte.
        let gather = |flags: [u8; 8]| {
            (u64::from_le_bytes(flags).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
        };
        let (eights, _) = flags.as_chunks();
        u64::from_le_bytes(array::from_fn(|index| gather(eights[index])))
    }
}

/// What the bits of a source or a result mean, which decides what modifiers do to them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Integer,
    Float,
    /// A double, in two components, the low word first.
    Pair,
}

/// A type that instructions compute in.
trait Value {
    const KIND: Kind;
    fn read(low: u32, high: u32) -> Self;
    fn write(self) -> u64;
}

/// A word that is moved as it is, but modified as a float.
#[derive(Clone, Copy)]
struct Bits(u32);

macro_rules! values {
    ($($type:ty, $kind:ident, |$low:ident, $high:pat_param| $read:expr, |$value:ident| $write:expr;)*) => {$(
        impl Value for $type {
            const KIND: Kind = Kind::$kind;
            #[inline(always)]
            fn read($low: u32, $high: u32) -> Self { $read }
            #[inline(always)]
            fn write(self) -> u64 { let $value = self; $write }
        }
    )*};
}

values! {
    u32, Integer, |low, _| low, |value| value.into();
    i32, Integer, |low, _| low as i32, |value| (value as u32).into();
    bool, Integer, |low, _| low != 0, |value| if value { u32::MAX.into() } else { 0 };
    Bits, Float, |low, _| Bits(low), |value| value.0.into();
    f32, Float, |low, _| flush(f32::from_bits(low)), |value| flush(value).to_bits().into();
    f64, Pair, |low, high| f64::from_bits(u64::from(high) << 32 | u64::from(low)), |value| value.to_bits();
}

/// The hardware has no subnormal numbers in single precision: they become zero, with their sign.
#[inline(always)]
fn flush(value: f32) -> f32 {
    let bits = value.to_bits();
    f32::from_bits(if bits & 0x7F80_0000 == 0 {
        bits & 0x8000_0000
    } else {
        bits
    })
}

/// An instruction that reads `IN` rows and writes `OUT`. With two results, each source has two
/// rows.
pub(crate) struct Operation<const IN: usize, const OUT: usize> {
    pub(crate) names: &'static [&'static str],
    pub(crate) sources: &'static [Kind],
    pub(crate) result: Kind,
    lane: fn([u32; IN]) -> u64,
    vector: unsafe fn([&Row; IN]) -> [Row; OUT],
}

/// An instruction on single words.
pub(crate) type Single = Operation<4, 1>;
/// An instruction that reads or writes a double.
pub(crate) type Double = Operation<6, 2>;

impl<const IN: usize, const OUT: usize> Operation<IN, OUT> {
    #[inline]
    pub(crate) fn apply(&self, sources: [&Row; IN]) -> [Row; OUT] {
        #[cfg(target_arch = "x86_64")]
        if !(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")) {
            return each_lane(sources, self.lane);
        }
        // SAFETY: the function needs only the features that were just found.
        unsafe { (self.vector)(sources) }
    }
}

#[inline(always)]
fn each_lane<const IN: usize, const OUT: usize>(
    sources: [&Row; IN],
    lane: impl Fn([u32; IN]) -> u64,
) -> [Row; OUT] {
    let mut results = [Row::splat(0); OUT];
    for index in 0..LANES {
        let mut words = [0; IN];
        for source in 0..IN {
            words[source] = sources[source].0[index];
        }
        let value = lane(words);
        results[OUT - 1].0[index] = (value >> 32) as u32;
        results[0].0[index] = value as u32;
    }
    results
}

/// Declares a table of operations. A name with parentheses is not an instruction of IL.
macro_rules! operations {
    (
        $table:ident: $in:tt, $out:tt;
        $($($name:literal)|+ ($($source:ident: $type:ty),+) -> $result:ty = $body:expr;)*
    ) => {
        pub(super) static $table: &[super::Operation<$in, $out>] = &[$({
            use super::{Row, Value};
            #[inline(always)]
            fn lane(words: [u32; $in]) -> u64 {
                let mut next = 0;
                $(
                    next += $out;
                    let $source = <$type>::read(words[next - $out], words[next - 1]);
                )+
                <$result>::write($body)
            }
            #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
            fn vector(sources: [&Row; $in]) -> [Row; $out] {
                super::each_lane(sources, lane)
            }
            let sources = &[$(<$type>::KIND),+];
            super::Operation { names: &[$($name),+], sources, result: <$result>::KIND, lane, vector }
        }),*];
    };
}

mod double;
mod float;
mod integer;

pub(crate) fn single(name: &str) -> Option<&'static Single> {
    integer::TABLE
        .iter()
        .chain(float::TABLE)
        .find(|operation| operation.names.contains(&name))
}

pub(crate) fn double(name: &str) -> Option<&'static Double> {
    double::TABLE
        .iter()
        .find(|operation| operation.names.contains(&name))
}
