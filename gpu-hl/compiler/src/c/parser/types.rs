//! The words that name a type, and the definitions of structs.

use super::Parser;
use super::keywords::{is_ignored, is_specifier};
use super::scope::{Meaning, Qualified};
use crate::c::ast::{Expr, Indirection, RecordId};
use crate::c::builtins::Builtin;
use crate::c::diagnostic::{Result, fail};
use crate::c::record::Record;
use crate::c::source::Span;
use crate::c::types::{Declared, Scalar};

pub(super) struct Specifiers {
    /// With `auto`, its type is `None`.
    pub qualified: Qualified,
    pub is_auto: bool,
    pub is_static: bool,
    pub is_typedef: bool,
}

/// The type that some keywords name together, in any order; inside, `None` is `void`.
fn basic_type(mut words: Vec<&str>) -> Option<Option<Scalar>> {
    words.sort_unstable();
    let (sign, rest): (Vec<&str>, Vec<&str>) = words.iter().partition(|w| w.ends_with("signed"));
    let [signed, unsigned] = match rest[..] {
        ["char"] => [Scalar::I8, Scalar::U8],
        ["short"] | ["int", "short"] => [Scalar::I16, Scalar::U16],
        [] | ["int"] => [Scalar::I32, Scalar::U32],
        ["long"] | ["int", "long"] | ["long", "long"] | ["int", "long", "long"] => {
            [Scalar::I64, Scalar::U64]
        }
        _ if !sign.is_empty() => return None,
        ["void"] => return Some(None),
        ["bool" | "_Bool"] => [Scalar::Bool; 2],
        ["float"] => [Scalar::F32; 2],
        ["double"] | ["double", "long"] => [Scalar::F64; 2],
        ["complex" | "_Complex", ref real @ ..] => match real {
            ["float"] => [Scalar::C32; 2],
            [] | ["double"] | ["double", "long"] => [Scalar::C64; 2],
            _ => return None,
        },
        _ => return None,
    };
    match sign[..] {
        [] | ["signed"] => Some(Some(signed)),
        ["unsigned"] => Some(Some(unsigned)),
        _ => None,
    }
}

impl<'a> Parser<'a> {
    pub(super) fn starts_type(&self, word: &str) -> bool {
        is_specifier(word)
            || matches!(
                self.scopes.meaning(word),
                Some(Meaning::Typedef(_) | Meaning::Tag(_))
                    | Some(Meaning::Builtin(
                        Builtin::Type(_) | Builtin::Vector(..) | Builtin::TypeOf
                    ))
            )
    }

    /// Whether the token after the next `skipped` starts an expression such as `float(x)` or
    /// `complex<float>{x, y}`.
    pub(super) fn starts_construction(&self, skipped: usize) -> bool {
        let word = self.text_after(skipped);
        let length = match (word, self.text_after(skipped + 1)) {
            ("complex", "<") => 4,
            _ => 1,
        };
        let is_type_of = self.scopes.meaning(word) == Some(Meaning::Builtin(Builtin::TypeOf));
        self.starts_type(word)
            && !is_type_of
            && matches!(self.text_after(skipped + length), "(" | "{")
    }

    /// Whether the token after the next `skipped` starts a type that is no part of an expression.
    pub(super) fn starts_declaration(&self, skipped: usize) -> bool {
        let word = self.text_after(skipped);
        word == "struct" || self.starts_type(word) && !self.starts_construction(skipped)
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let span = self.span();
        let mut found = Specifiers {
            qualified: Qualified {
                ty: None,
                is_const: false,
            },
            is_auto: false,
            is_static: false,
            is_typedef: false,
        };
        let mut words = Vec::new();
        let mut named = None;
        loop {
            match self.text() {
                "const" | "constexpr" => found.qualified.is_const = true,
                "static" => found.is_static = true,
                "typedef" => found.is_typedef = true,
                "auto" => found.is_auto = true,
                word if is_ignored(word) => {}
                word if is_specifier(word) && word != "struct" && self.text_after(1) != "<" => {
                    words.push(word)
                }
                _ if named.is_some() || !words.is_empty() || found.is_auto => break,
                _ => {
                    named = Some(self.named_type()?);
                    continue;
                }
            }
            self.advance();
        }

        let ty = match named {
            Some(named) => words.is_empty().then_some(named.ty),
            None if words.is_empty() => return Ok(found),
            None => basic_type(words).map(|scalar| scalar.map(Declared::Scalar)),
        };
        let Some(ty) = ty.filter(|_| !found.is_auto) else {
            return fail(span, "these words do not make a type");
        };
        found.qualified.ty = ty;
        found.qualified.is_const |= named.is_some_and(|named| named.is_const);
        Ok(found)
    }

    /// A type where there is no initialiser for `auto` to look at.
    pub(super) fn explicit_type(&mut self) -> Result<Qualified> {
        let span = self.span();
        match self.specifiers()? {
            Specifiers { is_auto: true, .. } => fail(
                span,
                "`auto` is supported only for a variable with an initialiser",
            ),
            specifiers => Ok(specifiers.qualified),
        }
    }

    /// The type of a cast; `None` is `void`.
    pub(super) fn cast_type(&mut self) -> Result<Option<Declared>> {
        let ty = self.explicit_type()?.ty;
        if matches!(self.text(), "*" | "&") {
            return fail(
                self.span(),
                "casts of pointers are not supported; see `__float_as_int` and its kin",
            );
        }
        Ok(ty)
    }

