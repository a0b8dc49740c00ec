//! Uniform integers, and Poisson counts.

use std::f64::consts::TAU;

use super::continuous::{fraction, uniform_f64};
use super::philox::{ATTEMPTS, wide_bits};
use crate::lang::device;

/// The greatest mean of a [`poisson`] count. Up to here, an `f64` holds every count exactly.
pub const MAX_POISSON_MEAN: f64 = 1e15;

/// The least mean for which the transformed rejection is valid.
const LARGE_MEAN: f64 = 10.0;
/// A probability that 53 random bits cannot tell from zero.
const NEGLIGIBLE: f64 = 1e-18;
/// From this count on, four terms of Stirling's series err by less than 2e-14.
const LARGE_COUNT: f64 = 16.0;

/// Two integers from 0 up to `bound`, without that. A `bound` of 0 stands for 2^64.
///
/// All are equally likely, and they are the same on every device.
#[device]
pub fn integers(seed: u64, draw: u64, position: u64, bound: u64) -> [u64; 2] {
    let mut words = [0u64; 2];
    // An attempt succeeds at least one time in four, and nearly always for a bound far below 2^64.
    for attempt in 0..ATTEMPTS {
        words = wide_bits(seed, draw, position, attempt);
        if !is_surplus(words[0], bound) && !is_surplus(words[1], bound) {
            break;
        }
    }
    words.map(|word| {
        if bound == 0 {
            word
        } else {
            word.mul_high(bound)
        }
    })
}

/// Whether `word` is one of the few that would make some integers likelier than others (Lemire,
/// "Fast random integer generation in an interval").
#[device]
fn is_surplus(word: u64, bound: u64) -> bool {
    let low = word * bound;
    // The first test nearly always spares the division.
    low < bound && low < bound.wrapping_neg() % bound
}

/// A count from the Poisson distribution, which no other distribution stands in for at any `mean`.
///
/// A mean that is not from 0 to [`MAX_POISSON_MEAN`] is a fault.
#[device]
pub fn poisson(seed: u64, draw: u64, position: u64, mean: f64) -> u64 {
    let is_valid = (0.0..=MAX_POISSON_MEAN).contains(&mean);
    assert!(
        is_valid,
        "the mean of a Poisson distribution is from 0 to 1e15"
    );
    if !is_valid {
        0
    } else if mean < LARGE_MEAN {
        by_inversion(uniform_f64(seed, draw, position)[0], mean)
    } else {
        by_rejection(seed, draw, position, mean)
    }
}

/// The first count whose cumulative probability exceeds `uniform`.
#[device]
fn by_inversion(uniform: f64, mean: f64) -> u64 {
    let mut count = 0u32;
    let mut probability = (-mean).exp();
    let mut rest = uniform;
    // Rounding may leave the sum of all the probabilities just below `uniform`.
    while rest >= probability && probability > NEGLIGIBLE {
        rest -= probability;
        count += 1;
        probability *= mean / count as f64;
    }
    count as u64
}

/// The algorithm PTRS of Hörmann, "The transformed rejection method for generating Poisson random
/// variables". The constants, and the names of one letter, are the paper's.
#[device]
fn by_rejection(seed: u64, draw: u64, position: u64, mean: f64) -> u64 {
    let b = 0.931 + 2.53 * mean.sqrt();
    let a = 0.02483 * b - 0.059;
    let hat_scale = 1.1239 + 1.1328 / (b - 3.4);
    let squeeze_height = 0.9277 - 3.6224 / (b - 2.0);
    // The whole part is added last, since a large mean would round the rest.
    let whole = mean.floor();
    let shift = mean - whole + 0.43;

    let mut count = whole;
    // About three attempts in four succeed, or more.
    for attempt in 0..ATTEMPTS {
        let words = wide_bits(seed, draw, position, attempt);
        let u = fraction(words[0]) - 0.5;
        let v = 1.0 - fraction(words[1]);
        let margin = 0.5 - u.abs();
        count = whole + ((2.0 * a / margin + b) * u + shift).floor();
        if margin >= 0.07 && v <= squeeze_height {
            break;
        }
        let is_hopeless = count < 0.0 || margin < 0.013 && v > margin;
        let height = v * hat_scale / (a / (margin * margin) + b);
        if !is_hopeless && height.ln() <= ln_probability(count, mean) {
            break;
        }
    }
    count as u64
}

/// The logarithm of the probability of `count`.
#[device]
fn ln_probability(count: f64, mean: f64) -> f64 {
    if count < LARGE_COUNT {
        let mut factorial = 1.0f64;
        for factor in 2..=count as u32 {
            factorial *= factor as f64;
        }
        return count * mean.ln() - mean - factorial.ln();
    }
    // Those three terms nearly cancel for a large mean. With Stirling's series for the factorial,
    // what is left can be computed from the count's distance from the mean.
    let distance = count - mean;
    let deviance = count * (distance / mean).ln_1p() - distance;
    let r = (count * count).recip();
    let series = (1.0 / 12.0 - r * (1.0 / 360.0 - r * (1.0 / 1260.0 - r / 1680.0))) / count;
    -(deviance + 0.5 * (TAU * count).ln() + series)
}
