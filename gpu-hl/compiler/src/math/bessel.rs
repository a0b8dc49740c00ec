//! Bessel functions of orders 0 and 1: polynomials near zero, and Hankel's form with fitted factors
//! further out.

use std::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI};

use super::coefficients::{
    I0_FAR, I0_NEAR, I1_FAR, I1_NEAR, J0_NEAR, J1_NEAR, P0_FAR, P1_FAR, Q0_FAR, Q1_FAR, Y0_NEAR,
    Y1_NEAR,
};
use super::polynomial::{Interval, piecewise};
use super::term::{Operand, Term};

/// Where the polynomials in `x` end, and those in `1 / x` begin.
const FAR: f64 = 8.0;

/// `J(x)` and `Y(x)` for a large `x`.
struct Waves<'a> {
    j: Term<'a>,
    y: Term<'a>,
}

/// The phase is `x - π/4` for order 0, and `x - 3π/4` for order 1. Subtracting would round it, so
/// its sine and cosine come from those of `x`.
fn hankel(order: u8, x: Term<'_>) -> Waves<'_> {
    let sine = x.sin();
    let cosine = x.cos();
    let (p, q, phase_cosine, phase_sine) = match order {
        0 => (P0_FAR, Q0_FAR, sine + cosine, sine - cosine),
        _ => (P1_FAR, Q1_FAR, sine - cosine, -(sine + cosine)),
    };
    let reciprocal = 1.0 / x;
    let square = reciprocal * reciprocal;
    let p = piecewise(p, square);
    let q = piecewise(q, square) * reciprocal;

    let amplitude = FRAC_2_SQRT_PI / 2.0 / x.sqrt();
    let is_infinite = x.eq(f64::INFINITY);
    Waves {
        j: (amplitude * (p * phase_cosine - q * phase_sine)).unless(is_infinite, 0.0),
        y: (amplitude * (p * phase_sine + q * phase_cosine)).unless(is_infinite, 0.0),
    }
}

pub(super) fn j0(x: Term<'_>) -> Term<'_> {
    let size = x.abs();
    size.split_at(FAR, || piecewise(J0_NEAR, size), || hankel(0, size).j)
}

pub(super) fn j1(x: Term<'_>) -> Term<'_> {
    let size = x.abs();
    size.split_at(
        FAR,
        || x * piecewise(J1_NEAR, size),
        || 1.0.like(x).copysign(x) * hankel(1, size).j,
    )
}

pub(super) fn y0(x: Term<'_>) -> Term<'_> {
    let near = || (FRAC_2_PI * x.ln()).mul_add(piecewise(J0_NEAR, x), piecewise(Y0_NEAR, x));
    x.split_at(FAR, near, || hankel(0, x).y)
}

pub(super) fn y1(x: Term<'_>) -> Term<'_> {
    let near = || {
        let over_x = (FRAC_2_PI * x.ln()).mul_add(piecewise(J1_NEAR, x), piecewise(Y1_NEAR, x));
        x.mul_add(over_x, -FRAC_2_PI / x)
            .unless(x.eq(0.0), f64::NEG_INFINITY)
    };
    x.split_at(FAR, near, || hankel(1, x).y)
}

/// A modified function of a large `x`. The exponential is taken in halves, since it overflows
/// before the result does.
fn growing<'a>(factor: &[Interval], x: Term<'a>) -> Term<'a> {
    let root = (0.5 * x).exp();
    let result = piecewise(factor, 1.0 / x) / x.sqrt() * root * root;
    result.unless(x.eq(f64::INFINITY), x)
}

pub(super) fn i0(x: Term<'_>) -> Term<'_> {
    let size = x.abs();
    size.split_at(FAR, || piecewise(I0_NEAR, x * x), || growing(I0_FAR, size))
}

pub(super) fn i1(x: Term<'_>) -> Term<'_> {
    let size = x.abs();
    size.split_at(
        FAR,
        || x * piecewise(I1_NEAR, x * x),
        || growing(I1_FAR, size).copysign(x),
    )
}
