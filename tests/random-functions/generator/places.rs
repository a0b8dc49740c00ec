//! Places: variables, and the fields and items within them.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote};

use crate::printing::operand;
use crate::scope::{Generator, Kind, Variable};
use crate::types::{ARRAY_LEN, I32, Type, U8, USIZE};

#[derive(Clone)]
enum Projection {
    Field(TokenStream),
    ArrayItem,
    SliceItem,
}

/// A place whose indices are yet to be written.
#[derive(Clone)]
pub(crate) struct Place {
    pub variable: Variable,
    pub ty: Type,
    projections: Vec<Projection>,
}

impl Place {
    /// Adds this place and all those within it to `places`.
    fn collect(self, places: &mut Vec<Self>) {
        let parts = match &self.ty {
            Type::Point => vec![
                (Projection::Field(quote!(x)), I32),
                (Projection::Field(quote!(y)), U8),
            ],
            Type::Pair(first, second) => {
                vec![
                    (Projection::Field(quote!(0)), *first.clone()),
                    (Projection::Field(quote!(1)), *second.clone()),
                ]
            }
            Type::Array(item) => vec![(Projection::ArrayItem, *item.clone())],
            _ => Vec::new(),
        };
        for (projection, ty) in parts {
            let mut part = Self { ty, ..self.clone() };
            part.projections.push(projection);
            part.collect(places);
        }
        places.push(self);
    }
}

impl Generator {
    /// One of the places in scope that `accept` accepts. It favours recent variables over the
    /// parameters.
    pub(crate) fn pick_place(&mut self, accept: impl Fn(&Place) -> bool) -> Option<Place> {
        let mut places = Vec::new();
        for variable in &self.scope.variables {
            let (ty, projections) = match &variable.kind {
                Kind::Value(ty) | Kind::Reference(ty) => (ty, Vec::new()),
                Kind::SharedSlice(item) | Kind::MutableSlice(item) => {
                    (item, vec![Projection::SliceItem])
                }
                Kind::Iterator(_) | Kind::Closure { .. } | Kind::Log => continue,
            };
            Place {
                variable: variable.clone(),
                ty: ty.clone(),
                projections,
            }
            .collect(&mut places);
        }
        places.retain(accept);
        let first = self.rng.choice(0..places.len())?;
        let second = self.rng.usize(0..places.len());
        Some(places.swap_remove(first.max(second)))
    }

    pub(crate) fn pick_writable(&mut self, accept: impl Fn(&Type) -> bool) -> Option<Place> {
        self.pick_place(|place| place.variable.writable && accept(&place.ty))
    }

    pub(crate) fn type_in_scope(&mut self) -> Option<Type> {
        Some(self.pick_place(|_| true)?.ty)
    }

    /// Writes `place`. Its indices are in range.
    pub(crate) fn place(&mut self, place: &Place) -> TokenStream {
        let name = &place.variable.name;
        if matches!(place.variable.kind, Kind::Reference(_)) && place.projections.is_empty() {
            return operand(quote!(*#name));
        }
        let mut code = name.to_token_stream();
        for projection in &place.projections {
            code.extend(match projection {
                Projection::Field(field) => quote!(.#field),
                Projection::ArrayItem => {
                    let index = self.below(ARRAY_LEN);
                    quote!([#index])
                }
                Projection::SliceItem => {
                    let index = self.slice_index(name);
                    quote!([#index])
                }
            });
        }
        code
    }

    /// A `usize` that is less than `limit`.
    pub(crate) fn below(&mut self, limit: usize) -> TokenStream {
        if self.is_exhausted() || self.one_in(3) {
            return Literal::usize_unsuffixed(self.rng.usize(0..limit)).into_token_stream();
        }
        let number = self.expression(&USIZE);
        let limit = Literal::usize_unsuffixed(limit);
        operand(quote!(#number % #limit))
    }

    /// An index that is in range for `slice`.
    pub(crate) fn slice_index(&mut self, slice: &Ident) -> TokenStream {
        if self.is_exhausted() {
            return operand(self.pick(&[
                quote!(0),
                quote!(#slice.len() - 1),
                quote!(#slice.len() / 2),
            ]));
        }
        let number = self.expression(&USIZE);
        operand(quote!(#number % #slice.len()))
    }
}
