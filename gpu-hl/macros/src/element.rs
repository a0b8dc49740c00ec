//! `#[derive(Element)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Meta, Result};

pub(crate) fn derive(input: DeriveInput) -> Result<TokenStream> {
    let name = &input.ident;
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(
            name,
            "only a struct can be an element, since a device may leave any bits in it; \
             for an enum, derive `Data` and keep a `Packed` of it in buffers",
        ));
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &input.generics,
            "an element cannot be generic: its padding could not be checked",
        ));
    }
    if data.fields.is_empty() {
        return Err(Error::new_spanned(
            name,
            "an element needs at least one field",
        ));
    }
    if !input.attrs.iter().any(fixes_layout) {
        return Err(Error::new_spanned(
            name,
            "an element needs `#[repr(C)]`, so that devices know where its fields are",
        ));
    }
    let types: Vec<_> = data.fields.iter().map(|field| &field.ty).collect();
    let layouts = types
        .iter()
        .map(|ty| quote_spanned!(ty.span()=> <#ty as ::gpu_hl::Element>::LAYOUT));
    let padded = format!("`{name}` has padding; reorder its fields, or add one that fills the gap");
    let data = crate::data::derive(&input)?;
    Ok(quote! {
        #data

        const _: () = {
            ::core::assert!(::core::mem::size_of::<#name>() == 0 #(+ ::core::mem::size_of::<#types>())*, #padded);

            // SAFETY: every field is an element, so any bits are valid, and there is no padding.
            unsafe impl ::gpu_hl::__private::Zeroable for #name {}
            // SAFETY: as above, and the order of the fields is fixed.
            unsafe impl ::gpu_hl::__private::Pod for #name {}

            impl ::gpu_hl::Element for #name {
                const LAYOUT: ::gpu_hl::ir::Layout = ::gpu_hl::__private::struct_layout(&[#(#layouts),*]);
            }
        };
    })
}

fn fixes_layout(attribute: &Attribute) -> bool {
    let Meta::List(list) = &attribute.meta else {
        return false;
    };
    let fixes =
        |token: proc_macro2::TokenTree| ["C", "transparent"].contains(&token.to_string().as_str());
    list.path.is_ident("repr") && list.tokens.clone().into_iter().any(fixes)
}
