//! References that are no Rust references in the output.
//!
//! What `split_at` or an iterator gives has nothing to borrow from, so it is a handle that derefs
//! to its slice or item. A reference that the device chooses or assigns becomes a value, which
//! `lang::Reference` describes.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, Block, Expr, Ident, Result, Stmt};

use super::expression::{Access, is_named};
use super::{Body, Use, at};
use crate::names::is_in;
use crate::spans::stretch;

/// Whether `tokens` have `mut`, or a name such as `iter_mut`.
pub(super) fn borrows_mutably(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(name) => name.to_string().split('_').any(|word| word == "mut"),
        TokenTree::Group(group) => borrows_mutably(group.stream()),
        _ => false,
    })
}

impl Body {
    /// An argument of a call, where a handle becomes the reference that the function takes.
    pub(super) fn lent(&mut self, expr: &Expr) -> Result<TokenStream> {
        let value = self.value(expr)?;
        if !self.is_variable(expr)
            && !matches!(expr, Expr::Field(_) | Expr::Call(_) | Expr::MethodCall(_))
        {
            return Ok(value);
        }
        Ok(stretch(
            at!(expr, rt => #rt::Any(#value).__lend(&mut ::core::option::Option::None)),
            expr,
        ))
    }

    /// Lets the variables that were bound after the first `outer` be written through, which a
    /// handle needs `mut` for.
    pub(super) fn write_through(&self, outer: usize) -> TokenStream {
        let names = self.bound[outer..]
            .iter()
            .filter(|name| self.dereferenced.contains(name));
        names.map(|name| quote!(let mut #name = #name;)).collect()
    }
}

/// Methods whose arguments go into an `Option` or a total, and so are held as values.
const KEEPING: &str = "unwrap_or then_some map_or ok_or get_or_insert fold";

/// The library's functions whose result has whatever type is wanted.
const INFERRING: &str = "cast bit_cast into default zeroed from_words select";

/// The expression that gives `block` its value.
pub(super) fn tail_of(block: &Block) -> Option<&Expr> {
    if let Some(Stmt::Expr(last, None)) = block.stmts.last() {
        tail(last)
    } else {
        None
    }
}

/// Whether `block` ends with more than a variable, or a borrow of a field of one.
pub(crate) fn computes_reference(block: &Block) -> bool {
    match tail_of(block) {
        Some(Expr::Reference(borrow)) => !is_named(&borrow.expr),
        Some(other) => !is_named(other),
        None => true,
    }
}

/// What gives `expr` its value, if that may be a reference.
fn tail(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Block(syn::ExprBlock { block, .. }) | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
            tail_of(block)
        }
        Expr::Group(syn::ExprGroup { expr, .. }) | Expr::Paren(syn::ExprParen { expr, .. }) => {
            tail(expr)
        }
        Expr::Reference(_) | Expr::Path(_) | Expr::Field(_) | Expr::MethodCall(_) => Some(expr),
        _ => None,
    }
}

/// The parts of `expr` that the device chooses between or stores. A reference there must become a
/// value.
pub(super) fn held_parts(expr: &Expr, usage: Use) -> Vec<&Expr> {
    let is_chosen = |attributes: &[Attribute]| usage == Use::Value && attributes.is_empty();
    let parts: Vec<&Expr> = match expr {
        Expr::If(syn::ExprIf {
            attrs,
            then_branch,
            else_branch: Some((_, otherwise)),
            ..
        }) if is_chosen(attrs) => tail_of(then_branch)
            .into_iter()
            .chain([&**otherwise])
            .collect(),
        Expr::Match(choice) if is_chosen(&choice.attrs) => {
            choice.arms.iter().map(|arm| &*arm.body).collect()
        }
        Expr::Break(syn::ExprBreak { expr, .. }) | Expr::Return(syn::ExprReturn { expr, .. }) => {
            expr.as_deref().into_iter().collect()
        }
        Expr::Assign(assignment) => vec![&assignment.right],
        Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
            elems.iter().collect()
        }
        // What an index gives is a temporary, which a reference could not outlive.
        Expr::Closure(syn::ExprClosure { body, .. }) => {
            let is_item = |tail: &&Expr| matches!(tail, Expr::Reference(to) if matches!(*to.expr, Expr::Index(_)));
            tail(body).filter(is_item).into_iter().collect()
        }
        _ => Vec::new(),
    };
    parts.into_iter().filter_map(tail).collect()
}

