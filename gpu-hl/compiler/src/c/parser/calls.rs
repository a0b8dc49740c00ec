//! Calls of helpers and of built-in functions, with their arguments.

use super::Parser;
use crate::c::ast::{Array, Expr, ExprId, HelperId, Indirection, LocalId};
use crate::c::builtins::{Atomic, Builtin, Splitting};
use crate::c::diagnostic::{Result, fail, wrong_count};
use crate::c::limits::Call;
use crate::c::literal::Literal;
use crate::c::source::Span;
use crate::c::types::{Declared, Scalar};

impl Parser<'_> {
    /// The expression that starts with `name`, which has been read and means `builtin`.
    pub(super) fn builtin(&mut self, span: Span, name: &str, builtin: Builtin) -> Result<ExprId> {
        let expr = match builtin {
            Builtin::Constant(literal) => Expr::Literal(literal),
            Builtin::Function(function) => {
                Expr::Builtin(function, self.arguments(span, name, function.arity())?)
            }
            Builtin::Splitting(splitting) => self.splitting(span, name, splitting)?,
            Builtin::Atomic(atomic) => self.atomic(span, name, atomic)?,
            Builtin::MakeVector(scalar, count) => {
                let vector = self.vector(name.trim_start_matches("make_"), scalar, count)?;
                let members = self.arguments_by(span, name, count, |parser, _| {
                    parser.initialiser(scalar.into())
                })?;
                Expr::Compound(Declared::Record(vector), (0..).zip(members).collect())
            }
            Builtin::StaticCast => {
                let to = self.type_argument()?;
                let value = self.arguments(span, name, 1)?[0];
                return self.cast(span, to, value);
            }
            Builtin::NumericLimits => Expr::Literal(self.numeric_limit(span)?),
            Builtin::Load => {
                let place = self.arguments_by(span, name, 1, |parser, _| {
                    parser.place(Indirection::Pointer)
                })?[0];
                Expr::Convert(self.typing.declared(&self.tree, place)?, place)
            }
            Builtin::Sample(axes) => self.sample(span, name, axes)?,
            Builtin::Shape => {
                self.tree.uses_shape = true;
                Expr::Array(Array::Shape, Vec::new())
            }
            Builtin::Coordinates | Builtin::LinearIndex | Builtin::Using => {
                return fail(span, format!("`{name}` is a statement, and has no value"));
            }
            Builtin::Type(_) | Builtin::Vector(..) | Builtin::TypeOf => {
                return Self::found_type(span, name);
            }
            Builtin::Refused(advice) => return Self::refuse(span, name, advice),
        };
        self.node(span, expr)
    }

    pub(super) fn found_type<T>(span: Span, name: &str) -> Result<T> {
        fail(
            span,
            format!("expected an expression, found the type `{name}`"),
        )
    }

    pub(super) fn call(&mut self, span: Span, name: &str, helper: HelperId) -> Result<Expr> {
        let count = self.tree[helper].parameters.len();
        let arguments = self.arguments_by(span, name, count, |parser, position| {
            parser.argument(helper, position)
        })?;
        let first_unset = self.initialising.unwrap_or(LocalId(self.tree.locals.len()));
        self.frame.usage.calls.push(Call {
            helper,
            span,
            depth: self.depth + 1,
            first_unset,
        });
        Ok(Expr::Call(helper, arguments))
    }

    fn argument(&mut self, helper: HelperId, position: usize) -> Result<ExprId> {
        let id = self.tree[helper].parameters[position];
        let parameter = &self.tree[id];
        if parameter.indirection == Indirection::None {
            return self.initialiser(parameter.ty);
        }
        // Until its body is known, a helper may write through whatever is not `const`.
        let is_written = if self.tree[helper].body.is_some() {
            parameter.assigned
        } else {
            !parameter.is_const
        };
        let first_word = self.text();
        let place = self.referent(id)?;
        // A copy differs from the place only if the helper changes that.
        if self.may_write(helper) {
            self.refuse_chosen_place(place, first_word)?;
        }
        if is_written {
            self.mark_written(place)?;
        }
        Ok(place)
    }

    /// Whether a call of `helper` may change a variable of its caller, or an output.
    fn may_write(&self, helper: HelperId) -> bool {
        let is_written = |&id: &LocalId| {
            self.tree[id].indirection != Indirection::None && self.tree[id].assigned
        };
        let usage = &self.helper_usages[helper.0];
        self.tree[helper].body.is_none()
            || self.tree[helper].parameters.iter().any(is_written)
            || !usage.written.is_empty()
            || !usage.calls.is_empty()
    }

    fn out_parameter(&mut self) -> Result<ExprId> {
        let place = self.place(Indirection::Pointer)?;
        self.mark_written(place).map(|()| place)
    }

    fn splitting(&mut self, span: Span, name: &str, splitting: Splitting) -> Result<Expr> {
        let count = 1 + splitting.written.iter().flatten().count();
        let arguments =
            self.arguments_by(span, name, count, |parser, position| match position {
                0 => parser.assignment(),
                _ => parser.out_parameter(),
            })?;
        Ok(Expr::Splitting(
            splitting,
            arguments[0],
            arguments[1..].to_vec(),
        ))
    }

    fn atomic(&mut self, span: Span, name: &str, atomic: Atomic) -> Result<Expr> {
        let arguments =
            self.arguments_by(
                span,
                name,
                1 + atomic.arity(),
                |parser, position| match position {
                    0 => parser.out_parameter(),
                    _ => parser.assignment(),
                },
            )?;
        Ok(Expr::Atomic(atomic, arguments[0], arguments[1..].to_vec()))
    }

    /// The rest of `numeric_limits<float>::max()`.
    fn numeric_limit(&mut self, span: Span) -> Result<Literal> {
        let scalar = match self.type_argument()? {
            Some(Declared::Scalar(scalar)) if !scalar.is_complex() => scalar,
            _ => {
                return fail(
                    span,
                    "`numeric_limits` needs a real type that does not depend on the element types",
                );
            }
        };
        self.expect("::")?;
        let (name, span) = self.name()?;
        let float = |single: f32, double| {
            Literal::Float(
                if scalar == Scalar::F32 {
                    single.into()
                } else {
                    double
                },
                scalar,
            )
        };
        let limit = match (name, scalar.is_integer()) {
            ("min" | "lowest", true) => Literal::Integer(scalar.in_ir().bounds().0, scalar),
            ("max", true) => Literal::Integer(scalar.in_ir().bounds().1, scalar),
            ("min", false) => float(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
            ("lowest", false) => float(f32::MIN, f64::MIN),
            ("max", false) => float(f32::MAX, f64::MAX),
            ("epsilon", false) => float(f32::EPSILON, f64::EPSILON),
            ("infinity", false) => float(f32::INFINITY, f64::INFINITY),
            ("quiet_NaN", false) => float(f32::NAN, f64::NAN),
            _ => {
                return fail(
                    span,
                    format!(
                        "the limit `{name}` is not supported for `{}`",
                        scalar.name()
                    ),
                );
            }
        };
        self.arguments(span, name, 0).map(|_| limit)
    }

    /// The `expected` arguments, in parentheses, of `name` at `span`.
    pub(super) fn arguments(
        &mut self,
        span: Span,
        name: &str,
        expected: usize,
    ) -> Result<Vec<ExprId>> {
        self.arguments_by(span, name, expected, |parser, _| parser.assignment())
    }

    /// As [`arguments`](Self::arguments), where `read` reads the one at each position.
    fn arguments_by(
        &mut self,
        span: Span,
        name: &str,
        expected: usize,
        read: impl Fn(&mut Self, usize) -> Result<ExprId>,
    ) -> Result<Vec<ExprId>> {
        if !self.eat("(") {
            return fail(
                span,
                format!("`{name}` needs its arguments, in parentheses"),
            );
        }
        let mut arguments = Vec::new();
        let mut more = self.text() != ")";
        while more {
            let position = arguments.len();
            arguments.push(self.nested(|parser| {
                if position < expected {
                    read(parser, position)
                } else {
                    parser.assignment()
                }
            })?);
            more = self.eat(",");
        }
        self.expect(")")?;
        if arguments.len() != expected {
            return wrong_count(span, name, expected, arguments.len());
        }
        Ok(arguments)
    }
}
