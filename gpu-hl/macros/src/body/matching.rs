//! `match`, and what comes down to it: `if let`, `while let`, `let else`, `matches!` and `?`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    BinOp, Error, Expr, Ident, Lifetime, Pat, RangeLimits, Result, parse_quote, parse_quote_spanned,
};

use super::{Body, Use, at};
use crate::names::{is_capitalized, twin_field, variant, variant_test};
use crate::spans::{last, stretch};

/// One arm of a `match`.
#[derive(Clone, Copy)]
struct Arm<'a> {
    pattern: &'a Pat,
    guard: Option<&'a Expr>,
    body: &'a Expr,
}

/// What a pattern comes to.
struct Test {
    /// Whether the value matches.
    condition: TokenStream,
    /// The statements that bind the pattern's variables.
    bindings: TokenStream,
}

/// The conditions that `&&` joins, if a `let` is among them.
pub(super) fn let_chain(condition: &Expr) -> Option<Vec<&Expr>> {
    let mut links = Vec::new();
    let mut rest = condition;
    while let Expr::Binary(syn::ExprBinary {
        left,
        op: BinOp::And(_),
        right,
        ..
    }) = rest
    {
        links.insert(0, &**right);
        rest = left;
    }
    links.insert(0, rest);
    links
        .iter()
        .any(|link| matches!(link, Expr::Let(_)))
        .then_some(links)
}

