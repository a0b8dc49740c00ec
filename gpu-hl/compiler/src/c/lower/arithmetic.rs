//! Literals, conversions and operators, on values that are already computed.

use super::Number;
use crate::c::ast::{BinaryOp, UnaryOp};
use crate::c::literal::Literal;
use crate::c::types::Scalar;
use crate::ir::{self, Builder, Value};
use crate::math::complex::{self, Complex};
use crate::math::float;

pub(super) fn literal(b: &mut Builder, literal: Literal) -> Number {
    match literal {
        Literal::Integer(value, scalar) => Number::real(scalar, b.int(scalar.in_ir(), value)),
        Literal::Float(value, scalar) => Number::real(scalar, float(b, scalar.in_ir(), value)),
        Literal::ImaginaryUnit => Number {
            scalar: Scalar::C32,
            re: b.constant(0f32),
            im: Some(b.constant(1f32)),
        },
    }
}

/// Keeps an integer constant a constant, so that the environment can see through `2 * idx`.
fn cast(b: &mut Builder, x: Value, to: ir::Scalar) -> Value {
    match b.as_constant(x).and_then(ir::Constant::to_int) {
        Some(value) if b.scalar(x) != to => b.int(to, value),
        _ => b.cast(x, to),
    }
}

pub(super) fn convert(b: &mut Builder, x: Number, to: Scalar) -> Number {
    let part = to.in_ir();
    let re = cast(b, x.re, part);
    match x.im {
        Some(im) if to == Scalar::Bool => {
            let im = cast(b, im, part);
            Number::real(to, b.or(re, im))
        }
        Some(im) if to.is_complex() => Number {
            scalar: to,
            re,
            im: Some(cast(b, im, part)),
        },
        _ => Number {
            scalar: to,
            re,
            im: to.is_complex().then(|| b.int(part, 0)),
        },
    }
}

pub(super) fn unary(b: &mut Builder, op: UnaryOp, x: Number) -> Number {
    let (to, op) = match op {
        UnaryOp::Plus | UnaryOp::Integer => return convert(b, x, x.scalar.promoted()),
        UnaryOp::Negate => (x.scalar.promoted(), ir::UnaryOp::Neg),
        UnaryOp::Complement => (x.scalar.promoted(), ir::UnaryOp::Not),
        UnaryOp::Not => (Scalar::Bool, ir::UnaryOp::Not),
    };
    let x = convert(b, x, to);
    Number {
        scalar: to,
        re: b.unary(op, x.re),
        im: x.im.map(|im| b.unary(op, im)),
    }
}

/// Any operator that evaluates both of its operands.
pub(super) fn binary(b: &mut Builder, op: BinaryOp, x: Number, y: Number) -> Number {
    let (op, x, y) = match op {
        BinaryOp::Add => (ir::BinaryOp::Add, x, y),
        BinaryOp::Sub => (ir::BinaryOp::Sub, x, y),
        BinaryOp::Mul => (ir::BinaryOp::Mul, x, y),
        BinaryOp::Div => (ir::BinaryOp::Div, x, y),
        BinaryOp::Rem => (ir::BinaryOp::Rem, x, y),
        BinaryOp::Shl => (ir::BinaryOp::Shl, x, y),
        BinaryOp::Shr => (ir::BinaryOp::Shr, x, y),
        BinaryOp::BitAnd => (ir::BinaryOp::And, x, y),
        BinaryOp::BitOr => (ir::BinaryOp::Or, x, y),
        BinaryOp::BitXor => (ir::BinaryOp::Xor, x, y),
        BinaryOp::Eq => (ir::BinaryOp::Eq, x, y),
        BinaryOp::Ne => (ir::BinaryOp::Ne, x, y),
        BinaryOp::Lt => (ir::BinaryOp::Lt, x, y),
        BinaryOp::Le => (ir::BinaryOp::Le, x, y),
        BinaryOp::Gt => (ir::BinaryOp::Lt, y, x),
        BinaryOp::Ge => (ir::BinaryOp::Le, y, x),
        BinaryOp::And | BinaryOp::Or | BinaryOp::Comma => unreachable!("{op:?} is control flow"),
    };
    let common = match op {
        ir::BinaryOp::Shl | ir::BinaryOp::Shr => x.scalar.promoted(),
        _ => x.scalar.common(y.scalar),
    };
    if common.is_complex() {
        return complex_binary(b, op, x, y, common);
    }
    let x = convert(b, x, common);
    let y = convert(b, y, common);
    Number::real(
        if op.is_comparison() {
            Scalar::Bool
        } else {
            common
        },
        b.binary(op, x.re, y.re),
    )
}

/// As in C, a real operand stays real: a zero put in for its imaginary part would turn infinities
/// into NaN.
pub(super) fn complex_binary(
    b: &mut Builder,
    op: ir::BinaryOp,
    x: Number,
    y: Number,
    common: Scalar,
) -> Number {
    use ir::BinaryOp::{Add, Div, Eq, Mul, Ne, Or, Sub};
    let [x, y] = [x, y].map(|side| {
        convert(
            b,
            side,
            if side.im.is_some() {
                common
            } else {
                common.real()
            },
        )
    });
    let im = match (op, x.im, y.im) {
        (Add | Sub, Some(x_im), Some(y_im)) => b.binary(op, x_im, y_im),
        (Add | Sub, Some(im), None) | (Add, None, Some(im)) => im,
        (Sub, None, Some(im)) => b.unary(ir::UnaryOp::Neg, im),
        (Mul | Div, Some(im), None) => b.binary(op, im, y.re),
        (Mul, None, Some(im)) => b.mul(x.re, im),
        _ => {
            let x = x.as_complex(b);
            let y = y.as_complex(b);
            return match op {
                Eq | Ne => {
                    let re = b.binary(op, x.re, y.re);
                    let im = b.binary(op, x.im, y.im);
                    Number::real(
                        Scalar::Bool,
                        b.binary(if op == Ne { Or } else { ir::BinaryOp::And }, re, im),
                    )
                }
                Mul => Number::complex(common, complex::multiply(b, x, y)),
                _ => Number::complex(common, complex::divide(b, x, y)),
            };
        }
    };
    Number::complex(
        common,
        Complex {
            re: b.binary(op, x.re, y.re),
            im,
        },
    )
}
