//! Patterns that always match, and bind variables.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Error, Member, Pat, Result, Token};

use super::{Body, at};
use crate::names::{twin_field, variant};

/// The fields of a pattern such as `Pair(a, b)`, each with its number.
pub(super) fn numbered(fields: &Punctuated<Pat, Token![,]>) -> Result<Vec<(Member, &Pat)>> {
    let is_rest = |field: &&Pat| matches!(field, Pat::Rest(_));
    if let Some(rest) = fields.iter().rev().skip(1).find(is_rest) {
        return Err(Error::new_spanned(
            rest,
            "here `..` can only stand last; write `_` for each field",
        ));
    }
    Ok((0..)
        .map(Member::from)
        .zip(fields)
        .filter(|(_, field)| !is_rest(field))
        .collect())
}

impl Body {
    /// The statements that bind the variables of `pattern` to the parts of `value`.
    pub(super) fn bind(&mut self, pattern: &Pat, value: TokenStream) -> Result<TokenStream> {
        match pattern {
            Pat::Ident(syn::PatIdent {
                by_ref: None,
                mutability,
                ident,
                subpat,
                ..
            }) => {
                let inner = subpat
                    .as_ref()
                    .map(|(_, inner)| self.bind(inner, value.clone()))
                    .transpose()?;
                self.bound.push(ident.clone());
                self.inferred_later.retain(|earlier| earlier != ident);
                self.untyped_values.retain(|earlier| earlier != ident);
                if mutability.is_some() {
                    self.mutable.retain(|earlier| earlier != ident);
                    self.mutable.push(ident.clone());
                }
                let text = ident.to_string();
                let value = match (mutability, self.admits_host_state) {
                    (None, _) => at!(ident, rt => #rt::Any(#value).__named(#text)),
                    (Some(_), true) => at!(ident, rt => #rt::Any(#value).__mutable(#text)),
                    (Some(_), false) => {
                        at!(ident, rt => #rt::Any(#rt::Any(#value).__mutable(#text)).__changeable())
                    }
                };
                Ok(at!(ident => #inner let #mutability #ident = #value;))
            }
            Pat::Wild(_) | Pat::Rest(_) => Ok(quote!()),
            Pat::Tuple(unit) if unit.elems.is_empty() => Ok(quote!()),
            Pat::Paren(inner) => self.bind(&inner.pat, value),
            Pat::Reference(inner) => self.bind(
                &inner.pat,
                at!(pattern, rt => #rt::Any(*#value).__pointee()),
            ),
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                let mut names = Vec::new();
                let mut inner = quote!();
                for field in elems {
                    let name = self.temporary("field");
                    inner.extend(self.bind(field, quote!(#name))?);
                    names.push(if let Pat::Rest(rest) = field {
                        quote!(#rest)
                    } else {
                        quote!(#name)
                    });
                }
                Ok(match pattern {
                    Pat::Tuple(_) => {
                        at!(pattern, rt => let (#(#names,)*) = #rt::Any(#value).__parts(); #inner)
                    }
                    _ => at!(pattern, rt => let [#(#names),*] = #rt::array_items(#value); #inner),
                })
            }
            Pat::Struct(syn::PatStruct { path, fields, .. }) => self.bind_fields(
                path,
                fields
                    .iter()
                    .map(|field| (field.member.clone(), &*field.pat))
                    .collect(),
                &value,
            ),
            Pat::TupleStruct(syn::PatTupleStruct { path, elems, .. }) => {
                self.bind_fields(path, numbered(elems)?, &value)
            }
            Pat::Ident(syn::PatIdent {
                by_ref: Some(word), ..
            }) => Err(Error::new_spanned(
                word,
                "kernels have no `ref`; match a reference, as in `match &mut x`",
            )),
            _ => Err(Error::new_spanned(
                pattern,
                "this pattern may not match; use `if let` or `let else`",
            )),
        }
    }

    fn bind_fields(
        &mut self,
        path: &syn::Path,
        fields: Vec<(Member, &Pat)>,
        value: &TokenStream,
    ) -> Result<TokenStream> {
        // Rust checks that no other variant is possible.
        let mut code = variant(path).map_or(
            quote!(),
            |_| at!(path, rt => let _ = || { let #path { .. } = #rt::plain(&#value); };),
        );
        for (member, pattern) in fields {
            let field = twin_field(variant(path), &member);
            code.extend(self.bind(
                pattern,
                at!(member, rt => #rt::Any(&#value).__part(#value.#field)),
            )?);
        }
        Ok(code)
    }

    /// Notes the variables of a pattern that plain Rust matches.
    pub(super) fn bind_on_host(&mut self, pattern: &Pat) {
        match pattern {
            Pat::Ident(name) => self.bound.push(name.ident.clone()),
            Pat::Guard(syn::PatGuard { pat, .. })
            | Pat::Paren(syn::PatParen { pat, .. })
            | Pat::Reference(syn::PatReference { pat, .. }) => self.bind_on_host(pat),
            Pat::Or(syn::PatOr { cases, .. }) => {
                cases.iter().for_each(|case| self.bind_on_host(case))
            }
            Pat::Tuple(syn::PatTuple { elems, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { elems, .. })
            | Pat::Slice(syn::PatSlice { elems, .. }) => {
                elems.iter().for_each(|field| self.bind_on_host(field))
            }
            Pat::Struct(syn::PatStruct { fields, .. }) => fields
                .iter()
                .for_each(|field| self.bind_on_host(&field.pat)),
            _ => {}
        }
    }
}
