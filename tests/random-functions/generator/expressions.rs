//! Expressions of any type.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::printing::operand;
use crate::scope::{Generator, Kind, Production};
use crate::types::{ARRAY_LEN, I8, I32, I64, Type, U8, U16, USIZE};

/// A production that applies to few types has a large weight, to make up for that.
const PRODUCTIONS: &[(usize, Production)] = &[
    (4, Generator::read),
    (8, Generator::constructor),
    (7, Generator::arithmetic),
    (2, Generator::division),
    (2, Generator::shift),
    (1, Generator::unary),
    (3, Generator::cast),
    (3, Generator::integer_method),
    (5, Generator::float_method),
    (5, Generator::checked_arithmetic),
    (30, Generator::condition),
    (10, Generator::point_operator),
    (2, Generator::if_expression),
    (2, Generator::match_expression),
    (2, Generator::block_expression),
    (1, Generator::labelled_block),
    (1, Generator::loop_expression),
    (2, Generator::unwrapping),
    (6, Generator::question_mark),
    (8, Generator::option_method),
    (4, Generator::result_method),
    (4, Generator::array_method),
    (10, Generator::slice_lookup),
    (1, Generator::replacement),
    (12, Generator::call),
    (12, Generator::closure_call),
    (3, Generator::consumer),
    (20, Generator::next_item),
];

impl Generator {
    /// An expression whose type Rust can tell without any context.
    pub(crate) fn expression(&mut self, ty: &Type) -> TokenStream {
        operand(if self.is_exhausted() {
            self.leaf(ty)
        } else {
            self.produce(PRODUCTIONS, ty)
        })
    }

    /// An expression for a context that gives it its type, as a parameter does.
    pub(crate) fn inferred(&mut self, ty: &Type) -> TokenStream {
        match ty {
            Type::Integer(_) | Type::Float(_) if self.one_in(3) => self.literal(ty, false),
            Type::Option(_) if self.one_in(8) => quote!(None),
            _ => self.expression(ty),
        }
    }

