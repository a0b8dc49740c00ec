//! The macros that kernels have.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{BinOp, Block, Error, Expr, Lit, LitStr, Macro, Result, Stmt, Token};

use super::expression::Access;
use super::{Body, at};
use crate::types::{NO_HEAP, Types};

const KNOWN: &str = "a kernel cannot see into this macro; move its `macro_rules!` into this function, or make it a \
    `#[device]` function. Otherwise kernels have only the macros `print!`, `println!`, `assert!`, `assert_eq!`, \
    `assert_ne!`, their `debug_` forms, `panic!` and its kin, `comment!`, `items!`, `host!`, `matches!` and `cfg!`";

const NO_VALUES: &str = "an assertion's message cannot show values; use `println!`";

fn arguments(call: &Macro) -> Result<Vec<Expr>> {
    Ok(call
        .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?
        .into_iter()
        .collect())
}

fn string(expr: &Expr) -> Result<&LitStr> {
    match expr {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Ok(text),
        _ => Err(Error::new_spanned(
            expr,
            "this needs to be a string literal",
        )),
    }
}

/// Translates what a local macro has expanded to, which follows the names of the local macros and a
/// `;`.
pub(crate) fn macro_body(input: TokenStream) -> Result<TokenStream> {
    let mut body = Body::new(Types::default());
    body.is_macro = true;
    let parse = |input: ParseStream<'_>| {
        while input.parse::<Option<Token![;]>>()?.is_none() {
            body.local_macros.push(input.parse()?);
        }
        Block::parse_within(input)
    };
    let stmts = parse.parse2(input)?;
    // The translation is a block, so the caller would go on with an older variable of that name.
    if let Some(local) = stmts.iter().find(|stmt| matches!(stmt, Stmt::Local(_))) {
        let reason = "a macro in a kernel cannot declare variables for its caller; put its body in double braces";
        return Err(Error::new_spanned(local, reason));
    }
    body.fragment(&Block {
        brace_token: Default::default(),
        stmts,
    })
}

