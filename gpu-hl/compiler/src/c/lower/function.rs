//! The built-in functions, on arguments that are already computed.

use super::arithmetic::{complex_binary, convert};
use super::{Number, intrinsic};
use crate::c::builtins::{Function, Operation};
use crate::c::types::Scalar;
use crate::ir::{self, BinaryOp, Builder, MathFn, UnaryOp, Value};
use crate::math::complex::{self, Complex};
use crate::math::{elementary, float};

pub(super) fn call(b: &mut Builder, function: Function, arguments: &[Number]) -> Number {
    let scalars: Vec<_> = arguments.iter().map(|argument| argument.scalar).collect();
    let working = function.working_type(&scalars);
    let result = function.result(&scalars);
    let converted = arguments.iter().enumerate().map(|(position, &argument)| {
        let is_exponent = function.operation == Operation::Ldexp && position == 1;
        convert(b, argument, if is_exponent { Scalar::I32 } else { working })
    });
    let arguments: Vec<_> = converted.collect();
    if working.is_complex() {
        return of_complex(b, function.operation, &arguments, result);
    }
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.re).collect();
    of_real(b, function.operation, &arguments, result)
}

fn of_real(b: &mut Builder, operation: Operation, arguments: &[Value], result: Scalar) -> Number {
    let x = arguments[0];
    let scalar = b.scalar(x);
    let single = scalar == ir::Scalar::F32;
    let compare_size = |b: &mut Builder, op, bound| {
        let size = b.unary(UnaryOp::Abs, x);
        let bound = float(b, scalar, bound);
        b.binary(op, size, bound)
    };
    let value = match operation {
        Operation::Unary(op) | Operation::RoundToLong(op) => b.unary(op, x),
        Operation::Binary(op) => b.binary(op, x, arguments[1]),
        Operation::Math(function) => b.math(function, arguments),
        Operation::Special(function) => function.emit(b, x),
        Operation::Intrinsic(called) => intrinsic::call(b, called, arguments, result.in_ir()),
        Operation::Mantissa => {
            let exponent = binary_exponent(b, x);
            let opposite = b.unary(UnaryOp::Neg, exponent);
            b.binary(BinaryOp::Ldexp, x, opposite)
        }
        Operation::Exponent => binary_exponent(b, x),
        Operation::Fraction => {
            let whole = b.unary(UnaryOp::Trunc, x);
            let difference = b.sub(x, whole);
            // An infinity is whole too, though the difference is a NaN.
            let is_whole = b.eq(x, whole);
            let zero = b.int(scalar, 0);
            let fraction = b.select(is_whole, zero, difference);
            b.binary(BinaryOp::CopySign, fraction, x)
        }
        Operation::Lesser => {
            let is_second = b.lt(arguments[1], x);
            b.select(is_second, arguments[1], x)
        }
        Operation::Greater => {
            let is_second = b.lt(x, arguments[1]);
            b.select(is_second, arguments[1], x)
        }
        Operation::Length(_) => length(b, arguments),
        Operation::ReciprocalLength(_) | Operation::ReciprocalCbrt => {
            let divisor = if arguments.len() == 1 {
                b.math(MathFn::Cbrt, arguments)
            } else {
                length(b, arguments)
            };
            let one = b.int(scalar, 1);
            b.div(one, divisor)
        }
        Operation::Polar => {
            return Number::complex(result, elementary::from_polar(b, x, arguments[1]));
        }
        Operation::Ilogb => b.math(MathFn::Logb, arguments),
        Operation::Ldexp => b.binary(BinaryOp::Ldexp, x, arguments[1]),
        Operation::PositiveDifference => {
            let none = b.le(x, arguments[1]);
            let zero = b.int(scalar, 0);
            let difference = b.sub(x, arguments[1]);
            b.select(none, zero, difference)
        }
        Operation::Compare(holds) => {
            let y = arguments[1];
            let [less, equal, greater, unordered] = holds.map(|holds| b.constant(holds));
            let tests = [
                (b.lt(x, y), less),
                (b.eq(x, y), equal),
                (b.lt(y, x), greater),
            ];
            tests
                .into_iter()
                .fold(unordered, |otherwise, (test, result)| {
                    b.select(test, result, otherwise)
                })
        }
        Operation::Classify => {
            let least = if single {
                f32::MIN_POSITIVE.into()
            } else {
                f64::MIN_POSITIVE
            };
            // The classes are numbered as the `FP_` constants are. A later test overrides an
            // earlier, and NaN fails all.
            let tests = [
                (BinaryOp::Le, f64::INFINITY, 1),
                (BinaryOp::Lt, f64::INFINITY, 4),
                (BinaryOp::Lt, least, 3),
                (BinaryOp::Eq, 0.0, 2),
            ];
            tests
                .into_iter()
                .fold(b.constant(0), |otherwise, (op, bound, class)| {
                    let test = compare_size(b, op, bound);
                    let class = b.constant(class);
                    b.select(test, class, otherwise)
                })
        }
        Operation::IsNan => b.ne(x, x),
        Operation::IsInfinite => compare_size(b, BinaryOp::Eq, f64::INFINITY),
        Operation::IsFinite => compare_size(b, BinaryOp::Lt, f64::INFINITY),
        Operation::IsNormal => {
            let tiny = compare_size(
                b,
                BinaryOp::Lt,
                if single {
                    f32::MIN_POSITIVE.into()
                } else {
                    f64::MIN_POSITIVE
                },
            );
            let finite = compare_size(b, BinaryOp::Lt, f64::INFINITY);
            b.ne(tiny, finite)
        }
        Operation::SignBit => {
            let bits = b.bit_cast(
                x,
                if single {
                    ir::Scalar::I32
                } else {
                    ir::Scalar::I64
                },
            );
            b.with_int(BinaryOp::Lt, bits, 0)
        }
        Operation::MakeComplex => return Number::from_parts(result, arguments),
        Operation::RealPart
        | Operation::ImaginaryPart
        | Operation::Conjugate
        | Operation::Phase
        | Operation::Norm
        | Operation::Projection => {
            unreachable!("the argument of {operation:?} is made complex")
        }
    };
    match b.scalar(value) {
        ir::Scalar::Bool => Number::real(Scalar::Bool, value),
        _ => Number::real(result, b.cast(value, result.in_ir())),
    }
}

