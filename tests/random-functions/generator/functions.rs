//! Whole programs: functions and methods, and calls of them.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::patterns::Binding;
use crate::scope::{Generator, Kind, Scope};
use crate::types::{I16, I64, Type, U8, U32, U64};

/// How many productions each statement of a function's own block may use.
const FUEL_PER_STATEMENT: u32 = 5;

/// A function or a method. Its parameters are `first`, `second` and the log.
#[derive(Clone)]
pub(crate) struct Function {
    name: Ident,
    is_method: bool,
    /// How it takes `first`.
    passing: Binding,
    first: Type,
    second: Type,
    pub result: Type,
}

impl Generator {
    /// The function `entry`, after a function or a method that it calls.
    pub(crate) fn program(mut self) -> TokenStream {
        let callee = self.one_in(2).then(|| self.write_callee());
        self.scope = Scope::default();
        self.scope.result = Some(U64);
        self.declare(&format_ident!("log"), Kind::Log, true);
        self.declare(&format_ident!("data"), Kind::SharedSlice(U32), false);
        self.declare(&format_ident!("scratch"), Kind::MutableSlice(I16), true);
        self.declare(&format_ident!("a"), Kind::Value(U32), true);
        self.declare(&format_ident!("b"), Kind::Value(I64), true);
        self.declare(&format_ident!("c"), Kind::Value(U8), false);

        let variables = self.first_variables();
        let body = self.function_body(3, &U64);
        quote! {
            #callee

            #[device]
            pub(super) fn entry(
                mut a: u32, mut b: i64, c: u8, data: &[u32], scratch: &mut [i16], log: &mut Log,
            ) -> u64 {
                #variables
                #body
            }
        }
    }

    /// Variables that give the statements after them something to work on.
    fn first_variables(&mut self) -> TokenStream {
        let mut code = TokenStream::new();
        // Two of one type can be swapped, or a reference can be chosen between them.
        let ty = self
            .callee
            .as_ref()
            .map(|callee| callee.first.clone())
            .unwrap_or_else(|| self.any_type());
        for _ in 0..self.rng.u32(1..=2) {
            self.fuel = 1;
            let value = self.expression(&ty);
            let name = self.declare_fresh(Kind::Value(ty.clone()), true);
            code.extend(quote!(let mut #name = #value;));
        }
        self.fuel = 2;
        code.extend(self.record_call(&ty));
        if self.one_in(5) {
            self.fuel = 3;
            code.extend(self.let_iterator(&ty));
        }
        code
    }

    fn write_callee(&mut self) -> TokenStream {
        let is_method = !self.one_in(3);
        let function = Function {
            // All programs add their methods to the same types.
            name: format_ident!("callee_{}", self.seed),
            is_method,
            passing: self.pick(&[
                Binding::Value,
                Binding::Shared,
                Binding::Mutable,
                Binding::Mutable,
            ]),
            first: if is_method {
                self.pick(&[Type::Point, Type::Shape])
            } else {
                self.any_type()
            },
            second: self.number_type(),
            result: if self.one_in(2) {
                self.enum_type()
            } else {
                self.any_type()
            },
        };
        let Function {
            name,
            passing,
            first,
            second,
            result,
            ..
        } = &function;

        let first_name = if is_method {
            format_ident!("self")
        } else {
            format_ident!("a")
        };
        let kind = if *passing == Binding::Value {
            Kind::Value
        } else {
            Kind::Reference
        };
        self.declare(&format_ident!("log"), Kind::Log, true);
        self.declare(&format_ident!("b"), Kind::Value(second.clone()), false);
        self.declare(
            &first_name,
            kind(first.clone()),
            *passing != Binding::Shared,
        );
        self.scope.result = Some(result.clone());
        let body = self.function_body(1, result);

        let parameter = match (is_method, passing) {
            (true, Binding::Value) => quote!(mut self),
            (true, Binding::Shared) => quote!(&self),
            (true, Binding::Mutable) => quote!(&mut self),
            (false, Binding::Value) => quote!(mut a: #first),
            (false, Binding::Shared) => quote!(a: &#first),
            (false, Binding::Mutable) => quote!(a: &mut #first),
        };
        let item = quote!(fn #name(#parameter, b: #second, log: &mut Log) -> #result { #body });
        let item = if is_method {
            quote!(impl #first { #item })
        } else {
            item
        };
        self.callee = Some(function);
        quote!(#[device] #item)
    }

    /// `count` statements, then a record of every variable, and then the result.
    fn function_body(&mut self, count: u32, result: &Type) -> TokenStream {
        let mut code = TokenStream::new();
        for _ in 0..count {
            self.fuel = FUEL_PER_STATEMENT;
            code.extend(self.statement());
        }
        for variable in self.scope.variables.clone() {
            code.extend(self.record_variable(&variable));
        }
        self.fuel = FUEL_PER_STATEMENT / 2;
        code.extend(self.inferred(result));
        code
    }

    pub(crate) fn call(&mut self, ty: &Type) -> Option<TokenStream> {
        let function = self.callee.clone().filter(|callee| callee.result == *ty)?;
        let Function {
            name,
            is_method,
            passing,
            first,
            second,
            ..
        } = function;
        if !self.can_log() {
            return None;
        }
        self.scoped(|this| {
            let mut argument = if passing == Binding::Mutable {
                let place = this.pick_writable(|ty| *ty == first)?;
                let target = this.place(&place);
                // Only a method's receiver may be read again by the later arguments (a two-phase
                // borrow).
                if !is_method {
                    this.hide(&place.variable.name);
                }
                target
            } else {
                this.expression(&first)
            };
            let second = match passing {
                Binding::Value => this.inferred(&second),
                Binding::Shared | Binding::Mutable => this.frozen(|this| this.inferred(&second)),
            };
            if is_method {
                return Some(quote!(#argument.#name(#second, log)));
            }
            argument = match passing {
                Binding::Value => argument,
                Binding::Shared => quote!(&#argument),
                Binding::Mutable => quote!(&mut #argument),
            };
            Some(quote!(#name(#argument, #second, log)))
        })
    }
}
