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
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(::gpu_hl::lang::Data)));
    match &input.data {
        Data::Struct(data) if generics.lifetimes().next().is_some() => {
            borrowing::derive(input, &generics, &data.fields)
        }
        Data::Struct(data) => Ok(structs::derive(input, &generics, &data.fields)),
        Data::Enum(data) => enums::derive(input, &generics, data),
        Data::Union(_) => Err(Error::new_spanned(&input.ident, "kernels hold no unions; use an enum or `bit_cast`")),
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