impl Body {
    /// Translates with `parts` among the expressions that are held as values.
    pub(super) fn holding<T>(
        &mut self,
        parts: Vec<&Expr>,
        translate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.held.len();
        self.held.extend(parts.into_iter().map(std::ptr::from_ref));
        let result = translate(self);
        self.held.truncate(outer);
        result
    }

    /// Translates an expression, and makes a value of it if it is a reference that is held.
    pub(super) fn expression(&mut self, expr: &Expr, usage: Use) -> Result<TokenStream> {
        let code = self.holding(held_parts(expr, usage), |body| body.unheld(expr, usage))?;
        if !self.held.contains(&std::ptr::from_ref(expr)) {
            return Ok(code);
        }
        Ok(stretch(at!(expr, rt => #rt::Any(#code).__held()), expr))
    }

    /// `code`, the translation of `argument`, with a Rust reference in place of one that is a
    /// value.
    pub(super) fn followed(&self, argument: &Expr, code: TokenStream) -> TokenStream {
        let may_refer = matches!(
            argument,
            Expr::Path(_) | Expr::Field(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_)
        );
        if !may_refer || self.is_inferred_later(argument) {
            return code;
        }
        at!(argument, rt => #rt::Any(#code).__follow(&mut ::core::option::Option::None))
    }

    /// Whether the type of `expr` may follow only from its use. Rust cannot then tell whether it is
    /// a reference.
    pub(super) fn is_inferred_later(&self, expr: &Expr) -> bool {
        let is_inferring = |name: &Ident| is_in(INFERRING, name);
        match expr {
            Expr::Path(path) => path.path.get_ident().is_none_or(|name| {
                // An operator's parameters get their types from the primitive that it is passed to.
                self.inferred_later.contains(name)
                    || !self.reborrows && !self.from_patterns.contains(name)
            }),
            Expr::Call(call) => {
                let name = if let Expr::Path(path) = &*call.func {
                    path.path.segments.last()
                } else {
                    None
                };
                call.args
                    .iter()
                    .all(|argument| self.is_inferred_later(argument))
                    || name.is_some_and(|name| is_inferring(&name.ident))
            }
            Expr::MethodCall(call) => {
                is_inferring(&call.method) || self.is_inferred_later(&call.receiver)
            }
            Expr::Field(syn::ExprField { base: inner, .. })
            | Expr::Paren(syn::ExprParen { expr: inner, .. }) => self.is_inferred_later(inner),
            Expr::If(_) | Expr::Match(_) => held_parts(expr, Use::Value)
                .iter()
                .all(|part| self.is_inferred_later(part)),
            Expr::Reference(_) | Expr::Try(_) | Expr::Tuple(_) | Expr::Loop(_) | Expr::Block(_) => {
                false
            }
            // The others are no references in any case.
            _ => true,
        }
    }

    /// The arguments of a variant such as `Some`, or of a method that keeps them.
    pub(super) fn kept<'a>(
        &mut self,
        arguments: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Vec<TokenStream>> {
        let keep = |argument| {
            self.holding(tail(argument).into_iter().collect(), |body| {
                body.value(argument)
            })
        };
        arguments.into_iter().map(keep).collect()
    }

    /// The right side of an assignment to `left`. An iterator's item stays a reference if `left`
    /// started as one.
    pub(super) fn assigned(&mut self, left: &Expr, right: &Expr) -> Result<TokenStream> {
        let is_reference = |path: &syn::ExprPath| {
            path.path
                .get_ident()
                .is_some_and(|name| self.borrows.contains(name))
        };
        if !matches!(left, Expr::Path(path) if is_reference(path)) || !self.is_variable(right) {
            return self.value(right);
        }
        let place = self.place(right, Access::Read)?;
        let unread = self.any(right, place, "__unread");
        Ok(at!(right, rt => #rt::Any(#rt::Any(#unread).__held()).__read()))
    }
}

pub(super) fn keeps_arguments(method: &Ident) -> bool {
    is_in(KEEPING, method)
}

/// Whether `expr` is an `if` or a `match` that gives variables, which may be `&mut`s.
pub(super) fn is_choice_of_names(expr: &Expr) -> bool {
    let parts = held_parts(expr, Use::Value);
    matches!(expr, Expr::If(_) | Expr::Match(_))
        && parts.iter().any(|part| matches!(part, Expr::Path(_)))
}

/// Whether the value of a `let` comes from a choice or a call.
pub(super) fn is_computed(local: &syn::Local) -> bool {
    let value = local.init.as_ref().map(|init| &*init.expr);
    matches!(
        value,
        Some(Expr::If(_) | Expr::Match(_) | Expr::Call(_) | Expr::MethodCall(_))
    )
}
