//! Addresses, and what may be written.
//!
//! No address exists at run time. A pointer or a reference is another name for a place, which is a
//! variable, an element or a member. An index of a pointer is an index of the array that the place
//! is in, and is checked as one.

use super::Parser;
use crate::c::ast::{Array, BinaryOp, Expr, ExprId, Indirection, Link, LocalId};
use crate::c::diagnostic::{Result, fail};
use crate::c::environment::Role;
use crate::c::literal::Literal;
use crate::c::source::Span;
use crate::c::types::{Scalar, Type};

impl Parser<'_> {
    /// The `*` or `&` before a declared name, if there is one.
    pub(super) fn indirection(&mut self) -> Result<Indirection> {
        let indirection = match self.text() {
            "*" => Indirection::Pointer,
            "&" => Indirection::Reference,
            "&&" => return fail(self.span(), "`&&` references are not supported"),
            "(" if self.text_after(1) == "*" => {
                return fail(
                    self.span(),
                    "pointers to functions and to arrays are not supported",
                );
            }
            _ => return Ok(Indirection::None),
        };
        self.advance();
        while matches!(self.text(), "const" | "restrict" | "__restrict__") {
            self.advance();
        }
        match self.text() {
            "*" | "&" => fail(self.span(), "pointers to pointers are not supported"),
            _ => Ok(indirection),
        }
    }

    /// `&place`.
    pub(super) fn address_of(&mut self, span: Span, place: ExprId) -> Result<ExprId> {
        self.check_place(place)?;
        self.node(span, Expr::Address(place))
    }

    fn check_place(&self, place: ExprId) -> Result<()> {
        let span = self.tree[place].span;
        match (self.typing.of(place), &self.tree[self.root(place)].expr) {
            (Type::Array, _) => fail(
                span,
                "a whole array has no address; leave out the `&`, or index it",
            ),
            (_, Expr::Local(_) | Expr::Element(..) | Expr::Operand(_)) => Ok(()),
            _ => fail(
                span,
                "only a variable, an element or a member has an address",
            ),
        }
    }

    /// The place that an address leads to. An array stands for the address of its first element.
    pub(super) fn followed(&mut self, address: ExprId) -> Result<ExprId> {
        let span = self.tree[address].span;
        match self.tree[address].expr {
            Expr::Address(place) => Ok(place),
            Expr::Array(array, _) if self.has_axes(array) => {
                fail(span, "coordinates and `sSize` need an index")
            }
            _ if self.typing.of(address) == Type::Array => {
                let zero = self.node(span, Expr::Literal(Literal::Integer(0, Scalar::I32)))?;
                let first = self.indexed(address, zero)?;
                match self.typing.of(first) {
                    Type::Array => fail(span, "pointers to arrays are not supported; pass one row"),
                    _ => Ok(first),
                }
            }
            _ => fail(span, "an address is needed here, such as `&x` or `&c[i]`"),
        }
    }

    /// `address + i - j`, if `links` are such terms after an address.
    pub(super) fn moved_address(
        &mut self,
        address: ExprId,
        links: &[Link],
    ) -> Result<Option<ExprId>> {
        let is_address = matches!(self.typing.of(address), Type::Array | Type::Address);
        if !is_address
            || !links
                .iter()
                .all(|link| matches!(link.op, BinaryOp::Add | BinaryOp::Sub))
        {
            return Ok(None);
        }
        let span = self.tree[address].span;
        let start = self.followed(address)?;
        let zero = self.node(span, Expr::Literal(Literal::Integer(0, Scalar::I64)))?;
        let distance = self.node(span, Expr::Chain(zero, links.to_vec()))?;
        let distance = self.integer(distance)?;
        let place = self.node(span, Expr::Offset(start, distance))?;
        self.node(span, Expr::Address(place)).map(Some)
    }

    /// Reads what the pointer or reference `alias` is given, and returns the place. For a `const`
    /// reference, that may be any value.
    pub(super) fn referent(&mut self, alias: LocalId) -> Result<ExprId> {
        let local = &self.tree[alias];
        match (local.indirection, local.is_const) {
            (Indirection::Reference, true) => self.initialiser(local.ty),
            (indirection, _) => self.place(indirection),
        }
    }

    /// Refuses a `value` for a reference that C++ takes for a place, and of which this would hold a
    /// copy.
    pub(super) fn refuse_chosen_place(&self, value: ExprId, first_word: &str) -> Result<()> {
        let is_place_in_cpp = match &self.tree[value].expr {
            Expr::Convert(_, inner) => return self.refuse_chosen_place(*inner, first_word),
            Expr::Conditional(..)
            | Expr::Assign {
                yields_old: false, ..
            } => true,
            Expr::Chain(_, links) => links.iter().any(|link| link.op == BinaryOp::Comma),
            Expr::Builtin(..) => first_word.ends_with("::min") || first_word.ends_with("::max"),
            _ => false,
        };
        if is_place_in_cpp {
            return fail(
                self.tree[value].span,
                "a reference cannot follow this; leave out the `&` to keep the value",
            );
        }
        Ok(())
    }

    /// Reads an address or, for a reference, the place itself.
    pub(super) fn place(&mut self, indirection: Indirection) -> Result<ExprId> {
        let value = self.assignment()?;
        match indirection {
            Indirection::Pointer => self.followed(value),
            _ => self.check_place(value).map(|()| value),
        }
    }

    /// The variable or element that `place` is in, behind any local pointers and references.
    pub(super) fn root(&self, mut place: ExprId) -> ExprId {
        loop {
            place = match self.tree[place].expr {
                Expr::Part(whole, _) | Expr::Member(whole, ..) | Expr::Offset(whole, _) => whole,
                Expr::Local(local) if !self.tree[local].is_const => {
                    return self.tree[local].referent.unwrap_or(place);
                }
                _ => return place,
            };
        }
    }

    /// Checks that `target` may be assigned to, and notes that it is.
    pub(super) fn mark_written(&mut self, target: ExprId) -> Result<()> {
        let span = self.tree[target].span;
        if self.typing.of(target) == Type::Array {
            return fail(span, "a whole array cannot be assigned to; index it");
        }
        let (name, what) = match self.tree[self.root(target)].expr {
            Expr::Element(Array::Local(local), ref indices) if self.tree[local].is_coordinates => {
                self.tree[local].assigned_axes |=
                    self.tree[indices[0]].constant.map_or(0, |axis| 1 << axis);
                return Ok(());
            }
            Expr::Local(local) | Expr::Element(Array::Local(local), _) => {
                if !self.tree[local].is_const {
                    self.tree[local].assigned = true;
                    return Ok(());
                }
                (self.tree[local].name.as_str(), "`const`")
            }
            Expr::Operand(position) | Expr::Element(Array::Operand(position), _) => {
                let operand = &self.operands[position];
                let what = match operand.role {
                    Role::Output | Role::OutputTable => {
                        self.frame.usage.written.push(position);
                        return Ok(());
                    }
                    Role::Input => "an input",
                    Role::Table => "a table",
                    Role::Texture => "a texture",
                    Role::Scalar => "a scalar argument",
                };
                (operand.name.as_str(), what)
            }
            Expr::Element(Array::Shape, _) => ("sSize", "the shape of the launch"),
            Expr::Address(_) => return fail(span, "a pointer cannot be changed; index it"),
            _ => return fail(span, "only a variable or an element can be assigned to"),
        };
        fail(span, format!("`{name}` is {what}, and cannot be written"))
    }
}