/// The power of two that `frexp` takes out of `x`.
fn binary_exponent(b: &mut Builder, x: Value) -> Value {
    let logarithm = b.math(MathFn::Logb, &[x]);
    let exponent = b.with_int(BinaryOp::Add, logarithm, 1);
    // Zeros, infinities and NaNs have no finite logarithm, and give 0.
    let size = b.unary(UnaryOp::Abs, logarithm);
    let infinity = float(b, b.scalar(x), f64::INFINITY);
    let is_finite = b.lt(size, infinity);
    let exponent = b.cast(exponent, ir::Scalar::I32);
    let zero = b.constant(0);
    b.select(is_finite, exponent, zero)
}

/// The length of a vector, with no overflow on the way.
fn length(b: &mut Builder, vector: &[Value]) -> Value {
    vector[1..].iter().fold(vector[0], |length, &next| {
        b.math(MathFn::Hypot, &[length, next])
    })
}

fn of_complex(
    b: &mut Builder,
    operation: Operation,
    arguments: &[Number],
    result: Scalar,
) -> Number {
    let z = arguments[0].as_complex(b);
    let value = match operation {
        Operation::RealPart => return Number::real(result, z.re),
        Operation::ImaginaryPart => return Number::real(result, z.im),
        Operation::Phase => return Number::real(result, complex::phase(b, z)),
        Operation::Norm => return Number::real(result, elementary::norm_sqr(b, z)),
        Operation::Unary(UnaryOp::Abs) => return Number::real(result, complex::magnitude(b, z)),
        Operation::Binary(op) => return complex_binary(b, op, arguments[0], arguments[1], result),
        Operation::Conjugate => Complex {
            re: z.re,
            im: b.unary(UnaryOp::Neg, z.im),
        },
        Operation::Projection => elementary::projection(b, z),
        Operation::Unary(UnaryOp::Sqrt) => complex::sqrt(b, z),
        Operation::Math(MathFn::Pow) => {
            let exponent = arguments[1].as_complex(b);
            complex::pow(b, z, exponent)
        }
        Operation::Math(function) => {
            elementary::elementary(b, function, z).expect("typing allows no other function")
        }
        _ => unreachable!("typing gives {operation:?} no complex argument"),
    };
    Number::complex(result, value)
}
