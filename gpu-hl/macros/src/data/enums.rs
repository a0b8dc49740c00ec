//! An enum. Its twin has a tag, which is the variant's position, and then the fields of every
//! variant.
//!
//! The fields of the other variants are zeros, so two values are equal if all their scalars are.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, DeriveInput, Error, Generics, Result};

use crate::names::{twin_field, twin_type, variant_setter, variant_test};

pub(super) fn derive(
    input: &DeriveInput,
    generics: &Generics,
    data: &DataEnum,
) -> Result<TokenStream> {
    let name = &input.ident;
    if data.variants.is_empty() {
        return Err(Error::new_spanned(
            name,
            "an enum that kernels hold needs at least one variant",
        ));
    }
    let twin = twin_type(name);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let variant_count = variants.len() as u32;
    let tags: Vec<_> = (0..variant_count).collect();
    let tests = variants.iter().map(|variant| variant_test(variant));
    let setters = variants.iter().map(|variant| variant_setter(variant));

    let mut fields = Vec::new();
    let mut types = Vec::new();
    let mut scalars = Vec::new();
    for variant in &data.variants {
        let label = &variant.ident;
        for (member, syn::Field { ty, .. }) in variant.fields.members().zip(&variant.fields) {
            fields.push(twin_field(Some(label), &member));
            types.push(ty);
            scalars.push(quote! {
                let field = match self {
                    Self::#label { #member: field, .. } => ::core::option::Option::Some(field),
                    _ => ::core::option::Option::None,
                };
                ::gpu_hl::__private::scalars_or_zeros(field, each);
            });
        }
    }
    let count = fields.len() + 1;
    let positions = 1..count;
    let cast = fields.is_empty().then(|| {
        quote! {
            impl #parameters ::gpu_hl::__private::Castable for #name #arguments #bounds {
                fn cast_to<U: ::gpu_hl::lang::Real>(value: ::gpu_hl::lang::Val<Self>) -> ::gpu_hl::lang::Val<U> {
                    ::gpu_hl::__private::discriminant(value.__tag, &[#(Self::#variants as i64),*])
                }
            }
        }
    });
    let equality = super::equality::derived(input, generics);
    let comparing = super::equality::functions(input);
    let header = super::twin_header(input, generics);
    Ok(quote! {
        #[derive(Clone, Copy)]
        #header #bounds {
            __tag: ::gpu_hl::lang::Val<u32>,
            #(pub #fields: ::gpu_hl::lang::Val<#types>,)*
        }

        #[doc(hidden)]
        #[allow(dead_code, non_snake_case, unreachable_pub)]
        impl #parameters #twin #arguments #bounds {
            #(
                pub fn #tests(&self) -> ::gpu_hl::lang::Val<bool> {
                    ::gpu_hl::__private::eq(self.__tag, #tags.into())
                }

                pub fn #setters(&mut self) {
                    self.__tag = #tags.into();
                }
            )*
        }

        #cast

        #equality

        impl #parameters ::gpu_hl::__private::Composite for #name #arguments #bounds {}

        #[allow(unreachable_patterns)]
        impl #parameters ::gpu_hl::lang::Data for #name #arguments #bounds {
            type Parts = #twin #arguments;
            const IS_DERIVED: bool = true;
            const SHAPE: ::gpu_hl::__private::TypeShape = ::gpu_hl::__private::TypeShape::Struct(&[
                ::gpu_hl::__private::TypeShape::Tag(#variant_count),
                #(<#types as ::gpu_hl::lang::Data>::SHAPE),*
            ]);

            fn split(node: ::gpu_hl::__private::Node) -> <Self as ::gpu_hl::lang::Data>::Parts {
                let fields = ::gpu_hl::__private::fields::<#count>(node);
                #twin {
                    __tag: ::gpu_hl::lang::Val::from_node(fields[0]),
                    #(#fields: ::gpu_hl::lang::Val::from_node(fields[#positions])),*
                }
            }

            fn join(parts: <Self as ::gpu_hl::lang::Data>::Parts) -> ::gpu_hl::__private::Node {
                ::gpu_hl::__private::record(&[parts.__tag.node(), #(parts.#fields.node()),*])
            }

            #comparing

            fn scalars(&self, each: &mut dyn FnMut(::gpu_hl::ir::Constant)) {
                each(::gpu_hl::ir::Constant::from(match self { #(Self::#variants { .. } => #tags),* }));
                #(#scalars)*
            }
        }
    })
}
