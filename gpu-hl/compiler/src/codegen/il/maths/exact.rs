//! The functions that work on a double's exponent and its neighbours.

use crate::codegen::il::double::Double;
use crate::codegen::il::long::Long;

/// Long division, 50 bits at a time. Each remainder is a multiple of its divisor's last place, and
/// so exact.
pub(in crate::codegen::il) fn fmod<'a>(x: Double<'a>, y: Double<'a>) -> Double<'a> {
    Double::call("fmod", [x, y], |[x, y]| {
        let divisor = y.abs();
        let is_undefined = !x.is_finite() | y.is_nan() | y.eq(0.0);
        let rest = x.abs().variable();
        let least = divisor.exponent();
        x.text().repeat(|| {
            (is_undefined | rest.lt(divisor)).then_break();
            let step = divisor.ldexp((rest.exponent() - least - 50).with("imax", 0));
            let left = (-(rest / step).round_ties_even()).mul_add(step, rest);
            rest.set(left.unless(left.lt(0.0), left + step));
        });
        [rest.copysign(x).unless(is_undefined, f64::NAN)]
    })[0]
}

pub(super) fn remainder<'a>(x: Double<'a>, y: Double<'a>) -> Double<'a> {
    let divisor = y.abs();
    let within_two = fmod(x.abs(), divisor * 2.0);
    let is_odd = within_two.ge(divisor);
    let rest = within_two.unless(is_odd, within_two - divisor);
    let twice = rest * 2.0;
    rest.unless(
        twice.gt(divisor) | twice.eq(divisor) & is_odd,
        rest - divisor,
    )
    .negated_if(x.is_sign_negative())
}

pub(super) fn hypot<'a>(x: Double<'a>, y: Double<'a>) -> Double<'a> {
    let x = x.abs();
    let y = y.abs();
    let exponent = x.unless(x.lt(y), y).exponent().clamp(-1100, 1100);
    let [a, b] = [x, y].map(|side| side.ldexp(-exponent));
    a.mul_add(a, b * b)
        .sqrt()
        .ldexp(exponent)
        .unless(x.eq(f64::INFINITY) | y.eq(f64::INFINITY), f64::INFINITY)
}

pub(super) fn logb(x: Double<'_>) -> Double<'_> {
    Double::from_word(x.exponent() - 1, true)
        .unless(!x.is_finite(), x.abs())
        .unless(x.eq(0.0), f64::NEG_INFINITY)
}

pub(super) fn next_after<'a>(x: Double<'a>, y: Double<'a>) -> Double<'a> {
    let shrinks = x.gt(y) ^ x.is_sign_negative();
    let next = Double::from(
        x.bits()
            + Long {
                low: shrinks | 1,
                high: shrinks,
            },
    );
    next.unless(x.eq(0.0), x.peer(f64::from_bits(1)).copysign(y))
        .unless(x.eq(y), y)
        .unless(x.is_nan() | y.is_nan(), f64::NAN)
}
