//! The functions of real floats.

use std::f64::consts::{LN_2, PI};

use super::{Function, from_stored, is_nan, repeated_product, to_stored};
use crate::DType;
use crate::ir::{BinaryOp, Builder, MathFn, UnaryOp, Value};
use crate::math::{Special, float};

pub(super) fn emit(b: &mut Builder, function: Function, operands: &[Value]) -> Value {
    let x = operands[0];
    let y = operands[operands.len() - 1];
    match function {
        Function::Unary(op) => b.unary(op, x),
        Function::Binary(op) => b.binary(op, x, y),
        Function::Math(function) => b.math(function, operands),
        Function::Special(function) => function.emit(b, x),
        Function::Extreme { is_max, skips_nan } => extreme(b, x, y, is_max, skips_nan),
        Function::FloorDivide => floor_divide(b, x, y),
        Function::FloorRemainder => floor_remainder(b, x, y).0,
        Function::Power { halves } => power(b, x, halves),
        Function::Sign => sign(b, x),
        Function::Sinc => sinc(b, x),
        Function::LogAddExp => log_add_exp(b, x, y),
        Function::IsNan => is_nan(b, x),
        Function::IsInfinite => compare_with_infinity(b, BinaryOp::Eq, x),
        Function::IsFinite => compare_with_infinity(b, BinaryOp::Lt, x),
        Function::SignBit => {
            let one = like(b, x, 1.0);
            let signed = b.binary(BinaryOp::CopySign, one, x);
            b.with_int(BinaryOp::Lt, signed, 0)
        }
        Function::Imaginary => like(b, x, 0.0),
        Function::Conjugate => x,
        Function::Phase => {
            let zero = like(b, x, 0.0);
            b.math(MathFn::Atan2, &[zero, x])
        }
        Function::Cast | Function::Select | Function::FromParts => {
            unreachable!("{function:?} is the same for every type")
        }
    }
}

/// A constant of the type of `x`.
pub(super) fn like(b: &mut Builder, x: Value, value: f64) -> Value {
    float(b, b.scalar(x), value)
}

fn compare_with_infinity(b: &mut Builder, comparison: BinaryOp, x: Value) -> Value {
    let size = b.unary(UnaryOp::Abs, x);
    let infinity = like(b, x, f64::INFINITY);
    b.binary(comparison, size, infinity)
}

fn extreme(b: &mut Builder, x: Value, y: Value, is_max: bool, skips_nan: bool) -> Value {
    let number = b.binary(if is_max { BinaryOp::Max } else { BinaryOp::Min }, x, y);
    if skips_nan {
        return number;
    }
    let [x_is_nan, y_is_nan] = [x, y].map(|value| is_nan(b, value));
    let either_is_nan = b.or(x_is_nan, y_is_nan);
    let nan = like(b, x, f64::NAN);
    b.select(either_is_nan, nan, number)
}

/// Python's `x % y`, Rust's, and whether the two differ by `y`.
fn floor_remainder(b: &mut Builder, x: Value, y: Value) -> (Value, Value, Value) {
    let truncated = b.binary(BinaryOp::Rem, x, y);
    let is_exact = b.with_int(BinaryOp::Eq, truncated, 0);
    let [rest_is_negative, y_is_negative] =
        [truncated, y].map(|value| b.with_int(BinaryOp::Lt, value, 0));
    let signs_differ = b.binary(BinaryOp::Xor, rest_is_negative, y_is_negative);
    let is_inexact = b.unary(UnaryOp::Not, is_exact);
    let wraps = b.and(signs_differ, is_inexact);

    let wrapped = b.add(truncated, y);
    let inexact = b.select(wraps, wrapped, truncated);
    let zero = b.binary(BinaryOp::CopySign, truncated, y);
    (b.select(is_exact, zero, inexact), truncated, wraps)
}

/// Python's `x // y`. Rounding `x / y` down would be one too great where that quotient rounded up
/// to a whole number.
fn floor_divide(b: &mut Builder, x: Value, y: Value) -> Value {
    let (_, truncated, wraps) = floor_remainder(b, x, y);
    let multiple = b.sub(x, truncated);
    let toward_zero = b.div(multiple, y);
    let lower = b.with_int(BinaryOp::Sub, toward_zero, 1);
    let nearly_whole = b.select(wraps, lower, toward_zero);
    let below = b.unary(UnaryOp::Floor, nearly_whole);
    let fraction = b.sub(nearly_whole, below);
    let half = like(b, x, 0.5);
    let is_nearer_above = b.lt(half, fraction);
    let above = b.with_int(BinaryOp::Add, below, 1);
    let whole = b.select(is_nearer_above, above, below);

    // The plain quotient gives a zero its sign, and is the answer for a divisor of zero.
    let plain = b.div(x, y);
    let signed = b.binary(BinaryOp::CopySign, whole, plain);
    let by_zero = b.with_int(BinaryOp::Eq, y, 0);
    b.select(by_zero, plain, signed)
}

