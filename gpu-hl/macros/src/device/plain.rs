//! The form of a function that plain Rust calls.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Signature, parse_quote_spanned};

use super::Marker;
use super::function::Function;
use crate::names::{is_in, mentions};
use crate::types::HANDLES;

/// Functions that only kernels have.
const FUNCTIONS: &str = "barrier broadcast fence sleep select subgroup target global_id global_id_along \
    global_size global_size_along group_count group_count_along group_id group_id_along group_lanes group_size \
    group_size_along local_id local_id_along local_index exclusive_sum merge_path refuse";

/// Methods that only a kernel's values have, and that a user's type is unlikely to.
const METHODS: &str = "bit_cast bit_field bit_select cast chunk erf erfc exp10 frexp funnel_shl funnel_shr gamma hint \
    known ldexp ln_gamma mul_high rsqrt to_array to_items to_words unchecked with_bit_field with_shape";

/// Types, macros and memory orderings that only kernels have.
const NAMES: &str = "Val Tile LookBack Relaxed Acquire Release AcqRel";
const MACROS: &str = "host items comment code";

/// The bounds that give a type parameter its operators in a kernel, and not in plain Rust.
const BOUNDS: &str =
    "Arithmetic Real Integer Float Bits Atomic Data Storable Element Number RadixKey";

/// Whether plain Rust has all the types of `signature`.
pub(super) fn has_signature(signature: &Signature) -> bool {
    let ours = HANDLES.iter().copied().chain(["host", "Val"]);
    // The library's images and textures are generic, and a user's types of those names seldom are.
    let text = signature.to_token_stream().to_string();
    let has_image = ["Image <", "Texture <"]
        .iter()
        .any(|start| text.contains(start));
    !has_image
        && !ours
            .into_iter()
            .any(|name| mentions(signature.to_token_stream(), name))
}

/// A word of the function that plain Rust would not compile.
pub(super) fn device_word(function: &Function) -> Option<String> {
    let generics = &function.signature.generics;
    let bounds = &generics.where_clause;
    let parameters: Vec<_> = generics
        .type_params()
        .map(|param| param.ident.to_string())
        .collect();
    let bound = function
        .device_bound
        .or_else(|| device_bound(quote!(#generics #bounds)));
    bound
        .map(String::from)
        .or_else(|| find_device_word(function.block.to_token_stream(), &parameters))
}

pub(super) fn device_bound(generics: TokenStream) -> Option<&'static str> {
    BOUNDS
        .split(' ')
        .find(|bound| mentions(generics.clone(), bound))
}

fn find_device_word(tokens: TokenStream, parameters: &[String]) -> Option<String> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let text = |position: Option<usize>| match position.and_then(|position| tokens.get(position)) {
        Some(TokenTree::Group(group))
            if group.delimiter() == proc_macro2::Delimiter::Parenthesis =>
        {
            "(".into()
        }
        Some(TokenTree::Group(_)) | None => String::new(),
        Some(token) => token.to_string(),
    };
    tokens
        .iter()
        .enumerate()
        .find_map(|(position, token)| match token {
            TokenTree::Group(group) => find_device_word(group.stream(), parameters),
            TokenTree::Ident(name) => {
                let before = text(position.checked_sub(1));
                let after = text(Some(position + 1));
                let is_called = after == "(" || after == ":" && text(Some(position + 3)) == "<";
                // Two dots are a range.
                let is_member = before == "." && text(position.checked_sub(2)) != ".";
                let is_ours = match (is_member, is_called) {
                    // A tensor has such fields, as in `self.xx`.
                    (true, false) if text(position.checked_sub(2)) == "self" => false,
                    (true, true) => is_in(METHODS, name) || name.to_string().starts_with("fast_"),
                    (true, false) => crate::body::swizzle(name).is_some(),
                    (false, true) if is_in(FUNCTIONS, name) => true,
                    _ if before == "as" => {
                        is_in("f16 bf16", name) || parameters.contains(&name.to_string())
                    }
                    _ => {
                        is_in(NAMES, name)
                            || HANDLES.iter().any(|ours| name == ours)
                            || after == "!" && is_in(MACROS, name)
                    }
                };
                is_ours.then(|| name.to_string())
            }
            _ => None,
        })
}

/// The function for plain Rust. If its body needs a device, it panics; it is there so that its
/// callers compile.
pub(super) fn function(function: &Function, marker: Marker) -> TokenStream {
    let Function {
        attributes,
        visibility,
        signature,
        block,
        ..
    } = function;
    let Some(block) = block else {
        return quote!(#(#attributes)* #visibility #signature;);
    };
    let name = &signature.ident;
    let message = match marker {
        Marker::Plain => None,
        Marker::Only => Some(format!("`{name}` uses what only kernels have, so only they can call it")),
        Marker::None => device_word(function).map(|word| {
            format!(
                "`{name}` uses `{word}`, so only kernels can call it; if that is your own, write `#[device(plain)]`"
            )
        }),
    };
    if let Some(message) = message {
        return quote! {
            #(#attributes)*
            #[allow(unused, clippy::needless_pass_by_value, clippy::missing_panics_doc)]
            #visibility #signature { ::core::panic!(#message) }
        };
    }
    let mut block = block.clone();
    ToPlain.visit_block_mut(&mut block);
    // A kernel calls only the twin, through which Rust sees no use of a method.
    quote!(#(#attributes)* #[allow(dead_code)] #visibility #signature #block)
}

/// Removes the marks that only kernels know, and lets an index be any integer, as it can there.
struct ToPlain;

impl VisitMut for ToPlain {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        let is_ours = |attribute: &Attribute| {
            ["unroll", "specialize", "host", "device"]
                .iter()
                .any(|name| attribute.path().is_ident(name))
        };
        attributes.retain(|attribute| !is_ours(attribute));
    }

    fn visit_expr_index_mut(&mut self, indexing: &mut syn::ExprIndex) {
        visit_mut::visit_expr_index_mut(self, indexing);
        match &mut *indexing.index {
            Expr::Range(range) => range
                .start
                .iter_mut()
                .chain(&mut range.end)
                .for_each(|end| to_position(end)),
            index => to_position(index),
        }
    }
}

fn to_position(index: &mut Expr) {
    if !matches!(index, Expr::Lit(_) | Expr::Tuple(_) | Expr::Array(_)) {
        let span = proc_macro2::Span::call_site().located_at(syn::spanned::Spanned::span(index));
        *index = parse_quote_spanned!(span=> {
            #[allow(unused_imports)]
            use ::gpu_hl::__private::{IntegerIndex as _, OtherIndex as _};
            ::gpu_hl::__private::PlainIndex(#index).position()
        });
    }
}
