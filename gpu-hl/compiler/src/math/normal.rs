//! The kin of the error function, and the normal distribution.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::coefficients::{ERFCX_FAR, ERFCX_NEAR, ERFINV_FAR, ERFINV_NEAR};
use super::polynomial::piecewise;
use super::term::Term;

/// What `FRAC_1_SQRT_2` lacks of 1/√2.
const FRAC_1_SQRT_2_REST: f64 = -4.833646656726457e-17;

/// `erfinv(x) / x`, given `1 - x²`. It is smooth in the logarithm of that, as Giles observes in
/// "Approximating the erfinv function".
fn inverse_ratio(complement: Term<'_>) -> Term<'_> {
    let w = -complement.ln();
    let ratio = w.split_at(
        6.25,
        || piecewise(ERFINV_NEAR, w),
        || piecewise(ERFINV_FAR, w.sqrt()),
    );
    ratio.unless(complement.eq(0.0), f64::INFINITY)
}

pub(super) fn erfinv(x: Term<'_>) -> Term<'_> {
    x * inverse_ratio((-x).mul_add(x, 1.0))
}

pub(super) fn erfcinv(y: Term<'_>) -> Term<'_> {
    (1.0 - y) * inverse_ratio(y * (2.0 - y))
}

pub(super) fn inverse_cdf(probability: Term<'_>) -> Term<'_> {
    // Subtracting from zero, unlike negating, makes the median +0.
    0.0 - SQRT_2 * erfcinv(probability * 2.0)
}

/// `erfcx(|x|)`.
pub(super) fn erfcx_of_size(x: Term<'_>) -> Term<'_> {
    let size = x.abs();
    size.split_at(
        4.0,
        || piecewise(ERFCX_NEAR, size),
        || piecewise(ERFCX_FAR, 1.0 / (x * x)) / size,
    )
}

/// `exp(x²) erfc(x)`.
pub(super) fn erfcx(x: Term<'_>) -> Term<'_> {
    let of_size = erfcx_of_size(x);
    let reflected = || {
        // The result has overflowed long before this bound, which keeps the square finite.
        let x = x.clamp(-30.0, 0.0);
        let square = x * x;
        // The exponential would magnify the rounding of the square.
        let lost = x.mul_add(x, -square);
        square.exp() * lost.mul_add(2.0, 2.0) - of_size
    };
    (-x).split_at(0.0, || of_size, reflected)
}

/// `erfc(-x / √2) / 2`.
pub(super) fn cdf(x: Term<'_>) -> Term<'_> {
    let opposite = -x.clamp(-40.0, 40.0);
    let scaled = opposite * FRAC_1_SQRT_2;
    let probability = 0.5 * scaled.erfc();

    // In the lower tail, `erfc(t)` magnifies an error in `t` by about `2 t`, so what the scaling
    // rounded off is put back.
    let rest = if x.is_single() {
        FRAC_1_SQRT_2 - f64::from(FRAC_1_SQRT_2 as f32)
    } else {
        FRAC_1_SQRT_2_REST
    };
    let lost = opposite.mul_add(rest, opposite.mul_add(FRAC_1_SQRT_2, -scaled));
    let corrected = probability.mul_add(-2.0 * scaled * lost, probability);
    probability.unless(scaled.gt(1.0), corrected)
}
