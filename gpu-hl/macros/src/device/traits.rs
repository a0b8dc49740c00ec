//! `#[device] trait`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Ident, ItemTrait, Result, TraitItem, parse_quote};

use super::function::Function;
use super::twin::Twin;
use super::{Marker, plain, taken};
use crate::names::{picker, twin_type};

/// A function that only a `#[device] impl` has. Another could override a default method for plain
/// Rust alone.
pub(super) fn proof() -> Ident {
    format_ident!("__mark_this_impl_with_device")
}

pub(super) fn expand(mut definition: ItemTrait) -> Result<TokenStream> {
    let name = definition.ident.clone();
    let outer: Vec<_> = definition
        .generics
        .type_params()
        .map(|param| param.ident.clone())
        .collect();
    let (_, arguments, _) = definition.generics.split_for_impl();
    let bound = quote!(#name #arguments);

    let mut twins = Vec::new();
    let mut signatures = Vec::new();
    let mut bodies = Vec::new();
    for item in &mut definition.items {
        if let TraitItem::Type(associated) = item {
            associated.bounds.push(parse_quote!(::gpu_hl::lang::Data));
        }
        let TraitItem::Fn(method) = item else {
            continue;
        };
        let marker = Marker::take(&mut method.attrs)?;
        let function: Function = syn::parse2(method.to_token_stream())?;
        let is_plain = plain::has_signature(&function.signature);
        *item = TraitItem::Verbatim(if is_plain {
            plain::function(&function, marker)
        } else {
            quote!()
        });

        let mut twin = Twin::new(&function, Some(&outer))?;
        if twin.has_receiver {
            taken::refuse_for_values(&function.signature.ident)?;
        }
        if twin.has_receiver && function.block.is_some() {
            taken::refuse_as_default(&function.signature.ident)?;
        }
        let handle = |how: &str| {
            if how == "read" {
                quote!(self.get())
            } else {
                quote!(self)
            }
        };
        if let Some((signature, body)) =
            twin.forwarder(&quote!(<Plain as #bound>), &quote!(Plain), handle)?
        {
            signatures.push(signature);
            bodies.push(body);
        }
        // With these bounds on each twin and not on the trait, plain Rust can still have a `dyn` of
        // it.
        let predicates = &mut twin
            .function
            .signature
            .generics
            .make_where_clause()
            .predicates;
        predicates.push(parse_quote!(Self: ::gpu_hl::lang::Data));
        predicates.extend(
            outer
                .iter()
                .map(|param| -> syn::WherePredicate { parse_quote!(#param: ::gpu_hl::lang::Data) }),
        );
        twins.push(twin.definition()?);
        if is_plain && twin.can_be_picked() {
            let picker = picker(&function.signature.ident);
            twins.push(twin.pick(quote!(fn #picker), quote!())?);
        }
    }
    let proof = proof();
    twins.push(
        quote!(#[doc(hidden)] #[allow(dead_code)] fn #proof() where Self: ::core::marker::Sized;),
    );
    definition
        .items
        .extend(twins.into_iter().map(TraitItem::Verbatim));

    let mut generics = definition.generics.clone();
    super::twin::bound_by_data(&mut generics, true);
    generics
        .params
        .push(parse_quote!(Plain: #bound + ::gpu_hl::lang::Data));
    generics
        .type_params_mut()
        .for_each(|param| param.default = None);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let visibility = &definition.vis;
    let twin = twin_type(&name);
    let summary =
        format!("The methods of [`{name}`] for kernels. Import it to call them in another module.");
    Ok(quote! {
        #definition

        #[doc = #summary]
        #[allow(unused, missing_docs, clippy::all, clippy::pedantic)]
        #visibility trait #twin #parameters #bounds { #(#signatures;)* }

        #[allow(unused, clippy::all, clippy::pedantic)]
        impl #parameters #twin #arguments for ::gpu_hl::lang::Val<Plain> #bounds { #(#signatures #bodies)* }
    })
}
