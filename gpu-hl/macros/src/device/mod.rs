//! `#[device]`.
//!
//! An item stays as it is for plain Rust, and gains a twin for kernels, whose values are handles:
//!
//! | Item | Its twin | How a kernel finds that |
//! |---|---|---|
//! | Function | In a hidden module of the same name, so that `use` imports both | `body::calls` |
//! | Method | A method of the type `NameOnDevice`, to which a `Val<Name>` derefs | Rust's method lookup |
//! | Trait's method | A hidden function of the trait, and a method of the trait `NameOnDevice` | The same |
//! | Operator | An impl of the trait of that name in `gpu_hl::__private::ops` | `Val`'s own operators |
//!
//! A function that has no meaning in plain Rust is replaced by its twin instead.

mod function;
mod implementation;
mod operators;
mod plain;
mod taken;
mod traits;
mod twin;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Error, Item, Result};

use function::Function;
pub(crate) use function::refuse_qualifiers;
use twin::Twin;

pub(crate) fn expand(options: TokenStream, input: TokenStream) -> Result<TokenStream> {
    let marker = Marker::parse(options.clone())?;
    match syn::parse2(input.clone()) {
        Ok(Item::Impl(item)) if marker == Marker::None => implementation::expand(item, true),
        Ok(Item::Impl(item)) if marker == Marker::Only && crate::is_in_library() => {
            implementation::expand(item, false)
        }
        Ok(Item::Trait(item)) if marker == Marker::None => traits::expand(item),
        Ok(Item::Impl(_) | Item::Trait(_)) => Err(Error::new(
            proc_macro2::Span::call_site(),
            format!("`#[device({options})]` goes on each function"),
        )),
        Ok(
            Item::Struct(syn::ItemStruct { ident, .. }) | Item::Enum(syn::ItemEnum { ident, .. }),
        ) => Err(Error::new_spanned(
            ident,
            "a type needs `#[derive(Data)]`; `#[device]` goes on its `impl`",
        )),
        _ => free_function(syn::parse2(input)?, marker),
    }
}

/// What the user says of a function's plain form.
#[derive(Clone, Copy, PartialEq)]
enum Marker {
    /// Its words decide.
    None,
    /// `#[device(only)]`: it has none.
    Only,
    /// `#[device(plain)]`: it has one, whatever its words.
    Plain,
}

impl Marker {
    fn parse(options: TokenStream) -> Result<Self> {
        match options.to_string().as_str() {
            "" => Ok(Self::None),
            "only" => Ok(Self::Only),
            "plain" => Ok(Self::Plain),
            _ => Err(Error::new_spanned(
                options,
                "the options of `#[device]` are `only` and `plain`",
            )),
        }
    }

    /// Removes `#[device]` from a method of a `#[device]` block.
    fn take(attributes: &mut Vec<Attribute>) -> Result<Self> {
        let markers: Vec<_> = attributes
            .extract_if(.., |attribute| attribute.path().is_ident("device"))
            .collect();
        match markers.first().map(|marker| &marker.meta) {
            Some(syn::Meta::List(list)) => Self::parse(list.tokens.clone()),
            _ => Ok(Self::None),
        }
    }
}

fn free_function(mut function: Function, marker: Marker) -> Result<TokenStream> {
    function.hold_result();
    let is_only = marker == Marker::Only;
    let signature = &function.signature;
    // `Self` shows that it is in an `impl` of a type of the host.
    let is_method =
        signature.receiver().is_some() || crate::names::mentions(function.tokens(), "Self");
    if is_only
        || is_method
        || function.block.is_none()
        || crate::is_in_library()
        || !plain::has_signature(signature)
    {
        return function.in_place();
    }
    let twin = Twin::new(&function, None)?;
    if !twin.can_be_picked() {
        return function.in_place();
    }
    let Function {
        visibility,
        signature,
        ..
    } = &function;
    let name = &signature.ident;
    let configuration = function.configuration();
    let definition = twin.definition()?;
    // Rust would report the same mistake again in the plain form.
    let is_refused = crate::names::mentions(definition.clone(), "compile_error");
    let plain = plain::function(&function, if is_refused { Marker::Only } else { marker });
    let pick = twin.pick(quote!(#visibility fn pick), quote!(self,))?;
    Ok(quote! {
        #plain

        #configuration
        #[doc(hidden)]
        #[allow(missing_docs, missing_debug_implementations, non_snake_case, unreachable_pub, clippy::module_inception)]
        #visibility mod #name {
            pub struct __Twin;
        }

        #configuration
        impl #name::__Twin {
            #definition
            #pick
        }
    })
}
