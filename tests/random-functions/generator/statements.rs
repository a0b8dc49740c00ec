//! Statements: declarations, mutation and branches.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use crate::patterns::Binding;
use crate::scope::{Generator, Kind, Production};
use crate::types::{ARRAY_LEN, Type, U8};

/// Each is given a random type, which it may use for a value that it needs.
const PRODUCTIONS: &[(usize, Production)] = &[
    (5, Generator::let_statement),
    (2, Generator::let_else),
    (2, Generator::let_closure),
    (2, Generator::let_iterator),
    (1, Generator::let_slice),
    (6, Generator::assignment),
    (5, Generator::compound_assignment),
    (3, Generator::swap),
    (2, Generator::record_replacement),
    (6, Generator::record_call),
    (8, Generator::record_next_item),
    (2, Generator::slice_mutation),
    (2, Generator::borrow),
    (3, Generator::match_by_reference),
    (1, Generator::mutating_closure),
    (3, Generator::if_statement),
    (2, Generator::match_statement),
    (4, Generator::for_loop),
    (2, Generator::indexed_loop),
    (1, Generator::for_each_item),
    (2, Generator::for_each_item_mut),
    (2, Generator::while_loop),
    (8, Generator::while_let),
    (4, Generator::conditional_exit),
    (2, Generator::record_expression),
];

/// Those that are left when the fuel is spent.
const LEAVES: &[(usize, Production)] = &[
    (3, Generator::assignment),
    (3, Generator::compound_assignment),
    (1, Generator::record_expression),
    (3, Generator::record_call),
    (4, Generator::record_next_item),
    (1, Generator::conditional_exit),
];

impl Generator {
    pub(crate) fn statement(&mut self) -> TokenStream {
        let ty = self.any_type();
        self.produce(
            if self.is_exhausted() {
                LEAVES
            } else {
                PRODUCTIONS
            },
            &ty,
        )
    }