impl Body {
    /// Has each rule of a `macro_rules!` pass its result to [`macro_body`]. Rust still matches the
    /// rules, and keeps names apart.
    pub(super) fn define_macro(&mut self, definition: &syn::ItemMacro) -> TokenStream {
        self.local_macros.extend(definition.ident.clone());
        let names = &self.local_macros;
        let mut rules = TokenStream::new();
        let mut follows_arrow = false;
        for token in definition.mac.tokens.clone() {
            match &token {
                TokenTree::Group(result) if follows_arrow => {
                    let result = result.stream();
                    rules.extend(quote!({
                        ::gpu_hl::__private::macro_body!(#(#names)*; #result)
                    }));
                }
                _ => token.to_tokens(&mut rules),
            }
            follows_arrow = matches!(token, TokenTree::Punct(sign) if sign.as_char() == '>');
        }
        let mut definition = definition.clone();
        definition.mac.tokens = rules;
        quote!(#definition)
    }

    pub(super) fn macro_call(&mut self, call: &Macro) -> Result<TokenStream> {
        if call
            .path
            .get_ident()
            .is_some_and(|name| self.local_macros.contains(name))
        {
            return Ok(at!(call => (#call)));
        }
        let name = call.path.segments.last().map(|last| last.ident.to_string());
        let tokens = &call.tokens;
        Ok(match name.as_deref().unwrap_or_default() {
            "host" => at!(call, rt => #rt::Any(#rt::Any({ #tokens }).__stays()).__read()),
            // The result of an `Index` impl.
            "__place" => {
                let syn::ExprReference {
                    mutability, expr, ..
                } = call.parse_body()?;
                self.place(
                    &expr,
                    if mutability.is_some() {
                        Access::Write
                    } else {
                        Access::Read
                    },
                )?
            }
            "cfg" => at!(call, rt => #rt::literal(#call)),
            "matches" => self.matches(call)?,
            "comment" => at!(call, rt => #rt::comment(&::std::format!(#tokens))),
            "items" => {
                let (item, len) = call.parse_body_with(|input: ParseStream<'_>| {
                    let item = input.parse::<Expr>()?;
                    let _ = input.parse::<Token![;]>()?;
                    let len = input.parse::<Expr>()?;
                    Ok((item, len))
                })?;
                let (item, len, name) = (
                    self.value(&item)?,
                    self.value(&len)?,
                    self.temporary("item"),
                );
                at!(call => { let #name = #item; ::gpu_hl::lang::Items::from_fn(#len, |_| #name) })
            }
            "print" => self.print(call, "")?,
            "println" => self.print(call, "\n")?,
            name @ ("assert" | "assert_eq" | "assert_ne") => self.assertion(call, name)?,
            name @ ("debug_assert" | "debug_assert_eq" | "debug_assert_ne") => self
                .assertion(call, name)
                .map(|code| quote!(if ::core::cfg!(debug_assertions) { #code }))?,
            name @ ("panic" | "unreachable" | "todo" | "unimplemented") => {
                // A fault has a fixed text, so a message keeps its braces.
                let message = match arguments(call)?.first() {
                    Some(text) => format!("{name}: {}", string(text)?.value()),
                    None => name.to_owned(),
                };
                let give_up = self.give_up(call)?;
                at!(call, rt => { #rt::assert(#rt::literal(false), #message); #give_up })
            }
            "vec" | "format" => return Err(Error::new_spanned(call, NO_HEAP)),
            _ => return Err(Error::new_spanned(&call.path, KNOWN)),
        })
    }

    fn matches(&mut self, call: &Macro) -> Result<TokenStream> {
        let (subject, pattern) = call.parse_body_with(|input: ParseStream<'_>| {
            let subject: Expr = input.parse()?;
            input.parse::<Token![,]>()?;
            Ok((subject, input.parse::<TokenStream>()?))
        })?;
        if self.is_on_host(&subject) {
            return Ok(at!(call, rt => #rt::literal(#call)));
        }
        let mut pattern: Vec<_> = pattern.into_iter().collect();
        pattern.pop_if(|last| last.to_string() == ",");
        let choice =
            syn::parse2(at!(call => match (#subject) { #(#pattern)* => true, _ => false }))?;
        self.value(&choice).map(|choice| at!(call => (#choice)))
    }

    fn assertion(&mut self, call: &Macro, name: &str) -> Result<TokenStream> {
        let arguments = arguments(call)?;
        let span = syn::spanned::Spanned::span(call);
        let comparison = match name.rsplit('_').next() {
            Some("eq") => Some(BinOp::Eq(Token![==](span))),
            Some("ne") => Some(BinOp::Ne(Token![!=](span))),
            _ => None,
        };
        let (condition, rest) = match (comparison, &arguments[..]) {
            (None, [condition, rest @ ..]) => (condition.clone(), rest),
            (Some(op), [left, right, rest @ ..]) => {
                let [left, right] = [left, right].map(|side| Box::new(side.clone()));
                (
                    Expr::Binary(syn::ExprBinary {
                        attrs: Vec::new(),
                        left,
                        op,
                        right,
                    }),
                    rest,
                )
            }
            _ => return Err(Error::new_spanned(call, "this assertion lacks an argument")),
        };
        let message = match rest {
            [] => condition.to_token_stream().to_string(),
            [message] => {
                let text = string(message)?.value();
                if text.replace("{{", "").contains('{') {
                    return Err(Error::new_spanned(message, NO_VALUES));
                }
                text.replace("{{", "{").replace("}}", "}")
            }
            [_, more, ..] => return Err(Error::new_spanned(more, NO_VALUES)),
        };
        self.value(&condition)
            .map(|condition| at!(call, rt => #rt::assert(#condition, #message)))
    }

    fn print(&mut self, call: &Macro, end: &str) -> Result<TokenStream> {
        let arguments = arguments(call)?;
        let mut arguments = arguments.iter();
        let format = arguments.next().map_or(
            Ok(LitStr::new("", proc_macro2::Span::call_site())),
            |first| string(first).cloned(),
        )?;
        let refuse = |reason| Error::new(format.span(), reason);
        let source = format.value();
        let mut text = String::new();
        let mut calls = quote!();
        let mut rest = &source[..];
        while let Some(start) = rest.find(['{', '}']) {
            text += &rest[..start];
            rest = &rest[start..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                text += &rest[..1];
                rest = &rest[2..];
                continue;
            }
            let Some((inside, after)) =
                rest.strip_prefix('{').and_then(|open| open.split_once('}'))
            else {
                return Err(refuse("a brace has no partner; write two for one"));
            };
            let value = match inside.strip_suffix(":?").unwrap_or(inside) {
                "" => self.value(
                    arguments
                        .next()
                        .ok_or_else(|| refuse("a `{}` has no argument"))?,
                )?,
                name => {
                    let mut name: syn::Ident = syn::parse_str(name)
                        .map_err(|_| refuse("kernels print `{}` and `{name}` only"))?;
                    name.set_span(format.span());
                    self.value(&syn::parse_quote!(#name))?
                }
            };
            calls.extend(quote!(.text(#text).value(#value)));
            (text, rest) = (String::new(), after);
        }
        if let Some(spare) = arguments.next() {
            return Err(Error::new_spanned(spare, "no `{}` prints this"));
        }
        let text = text + rest + end;
        Ok(at!(call, rt => #rt::Print::default() #calls.text(#text).finish()))
    }
}
