//! The `==` of a derived type. `gpu_hl::lang::expansion::equality` has the rules.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Data, DeriveInput, Fields, GenericParam, Generics, Ident};

use crate::names::{is_in, twin_field, variant_test};

/// Each variant's name and fields. A struct is one variant with no name.
fn variants(input: &DeriveInput) -> Vec<(Option<&Ident>, &Fields)> {
    match &input.data {
        Data::Enum(data) => data
            .variants
            .iter()
            .map(|variant| (Some(&variant.ident), &variant.fields))
            .collect(),
        Data::Struct(data) => vec![(None, &data.fields)],
        Data::Union(_) => Vec::new(),
    }
}

/// The functions `equal` and `sample` of the trait `Data`.
pub(super) fn functions(input: &DeriveInput) -> TokenStream {
    let variants = variants(input);
    let count = variants.len() as u64;
    // An enum's scalars are its tag and then the fields of every variant, so each variant is made
    // before one is chosen.
    let candidates = variants.iter().map(|(variant, fields)| {
        let variant = variant.iter();
        let members = fields.members();
        quote!(Self #(::#variant)* { #(#members: ::gpu_hl::lang::Data::sample(bits)?),* })
    });
    let position = if let Data::Enum(_) = input.data {
        quote!((bits() % #count) as usize)
    } else {
        quote!(0)
    };
    quote! {
        fn equal(left: ::gpu_hl::lang::Val<Self>, right: ::gpu_hl::lang::Val<Self>) -> ::gpu_hl::lang::Val<bool> {
            #[allow(unused_imports)]
            use ::gpu_hl::__private::DerivedEquality as _;
            Self::__device_eq(&left, &right)
        }

        #[allow(unused_variables, clippy::modulo_one)]
        fn sample(bits: ::gpu_hl::__private::Bits<'_>) -> ::core::option::Option<Self> {
            let position: usize = #position;
            ::core::option::Option::Some([#(#candidates),*][position])
        }
    }
}

/// The comparison of the fields.
pub(super) fn derived(input: &DeriveInput, generics: &Generics) -> TokenStream {
    let name = &input.ident;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let mut results = Vec::new();
    if let Data::Enum(_) = input.data {
        results.push(quote!(::gpu_hl::__private::eq(left.__tag, right.__tag)));
    }
    for (variant, fields) in variants(input) {
        let is_other = variant
            .map(variant_test)
            .map(|test| quote!(!left.#test() |));
        let fields = fields.members().map(|member| twin_field(variant, &member));
        results.extend(
            fields
                .map(|field| quote!(#is_other ::gpu_hl::__private::eq(left.#field, right.#field))),
        );
    }
    let check = check(input);
    quote! {
        #[allow(unused, unreachable_patterns, clippy::all, clippy::pedantic)]
        impl #parameters ::gpu_hl::__private::DerivedEquality for #name #arguments #bounds {
            fn __device_eq(left: &::gpu_hl::lang::Val<Self>, right: &::gpu_hl::lang::Val<Self>) -> ::gpu_hl::lang::Val<bool> {
                #check
                let left = left.get();
                let right = right.get();
                ::gpu_hl::__private::all([#(#results),*])
            }
        }
    }
}

/// Whether a number meets the bounds of `param`, if it has the traits of all numbers and the
/// `further` ones.
fn meets(param: &syn::TypeParam, further: &str) -> bool {
    const OF_ALL: &str =
        "Copy Clone PartialEq PartialOrd Default Debug Send Sync Data Storable Arithmetic Real";
    param.bounds.iter().all(|bound| match bound {
        syn::TypeParamBound::Trait(bound) => bound.path.segments.last().is_some_and(|last| {
            last.arguments.is_empty() && (is_in(OF_ALL, &last.ident) || is_in(further, &last.ident))
        }),
        _ => true,
    })
}

/// The statements that try the type's plain `PartialEq` against a comparison of its fields.
fn check(input: &DeriveInput) -> TokenStream {
    // The library's own types have no `PartialEq` of their own.
    if crate::is_in_library() {
        return TokenStream::new();
    }
    let name = &input.ident;
    // Generic code cannot ask whether a type has a trait, so a generic type is tried with `u32`s if
    // those will do.
    let arguments = input.generics.params.iter().map(|param| match param {
        GenericParam::Type(param) if meets(param, "Eq Ord Hash Integer") => Some(quote!(u32)),
        GenericParam::Type(param) if meets(param, "Float") => Some(quote!(f32)),
        GenericParam::Const(param) => Some(param.ident.to_token_stream()),
        _ => None,
    });
    let is_plain = input.generics.where_clause.is_none();
    let (sample, arguments) = match arguments.collect::<Option<Vec<_>>>().filter(|_| is_plain) {
        Some(arguments) => (quote!(#name<#(#arguments),*>), quote!()),
        None => (
            quote!(Self),
            input
                .generics
                .split_for_impl()
                .1
                .as_turbofish()
                .to_token_stream(),
        ),
    };
    let arms = variants(input).into_iter().map(|(variant, fields)| {
        let variant = variant.iter();
        let path = quote!(#name #arguments #(::#variant)*);
        let members: Vec<_> = fields.members().collect();
        let [left, right] = ["left", "right"].map(|side| {
            (0..members.len())
                .map(|i| format_ident!("{side}{i}"))
                .collect::<Vec<_>>()
        });
        quote! {
            (#path { #(#members: #left),* }, #path { #(#members: #right),* }) => {
                true #(&& Compared(#left, #right).are_equal().unwrap_or(false))*
            }
        }
    });
    let text = name.to_string();
    let is_generic = input.generics.type_params().next().is_some();
    let requirement =
        is_generic.then(|| quote!(::gpu_hl::__private::require_comparable(#text, Compared::<#sample>::IS_COMPARABLE);));
    quote! {
        use ::gpu_hl::__private::{Compared, Incomparable as _};
        #requirement
        ::gpu_hl::__private::require_derived_equality::<#sample>(#text, |left, right| {
            let by_fields = match (left, right) { #(#arms)* _ => false };
            Compared(left, right).are_equal().is_none_or(|are_equal| are_equal == by_fields)
        });
    }
}
