//! Branches, loops, closures, and the ways out of them.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Attribute, Block, Error, Expr, Ident, Lifetime, Pat, Result, parse_quote};

use super::effects::may_write;
use super::expression::Access;
use super::matching::let_chain;
use super::references::held_parts;
use super::{Body, Use, at};
use crate::names::mentions;

/// A construct that `break`, `continue` or `return` can leave.
pub(super) struct Target {
    kind: Kind,
    label: Option<Lifetime>,
    /// The variable that holds its `Exit`.
    exit: Ident,
    is_left: bool,
    /// Whether it is a `while` or a `loop`, which might never end in a lane that went on after a
    /// panic.
    is_unbounded: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Function,
    /// What a local macro expands to. It is translated apart from the function, which it therefore
    /// cannot leave.
    Macro,
    Loop,
    Turn,
    Block,
}

fn is_marked(attributes: &[Attribute], name: &str) -> Result<bool> {
    match attributes
        .iter()
        .find(|attribute| !attribute.path().is_ident(name))
    {
        Some(other) => Err(Error::new_spanned(
            other,
            format!("the only attribute that can stand here is `#[{name}]`"),
        )),
        None => Ok(!attributes.is_empty()),
    }
}

impl Body {
    pub(super) fn control(&mut self, expr: &Expr, usage: Use) -> Result<TokenStream> {
        match expr {
            Expr::Block(syn::ExprBlock {
                label: None, block, ..
            }) => self.block(block, usage),
            Expr::Block(syn::ExprBlock { label, block, .. }) => {
                let (target, (dead_end, code)) = self.within(Kind::Block, label, |body| {
                    body.may_end(|body| body.block(block, Use::Value))
                })?;
                let exit = &target.exit;
                let end = self.end(&target.exit);
                Ok(
                    at!(expr, rt => { let #exit = #rt::Exit::block(); #dead_end: { #exit.fall(#code) } #end }),
                )
            }
            Expr::Unsafe(syn::ExprUnsafe {
                unsafe_token,
                block,
                ..
            }) => self
                .block(block, usage)
                .map(|block| quote!(#unsafe_token #block)),
            Expr::If(branch) if is_marked(&branch.attrs, "specialize")? => {
                self.chosen_if(branch, usage)
            }
            Expr::If(branch) => {
                if let Some(links) = let_chain(&branch.cond) {
                    let then = &branch.then_branch;
                    let otherwise = branch
                        .else_branch
                        .as_ref()
                        .map(|(_, otherwise)| &**otherwise);
                    return self.if_let(&links, &parse_quote!(#then), otherwise, usage);
                }
                let condition = self.expected(&branch.cond)?;
                let usage = if branch.else_branch.is_some() {
                    usage
                } else {
                    Use::Effect
                };
                let otherwise = |body: &mut Self| match &branch.else_branch {
                    Some((_, otherwise)) => body.expression(otherwise, usage),
                    None => Ok(quote!(())),
                };
                self.branch(
                    &branch.if_token,
                    condition,
                    usage,
                    |body| body.block(&branch.then_branch, usage),
                    otherwise,
                )
            }
            Expr::Match(choice) if is_marked(&choice.attrs, "specialize")? => {
                self.chosen_match(choice, usage)
            }
            Expr::Match(choice) => self.match_on_device(choice, usage),
            Expr::ForLoop(each) => self.for_loop(each),
            Expr::While(syn::ExprWhile {
                label,
                attrs,
                cond,
                body,
                ..
            }) if let_chain(cond).is_some() => self.repeat(
                expr,
                label,
                attrs,
                None,
                &parse_quote!({ if #cond #body else { break } }),
            ),
            Expr::While(repeat) => self.repeat(
                expr,
                &repeat.label,
                &repeat.attrs,
                Some(&repeat.cond),
                &repeat.body,
            ),
            Expr::Loop(repeat) => {
                self.repeat(expr, &repeat.label, &repeat.attrs, None, &repeat.body)
            }
            Expr::Break(leave) => self.leave(
                expr,
                Kind::Loop,
                leave.label.as_ref(),
                leave.expr.as_deref(),
            ),
            Expr::Continue(leave) => self.leave(expr, Kind::Turn, leave.label.as_ref(), None),
            Expr::Return(leave) => self.leave(expr, Kind::Function, None, leave.expr.as_deref()),
            Expr::Closure(closure) if closure.asyncness.is_none() => self.closure(closure, false),
            _ => Err(Error::new_spanned(
                expr,
                "kernels do not support this kind of expression",
            )),
        }
    }

    /// Translates code that has a Rust closure around it, which nothing can leave.
    pub(super) fn apart<T>(&mut self, within: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::take(&mut self.targets), self.dead_end.take());
        let result = self.scoped(within);
        (self.targets, self.dead_end) = outer;
        result
    }

    pub(super) fn callable(
        &mut self,
        kind: Kind,
        parameters: &[(Pat, Ident)],
        code: impl FnOnce(&mut Self) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        self.apart(|body| {
            // A parameter may be a closure.
            let bindings = parameters.iter().map(|(pattern, name)| {
                body.admitting(true, |body| body.bind(pattern, quote!(#name)))
            });
            let bindings = bindings.collect::<Result<TokenStream>>()?;
            let (Target { exit, is_left, .. }, (dead_end, code)) =
                body.within(kind, &None, |body| body.may_end(code))?;
            // Otherwise its result need not be a value.
            if !is_left && !mentions(code.clone(), &dead_end.ident.to_string()) {
                return Ok(quote!(#bindings #code));
            }
            Ok(quote! {
                #bindings
                let #exit = ::gpu_hl::__private::Exit::block();
                #dead_end: { #exit.fall(#code) }
                #exit.finish()
            })
        })
    }

    /// A closure that a `let` binds. No function's signature tells the types of its parameters.
    pub(super) fn named_closure(&mut self, expr: &Expr) -> Result<TokenStream> {
        match expr {
            Expr::Closure(closure) if closure.asyncness.is_none() => self
                .holding(held_parts(expr, Use::Value), |body| {
                    body.closure(closure, body.reborrows)
                }),
            _ => self.value(expr),
        }
    }

    /// If it `takes_values`, a parameter that is used and has no type is a value whose type follows
    /// from the first call.
    fn closure(&mut self, closure: &syn::ExprClosure, takes_values: bool) -> Result<TokenStream> {
        // It would have to copy the function's variables, which a macro's translation does not
        // know.
        if let Some(word) = closure.capture.as_ref().filter(|_| self.is_macro) {
            return Err(Error::new_spanned(
                word,
                "a macro in a kernel can have no `move` closure; use a function",
            ));
        }
        let mut parameters = Vec::new();
        let mut inputs = Vec::new();
        let mut untyped = Vec::new();
        for input in &closure.inputs {
            let name = self.temporary("input");
            let (pattern, ty) = match input {
                Pat::Type(typed) => (
                    &*typed.pat,
                    self.types.handle(&typed.ty).map(|ty| quote!(#ty))?,
                ),
                Pat::Ident(plain) if takes_values && !plain.ident.to_string().starts_with('_') => {
                    untyped.push(plain.ident.clone());
                    (input, quote!(::gpu_hl::lang::Val<_>))
                }
                pattern => (pattern, quote!(_)),
            };
            if let (Pat::Ident(plain), true) = (input, self.reborrows && !takes_values) {
                self.from_patterns.push(plain.ident.clone());
            }
            inputs.push(quote!(#name: #ty));
            parameters.push((pattern.clone(), name));
        }
        let capture = &closure.capture;
        let mut output = closure.output.clone();
        self.types.output(&mut output)?;
        let outer = self.bound.len();
        let code = self.callable(Kind::Function, &parameters, |body| {
            let writable = body.write_through(outer);
            body.inferred_later.extend_from_slice(&untyped);
            body.untyped_values.extend_from_slice(&untyped);
            let code = body.value(&closure.body)?;
            body.inferred_later.retain(|name| !untyped.contains(name));
            body.untyped_values.retain(|name| !untyped.contains(name));
            Ok(if writable.is_empty() {
                code
            } else {
                quote!({ #writable #code })
            })
        })?;
        // Moving a variable's handle would leave the closure with the same variable, and not with a
        // copy.
        let is_moved = |name: &&Ident| {
            capture.is_some()
                && self.bound.contains(name)
                && mentions(code.clone(), &name.to_string())
        };
        let moved: Vec<_> = self.mutable.iter().filter(is_moved).cloned().collect();
        let copies = moved.iter().map(|name| {
            let text = name.to_string();
            at!(name, rt => #[allow(unused_variables)] let mut #name = #rt::Any(#name).__mutable(#text);)
        });
        let mut copies: TokenStream = copies.collect();
        let mut held_state = quote!();
        if moved.iter().any(|name| may_write(&closure.body, name)) {
            self.has_closure_state = true;
            let state = Ident::new(
                "state_that_cannot_be_copied",
                Span::mixed_site().located_at(closure.span()),
            );
            copies.extend(quote!(let #state = ::gpu_hl::__private::ClosureState;));
            held_state = quote!(let _state = &#state;);
        }
        let closure = at!(closure => #capture |#(#inputs),*| #output { #held_state #code });
        Ok(if copies.is_empty() {
            closure
        } else {
            quote!({ #copies #closure })
        })
    }

    /// The `turn` of a loop of the device, which is built once.
    fn built_once(&mut self, turn: TokenStream) -> TokenStream {
        if !self.has_closure_state {
            return turn;
        }
        let is_first = self.temporary("is_first");
        quote!(let mut #is_first = true; while ::gpu_hl::__private::first_turn(&mut #is_first) { #turn })
    }

    fn within<T>(
        &mut self,
        kind: Kind,
        label: &Option<syn::Label>,
        translate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Target, T)> {
        let exit = self.temporary("exit");
        let label = label.as_ref().map(|label| label.name.clone());
        self.targets.push(Target {
            kind,
            label,
            exit,
            is_left: false,
            is_unbounded: false,
        });
        let result = translate(self);
        Ok((self.targets.pop().expect("it was pushed above"), result?))
    }

    /// Translates code that control may not get through, and gives the label of the Rust block to
    /// put around it.
    fn may_end(
        &mut self,
        translate: impl FnOnce(&mut Self) -> Result<TokenStream>,
    ) -> Result<(Lifetime, TokenStream)> {
        let label = Lifetime {
            apostrophe: Span::mixed_site(),
            ident: self.temporary("end"),
        };
        let outer = self.dead_end.replace(label.clone());
        let code = translate(self);
        self.dead_end = outer;
        Ok((label, code?))
    }

    /// The value of a construct, if control gets past it.
    fn end(&self, exit: &Ident) -> TokenStream {
        // Until something is left, only an endless loop stops control, and then what follows does
        // not matter.
        match self
            .dead_end
            .as_ref()
            .filter(|_| self.targets.iter().any(|target| target.is_left))
        {
            Some(dead_end) => {
                quote!(match #exit.end() { Some(value) => value, None => break #dead_end })
            }
            None => quote!(#exit.finish()),
        }
    }

    fn leave(
        &mut self,
        expr: &Expr,
        kind: Kind,
        label: Option<&Lifetime>,
        value: Option<&Expr>,
    ) -> Result<TokenStream> {
        let value = value.map_or(Ok(quote!(())), |value| self.expected(value))?;
        self.leave_with(expr, kind, label, value)
    }

    pub(super) fn return_with(
        &mut self,
        source: &impl quote::ToTokens,
        value: TokenStream,
    ) -> Result<TokenStream> {
        self.leave_with(source, Kind::Function, None, value)
    }

    /// What follows the fault of a `panic!`. The lane skips the rest of its branch, whose value is
    /// zeros, and leaves the function's unbounded loops. It does not return, so that it still meets
    /// the barriers that follow.
    pub(super) fn give_up(&self, source: &impl quote::ToTokens) -> Result<TokenStream> {
        let Some(dead_end) = &self.dead_end else {
            return Err(Error::new_spanned(
                source,
                "a guard cannot panic; use `if` within the arm",
            ));
        };
        let unbounded = self.targets.iter().find(|target| target.is_unbounded);
        let abandon = unbounded.map(|Target { exit, .. }| quote!(#exit.abandon();));
        Ok(at!(source => #abandon break #dead_end))
    }

    fn leave_with(
        &mut self,
        expr: &impl quote::ToTokens,
        kind: Kind,
        label: Option<&Lifetime>,
        value: TokenStream,
    ) -> Result<TokenStream> {
        let fits = |target: &&mut Target| match label {
            Some(_) => {
                target.label.as_ref() == label
                    && (target.kind == kind || target.kind == Kind::Block && kind == Kind::Loop)
            }
            None => target.kind == kind,
        };
        let Some((target, dead_end)) = self
            .targets
            .iter_mut()
            .rev()
            .find(fits)
            .zip(self.dead_end.as_ref())
        else {
            return Err(Error::new_spanned(
                expr,
                "there is nothing to leave here; a closure, a guard or a macro cannot be left",
            ));
        };
        target.is_left = true;
        let exit = &target.exit;
        Ok(at!(expr => { #exit.leave(#value); break #dead_end }))
    }

    pub(super) fn branch(
        &mut self,
        source: &impl quote::ToTokens,
        condition: TokenStream,
        usage: Use,
        then: impl FnOnce(&mut Self) -> Result<TokenStream>,
        otherwise: impl FnOnce(&mut Self) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        let exit = self.temporary("exit");
        let then = self.may_end(then)?;
        let otherwise = self.may_end(otherwise)?;
        let [then, otherwise] = [then, otherwise].map(|(dead_end, code)| match usage {
            Use::Value => at!(code => #dead_end: { #exit.fall(#code) }),
            Use::Effect => at!(code => #dead_end: { #code; #exit.fall(()) }),
        });
        let end = self.end(&exit);
        Ok(at!(source, rt => {
            let #exit = #rt::Exit::branch(#condition);
            if #exit.then() { #then }
            if #exit.otherwise() { #otherwise }
            #end
        }))
    }

    /// What plain Rust decides by.
    pub(super) fn known(&mut self, expr: &Expr) -> Result<TokenStream> {
        // Reading would make a constant of a host value such as an `Option`.
        match expr {
            Expr::Macro(call) if call.mac.path.is_ident("host") => {
                let tokens = &call.mac.tokens;
                Ok(at!(expr, rt => #rt::Any({ #tokens }).__known()))
            }
            Expr::Path(_)
            | Expr::Field(_)
            | Expr::Call(_)
            | Expr::MethodCall(_)
            | Expr::Unary(_) => {
                let place = self.admitting(true, |body| body.place(expr, Access::Read))?;
                Ok(self.any(expr, place, "__known"))
            }
            _ => self
                .value(expr)
                .map(|value| at!(expr, rt => #rt::Any(#value).__known())),
        }
    }

    fn chosen_if(&mut self, branch: &syn::ExprIf, usage: Use) -> Result<TokenStream> {
        let (condition, then) = self.scoped(|body| -> Result<_> {
            let condition = match &*branch.cond {
                Expr::Let(syn::ExprLet { pat, expr, .. }) => {
                    let value = body.known(expr)?;
                    body.bind_on_host(pat);
                    quote!(let #pat = #value)
                }
                condition => body.known(condition)?,
            };
            Ok((condition, body.block(&branch.then_branch, usage)?))
        })?;
        let otherwise = match branch
            .else_branch
            .as_ref()
            .map(|(_, otherwise)| &**otherwise)
        {
            Some(Expr::If(next)) => self.chosen_if(next, usage)?,
            Some(otherwise) => self.expression(otherwise, usage)?,
            None => quote!(),
        };
        Ok(at!(branch.if_token => (if #condition #then else { #otherwise })))
    }

    fn chosen_match(&mut self, choice: &syn::ExprMatch, usage: Use) -> Result<TokenStream> {
        let value = self.known(&choice.expr)?;
        let arms = choice.arms.iter().map(
            |syn::Arm {
                 pat, body: code, ..
             }| {
                self.scoped(|body| {
                    body.bind_on_host(pat);
                    let end = (usage == Use::Effect).then(|| quote!(;));
                    body.expression(code, usage)
                        .map(|code| quote!(#pat => { #code #end }))
                })
            },
        );
        let arms = arms.collect::<Result<TokenStream>>()?;
        Ok(at!(choice.match_token => (match #value { #arms })))
    }

    /// One turn of a loop, which `continue` leaves.
    fn turn(&mut self, label: &Option<syn::Label>, block: &Block) -> Result<TokenStream> {
        let (Target { exit, .. }, (dead_end, code)) = self.within(Kind::Turn, label, |body| {
            body.may_end(|body| body.block(block, Use::Effect))
        })?;
        let end = self.end(&exit);
        Ok(
            quote!(let #exit = ::gpu_hl::__private::Exit::block(); #dead_end: { #code; #exit.fall(()) } #end;),
        )
    }

    fn for_loop(&mut self, each: &syn::ExprForLoop) -> Result<TokenStream> {
        let source = match &*each.expr {
            variable if self.is_variable(variable) => {
                let place = self.place(variable, Access::Read)?;
                let iterated = self.any(variable, place, "__iterated");
                at!(variable, rt => #rt::Any(#iterated).__read())
            }
            source => self.value(source)?,
        };
        let item = self.temporary("item");
        let (Target { exit, .. }, (dead_end, turn)) =
            self.within(Kind::Loop, &each.label, |body| {
                body.may_end(|body| {
                    body.scoped(|body| {
                        let outer = body.bound.len();
                        let bindings = body.bind(&each.pat, quote!(#item))?;
                        // What stands for a `&mut` is written through `DerefMut`.
                        let names = if let Expr::Range(_) = *each.expr {
                            Vec::new()
                        } else {
                            body.bound[outer..].to_vec()
                        };
                        body.from_patterns.extend_from_slice(&names);
                        let turn = body.turn(&each.label, &each.body)?;
                        Ok(quote!(#bindings #(let mut #names = #names;)* #turn))
                    })
                })
            })?;
        let unrolled = is_marked(&each.attrs, "unroll")?;
        let code = match &*each.expr {
            // The commonest loop is built just once, so its body needs no closure.
            Expr::Range(syn::ExprRange {
                limits: syn::RangeLimits::HalfOpen(_),
                end: Some(_),
                ..
            }) if !unrolled => {
                let turn = self.built_once(turn);
                at!(each.expr, rt => let (#exit, #item) = #rt::begin_range(#source); #dead_end: { #turn })
            }
            _ => {
                let turn = quote!(|#exit, #item| { #dead_end: { #turn return true } false });
                at!(each.expr, rt => let #exit = #rt::begin_for(#source, #unrolled, #turn);)
            }
        };
        let end = self.end(&exit);
        Ok(at!(each.expr => { #code #end }))
    }

    fn repeat(
        &mut self,
        expr: &Expr,
        label: &Option<syn::Label>,
        attributes: &[Attribute],
        condition: Option<&Expr>,
        block: &Block,
    ) -> Result<TokenStream> {
        let unrolled = is_marked(attributes, "unroll")?;
        let (target, (dead_end, turn)) = self.within(Kind::Loop, label, |body| {
            body.targets
                .last_mut()
                .expect("it was just pushed")
                .is_unbounded = !unrolled;
            body.may_end(|body| {
                let leave = |body: &mut Self| body.leave(expr, Kind::Loop, None, None);
                let test = match condition {
                    Some(condition) if unrolled => {
                        let holds = body.known(condition)?;
                        let leave = leave(body)?;
                        quote!(if !#holds #leave)
                    }
                    Some(condition) => {
                        let holds = body.expected(condition)?;
                        body.branch(condition, holds, Use::Effect, |_| Ok(quote!(())), leave)?
                    }
                    None => quote!(),
                };
                body.turn(label, block).map(|turn| quote!(#test; #turn))
            })
        })?;
        let exit = &target.exit;
        let turns = self.temporary("turns");
        let unit = (!target.is_left).then(|| quote!(::<()>));
        let code = match unrolled {
            true => at!(expr, rt =>
                let (#exit, mut #turns) = (#rt::Exit #unit::block(), 0);
                #dead_end: { while #rt::another_turn(&mut #turns) { #turn } }
            ),
            false => {
                let turn = self.built_once(turn);
                at!(expr, rt => let #exit = #rt::Exit #unit::endless(); #dead_end: { #turn })
            }
        };
        Ok(match self.dead_end.as_ref().filter(|_| !target.is_left) {
            Some(outer) => quote!({ #code #exit.finish(); break #outer }),
            None => {
                let end = self.end(exit);
                quote!({ #code #end })
            }
        })
    }
}
