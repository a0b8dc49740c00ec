//! Expressions: the order in which their parts are evaluated, and which of them are.

use super::arithmetic::{self, convert};
use super::{Lowering, Number, function};
use crate::ir;
use crate::snippet::c::ast::{Array, BinaryOp, Expr, ExprId, Link, Part};
use crate::snippet::c::literal::Literal;
use crate::snippet::c::source::Span;
use crate::snippet::c::types::{Scalar, Type};

impl Lowering<'_> {
    pub(super) fn value(&mut self, id: ExprId) -> Number {
        self.evaluate(id).expect("typing lets nothing `void` be used as a value")
    }

    /// `None` is `void`.
    pub(super) fn evaluate(&mut self, id: ExprId) -> Option<Number> {
        if self.is_full() {
            let Type::Scalar(scalar) = self.typing.of(id) else { return None };
            return Some(arithmetic::zero(self.b, scalar));
        }
        let tree = self.tree;
        let node = &tree[id];
        if let (Some(value), Type::Scalar(scalar)) = (node.constant, self.typing.of(id)) {
            return Some(arithmetic::literal(self.b, Literal::Integer(value, scalar)));
        }
        if let Some(place) = self.place(id) {
            return Some(self.load(place));
        }
        Some(match &node.expr {
            Expr::Literal(literal) => arithmetic::literal(self.b, *literal),
            &Expr::Operand(operand) => {
                let parts = self.environment.scalar(self.b, operand);
                self.decode(operand, Scalar::read_from(self.environment.dtype(operand)), &parts)
            }
            Expr::Element(Array::Shape, indices) => {
                Number::real(Scalar::I64, self.environment.extent(self.b, tree[indices[0]].constant? as usize))
            }
            Expr::Part(whole, part) => {
                let whole = self.value(*whole);
                Number::real(whole.scalar.real(), if *part == Part::Real { whole.re } else { whole.im? })
            }
            Expr::Unary(op, operand) => {
                let operand = self.value(*operand);
                arithmetic::unary(self.b, *op, operand)
            }
            Expr::Chain(first, links) => {
                let mut left = self.evaluate(*first);
                for &link in links {
                    if self.is_full() {
                        return self.evaluate(id);
                    }
                    left = self.link(left, link);
                }
                return left;
            }
            Expr::Conditional(arms, otherwise) => return self.conditional(arms, *otherwise),
            &Expr::Assign { target, op, value, yields_old } => {
                let place = self.place(target)?;
                let old = op.map(|_| self.load(place));
                let mut value = self.value(value);
                if let (Some(op), Some(old)) = (op, old) {
                    value = self.operator(op, node.span, old, value);
                }
                let new = self.store(place, value);
                old.filter(|_| yields_old).unwrap_or(new)
            }
            Expr::Convert(to, operand) => {
                let operand = self.value(*operand);
                convert(self.b, operand, *to)
            }
            Expr::Discard(operand) => {
                self.evaluate(*operand);
                return None;
            }
            Expr::SizeOf(operand) => {
                let size = match (&tree[*operand].expr, self.typing.of(*operand)) {
                    // A 16-bit float is only read as a `float`.
                    (&Expr::Element(Array::Operand(operand), _) | &Expr::Operand(operand), _) => {
                        self.environment.dtype(operand).layout().size() as u64
                    }
                    (_, Type::Scalar(scalar)) => scalar.size(),
                    _ => return None,
                };
                Number::real(Scalar::U64, self.b.constant(size))
            }
            Expr::Builtin(called, arguments) => {
                let arguments = self.values(arguments);
                function::call(self.b, *called, &arguments)
            }
            Expr::Call(helper, arguments) => {
                let helper = &tree[*helper];
                // All are evaluated before any is bound, since one may call the same helper.
                for (argument, &parameter) in self.values(arguments).into_iter().zip(&helper.parameters) {
                    self.bind(parameter, argument);
                }
                return self.body(helper.body.as_ref()?, &helper.name, helper.result);
            }
            &Expr::Sample { operand, ref position, channel } => {
                let position: Vec<_> = self.values(position).iter().map(|coordinate| coordinate.re).collect();
                let channel = channel.map(|channel| self.index(channel));
                self.locate(node.span);
                let value = self.environment.sample(self.b, operand, &position, channel);
                Number::real(Scalar::read_from(self.environment.dtype(operand)), value)
            }
            Expr::Local(_) | Expr::Element(..) | Expr::Array(..) => unreachable!("{node:?} is a place or has no value"),
        })
    }

    fn values(&mut self, ids: &[ExprId]) -> Vec<Number> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    fn operator(&mut self, op: BinaryOp, span: Span, left: Number, right: Number) -> Number {
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            self.locate(span);
        }
        arithmetic::binary(self.b, op, left, right)
    }

    fn link(&mut self, left: Option<Number>, Link { op, span, right }: Link) -> Option<Number> {
        if op == BinaryOp::Comma {
            return self.evaluate(right);
        }
        if !matches!(op, BinaryOp::And | BinaryOp::Or) {
            let right = self.value(right);
            return Some(self.operator(op, span, left?, right));
        }
        let left = convert(self.b, left?, Scalar::Bool).re;
        let result = self.b.var(if op == BinaryOp::And { "both" } else { "either" }, left);
        let undecided = if op == BinaryOp::And { left } else { self.b.unary(ir::UnaryOp::Not, left) };
        self.b.begin_if(undecided);
        let right = self.value(right);
        let right = convert(self.b, right, Scalar::Bool).re;
        self.b.assign(result, right);
        self.b.end();
        Some(Number::real(Scalar::Bool, self.b.read(result)))
    }

    fn conditional(&mut self, arms: &[(ExprId, ExprId)], otherwise: ExprId) -> Option<Number> {
        let conversions = self.typing.conversions(arms, otherwise);
        let result = conversions.as_ref().map(|conversions| self.new_variable("chosen", conversions.result));
        self.branches(arms, Some(otherwise), |this, position, id| {
            let value = this.evaluate(id);
            if let (Some(value), Some(conversions), Some(result)) = (value, &conversions, result) {
                let value = conversions.from(position).fold(value, |value, to| convert(this.b, value, to));
                this.set(result, value);
            }
        });
        result.map(|result| self.get(result))
    }
}
