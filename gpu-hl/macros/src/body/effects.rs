//! Where one part of an expression may change what another reads, so that their order matters.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Result};

use super::expression::{Access, assigns, is_named};
use super::{Body, at};
use crate::names::mentions;

/// The variable that the place `expr` is part of.
pub(super) fn root(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Path(path) => path.path.get_ident(),
        Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. })
        | Expr::Field(syn::ExprField { base: expr, .. }) => root(expr),
        _ => None,
    }
}

/// The variable or field that the place `expr` is, or is an item of.
fn named_part(expr: &Expr) -> Option<&Expr> {
    match expr {
        _ if is_named(expr) => Some(expr),
        Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Field(syn::ExprField { base: expr, .. })
        | Expr::Index(syn::ExprIndex { expr, .. }) => named_part(expr),
        _ => None,
    }
}

/// The indices within the place `expr`.
fn indices(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Index(indexing) => [indices(&indexing.expr), vec![&indexing.index]].concat(),
        Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Field(syn::ExprField { base: expr, .. }) => indices(expr),
        _ => Vec::new(),
    }
}

/// Whether computing `argument` runs more than operators.
fn has_effects(argument: &Expr) -> bool {
    let has_group = argument
        .to_token_stream()
        .into_iter()
        .any(|token| matches!(token, TokenTree::Group(_)));
    has_group && !matches!(argument, Expr::Closure(_) | Expr::Reference(_))
}

/// Whether `code` assigns to a part of the variable `name`, borrows one mutably, or calls a method
/// of one.
pub(super) fn may_write(code: &Expr, name: &Ident) -> bool {
    struct Visitor<'a>(&'a Ident, bool);
    impl VisitMut for Visitor<'_> {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            let written = match &*expr {
                Expr::Assign(assignment) => assignment.left.to_token_stream(),
                Expr::Binary(binary) if assigns(&binary.op) => binary.left.to_token_stream(),
                Expr::Reference(borrow) if borrow.mutability.is_some() => {
                    borrow.expr.to_token_stream()
                }
                Expr::MethodCall(call) => named_part(&call.receiver).to_token_stream(),
                Expr::Macro(call) => call.to_token_stream(),
                _ => quote!(),
            };
            self.1 |= mentions(written, &self.0.to_string());
            visit_mut::visit_expr_mut(self, expr);
        }
    }
    let mut visitor = Visitor(name, false);
    visitor.visit_expr_mut(&mut code.clone());
    visitor.1
}

impl Body {
    /// Has each of the `arguments` that may change the receiver check that it does not. Tells
    /// whether any names it.
    pub(super) fn watch_receiver(
        &mut self,
        call: &syn::ExprMethodCall,
        is_computing: bool,
        arguments: &mut [TokenStream],
    ) -> Result<bool> {
        let Some(watched) = named_part(&call.receiver) else {
            return Ok(false);
        };
        let Some(name) = root(watched).filter(|name| self.may_change(name)) else {
            return Ok(false);
        };
        let uses_it = |argument: &Expr| mentions(argument.to_token_stream(), &name.to_string());
        let place = self.place(watched, Access::Read)?;
        let check = if is_computing {
            "require_same_derived_receiver"
        } else {
            "require_same_receiver"
        };
        for (argument, code) in call.args.iter().zip(arguments) {
            if uses_it(argument) && has_effects(argument) {
                let [before, value] = ["receiver", "argument"].map(|stem| self.temporary(stem));
                let check = Ident::new(check, argument.span());
                *code = at!(argument, rt => {
                    let #before = #rt::Any(#place.__alias()).__watch();
                    let #value = #code;
                    #before.#check();
                    #value
                });
            }
        }
        Ok(call.args.iter().any(uses_it))
    }

    /// The variables that may change, and that both the index on the `left` of a `+=` and its
    /// `right` side use.
    pub(super) fn contested(&self, left: &Expr, right: &Expr) -> Vec<Ident> {
        let indices = indices(left);
        let may_matter = has_effects(right) || indices.iter().any(|index| has_effects(index));
        let is_contested = |name: &&Ident| {
            let uses_it = |expr: &Expr| mentions(expr.to_token_stream(), &name.to_string());
            may_matter
                && self.may_change(name)
                && uses_it(right)
                && indices.iter().any(|index| uses_it(index))
        };
        self.bound.iter().filter(is_contested).cloned().collect()
    }
}