    /// `<type>`.
    pub(super) fn type_argument(&mut self) -> Result<Option<Declared>> {
        self.expect("<")?;
        let ty = self.nested(Self::cast_type)?;
        if self.text() != ">>" {
            return self.expect(">").map(|()| ty);
        }
        // This token closes two lists, and is left for the outer one.
        if self.is_half_closed {
            self.advance();
        }
        self.is_half_closed = !self.is_half_closed;
        Ok(ty)
    }

    /// A type that is not made of keywords alone.
    fn named_type(&mut self) -> Result<Qualified> {
        let word = self.text();
        let span = self.span();
        let meaning = self.scopes.meaning(word);
        match meaning {
            Some(Meaning::Builtin(Builtin::Refused(advice))) => {
                return Self::refuse(span, word, advice);
            }
            _ if !self.starts_type(word) => return self.unexpected("a type"),
            _ => self.advance(),
        };
        let ty = match meaning {
            Some(Meaning::Typedef(qualified)) => return Ok(qualified),
            Some(Meaning::Tag(record)) => Declared::Record(record),
            Some(Meaning::Builtin(Builtin::Type(scalar))) => scalar.into(),
            Some(Meaning::Builtin(Builtin::Vector(scalar, count))) => {
                Declared::Record(self.vector(word, scalar, count)?)
            }
            Some(Meaning::Builtin(Builtin::TypeOf)) => {
                self.expect("(")?;
                let value = self.nested(Self::expression)?;
                self.expect(")")?;
                if matches!(self.tree[value].expr, Expr::Local(id) if self.tree[id].indirection == Indirection::Reference)
                {
                    return fail(
                        span,
                        "`decltype` of a reference is not supported; write `auto` or `auto &`",
                    );
                }
                self.typing.declared(&self.tree, value)?
            }
            _ if word == "struct" => Declared::Record(self.structure()?),
            _ => match self.type_argument()? {
                Some(Declared::Scalar(part @ (Scalar::F32 | Scalar::F64))) if word == "complex" => {
                    part.complex().into()
                }
                _ => {
                    return fail(
                        span,
                        "the only templates are `complex<float>` and `complex<double>`",
                    );
                }
            },
        };
        Ok(Qualified {
            ty: Some(ty),
            is_const: false,
        })
    }

    /// The vector type of `count` of `scalar`. The first `name` that it is met by is the one in
    /// messages.
    pub(super) fn vector(&mut self, name: &str, scalar: Scalar, count: usize) -> Result<RecordId> {
        if let Some(&known) = self.vectors.get(&(scalar, count)) {
            return Ok(known);
        }
        let vector = self.add_record(Record::vector(&self.tree, name, scalar, count)?)?;
        self.vectors.insert((scalar, count), vector);
        Ok(vector)
    }

    fn add_record(&mut self, record: Record) -> Result<RecordId> {
        self.spend(record.parts.len())?;
        self.tree.records.push(record);
        Ok(RecordId(self.tree.records.len() - 1))
    }

    /// What follows `struct`: a tag, members, or both.
    fn structure(&mut self) -> Result<RecordId> {
        let tag = if self.text() == "{" {
            None
        } else {
            Some(self.name()?)
        };
        if self.text() == ":" {
            return fail(self.span(), "inheritance is not supported");
        }
        if let Some((name, span)) = tag.filter(|_| self.text() != "{") {
            let undefined = || {
                fail(
                    span,
                    format!("`struct {name}` is not defined; its definition must come first"),
                )
            };
            return self.scopes.find_tag(name).map_or_else(undefined, Ok);
        }

        let opening = self.advance();
        let mut record = Record::new(tag.map_or("struct", |(name, _)| name));
        while !self.eat("}") {
            self.nested(|parser| parser.members(&mut record, tag.map(|(name, _)| name)))?;
        }
        if record.members.is_empty() {
            return fail(opening, "a struct needs a member");
        }
        let id = self.add_record(record)?;
        if let Some((name, span)) = tag {
            self.declare(name, span, Meaning::Tag(id))?;
        }
        Ok(id)
    }

    /// One declaration in the struct that has `tag`.
    fn members(&mut self, record: &mut Record, tag: Option<&str>) -> Result<()> {
        const NO_FUNCTIONS: &str = "constructors and member functions are not supported; write a function that takes the struct";
        let start = self.span();
        let first_word = (0..)
            .find(|&skipped| !is_ignored(self.text_after(skipped)))
            .unwrap_or_default();
        if Some(self.text_after(first_word)) == tag && self.text_after(first_word + 1) == "(" {
            return fail(start, NO_FUNCTIONS);
        }
        let specifiers = self.specifiers()?;
        loop {
            if self.indirection()? != Indirection::None {
                return fail(self.previous, "a member cannot be a pointer or a reference");
            }
            let (name, span) = self.name()?;
            if self.text() == "(" || name == "operator" {
                return fail(span, NO_FUNCTIONS);
            }
            let Specifiers {
                qualified:
                    Qualified {
                        ty: Some(ty),
                        is_const: false,
                    },
                is_static: false,
                is_typedef: false,
                ..
            } = specifiers
            else {
                return fail(
                    start,
                    "a member cannot be `void`, `auto`, `const`, `static` or a `typedef`",
                );
            };
            let (dimensions, _) = self.dimensions()?;
            record.add(&self.tree, name, span, ty, dimensions)?;
            match self.text() {
                ":" => return fail(self.span(), "bit-fields are not supported"),
                "=" | "{" => {
                    return fail(self.span(), "default values of members are not supported");
                }
                "," => self.advance(),
                _ => return self.expect(";"),
            };
        }
    }

    pub(super) fn refuse<T>(span: Span, name: &str, advice: &str) -> Result<T> {
        fail(span, format!("`{name}` is not supported: {advice}"))
    }
}
