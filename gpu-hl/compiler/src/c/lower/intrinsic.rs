//! CUDA's intrinsics, on arguments that have the types that they take.

use std::f32::consts::{LOG2_10, LOG10_2};

use crate::c::builtins::Intrinsic;
use crate::ir::{BinaryOp, Builder, MathFn, Scalar, UnaryOp, Value};

/// The caller converts what this gives to `result`.
pub(super) fn call(
    b: &mut Builder,
    intrinsic: Intrinsic,
    arguments: &[Value],
    result: Scalar,
) -> Value {
    let x = arguments[0];
    let scalar = b.scalar(x);
    match intrinsic {
        Intrinsic::Identity => x,
        Intrinsic::BitCast => b.bit_cast(x, result),
        Intrinsic::Fast(MathFn::Exp10) => {
            let factor = b.constant(LOG2_10);
            let exponent = b.mul(x, factor);
            b.fast(MathFn::Exp2, &[exponent])
        }
        Intrinsic::Fast(MathFn::Log10) => {
            let factor = b.constant(LOG10_2);
            let logarithm = b.fast(MathFn::Log2, &[x]);
            b.mul(logarithm, factor)
        }
        Intrinsic::Fast(function) => b.fast(function, arguments),
        Intrinsic::FastDivide => b.fast_div(x, arguments[1]),
        Intrinsic::Reciprocal => {
            let one = b.int(scalar, 1);
            b.div(one, x)
        }
        Intrinsic::Saturate => {
            let raised = b.with_int(BinaryOp::Max, x, 0);
            b.with_int(BinaryOp::Min, raised, 1)
        }
        Intrinsic::RoundToHalf => {
            let half = b.to_f16(x);
            b.unary(UnaryOp::HalfToFloat, half)
        }
        Intrinsic::FindFirstSet => {
            let zeros = b.unary(UnaryOp::TrailingZeros, x);
            let position = b.with_int(BinaryOp::Add, zeros, 1);
            let is_zero = b.with_int(BinaryOp::Eq, x, 0);
            let none = b.constant(0u32);
            b.select(is_zero, none, position)
        }
        Intrinsic::Multiply24 => {
            let [x, y] = [x, arguments[1]].map(|factor| {
                let high = b.with_int(BinaryOp::Shl, factor, 8);
                b.with_int(BinaryOp::Shr, high, 8)
            });
            b.mul(x, y)
        }
        Intrinsic::AbsoluteDifferenceSum => {
            let [greater, lesser] =
                [BinaryOp::Max, BinaryOp::Min].map(|op| b.binary(op, x, arguments[1]));
            let difference = b.sub(greater, lesser);
            b.add(difference, arguments[2])
        }
        Intrinsic::PermuteBytes => permute_bytes(b, arguments),
        Intrinsic::FunnelLeft | Intrinsic::FunnelRight => {
            let joined = join(b, x, arguments[1]);
            let count = b.with_int(BinaryOp::And, arguments[2], 31);
            if intrinsic == Intrinsic::FunnelRight {
                return b.shr(joined, count);
            }
            let shifted = b.shl(joined, count);
            b.with_int(BinaryOp::Shr, shifted, 32)
        }
        Intrinsic::HighWord => {
            let bits = b.bit_cast(x, Scalar::U64);
            b.with_int(BinaryOp::Shr, bits, 32)
        }
        Intrinsic::LowWord => b.bit_cast(x, Scalar::U64),
        Intrinsic::JoinWords => {
            let bits = join(b, arguments[1], x);
            b.bit_cast(bits, Scalar::F64)
        }
    }
}

/// The `U64` that two `U32`s make.
fn join(b: &mut Builder, low: Value, high: Value) -> Value {
    let [low, high] = [low, high].map(|word| b.cast(word, Scalar::U64));
    let high = b.with_int(BinaryOp::Shl, high, 32);
    b.or(high, low)
}

/// Each of the low four hexadecimal digits of the third argument picks one of the eight bytes of
/// the first two.
fn permute_bytes(b: &mut Builder, arguments: &[Value]) -> Value {
    let bytes = join(b, arguments[0], arguments[1]);
    let mut result = b.constant(0u64);
    for position in 0..4 {
        let digit = b.with_int(BinaryOp::Shr, arguments[2], 4 * position);
        let choice = b.with_int(BinaryOp::And, digit, 7);
        let shift = b.with_int(BinaryOp::Mul, choice, 8);
        let lowered = b.shr(bytes, shift);
        let byte = b.with_int(BinaryOp::And, lowered, 0xff);
        let placed = b.with_int(BinaryOp::Shl, byte, 8 * position);
        result = b.or(result, placed);
    }
    result
}
