//! Literals, names and calls, and the indices, members and increments that follow them.

use super::Parser;
use super::scope::{Meaning, TOP_LEVEL};
use crate::c::ast::{AXES, Array, Expr, ExprId, Indirection, LocalId, Part, RecordId};
use crate::c::builtins::Builtin;
use crate::c::diagnostic::{Result, fail};
use crate::c::environment::Role;
use crate::c::lexer::Kind;
use crate::c::literal::{self, Literal};
use crate::c::source::Span;
use crate::c::types::{Scalar, Type};

impl Parser<'_> {
    pub(super) fn postfix(&mut self) -> Result<ExprId> {
        let value = self.primary()?;
        self.suffixes(value)
    }

    pub(super) fn suffixes(&mut self, mut value: ExprId) -> Result<ExprId> {
        loop {
            value = match self.text() {
                "[" => self.subscript(value)?,
                "." => self.member(value)?,
                "->" => {
                    let whole = self.followed(value)?;
                    self.member(whole)?
                }
                text @ ("++" | "--") => {
                    let span = self.advance();
                    self.increment(span, text, value, true)?
                }
                "(" => return fail(self.tree[value].span, "this is not a function"),
                _ => return Ok(value),
            };
        }
    }

    fn primary(&mut self) -> Result<ExprId> {
        let text = self.text();
        let span = self.span();
        let literal = match self.peek().map(|token| token.kind) {
            Some(Kind::Number) => literal::number(text),
            Some(Kind::Character) => literal::character(text),
            _ if self.starts_construction(0)
                || self.scopes.meaning(text) == Some(Meaning::Builtin(Builtin::TypeOf)) =>
            {
                return match self.cast_type()? {
                    Some(ty) => self.construction(span, ty),
                    None => self
                        .arguments(span, text, 1)
                        .and_then(|value| self.cast(span, None, value[0])),
                };
            }
            _ if text == "[" => {
                return fail(
                    span,
                    "lambdas are not supported; write a function at the top level",
                );
            }
            _ if self.at_name() => return self.named(),
            _ if self.eat("(") => {
                let value = self.nested(Self::expression)?;
                return self.expect(")").map(|()| value);
            }
            _ => return self.unexpected("an expression"),
        };
        self.advance();
        let mut literal = literal.or_else(|why| fail(span, why))?;
        if let (Literal::Integer(_, scalar), true) = (&mut literal, self.in_directive) {
            let unsigned = *scalar == Scalar::U64 || text.contains(['u', 'U']);
            *scalar = if unsigned { Scalar::U64 } else { Scalar::I64 };
        }
        self.node(span, Expr::Literal(literal))
    }

    fn named(&mut self) -> Result<ExprId> {
        let (name, span) = self.name()?;
        let Some((meaning, level)) = self.scopes.find(name) else {
            let hint = match name {
                // These are CuPy's and PyCUDA's.
                "i" => Some("; the element's index is `idx`".into()),
                "n" | "_ind" => Some("; the number of elements is `N`".into()),
                "T" => {
                    Some("; for the type of an input `a`, write `typedef decltype(a[0]) T;`".into())
                }
                _ => self
                    .scopes
                    .nearest(name)
                    .map(|near| format!("; did you mean `{near}`?")),
            };
            return fail(
                span,
                format!("unknown name `{name}`{}", hint.unwrap_or_default()),
            );
        };
        let expr = match meaning {
            Meaning::Local(local) => self.local(span, local, level)?,
            Meaning::Operand(operand) if self.operands[operand].role == Role::Scalar => {
                Expr::Operand(operand)
            }
            Meaning::Operand(operand) if self.operands[operand].role == Role::Texture => {
                return fail(
                    span,
                    format!("`{name}` is a texture; read it with `tex1D`, `tex2D` or `tex3D`"),
                );
            }
            Meaning::Operand(operand) => Expr::Array(Array::Operand(operand), Vec::new()),
            Meaning::Helper(helper) => self.call(span, name, helper)?,
            Meaning::Builtin(builtin) => return self.builtin(span, name, builtin),
            Meaning::Typedef(_) | Meaning::Tag(_) => return Self::found_type(span, name),
        };
        self.node(span, expr)
    }

    fn local(&mut self, span: Span, id: LocalId, level: usize) -> Result<Expr> {
        let local = &self.tree[id];
        let name = &local.name;
        if self.initialising == Some(id) {
            return fail(span, format!("`{name}` is used in its own initialiser"));
        }
        if self.frame.helper.is_some() && level == TOP_LEVEL {
            if !local.is_const {
                return fail(
                    span,
                    format!("a helper cannot see `{name}`; pass it, or make it `const`"),
                );
            }
            self.frame.usage.own.reads = self.frame.usage.own.reads.max(Some(id));
        }
        Ok(match (local.indirection, &local.dimensions[..]) {
            (Indirection::Pointer, _) => Expr::Address(self.node(span, Expr::Local(id))?),
            (_, []) => Expr::Local(id),
            _ => Expr::Array(Array::Local(id), Vec::new()),
        })
    }

    fn subscript(&mut self, base: ExprId) -> Result<ExprId> {
        let bracket = self.advance();
        if !matches!(self.typing.of(base), Type::Array | Type::Address) {
            return fail(bracket, "only an array or a pointer can be indexed");
        }
        let index = self.nested(Self::assignment)?;
        if self.text() == "," {
            return fail(
                self.span(),
                "C would use only what follows this comma; compute one index, as in `i * n + j`",
            );
        }
        let index = self.integer(index)?;
        self.expect("]")?;
        self.indexed(base, index)
    }

    /// `base[index]`, for an array or an address.
    pub(super) fn indexed(&mut self, base: ExprId, index: ExprId) -> Result<ExprId> {
        let appended = |indices: &[ExprId]| [indices, &[index]].concat();
        let expr = match self.tree[base].expr {
            Expr::Address(place) => Expr::Offset(place, index),
            Expr::Member(whole, position, ref indices) => {
                Expr::Member(whole, position, appended(indices))
            }
            Expr::Array(array, ref indices) => {
                let indices = appended(indices);
                if self.has_axes(array) {
                    self.check_axis(array, index)?;
                }
                let rank = match array {
                    Array::Local(local) => self.tree[local].dimensions.len(),
                    Array::Operand(_) | Array::Shape => 1,
                };
                if indices.len() == rank {
                    Expr::Element(array, indices)
                } else {
                    Expr::Array(array, indices)
                }
            }
            _ => unreachable!("nothing else is an array or an address"),
        };
        self.node(self.tree[base].span, expr)
    }

    /// Whether `array` is `sSize` or coordinates.
    pub(super) fn has_axes(&self, array: Array) -> bool {
        match array {
            Array::Shape => true,
            Array::Local(local) => self.tree[local].is_coordinates,
            Array::Operand(_) => false,
        }
    }

    fn check_axis(&mut self, array: Array, index: ExprId) -> Result<()> {
        let span = self.tree[index].span;
        match (self.tree[index].constant, array) {
            (Some(axis), _) if (0..AXES.into()).contains(&axis) => {}
            (Some(axis), _) => {
                return fail(
                    span,
                    format!("there is no axis {axis}: axes go from 0 to {}", AXES - 1),
                );
            }
            (None, Array::Local(local)) if self.tree[local].in_memory => {}
            (None, Array::Local(local)) => {
                self.tree[local].in_memory = true;
                self.reserve(span, AXES.into(), Scalar::I64)?;
            }
            (None, _) => self.tree.shape_in_memory = Some(span),
        }
        Ok(())
    }

    fn member(&mut self, base: ExprId) -> Result<ExprId> {
        self.advance();
        let (name, span) = self.name()?;
        if let Type::Record(record) = self.typing.of(base) {
            return self.member_of_record(base, record, name, span);
        }
        let part = match (&self.tree[base].expr, name) {
            (Expr::Array(array, _), "s") if self.has_axes(*array) => {
                return if self.text() == "[" {
                    Ok(base)
                } else {
                    self.unexpected("`[`")
                };
            }
            (Expr::Array(array, _), _) if self.has_axes(*array) => {
                return fail(
                    span,
                    format!("there is no member `{name}`; write `.s[axis]`"),
                );
            }
            (Expr::Array(..), _) => {
                return fail(
                    span,
                    "an array has no members; the number of elements is `N`",
                );
            }
            (Expr::Part(..), _) => return fail(span, "a real number has no members"),
            (Expr::Address(_), _) => {
                return fail(span, format!("this is a pointer; write `->{name}`"));
            }
            (_, "re" | "x" | "real") => Part::Real,
            (_, "im" | "y" | "imag") => Part::Imaginary,
            _ => {
                return fail(
                    span,
                    format!("there is no member `{name}`; a complex number has `.re` and `.im`"),
                );
            }
        };
        let part = self.node(self.tree[base].span, Expr::Part(base, part))?;
        if !matches!(name, "real" | "imag") {
            return Ok(part);
        }
        if self.text_after(1) == ")" {
            return self.arguments(span, name, 0).map(|_| part);
        }

        // With an argument, C++'s `real` and `imag` set the part.
        let value = self.arguments(span, name, 1)?[0];
        self.mark_written(part)?;
        let assignment = self.node(
            span,
            Expr::Assign {
                target: part,
                op: None,
                value,
                yields_old: false,
            },
        )?;
        self.node(span, Expr::Discard(assignment))
    }

    fn member_of_record(
        &mut self,
        base: ExprId,
        record: RecordId,
        name: &str,
        span: Span,
    ) -> Result<ExprId> {
        let record = &self.tree[record];
        match record.position(name) {
            Some(position) => self.node(
                self.tree[base].span,
                Expr::Member(base, position, Vec::new()),
            ),
            None => fail(span, format!("`{}` has no member `{name}`", record.name)),
        }
    }
}
