//! Rewrites Rust statements into ones that build them into a kernel.
//!
//! Types are left to Rust's compiler: each value becomes a `Val`, whose operators and methods
//! mirror Rust's, and the new tokens keep the user's spans so that errors point there.
//! `gpu_hl::lang::expansion` has all that the output calls.

mod calls;
mod captures;
mod control;
mod effects;
mod expression;
mod macros;
mod matching;
mod messages;
mod pattern;
mod references;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::quote;
use syn::parse::Parser;
use syn::{Block, Error, Expr, Ident, Lifetime, Pat, Result, Stmt};

pub(crate) use captures::Capture;
pub(crate) use expression::swizzle;
pub(crate) use macros::macro_body;
pub(crate) use references::computes_reference;

use crate::types::{Types, take_attribute};

/// What the output does that a user's own code would be warned of.
pub(crate) const LINTS: &str = "#[allow(unreachable_code, unused_labels, unused_parens, unused_braces, unused_mut, \
    unused_imports, clippy::complexity, clippy::style, clippy::pedantic, clippy::nursery, \
    clippy::zero_repeat_side_effects)]";

/// Quotes with the span of `$at`. `$rt` names what the output calls.
macro_rules! at {
    ($at:expr, $rt:ident => $($tokens:tt)*) => {{
        let span = syn::spanned::Spanned::span(&$at);
        let $rt = quote::quote_spanned!(span=> ::gpu_hl::__private);
        quote::quote_spanned!(span=> $($tokens)*)
    }};
    ($at:expr => $($tokens:tt)*) => {
        quote::quote_spanned!(syn::spanned::Spanned::span(&$at)=> $($tokens)*)
    };
}
use at;

/// Whether an expression's value is wanted.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Value,
    Effect,
}

pub(crate) struct Body {
    types: Types,
    /// The variables in scope.
    bound: Vec<Ident>,
    /// What has been captured, if this is an operator.
    captures: Option<Vec<Capture>>,
    /// The macros that have been defined in the function.
    local_macros: Vec<Ident>,
    /// Whether this is what such a macro expands to.
    is_macro: bool,
    /// Each method that is called, and its number of arguments.
    called_methods: Vec<(Ident, usize)>,
    /// Whether a name that is neither bound nor a parameter is an item. Around `op!` and `code!`
    /// are other variables.
    knows_all_variables: bool,
    parameters: Vec<Ident>,
    /// Every name that a loop, an arm or a closure has bound, and so may stand for a reference.
    from_patterns: Vec<Ident>,
    /// Whether `let mut` may bind a value of the host, and a call may run on the host alone.
    admits_host_state: bool,
    /// Whether a `move` closure so far may change its variables.
    has_closure_state: bool,
    /// The parameters that are `&mut`, and the variables that may be.
    borrowed_mutably: Vec<Ident>,
    /// Every name that has been bound with `mut`.
    mutable: Vec<Ident>,
    /// The parameters that are `&`.
    read_only: Vec<Ident>,
    /// The variables that hold values of the host: `#[host]` parameters, and what `host!` gave.
    on_host: Vec<Ident>,
    /// Every name that follows a `*` or precedes a `.` or a `[`, and so may be a reference that is
    /// written through.
    dereferenced: Vec<Ident>,
    /// Every name that a `let` has bound to a borrow.
    borrows: Vec<Ident>,
    /// The variables whose types may follow only from their uses.
    inferred_later: Vec<Ident>,
    /// Those of them that are surely values. Rust finds no method of a value of unknown type, so
    /// they are wrapped first.
    untyped_values: Vec<Ident>,
    /// The expressions, among those being translated, that become values if they are references.
    held: Vec<*const Expr>,
    /// Whether the function's result is a reference that is held as a value.
    holds_result: bool,
    /// The constructs that can be left, innermost last.
    targets: Vec<control::Target>,
    /// The Rust block that is left when the code that follows cannot be reached.
    dead_end: Option<Lifetime>,
    names: usize,
    own_name: Option<Ident>,
    /// Whether a variable may be a `&mut`. Borrowing one anew needs its type to be known by then.
    reborrows: bool,
}

/// `code!`.
pub(crate) fn statements(input: TokenStream) -> Result<TokenStream> {
    let block = Block {
        brace_token: Default::default(),
        stmts: Block::parse_within.parse2(input)?,
    };
    Body::new(Types::default()).fragment(&block)
}

