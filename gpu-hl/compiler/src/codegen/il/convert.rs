//! Conversions, all of which are exact or round once. None rests on what the hardware does with a
//! value out of range.

use super::double::{Double, power};
use super::integer::wrap;
use super::long::Long;
use super::word::{SIGN, Word};
use crate::ir::Scalar;

/// The bits of the least normal `f32`.
const NORMAL: u32 = 1 << 23;
/// The least `f32` is 2 to the power of this.
const LEAST: i32 = -149;

/// Rust's `as`.
pub(super) fn cast(x: Long<'_>, from: Scalar, to: Scalar) -> Long<'_> {
    let signed = from.is_signed();
    match (from, to) {
        _ if from == to => x,
        (Scalar::Bool, _) => cast((x.low & 1).into(), Scalar::U8, to),
        (_, Scalar::Bool) => x.low.ne(0).into(),
        (Scalar::F32, Scalar::F64) => widen(x.low).bits(),
        (Scalar::F64, Scalar::F32) => narrow(x.into()).into(),
        _ if from.is_float() && to.size() == 8 => to_long(x, from, to),
        (Scalar::F32, _) => single_to_word(x.low, to).into(),
        (Scalar::F64, _) => {
            let x = Double::from(x);
            let (least, greatest) = to.bounds();
            let word = x.trunc().to_word().unless(x.lt(least as f64), least as u32);
            word.unless(x.gt(greatest as f64), greatest as u32)
                .unless(x.is_nan(), 0)
                .into()
        }
        (_, Scalar::F32) if from.size() == 8 => long_to_single(x, signed).into(),
        (_, Scalar::F32) => x.low.apply(if signed { "itof" } else { "utof" }).into(),
        (_, Scalar::F64) if from.size() == 8 => Double::from_word(x.high, signed)
            .mul_add(power(32), Double::from_word(x.low, false))
            .bits(),
        (_, Scalar::F64) => Double::from_word(x.low, signed).bits(),
        _ if to.size() == 8 && from.size() == 8 => x,
        _ if to.size() == 8 => Long::extend(x.low, signed),
        _ if to.bounds().0 <= from.bounds().0 && from.bounds().1 <= to.bounds().1 => x,
        _ => wrap(x.low, to).into(),
    }
}

/// It keeps subnormal numbers, as `narrow` does.
pub(super) fn widen(x: Word<'_>) -> Double<'_> {
    let plain = Double::of(&x.text.compute_many("f2d", 2, x));
    let size = x & !SIGN;
    let small = Double::from_word(size, false) * power(LEAST);
    plain.unless(size.lt(NORMAL, false), small.negated_if(x))
}

pub(super) fn narrow(x: Double<'_>) -> Word<'_> {
    let size = x.abs();
    let small = (size * power(-LEAST)).to_word().with_sign(x.bits().high);
    x.instruction("d2f", 1, &[])[0].unless(size.lt(f64::from(f32::MIN_POSITIVE)), small)
}

/// Rounds to the nearest, which the hardware's instruction does not.
pub(super) fn to_half(x: Word<'_>) -> Word<'_> {
    let size = x & !SIGN;
    let half = 0.5f32.to_bits();
    let normal = (size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    // A float near 0.5 has the spacing of the subnormal halves.
    let finite = normal.unless(size.lt(113 << 23, false), size.with("add", half) - half);
    let bits = finite.with("umin", 0x7c00).unless(x.with("ne", x), 0x7e00);
    bits | x >> 16 & 0x8000
}

fn single_to_word(x: Word<'_>, to: Scalar) -> Word<'_> {
    let (least, greatest) = to.bounds();
    let word = x.apply(if to.is_signed() { "ftoi" } else { "ftou" });
    let word = word.unless(x.with("lt", (least as f32).to_bits()), least as u32);
    word.unless(
        x.with("ge", ((greatest + 1) as f32).to_bits()),
        greatest as u32,
    )
    .unless(x.with("ne", x), 0)
}

/// Shifts the mantissa into place.
fn to_long(x: Long<'_>, from: Scalar, to: Scalar) -> Long<'_> {
    let (top, mantissa, exponent, is_nan) = if from == Scalar::F32 {
        let mantissa = Long {
            low: x.low.peer(0),
            high: x.low << 8 | SIGN,
        };
        (
            x.low,
            mantissa,
            x.low.field(23, 8, false) - 127,
            x.low.with("ne", x.low),
        )
    } else {
        let shifted = x.shl(x.low.peer(11));
        let mantissa = Long {
            high: shifted.high | SIGN,
            ..shifted
        };
        (
            x.high,
            mantissa,
            x.high.field(20, 11, false) - 1023,
            Double::from(x).is_nan(),
        )
    };
    let (least, greatest) = to.bounds();
    let is_negative = top.is_negative();
    let size = mantissa.shr(!exponent, false);
    let overflows = exponent.ge(64 - u32::from(to.is_signed()), true);
    let is_zero = exponent.is_negative() | is_nan;
    let (value, is_zero) = if to.is_signed() {
        (size.negated_if(is_negative), is_zero)
    } else {
        (size, is_zero | is_negative)
    };
    value
        .unless(
            overflows,
            x.peer(greatest as u64)
                .unless(is_negative, x.peer(least as u64)),
        )
        .unless(is_zero, x.peer(0))
}

/// The top 32 bits round as the whole does, if the last of them tells whether any was dropped.
fn long_to_single(x: Long<'_>, signed: bool) -> Word<'_> {
    let size = if signed { x.abs() } else { x };
    let shift = size.high.leading_zeros();
    let top = size.shl(shift);
    let scale = (shift.peer(127 + 32) - shift) << 23;
    let float = (top.high | top.low.with("umin", 1))
        .apply("utof")
        .with("mul_ieee", scale);
    if signed {
        float.with_sign(x.high)
    } else {
        float
    }
}
