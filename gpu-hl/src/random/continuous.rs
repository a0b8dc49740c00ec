//! Uniform and normal floats.
//!
//! Normal numbers come in pairs, by the Box-Muller transform: the coordinates of a point at a
//! uniform angle, whose distance from the origin is √(-2 ln u) for a uniform u.

use super::philox::{bits, wide_bits};
use crate::lang::device;

/// The distances between neighbouring uniform numbers.
const F32_STEP: f32 = 1.0 / (1u64 << 24) as f32;
const F64_STEP: f64 = 1.0 / (1u64 << 53) as f64;
/// What makes a fraction of a 32-bit word.
const WORD_STEP: f32 = 1.0 / (1u64 << 32) as f32;

/// Four numbers from 0 up to 1, without 1. They are multiples of 2^-24, and the same on every
/// device.
#[device]
pub fn uniform_f32(seed: u64, draw: u64, position: u64) -> [f32; 4] {
    bits(seed, draw, position).map(|word| (word >> 8) as f32 * F32_STEP)
}

/// Two numbers from 0 up to 1, without 1. They are multiples of 2^-53, and the same on every
/// device.
#[device]
pub fn uniform_f64(seed: u64, draw: u64, position: u64) -> [f64; 2] {
    wide_bits(seed, draw, position, 0).map(|word| fraction(word))
}

/// Four normal numbers with a mean of 0 and a variance of 1. None is beyond ±6.8.
#[device]
pub fn normal_f32(seed: u64, draw: u64, position: u64) -> [f32; 4] {
    let words = bits(seed, draw, position);
    let first = normal_pair(words[0], words[1]);
    let second = normal_pair(words[2], words[3]);
    [first[0], first[1], second[0], second[1]]
}

/// Two normal numbers with a mean of 0 and a variance of 1. None is beyond ±8.6.
#[device]
pub fn normal_f64(seed: u64, draw: u64, position: u64) -> [f64; 2] {
    let [for_radius, for_angle] = uniform_f64(seed, draw, position);
    // The logarithm's argument is never zero.
    let radius = (-2.0 * (1.0 - for_radius).ln()).sqrt();
    let half_turns = 2.0 * for_angle;
    [radius * half_turns.cospi(), radius * half_turns.sinpi()]
}

/// The number from 0 up to 1 that the top 53 bits of `word` stand for.
#[device]
pub(super) fn fraction(word: u64) -> f64 {
    (word >> 11) as f64 * F64_STEP
}

/// The Box-Muller transform in about 40 instructions, so that a GPU computes normal numbers as fast
/// as it can store them. The general `ln`, `sin` and `cos` spend more than that on arguments which
/// cannot occur here.
#[device]
fn normal_pair(for_radius: u32, for_angle: u32) -> [f32; 2] {
    // Half a step keeps it above zero.
    let uniform = (for_radius as f32).mul_add(WORD_STEP, 0.5 * WORD_STEP);
    let radius = minus_twice_ln(uniform).fast_sqrt();

    // The lowest bit chooses one half of the circle, and the others an angle within that half.
    let signed_radius = f32::from_bits(radius.to_bits() ^ (for_angle << 31));
    let half_turns = (for_angle | 1) as i32 as f32 * WORD_STEP;
    let square = half_turns * half_turns;
    let cosine = polynomial(square, COSINE);
    let sine = polynomial(square, SINE) * half_turns;
    [signed_radius * cosine, signed_radius * sine]
}

// These polynomials interpolate their functions at Chebyshev nodes, and err by less than 2e-7. The
// constant term comes first.

/// cos(πt) as a function of t², for t from -1/2 to 1/2.
const COSINE: [f32; 5] = [
    0.999_999_94,
    -4.934_793,
    4.058_410_6,
    -1.331_872_9,
    0.219_682_43,
];
/// sin(πt) / t, likewise.
const SINE: [f32; 5] = [
    std::f32::consts::PI,
    -5.167_710_3,
    2.550_077_4,
    -0.598_290_4,
    0.077_655_91,
];
/// -2 ln(1 + t) / t, for 1 + t from √½ to √2.
const LOGARITHM: [f32; 9] = [
    -2.0,
    0.999_999_94,
    -0.666_673_4,
    0.500_022_95,
    -0.399_441,
    0.331_769_76,
    -0.296_695_74,
    0.283_192_93,
    -0.175_745_31,
];

const ROOT_HALF_BITS: u32 = std::f32::consts::FRAC_1_SQRT_2.to_bits();
const MANTISSA_MASK: u32 = (1 << 23) - 1;
/// What a unit of a float's bits adds to -2 ln x, where those bits are only an exponent.
const PER_EXPONENT_UNIT: f32 = -2.0 * std::f32::consts::LN_2 / (1 << 23) as f32;

/// -2 ln x, for an `x` up to 1 that is positive and not subnormal. It is never less than zero.
#[device]
fn minus_twice_ln(x: f32) -> f32 {
    // x is a power of two times a mantissa from √½ to √2.
    let exponent_bits = (x.to_bits() - ROOT_HALF_BITS) & !MANTISSA_MASK;
    let excess = f32::from_bits(x.to_bits() - exponent_bits) - 1.0;
    let of_mantissa = polynomial(excess, LOGARITHM) * excess;
    (exponent_bits as i32 as f32).mul_add(PER_EXPONENT_UNIT, of_mantissa)
}

/// By Horner's rule.
#[device]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[N - 1];
    #[unroll]
    for done in 1..N {
        sum = sum.mul_add(x, coefficients[N - 1 - done]);
    }
    sum
}
