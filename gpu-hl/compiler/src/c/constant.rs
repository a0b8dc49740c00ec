//! Integer constant expressions, for array sizes, `case` labels and `#if`.
//!
//! They have the values that the same code has at run time. As in C++, a `const` integer with a
//! constant initialiser counts as a constant.

use super::ast::{BinaryOp, Expr, ExprId, Tree, UnaryOp};
use super::literal::Literal;
use super::types::{Scalar, Type};
use super::typing::Typing;

/// The value of `id`, from those of its children. An expression with a value has no effects.
pub(super) fn evaluate(tree: &Tree, typing: &Typing, id: ExprId) -> Option<i128> {
    let typed = |id: ExprId| match typing.of(id) {
        Type::Scalar(scalar) => Some((tree[id].constant?, scalar)),
        _ => None,
    };
    let Type::Scalar(result) = typing.of(id) else {
        return None;
    };
    if !result.is_integer() {
        return None;
    }
    let value = match &tree[id].expr {
        Expr::Literal(Literal::Integer(value, _)) => *value,
        Expr::Local(local) => tree[*local].constant?,
        Expr::Unary(op, operand) => {
            let operand = tree[*operand].constant?;
            match op {
                UnaryOp::Plus | UnaryOp::Integer => operand,
                UnaryOp::Negate => -operand,
                UnaryOp::Not => (operand == 0).into(),
                UnaryOp::Complement => !operand,
            }
        }
        Expr::Chain(first, links) => {
            let mut left = typed(*first)?;
            for link in links {
                left = match (link.op, left.0 != 0) {
                    (BinaryOp::And, false) => (0, Scalar::I32),
                    (BinaryOp::Or, true) => (1, Scalar::I32),
                    _ => binary(link.op, left, typed(link.right)?)?,
                };
            }
            left.0
        }
        Expr::Conditional(arms, otherwise) => {
            let position = arms
                .iter()
                .take_while(|arm| tree[arm.0].constant == Some(0))
                .count();
            let chosen = match arms.get(position) {
                Some(&(condition, value)) => tree[condition].constant.and(Some(value))?,
                None => *otherwise,
            };
            let conversions = typing.conversions(arms, *otherwise)?;
            conversions
                .from(position)
                .fold(tree[chosen].constant?, |value, to| to.wrap(value))
        }
        Expr::Convert(_, operand) => match tree[*operand].expr {
            Expr::Literal(Literal::Float(value, _)) if result == Scalar::Bool => {
                (value != 0.0).into()
            }
            Expr::Literal(Literal::Float(value, _)) => {
                Some(value as i128).filter(|&whole| result.wrap(whole) == whole)?
            }
            _ => tree[*operand].constant?,
        },
        Expr::SizeOf(operand) => match typing.of(*operand) {
            Type::Scalar(scalar) => scalar.size().into(),
            Type::Record(record) => tree[record].size().into(),
            _ => return None,
        },
        _ => return None,
    };
    Some(result.wrap(value))
}

fn binary(op: BinaryOp, left: (i128, Scalar), right: (i128, Scalar)) -> Option<(i128, Scalar)> {
    let common = match op {
        BinaryOp::Shl | BinaryOp::Shr => left.1.promoted(),
        _ => left.1.common(right.1),
    };
    let x = common.wrap(left.0);
    let y = common.wrap(right.0);
    let count = y & i128::from(8 * common.size() - 1);
    let truth = |holds: bool| Some((holds.into(), Scalar::I32));
    let value = match op {
        BinaryOp::Add => x + y,
        BinaryOp::Sub => x - y,
        BinaryOp::Mul => x.wrapping_mul(y),
        BinaryOp::Div => x.checked_div(y)?,
        BinaryOp::Rem => x.checked_rem(y)?,
        BinaryOp::Shl => x << count,
        BinaryOp::Shr => x >> count,
        BinaryOp::BitAnd => x & y,
        BinaryOp::BitOr => x | y,
        BinaryOp::BitXor => x ^ y,
        BinaryOp::Eq => return truth(x == y),
        BinaryOp::Ne => return truth(x != y),
        BinaryOp::Lt => return truth(x < y),
        BinaryOp::Le => return truth(x <= y),
        BinaryOp::Gt => return truth(x > y),
        BinaryOp::Ge => return truth(x >= y),
        BinaryOp::And => return truth(x != 0 && y != 0),
        BinaryOp::Or => return truth(x != 0 || y != 0),
        BinaryOp::Comma => return None,
    };
    Some((common.wrap(value), common))
}
