//! The types of generated values. All are `Copy`, so nothing is ever used after a move.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};

use crate::scope::Generator;

/// The length of every array.
pub(crate) const ARRAY_LEN: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Integer {
    pub name: &'static str,
    pub bits: u32,
    pub signed: bool,
}

impl Integer {
    pub(crate) fn min(self) -> i128 {
        if self.signed {
            -(1 << (self.bits - 1))
        } else {
            0
        }
    }

    pub(crate) fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }
}

const fn integer(name: &'static str, bits: u32, signed: bool) -> Type {
    Type::Integer(Integer { name, bits, signed })
}

pub(crate) const U8: Type = integer("u8", 8, false);
pub(crate) const I8: Type = integer("i8", 8, true);
pub(crate) const U16: Type = integer("u16", 16, false);
pub(crate) const I16: Type = integer("i16", 16, true);
pub(crate) const U32: Type = integer("u32", 32, false);
pub(crate) const I32: Type = integer("i32", 32, true);
pub(crate) const U64: Type = integer("u64", 64, false);
pub(crate) const I64: Type = integer("i64", 64, true);
pub(crate) const USIZE: Type = integer("usize", 64, false);
const ISIZE: Type = integer("isize", 64, true);

#[derive(Clone, PartialEq)]
pub(crate) enum Type {
    Integer(Integer),
    Float(&'static str),
    Bool,
    /// The struct in `src/support.rs`.
    Point,
    /// The enum in `src/support.rs`.
    Shape,
    Option(Box<Type>),
    /// Its error is a `u8`.
    Result(Box<Type>),
    Pair(Box<Type>, Box<Type>),
    Array(Box<Type>),
}

impl Type {
    pub(crate) fn option(&self) -> Self {
        Self::Option(Box::new(self.clone()))
    }

    pub(crate) fn result(&self) -> Self {
        Self::Result(Box::new(self.clone()))
    }

    pub(crate) fn array(&self) -> Self {
        Self::Array(Box::new(self.clone()))
    }

    pub(crate) fn pair(&self, second: &Self) -> Self {
        Self::Pair(Box::new(self.clone()), Box::new(second.clone()))
    }

    pub(crate) fn as_integer(&self) -> Option<Integer> {
        if let Self::Integer(integer) = self {
            Some(*integer)
        } else {
            None
        }
    }

    pub(crate) fn is_integer(&self) -> bool {
        matches!(self, Self::Integer(_))
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Integer(_) | Self::Float(_))
    }
}

impl ToTokens for Type {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Integer(Integer { name, .. }) | Self::Float(name) => {
                format_ident!("{name}").into_token_stream()
            }
            Self::Bool => quote!(bool),
            Self::Point => quote!(Point),
            Self::Shape => quote!(Shape),
            Self::Option(inner) => quote!(Option<#inner>),
            Self::Result(inner) => quote!(Result<#inner, u8>),
            Self::Pair(first, second) => quote!((#first, #second)),
            Self::Array(item) => {
                let length = Literal::usize_unsuffixed(ARRAY_LEN);
                quote!([#item; #length])
            }
        });
    }
}

impl Generator {
    pub(crate) fn integer_type(&mut self) -> Type {
        self.pick(&[U8, I8, U16, I16, U32, U32, I32, I32, U64, I64, USIZE, ISIZE])
    }

    pub(crate) fn number_type(&mut self) -> Type {
        if self.has_floats && self.one_in(2) {
            return Type::Float(self.pick(&["f32", "f32", "f64"]));
        }
        self.integer_type()
    }

    /// A type that has no other as a parameter.
    pub(crate) fn simple_type(&mut self) -> Type {
        match self.rng.u32(0..9) {
            0 => Type::Bool,
            1 => Type::Point,
            2 | 3 => Type::Shape,
            _ => self.number_type(),
        }
    }

    /// Any type. It is often one that a variable has, so that variables get used.
    pub(crate) fn any_type(&mut self) -> Type {
        if self.one_in(3)
            && let Some(ty) = self.type_in_scope()
        {
            return ty;
        }
        let inner = if self.one_in(10) {
            self.any_type()
        } else {
            self.simple_type()
        };
        match self.rng.u32(0..10) {
            0 | 1 => inner.option(),
            2 => inner.result(),
            3 => inner.pair(&self.simple_type()),
            4 => inner.array(),
            _ => inner,
        }
    }

    /// An enum: a type for which a pattern can fail.
    pub(crate) fn enum_type(&mut self) -> Type {
        match self.rng.u32(0..5) {
            0 | 1 => Type::Shape,
            2 => self.simple_type().result(),
            _ => self.simple_type().option(),
        }
    }
}
