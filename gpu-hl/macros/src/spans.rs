//! Makes the compiler's errors underline all of what the user wrote, which no single span can on
//! stable Rust.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::ToTokens;

/// The span of the last token.
pub(crate) fn last(source: &impl ToTokens) -> Span {
    source
        .to_token_stream()
        .into_iter()
        .last()
        .map_or_else(Span::call_site, |token| token.span())
}

/// Has an expression that ends in a call, or in a tuple's field, end where `source` does.
pub(crate) fn stretch(code: TokenStream, source: &impl ToTokens) -> TokenStream {
    let mut tokens: Vec<_> = code.into_iter().collect();
    match &mut tokens[..] {
        [_, .., TokenTree::Group(group)] if group.delimiter() == Delimiter::Parenthesis => {
            group.set_span(last(source))
        }
        [_, .., TokenTree::Literal(field)] => field.set_span(last(source)),
        _ => {}
    }
    tokens.into_iter().collect()
}

/// `group` with other tokens in it.
pub(crate) fn regroup(group: &proc_macro2::Group, tokens: TokenStream) -> TokenTree {
    let mut new = proc_macro2::Group::new(group.delimiter(), tokens);
    new.set_span(group.span());
    new.into()
}
