//! `op!`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ExprClosure, Pat, Result, parse_quote};

use crate::body::{Body, Capture, LINTS};
use crate::types::Types;

pub(crate) fn expand(mut closure: ExprClosure) -> Result<TokenStream> {
    let inputs: Vec<_> = std::mem::take(&mut closure.inputs).into_iter().collect();
    // Several parameters are one tuple. Its type tells the body how many fields it has.
    let (patterns, types): (Vec<Pat>, Vec<syn::Type>) = inputs.into_iter().map(untyped).unzip();
    let (pattern, ty) = match (&patterns[..], &types[..]) {
        ([], _) => {
            return Err(Error::new_spanned(
                closure,
                "an operator takes at least one argument",
            ));
        }
        ([pattern], [ty]) => (pattern.clone(), quote!(#ty)),
        _ => (parse_quote!((#(#patterns),*)), quote!((#(#types),*))),
    };
    let types = Types::default();
    let body = &closure.body;
    types.output(&mut closure.output)?;
    let mut translator = Body::new(types);
    translator.enter_operator();
    let code = translator.function(
        &[(pattern, parse_quote!(__input))],
        &parse_quote!({ (#body) }),
    )?;
    let captures = translator.into_captures();
    let names = captures.iter().map(|capture| &capture.label);
    let borrowed = captures.iter().rfold(
        quote!(()),
        |rest, Capture { place, .. }| quote!((&#place, #rest)),
    );
    let bound = captures.iter().rfold(
        quote!(()),
        |rest, Capture { name, .. }| quote!((#name, #rest)),
    );
    let (lints, output): (TokenStream, _) = (LINTS.parse()?, &closure.output);
    Ok(quote! {
        ::gpu_hl::lang::Op::new(::core::marker::PhantomData, #borrowed, &[#(#names),*], #lints |#bound, __input: ::gpu_hl::lang::Val<#ty>| #output { #code })
    })
}

fn untyped(pattern: Pat) -> (Pat, syn::Type) {
    match pattern {
        Pat::Type(typed) => (*typed.pat, *typed.ty),
        Pat::Tuple(ref tuple)
            if !tuple
                .elems
                .iter()
                .any(|field| matches!(field, Pat::Rest(_))) =>
        {
            let fields = tuple.elems.iter().map(|field| untyped(field.clone()).1);
            let ty = parse_quote!((#(#fields,)*));
            (pattern, ty)
        }
        _ => (pattern, parse_quote!(_)),
    }
}
