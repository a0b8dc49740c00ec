//! Patterns: those that bind, and those that a `match` tests.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Pat, RangeLimits, Result};

use super::{Body, Use, at};
use crate::spans::{last, stretch};

fn is_constant(name: &syn::PatIdent) -> bool {
    name.ident.to_string().starts_with(char::is_uppercase)
}

impl Body {
    /// The statements that bind the variables of `pattern` to the parts of `value`.
    pub(super) fn bind(&mut self, pattern: &Pat, value: TokenStream) -> Result<TokenStream> {
        match pattern {
            Pat::Ident(syn::PatIdent { by_ref: None, mutability, ident, subpat, .. }) => {
                let inner = subpat.as_ref().map(|(_, inner)| self.bind(inner, value.clone())).transpose()?;
                self.bound.push(ident.clone());
                if mutability.is_some() {
                    self.mutable.retain(|earlier| earlier != ident);
                    self.mutable.push(ident.clone());
                }
                let (text, how) =
                    (ident.to_string(), if mutability.is_some() { quote!(__mutable) } else { quote!(__named) });
                let how = syn::Ident::new(&how.to_string(), ident.span());
                Ok(at!(ident, rt => #inner let #mutability #ident = #rt::Any(#value).#how(#text);))
            }
            Pat::Wild(_) | Pat::Rest(_) => Ok(quote!()),
            Pat::Paren(inner) => self.bind(&inner.pat, value),
            Pat::Reference(inner) => self.bind(&inner.pat, at!(pattern, rt => #rt::Any(*#value).__read())),
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                let (mut names, mut inner) = (Vec::new(), quote!());
                for field in elems {
                    let name = self.temporary("field");
                    inner.extend(self.bind(field, quote!(#name))?);
                    names.push(if let Pat::Rest(rest) = field { quote!(#rest) } else { quote!(#name) });
                }
                Ok(match pattern {
                    Pat::Tuple(_) => at!(pattern, rt => let (#(#names,)*) = #rt::Any(#value).__parts(); #inner),
                    _ => at!(pattern, rt => let [#(#names),*] = #rt::array_items(#value); #inner),
                })
            }
            Pat::Struct(syn::PatStruct { fields, .. }) => fields
                .iter()
                .map(|syn::FieldPat { member, pat, .. }| self.bind(pat, at!(member => #value.#member)))
                .collect(),
            _ => Err(Error::new_spanned(pattern, "a kernel binds names, and takes tuples, arrays and structs apart")),
        }
    }

    /// Notes the variables of a pattern that plain Rust matches.
    pub(super) fn bind_on_host(&mut self, pattern: &Pat) {
        match pattern {
            Pat::Ident(name) => self.bound.push(name.ident.clone()),
            Pat::Guard(syn::PatGuard { pat, .. })
            | Pat::Paren(syn::PatParen { pat, .. })
            | Pat::Reference(syn::PatReference { pat, .. }) => self.bind_on_host(pat),
            Pat::Or(syn::PatOr { cases, .. }) => cases.iter().for_each(|case| self.bind_on_host(case)),
            Pat::Tuple(syn::PatTuple { elems, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { elems, .. })
            | Pat::Slice(syn::PatSlice { elems, .. }) => elems.iter().for_each(|field| self.bind_on_host(field)),
            Pat::Struct(syn::PatStruct { fields, .. }) => fields.iter().for_each(|field| self.bind_on_host(&field.pat)),
            _ => {}
        }
    }

    /// A chain of `if`s. A closure that never runs has Rust check that the arms cover every value.
    pub(super) fn match_on_device(&mut self, choice: &syn::ExprMatch, usage: Use) -> Result<TokenStream> {
        let (value, name) = (self.value(&choice.expr)?, self.temporary("subject"));
        let patterns = choice.arms.iter().map(|arm| match &arm.pat {
            Pat::Guard(syn::PatGuard { pat, .. }) => quote!(#pat if false),
            pattern => quote!(#pattern),
        });
        let patterns: Vec<_> = patterns.collect();
        let ends = choice.arms.iter().map(|arm| at!(last(&arm.body) => ()));
        let subject = stretch(at!(choice.expr, rt => #rt::witness(&#name)), &choice.expr);
        let chain = self.arms(&choice.arms, &quote!(#name), usage)?;
        Ok(at!(choice.expr => {
            let #name = #value;
            #[allow(unused_variables)]
            let _ = || match #subject { #(#patterns => #ends),* };
            #chain
        }))
    }

    fn arms(&mut self, arms: &[syn::Arm], value: &TokenStream, usage: Use) -> Result<TokenStream> {
        let Some((arm, rest)) = arms.split_first() else { return Ok(quote!(())) };
        let (pattern, guard) = match &arm.pat {
            Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
            pattern => (pattern, None),
        };
        let with_bindings = |body: &mut Self, code: &dyn Fn(&mut Self) -> Result<TokenStream>| {
            body.scoped(|body| {
                let outer = body.bound.len();
                let (_, bindings) = body.test(pattern, value)?;
                // The guard and the arm bind the same names, and need not both use them.
                let shared = if guard.is_some() { body.bound[outer..].to_vec() } else { Vec::new() };
                code(body).map(|code| quote!({ #bindings #(let _ = &#shared;)* #code }))
            })
        };
        let taken = |body: &mut Self| with_bindings(body, &|body| body.expression(&arm.body, usage));
        if rest.is_empty() {
            return taken(self);
        }
        let (mut test, _) = self.scoped(|body| body.test(pattern, value))?;
        if let Some(guard) = guard {
            let guard = self.apart(|body| with_bindings(body, &|body| body.value(guard)))?;
            test = at!(pattern, rt => #rt::and(#test, || #guard));
        }
        self.branch(pattern, test, usage, taken, |body| body.arms(rest, value, usage))
    }

    /// Whether `value` matches, and the statements that bind the pattern's variables.
    fn test(&mut self, pattern: &Pat, value: &TokenStream) -> Result<(TokenStream, TokenStream)> {
        let always = at!(pattern, rt => #rt::literal(true));
        let compare = |function: TokenStream, bound: &dyn quote::ToTokens| at!(pattern, rt => #rt::#function(#value, #rt::literal(#bound)));
        let test = match pattern {
            Pat::Wild(_) => always,
            Pat::Paren(inner) => return self.test(&inner.pat, value),
            Pat::Ident(name) if !is_constant(name) => {
                let plain = Pat::Ident(syn::PatIdent { subpat: None, ..name.clone() });
                let test = name.subpat.as_ref().map_or(Ok((always, quote!())), |(_, inner)| self.test(inner, value))?;
                return Ok((test.0, self.bind(&plain, value.clone())?));
            }
            Pat::Lit(_) | Pat::Path(_) | Pat::Ident(_) => compare(quote!(eq), pattern),
            Pat::Range(syn::PatRange { start, limits, end, .. }) => {
                let below = if let RangeLimits::Closed(_) = limits { quote!(le) } else { quote!(lt) };
                let low = start.as_ref().map_or(always.clone(), |start| compare(quote!(ge), start));
                let high = end.as_ref().map_or(always, |end| compare(below, end));
                quote!((#low & #high))
            }
            Pat::Or(syn::PatOr { cases, .. }) => {
                let (tests, bindings): (Vec<_>, TokenStream) =
                    cases.iter().map(|case| self.test(case, value)).collect::<Result<_>>()?;
                if !bindings.is_empty() {
                    return Err(Error::new_spanned(pattern, "bind a name to the whole of this, as in `n @ (1 | 2)`"));
                }
                quote!((#(#tests)|*))
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) => {
                let fields = elems.iter().zip((0..).map(syn::Index::from));
                let (tests, bindings): (Vec<_>, TokenStream) =
                    fields.map(|(field, i)| self.test(field, &quote!(#value.#i))).collect::<Result<_>>()?;
                return Ok((quote!((#always #(& #tests)*)), bindings));
            }
            _ => {
                let reason =
                    "a kernel matches integers, `bool`s and tuples of them; `#[specialize]` matches when building";
                return Err(Error::new_spanned(pattern, reason));
            }
        };
        Ok((test, quote!()))
    }
}
