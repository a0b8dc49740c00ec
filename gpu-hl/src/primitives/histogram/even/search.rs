//! Comparing a sample with the edges of even bins, without rounding.
//!
//! `x` has reached edge `k` if `count * x >= (count - k) * low + k * high`. In units of the lowest
//! bit that a bound has, the right side is an integer, so the left side may be rounded down to one.
//! Both are computed in as many words as the bounds need.

use super::Even;
use crate::lang::dynamic::Item;
use crate::lang::packed_size;
use crate::prelude::*;

/// A bound that is this many bits below the other one counts only by its sign.
///
/// Say that the greater bound is below `2^top`. Near an inner edge, a sample of up to 64 bits is a
/// multiple of `2^(top - 97)`, and so are the other terms. The lesser bound, times less than 2^32,
/// stays below that, and can only break a tie.
const NEGLIGIBLE_BITS: i32 = 129;

/// A number as `mantissa * 2^exponent`, with its sign.
#[derive(Clone, Copy, Data)]
pub(super) struct Binary {
    is_negative: bool,
    mantissa: u64,
    exponent: i32,
    /// Whether the mantissa has at most 31 bits. It is known when the kernel is built.
    is_short: bool,
}

/// A sample, and the least and the greatest bin that it may lie in.
#[derive(Clone, Copy, Data)]
pub(super) struct Candidates {
    pub sample: Binary,
    pub least: u32,
    pub greatest: u32,
}

/// For a finite `f32` or `f64`.
#[device]
pub(super) fn float_in_binary<F: Float>(x: F) -> Binary {
    let is_short = packed_size::<F>() == 4;
    let fraction_bits = select(is_short, f32::MANTISSA_DIGITS, f64::MANTISSA_DIGITS) - 1;
    let bias = select(is_short, f32::MAX_EXP, f64::MAX_EXP) - 1;
    let fraction = x.to_bits().bit_field(0, fraction_bits) as u64;
    let biased_exponent = (x.to_bits() << 1 >> (fraction_bits + 1)) as i32;
    // A subnormal number has no leading one, and the exponent of the least normal number.
    Binary {
        is_negative: x.is_sign_negative(),
        mantissa: select(
            biased_exponent == 0,
            fraction,
            fraction | 1 << fraction_bits,
        ),
        exponent: biased_exponent.max(1) - bias - fraction_bits as i32,
        is_short,
    }
}

#[device]
pub(super) fn integer_in_binary(x: Item) -> Binary {
    let is_negative = x < Item::ZERO;
    let mantissa = select(is_negative, (x as i64).unsigned_abs(), x as u64);
    Binary {
        is_negative,
        mantissa,
        exponent: 0,
        is_short: packed_size::<Item>() < 4,
    }
}

/// Finds a sample's bin among its candidates.
pub(super) fn bin(bins: Even) -> Op<'static, Candidates, u32> {
    let bounds = [bins.low, bins.high].map(|bound| bound.to_binary());
    let top_of =
        |(mantissa, exponent): (i128, i32)| exponent + mantissa.unsigned_abs().ilog2() as i32 + 1;
    let top = bounds
        .into_iter()
        .flatten()
        .map(top_of)
        .max()
        .expect("the bounds differ, so one is not zero");
    let shorten = |bound: (i128, i32)| match top_of(bound) <= top - NEGLIGIBLE_BITS {
        true => (bound.0.signum(), top - NEGLIGIBLE_BITS - 1),
        false => bound,
    };
    let bounds = bounds.map(|bound| bound.map(shorten));
    let unit = bounds
        .into_iter()
        .flatten()
        .map(|(_, exponent)| exponent)
        .fold(top, i32::min);
    let bounds = bounds
        .map(|bound| bound.map_or((0, 0), |(mantissa, exponent)| (mantissa, exponent - unit)));

    // The difference of the two sides has one bit more than either, and a sign. That is 215 bits at
    // the most.
    let count_bits = bins.count.ilog2() as i32 + 1;
    match top - unit + count_bits + 2 {
        ..=64 => search::<2>(bins.count, unit, bounds),
        65..=128 => search::<4>(bins.count, unit, bounds),
        _ => search::<8>(bins.count, unit, bounds),
    }
}

/// Each of the `bounds` is a mantissa and how far to shift that left, which gives the bound as a
/// multiple of `2^unit`.
fn search<const WORDS: usize>(
    count: u32,
    unit: i32,
    bounds: [(i128, i32); 2],
) -> Op<'static, Candidates, u32> {
    let [low, high] = bounds.map(|(mantissa, shift)| to_words::<WORDS>(mantissa, shift));
    op!(|candidates: Candidates| {
        let mut least = candidates.least;
        let mut greatest = candidates.greatest;
        if least < greatest {
            let scaled = scale::<WORDS>(candidates.sample, count, unit);
            while least < greatest {
                let middle = greatest - (greatest - least) / 2;
                if reaches::<WORDS>(scaled, count - middle, low, middle, high) {
                    least = middle;
                } else {
                    greatest = middle - 1;
                }
            }
        }
        least
    })
}

/// `mantissa << shift` in two's complement, from the lowest word.
fn to_words<const WORDS: usize>(mantissa: i128, shift: i32) -> [u32; WORDS] {
    std::array::from_fn(|word| match shift - 32 * word as i32 {
        left @ 0.. => mantissa.unbounded_shl(left as u32) as u32,
        right => mantissa.unbounded_shr(right.unsigned_abs()) as u32,
    })
}

/// `count * sample / 2^unit`, rounded down, in two's complement from the lowest word.
#[device]
fn scale<const WORDS: usize>(sample: Binary, count: u32, unit: i32) -> [u32; WORDS] {
    // The signed product, in two halves of 64 bits. That of a short mantissa fits the lower one.
    let lower = sample.mantissa * count as u64;
    let upper = sample.mantissa.mul_high(count as u64) as i64;
    let upper = select(sample.is_negative, -upper - (lower != 0) as i64, upper);
    let lower = select(sample.is_negative, lower.wrapping_neg(), lower);

    let mut words = [0u32; WORDS];
    #[unroll]
    for pair in 0..WORDS / 2 {
        let shift = sample.exponent - unit - 64 * pair as i32;
        let bits = if sample.is_short {
            shifted(lower as i64, shift) as u64
        } else {
            shifted(lower, shift) | shifted(upper, shift + 64) as u64
        };
        words[2 * pair] = bits as u32;
        words[2 * pair + 1] = (bits >> 32) as u32;
    }
    words
}

/// `x` shifted left by any count, or right by a negative one.
#[device]
fn shifted<I: Integer>(x: I, left: i32) -> I {
    select(
        left >= 0,
        x.unbounded_shl(left as u32),
        x.unbounded_shr(left.unsigned_abs()),
    )
}

/// Whether `scaled >= low_weight * low + high_weight * high`. The sum of the weights has 32 bits,
/// so no step overflows.
#[device]
fn reaches<const WORDS: usize>(
    scaled: [u32; WORDS],
    low_weight: u32,
    low: [u32; WORDS],
    high_weight: u32,
    high: [u32; WORDS],
) -> bool {
    // Adding the complement gives `edge - scaled - 1`, which is negative if the edge is reached.
    let mut sum = 0u64;
    #[unroll]
    for word in 0..WORDS {
        let edge = low_weight as u64 * low[word] as u64 + high_weight as u64 * high[word] as u64;
        sum = (sum >> 32) + edge + (!scaled[word]) as u64;
    }
    (sum as i32) < 0
}
