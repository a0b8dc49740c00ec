//! C++'s qualified names. The standard library and those that imitate it count as one namespace, of
//! the built-in names.

use super::diagnostic::{Result, fail};
use super::lexer::{Kind, Symbols, Token};
use super::parser::is_keyword;
use super::source::Span;

/// What the text of a qualified name starts with, whichever namespace was written.
pub(super) const PREFIX: &str = "std::";

pub(super) fn is_known(namespace: &str) -> bool {
    matches!(namespace, "std" | "thrust" | "pycuda" | "cuda" | "cupy")
}

pub(super) fn refuse<T>(span: Span, namespace: &str) -> Result<T> {
    fail(
        span,
        format!("the namespace `{namespace}` is not supported, only `std`, `thrust` and their kin"),
    )
}

/// Makes one token of each qualified name. No declaration can hide it, so
/// `float norm = std::norm(z);` works.
pub(super) fn join(mut tokens: &[Token], symbols: &mut Symbols) -> Result<Vec<Token>> {
    let separator = symbols.intern("::");
    let mut joined = Vec::with_capacity(tokens.len());
    let mut is_qualified = false;
    while let [first, rest @ ..] = tokens {
        tokens = rest;
        let text = symbols.text(*first);
        let is_name = first.kind == Kind::Word && !is_keyword(text);
        if is_name && rest.first().is_some_and(|next| next.symbol == separator) {
            if !is_known(text) {
                return refuse(first.span, text);
            }
            tokens = &rest[1..];
            is_qualified = true;
        } else if std::mem::take(&mut is_qualified) && is_name {
            let name = format!("{PREFIX}{text}");
            joined.push(Token {
                symbol: symbols.intern(&name),
                ..*first
            });
        } else {
            joined.push(*first);
        }
    }
    Ok(joined)
}