/// `if link { then } else { otherwise }`, with a `match` in place of a `let`.
fn branch_on(link: &Expr, then: &Expr, otherwise: &Expr) -> Expr {
    match link {
        Expr::Let(syn::ExprLet {
            pat,
            expr,
            let_token,
            ..
        }) => {
            parse_quote_spanned!(let_token.span=> match #expr { #pat => #then, _ => #otherwise })
        }
        _ => parse_quote!(if #link { #then } else { #otherwise }),
    }
}

impl Body {
    pub(super) fn if_let(
        &mut self,
        links: &[&Expr],
        then: &Expr,
        otherwise: Option<&Expr>,
        usage: Use,
    ) -> Result<TokenStream> {
        let nothing: Expr = parse_quote!(());
        let nested = |then: Expr| {
            links
                .iter()
                .rfold(then, |then, link| branch_on(link, &then, &nothing))
        };
        match (links, otherwise) {
            (_, None) => self.expression(&nested(then.clone()), Use::Effect),
            ([link], Some(otherwise)) => self.expression(&branch_on(link, then, otherwise), usage),
            // A block to leave spares a copy of the other side for each link.
            (_, Some(otherwise)) => {
                let label = Lifetime {
                    apostrophe: Span::mixed_site(),
                    ident: self.temporary("chain"),
                };
                let taken = nested(parse_quote!(break #label #then));
                self.expression(&parse_quote!(#label: { #taken; #otherwise }), usage)
            }
        }
    }

    /// The statements of `let pattern = subject else { otherwise };`.
    pub(super) fn let_else(
        &mut self,
        pattern: &Pat,
        subject: &Expr,
        otherwise: &Expr,
    ) -> Result<TokenStream> {
        let (opening, name) = self.subject(subject, &[quote!(#pattern => ()), quote!(_ => ())])?;
        let condition = self
            .scoped(|body| body.test(pattern, &quote!(#name)))?
            .condition;
        let leave = |body: &mut Self| body.expression(otherwise, Use::Effect);
        let branch = self.branch(pattern, condition, Use::Effect, |_| Ok(quote!(())), leave)?;
        let bindings = self.test(pattern, &quote!(#name))?.bindings;
        Ok(quote!(#opening #branch; #bindings))
    }

    /// `operand?`.
    pub(super) fn question_mark(&mut self, question: &syn::ExprTry) -> Result<TokenStream> {
        let operand = self.value(&question.expr)?;
        let name = self.temporary("tried");
        let mark = &question.question_token;
        let failure = at!(mark, rt => #rt::Fails::with(#rt::Tried::failure(#name)));
        let fails = at!(mark, rt => #rt::Tried::fails(#name));
        let leave = |body: &mut Self| body.return_with(mark, failure);
        let branch = self.branch(mark, fails, Use::Effect, leave, |_| Ok(quote!(())))?;
        Ok(at!(mark, rt => ({ let #name = #operand; #branch; #rt::Tried::success(#name) })))
    }

    /// A chain of `if`s.
    pub(super) fn match_on_device(
        &mut self,
        choice: &syn::ExprMatch,
        usage: Use,
    ) -> Result<TokenStream> {
        let mut arms = Vec::new();
        let mut checked = Vec::new();
        for syn::Arm { pat, body, .. } in &choice.arms {
            let (pattern, guard) = match pat {
                Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
                pattern => (pattern, None),
            };
            let end = at!(last(body) => ());
            checked.push(if guard.is_some() {
                quote!(#pattern if false => #end)
            } else {
                quote!(#pattern => #end)
            });
            match pattern {
                // Each case binds other fields, so each is an arm.
                Pat::Or(syn::PatOr { cases, .. }) if self.binds(pattern) => {
                    arms.extend(cases.iter().map(|pattern| Arm {
                        pattern,
                        guard,
                        body,
                    }));
                }
                _ => arms.push(Arm {
                    pattern,
                    guard,
                    body,
                }),
            }
        }
        // A tuple of the subjects is a value only where an arm binds all of it.
        let binds_whole = arms.iter().any(|arm| matches!(arm.pattern, Pat::Ident(_)));
        let (opening, name) = match &*choice.expr {
            tuple @ Expr::Tuple(_) if binds_whole => {
                self.subject(&parse_quote!({ #tuple }), &checked)?
            }
            subject => self.subject(subject, &checked)?,
        };
        let chain = self.arms(&arms, &quote!(#name), usage)?;
        Ok(at!(choice.expr => { #opening #chain }))
    }

    fn binds(&mut self, pattern: &Pat) -> bool {
        self.scoped(|body| {
            let outer = body.bound.len();
            body.bind_on_host(pattern);
            body.bound[outer..].iter().any(|name| !is_capitalized(name))
        })
    }

    /// The statements that give a name to what is matched. A closure that never runs has Rust check
    /// the `arms`.
    fn subject(&mut self, subject: &Expr, arms: &[TokenStream]) -> Result<(TokenStream, Ident)> {
        let value = self.unread(subject)?;
        let name = self.temporary("subject");
        let plain = stretch(at!(subject, rt => #rt::plain(&#name)), subject);
        let opening = at!(subject, rt =>
            let #name = #rt::Subject::open(#value);
            #[allow(unused_variables, unreachable_patterns)]
            let _ = || match #plain { #(#arms),* };
        );
        Ok((opening, name))
    }

    /// As `value`, but a variable that is a reference stays one, as do those in a tuple.
    fn unread(&mut self, subject: &Expr) -> Result<TokenStream> {
        match subject {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.unread(expr)
            }
            Expr::Tuple(tuple) if !tuple.elems.is_empty() => {
                let fields = tuple
                    .elems
                    .iter()
                    .map(|field| self.unread(field))
                    .collect::<Result<Vec<_>>>()?;
                Ok(at!(subject, rt => (#(#rt::Subject::open(#fields),)*)))
            }
            _ if self.is_variable(subject) => {
                let place = self.place(subject, super::expression::Access::Read)?;
                Ok(self.any(subject, place, "__matched"))
            }
            _ => self.value(subject),
        }
    }

    fn arms(&mut self, arms: &[Arm<'_>], value: &TokenStream, usage: Use) -> Result<TokenStream> {
        let Some((
            &Arm {
                pattern,
                guard,
                body: code,
            },
            rest,
        )) = arms.split_first()
        else {
            return Ok(quote!(()));
        };
        let with_bindings = |body: &mut Self, code: &dyn Fn(&mut Self) -> Result<TokenStream>| {
            body.scoped(|body| {
                let outer = body.bound.len();
                let bindings = body.test(pattern, value)?.bindings;
                // The guard and the arm bind the same names, and need not both use them.
                let shared = if guard.is_some() {
                    body.bound[outer..].to_vec()
                } else {
                    Vec::new()
                };
                code(body).map(|code| quote!({ #bindings #(let _ = &#shared;)* #code }))
            })
        };
        let taken = |body: &mut Self| {
            with_bindings(body, &|body| match usage {
                Use::Value => body.expected(code),
                Use::Effect => body.expression(code, usage),
            })
        };
        if rest.is_empty() {
            return taken(self);
        }
        let mut condition = self.scoped(|body| body.test(pattern, value))?.condition;
        if let Some(guard) = guard {
            let guard = self.apart(|body| with_bindings(body, &|body| body.value(guard)))?;
            condition = at!(pattern, rt => #rt::and(#condition, || #guard));
        }
        self.branch(pattern, condition, usage, taken, |body| {
            body.arms(rest, value, usage)
        })
    }

    fn test(&mut self, pattern: &Pat, value: &TokenStream) -> Result<Test> {
        let always = at!(pattern, rt => #rt::literal(true));
        let compare = |function: TokenStream, bound: &dyn ToTokens| at!(pattern, rt => #rt::#function(#rt::Any(#value).__receiver(), #rt::literal(#bound)));
        let condition = match pattern {
            Pat::Wild(_) | Pat::Rest(_) => always,
            Pat::Tuple(unit) if unit.elems.is_empty() => always,
            Pat::Paren(inner) => return self.test(&inner.pat, value),
            Pat::Reference(inner) => {
                return self.test(&inner.pat, &at!(pattern, rt => #rt::Any(*#value).__read()));
            }
            Pat::Ident(name) if !is_capitalized(&name.ident) => {
                let inner = name
                    .subpat
                    .as_ref()
                    .map(|(_, inner)| self.test(inner, value))
                    .transpose()?;
                let Test {
                    condition,
                    mut bindings,
                } = inner.unwrap_or(Test {
                    condition: always,
                    bindings: quote!(),
                });
                let plain = Pat::Ident(syn::PatIdent {
                    subpat: None,
                    ..name.clone()
                });
                bindings.extend(self.bind(&plain, value.clone())?);
                // What stands for a `&mut` is written through `DerefMut`.
                let name = &name.ident;
                self.from_patterns.push(name.clone());
                if self.dereferenced.contains(name) {
                    bindings.extend(quote!(let mut #name = #name;));
                }
                return Ok(Test {
                    condition,
                    bindings,
                });
            }
            Pat::Ident(name) if name.ident == "None" => at!(pattern => #value.__is_None()),
            Pat::Path(path) if variant(&path.path).is_some_and(is_camel_case) => {
                return self.test_fields(&path.path, Vec::new(), value);
            }
            Pat::Lit(_) => compare(quote!(eq), pattern),
            Pat::Path(_) | Pat::Ident(_) => compare(quote!(is_constant), pattern),
            Pat::Range(syn::PatRange {
                start, limits, end, ..
            }) => {
                let below = if let RangeLimits::Closed(_) = limits {
                    quote!(le)
                } else {
                    quote!(lt)
                };
                let low = start
                    .as_ref()
                    .map_or(always.clone(), |start| compare(quote!(ge), start));
                let high = end.as_ref().map_or(always, |end| compare(below, end));
                quote!((#low & #high))
            }
            Pat::Or(_) if self.binds(pattern) => {
                let reason =
                    "alternatives that bind names must each be a whole arm, as in `A(x) | B(x) =>`";
                return Err(Error::new_spanned(pattern, reason));
            }
            Pat::Or(syn::PatOr { cases, .. }) => {
                let conditions = cases
                    .iter()
                    .map(|case| Ok(self.test(case, value)?.condition));
                let conditions = conditions.collect::<Result<Vec<_>>>()?;
                quote!((#(#conditions)|*))
            }
            Pat::Struct(syn::PatStruct { path, fields, .. }) => {
                let fields = fields
                    .iter()
                    .map(|field| (field.member.clone(), &*field.pat))
                    .collect();
                return self.test_fields(path, fields, value);
            }
            Pat::TupleStruct(syn::PatTupleStruct { path, elems, .. }) => {
                return self.test_fields(path, super::pattern::numbered(elems)?, value);
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                let parts = elems.iter().enumerate().map(|(position, field)| {
                    let others = elems.iter().enumerate().map(|(other, field)| match field {
                        Pat::Rest(rest) => quote!(#rest),
                        _ if other == position => quote!(__part),
                        _ => quote!(_),
                    });
                    let split = match pattern {
                        Pat::Tuple(_) => at!(pattern, rt => let (#(#others,)*) = #rt::Any(#value).__parts();),
                        _ => at!(pattern, rt => let [#(#others),*] = #rt::array_items(#rt::Any(#value).__receiver());),
                    };
                    let part = quote!(__part);
                    (field, at!(field, rt => #rt::Any(&#value).__part({ #split #part })))
                });
                return self.test_all(always, parts.collect());
            }
            _ => {
                return Err(Error::new_spanned(
                    pattern,
                    "kernels do not support this kind of pattern",
                ));
            }
        };
        Ok(Test {
            condition,
            bindings: quote!(),
        })
    }

    /// Tests a struct, or an enum's variant.
    fn test_fields(
        &mut self,
        path: &syn::Path,
        fields: Vec<(syn::Member, &Pat)>,
        value: &TokenStream,
    ) -> Result<Test> {
        let condition = match variant(path).map(variant_test) {
            Some(test) => at!(path => #value.#test()),
            None => at!(path, rt => #rt::literal(true)),
        };
        let parts = fields.into_iter().map(|(member, pattern)| {
            let field = twin_field(variant(path), &member);
            (
                pattern,
                at!(pattern, rt => #rt::Any(&#value).__part(#value.#field)),
            )
        });
        self.test_all(condition, parts.collect())
    }

    fn test_all(
        &mut self,
        condition: TokenStream,
        parts: Vec<(&Pat, TokenStream)>,
    ) -> Result<Test> {
        let mut all = Test {
            condition,
            bindings: quote!(),
        };
        for (pattern, part) in parts {
            let Test {
                condition,
                bindings,
            } = self.test(pattern, &part)?;
            let earlier = &all.condition;
            all.condition = at!(pattern, rt => #rt::both(#earlier, #condition));
            all.bindings.extend(bindings);
        }
        Ok(all)
    }
}

/// A variant such as `Light`, and no constant such as `MAX`.
fn is_camel_case(name: &Ident) -> bool {
    name.to_string().contains(char::is_lowercase)
}
