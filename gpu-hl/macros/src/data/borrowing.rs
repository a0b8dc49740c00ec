//! A struct that holds slices. It is no value, so its twin is itself what kernels have of it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, Fields, GenericParam, Generics, Result, Type};

use crate::names::twin_type;
use crate::types::Types;

pub(super) fn derive(
    input: &DeriveInput,
    generics: &Generics,
    fields: &Fields,
) -> Result<TokenStream> {
    let name = &input.ident;
    let twin = twin_type(name);
    // A handle borrows nothing.
    let mut twin_generics = generics.clone();
    twin_generics.params = generics
        .params
        .iter()
        .filter(|param| !matches!(param, GenericParam::Lifetime(_)))
        .cloned()
        .collect();
    let types = Types::new(&mut twin_generics)?;
    let mut twin_fields = Vec::new();
    // The fields that are handles, and those that are plain Rust.
    let mut members = Vec::new();
    let mut host_members = Vec::new();
    for (member, field) in fields.members().zip(fields) {
        let syn::Field {
            vis,
            ident,
            colon_token,
            ty,
            ..
        } = field;
        if super::is_on_host(field) {
            twin_fields.push(quote!(#vis #ident #colon_token #ty));
            host_members.push(member);
            continue;
        }
        members.push(member);
        let mut handle = match ty {
            Type::Reference(reference) if matches!(*reference.elem, Type::Slice(_)) => {
                types.handle(&reference.elem)?
            }
            Type::Reference(_) => {
                return Err(Error::new_spanned(
                    ty,
                    "a struct borrows only slices; hold the value",
                ));
            }
            _ => types.handle(ty)?,
        };
        crate::types::make_static(&mut handle, |_| true);
        twin_fields.push(quote!(#vis #ident #colon_token #handle));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let (twin_parameters, twin_arguments, _) = twin_generics.split_for_impl();
    let header = super::twin_header(input, &twin_generics);
    let definition = match fields {
        Fields::Unnamed(_) => quote!((#(#twin_fields),*) #bounds;),
        _ => quote!(#bounds { #(#twin_fields),* }),
    };

    let lifetimes = generics.lifetimes();
    let private = quote!(::gpu_hl::__private);
    let fallback = super::method_fallback(input, &twin_generics);
    Ok(quote! {
        #[derive(Clone, Copy)]
        #header #definition

        #fallback

        // Kernels read only the twin's fields, so Rust would warn that these are never read.
        const _: () = {
            #[allow(dead_code)]
            fn read_fields #parameters(plain: &#name #arguments) #bounds {
                #(let _ = &plain.#members;)*
                #(let _ = &plain.#host_members;)*
            }
        };

        #[allow(dead_code, unreachable_pub, clippy::should_implement_trait)]
        impl #twin_parameters #twin #twin_arguments #bounds {
            pub fn clone<#(#lifetimes),*>(&self) -> Self
            where
                #name #arguments: #private::ClonedByCopy,
            {
                *self
            }
        }

        impl #parameters #private::HasHandle for #name #arguments #bounds {
            type Handle = #twin #twin_arguments;
        }

        impl #parameters #private::HasTwin for #name #arguments #bounds {
            type Twin = #twin #twin_arguments;

            fn read(twin: Self::Twin) -> Self::Handle {
                #private::Field::now(twin)
            }

            fn borrow(twin: &Self::Twin) -> &Self::Handle {
                twin
            }

            fn borrow_mut(twin: &mut Self::Twin) -> &mut Self::Handle {
                twin
            }
        }

        impl #twin_parameters #private::Field for #twin #twin_arguments #bounds {
            fn blank() -> Self {
                Self {
                    #(#members: #private::Field::blank(),)*
                    #(#host_members: ::core::default::Default::default(),)*
                }
            }

            fn now(self) -> Self {
                Self {
                    #(#members: #private::Field::now(self.#members),)*
                    #(#host_members: self.#host_members,)*
                }
            }

            fn declare(self, name: &str) -> Self {
                Self {
                    #(#members: #private::Field::declare(self.#members, name),)*
                    #(#host_members: self.#host_members,)*
                }
            }

            fn to_place(self) -> #private::Node {
                #private::record(&[#(#private::Field::to_place(self.#members)),*])
            }
        }

        impl #twin_parameters #private::Lendable for #twin #twin_arguments #bounds {
            fn duplicate(&self) -> Self {
                *self
            }

            fn place(&self) -> #private::Node {
                #private::Field::to_place(*self)
            }
        }

        impl #twin_parameters #private::Operand for #twin #twin_arguments #bounds {
            type Read = Self;

            fn read(self) -> Self {
                #private::Field::now(self)
            }
        }

        impl #twin_parameters #private::Bound for #twin #twin_arguments #bounds {
            fn name(&self, _: &str) {}

            fn mutable(self, name: &str) -> Self {
                #private::Field::declare(self, name)
            }
        }
    })
}
