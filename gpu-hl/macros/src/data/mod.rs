//! `#[derive(Data)]`: a twin of the type whose fields are a kernel's values.

mod borrowing;
mod enums;
mod equality;
mod structs;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Generics, Result, parse_quote};

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let mut generics = input.generics.clone();
    generics
        .type_params_mut()
        .for_each(|param| param.bounds.push(parse_quote!(::gpu_hl::lang::Data)));
    refuse_host_fields(input)?;
    let value = match &input.data {
        Data::Struct(data) if generics.lifetimes().next().is_some() => {
            return borrowing::derive(input, &generics, &data.fields);
        }
        Data::Struct(data) => structs::derive(input, &generics, &data.fields),
        Data::Enum(data) => enums::derive(input, &generics, data)?,
        Data::Union(_) => {
            return Err(Error::new_spanned(
                &input.ident,
                "kernels hold no unions; use an enum or `bit_cast`",
            ));
        }
    };
    let name = &input.ident;
    // The length of an array cannot depend on a generic parameter.
    let packable = generics.params.is_empty().then(|| {
        quote! {
            impl ::gpu_hl::lang::Packable for #name {
                type Words = [u32; ::gpu_hl::__private::packed_words::<#name>()];
            }
        }
    });
    let fallback = method_fallback(input, &generics);
    Ok(quote!(#value #packable #fallback))
}

/// Whether it is marked `#[host]`, and so is plain Rust that is fixed while the kernel is built.
fn is_on_host(field: &syn::Field) -> bool {
    field
        .attrs
        .iter()
        .any(|attribute| attribute.path().is_ident("host"))
}

/// Only the library's structs of slices may have such fields. A user's method could change one, and
/// would do so once while the kernel is built.
fn refuse_host_fields(input: &DeriveInput) -> Result<()> {
    let fields: Vec<_> = match &input.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => data
            .variants
            .iter()
            .flat_map(|variant| &variant.fields)
            .collect(),
        Data::Union(_) => Vec::new(),
    };
    match fields.into_iter().find(|field| is_on_host(field)) {
        Some(field) if !crate::is_in_library() => Err(Error::new_spanned(
            field,
            "`#[host]` goes on a function's parameter, and not on a field",
        )),
        _ => Ok(()),
    }
}

/// Ends the search for a method that the twin lacks at a type that explains why.
fn method_fallback(input: &DeriveInput, generics: &Generics) -> TokenStream {
    let twin = crate::names::twin_type(&input.ident);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        impl #parameters ::core::ops::Deref for #twin #arguments #bounds {
            type Target = ::gpu_hl::__private::NoSuchMethod;

            fn deref(&self) -> &Self::Target {
                &::gpu_hl::__private::NoSuchMethod
            }
        }
    }
}

/// The start of a twin's definition, up to its fields.
fn twin_header(input: &DeriveInput, generics: &Generics) -> TokenStream {
    let visibility = &input.vis;
    let twin = crate::names::twin_type(&input.ident);
    quote! {
        #[doc(hidden)]
        #[allow(dead_code, missing_debug_implementations, non_camel_case_types, non_snake_case, unreachable_pub)]
        #visibility struct #twin #generics
    }
}
