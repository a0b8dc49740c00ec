//! `#[kernel]`: a type that builds and compiles the function.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{
    Error, Expr, FnArg, ItemFn, Pat, PathArguments, Result, ReturnType, Safety, Type,
    TypeParamBound,
};

use crate::body::{Body, LINTS};
use crate::device::refuse_qualifiers;
use crate::spans::stretch;
use crate::types::{Types, last_segment, make_static, refuse_foreign, take_attribute};

/// What the signature comes to.
#[derive(Default)]
struct Parameters {
    /// Those that `compile` takes.
    host_names: Vec<syn::Ident>,
    host_types: Vec<Type>,
    /// The types that a launch is held against.
    launch: Vec<TokenStream>,
    declarations: Vec<TokenStream>,
    patterns: Vec<(Pat, syn::Ident)>,
    /// Those of them whose code comes with the arguments.
    with_code: Vec<TokenStream>,
}

pub(crate) fn expand(options: TokenStream, function: ItemFn) -> Result<TokenStream> {
    let ItemFn {
        attrs,
        vis,
        mut sig,
        block,
        ..
    } = function;
    refuse_qualifiers(&sig)?;
    if let ReturnType::Type(_, ty) = &sig.output {
        return Err(Error::new_spanned(
            ty,
            "a kernel returns nothing; write its results to a `&mut [T]`",
        ));
    }
    if let Some(lifetime) = sig.generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "a kernel needs no lifetimes; leave them out",
        ));
    }
    let options = parse_options(options)?;
    let types = Types::new(&mut sig.generics)?;
    let mut parameters = Parameters::default();
    sig.inputs
        .iter_mut()
        .try_for_each(|input| parameters.add(input))?;
    let Parameters {
        host_names,
        host_types,
        launch,
        declarations,
        patterns,
        with_code,
    } = parameters;
    let mut body = Body::new(types);
    body.note_parameters(&sig);
    body.note_on_host(host_names.iter().cloned());
    // The kernel stays in spite of an error, so that its launches have none.
    let code = body
        .function(&patterns, &block)
        .unwrap_or_else(Error::into_compile_error);

    let name = &sig.ident;
    let text = sig.ident.to_string();
    let (generics, arguments, bounds) = sig.generics.split_for_impl();
    let markers = sig.generics.type_params().map(|param| &param.ident);
    let (docs, others): (Vec<_>, Vec<_>) = attrs
        .iter()
        .partition(|attribute| attribute.path().is_ident("doc"));
    // What an unsafe kernel needs of its launches is promised where it is compiled.
    let safety = matches!(sig.safety, Safety::Unsafe(_)).then(|| quote!(unsafe));
    let host = quote!(#(#host_names: #host_types,)*);
    // A `#[host]` parameter may have any of these names.
    let [device, stream, config, passed, target, language, code_of] = [
        "device",
        "stream",
        "config",
        "arguments",
        "target",
        "language",
        "code",
    ]
    .map(|name| syn::Ident::new(name, Span::mixed_site()));
    let (given, codes) = match with_code.is_empty() {
        true => (quote!(), quote!(&[])),
        false => (
            quote!(#code_of: impl ::gpu_hl::lang::Arguments<'a, (#(#with_code,)*)>),
            quote!(&::gpu_hl::__private::Passed::of(#code_of)?.codes),
        ),
    };
    // The code of operators and lazy inputs comes only with a launch.
    let compile = with_code.is_empty().then(|| {
        quote! {
            /// Compiles the kernel for `device`.
            #vis #safety fn compile(#device: &::gpu_hl::Device, #host) -> ::gpu_hl::Result<::gpu_hl::lang::TypedKernel<Self>> {
                ::gpu_hl::lang::TypedKernel::new(#device, &Self::trace(#device.target(), &[], #(&#host_names),*)?)
            }
        }
    });
    let shown: Vec<_> = launch.iter().cloned().map(hide_static).collect();
    let signature = with_code.is_empty().then(|| {
        // A parameter that lacks its bound is reported where it is declared, and not here too.
        let mut lasting = sig.generics.clone();
        lasting
            .type_params_mut()
            .for_each(|param| param.bounds.push(syn::parse_quote!('static)));
        let (generics, ..) = lasting.split_for_impl();
        quote! {
            impl #generics ::gpu_hl::lang::Signature for #name #arguments #bounds {
                type Parameters<'kernel> = (#(#shown,)*);
            }
        }
    });
    // The library's own types hash all their fields.
    let is_hashed = crate::is_in_library();
    let hashed = host_types
        .iter()
        .filter(|_| is_hashed)
        .map(|ty| name_lifetimes(quote!(#ty)));
    let kernel = quote!(::core::any::TypeId::of::<Self>());
    let start = match is_hashed || host_names.is_empty() {
        true => quote!(__passed.launch(#stream, #config, (#kernel, #(&#host_names),*), &__build)),
        false => quote! {
            #[allow(unused_imports)]
            use ::gpu_hl::__private::Opaque as _;
            let __values = [#(::gpu_hl::__private::HostValue(&#host_names).identity()),*];
            __passed.launch_specialized(#stream, #config, #kernel, __values, &__build)
        },
    };
    let entries = quote! {
        #compile

        /// Starts the kernel. The device compiles it the first time for these `#[host]` values, and
        /// keeps it.
        #vis #safety fn launch<'a, 'kernel: 'static>(
            #stream: &::gpu_hl::Stream,
            #config: ::gpu_hl::LaunchConfig,
            #host
            #passed: impl ::gpu_hl::lang::Arguments<'a, (#(#shown,)*)>,
        ) -> ::gpu_hl::Result<()>
        where
            Self: 'static,
            #(for<'any> #hashed: ::core::hash::Hash,)*
        {
            let __passed = ::gpu_hl::__private::Passed::of(#passed)?;
            let __build = || Self::trace(#stream.device().target(), &__passed.codes, #(&#host_names),*);
            #start
        }

        /// The kernel in the IR, for devices like `target`.
        #vis #safety fn build<'a>(#target: &::gpu_hl::lang::Target, #host #given) -> ::gpu_hl::Result<::gpu_hl::ir::Kernel> {
            Self::trace(#target, #codes, #(&#host_names),*)
        }

        /// The source that a device would compile.
        #vis fn source<'a>(#language: ::gpu_hl::Language, #host #given) -> ::gpu_hl::Result<::std::string::String> {
            Ok(Self::trace(&#language.target(), #codes, #(&#host_names),*)?.source(#language))
        }
    };
    let ignored = sig
        .inputs
        .iter()
        .map(|_| quote!(_: impl ::core::marker::Sized));
    let lints: TokenStream = LINTS.parse()?;
    Ok(quote! {
        #(#docs)*
        #[allow(dead_code, non_camel_case_types, missing_debug_implementations)]
        // A call of it in a kernel imports all that is in it, which Rust allows of an enum and not
        // of a struct.
        #vis enum #name #generics #bounds {
            #[doc(hidden)]
            __Marker(::core::marker::PhantomData<fn(#(#markers),*)>),
        }

        #signature

        // It only explains why it cannot be called.
        #[doc(hidden)]
        #[allow(dead_code, unreachable_pub, non_snake_case, clippy::too_many_arguments)]
        #vis fn #name(#(#ignored),*) where for<'any> ::gpu_hl::__private::Kernel: ::gpu_hl::__private::Callable<'any> {}

        #[allow(dead_code, clippy::type_complexity, clippy::too_many_arguments, clippy::missing_safety_doc, clippy::extra_unused_lifetimes, clippy::needless_lifetimes)]
        #(#others)*
        impl #generics #name #arguments #bounds {
            #entries

            #lints
            fn trace(
                __target: &::gpu_hl::lang::Target,
                __codes: &[::gpu_hl::__private::Code],
                #(#host_names: &#host_types),*
            ) -> ::gpu_hl::Result<::gpu_hl::ir::Kernel> {
                ::gpu_hl::__private::build_with_codes(#text, __target, __codes, &|| {
                    #(let #host_names: #host_types = ::core::clone::Clone::clone(#host_names);)*
                    #(#options)*
                    #(#declarations)*
                    #code
                })
            }
        }
    })
}

/// Errors show `'static`, but not a lifetime that is inferred to be it.
fn hide_static(ty: TokenStream) -> TokenStream {
    let rename = |token| match token {
        TokenTree::Ident(word) if word == "static" => {
            syn::Ident::new("kernel", Span::call_site()).into()
        }
        other => other,
    };
    ty.into_iter().map(rename).collect::<TokenStream>()
}

/// A bound cannot leave out a reference's lifetime, so each becomes `'any`.
fn name_lifetimes(ty: TokenStream) -> TokenStream {
    let mut tokens = ty.into_iter().peekable();
    let mut named = TokenStream::new();
    let is_sign = |token: &TokenTree, sign| matches!(token, TokenTree::Punct(punct) if punct.as_char() == sign);
    while let Some(token) = tokens.next() {
        let next = tokens.peek();
        named.extend(match token {
            TokenTree::Group(group) => {
                let group =
                    proc_macro2::Group::new(group.delimiter(), name_lifetimes(group.stream()));
                quote!(#group)
            }
            _ if is_sign(&token, '&') && !next.is_some_and(|next| is_sign(next, '\'')) => {
                quote!(&'any)
            }
            _ if is_sign(&token, '\'') && next.is_some_and(|next| next.to_string() == "_") => {
                tokens.next();
                quote!('any)
            }
            _ => quote!(#token),
        });
    }
    named
}

fn parse_options(options: TokenStream) -> Result<Vec<TokenStream>> {
    let mut calls = Vec::new();
    let parser = syn::meta::parser(|option| {
        let value = || option.value()?.parse::<Expr>();
        calls.push(
            match option.path.get_ident().map(ToString::to_string).as_deref() {
                Some("group") => {
                    value().map(|size| quote!(::gpu_hl::lang::fix_group_size(#size);))?
                }
                Some("groups_per_unit") => {
                    value().map(|groups| quote!(::gpu_hl::lang::groups_per_unit(#groups);))?
                }
                Some("types") if crate::is_in_library() => {
                    value().map(|types| quote!(let __binding = #types.bind();))?
                }
                Some("fast_math") => quote!(::gpu_hl::lang::fast_math();),
                _ => {
                    return Err(option.error(
                        "a kernel's options are `group`, `groups_per_unit` and `fast_math`",
                    ));
                }
            },
        );
        Ok(())
    });
    parser.parse2(options)?;
    Ok(calls)
}

impl Parameters {
    fn add(&mut self, input: &mut FnArg) -> Result<()> {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a kernel cannot be a method"));
        };
        let name = match &*input.pat {
            Pat::Ident(plain) => plain.ident.clone(),
            _ => format_ident!("argument{}", self.launch.len()),
        };
        if take_attribute(&mut input.attrs, "host") {
            self.host_names.push(name);
            self.host_types.push((*input.ty).clone());
            return Ok(());
        }
        let span = input.ty.span();
        let text = name.to_string();
        let mut ty = &*input.ty;
        while let Type::Group(group) = ty {
            ty = &group.elem;
        }
        refuse_foreign(ty)?;
        let (launch, borrow) = match ty {
            Type::Slice(_) => {
                return Err(Error::new_spanned(
                    ty,
                    "a kernel borrows a buffer; write `&` or `&mut` before this",
                ));
            }
            Type::ImplTrait(operator) => return self.add_operator(&name, operator),
            Type::Path(path)
                if path
                    .path
                    .segments
                    .last()
                    .is_some_and(|last| last.ident == "Reader" || last.ident == "Writer") =>
            {
                let position = self.add_with_code(quote!(#ty));
                self.declarations
                    .push(quote!(let #name = &<#ty>::declare(&__codes[#position], #text);));
                self.patterns.push(((*input.pat).clone(), name));
                return Ok(());
            }
            Type::Reference(syn::TypeReference {
                mutability, elem, ..
            }) => (
                quote_spanned!(span=> &'static #mutability #elem),
                quote!(&#mutability),
            ),
            _ => match last_segment(ty) {
                Some(("Texture", arguments)) => {
                    let arguments = arguments.into_iter().skip(1);
                    let mut path = ty.clone();
                    if let Type::Path(syn::TypePath { path, .. }) = &mut path {
                        path.segments
                            .iter_mut()
                            .for_each(|segment| segment.arguments = PathArguments::None);
                    }
                    (
                        quote_spanned!(span=> #path<'static, #(#arguments)*),
                        quote!(),
                    )
                }
                _ => {
                    // One of the library's structs of slices may be a parameter.
                    let mut lasting = ty.clone();
                    make_static(&mut lasting, |lifetime| {
                        crate::is_in_library() && lifetime.ident == "_"
                    });
                    (quote!(#lasting), quote!())
                }
            },
        };
        let declaration = stretch(
            quote_spanned!(span=> ::gpu_hl::__private::declare::<#launch, _>(#text)),
            ty,
        );
        self.declarations
            .push(quote_spanned!(span=> let #name = #borrow #declaration;));
        self.launch.push(launch);
        self.patterns.push(((*input.pat).clone(), name));
        Ok(())
    }

    fn add_with_code(&mut self, ty: TokenStream) -> usize {
        self.launch.push(ty.clone());
        self.with_code.push(ty);
        self.with_code.len() - 1
    }

    fn add_operator(&mut self, name: &syn::Ident, operator: &syn::TypeImplTrait) -> Result<()> {
        let refuse = || {
            Error::new_spanned(
                operator,
                "an operator's type is `impl Fn(..) -> T`, with at least one argument",
            )
        };
        let Some(TypeParamBound::Trait(bound)) = operator.bounds.first() else {
            return Err(refuse());
        };
        let Some(PathArguments::Parenthesized(signature)) =
            bound.path.segments.last().map(|last| &last.arguments)
        else {
            return Err(refuse());
        };
        let ReturnType::Type(_, output) = &signature.output else {
            return Err(refuse());
        };
        let inputs: Vec<_> = signature.inputs.iter().map(|input| &input.ty).collect();
        let names: Vec<_> = (0..inputs.len())
            .map(|i| format_ident!("input{i}"))
            .collect();
        let (input, packed) = match inputs.len() {
            0 => return Err(refuse()),
            1 => (quote!(#(#inputs)*), quote!(#(#names)*)),
            _ => (
                quote!((#(#inputs),*)),
                quote!(::gpu_hl::__private::tuple((#(#names),*))),
            ),
        };
        let position = self.add_with_code(quote!(::gpu_hl::lang::Op<'static, #input, #output>));
        self.declarations.push(quote! {
            let #name = ::gpu_hl::__private::operator::<#input, #output>(&__codes[#position]);
            let #name = |#(#names: ::gpu_hl::lang::Val<#inputs>),*| #name(#packed);
        });
        Ok(())
    }
}
