//! The form of a function that kernels call, beside the plain one.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    FnArg, GenericParam, Generics, Ident, Pat, PathArguments, Result, Type, TypeParamBound,
    parse_quote,
};

use super::function::Function;
use super::{operators, plain};
use crate::names::{mentions, replace, twin_function};
use crate::types::Types;

/// A function with `self` as an ordinary parameter, and a name for each `impl Trait`.
#[derive(Clone)]
pub(super) struct Twin {
    pub function: Function,
    /// The type parameters of the `impl` or trait around it, if there is one.
    outer: Option<Vec<Ident>>,
    /// Its parameters' types in plain Rust.
    pub plain_inputs: Vec<Type>,
    pub has_receiver: bool,
}

/// What `self` is called in a twin, which has no receiver.
const THIS: &str = "__self";

/// Replaces each `impl Trait` by a new type parameter.
struct NameImplTraits<'a>(&'a mut Generics);

impl VisitMut for NameImplTraits<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ty {
            let name = format_ident!("Impl{}", self.0.params.len());
            self.0.params.push(parse_quote!(#name: #bounds));
            *ty = parse_quote!(#name);
        }
    }
}

/// Gives each elided lifetime a name.
struct NameLifetimes(bool);

impl VisitMut for NameLifetimes {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(|| parse_quote!('_));
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = parse_quote!('this);
            self.0 = true;
        }
    }
}

/// Each type parameter with its bounds, wherever they are written.
fn bounds_of<'a>(
    generics: &'a Generics,
    name: &'a Ident,
) -> impl Iterator<Item = &'a TypeParamBound> {
    let inline = generics
        .type_params()
        .filter(move |param| param.ident == *name)
        .flat_map(|param| &param.bounds);
    let predicates = generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    let apart = predicates.filter_map(move |predicate| match predicate {
        syn::WherePredicate::Type(bound)
            if *name == bound.bounded_ty.to_token_stream().to_string() =>
        {
            Some(&bound.bounds)
        }
        _ => None,
    });
    inline.chain(apart.flatten())
}

