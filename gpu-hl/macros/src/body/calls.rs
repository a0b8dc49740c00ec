//! Calls, and how they reach the twin of a `#[device]` function.
//!
//! A macro cannot see whether a name has a twin, so the output lets Rust's own lookup decide. Each
//! twin comes with a function that takes the plain function and gives the twin, and a fallback
//! gives any other function back.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ExprPath, Ident, PathArguments, Result, Token};

use super::effects::root;
use super::expression::{Access, computes, is_named, is_place, writes};
use super::messages::typed;
use super::references::keeps_arguments;
use super::{Body, at};
use crate::names::{is_capitalized, picker};
use crate::spans::stretch;
use crate::types::{HANDLES, NO_HEAP, PRIMITIVES};

/// Types of the library, whose functions have no twins.
const LIBRARY_TYPES: [&str; 5] = ["Val", "LookBack", "Option", "Result", "Default"];

/// Generic types of the library, whose names users also give to their own.
const COMMON_TYPES: [&str; 4] = ["Complex", "Vec2", "Vec3", "Vec4"];

type Arguments = Punctuated<Expr, Token![,]>;

/// The names in a path, last first.
fn names(path: &ExprPath) -> Vec<String> {
    path.path
        .segments
        .iter()
        .rev()
        .map(|segment| segment.ident.to_string())
        .collect()
}

/// Whether the function depends on types alone, so that nobody can tell when it runs.
fn is_pure(path: &ExprPath) -> bool {
    names(path)
        .first()
        .is_some_and(|name| ["size_of", "align_of", "packed_size"].contains(&name.as_str()))
}

fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Path(path) => path
            .path
            .segments
            .last()
            .is_some_and(|last| is_capitalized(&last.ident)),
        Expr::Reference(reference) => is_constant(&reference.expr),
        _ => false,
    }
}

/// Types that change behind a `&`, where no check of `let mut` would see it.
fn has_hidden_state(ty: &str) -> bool {
    ["Cell", "RefCell", "OnceCell", "Mutex", "RwLock"].contains(&ty) || ty.starts_with("Atomic")
}