/// The rewriting keeps no attribute of a statement, an arm or a field, so what is configured out
/// would be built.
fn refuse_cfg(tokens: TokenStream) -> Result<()> {
    let mut follows_hash = false;
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            let is_cfg = |first| matches!(first, TokenTree::Ident(name) if name == "cfg" || name == "cfg_attr");
            if follows_hash && group.stream().into_iter().next().is_some_and(is_cfg) {
                return Err(Error::new(
                    group.span(),
                    "kernels have no `#[cfg]`; write `if cfg!(..)`",
                ));
            }
            refuse_cfg(group.stream())?;
        }
        follows_hash = matches!(token, TokenTree::Punct(sign) if sign.as_char() == '#');
    }
    Ok(())
}

/// Adds the names in `tokens` that follow a `*` or precede a `.` or a `[`.
fn find_dereferenced(tokens: TokenStream, found: &mut Vec<Ident>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for pair in tokens.windows(2) {
        match pair {
            [TokenTree::Punct(sign), TokenTree::Ident(name)] if sign.as_char() == '*' => {
                found.push(name.clone())
            }
            [TokenTree::Ident(name), TokenTree::Punct(sign)] if sign.as_char() == '.' => {
                found.push(name.clone())
            }
            [TokenTree::Ident(name), TokenTree::Group(index)]
                if index.delimiter() == Delimiter::Bracket =>
            {
                found.push(name.clone());
            }
            _ => {}
        }
    }
    for token in tokens {
        if let TokenTree::Group(group) = token {
            find_dereferenced(group.stream(), found);
        }
    }
}

impl Body {
    pub(crate) fn new(types: Types) -> Self {
        Self {
            types,
            bound: Vec::new(),
            captures: None,
            local_macros: Vec::new(),
            is_macro: false,
            called_methods: Vec::new(),
            knows_all_variables: false,
            parameters: Vec::new(),
            from_patterns: Vec::new(),
            admits_host_state: crate::is_in_library(),
            has_closure_state: false,
            borrowed_mutably: Vec::new(),
            mutable: Vec::new(),
            read_only: Vec::new(),
            on_host: Vec::new(),
            dereferenced: Vec::new(),
            borrows: Vec::new(),
            inferred_later: Vec::new(),
            untyped_values: Vec::new(),
            held: Vec::new(),
            holds_result: false,
            targets: Vec::new(),
            dead_end: None,
            names: 0,
            own_name: None,
            reborrows: true,
        }
    }

    pub(crate) fn refuse_calls_of(&mut self, name: &Ident) {
        self.own_name = Some(name.clone());
    }

    /// Notes them, and which cannot be written through, which Rust would say with advice that does
    /// not apply.
    pub(crate) fn note_parameters(&mut self, signature: &syn::Signature) {
        self.knows_all_variables = true;
        let output = &signature.output;
        self.holds_result = crate::names::mentions(quote!(#output), "Reference");
        self.parameters.push(Ident::new("self", Span::call_site()));
        for input in &signature.inputs {
            let syn::FnArg::Typed(input) = input else {
                continue;
            };
            let outer = self.bound.len();
            self.bind_on_host(&input.pat);
            self.parameters.extend(self.bound.drain(outer..));
            if let (Pat::Ident(name), syn::Type::Reference(reference)) = (&*input.pat, &*input.ty) {
                let names = if reference.mutability.is_none() {
                    &mut self.read_only
                } else {
                    &mut self.borrowed_mutably
                };
                names.push(name.ident.clone());
            }
        }
    }

    /// Whether the place that the variable `name` is, or refers to, may be written.
    fn may_change(&self, name: &Ident) -> bool {
        !crate::is_in_library()
            && !self.on_host.contains(name)
            && [&self.mutable, &self.borrowed_mutably, &self.from_patterns]
                .iter()
                .any(|names| names.contains(name))
    }

    /// Whether `path` is a variable that may stand for a reference.
    fn may_refer(&self, path: &syn::ExprPath) -> bool {
        path.path.get_ident().is_some_and(|name| {
            let is_bound_so =
                self.from_patterns.contains(name) || self.borrowed_mutably.contains(name);
            is_bound_so && !self.untyped_values.contains(name)
        })
    }

    /// Runs `bind`, and lets it make variables of values of the host if `is_admitted`.
    fn admitting<T>(&mut self, is_admitted: bool, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.admits_host_state;
        self.admits_host_state |= is_admitted;
        let result = bind(self);
        self.admits_host_state = outer;
        result
    }

    fn is_read_only(&self, name: &Ident) -> bool {
        self.read_only.contains(name)
            && self.bound.iter().filter(|bound| *bound == name).count() == 1
    }

    /// Notes variables that hold values of the host.
    pub(crate) fn note_on_host(&mut self, names: impl IntoIterator<Item = Ident>) {
        self.on_host.extend(names);
    }

    /// Whether `expr` is a value of the host, as far as its tokens tell.
    fn is_on_host(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Path(path) => path
                .path
                .get_ident()
                .is_some_and(|name| self.on_host.contains(name)),
            Expr::Macro(call) => call.mac.path.is_ident("host"),
            Expr::Call(call) => {
                matches!(&*call.func, Expr::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "target"))
            }
            Expr::Field(syn::ExprField { base: inner, .. })
            | Expr::MethodCall(syn::ExprMethodCall {
                receiver: inner, ..
            })
            | Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Reference(syn::ExprReference { expr: inner, .. })
            | Expr::Unary(syn::ExprUnary { expr: inner, .. }) => self.is_on_host(inner),
            Expr::Tuple(tuple) => tuple.elems.iter().all(|field| self.is_on_host(field)),
            _ => false,
        }
    }

