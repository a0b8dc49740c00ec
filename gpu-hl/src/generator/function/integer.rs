//! The functions of integers and of `bool`.

use super::{Function, repeated_product};
use crate::ir::{BinaryOp, Builder, MathFn, Scalar, UnaryOp, Value};

pub(super) fn emit(b: &mut Builder, function: Function, operands: &[Value]) -> Value {
    // The IR does no arithmetic on `Bool`. The caller's cast of the result makes a sum an "or".
    let is_logical = matches!(
        function,
        Function::Unary(UnaryOp::Not)
            | Function::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
    );
    let mut number = |value: Value| match b.scalar(value) {
        Scalar::Bool if !is_logical => b.cast(value, Scalar::U32),
        _ => value,
    };
    let x = number(operands[0]);
    let y = number(operands[operands.len() - 1]);

    match function {
        Function::Unary(op @ (UnaryOp::Neg | UnaryOp::Not | UnaryOp::Abs)) => b.unary(op, x),
        // What is left of those rounds a float.
        Function::Unary(_) | Function::Conjugate => x,
        Function::Binary(op) => b.binary(op, x, y),
        Function::Extreme { is_max: true, .. } => b.binary(BinaryOp::Max, x, y),
        Function::Extreme { is_max: false, .. } => b.binary(BinaryOp::Min, x, y),
        Function::FloorDivide => floor_divide(b, x, y).0,
        Function::FloorRemainder => floor_divide(b, x, y).1,
        Function::Math(MathFn::Pow) => power(b, x, y),
        Function::Power { halves: 0 } => b.int(b.scalar(x), 1),
        Function::Power { halves } => {
            repeated_product(x, halves as u32 / 2, &mut |x, y| b.mul(x, y))
        }
        Function::Sign if b.scalar(x).is_signed() => {
            let at_most_one = b.with_int(BinaryOp::Min, x, 1);
            b.with_int(BinaryOp::Max, at_most_one, -1)
        }
        Function::Sign => b.with_int(BinaryOp::Min, x, 1),
        Function::SignBit => b.with_int(BinaryOp::Lt, x, 0),
        Function::IsNan | Function::IsInfinite => b.constant(false),
        Function::IsFinite => b.constant(true),
        Function::Imaginary => b.int(b.scalar(x), 0),
        _ => unreachable!("an integer is made a float before {function:?}"),
    }
}

/// The quotient and the remainder.
fn floor_divide(b: &mut Builder, x: Value, y: Value) -> (Value, Value) {
    let quotient = b.div(x, y);
    let taken = b.mul(quotient, y);
    let remainder = b.sub(x, taken);
    if !b.scalar(x).is_signed() {
        return (quotient, remainder);
    }

    // Rounding toward zero went up if something is left whose sign is not the divisor's.
    let is_inexact = b.with_int(BinaryOp::Ne, remainder, 0);
    let signs = b.binary(BinaryOp::Xor, remainder, y);
    let signs_differ = b.with_int(BinaryOp::Lt, signs, 0);
    let went_up = b.and(is_inexact, signs_differ);
    let lower = b.with_int(BinaryOp::Sub, quotient, 1);
    let wrapped = b.add(remainder, y);
    (
        b.select(went_up, lower, quotient),
        b.select(went_up, wrapped, remainder),
    )
}

/// It wraps. A negative exponent is a fault.
fn power(b: &mut Builder, base: Value, exponent: Value) -> Value {
    let scalar = b.scalar(base);
    if scalar.is_signed() {
        let zero = b.int(scalar, 0);
        let is_natural = b.le(zero, exponent);
        b.assert(is_natural, "the exponent of an integer is not negative");
    }
    let one = b.int(scalar, 1);
    let bits = b.cast(exponent, scalar.unsigned());
    let product = b.var("product", one);
    let square = b.var("square", base);
    let rest = b.var("exponent", bits);

    let label = b.begin_loop();
    let bits = b.read(rest);
    let is_done = b.with_int(BinaryOp::Eq, bits, 0);
    b.when(is_done, |b| b.break_from(label));
    let lowest_bit = b.with_int(BinaryOp::And, bits, 1);
    let is_odd = b.cast(lowest_bit, Scalar::Bool);
    let current = b.read(square);
    let factor = b.select(is_odd, current, one);
    let so_far = b.read(product);
    let multiplied = b.mul(so_far, factor);
    b.assign(product, multiplied);
    let squared = b.mul(current, current);
    b.assign(square, squared);
    let halved = b.with_int(BinaryOp::Shr, bits, 1);
    b.assign(rest, halved);
    b.end();
    b.read(product)
}
