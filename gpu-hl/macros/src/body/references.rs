//! References that are no Rust references in the output.
//!
//! What `split_at` or an iterator gives has nothing to borrow from, so it is a handle that derefs to its slice or item.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Expr, Result};

use super::{Body, at};
use crate::spans::stretch;

/// Whether `tokens` have `mut`, or a name such as `iter_mut`.
pub(super) fn borrows_mutably(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(name) => name == "mut" || name.to_string().ends_with("_mut"),
        TokenTree::Group(group) => borrows_mutably(group.stream()),
        _ => false,
    })
}

impl Body {
    /// An argument of a call, where a handle becomes the reference that the function takes.
    pub(super) fn lent(&mut self, expr: &Expr) -> Result<TokenStream> {
        let value = self.value(expr)?;
        if !self.is_variable(expr) && !matches!(expr, Expr::Field(_) | Expr::Call(_) | Expr::MethodCall(_)) {
            return Ok(value);
        }
        Ok(stretch(at!(expr, rt => #rt::Any(#value).__lend(&mut ::core::option::Option::None)), expr))
    }

    /// Lets the variables that were bound after the first `outer` be written through, which a handle needs `mut` for.
    pub(super) fn write_through(&self, outer: usize) -> TokenStream {
        let names = self.bound[outer..].iter().filter(|name| self.dereferenced.contains(name));
        names.map(|name| quote!(let mut #name = #name;)).collect()
    }
}
