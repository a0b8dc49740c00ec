//! `#[kernel]`: a type that builds and compiles the function.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, Expr, FnArg, ItemFn, Pat, PathArguments, Result, ReturnType, Safety, Type, TypeParamBound};

use crate::body::{Body, LINTS};
use crate::device::refuse_qualifiers;
use crate::types::{Types, last_segment, take_attribute};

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
    operators: usize,
}

pub(crate) fn expand(options: TokenStream, function: ItemFn) -> Result<TokenStream> {
    let ItemFn { attrs, vis, mut sig, block, .. } = function;
    refuse_qualifiers(&sig)?;
    if let ReturnType::Type(_, ty) = &sig.output {
        return Err(Error::new_spanned(ty, "a kernel returns nothing; write its results to a `&mut [T]`"));
    }
    if let Some(lifetime) = sig.generics.lifetimes().next() {
        return Err(Error::new_spanned(lifetime, "a kernel needs no lifetimes; leave them out"));
    }
    let (options, types) = (parse_options(options)?, Types::new(&mut sig.generics)?);
    let mut parameters = Parameters::default();
    sig.inputs.iter_mut().try_for_each(|input| parameters.add(input))?;
    let Parameters { host_names, host_types, launch, declarations, patterns, operators } = parameters;
    let code = Body::new(types).function(&patterns, &block)?;

    let (name, text) = (&sig.ident, sig.ident.to_string());
    let (generics, arguments, bounds) = sig.generics.split_for_impl();
    let markers = sig.generics.type_params().map(|param| &param.ident);
    let (docs, others): (Vec<_>, Vec<_>) = attrs.iter().partition(|attribute| attribute.path().is_ident("doc"));
    // What an unsafe kernel needs of its launches is promised where it is compiled.
    let safety = matches!(sig.safety, Safety::Unsafe(_)).then(|| quote!(unsafe));
    let program = quote!(::gpu_hl::lang::TypedProgram<(#(#launch,)*)>);
    let host = quote!(#(#host_names: #host_types),*);
    let entries = if operators == 0 {
        quote! {
            /// Compiles the kernel for `device`.
            #vis #safety fn compile(device: &::gpu_hl::Device, #host) -> ::gpu_hl::Result<#program> {
                ::gpu_hl::lang::TypedProgram::new(device, &Self::trace(device.target(), &[], #(&#host_names),*)?)
            }

            /// The kernel in the IR, for devices like `target`.
            #vis #safety fn build(target: &::gpu_hl::lang::Target, #host) -> ::gpu_hl::Result<::gpu_hl::ir::Kernel> {
                Self::trace(target, &[], #(&#host_names),*)
            }

            /// The source that a device would compile.
            #vis fn source(language: ::gpu_hl::Language, #host) -> ::gpu_hl::Result<::std::string::String> {
                Ok(Self::trace(&language.target(), &[], #(&#host_names),*)?.source(language))
            }
        }
    } else {
        quote! {
            /// Makes the kernel ready for `device`. A launch compiles it for the operators that it is given.
            #vis #safety fn compile(device: &::gpu_hl::Device, #host) -> ::gpu_hl::Result<#program> {
                let build = move |target: &_, operators: &_| Self::trace(target, operators, #(&#host_names),*);
                Ok(::gpu_hl::lang::TypedProgram::with_operators(device, ::std::boxed::Box::new(build)))
            }
        }
    };
    let lints: TokenStream = LINTS.parse()?;
    Ok(quote! {
        #(#docs)*
        #[allow(non_camel_case_types, missing_debug_implementations)]
        #vis struct #name #generics (::core::marker::PhantomData<fn(#(#markers),*)>) #bounds;

        #[allow(dead_code, clippy::type_complexity, clippy::too_many_arguments, clippy::missing_safety_doc)]
        #(#others)*
        impl #generics #name #arguments #bounds {
            #entries

            #lints
            fn trace(
                __target: &::gpu_hl::lang::Target,
                __operators: &[::gpu_hl::__private::Code],
                #(#host_names: &#host_types),*
            ) -> ::gpu_hl::Result<::gpu_hl::ir::Kernel> {
                ::gpu_hl::lang::build(#text, __target, || {
                    #(let #host_names: #host_types = ::core::clone::Clone::clone(#host_names);)*
                    #(#options)*
                    #(#declarations)*
                    #code
                })
            }
        }
    })
}

fn parse_options(options: TokenStream) -> Result<Vec<TokenStream>> {
    let mut calls = Vec::new();
    let parser = syn::meta::parser(|option| {
        let value = || option.value()?.parse::<Expr>();
        calls.push(match option.path.get_ident().map(ToString::to_string).as_deref() {
            Some("group") => value().map(|size| quote!(::gpu_hl::lang::fix_group_size(#size);))?,
            Some("groups_per_unit") => value().map(|groups| quote!(::gpu_hl::lang::groups_per_unit(#groups);))?,
            Some("fast_math") => quote!(::gpu_hl::lang::fast_math();),
            _ => return Err(option.error("a kernel's options are `group`, `groups_per_unit` and `fast_math`")),
        });
        Ok(())
    });
    parser.parse2(options)?;
    Ok(calls)
}

impl Parameters {
    fn add(&mut self, input: &mut FnArg) -> Result<()> {
        let FnArg::Typed(input) = input else { return Err(Error::new_spanned(input, "a kernel cannot be a method")) };
        let name = match &*input.pat {
            Pat::Ident(plain) => plain.ident.clone(),
            _ => format_ident!("argument{}", self.launch.len()),
        };
        if take_attribute(&mut input.attrs, "host") {
            self.host_names.push(name);
            self.host_types.push((*input.ty).clone());
            return Ok(());
        }
        let (span, text) = (input.ty.span(), name.to_string());
        let mut ty = &*input.ty;
        while let Type::Group(group) = ty {
            ty = &group.elem;
        }
        let (launch, borrow) = match ty {
            Type::ImplTrait(operator) => return self.add_operator(&name, operator),
            Type::Reference(syn::TypeReference { mutability, elem, .. }) => {
                (quote_spanned!(span=> &'static #mutability #elem), quote!(&#mutability))
            }
            _ => match last_segment(ty) {
                Some(("Texture", arguments)) => {
                    let (arguments, mut path) = (arguments.into_iter().skip(1), ty.clone());
                    if let Type::Path(syn::TypePath { path, .. }) = &mut path {
                        path.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
                    }
                    (quote_spanned!(span=> #path<'static, #(#arguments)*), quote!())
                }
                _ => (quote!(#ty), quote!()),
            },
        };
        self.declarations.push(quote_spanned!(span=> let #name = #borrow ::gpu_hl::lang::parameter::<#launch>(#text);));
        self.launch.push(launch);
        self.patterns.push(((*input.pat).clone(), name));
        Ok(())
    }

    fn add_operator(&mut self, name: &syn::Ident, operator: &syn::TypeImplTrait) -> Result<()> {
        let refuse =
            || Error::new_spanned(operator, "an operator's type is `impl Fn(..) -> T`, with at least one argument");
        let Some(TypeParamBound::Trait(bound)) = operator.bounds.first() else { return Err(refuse()) };
        let Some(PathArguments::Parenthesized(signature)) = bound.path.segments.last().map(|last| &last.arguments)
        else {
            return Err(refuse());
        };
        let ReturnType::Type(_, output) = &signature.output else { return Err(refuse()) };
        let inputs: Vec<_> = signature.inputs.iter().map(|input| &input.ty).collect();
        let names: Vec<_> = (0..inputs.len()).map(|i| format_ident!("input{i}")).collect();
        let (input, packed) = match inputs.len() {
            0 => return Err(refuse()),
            1 => (quote!(#(#inputs)*), quote!(#(#names)*)),
            _ => (quote!((#(#inputs),*)), quote!(::gpu_hl::__private::tuple((#(#names),*)))),
        };
        let position = self.operators;
        self.operators += 1;
        self.launch.push(quote!(::gpu_hl::lang::Op<'static, #input, #output>));
        self.declarations.push(quote! {
            let #name = ::gpu_hl::__private::operator::<#input, #output>(&__operators[#position]);
            let #name = |#(#names: ::gpu_hl::lang::Val<#inputs>),*| #name(#packed);
        });
        Ok(())
    }
}
