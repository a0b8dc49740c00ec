//! Loops, all of which end, and early exits.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::patterns::Binding;
use crate::scope::{Generator, Kind};
use crate::types::{Type, U8, USIZE};

impl Generator {
    pub(crate) fn for_loop(&mut self, _: &Type) -> Option<TokenStream> {
        let iterator = self.detached_iterator();
        Some(self.for_over(&iterator.code, &iterator.item, Binding::Value))
    }

    pub(crate) fn for_each_item(&mut self, _: &Type) -> Option<TokenStream> {
        let (slice, item) = self.shared_slice()?;
        let items = self.pick(&[
            quote!(#slice),
            quote!(#slice.iter().rev()),
            quote!(#slice[1..].iter().take(3)),
        ]);
        Some(self.for_over(&items, &item, Binding::Shared))
    }

    pub(crate) fn for_each_item_mut(&mut self, _: &Type) -> Option<TokenStream> {
        let (variable, items, item) = self.writable_items()?;
        let adapter = self.pick(&[
            quote!(),
            quote!(.rev()),
            quote!(.skip(1)),
            quote!(.step_by(2)),
        ]);
        self.scoped(|this| {
            this.hide(&variable);
            Some(this.for_over(&quote!(#items.iter_mut() #adapter), &item, Binding::Mutable))
        })
    }

    /// A loop whose counter indexes a slice. The compiler treats the bounds checks of these
    /// specially.
    pub(crate) fn indexed_loop(&mut self, _: &Type) -> Option<TokenStream> {
        let (slice, item) = self.shared_slice()?;
        let start = self.below(3);
        let end = self.below(9);
        self.scoped(|this| {
            let counter = this.declare_fresh(Kind::Value(USIZE), false);
            let (range, guard, index) = this.pick(&[
                (quote!(#start..#slice.len()), quote!(), quote!(#counter)),
                (
                    quote!((1..#slice.len()).rev()),
                    quote!(),
                    quote!(#counter - 1),
                ),
                (
                    quote!(#start..#slice.len() / 2),
                    quote!(),
                    quote!(2 * #counter + 1),
                ),
                // Without the parentheses, an end that starts with a block would be taken for the
                // body.
                (
                    quote!(#start..(#end)),
                    quote!(if #counter >= #slice.len() { break; }),
                    quote!(#counter),
                ),
            ]);
            let name = this.declare_fresh(Kind::Value(item), false);
            let label = this.declare_target(true, None);
            let body = this.body();
            Some(
                quote!(#label: for #counter in #range { #guard let #name = #slice[#index]; #body }),
            )
        })
    }

    fn for_over(&mut self, iterator: &TokenStream, item: &Type, binding: Binding) -> TokenStream {
        self.scoped(|this| {
            let pattern = this.irrefutable(item, binding);
            let label = this.declare_target(true, None);
            let body = this.body();
            quote!(#label: for #pattern in #iterator { #body })
        })
    }

    pub(crate) fn while_loop(&mut self, _: &Type) -> Option<TokenStream> {
        self.scoped(|this| {
            let turns = this.declare_fresh(Kind::Value(U8), false);
            let most = Literal::u8_unsuffixed(this.rng.u8(1..5));
            // Rust refuses a `break` without a label in the condition.
            let condition = this.scoped(|this| {
                this.scope.targets.clear();
                this.expression(&Type::Bool)
            });
            let label = this.declare_target(true, None);
            let body = this.body();
            Some(quote! {
                let mut #turns = 0u8;
                #label: while #turns < #most && #condition { #turns += 1; #body }
            })
        })
    }

    /// A loop that drains an iterator, which its body may advance too.
    pub(crate) fn while_let(&mut self, _: &Type) -> Option<TokenStream> {
        let (iterator, item) = self.pick_variable(|variable| match &variable.kind {
            Kind::Iterator(item) if variable.writable => {
                Some((variable.name.clone(), item.clone()))
            }
            _ => None,
        })?;
        self.scoped(|this| {
            let pattern = this.irrefutable(&item, Binding::Value);
            let label = this.declare_target(true, None);
            let body = this.body();
            Some(quote!(#label: while let Some(#pattern) = #iterator.next() { #body }))
        })
    }

    pub(crate) fn conditional_exit(&mut self, _: &Type) -> Option<TokenStream> {
        self.scoped(|this| {
            let condition = this.if_condition();
            let exit = this.exit();
            Some(quote!(if #condition { #exit; }))
        })
    }

    /// A `return`, a `break` or a `continue`.
    pub(crate) fn exit(&mut self) -> TokenStream {
        let targets = self.scope.targets.len();
        let Some(position) = self.rng.choice(0..targets).filter(|_| !self.one_in(5)) else {
            let value = self.scope.result.clone().map(|ty| self.expression(&ty));
            return quote!(return #value);
        };
        let target = self.scope.targets[position].clone();
        let is_innermost_loop = target.is_loop && position + 1 == targets;
        let label = (!is_innermost_loop || self.one_in(4)).then_some(&target.label);
        if target.is_loop && self.one_in(2) {
            return quote!(continue #label);
        }
        let value = target.value.as_ref().map(|ty| self.expression(ty));
        quote!(break #label #value)
    }
}
