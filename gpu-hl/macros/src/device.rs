//! `#[device]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Block, Error, FnArg, Pat, Result, ReturnType, Signature, Type, Visibility, parse_quote};

use crate::body::{Body, LINTS};
use crate::types::{Types, take_attribute};

/// A function, a method, or a trait's method that may have no body.
struct Function {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    signature: Signature,
    block: Option<Block>,
}

impl syn::parse::Parse for Function {
    fn parse(input: syn::parse::ParseStream<'_>) -> Result<Self> {
        let (attributes, visibility, signature) = (input.call(Attribute::parse_outer)?, input.parse()?, input.parse()?);
        let block = if input.parse::<Option<syn::Token![;]>>()?.is_some() { None } else { Some(input.parse()?) };
        Ok(Self { attributes, visibility, signature, block })
    }
}

pub(crate) fn expand(options: TokenStream, input: TokenStream) -> Result<TokenStream> {
    if !options.is_empty() {
        return Err(Error::new_spanned(options, "`#[device]` has no options; `#[inline(never)]` makes a subroutine"));
    }
    let Function { mut attributes, visibility, mut signature, block } = syn::parse2(input)?;
    refuse_qualifiers(&signature)?;
    let is_never =
        |attribute: &Attribute| attribute.meta.to_token_stream().to_string().replace(' ', "") == "inline(never)";
    let is_subroutine = attributes.iter().any(is_never);
    attributes.retain(|attribute| !is_never(attribute));
    let types = Types::new(&mut signature.generics)?;
    types.output(&mut signature.output)?;
    let mut parameters = Vec::new();
    let mut on_host = Vec::new();
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        let FnArg::Typed(input) = input else {
            on_host.push(format_ident!("self"));
            continue;
        };
        if take_attribute(&mut input.attrs, "host") {
            if let Pat::Ident(name) = &*input.pat {
                on_host.push(name.ident.clone());
            }
            continue;
        }
        *input.ty = types.handle(&input.ty)?;
        let pattern = (*input.pat).clone();
        // The name stays for the documentation, and the body binds it again.
        let name = match &pattern {
            Pat::Ident(plain) => plain.ident.clone(),
            _ => format_ident!("argument{position}"),
        };
        *input.pat = parse_quote!(#name);
        parameters.push((pattern, name));
    }
    let Some(block) = block else { return Ok(quote!(#(#attributes)* #visibility #signature;)) };
    let mut body = Body::new(types);
    body.refuse_calls_of(&signature.ident);
    body.note_read_only(&signature);
    body.note_on_host(on_host);
    let mut code = body.function(&parameters, &block)?;
    if is_subroutine {
        code = subroutine(&signature, &parameters, &code)?;
    }
    let lints: TokenStream = LINTS.parse()?;
    Ok(quote!(#(#attributes)* #lints #visibility #signature { #code }))
}

pub(crate) fn refuse_qualifiers(signature: &Signature) -> Result<()> {
    match (&signature.asyncness, &signature.constness) {
        (Some(word), _) => Err(Error::new_spanned(word, "device code cannot be `async`")),
        (_, Some(word)) => Err(Error::new_spanned(word, "device code cannot be `const`")),
        _ => Ok(()),
    }
}

/// The arguments travel as nested pairs, so that there can be any number.
fn subroutine(signature: &Signature, parameters: &[(Pat, syn::Ident)], code: &TokenStream) -> Result<TokenStream> {
    let is_value = |input: &FnArg| matches!(input, FnArg::Typed(input) if matches!(*input.ty, Type::Path(_)));
    if parameters.len() < signature.inputs.len() || !signature.inputs.iter().all(is_value) {
        let reason = "a subroutine takes values only; without `#[inline(never)]`, it can take anything";
        return Err(Error::new_spanned(&signature.inputs, reason));
    }
    let names: Vec<_> = parameters.iter().map(|(_, name)| name).collect();
    let nothing = quote!(::gpu_hl::__private::literal([0u8; 0]));
    let packed = names.iter().rfold(nothing.clone(), |rest, name| quote!(::gpu_hl::__private::tuple((#name, #rest))));
    let (result, end) = match signature.output {
        ReturnType::Default => (quote!({ { #code }; #nothing }), quote!(;)),
        ReturnType::Type(..) => (quote!({ #code }), quote!()),
    };
    let name = signature.ident.to_string();
    Ok(quote! {
        ::gpu_hl::__private::subroutine(#name, #packed, |__rest| {
            #(let (#names, __rest) = *__rest;)*
            #result
        }) #end
    })
}
