//! A struct of values. Its twin has the same fields.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Fields, Generics, Member};

use crate::body::swizzle;
use crate::names::twin_type;

pub(super) fn derive(input: &DeriveInput, generics: &Generics, fields: &Fields) -> TokenStream {
    let name = &input.ident;
    let twin = twin_type(name);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let members: Vec<_> = fields.members().collect();
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let twin_fields = fields.iter().map(
        |syn::Field {
             vis,
             ident,
             colon_token,
             ty,
             ..
         }| quote!(#vis #ident #colon_token ::gpu_hl::lang::Val<#ty>),
    );
    let equality = super::equality::derived(input, generics);
    let comparing = super::equality::functions(input);
    let header = super::twin_header(input, generics);
    let definition = match fields {
        Fields::Unnamed(_) => quote!((#(#twin_fields),*) #bounds;),
        _ => quote!(#bounds { #(#twin_fields),* }),
    };
    let count = types.len();
    let positions = 0..count;
    // A kernel takes a field such as `xy` for a swizzle.
    let swizzles = members.iter().zip(&types).filter_map(|(member, ty)| {
        let Member::Named(field) = member else {
            return None;
        };
        let pick = swizzle(field)?;
        Some(quote! {
            impl #parameters ::gpu_hl::__private::Swizzle<#pick> for #twin #arguments #bounds {
                type Output = ::gpu_hl::lang::Val<#ty>;

                fn swizzle(&self, _: #pick) -> Self::Output {
                    self.#field
                }
            }
        })
    });
    quote! {
        #[derive(Clone, Copy)]
        #header #definition

        #(#swizzles)*

        #equality

        impl #parameters ::gpu_hl::__private::Composite for #name #arguments #bounds {}

        impl #parameters ::gpu_hl::lang::Data for #name #arguments #bounds {
            type Parts = #twin #arguments;
            const IS_DERIVED: bool = true;
            const SHAPE: ::gpu_hl::__private::TypeShape =
                ::gpu_hl::__private::TypeShape::Struct(&[#(<#types as ::gpu_hl::lang::Data>::SHAPE),*]);

            fn split(node: ::gpu_hl::__private::Node) -> Self::Parts {
                let fields = ::gpu_hl::__private::fields::<#count>(node);
                #twin { #(#members: ::gpu_hl::lang::Val::from_node(fields[#positions])),* }
            }

            fn join(parts: Self::Parts) -> ::gpu_hl::__private::Node {
                ::gpu_hl::__private::record(&[#(parts.#members.node()),*])
            }

            #comparing

            fn scalars(&self, each: &mut dyn FnMut(::gpu_hl::ir::Constant)) {
                #(::gpu_hl::lang::Data::scalars(&{ self.#members }, each);)*
            }
        }
    }
}
