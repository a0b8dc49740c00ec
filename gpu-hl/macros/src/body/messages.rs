//! Output that builds nothing, and is there so that Rust's errors speak of the user's types and not
//! of handles.
//!
//! The library's own kernels go without it, and compile the faster.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{BinOp, Expr, Ident, Result};

use super::{Body, at};
use crate::spans::stretch;

/// Whether `expr` computes a value without branching. The type of one that branches may be unknown,
/// or that of `return`.
fn is_straight(expr: &Expr) -> bool {
    match expr {
        Expr::Group(syn::ExprGroup { expr, .. }) | Expr::Paren(syn::ExprParen { expr, .. }) => {
            is_straight(expr)
        }
        Expr::Tuple(tuple) => !tuple.elems.is_empty(),
        Expr::Binary(_) | Expr::Call(_) | Expr::Cast(_) | Expr::Field(_) | Expr::Index(_) => true,
        Expr::MethodCall(_) | Expr::Path(_) | Expr::Unary(_) => true,
        _ => false,
    }
}

/// `code`, the translation of `expr`, where its context expects a type. A mismatch is then between
/// the plain types.
pub(super) fn typed(expr: &Expr, code: TokenStream) -> TokenStream {
    if crate::is_in_library() || !is_straight(expr) {
        return code;
    }
    let name = Ident::new("plain", Span::mixed_site());
    // This is `plain` itself, spelled so that an error underlines all of `expr`.
    let same = stretch(at!(expr, rt => #rt::Any(#name).0), expr);
    stretch(
        at!(expr, rt => #rt::Any(#code).__typed(|#name| #same)),
        expr,
    )
}

/// `left op right`, for an operator that neither compares nor assigns.
pub(super) fn operation(
    binary: &syn::ExprBinary,
    left: &TokenStream,
    right: &TokenStream,
) -> TokenStream {
    let op = &binary.op;
    let method = match op {
        _ if crate::is_in_library() => return at!(binary => ((#left) #op #right)),
        BinOp::Add(_) => "add",
        BinOp::Sub(_) => "sub",
        BinOp::Mul(_) => "mul",
        BinOp::Div(_) => "div",
        BinOp::Rem(_) => "rem",
        BinOp::BitAnd(_) => "bitand",
        BinOp::BitOr(_) => "bitor",
        BinOp::BitXor(_) => "bitxor",
        BinOp::Shl(_) => "shl",
        _ => "shr",
    };
    let method = Ident::new(method, syn::spanned::Spanned::span(op));
    let operands = stretch(
        at!(binary, rt => #rt::Any((#left, #right)).__operands()),
        binary,
    );
    stretch(at!(binary => #operands.#method()), binary)
}

impl Body {
    /// As `value`, where the context expects a type.
    pub(super) fn expected(&mut self, expr: &Expr) -> Result<TokenStream> {
        self.value(expr).map(|code| typed(expr, code))
    }

    pub(super) fn note_method(&mut self, call: &syn::ExprMethodCall) {
        if self
            .called_methods
            .iter()
            .all(|(name, _)| *name != call.method)
        {
            self.called_methods
                .push((call.method.clone(), call.args.len()));
        }
    }

    /// Gives each method that was called to the type at which Rust ends up if a user's type has no
    /// such method for kernels.
    pub(super) fn missing_methods(&self) -> TokenStream {
        if self.called_methods.is_empty() {
            return quote!();
        }
        let methods = self.called_methods.iter().map(|(name, count)| {
            let arguments = std::iter::repeat_n(quote!(_: impl ::core::marker::Sized), *count);
            quote! {
                fn #name(&self, #(#arguments),*) -> ::gpu_hl::lang::Val<Self::Result>
                where
                    Self: ::gpu_hl::__private::MarkedMethod,
                {
                    ::core::unreachable!()
                }
            }
        });
        quote! {
            #[allow(dead_code, non_snake_case)]
            trait __Method { #(#methods)* }
            impl __Method for ::gpu_hl::__private::NoSuchMethod {}
        }
    }
}