fn power(b: &mut Builder, x: Value, halves: i8) -> Value {
    let one = like(b, x, 1.0);
    let size = u32::from(halves.unsigned_abs());
    if size == 0 {
        return one;
    }
    if size.is_multiple_of(2) {
        let product = repeated_product(x, size / 2, &mut |x, y| b.mul(x, y));
        return if halves < 0 {
            b.div(one, product)
        } else {
            product
        };
    }

    // C's `pow` takes negative zero and negative infinity for their positive twins here.
    let zero = like(b, x, 0.0);
    let infinity = like(b, x, f64::INFINITY);
    let lowest = like(b, x, f64::NEG_INFINITY);
    let is_lowest = b.eq(x, lowest);
    let without_negative_zero = b.add(x, zero);
    let base = b.select(is_lowest, infinity, without_negative_zero);
    let root = match halves {
        ..0 => b.math(MathFn::Rsqrt, &[base]),
        _ => b.unary(UnaryOp::Sqrt, base),
    };
    repeated_product(root, size, &mut |x, y| b.mul(x, y))
}

/// C's `nextafter` among the 16-bit floats of `dtype`, whose bits count up with their magnitudes.
pub(super) fn next_half(b: &mut Builder, dtype: DType, x: Value, toward: Value) -> Value {
    let is_zero = b.with_int(BinaryOp::Eq, x, 0);
    let zero_toward = b.binary(BinaryOp::CopySign, x, toward);
    let start = b.select(is_zero, zero_toward, x);
    let goes_up = b.lt(x, toward);
    let is_negative = b.with_int(BinaryOp::Lt, x, 0);
    let is_outward = b.binary(BinaryOp::Xor, goes_up, is_negative);
    let grows = b.or(is_outward, is_zero);

    let bits = to_stored(b, start, dtype);
    let [larger, smaller] = [BinaryOp::Add, BinaryOp::Sub].map(|op| b.with_int(op, bits, 1));
    let next_bits = b.select(grows, larger, smaller);
    let next = from_stored(b, next_bits, dtype);

    // A NaN stays, and so does a number that has arrived.
    let goes_down = b.lt(toward, x);
    let moves = b.or(goes_up, goes_down);
    let x_is_nan = is_nan(b, x);
    let unmoved = b.select(x_is_nan, x, toward);
    b.select(moves, next, unmoved)
}

/// Zero for a zero, and a NaN for a NaN.
fn sign(b: &mut Builder, x: Value) -> Value {
    let zero = like(b, x, 0.0);
    let one = like(b, x, 1.0);
    let size = b.unary(UnaryOp::Abs, x);
    let has_sign = b.lt(zero, size);
    let signed = b.binary(BinaryOp::CopySign, one, x);
    b.select(has_sign, signed, size)
}

/// sin(πx) / (πx), which is 1 at 0.
fn sinc(b: &mut Builder, x: Value) -> Value {
    let sine = Special::SinPi.emit(b, x);
    let pi = like(b, x, PI);
    let angle = b.mul(x, pi);
    let quotient = b.div(sine, angle);

    // Below this the result rounds to 1, and subnormal numbers would give the quotient few digits.
    let tiny = like(b, x, 1e-20);
    let size = b.unary(UnaryOp::Abs, x);
    let is_tiny = b.lt(size, tiny);
    let one = like(b, x, 1.0);
    b.select(is_tiny, one, quotient)
}

/// ln(exp(x) + exp(y)), without overflow.
fn log_add_exp(b: &mut Builder, x: Value, y: Value) -> Value {
    let difference = b.sub(x, y);
    let distance = b.unary(UnaryOp::Abs, difference);
    let exponent = b.unary(UnaryOp::Neg, distance);
    let ratio = b.math(MathFn::Exp, &[exponent]);
    let usual = b.math(MathFn::Ln1p, &[ratio]);

    // Equal infinities have no difference.
    let are_equal = b.eq(x, y);
    let doubling = like(b, x, LN_2);
    let correction = b.select(are_equal, doubling, usual);
    let greater = b.binary(BinaryOp::Max, x, y);
    b.add(greater, correction)
}
