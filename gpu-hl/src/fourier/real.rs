//! A real signal's transform, from the complex one of its pairs.
//!
//! The even items are the real parts of a complex signal of half the length, and the odd ones its
//! imaginary parts. Mixing each frequency `k` of its transform with the frequency `len - k` parts
//! the two and joins them as a stage would. Nearly the same mix undoes that. Both double the
//! result.

use super::number::{Number, Precision};

/// What [`mixed`] takes for a frequency, from the root of twice the length to that power.
pub(super) fn mixing_root<T: Precision>(root: Number<T>, is_inverse: bool) -> Number<T> {
    let forward = root.times_minus_i();
    if is_inverse { forward.conj() } else { forward }
}

pub(super) fn mixed<T: Precision>(own: Number<T>, mirror: Number<T>, root: Number<T>) -> Number<T> {
    (own - mirror.conj()).mul_add(root, own + mirror.conj())
}
