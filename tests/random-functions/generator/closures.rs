//! Closures, and calls of them.

use proc_macro2::TokenStream;
use quote::quote;

use crate::patterns::Binding;
use crate::scope::{Generator, Kind};
use crate::types::Type;

impl Generator {
    /// Has `write` write code whose closures take copies of what they use, and so borrow nothing
    /// that can change.
    pub(crate) fn detached<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.frozen(|this| {
            // The other kinds are not `Copy`.
            let is_copied = |kind: &Kind| {
                matches!(
                    kind,
                    Kind::Value(_) | Kind::SharedSlice(_) | Kind::Closure { .. }
                )
            };
            this.scope
                .variables
                .retain(|variable| is_copied(&variable.kind));
            this.scope.closures_move = true;
            write(this)
        })
    }

    /// A closure for a context that gives its parameters their types. It may change what can be
    /// changed here.
    pub(crate) fn closure(&mut self, parameters: &[&Type], result: &Type) -> TokenStream {
        self.scoped(|this| {
            let patterns: Vec<_> = parameters
                .iter()
                .map(|ty| this.irrefutable(ty, Binding::Value))
                .collect();
            this.finish_closure(&quote!(#(#patterns),*), result)
        })
    }

    /// A closure that changes nothing but the log. That shows how often it runs, and on what.
    pub(crate) fn closure_that_logs(&mut self, parameters: &[&Type], result: &Type) -> TokenStream {
        self.scoped(|this| {
            for variable in &mut this.scope.variables {
                variable.writable &= matches!(variable.kind, Kind::Log);
            }
            this.closure(parameters, result)
        })
    }

    /// A closure whose one parameter is a `&`.
    pub(crate) fn closure_of_reference(&mut self, referent: &Type, result: &Type) -> TokenStream {
        self.scoped(|this| {
            let parameter = if this.one_in(2) {
                let name = this.declare_fresh(Kind::Value(referent.clone()), false);
                quote!(&#name)
            } else {
                let name = this.declare_fresh(Kind::Reference(referent.clone()), false);
                quote!(#name)
            };
            this.finish_closure(&parameter, result)
        })
    }

    pub(crate) fn predicate(&mut self, item: &Type) -> TokenStream {
        self.closure_of_reference(item, &Type::Bool)
    }

    fn finish_closure(&mut self, parameters: &TokenStream, result: &Type) -> TokenStream {
        let capture = std::mem::take(&mut self.scope.closures_move).then(|| quote!(move));
        self.scope.targets.clear();
        self.scope.result = Some(result.clone());
        let body = self.expression(result);
        // A `?` converts its error, so Rust cannot infer the type of a `Result` from one.
        if matches!(result, Type::Result(_)) || self.one_in(6) {
            return quote!(#capture |#parameters| -> #result { #body });
        }
        quote!(#capture |#parameters| #body)
    }

    /// A closure in a variable. It keeps the values that it captured, whatever happens to their
    /// variables later.
    pub(crate) fn let_closure(&mut self, result: &Type) -> Option<TokenStream> {
        let parameter = self.simple_type();
        let closure = self.detached(|this| {
            let name = this.declare_fresh(Kind::Value(parameter.clone()), false);
            this.finish_closure(&quote!(#name: #parameter), result)
        });
        let name = self.declare_fresh(
            Kind::Closure {
                parameter,
                result: result.clone(),
            },
            false,
        );
        Some(quote!(let #name = #closure;))
    }

    pub(crate) fn closure_call(&mut self, ty: &Type) -> Option<TokenStream> {
        let (closure, parameter) = self.pick_variable(|variable| match &variable.kind {
            Kind::Closure { parameter, result } if result == ty => {
                Some((variable.name.clone(), parameter.clone()))
            }
            _ => None,
        })?;
        let argument = self.inferred(&parameter);
        Some(quote!(#closure(#argument)))
    }

    /// A closure that changes the variables around it, called once for certain and once in a
    /// branch.
    pub(crate) fn mutating_closure(&mut self, ty: &Type) -> Option<TokenStream> {
        let first = self.expression(ty);
        let second = self.expression(ty);
        let condition = self.expression(&Type::Bool);
        self.scoped(|this| {
            let parameter = this.declare_fresh(Kind::Value(ty.clone()), false);
            this.scope.targets.clear();
            this.scope.result = None;
            this.scope.closures_move = false;
            let body = this.body();
            // The arguments come first, because the closure may borrow what they read.
            Some(quote!({
                let (first, second, condition) = (#first, #second, #condition);
                let mut change = |#parameter: #ty| { #body };
                change(first);
                if condition { change(second); }
            }))
        })
    }
}
