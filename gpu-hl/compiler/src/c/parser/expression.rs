//! Expressions, from the comma operator down to prefix operators and casts.

use super::Parser;
use crate::c::ast::{Array, BinaryOp, Expr, ExprId, Link, UnaryOp};
use crate::c::diagnostic::{Result, fail};
use crate::c::literal::Literal;
use crate::c::record;
use crate::c::source::Span;
use crate::c::types::{Declared, Scalar};

/// An operator and its precedence; the higher binds tighter.
fn binary_operator(text: &str) -> Option<(BinaryOp, u8)> {
    Some(match text {
        "||" => (BinaryOp::Or, 1),
        "&&" => (BinaryOp::And, 2),
        "|" => (BinaryOp::BitOr, 3),
        "^" => (BinaryOp::BitXor, 4),
        "&" => (BinaryOp::BitAnd, 5),
        "==" => (BinaryOp::Eq, 6),
        "!=" => (BinaryOp::Ne, 6),
        "<" => (BinaryOp::Lt, 7),
        "<=" => (BinaryOp::Le, 7),
        ">" => (BinaryOp::Gt, 7),
        ">=" => (BinaryOp::Ge, 7),
        "<<" => (BinaryOp::Shl, 8),
        ">>" => (BinaryOp::Shr, 8),
        "+" => (BinaryOp::Add, 9),
        "-" => (BinaryOp::Sub, 9),
        "*" => (BinaryOp::Mul, 10),
        "/" => (BinaryOp::Div, 10),
        "%" => (BinaryOp::Rem, 10),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<ExprId> {
        let first = self.assignment()?;
        let mut links = Vec::new();
        while self.eat(",") {
            links.push(Link {
                op: BinaryOp::Comma,
                span: self.previous,
                right: self.assignment()?,
            });
        }
        self.chain(first, links)
    }

    /// An expression whose value is not used.
    pub(super) fn effect(&mut self) -> Result<ExprId> {
        let value = self.expression()?;
        self.implied(value, Expr::Discard)
    }

    pub(super) fn condition(&mut self) -> Result<ExprId> {
        let value = self.expression()?;
        self.converted(value, Scalar::Bool)
    }

    pub(super) fn integer(&mut self, value: ExprId) -> Result<ExprId> {
        self.implied(value, |value| Expr::Unary(UnaryOp::Integer, value))
    }

    pub(super) fn constant_expression(&mut self, what: &str) -> Result<i128> {
        let span = self.span();
        let value = self.conditional()?;
        match self.tree[value].constant {
            Some(value) => Ok(value),
            None => fail(span, format!("{what} must be an integer constant")),
        }
    }

    pub(super) fn assignment(&mut self) -> Result<ExprId> {
        self.assignment_chain(false)
    }

    /// Only the second and later operators of `a = b = c` count as nesting.
    fn assignment_chain(&mut self, chained: bool) -> Result<ExprId> {
        let target = self.conditional()?;
        let op = match self.text().strip_suffix('=') {
            Some("") => None,
            Some(text @ ("+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<<" | ">>")) => {
                binary_operator(text).map(|(op, _)| op)
            }
            _ => return Ok(target),
        };
        let span = self.advance();
        self.mark_written(target)?;
        let value = match chained {
            _ if op.is_none() && self.text() == "{" => {
                self.initialiser(self.typing.declared(&self.tree, target)?)?
            }
            true => self.nested(|parser| parser.assignment_chain(true))?,
            false => self.assignment_chain(true)?,
        };
        self.node(
            span,
            Expr::Assign {
                target,
                op,
                value,
                yields_old: false,
            },
        )
    }

    fn conditional(&mut self) -> Result<ExprId> {
        let mut last = self.binary(0)?;
        if !self.eat("?") {
            return Ok(last);
        }
        let span = self.previous;
        self.nested(|parser| {
            let mut arms = Vec::new();
            loop {
                arms.push((parser.converted(last, Scalar::Bool)?, parser.expression()?));
                parser.expect(":")?;
                last = parser.binary(0)?;
                if !parser.eat("?") {
                    return parser.node(span, Expr::Conditional(arms, last));
                }
            }
        })
    }

    /// Operands joined by operators that bind tighter than `floor`.
    fn binary(&mut self, floor: u8) -> Result<ExprId> {
        let first = self.unary()?;
        let mut links = Vec::new();
        while let Some((op, precedence)) = binary_operator(self.text()).filter(|op| op.1 > floor) {
            links.push(Link {
                op,
                span: self.advance(),
                right: self.binary(precedence)?,
            });
        }
        self.chain(first, links)
    }

    fn chain(&mut self, first: ExprId, links: Vec<Link>) -> Result<ExprId> {
        let Some(last) = links.last() else {
            return Ok(first);
        };
        self.spend(links.len() - 1)?;
        match self.moved_address(first, &links)? {
            Some(address) => Ok(address),
            None => self.node(last.span, Expr::Chain(first, links)),
        }
    }

    fn unary(&mut self) -> Result<ExprId> {
        let span = self.span();
        let op = match self.text() {
            "+" => UnaryOp::Plus,
            "-" => UnaryOp::Negate,
            "!" => UnaryOp::Not,
            "~" => UnaryOp::Complement,
            text @ ("*" | "&") => {
                self.advance();
                let operand = self.nested(Self::unary)?;
                return if text == "*" {
                    self.followed(operand)
                } else {
                    self.address_of(span, operand)
                };
            }
            "sizeof" => return self.size_of(),
            text @ ("++" | "--") => {
                self.advance();
                let target = self.nested(Self::unary)?;
                return self.increment(span, text, target, false);
            }
            "(" if self.at_parenthesised_type() => {
                let to = self.parenthesised_type()?;
                if let (Some(ty), "{") = (to, self.text()) {
                    let literal = self.initialiser(ty)?;
                    return self.suffixes(literal);
                }
                let operand = self.nested(Self::unary)?;
                return self.cast(span, to, operand);
            }
            _ => return self.postfix(),
        };
        self.advance();
        let operand = self.nested(Self::unary)?;
        self.node(span, Expr::Unary(op, operand))
    }

    pub(super) fn cast(
        &mut self,
        span: Span,
        to: Option<Declared>,
        value: ExprId,
    ) -> Result<ExprId> {
        self.node(
            span,
            to.map_or(Expr::Discard(value), |to| Expr::Convert(to, value)),
        )
    }

    /// `++` or `--`, whichever `text` is.
    pub(super) fn increment(
        &mut self,
        span: Span,
        text: &str,
        target: ExprId,
        yields_old: bool,
    ) -> Result<ExprId> {
        self.mark_written(target)?;
        let op = Some(if text == "++" {
            BinaryOp::Add
        } else {
            BinaryOp::Sub
        });
        let value = self.node(span, Expr::Literal(Literal::Integer(1, Scalar::I32)))?;
        self.node(
            span,
            Expr::Assign {
                target,
                op,
                value,
                yields_old,
            },
        )
    }

    /// `(float(x) + 1)` starts with a type too, but is an expression.
    fn at_parenthesised_type(&self) -> bool {
        self.text() == "(" && self.starts_declaration(1)
    }

    fn parenthesised_type(&mut self) -> Result<Option<Declared>> {
        self.advance();
        let ty = self.cast_type()?;
        if self.text() == "[" {
            return fail(self.span(), "array types are not supported here");
        }
        self.expect(")").map(|()| ty)
    }

    fn size_of(&mut self) -> Result<ExprId> {
        let span = self.advance();
        let (element, length) = if self.at_parenthesised_type() {
            match self.parenthesised_type()? {
                Some(ty) => (ty, 1),
                None => return fail(span, "`void` has no size"),
            }
        } else {
            let operand = self.nested(Self::unary)?;
            match self.tree[operand].expr {
                Expr::Array(Array::Local(local), ref indices) => (
                    self.tree[local].ty,
                    self.tree[local].length_after(indices.len()),
                ),
                Expr::Member(whole, position, ref indices) => {
                    let member = self.typing.member(&self.tree, whole, position);
                    (
                        member.ty,
                        record::length(&member.dimensions[indices.len()..]),
                    )
                }
                _ => return self.node(span, Expr::SizeOf(operand)),
            }
        };
        let zero = self.node(span, Expr::Compound(element, Vec::new()))?;
        let size = self.node(span, Expr::SizeOf(zero))?;
        let right = self.node(
            span,
            Expr::Literal(Literal::Integer(length.into(), Scalar::U64)),
        )?;
        self.chain(
            size,
            vec![Link {
                op: BinaryOp::Mul,
                span,
                right,
            }],
        )
    }
}
