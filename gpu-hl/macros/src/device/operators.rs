//! `#[device] impl` of the standard library's traits.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{
    Error, Expr, Generics, ImplItem, ItemImpl, Path, Result, Stmt, Token, Type, TypeParamBound,
    parse_quote,
};

use super::implementation::{Method, forwarder, on_twin};
use super::twin::{Twin, bound_by_data};

const BINARY: [&str; 10] = [
    "Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr",
];

/// Traits of the standard library that kernels would not heed.
const UNHEEDED: &str =
    "PartialOrd Ord Iterator IntoIterator Deref DerefMut Drop Sum Product TryFrom Into Clone";

/// The trait of `gpu_hl::__private::ops` that stands for `path`.
fn counterpart(path: &Path) -> Option<Path> {
    let last = path.segments.last()?;
    let name = last.ident.to_string();
    let is_operator = BINARY.contains(&name.trim_end_matches("Assign"))
        || ["Neg", "Not", "From"].contains(&&*name);
    is_operator.then(|| parse_quote!(::gpu_hl::__private::ops::#last))
}

/// Gives the type parameters, in kernels, the operators that their bounds give them in plain Rust.
pub(super) fn translate_bounds(generics: &mut Generics, keeps_plain_bounds: bool) {
    let translate = |bounds: &mut Punctuated<TypeParamBound, Token![+]>| {
        for bound in std::mem::take(bounds) {
            let TypeParamBound::Trait(syn::TraitBound { path, .. }) = &bound else {
                bounds.push(bound);
                continue;
            };
            let ours = counterpart(path);
            if path
                .segments
                .last()
                .is_some_and(|last| last.ident == "PartialOrd" || last.ident == "Ord")
            {
                bounds.push(parse_quote!(::gpu_hl::lang::Real));
            }
            if ours.is_none() || keeps_plain_bounds {
                bounds.push(bound);
            }
            bounds.extend(ours.map(|ours| -> TypeParamBound { parse_quote!(#ours) }));
        }
    };
    generics
        .type_params_mut()
        .for_each(|param| translate(&mut param.bounds));
    for predicate in generics
        .where_clause
        .iter_mut()
        .flat_map(|clause| &mut clause.predicates)
    {
        if let syn::WherePredicate::Type(predicate) = predicate {
            translate(&mut predicate.bounds);
        }
    }
}

/// The twin of an impl of `path`, if that is a trait of the standard library.
pub(super) fn expand(
    block: &ItemImpl,
    path: &Path,
    methods: &[Method],
) -> Result<Option<TokenStream>> {
    let name = path
        .segments
        .last()
        .map(|last| last.ident.to_string())
        .unwrap_or_default();
    let self_type = &block.self_ty;
    let mut generics = block.generics.clone();
    bound_by_data(&mut generics, false);
    if let Some(ours) = counterpart(path) {
        if matches!(**self_type, Type::Reference(_))
            || path.to_token_stream().to_string().contains('&')
        {
            return Err(Error::new_spanned(
                path,
                "in a kernel, an operator takes values; leave out the `&`",
            ));
        }
        let types = block
            .items
            .iter()
            .filter(|item| matches!(item, ImplItem::Type(_)));
        let functions = methods
            .iter()
            .map(|Method { twin, .. }| twin.named(twin.function.signature.ident.clone()));
        let functions = functions.collect::<Result<TokenStream>>()?;
        let (parameters, _, bounds) = generics.split_for_impl();
        return Ok(Some(
            quote!(impl #parameters #ours for #self_type #bounds { #(#types)* #functions }),
        ));
    }
    match (&*name, methods) {
        ("Index" | "IndexMut", [Method { twin, .. }]) => index(block, &generics, twin).map(Some),
        ("PartialEq", [Method { twin, .. }]) => equality(block, path, twin).map(Some),
        ("PartialEq", _) => Err(Error::new_spanned(
            path,
            "define `eq` alone; in a kernel, `!=` is its opposite",
        )),
        // A kernel computes the default while it is built.
        ("Default", _) => Ok(Some(quote!())),
        _ if UNHEEDED.split(' ').any(|unheeded| unheeded == name) => Err(Error::new_spanned(
            path,
            format!("kernels cannot use an impl of `{name}`; write a method instead"),
        )),
        _ => Ok(None),
    }
}

/// `x[i]` in a kernel calls `at` or `at_mut`, which give a place in the form of a value and not of
/// a reference.
fn index(block: &ItemImpl, generics: &Generics, twin: &Twin) -> Result<TokenStream> {
    let mut twin = twin.clone();
    let function = &mut twin.function;
    let is_mutable = function.signature.ident == "index_mut";
    function.signature.ident = format_ident!("{}", if is_mutable { "at_mut" } else { "at" });
    if let syn::ReturnType::Type(_, output) = &mut function.signature.output
        && let Type::Reference(reference) = &**output
    {
        let position = &twin.plain_inputs[1];
        **output = match reference.elem.to_token_stream().to_string().as_str() {
            "Self :: Output" => parse_quote!(<Self as ::core::ops::Index<#position>>::Output),
            _ => (*reference.elem).clone(),
        };
    }
    function.visibility = parse_quote!(pub);
    function.block.iter_mut().for_each(block_gives_place);
    let definition = twin.definition()?;
    let on_twin = on_twin(
        block,
        generics,
        forwarder(block, &twin)?.unwrap_or_default(),
    )?;
    let self_type = &block.self_ty;
    let (parameters, _, bounds) = generics.split_for_impl();
    Ok(
        quote!(#[allow(unreachable_pub)] impl #parameters #self_type #bounds { #definition } #on_twin),
    )
}

fn block_gives_place(block: &mut syn::Block) {
    if let Some(Stmt::Expr(result, None)) = block.stmts.last_mut() {
        gives_place(result);
    }
}

/// Has each `&place` that is the value of `result` give the place itself.
fn gives_place(result: &mut Expr) {
    match result {
        Expr::Reference(_) => *result = parse_quote!(__place!(#result)),
        Expr::Block(inner) => block_gives_place(&mut inner.block),
        Expr::Match(choice) => choice
            .arms
            .iter_mut()
            .for_each(|arm| gives_place(&mut arm.body)),
        Expr::If(branch) => {
            block_gives_place(&mut branch.then_branch);
            branch
                .else_branch
                .iter_mut()
                .for_each(|(_, otherwise)| gives_place(otherwise));
        }
        _ => {}
    }
}

/// An inherent function, which `#[derive(Data)]` finds before its own comparison of the fields.
fn equality(block: &ItemImpl, path: &Path, twin: &Twin) -> Result<TokenStream> {
    // The derive would not find one that needs more of the type parameters than it has itself.
    let mut generics = block.generics.clone();
    let is_implied = |bound: &TypeParamBound| {
        ["PartialEq", "Eq", "Copy", "Clone", "Data"]
            .contains(&&*bound.to_token_stream().to_string())
    };
    let is_for_all = generics.where_clause.is_none()
        && generics
            .type_params()
            .all(|param| param.bounds.iter().all(is_implied))
        && block.self_ty.to_token_stream().to_string().contains('<') != generics.params.is_empty();
    if !is_for_all
        || path
            .segments
            .last()
            .is_some_and(|last| !last.arguments.is_empty())
    {
        let reason = "a kernel's `==` compares two values of one type, whose parameters need no more than `PartialEq`";
        return Err(Error::new_spanned(path, reason));
    }
    generics
        .type_params_mut()
        .for_each(|param| param.bounds = parse_quote!(::gpu_hl::lang::Data));
    let mut twin = twin.clone();
    twin.function.visibility = parse_quote!(pub);
    let definition = twin.definition()?;
    let self_type = &block.self_ty;
    let (parameters, ..) = generics.split_for_impl();
    Ok(quote!(#[allow(unreachable_pub)] impl #parameters #self_type { #definition }))
}
