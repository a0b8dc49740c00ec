//! The declarations of variables, arrays, pointers and names of types.

use super::Parser;
use super::scope::{Meaning, Qualified};
use super::types::Specifiers;
use crate::c::ast::{ExprId, Indirection, Local, LocalId, Statement, StatementId};
use crate::c::diagnostic::{Result, fail};
use crate::c::limits::{MAX_DIMENSIONS, check_private_bytes};
use crate::c::namespaces;
use crate::c::source::Span;
use crate::c::types::Declared;

impl<'a> Parser<'a> {
    pub(super) fn declaration(&mut self) -> Result<StatementId> {
        let specifiers = self.specifiers()?;
        let mut statements = Vec::new();
        let only_defines =
            matches!(specifiers.qualified.ty, Some(Declared::Record(_))) && self.eat(";");
        let mut more = !only_defines;
        while more {
            let indirection = self.indirection()?;
            let (name, span) = self.name()?;
            if name == "operator" && self.text() != "=" && self.text_after(1) == "(" {
                return fail(
                    span,
                    "overloaded operators are not supported; write a function with a name",
                );
            }
            // Otherwise the parentheses hold a variable's initialisers, as in
            // `complex<float> w(0, 1)`.
            let is_function = self.text() == "(" && self.starts_parameters();
            let is_plain = indirection == Indirection::None && !specifiers.is_auto;
            if specifiers.is_typedef {
                if !is_plain || matches!(self.text(), "[" | "(") {
                    return fail(span, "`typedef` is supported for numbers and structs only");
                }
                self.typedef(name, span, specifiers.qualified)?;
            } else if !is_function {
                statements.push(self.variable(name, span, indirection, &specifiers)?);
            } else if !is_plain {
                return fail(
                    span,
                    "a function cannot return `auto`, a pointer or a reference",
                );
            } else if self.helper(name, span, specifiers.qualified.ty)? {
                break;
            }
            more = self.eat(",");
            if !more {
                self.end_statement()?;
            }
        }
        self.add_statement(Statement::Block(statements))
    }

    /// Whether the `(` that comes next opens parameters.
    fn starts_parameters(&self) -> bool {
        // Two names in a row can only be a type, perhaps an unknown one, and a parameter.
        let is_name = |skipped| self.is_name_after(skipped);
        self.text_after(1) == ")" || self.starts_declaration(1) || is_name(1) && is_name(2)
    }

    /// What follows `using`: another name for a type, or a namespace whose names are built in
    /// anyway.
    pub(super) fn using(&mut self) -> Result<Statement> {
        let (name, span) = self.name()?;
        if name == "namespace" {
            let (namespace, span) = self.name()?;
            if !namespaces::is_known(namespace.trim_start_matches(namespaces::PREFIX)) {
                return namespaces::refuse(span, namespace);
            }
        } else if !name.starts_with(namespaces::PREFIX) {
            self.expect("=")?;
            let qualified = self.explicit_type()?;
            self.typedef(name, span, qualified)?;
        }
        self.end_statement().map(|()| Statement::Block(Vec::new()))
    }

    pub(super) fn declare(&mut self, name: &'a str, span: Span, meaning: Meaning) -> Result<()> {
        if name.starts_with(namespaces::PREFIX) {
            return fail(span, "a declared name cannot have a namespace");
        }
        match (self.scopes.find_innermost(name), meaning) {
            // As in C++, another name may hide a struct's tag, which is then found only after
            // `struct`.
            (None, _)
            | (
                Some(Meaning::Tag(_)),
                Meaning::Local(_) | Meaning::Helper(_) | Meaning::Typedef(_),
            ) => {
                self.scopes.declare(name, meaning);
                Ok(())
            }
            _ => fail(span, format!("`{name}` is already declared in this scope")),
        }
    }

    pub(super) fn add_local(&mut self, local: Local) -> LocalId {
        self.tree.locals.push(local);
        LocalId(self.tree.locals.len() - 1)
    }

    /// Counts an array towards the limit on private memory.
    pub(super) fn reserve(
        &mut self,
        span: Span,
        length: u64,
        ty: impl Into<Declared>,
    ) -> Result<()> {
        let size = self.tree.stored_size(ty.into());
        let bytes = &mut self.frame.usage.own.private_bytes;
        *bytes = bytes.saturating_add(length.saturating_mul(size));
        check_private_bytes(*bytes, span)
    }

    fn typedef(&mut self, name: &'a str, span: Span, qualified: Qualified) -> Result<()> {
        let meaning = Meaning::Typedef(qualified);
        match self.scopes.find_innermost(name) {
            Some(earlier) if earlier == meaning => Ok(()),
            _ => self.declare(name, span, meaning),
        }
    }

