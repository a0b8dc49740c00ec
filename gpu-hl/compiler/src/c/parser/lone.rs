//! A text that is one expression.

use super::Parser;
use super::scope::Meaning;
use crate::c::ast::{Array, Expr, LocalId, Statement, Tree};
use crate::c::diagnostic::{Result, fail};
use crate::c::environment::Operand;
use crate::c::lexer::{Symbols, Token};
use crate::c::limits::Cost;
use crate::c::types::{Scalar, Type};
use crate::c::typing::Typing;

/// Gives the tree of `result[idx] = expression;`, where the result is a nameless operand after
/// `operands`.
pub(in crate::c) fn parse_expression(
    tokens: &[Token],
    symbols: &Symbols,
    operands: &[Operand],
    is_condition: bool,
) -> Result<(Tree, Cost)> {
    let mut parser = Parser::for_element(tokens, symbols, operands);
    parser.typing = Typing::new(vec![Type::Generic; operands.len() + 1]);
    parser.tree.is_expression = true;
    for (position, operand) in operands.iter().enumerate() {
        parser
            .scopes
            .declare(&operand.name, Meaning::Operand(position));
    }
    if parser.peek().is_none() {
        return fail(parser.previous, "expected an expression");
    }

    let mut value = parser.expression()?;
    if parser.peek().is_some() {
        return parser.unexpected("the end of the expression");
    }
    if let Some(node) = parser
        .tree
        .nodes
        .iter()
        .find(|node| matches!(node.expr, Expr::Array(Array::Shape, _)))
    {
        return fail(node.span, "only a snippet has a shape");
    }
    if is_condition {
        value = parser.converted(value, Scalar::Bool)?;
    }

    let span = parser.tree[value].span;
    let index = parser.node(span, Expr::Local(LocalId::INDEX))?;
    let target = parser.node(
        span,
        Expr::Element(Array::Operand(operands.len()), vec![index]),
    )?;
    let store = parser.node(
        span,
        Expr::Assign {
            target,
            op: None,
            value,
            yields_old: false,
        },
    )?;
    let statement = parser.add_statement(Statement::Expr(store))?;
    parser.tree.main = parser.body(vec![statement]);
    Ok((parser.tree, parser.frame.usage.own))
}