    /// The statements of a branch or a loop. They end by recording one variable, so that each turn
    /// leaves a trace.
    pub(crate) fn body(&mut self) -> TokenStream {
        self.scoped(|this| {
            let count = if this.is_exhausted() {
                1
            } else {
                this.rng.u32(1..=2)
            };
            let statements: Vec<_> = (0..count).map(|_| this.statement()).collect();
            let newest = this.scope.variables.last().cloned();
            let record = newest.map(|variable| this.record_variable(&variable));
            quote!(#(#statements)* #record)
        })
    }

    fn let_statement(&mut self, ty: &Type) -> Option<TokenStream> {
        if self.one_in(4) {
            let value = self.expression(ty);
            let pattern = self.irrefutable(ty, Binding::Value);
            return Some(quote!(let #pattern = #value;));
        }
        let (annotation, value) = if self.one_in(3) {
            (quote!(: #ty), self.inferred(ty))
        } else {
            (quote!(), self.expression(ty))
        };
        let shadowed = self.pick_variable(|variable| {
            (matches!(variable.kind, Kind::Value(_)) && variable.name != "self")
                .then(|| variable.name.clone())
        });
        let name = shadowed
            .filter(|_| self.one_in(6))
            .unwrap_or_else(|| self.fresh_name("v"));
        let writable = !self.one_in(4);
        self.declare(&name, Kind::Value(ty.clone()), writable);
        let mutability = writable.then(|| quote!(mut));
        Some(quote!(let #mutability #name #annotation = #value;))
    }

    fn let_else(&mut self, ty: &Type) -> Option<TokenStream> {
        let option = self.expression(&ty.option());
        let exit = self.exit();
        let pattern = self.irrefutable(ty, Binding::Value);
        Some(quote!(let Some(#pattern) = #option else { #exit };))
    }

    /// A shared slice, and the type of its items.
    pub(crate) fn shared_slice(&mut self) -> Option<(Ident, Type)> {
        self.pick_variable(|variable| match &variable.kind {
            Kind::SharedSlice(item) => Some((variable.name.clone(), item.clone())),
            _ => None,
        })
    }

    /// Part of a shared slice, which a branch may choose.
    fn let_slice(&mut self, _: &Type) -> Option<TokenStream> {
        let (slice, item) = self.shared_slice()?;
        let mut part = self.subslice(&slice);
        if self.one_in(2) {
            let condition = self.expression(&Type::Bool);
            let other = self.subslice(&slice);
            part = quote!(if #condition { &#part } else { &#other });
        } else {
            part = quote!(&#part);
        }
        let name = self.declare_fresh(Kind::SharedSlice(item), false);
        Some(quote!(let #name = #part;))
    }

    /// A part of `slice` that is not empty.
    pub(crate) fn subslice(&mut self, slice: &Ident) -> TokenStream {
        // Indexing by a range borrows the slice before it evaluates the range.
        let index = self.frozen(|this| this.slice_index(slice));
        self.pick(&[quote!(#slice[#index..]), quote!(#slice[..=#index])])
    }

    fn assignment(&mut self, _: &Type) -> Option<TokenStream> {
        let place = self.pick_writable(|_| true)?;
        let target = self.place(&place);
        let value = self.inferred(&place.ty);
        Some(quote!(#target = #value;))
    }

    fn compound_assignment(&mut self, _: &Type) -> Option<TokenStream> {
        let place =
            self.pick_writable(|ty| ty.is_number() || matches!(ty, Type::Bool | Type::Point))?;
        let target = self.place(&place);
        let (operator, value) = match &place.ty {
            // A user's operator is a method call, which borrows the target first.
            Type::Point => (
                quote!(+=),
                self.frozen(|this| this.expression(&Type::Point)),
            ),
            Type::Bool => (self.pick_word("&= |= ^="), self.expression(&Type::Bool)),
            Type::Float(_) => (self.pick_word("+= -= *= /="), self.inferred(&place.ty)),
            _ if self.one_in(6) => (self.pick_word("<<= >>="), self.expression(&U8)),
            _ => (
                self.pick_word("+= += -= *= ^= |="),
                self.inferred(&place.ty),
            ),
        };
        Some(quote!(#target #operator #value;))
    }

    fn swap(&mut self, _: &Type) -> Option<TokenStream> {
        let first = self.pick_writable(|_| true)?;
        self.scoped(|this| {
            this.hide(&first.variable.name);
            let second = this.pick_writable(|ty| *ty == first.ty)?;
            let first = this.place(&first);
            let second = this.place(&second);
            Some(quote!(std::mem::swap(&mut #first, &mut #second);))
        })
    }

    /// An array or part of a slice that may be written: its variable, its code and the type of its
    /// items.
    pub(crate) fn writable_items(&mut self) -> Option<(Ident, TokenStream, Type)> {
        if let Some(place) = self.pick_writable(|ty| matches!(ty, Type::Array(_)))
            && let Type::Array(item) = &place.ty
        {
            return Some((
                place.variable.name.clone(),
                self.place(&place),
                *item.clone(),
            ));
        }
        let (slice, item) = self.pick_variable(|variable| match &variable.kind {
            Kind::MutableSlice(item) if variable.writable => {
                Some((variable.name.clone(), item.clone()))
            }
            _ => None,
        })?;
        // The only such slice is `scratch`, which is longer than an array.
        // Rust borrows it before it evaluates the range.
        let index = self.scoped(|this| {
            this.hide(&slice);
            this.below(ARRAY_LEN + 1)
        });
        let items = self.pick(&[
            quote!(#slice),
            quote!(#slice[#index..]),
            quote!(#slice[..=#index]),
        ]);
        Some((slice, items, item))
    }

    fn slice_mutation(&mut self, _: &Type) -> Option<TokenStream> {
        let (variable, items, item) = self.writable_items()?;
        self.scoped(|this| {
            this.hide(&variable);
            Some(match this.rng.u32(0..5) {
                0 => quote!(#items.reverse();),
                1 if item.is_integer() => quote!(#items.sort_unstable();),
                1 | 2 => {
                    let method = this.pick_word("rotate_left rotate_right");
                    quote!(#items.#method(1);)
                }
                3 => {
                    let value = this.inferred(&item);
                    quote!(#items.fill(#value);)
                }
                _ => {
                    let index = this.below(ARRAY_LEN + 1);
                    let name = this.declare_fresh(Kind::Reference(item), true);
                    let body = this.body();
                    quote!(if let Some(#name) = #items.get_mut(#index) { #body })
                }
            })
        })
    }

    /// Statements that use a `&mut`, which a branch may choose.
    fn borrow(&mut self, _: &Type) -> Option<TokenStream> {
        let first = self.pick_writable(|_| true)?;
        self.scoped(|this| {
            let condition = this.expression(&Type::Bool);
            let target = this.place(&first);
            this.hide(&first.variable.name);
            let mut reference = quote!(&mut #target);
            if let Some(second) = this.pick_writable(|ty| *ty == first.ty) {
                let other = this.place(&second);
                this.hide(&second.variable.name);
                reference = quote!(if #condition { #reference } else { &mut #other });
            }
            let name = this.declare_fresh(Kind::Reference(first.ty), true);
            let body = this.body();
            Some(quote!({ let #name = #reference; #body }))
        })
    }

    fn match_by_reference(&mut self, _: &Type) -> Option<TokenStream> {
        let place = self.pick_place(|place| {
            matches!(place.ty, Type::Option(_) | Type::Result(_) | Type::Shape)
        })?;
        let binding = if place.variable.writable && !self.one_in(4) {
            Binding::Mutable
        } else {
            Binding::Shared
        };
        let mutability = (binding == Binding::Mutable).then(|| quote!(mut));
        self.scoped(|this| {
            let target = this.place(&place);
            this.hide(&place.variable.name);
            let pattern = this.refutable(&place.ty, binding);
            let body = this.body();
            Some(quote!(if let #pattern = &#mutability #target { #body }))
        })
    }

    fn if_statement(&mut self, _: &Type) -> Option<TokenStream> {
        let (condition, then) = self.scoped(|this| (this.if_condition(), this.body()));
        if self.one_in(2) {
            return Some(quote!(if #condition { #then }));
        }
        let otherwise = self.body();
        Some(quote!(if #condition { #then } else { #otherwise }))
    }

    fn match_statement(&mut self, _: &Type) -> Option<TokenStream> {
        Some(self.match_with(|this| {
            let statement = this.statement();
            quote!({ #statement })
        }))
    }
}
