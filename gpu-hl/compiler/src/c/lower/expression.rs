//! Expressions: the order in which their parts are evaluated, and which of them are.

use super::arithmetic::{self, convert};
use super::{Datum, Lowering, Number, function};
use crate::c::ast::{Array, BinaryOp, Expr, ExprId, HelperId, Indirection, Link};
use crate::c::builtins::Splitting;
use crate::c::literal::Literal;
use crate::c::source::Span;
use crate::c::types::{Scalar, Type};
use crate::ir;

impl Lowering<'_> {
    pub(super) fn value(&mut self, id: ExprId) -> Number {
        self.evaluate(id).number()
    }

    pub(super) fn evaluate(&mut self, id: ExprId) -> Datum {
        let ty = self.typing.of(id);
        if self.is_full() {
            return self.zero(ty);
        }
        let tree = self.tree;
        let node = &tree[id];
        if let (Some(value), Type::Scalar(scalar)) = (node.constant, ty) {
            return arithmetic::literal(self.b, Literal::Integer(value, scalar)).into();
        }
        if let Some(place) = self.place(id) {
            return self.load(&place);
        }
        match &node.expr {
            Expr::Literal(literal) => arithmetic::literal(self.b, *literal).into(),
            &Expr::Operand(operand) => {
                let parts = self.environment.scalar(self.b, operand);
                self.decode(
                    operand,
                    Scalar::read_from(self.environment.dtype(operand)),
                    &parts,
                )
                .into()
            }
            Expr::Element(Array::Shape, indices) => {
                let axis = tree[indices[0]]
                    .constant
                    .expect("any other axis is a place");
                Number::real(Scalar::I64, self.environment.extent(self.b, axis as usize)).into()
            }
            Expr::Compound(_, values) => self.compound(ty, values),
            Expr::Unary(op, operand) => {
                let operand = self.value(*operand);
                arithmetic::unary(self.b, *op, operand).into()
            }
            Expr::Chain(first, links) => {
                let mut left = self.evaluate(*first);
                for &link in links {
                    if self.is_full() {
                        return self.zero(ty);
                    }
                    left = self.link(left, link);
                }
                left
            }
            Expr::Conditional(arms, otherwise) => self.conditional(ty, arms, *otherwise),
            &Expr::Assign {
                target,
                op,
                value,
                yields_old,
            } => {
                let place = self
                    .place(target)
                    .expect("the parser checks that the target is a place");
                let old = op.map(|_| self.load(&place));
                let mut value = self.evaluate(value);
                if let (Some(op), Some(old)) = (op, &old) {
                    value = self
                        .operator(op, node.span, old.number(), value.number())
                        .into();
                }
                let new = self.store(&place, value);
                old.filter(|_| yields_old).unwrap_or(new)
            }
            Expr::Convert(_, operand) => {
                let operand = self.evaluate(*operand);
                self.converted(operand, ty)
            }
            Expr::Discard(operand) => {
                self.evaluate(*operand);
                Datum::Void
            }
            Expr::SizeOf(operand) => {
                let size = match (&tree[*operand].expr, self.typing.of(*operand)) {
                    // A 16-bit float is only read as a `float`.
                    (&Expr::Element(Array::Operand(operand), _) | &Expr::Operand(operand), _) => {
                        self.environment.dtype(operand).layout().size() as u64
                    }
                    (_, Type::Scalar(scalar)) => scalar.size(),
                    _ => unreachable!("the size of a struct is a constant"),
                };
                Number::real(Scalar::U64, self.b.constant(size)).into()
            }
            Expr::Builtin(called, arguments) => {
                let arguments = self.values(arguments);
                function::call(self.b, *called, &arguments).into()
            }
            Expr::Splitting(splitting, argument, places) => {
                self.splitting(splitting, *argument, places)
            }
            Expr::Atomic(atomic, place, operands) => {
                let place = self.referent(*place);
                let operands = self.values(operands);
                self.atomic(*atomic, &place, &operands)
            }
            Expr::Call(helper, arguments) => self.call(*helper, arguments, ty),
            &Expr::Sample {
                operand,
                ref position,
                channel,
            } => {
                let position: Vec<_> = self
                    .values(position)
                    .iter()
                    .map(|coordinate| coordinate.re)
                    .collect();
                let channel = channel.map(|channel| self.index(channel));
                self.locate(node.span);
                let value = self.environment.sample(self.b, operand, &position, channel);
                Number::real(Scalar::read_from(self.environment.dtype(operand)), value).into()
            }
            Expr::Local(_)
            | Expr::Element(..)
            | Expr::Part(..)
            | Expr::Member(..)
            | Expr::Offset(..)
            | Expr::Array(..)
            | Expr::Address(_) => unreachable!("{node:?} is a place or has no value"),
        }
    }

    fn compound(&mut self, ty: Type, values: &[(u32, ExprId)]) -> Datum {
        let mut parts = self.zero(ty).parts();
        for &(first, value) in values {
            let mut value = self.evaluate(value);
            // The parser has converted the members of a struct.
            if let Type::Scalar(complex) = ty {
                value = self.converted(value, Type::Scalar(complex.real()));
            }
            parts[first as usize..]
                .iter_mut()
                .zip(value.parts())
                .for_each(|(part, value)| *part = value);
        }
        Datum::new(ty, parts)
    }

    fn splitting(&mut self, splitting: &Splitting, argument: ExprId, places: &[ExprId]) -> Datum {
        let argument = [self.value(argument)];
        let places: Vec<_> = places.iter().map(|&place| self.referent(place)).collect();
        for (&called, place) in splitting.written.iter().flatten().zip(&places) {
            let value = function::call(self.b, called, &argument);
            self.store(place, value.into());
        }
        splitting.returned.map_or(Datum::Void, |called| {
            function::call(self.b, called, &argument).into()
        })
    }

    fn call(&mut self, helper: HelperId, arguments: &[ExprId], result: Type) -> Datum {
        let tree = self.tree;
        let helper = &tree[helper];
        // All are evaluated before any is bound, since one may call the same helper.
        let mut values = Vec::new();
        let mut places = Vec::new();
        for (&parameter, &argument) in helper.parameters.iter().zip(arguments) {
            match tree[parameter].indirection {
                Indirection::None => values.push((parameter, self.evaluate(argument))),
                Indirection::Pointer | Indirection::Reference => {
                    places.push((parameter, self.referent(argument)))
                }
            }
        }
        values
            .into_iter()
            .for_each(|(parameter, value)| self.bind(parameter, value));
        places
            .into_iter()
            .for_each(|(parameter, place)| self.bind_place(parameter, place));
        self.body(
            helper
                .body
                .as_ref()
                .expect("the parser checks that a helper is defined"),
            &helper.name,
            result,
        )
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

    fn link(&mut self, left: Datum, Link { op, span, right }: Link) -> Datum {
        if op == BinaryOp::Comma {
            return self.evaluate(right);
        }
        if !matches!(op, BinaryOp::And | BinaryOp::Or) {
            let right = self.value(right);
            return self.operator(op, span, left.number(), right).into();
        }
        let left = convert(self.b, left.number(), Scalar::Bool).re;
        let result = self.b.var(
            if op == BinaryOp::And {
                "both"
            } else {
                "either"
            },
            left,
        );
        let undecided = if op == BinaryOp::And {
            left
        } else {
            self.b.unary(ir::UnaryOp::Not, left)
        };
        self.b.begin_if(undecided);
        let right = self.value(right);
        let right = convert(self.b, right, Scalar::Bool).re;
        self.b.assign(result, right);
        self.b.end();
        Number::real(Scalar::Bool, self.b.read(result)).into()
    }

    fn conditional(&mut self, ty: Type, arms: &[(ExprId, ExprId)], otherwise: ExprId) -> Datum {
        let conversions = self.typing.conversions(arms, otherwise);
        let result = self.new_variable("chosen", ty);
        self.branches(arms, Some(otherwise), |this, position, id| {
            let mut value = this.evaluate(id);
            if let Some(conversions) = &conversions {
                value = conversions
                    .from(position)
                    .fold(value.number(), |value, to| convert(this.b, value, to))
                    .into();
            }
            this.set(&result, &value);
        });
        self.get(&result)
    }
}