impl Body {
    pub(super) fn method_call(
        &mut self,
        call: &syn::ExprMethodCall,
        access: Access,
    ) -> Result<TokenStream> {
        let syn::ExprMethodCall {
            receiver,
            method,
            turbofish,
            args,
            ..
        } = call;
        self.note_method(call);
        let place = self.place(
            receiver,
            if writes(method) {
                Access::Write
            } else {
                access
            },
        )?;
        let is_lookup = method == "get" || method == "get_mut";
        let mut arguments = match &args.iter().collect::<Vec<_>>()[..] {
            [message @ Expr::Lit(_)] if method == "expect" => vec![quote!(#message)],
            // An atomic's `swap` ends with an ordering.
            [first, second]
                if method == "swap"
                    && (self.is_variable(second) || !matches!(second, Expr::Path(_))) =>
            {
                vec![self.index(first)?, self.index(second)?]
            }
            [index @ (Expr::Range(_) | Expr::Lit(_))] if is_lookup => vec![self.index(index)?],
            // The receiver may be a user's table, whose key is any argument.
            [index] if is_lookup && !crate::is_in_library() => {
                let argument = self.argument(index)?;
                vec![stretch(
                    at!(index, rt => #rt::Any(#argument).__index()),
                    index,
                )]
            }
            _ if keeps_arguments(method) => self.kept(args)?,
            _ => self.arguments(args)?,
        };
        let is_computing = computes(method) && !args.is_empty();
        let is_shared = self.watch_receiver(call, is_computing, &mut arguments)?;
        let receiver = if is_computing {
            self.any(receiver, place, "__computing")
        } else if method == "get" && args.len() == 1 {
            at!(receiver, rt => #rt::Any(&#place).__indexed())
        } else if is_shared && is_named(receiver) {
            at!(receiver => #place.__alias())
        } else if matches!(**receiver, Expr::Call(_) | Expr::Struct(_)) && !crate::is_in_library() {
            at!(receiver, rt => #rt::Any(#place).__temporary())
        } else {
            place
        };
        if (method == "clone" || method == "to_owned") && args.is_empty() && !crate::is_in_library()
        {
            return Ok(stretch(
                at!(method, rt => #rt::Any(#receiver.clone()).__cloned()),
                call,
            ));
        }
        let code = stretch(
            at!(method => #receiver.#method #turbofish(#(#arguments),*)),
            call,
        );
        let is_of_constant = is_constant(&call.receiver) && method != "len" && method != "is_empty";
        Ok(if is_of_constant {
            self.refusing_host_call(call, args, code)
        } else {
            code
        })
    }

    /// `code`, the translation of `call`. If no argument is of the device, the call must add
    /// something to the kernel.
    fn refusing_host_call(
        &self,
        call: &impl ToTokens,
        arguments: &Arguments,
        code: TokenStream,
    ) -> TokenStream {
        let is_of_host = |argument| self.is_on_host(argument) || is_constant(argument);
        if self.admits_host_state || !arguments.iter().all(is_of_host) {
            return code;
        }
        stretch(at!(call, rt => #rt::HostCall::begin().end(#code)), call)
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Result<TokenStream> {
        let function = match &*call.func {
            Expr::Path(path) => {
                match &names(path).iter().map(String::as_str).collect::<Vec<_>>()[..] {
                    [name, ..] if name.starts_with(char::is_uppercase) => {
                        return self.construct(call, &path.path);
                    }
                    [name]
                        if self
                            .own_name
                            .as_ref()
                            .is_some_and(|own| own == name && !self.bound.contains(own)) =>
                    {
                        return Err(Error::new_spanned(
                            call,
                            "kernels have no recursion; use a loop",
                        ));
                    }
                    [_, "Vec" | "String" | "Box", ..] => {
                        return Err(Error::new_spanned(call, NO_HEAP));
                    }
                    [_, ty, ..] if has_hidden_state(ty) => {
                        let reason = "this would change once, while the kernel is built; use `let mut`, or `host!` if you mean that";
                        return Err(Error::new_spanned(call, reason));
                    }
                    ["default", _, ..] if call.args.is_empty() && !crate::is_in_library() => {
                        let value = stretch(
                            at!(call, rt => #rt::Any::<fn() -> _>(#path).__default()),
                            call,
                        );
                        return Ok(self.refusing_host_call(call, &call.args, value));
                    }
                    _ => self.function_path(path),
                }
            }
            other => self
                .place(other, Access::Read)
                .map(|function| quote!((#function)))?,
        };
        let mut arguments = self.arguments(&call.args)?;
        for (argument, code) in call
            .args
            .iter()
            .zip(&mut arguments)
            .filter(|_| !crate::is_in_library())
        {
            if matches!(argument, Expr::Reference(syn::ExprReference { mutability: Some(_), expr, .. }) if is_place(expr))
            {
                *code = stretch(at!(argument, rt => #rt::Any(#code).__passed()), argument);
            }
        }
        let code = at!(call => #function(#(#arguments),*));
        let is_item =
            matches!(&*call.func, Expr::Path(path) if self.is_function(path) && !is_pure(path));
        Ok(if is_item {
            self.refusing_host_call(call, &call.args, code)
        } else {
            code
        })
    }

    /// Whether `path`, which is used as a value, names a function and no variable or constant.
    pub(super) fn is_function(&self, path: &ExprPath) -> bool {
        match path.path.get_ident() {
            Some(name) => self.knows_all_variables && !is_capitalized(name) && !self.is_local(name),
            None => path
                .path
                .segments
                .last()
                .is_some_and(|last| !is_capitalized(&last.ident)),
        }
    }

    fn is_local(&self, name: &Ident) -> bool {
        self.bound.contains(name) || self.parameters.contains(name)
    }

    /// What a kernel calls for the function `path`.
    pub(super) fn function_path(&self, path: &ExprPath) -> TokenStream {
        let Some(last) = path.path.segments.last() else {
            return quote!(#path);
        };
        let function = &last.ident;
        let names = names(path);
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let mut owner = path.path.clone();
        owner.segments = path
            .path
            .segments
            .iter()
            .take(names.len() - 1)
            .cloned()
            .collect();
        match names[..] {
            [_] if path.qself.is_none() && self.is_local(function) => quote!(#path),
            ["swap" | "replace" | "take", "mem", ..] => {
                standard(&owner, at!(owner => Discriminant<()>), quote!(#function))
            }
            ["min" | "max", "cmp", ..] => {
                standard(&owner, at!(owner => Reverse<()>), quote!(#function))
            }
            [
                "once" | "repeat" | "repeat_n" | "repeat_with" | "from_fn" | "successors",
                "iter",
                ..,
            ] => standard(
                &owner,
                at!(owner => Empty<()>),
                quote!(generators::#function),
            ),
            ["from_fn", "array", ..] => standard(
                &owner,
                at!(owner => TryFromSliceError),
                at!(path => array_from_fn),
            ),
            [name, ty, ..] if COMMON_TYPES.contains(&ty) => {
                let is_inferred = owner
                    .segments
                    .last()
                    .is_some_and(|last| last.arguments.is_empty());
                let may_be_users = is_inferred && name != "default" && !crate::is_in_library();
                if may_be_users {
                    function_of_common_type(path, ty, function)
                } else {
                    quote!(#path)
                }
            }
            ["from", ty, ..] if !LIBRARY_TYPES.contains(&ty) => {
                at!(path, rt => #rt::convert::<#owner, _>)
            }
            [name, ty] if PRIMITIVES.contains(&ty) && name != "default" => {
                at!(path => ::gpu_hl::lang::Val::<#owner>::#last)
            }
            ["swap" | "replace" | "take"] => {
                let function = self.free_function(path);
                at!(path, rt => #rt::not_of_mem(#function))
            }
            _ if crate::is_in_library() => quote!(#path),
            ["default", _, ..] => quote!(#path),
            [_, ty, ..] if HANDLES.contains(&ty) || LIBRARY_TYPES.contains(&ty) => quote!(#path),
            _ if is_pure(path) => quote!(#path),
            _ if path.qself.is_some()
                || names
                    .get(1)
                    .is_some_and(|ty| ty.starts_with(char::is_uppercase)) =>
            {
                associated_function(path, function)
            }
            _ => self.free_function(path),
        }
    }

    /// `use` imports a function together with the module of its twin. Without one, both names keep
    /// the meaning that the function's first lines give them.
    fn free_function(&self, path: &ExprPath) -> TokenStream {
        if crate::is_in_library() {
            return quote!(#path);
        }
        let mut name = path.path.clone();
        name.segments
            .iter_mut()
            .for_each(|segment| segment.arguments = PathArguments::None);
        let twin = quote!({ use #name as __callee; { use __callee::*; __Twin } });
        require_marked(at!(path => (#twin).pick(#path)), path)
    }

    pub(super) fn arguments<'a>(
        &mut self,
        arguments: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Vec<TokenStream>> {
        arguments
            .into_iter()
            .map(|argument| self.argument(argument))
            .collect()
    }

    fn argument(&mut self, argument: &Expr) -> Result<TokenStream> {
        let is_reference = match argument {
            Expr::Path(path) => self.may_refer(path),
            // A copy of the handle is borrowed, since Rust cannot see through `DerefMut` that two
            // fields are apart.
            Expr::Reference(syn::ExprReference {
                mutability, expr, ..
            }) => {
                let is_contested = matches!(**expr, Expr::Field(_))
                    && root(expr).is_some_and(|name| self.may_change(name));
                is_place(expr)
                    && (mutability.is_some() || is_contested)
                    && !self.is_on_host(argument)
            }
            _ => matches!(argument, Expr::Field(_)),
        };
        let is_on_host = is_place(argument) && self.is_on_host(argument);
        let code = if is_on_host {
            let place = self.place(argument, Access::Read)?;
            let kept = self.any(argument, place, "__stays");
            at!(argument, rt => #rt::Any(#kept).__read())
        } else if is_reference && !crate::is_in_library() {
            let place = self.place(argument, Access::Read)?;
            let unread = self.any(argument, place, "__unread");
            let slot = quote!(&mut ::core::option::Option::None);
            at!(argument, rt => #rt::Any(#rt::Any(#rt::Any(#unread).__borrow(#slot)).__read()).__lend(#slot))
        } else {
            self.lent(argument)?
        };
        let code = if is_on_host {
            code
        } else {
            typed(argument, self.followed(argument, code))
        };
        Ok(stretch(code, argument))
    }
}

/// The kernels' `function` for one of the standard library. Rust checks that `module` is that
/// library's, by its `witness`.
fn standard(module: &syn::Path, witness: TokenStream, function: TokenStream) -> TokenStream {
    at!(module, rt => #rt::Callee::new(#rt::#function).__standard({
        use #rt::not_standard::*;
        {
            use #module::*;
            ::core::marker::PhantomData::<#witness>
        }
    }))
}

/// An inherent function comes before a trait's, and so does one that a bound gives to a type
/// parameter.
fn associated_function(path: &ExprPath, function: &Ident) -> TokenStream {
    let picker = picker(function);
    let fallback = quote! {
        #[allow(dead_code, non_snake_case)]
        trait __Fallback {
            fn #picker<F, Signature>(function: F) -> ::gpu_hl::__private::Callee<F, Signature> {
                ::gpu_hl::__private::Callee::new(function)
            }
        }
        impl<T: ?::core::marker::Sized> __Fallback for T {}
    };
    pick(path, &picker, &fallback)
}

/// As [`associated_function`], where the type is the user's or the library's `ty`.
///
/// A fallback for all types would leave the parameter of the library's unknown, so that has one of
/// its own.
fn function_of_common_type(path: &ExprPath, ty: &str, function: &Ident) -> TokenStream {
    let picker = picker(function);
    let ty = Ident::new(ty, function.span());
    let private = quote!(::gpu_hl::__private);
    let of_users_type = if function == "from" {
        quote! {
            fn #picker<T: ::gpu_hl::lang::Data>(_: fn(T) -> Self)
                -> #private::Callee<fn(::gpu_hl::lang::Val<T>) -> ::gpu_hl::lang::Val<Self>, ()>
            where
                Self: #private::ops::From<T>,
            {
                #private::Callee::new(#private::convert)
            }
        }
    } else {
        quote!(fn #picker<F, Signature>(function: F) -> #private::Callee<F, Signature> { #private::Callee::new(function) })
    };
    let fallbacks = quote! {
        #[allow(dead_code, non_snake_case)]
        trait __OfLibrary {
            fn #picker<F>(function: F) -> #private::Callee<F, ()> {
                #private::Callee::new(function)
            }
        }
        impl __OfLibrary for ::gpu_hl::prelude::#ty<f32> {}
        #[allow(dead_code, non_snake_case)]
        trait __OfUser: ::gpu_hl::lang::Data { #of_users_type }
        impl<T: #private::DerivedEquality> __OfUser for T {}
    };
    pick(path, &picker, &fallbacks)
}

/// Gives the function `path` to the `picker` of its type, or else to that of the `fallbacks`.
fn pick(path: &ExprPath, picker: &Ident, fallbacks: &TokenStream) -> TokenStream {
    let mut lookup = path.clone();
    if let Some(last) = lookup.path.segments.last_mut() {
        *last = picker.clone().into();
    }
    let found = quote!({
        #fallbacks
        #lookup
    });
    require_marked(at!(path => (#found)(#path)), path)
}

/// The function that `callee` holds. Rust refuses it, at its name, if it runs on the host and gives
/// a plain value.
fn require_marked(callee: TokenStream, path: &ExprPath) -> TokenStream {
    let name = path.path.segments.last().map(|last| &last.ident);
    stretch(at!(name => #callee.__screened().__marked()), path)
}
