//! The lengths that transforms are fastest for.

use std::iter::successors;

/// The least length from `len` up whose prime factors are all 2, 3, 5 or 7. A transform that is
/// [padded](super::Fft::lengths) to it can be several times as fast as one of a large prime.
///
/// ```
/// assert_eq!(gpu_hl::tensor::next_fast_len(1009), 1024);
/// assert_eq!(gpu_hl::tensor::next_fast_len(134), 135);
/// ```
///
/// It gives `len` itself if that is 0, or if a `usize` holds no such length.
#[must_use]
#[doc(alias = "good_size")]
pub fn next_fast_len(len: usize) -> usize {
    if len == 0 {
        return 0;
    }
    // The multiples of `start` by the powers of `prime`, up to the first that reaches `len`.
    let multiples = |start: usize, prime: usize| {
        successors(Some(start), move |&multiple| {
            multiple.checked_mul(prime).filter(|_| multiple < len)
        })
    };
    multiples(1, 7)
        .flat_map(|product| multiples(product, 5))
        .flat_map(|product| multiples(product, 3))
        .filter_map(|odd| odd.checked_mul(len.div_ceil(odd).checked_next_power_of_two()?))
        .min()
        .unwrap_or(len)
}

/// As [`next_fast_len`], but even, which halves the work of a transform of real numbers.
///
/// ```
/// assert_eq!(gpu_hl::tensor::next_fast_real_len(134), 140);
/// ```
#[must_use]
pub fn next_fast_real_len(len: usize) -> usize {
    next_fast_len(len.div_ceil(2)).checked_mul(2).unwrap_or(len)
}
