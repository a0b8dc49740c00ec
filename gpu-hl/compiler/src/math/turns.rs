//! The sine and cosine of π times a number. Whole periods are taken off exactly, before π is
//! multiplied in.
//!
//! A device's `sin` may miss 1 at π/2, so each function is only called within π/4 of zero.

use std::f64::consts::PI;

use super::term::{Operand, Term};

/// `x` less the nearest even number, so from -1 to 1.
fn reduced(x: Term<'_>) -> Term<'_> {
    x - 2.0 * (x * 0.5).round_ties_even()
}

/// How far a `size` from 0 to 1 is from the nearer of those two.
fn folded(size: Term<'_>) -> Term<'_> {
    size.unless(size.gt(0.5), 1.0 - size)
}

pub(super) fn sin_pi(x: Term<'_>) -> Term<'_> {
    let angle = reduced(x);
    let rest = folded(angle.abs());
    let sine = rest.split_at(0.25, || (PI * rest).sin(), || (PI * (0.5 - rest)).cos());
    // IEEE 754 gives a zero the sign of the argument.
    sine.copysign(angle)
        .unless(rest.eq(0.0), 0.0.like(x).copysign(x))
}

pub(super) fn cos_pi(x: Term<'_>) -> Term<'_> {
    let size = reduced(x).abs();
    let rest = folded(size);
    let cosine = rest.split_at(0.25, || (PI * rest).cos(), || (PI * (0.5 - rest)).sin());
    cosine.unless(size.gt(0.5), -cosine)
}