    fn variable(
        &mut self,
        name: &'a str,
        span: Span,
        indirection: Indirection,
        of: &Specifiers,
    ) -> Result<StatementId> {
        let Qualified { ty, is_const } = of.qualified;
        if of.is_static && !is_const {
            return fail(
                span,
                "`static` variables are not supported, unless they are `const`",
            );
        }
        if self.text() == ":" {
            return fail(
                self.span(),
                "`for` over a range is not supported; count with an index",
            );
        }
        if indirection != Indirection::None && !self.eat("=") {
            return fail(
                span,
                "a pointer or a reference must be set where it is declared, with `=`",
            );
        }
        // `auto p = &x` is `auto *p = &x`.
        let is_address = of.is_auto && !is_const && self.text() == "=" && self.text_after(1) == "&";
        let indirection = if is_address && self.eat("=") {
            Indirection::Pointer
        } else {
            indirection
        };
        let first_word = self.text();
        let local = |ty| Local {
            is_const,
            indirection,
            ..Local::new(name, ty)
        };
        let (id, value) = match ty {
            None if of.is_auto => {
                let value = self.deduced_value(span, indirection, is_const)?;
                let ty = self.typing.declared(&self.tree, value)?;
                let id = self.add_local(local(ty));
                self.declare(name, span, Meaning::Local(id))?;
                (
                    id,
                    Some(if indirection == Indirection::None {
                        self.converted(value, ty)?
                    } else {
                        value
                    }),
                )
            }
            None => return fail(span, "a variable cannot be `void`"),
            Some(ty) if indirection == Indirection::None && self.text() == "[" => {
                return self.array(name, span, local(ty));
            }
            Some(ty) => {
                let id = self.add_local(local(ty));
                self.declare(name, span, Meaning::Local(id))?;
                (
                    id,
                    self.while_initialising(id, |parser| parser.first_value(span, id))?,
                )
            }
        };

        self.spend(
            self.tree
                .extra_operations(self.typing.resolve(self.tree[id].ty)),
        )?;
        match value {
            Some(place) if indirection != Indirection::None => {
                self.refuse_chosen_place(place, first_word)?;
                self.typing.check_alias(&self.tree, id, place)?;
                self.tree[id].referent = Some(self.root(place));
                self.add_statement(Statement::Alias(id, place))
            }
            _ => {
                self.tree[id].constant = value
                    .filter(|_| is_const)
                    .and_then(|value| self.tree[value].constant);
                self.add_statement(Statement::Declare(
                    id,
                    value.map(|value| (0, value)).into_iter().collect(),
                ))
            }
        }
    }

    /// The initialiser of the variable `id`, if it has one.
    fn first_value(&mut self, span: Span, id: LocalId) -> Result<Option<ExprId>> {
        let ty = self.tree[id].ty;
        if self.tree[id].indirection != Indirection::None {
            self.referent(id).map(Some)
        } else if self.eat("=") {
            self.initialiser(ty).map(Some)
        } else if matches!(self.text(), "(" | "{") {
            self.construction(span, ty).map(Some)
        } else {
            Ok(None)
        }
    }

    /// The value or place from which an `auto` variable takes its type.
    fn deduced_value(
        &mut self,
        span: Span,
        indirection: Indirection,
        is_const: bool,
    ) -> Result<ExprId> {
        match indirection {
            Indirection::None if !self.eat("=") => {
                fail(span, "an `auto` variable needs `=` and a value")
            }
            Indirection::None => self.assignment(),
            Indirection::Reference if is_const => {
                let value = self.assignment()?;
                self.converted(value, self.typing.declared(&self.tree, value)?)
            }
            _ => self.place(indirection),
        }
    }

    fn while_initialising<T>(
        &mut self,
        id: LocalId,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.initialising = Some(id);
        let value = read(self);
        self.initialising = None;
        value
    }

    /// The rest of the declaration of the array `local`, from its first `[`.
    fn array(&mut self, name: &'a str, span: Span, local: Local) -> Result<StatementId> {
        let ty = local.ty;
        let (dimensions, is_open) = self.dimensions()?;
        let id = self.add_local(Local {
            dimensions: dimensions.clone(),
            in_memory: true,
            ..local
        });
        self.declare(name, span, Meaning::Local(id))?;
        // Of an open array, the first row.
        self.reserve(span, self.tree[id].length_after(is_open.into()), ty)?;

        let (values, rows) = match self.eat("=") || self.text() == "{" {
            true => {
                self.while_initialising(id, |parser| parser.array_initialiser(ty, dimensions))?
            }
            false => (Vec::new(), 0),
        };
        if is_open {
            if rows == 0 {
                return fail(
                    span,
                    format!("`{name}` needs a size, or initialisers to count"),
                );
            }
            self.reserve(
                span,
                u64::from(rows - 1) * self.tree[id].length_after(1),
                ty,
            )?;
            self.tree[id].dimensions[0] = rows;
        }
        self.add_statement(Statement::Declare(id, values))
    }

    /// The extents, and whether the first is left to the initialisers. It is then the largest.
    pub(super) fn dimensions(&mut self) -> Result<(Vec<u32>, bool)> {
        let is_open = (self.text(), self.text_after(1)) == ("[", "]");
        let mut dimensions = Vec::new();
        while self.eat("[") {
            let span = self.span();
            if dimensions.len() == MAX_DIMENSIONS {
                return fail(
                    span,
                    format!("an array has at most {MAX_DIMENSIONS} dimensions"),
                );
            }
            let extent = match is_open && dimensions.is_empty() {
                true => u32::MAX.into(),
                false => self.nested(|parser| parser.constant_expression("an array's size"))?,
            };
            if extent <= 0 {
                return fail(
                    span,
                    format!("an array's size must be positive, not {extent}"),
                );
            }
            // One that does not fit is far over the limit on private memory, and stays so.
            dimensions.push(u32::try_from(extent).unwrap_or(u32::MAX));
            self.expect("]")?;
        }
        Ok((dimensions, is_open))
    }
}
