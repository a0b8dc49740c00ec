//! Initialisers: lists in braces, and C++'s arguments in parentheses.

use super::Parser;
use crate::c::ast::{Expr, ExprId};
use crate::c::diagnostic::{Result, fail};
use crate::c::record;
use crate::c::source::Span;
use crate::c::types::{Declared, Type};

/// Values, each with the part at which it starts.
pub(super) type Values = Vec<(u32, ExprId)>;

/// Something in the object being initialised: all of it, a row, an element or a member.
struct Target {
    ty: Declared,
    /// Empty unless it is an array.
    dimensions: Vec<u32>,
    /// Its first part in the object.
    first: u64,
}

impl Parser<'_> {
    /// A value of `ty`, from a list in braces or an expression.
    pub(super) fn initialiser(&mut self, ty: Declared) -> Result<ExprId> {
        if self.eat("{") {
            return self.construct(self.previous, ty, "}");
        }
        let value = self.assignment()?;
        self.converted(value, ty)
    }

    /// A value of `ty`, from the list in braces or parentheses that comes next.
    pub(super) fn construction(&mut self, span: Span, ty: Declared) -> Result<ExprId> {
        match self.text() {
            "{" => self.initialiser(ty),
            _ => self
                .expect("(")
                .and_then(|()| self.construct(span, ty, ")")),
        }
    }

    /// The values for an array, from its list in braces, and how many of its rows they reach.
    pub(super) fn array_initialiser(
        &mut self,
        ty: Declared,
        dimensions: Vec<u32>,
    ) -> Result<(Values, u32)> {
        self.expect("{")?;
        let mut values = Vec::new();
        let rows = self.nested(|parser| {
            parser.list(
                &Target {
                    ty,
                    dimensions,
                    first: 0,
                },
                None,
                "}",
                &mut values,
            )
        })?;
        Ok((values, rows))
    }

    /// A value of `ty`, from a list that has been opened and ends with `closing`.
    fn construct(&mut self, span: Span, ty: Declared, closing: &str) -> Result<ExprId> {
        self.nested(|parser| match ty {
            _ if parser.eat(closing) => parser.node(span, Expr::Compound(ty, Vec::new())),
            Declared::Record(_) => parser.construct_record(span, ty, closing),
            _ => parser.construct_number(span, ty, closing),
        })
    }

    /// One value is converted, and two are the parts of a complex number.
    fn construct_number(&mut self, span: Span, ty: Declared, closing: &str) -> Result<ExprId> {
        let first = if self.text() == "{" {
            self.initialiser(ty)?
        } else {
            self.item()?
        };
        let expr = match self.eat(",") && self.text() != closing {
            true => Expr::Compound(ty, vec![(0, first), (1, self.item()?)]),
            false => Expr::Convert(ty, first),
        };
        self.eat(",");
        self.close_list(closing)?;
        self.node(span, expr)
    }

    fn construct_record(&mut self, span: Span, ty: Declared, closing: &str) -> Result<ExprId> {
        let first = if self.text() == "{" {
            None
        } else {
            Some(self.item()?)
        };
        if let Some(copied) =
            first.filter(|&first| self.typing.of(first) == self.typing.resolve(ty))
        {
            self.close_list(closing)?;
            return self.converted(copied, ty);
        }
        let mut values = Vec::new();
        self.list(
            &Target {
                ty,
                dimensions: Vec::new(),
                first: 0,
            },
            first,
            closing,
            &mut values,
        )?;
        self.node(span, Expr::Compound(ty, values))
    }

    fn item(&mut self) -> Result<ExprId> {
        if matches!(self.text(), "[" | ".") {
            return fail(self.span(), "designated initialisers are not supported");
        }
        self.assignment()
    }

    fn close_list(&mut self, closing: &str) -> Result<()> {
        match self.eat(closing) {
            true => Ok(()),
            false if self.previous_text == "," && self.peek().is_some() => {
                fail(self.span(), "too many initialisers")
            }
            false => self.unexpected(&format!("`,` or `{closing}`")),
        }
    }

    /// Reads the rest of the list for the array or struct `whole`. `pending` is its first value, if
    /// that has been read. Returns how many rows or members it reaches.
    fn list(
        &mut self,
        whole: &Target,
        pending: Option<ExprId>,
        closing: &str,
        values: &mut Values,
    ) -> Result<u32> {
        let is_empty = pending.is_none() && self.text() == closing;
        let count = if is_empty {
            0
        } else {
            self.children(whole, pending, closing, values)?
        };
        self.eat(",");
        self.close_list(closing)?;
        Ok(count)
    }

    /// Initialises the rows or members of `whole` until they or the list end, and returns how many
    /// it reached.
    fn children(
        &mut self,
        whole: &Target,
        mut pending: Option<ExprId>,
        closing: &str,
        values: &mut Values,
    ) -> Result<u32> {
        let mut count = 0;
        while let Some(child) = self.child(whole, count) {
            if count > 0 && (self.text_after(1) == closing || !self.eat(",")) {
                break;
            }
            self.initialise(&child, pending.take(), closing, values)?;
            count += 1;
        }
        Ok(count)
    }

    fn initialise(
        &mut self,
        target: &Target,
        pending: Option<ExprId>,
        closing: &str,
        values: &mut Values,
    ) -> Result<()> {
        let is_array = !target.dimensions.is_empty();
        let value = match pending {
            None if is_array && self.eat("{") => {
                return self
                    .nested(|parser| parser.list(target, None, "}", values))
                    .map(drop);
            }
            None if self.text() == "{" => self.initialiser(target.ty)?,
            None => self.item()?,
            Some(value) => value,
        };
        // Without braces of its own, an array or a struct takes as many values of the list as it
        // needs.
        let ty = self.typing.resolve(target.ty);
        if is_array || matches!(ty, Type::Record(_)) && self.typing.of(value) != ty {
            return self
                .children(target, Some(value), closing, values)
                .map(drop);
        }
        // An offset that does not fit means an array that `reserve` goes on to refuse.
        let first = u32::try_from(target.first).unwrap_or(u32::MAX);
        values.push((first, self.converted(value, target.ty)?));
        Ok(())
    }

    /// The row, element or member at `position` in `whole`, if it has so many.
    fn child(&self, whole: &Target, position: u32) -> Option<Target> {
        let (ty, dimensions, offset) = match (&whole.dimensions[..], whole.ty) {
            ([extent, inner @ ..], ty) if position < *extent => {
                let row = record::length(inner).saturating_mul(self.tree.width(ty).into());
                (ty, inner, row.saturating_mul(position.into()))
            }
            ([], Declared::Record(record)) => {
                let member = self.tree[record].members.get(position as usize)?;
                (member.ty, &member.dimensions[..], member.first.into())
            }
            _ => return None,
        };
        Some(Target {
            ty,
            dimensions: dimensions.to_vec(),
            first: whole.first.saturating_add(offset),
        })
    }
}