/// The type of a function pointer that meets the bounds of the type parameter `name`, if that is a
/// closure.
fn closure_type(generics: &Generics, name: &Ident) -> Option<TokenStream> {
    bounds_of(generics, name).find_map(|bound| match bound {
        TypeParamBound::Trait(bound) => match &bound.path.segments.last()?.arguments {
            PathArguments::Parenthesized(signature) => Some(quote!(fn #signature)),
            _ => None,
        },
        _ => None,
    })
}

/// Makes each type parameter that is no closure a type that kernels hold, with the operators that
/// its bounds name.
pub(super) fn bound_by_data(generics: &mut Generics, keeps_plain_bounds: bool) {
    operators::translate_bounds(generics, keeps_plain_bounds);
    let original = generics.clone();
    for param in generics
        .type_params_mut()
        .filter(|param| closure_type(&original, &param.ident).is_none())
    {
        param.bounds.push(parse_quote!(::gpu_hl::lang::Data));
    }
}

/// The arguments that pass on the type and const parameters of `generics`.
fn turbofish(generics: &Generics) -> TokenStream {
    let names = generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    quote!(::<#(#names),*>)
}

impl Twin {
    pub(super) fn new(original: &Function, outer: Option<&[Ident]>) -> Result<Self> {
        let mut function = original.clone();
        let signature = &mut function.signature;
        let has_receiver = signature.receiver().is_some();
        if let Some(FnArg::Receiver(receiver)) = signature.inputs.first().cloned() {
            let name = Ident::new(THIS, receiver.self_token.span);
            let ty = match receiver.kind {
                syn::ReceiverKind::Reference(_, mut lifetime, mutability) => {
                    // Only a receiver lends its lifetime to the result where there are other
                    // references.
                    let mut names = NameLifetimes(false);
                    names.visit_return_type_mut(&mut signature.output);
                    if names.0 {
                        signature.generics.params.insert(0, parse_quote!('this));
                        lifetime = Some(parse_quote!('this));
                    }
                    quote!(&#lifetime #mutability Self)
                }
                syn::ReceiverKind::Value => quote!(Self),
                _ => {
                    return Err(syn::Error::new_spanned(
                        receiver,
                        "write `self`, `&self` or `&mut self`",
                    ));
                }
            };
            let mutability = receiver.mutability;
            signature.inputs[0] = parse_quote!(#mutability #name: #ty);
            if let Some(block) = &mut function.block {
                *block = syn::parse2(rename_self(block.to_token_stream()))?;
            }
        }
        let mut plain_inputs = Vec::new();
        for input in &mut signature.inputs {
            let FnArg::Typed(input) = input else { continue };
            NameImplTraits(&mut signature.generics).visit_type_mut(&mut input.ty);
            plain_inputs.push((*input.ty).clone());
        }
        bound_by_data(&mut signature.generics, false);
        // Rust warns of the plain form.
        if plain::device_word(original).is_none() {
            function.attributes.push(parse_quote!(#[allow(unused)]));
        }
        function
            .attributes
            .retain(|attribute| !attribute.path().is_ident("doc"));
        Ok(Self {
            function,
            outer: outer.map(<[_]>::to_vec),
            plain_inputs,
            has_receiver,
        })
    }

    /// The function `__device_name`, with its body if it has one.
    pub(super) fn definition(&self) -> Result<TokenStream> {
        let code = self.named(twin_function(&self.function.signature.ident))?;
        Ok(quote!(#[doc(hidden)] #[allow(dead_code, non_snake_case)] #code))
    }

    /// The twin under another name.
    pub(super) fn named(&self, name: Ident) -> Result<TokenStream> {
        let mut function = self.function.clone();
        let types = self.types(&mut function.signature.generics)?;
        function.translate(types, name)
    }

    fn types(&self, generics: &mut Generics) -> Result<Types> {
        let mut types = Types::new(generics)?;
        self.outer
            .iter()
            .for_each(|outer| types.enter_device_block(outer));
        Ok(types)
    }

    /// Whether the plain function's type tells all the twin's generic arguments.
    pub(super) fn can_be_picked(&self) -> bool {
        let syn::Signature {
            generics, output, ..
        } = &self.function.signature;
        let plain = self.plain_type();
        let is_told = |name: &Ident| {
            closure_type(generics, name).is_some() || mentions(plain.clone(), &name.to_string())
        };
        !mentions(output.to_token_stream(), "impl")
            && generics.type_params().all(|param| is_told(&param.ident))
            && generics.const_params().all(|param| is_told(&param.ident))
    }

    /// The type of a pointer to the plain function.
    fn plain_type(&self) -> TokenStream {
        let syn::Signature {
            generics,
            output,
            safety,
            ..
        } = &self.function.signature;
        let inputs = &self.plain_inputs;
        let mut ty = quote!(#safety fn(#(#inputs),*) #output);
        for param in generics.type_params() {
            if let Some(pointer) = closure_type(generics, &param.ident) {
                ty = replace(ty, &param.ident.to_string(), &pointer);
            }
        }
        ty
    }

    /// The twin's signature, with handles for values.
    fn signature(&self) -> Result<syn::Signature> {
        let mut function = self.function.clone();
        let types = self.types(&mut function.signature.generics)?;
        function.translate_signature(&types)?;
        Ok(function.signature)
    }

    /// A function that takes the plain function and gives the twin. `start` ends with its name.
    pub(super) fn pick(&self, start: TokenStream, receiver: TokenStream) -> Result<TokenStream> {
        let syn::Signature {
            generics,
            inputs,
            output,
            safety,
            ident,
            ..
        } = self.signature()?;
        let bounds = &generics.where_clause;
        let inputs = inputs.iter().filter_map(|input| match input {
            FnArg::Typed(input) => Some(&input.ty),
            FnArg::Receiver(_) => None,
        });
        let plain = self.plain_type();
        let twin = twin_function(&ident);
        let arguments = turbofish(&generics);
        let configuration = self.function.configuration();
        Ok(quote! {
            #configuration
            #[doc(hidden)]
            #[allow(dead_code, non_snake_case, clippy::all, clippy::pedantic)]
            #start #generics(#receiver _: #plain) -> ::gpu_hl::__private::Callee<#safety fn(#(#inputs),*) #output, ()> #bounds {
                ::gpu_hl::__private::Callee::new(Self::#twin #arguments)
            }
        })
    }

    /// The signature and the body of a method that calls the twin, if the function has a receiver.
    ///
    /// `owner` is the path of the twin's `impl`, `self_type` stands for `Self`, and `handle` makes
    /// a handle of `self`.
    pub(super) fn forwarder(
        &self,
        owner: &TokenStream,
        self_type: &TokenStream,
        handle: impl Fn(&str) -> TokenStream,
    ) -> Result<Option<(TokenStream, TokenStream)>> {
        if !self.has_receiver {
            return Ok(None);
        }
        let mut signature = self.signature()?;
        let (receiver, this) = match &self.plain_inputs[0] {
            Type::Reference(syn::TypeReference {
                lifetime,
                mutability: None,
                ..
            }) => (quote!(&#lifetime self), handle("borrow")),
            Type::Reference(syn::TypeReference { lifetime, .. }) => {
                (quote!(&#lifetime mut self), handle("borrow_mut"))
            }
            _ => (quote!(self), handle("read")),
        };
        signature.inputs[0] = parse_quote!(#receiver);
        let mut names = Vec::new();
        for (position, input) in signature.inputs.iter_mut().enumerate() {
            let FnArg::Typed(input) = input else { continue };
            let name = Ident::new(&format!("argument{position}"), Span::mixed_site());
            *input.pat = Pat::Verbatim(quote!(#name));
            names.push(name);
        }
        let twin = twin_function(&signature.ident);
        let arguments = turbofish(&signature.generics);
        let safety = &signature.safety;
        let configuration = self.function.configuration();
        let signature = replace(signature.to_token_stream(), "Self", self_type);
        let body = quote!({ #safety { #owner::#twin #arguments(#this, #(#names),*) } });
        let visibility = &self.function.visibility;
        Ok(Some((
            quote!(#configuration #[track_caller] #visibility #signature),
            body,
        )))
    }
}

/// Renames `self`, except where it starts a path.
fn rename_self(tokens: TokenStream) -> TokenStream {
    let mut tokens = tokens.into_iter().peekable();
    let mut renamed = TokenStream::new();
    while let Some(token) = tokens.next() {
        let starts_path =
            matches!(tokens.peek(), Some(TokenTree::Punct(sign)) if sign.as_char() == ':');
        renamed.extend([match token {
            TokenTree::Ident(name) if name == "self" && !starts_path => {
                Ident::new(THIS, name.span()).into()
            }
            TokenTree::Group(group) => crate::spans::regroup(&group, rename_self(group.stream())),
            other => other,
        }]);
    }
    renamed
}
