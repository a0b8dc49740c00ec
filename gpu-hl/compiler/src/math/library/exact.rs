//! The functions whose results need no rounding.

use crate::math::term::{Operand, Term};

pub(super) fn remainder<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let divisor = y.abs();
    let within_two = x.abs() % (divisor * 2.0);
    let is_odd = within_two.ge(divisor);
    let rest = within_two.unless(is_odd, within_two - divisor);
    let twice = rest * 2.0;
    let rounds_up = twice.gt(divisor) | (twice.eq(divisor) & is_odd);
    rest.unless(rounds_up, rest - divisor)
        .flipped_by(x.to_bits())
}

pub(super) fn logb(x: Term<'_>) -> Term<'_> {
    x.abs().decompose(1.0).exponent
}

pub(super) fn next_after<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let bits = x.to_bits();
    let shrinks = x.gt(y) ^ x.lt(0.0);
    let next = (bits + 1).unless(shrinks, bits - 1);
    let least = 1.like(bits).to_float().flipped_by(y.to_bits());
    next.to_float()
        .unless(x.eq(0.0), least)
        .unless(x.eq(y), y)
        .unless(x.is_nan() | y.is_nan(), f64::NAN)
}
