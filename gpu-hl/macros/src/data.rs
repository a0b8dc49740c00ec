//! `#[derive(Data)]`: a twin of the struct whose fields are a kernel's values.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Fields, Member, Result, parse_quote};

use crate::body::swizzle;

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let (name, visibility) = (&input.ident, &input.vis);
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(name, "kernels hold structs, but no enums or unions; use an integer"));
    };
    let mut generics = input.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(::gpu_hl::lang::Data)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let twin = format_ident!("{name}Fields");
    let members: Vec<_> = data.fields.members().collect();
    let types: Vec<_> = data.fields.iter().map(|field| &field.ty).collect();
    let fields = data.fields.iter().map(
        |syn::Field { vis, ident, colon_token, ty, .. }| quote!(#vis #ident #colon_token ::gpu_hl::lang::Val<#ty>),
    );
    let definition = match data.fields {
        Fields::Named(_) => quote!(#bounds { #(#fields),* }),
        _ => quote!((#(#fields),*) #bounds;),
    };
    let (count, positions) = (types.len(), 0..types.len());
    // A kernel takes a field such as `xy` for a swizzle.
    let swizzles = members.iter().zip(&types).filter_map(|(member, ty)| {
        let Member::Named(field) = member else { return None };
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
    Ok(quote! {
        const _: () = {
            #[derive(Clone, Copy)]
            #[allow(missing_docs, missing_debug_implementations)]
            #visibility struct #twin #parameters #definition

            #(#swizzles)*

            impl #parameters ::gpu_hl::__private::Composite for #name #arguments #bounds {}

            impl #parameters ::gpu_hl::lang::Data for #name #arguments #bounds {
                type Parts = #twin #arguments;
                const SHAPE: ::gpu_hl::__private::Shape =
                    ::gpu_hl::__private::Shape::Struct(&[#(<#types as ::gpu_hl::lang::Data>::SHAPE),*]);

                fn split(node: ::gpu_hl::__private::Node) -> Self::Parts {
                    let fields = ::gpu_hl::__private::fields::<#count>(node);
                    #twin { #(#members: ::gpu_hl::lang::Val::from_node(fields[#positions])),* }
                }

                fn join(parts: Self::Parts) -> ::gpu_hl::__private::Node {
                    ::gpu_hl::__private::record(&[#(parts.#members.node()),*])
                }

                fn scalars(&self, each: &mut dyn FnMut(::gpu_hl::ir::Constant)) {
                    #(::gpu_hl::lang::Data::scalars(&{ self.#members }, each);)*
                }
            }
        };
    })
}