    /// Makes it the body of an operator, which takes only values and captures what it does not
    /// bind.
    pub(crate) fn enter_operator(&mut self) {
        self.reborrows = false;
        self.captures = Some(Vec::new());
    }

    pub(crate) fn into_captures(self) -> Vec<Capture> {
        self.captures.unwrap_or_default()
    }

    /// An expression for a `block` that stands within other Rust.
    fn fragment(mut self, block: &Block) -> Result<TokenStream> {
        let code = self.function(&[], block)?;
        let lints: TokenStream = LINTS.parse()?;
        Ok(quote!({ #lints let __value = { #code }; __value }))
    }

    /// The statements of a function whose `parameters` are patterns for the values of those names.
    pub(crate) fn function(
        &mut self,
        parameters: &[(Pat, Ident)],
        block: &Block,
    ) -> Result<TokenStream> {
        refuse_cfg(quote!(#block))?;
        find_dereferenced(quote!(#block), &mut self.dereferenced);
        let result = references::tail_of(block)
            .filter(|_| self.holds_result)
            .into_iter()
            .collect();
        let kind = if self.is_macro {
            control::Kind::Macro
        } else {
            control::Kind::Function
        };
        let code = self.holding(result, |body| {
            body.callable(kind, parameters, |body| body.block(block, Use::Value))
        })?;
        let fallback = (!crate::is_in_library()).then(|| {
            let methods = self.missing_methods();
            quote!(
                use ::gpu_hl::__private::{Alias as _, HostDefault as _, Permitted as _, Unscreened as _};
                use ::gpu_hl::__private::{no_twin as __callee, no_twin::__Twin};
                #methods
            )
        });
        Ok(quote! {
            #fallback
            use ::gpu_hl::__private::{Contains as _, Reborrow as _, SetSlot as _, Swizzle as _, Untouched as _};
            use ::gpu_hl::__private::ByComponent as _;
            use ::gpu_hl::lang::Sequence as _;
            #code
        })
    }

    fn scoped<T>(&mut self, within: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.bound.len();
        let result = within(self);
        self.bound.truncate(outer);
        result
    }

    fn temporary(&mut self, stem: &str) -> Ident {
        self.names += 1;
        Ident::new(&format!("__{stem}{}", self.names), Span::mixed_site())
    }

    fn block(&mut self, block: &Block, usage: Use) -> Result<TokenStream> {
        let statements = self.scoped(|body| {
            let last = block.stmts.len().saturating_sub(1);
            let each =
                |(i, stmt)| body.statement(stmt, if i == last { usage } else { Use::Effect });
            block
                .stmts
                .iter()
                .enumerate()
                .map(each)
                .collect::<Result<TokenStream>>()
        })?;
        Ok(at!(block.brace_token.span.join() => { #statements }))
    }

    fn statement(&mut self, stmt: &Stmt, usage: Use) -> Result<TokenStream> {
        match stmt {
            Stmt::Local(local) => self.local(local),
            Stmt::Item(syn::Item::Fn(function)) => {
                let mut function = function.clone();
                let is_marked = take_attribute(&mut function.attrs, "host")
                    || function
                        .attrs
                        .iter()
                        .any(|attribute| attribute.path().is_ident("device"));
                Ok(if is_marked {
                    quote!(#function)
                } else {
                    quote!(#[::gpu_hl::lang::device] #function)
                })
            }
            Stmt::Item(syn::Item::Macro(definition))
                if definition.mac.path.is_ident("macro_rules") =>
            {
                Ok(self.define_macro(definition))
            }
            Stmt::Item(item) => Ok(quote!(#item)),
            Stmt::Expr(expr, None) if usage == Use::Value => self.expected(expr),
            Stmt::Expr(expr, _) => self
                .expression(expr, Use::Effect)
                .map(|code| quote!(#code;)),
            Stmt::Macro(call) => {
                let end = (usage == Use::Effect || call.semi_token.is_some()).then(|| quote!(;));
                self.macro_call(&call.mac).map(|code| quote!(#code #end))
            }
        }
    }

    fn local(&mut self, local: &syn::Local) -> Result<TokenStream> {
        if let (
            Pat::Tuple(patterns),
            Some(syn::LocalInit {
                expr,
                diverge: None,
                ..
            }),
        ) = (&local.pat, &local.init)
            && let Expr::Tuple(tuple) = &**expr
            && tuple.elems.len() == patterns.elems.len()
            && !patterns
                .elems
                .iter()
                .any(|pattern| matches!(pattern, Pat::Rest(_)))
            && local.attrs.is_empty()
        {
            // No tuple is made, so the fields need not be values.
            let values = self.values(&tuple.elems)?;
            let names: Vec<_> = values.iter().map(|_| self.temporary("value")).collect();
            let bindings = patterns.elems.iter().zip(&names).zip(&tuple.elems).map(
                |((pattern, name), value)| {
                    self.admitting(matches!(value, Expr::Closure(_)), |body| {
                        body.bind(pattern, quote!(#name))
                    })
                },
            );
            let bindings = bindings.collect::<Result<TokenStream>>()?;
            return Ok(quote!(#(let #names = #values;)* #bindings));
        }
        let (mut pattern, annotation) = match &local.pat {
            // What the device chooses is no Rust reference.
            Pat::Type(typed)
                if matches!(*typed.ty, syn::Type::Reference(_))
                    && references::is_computed(local) =>
            {
                ((*typed.pat).clone(), None)
            }
            Pat::Type(typed) => ((*typed.pat).clone(), Some(self.types.handle(&typed.ty)?)),
            pattern => (pattern.clone(), None),
        };
        let mut attributes = local.attrs.clone();
        let is_marked = take_attribute(&mut attributes, "host");
        let value = match (&local.init, &mut pattern) {
            (
                Some(syn::LocalInit {
                    expr,
                    diverge: Some((_, otherwise)),
                    ..
                }),
                _,
            ) => {
                return self.let_else(&pattern, expr, otherwise);
            }
            (Some(syn::LocalInit { expr, .. }), _)
                if annotation.is_none() && matches!(**expr, Expr::Closure(_)) =>
            {
                self.named_closure(expr)?
            }
            (Some(init), _) if annotation.is_some() => {
                self.admitting(is_marked, |body| body.expected(&init.expr))?
            }
            (Some(init), _) => self.admitting(is_marked, |body| body.value(&init.expr))?,
            (None, Pat::Ident(later)) => {
                later.mutability = Some(Default::default());
                at!(later => ::gpu_hl::lang::Val::zeroed())
            }
            (None, _) => {
                return Err(Error::new_spanned(
                    pattern,
                    "give these variables their values here",
                ));
            }
        };
        let is_closure = local
            .init
            .as_ref()
            .is_some_and(|init| matches!(*init.expr, Expr::Closure(_)));
        let name = self.temporary("value");
        let annotation = annotation.map(|ty| quote!(: #ty));
        let is_inferred_later = local
            .init
            .as_ref()
            .is_none_or(|init| self.is_inferred_later(&init.expr));
        let outer = self.bound.len();
        let mut bindings = self.admitting(is_marked || is_closure, |body| {
            body.bind(&pattern, quote!(#name))
        })?;
        if is_inferred_later {
            self.inferred_later.extend_from_slice(&self.bound[outer..]);
        }
        if let Some(syn::LocalInit { expr, .. }) = &local.init {
            let is_alias = matches!(&**expr, Expr::Path(path) if self.may_refer(path));
            if is_alias
                || references::borrows_mutably(quote!(#expr))
                || references::is_choice_of_names(expr)
            {
                bindings.extend(self.write_through(outer));
                self.borrowed_mutably
                    .extend_from_slice(&self.bound[outer..]);
            }
            if let Expr::Reference(_) = **expr {
                self.borrows.extend_from_slice(&self.bound[outer..]);
            }
        }
        if let (Pat::Ident(variable), Some(init)) = (&pattern, &local.init) {
            // A `mut` one is a variable of the device, whatever it starts as.
            let is_on_host =
                is_marked || self.is_on_host(&init.expr) && variable.mutability.is_none();
            self.on_host.retain(|earlier| *earlier != variable.ident);
            self.on_host
                .extend(is_on_host.then(|| variable.ident.clone()));
        }
        Ok(quote!(#(#attributes)* let #name #annotation = #value; #bindings))
    }

    fn value(&mut self, expr: &Expr) -> Result<TokenStream> {
        self.expression(expr, Use::Value)
    }

    fn values<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Vec<TokenStream>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }
}