    /// A small expression. It reads a variable where it can, since constants would be folded while
    /// building.
    fn leaf(&mut self, ty: &Type) -> TokenStream {
        if let Some(code) = self.read(ty).or_else(|| self.constructor(ty)) {
            return code;
        }
        let number = self
            .pick_place(|place| place.ty.is_number())
            .filter(|_| !self.one_in(6));
        match (number, ty) {
            (Some(place), Type::Bool) => {
                let number = self.place(&place);
                let limit = self.literal(&place.ty, false);
                quote!(#number > #limit)
            }
            (Some(place), _) => {
                let number = self.place(&place);
                quote!(#number as #ty)
            }
            (None, Type::Bool) => self.pick_word("true false"),
            (None, _) => self.literal(ty, true),
        }
    }

    fn read(&mut self, ty: &Type) -> Option<TokenStream> {
        let place = self.pick_place(|place| place.ty == *ty)?;
        Some(self.place(&place))
    }

    fn constructor(&mut self, ty: &Type) -> Option<TokenStream> {
        Some(match ty {
            Type::Integer(_) | Type::Float(_) | Type::Bool => return None,
            Type::Point => {
                let x = self.inferred(&I32);
                let y = self.inferred(&U8);
                // Fields are evaluated in the order in which they are written.
                self.pick(&[
                    quote!(Point { x: #x, y: #y }),
                    quote!(Point { y: #y, x: #x }),
                ])
            }
            Type::Shape => self.shape(),
            Type::Option(inner) if self.one_in(8) => quote!(None::<#inner>),
            Type::Option(inner) => {
                let value = self.expression(inner);
                quote!(Some(#value))
            }
            Type::Result(inner) if self.one_in(3) => {
                let error = self.inferred(&U8);
                quote!(Err::<#inner, u8>(#error))
            }
            Type::Result(inner) => {
                let value = self.inferred(inner);
                quote!(Ok::<#inner, u8>(#value))
            }
            Type::Pair(first, second) => {
                let first = self.expression(first);
                let second = self.expression(second);
                quote!((#first, #second))
            }
            Type::Array(item) if self.one_in(2) => {
                let item = self.expression(item);
                let length = Literal::usize_unsuffixed(ARRAY_LEN);
                quote!([#item; #length])
            }
            Type::Array(item) => {
                let first = self.expression(item);
                let others = (1..ARRAY_LEN).map(|_| self.inferred(item));
                quote!([#first, #(#others),*])
            }
        })
    }

    fn shape(&mut self) -> TokenStream {
        match self.rng.u32(0..7) {
            0 => quote!(Shape::Empty),
            1 | 2 => {
                let radius = self.inferred(&U16);
                quote!(Shape::Disc(#radius))
            }
            3 | 4 => {
                let corner = self.inferred(&Type::Point);
                let filled = self.inferred(&Type::Bool);
                quote!(Shape::Square { corner: #corner, filled: #filled })
            }
            _ => {
                let tag = self.inferred(&I8.option());
                let number = self.inferred(&I64);
                quote!(Shape::Tagged(#tag, #number))
            }
        }
    }

    fn point_operator(&mut self, ty: &Type) -> Option<TokenStream> {
        if *ty != Type::Point {
            return None;
        }
        Some(match self.rng.u32(0..4) {
            0 => {
                let bits = self.expression(&U16);
                quote!(Point::from(#bits))
            }
            1 => {
                let point = self.expression(ty);
                let factor = self.inferred(&I32);
                quote!(#point * #factor)
            }
            2 => {
                let y = self.inferred(&U8);
                let base = self.expression(ty);
                quote!(Point { y: #y, ..#base })
            }
            _ => {
                let left = self.expression(ty);
                let right = self.expression(ty);
                quote!(#left + #right)
            }
        })
    }

    fn if_expression(&mut self, ty: &Type) -> Option<TokenStream> {
        let (condition, then) = self.scoped(|this| (this.if_condition(), this.expression(ty)));
        let otherwise = if self.one_in(5) {
            self.exit()
        } else {
            self.inferred(ty)
        };
        Some(quote!(if #condition { #then } else { #otherwise }))
    }

    fn match_expression(&mut self, ty: &Type) -> Option<TokenStream> {
        Some(self.match_with(|this| this.expression(ty)))
    }

    /// Statements within an expression show the order in which operands are evaluated.
    fn block_expression(&mut self, ty: &Type) -> Option<TokenStream> {
        self.scoped(|this| {
            let statement = this.statement();
            let value = this.expression(ty);
            Some(quote!({ #statement #value }))
        })
    }

    fn labelled_block(&mut self, ty: &Type) -> Option<TokenStream> {
        self.scoped(|this| {
            let label = this.declare_target(false, Some(ty.clone()));
            let exit = this.conditional_exit(ty)?;
            let value = this.expression(ty);
            // After a `break`, the label would be taken for that of the `break`.
            Some(quote!((#label: { #exit #value })))
        })
    }

    /// A `loop` that `break` leaves with a value.
    fn loop_expression(&mut self, ty: &Type) -> Option<TokenStream> {
        self.scoped(|this| {
            let turns = this.declare_fresh(Kind::Value(U8), false);
            // A `continue` in the last value would get past the only exit that is certain, so it
            // has no targets.
            let last = this.scoped(|this| {
                this.scope.targets.clear();
                this.expression(ty)
            });
            let label = this.declare_target(true, Some(ty.clone()));
            let body = this.body();
            Some(quote!({
                let mut #turns = 0u8;
                #label: loop {
                    #turns += 1;
                    if #turns > 3 { break #last; }
                    #body
                }
            }))
        })
    }

    /// A value that comes out of an `Option` or a `Result`.
    fn unwrapping(&mut self, ty: &Type) -> Option<TokenStream> {
        Some(match self.rng.u32(0..4) {
            0 => {
                let inner = self.simple_type();
                let option = self.expression(&inner.option());
                let default = self.expression(ty);
                let map = self.closure(&[&inner], ty);
                quote!(#option.map_or(#default, #map))
            }
            1 => {
                let option = self.expression(&ty.option());
                let default = self.closure(&[], ty);
                quote!(#option.unwrap_or_else(#default))
            }
            _ => {
                let wrapper = self.pick(&[ty.option(), ty.result()]);
                let wrapped = self.expression(&wrapper);
                let default = self.inferred(ty);
                quote!(#wrapped.unwrap_or(#default))
            }
        })
    }

    fn question_mark(&mut self, ty: &Type) -> Option<TokenStream> {
        let wrapper = match self.scope.result.as_ref()? {
            Type::Option(_) => ty.option(),
            Type::Result(_) => ty.result(),
            _ => return None,
        };
        let wrapped = self.expression(&wrapper);
        Some(quote!(#wrapped?))
    }

    fn option_method(&mut self, ty: &Type) -> Option<TokenStream> {
        let Type::Option(inner) = ty else { return None };
        let other = self.simple_type();
        let (receiver, method, argument) = match self.rng.u32(0..8) {
            0 => (
                self.expression(&Type::Bool),
                quote!(then),
                self.closure(&[], inner),
            ),
            1 => (
                self.expression(&Type::Bool),
                quote!(then_some),
                self.expression(inner),
            ),
            2 => (
                self.expression(&other.option()),
                quote!(map),
                self.closure(&[&other], inner),
            ),
            3 => (
                self.expression(&other.option()),
                quote!(and_then),
                self.closure(&[&other], ty),
            ),
            4 => (self.expression(ty), quote!(filter), self.predicate(inner)),
            5 => (
                self.expression(ty),
                self.pick_word("or xor"),
                self.inferred(ty),
            ),
            6 => (self.expression(ty), quote!(or_else), self.closure(&[], ty)),
            _ => (self.expression(&inner.result()), quote!(ok), quote!()),
        };
        Some(quote!(#receiver.#method(#argument)))
    }

    fn result_method(&mut self, ty: &Type) -> Option<TokenStream> {
        let Type::Result(inner) = ty else { return None };
        let other = self.simple_type();
        let (receiver, method, argument) = match self.rng.u32(0..4) {
            0 => (
                self.expression(&other.result()),
                quote!(map),
                self.closure(&[&other], inner),
            ),
            1 => (
                self.expression(&other.result()),
                quote!(and_then),
                self.closure(&[&other], ty),
            ),
            2 => (
                self.expression(ty),
                quote!(map_err),
                self.closure(&[&U8], &U8),
            ),
            _ => (
                self.expression(&inner.option()),
                quote!(ok_or),
                self.expression(&U8),
            ),
        };
        Some(quote!(#receiver.#method(#argument)))
    }

    fn array_method(&mut self, ty: &Type) -> Option<TokenStream> {
        let Type::Array(item) = ty else { return None };
        let other = self.simple_type();
        let array = self.expression(&other.array());
        let map = self.closure(&[&other], item);
        Some(quote!(#array.map(#map)))
    }

    /// An item that a slice may not have.
    fn slice_lookup(&mut self, ty: &Type) -> Option<TokenStream> {
        let slice = self.pick_variable(|variable| match &variable.kind {
            Kind::SharedSlice(item) | Kind::MutableSlice(item) if item.option() == *ty => {
                Some(variable.name.clone())
            }
            _ => None,
        })?;
        if self.one_in(3) {
            let end = self.pick_word("first last");
            return Some(quote!(#slice.#end().copied()));
        }
        let index = self.frozen(|this| this.inferred(&USIZE));
        Some(quote!(#slice.get(#index).copied()))
    }

    /// The old value of a place that gets a new one.
    pub(crate) fn replacement(&mut self, ty: &Type) -> Option<TokenStream> {
        let place = self.pick_writable(|other| other == ty)?;
        let target = self.place(&place);
        if matches!(ty, Type::Option(_)) && self.one_in(2) {
            return Some(quote!(#target.take()));
        }
        self.scoped(|this| {
            this.hide(&place.variable.name);
            let value = this.inferred(ty);
            Some(quote!(std::mem::replace(&mut #target, #value)))
        })
    }
}
