//! The names that one macro defines and another refers to, and what a path's spelling says about
//! it.

use proc_macro2::{TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{Ident, Member, Path};

/// Whether it is spelled as types, variants and constants are.
pub(crate) fn is_capitalized(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

/// The type that holds a kernel's value for each field of the type `name`.
pub(crate) fn twin_type(name: &Ident) -> Ident {
    format_ident!("{name}OnDevice", span = name.span())
}

/// The method of an enum's twin that tests for `variant`.
pub(crate) fn variant_test(variant: &Ident) -> Ident {
    format_ident!("__is_{variant}", span = variant.span())
}

/// The method of an enum's twin that sets its tag to `variant`.
pub(crate) fn variant_setter(variant: &Ident) -> Ident {
    format_ident!("__become_{variant}", span = variant.span())
}

/// The field of a twin that stands for `member` of a struct, or of an enum's `variant`.
pub(crate) fn twin_field(variant: Option<&Ident>, member: &Member) -> Member {
    match variant {
        Some(variant) => Member::Named(format_ident!(
            "__{}_{}",
            variant,
            member,
            span = variant.span()
        )),
        None => member.clone(),
    }
}

/// The variant that `path` names, as in `Shape::Disc` or `Some`. A struct's path has none.
pub(crate) fn variant(path: &Path) -> Option<&Ident> {
    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
    let last = names.next()?;
    let is_variant = names
        .next()
        .map_or_else(|| standard_variant(path).is_some(), is_capitalized);
    is_variant.then_some(last)
}

/// The variant of `Option` or `Result` that `path` names.
pub(crate) fn standard_variant(path: &Path) -> Option<&'static str> {
    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
    let last = names.next()?;
    let is_standard = names
        .next()
        .is_none_or(|owner| owner == "Option" || owner == "Result");
    ["Some", "None", "Ok", "Err"]
        .into_iter()
        .find(|name| is_standard && last == name)
}

/// The function that kernels call for the function `name`.
pub(crate) fn twin_function(name: &Ident) -> Ident {
    format_ident!("__device_{name}", span = name.span())
}

/// The function that takes the associated function `name`, and gives its twin.
pub(crate) fn picker(name: &Ident) -> Ident {
    format_ident!("__pick_{name}", span = name.span())
}

/// Whether `name` is one of the words of `list`.
pub(crate) fn is_in(list: &str, name: &Ident) -> bool {
    list.split(' ').any(|word| name == word)
}

pub(crate) fn mentions(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

/// Puts the type `new` in place of each `name`.
pub(crate) fn replace(tokens: TokenStream, name: &str, new: &TokenStream) -> TokenStream {
    let mut tokens = tokens.into_iter().peekable();
    let mut replaced = TokenStream::new();
    while let Some(token) = tokens.next() {
        let starts_path = matches!(
            tokens.peek(),
            Some(TokenTree::Punct(sign)) if sign.as_char() == ':' && sign.spacing() == proc_macro2::Spacing::Joint
        );
        match token {
            TokenTree::Ident(ident) if ident == name && starts_path => {
                replaced.extend(quote!(<#new>))
            }
            TokenTree::Ident(ident) if ident == name => replaced.extend(new.clone()),
            TokenTree::Group(group) => replaced.extend([crate::spans::regroup(
                &group,
                replace(group.stream(), name, new),
            )]),
            other => replaced.extend([other]),
        }
    }
    replaced
}
