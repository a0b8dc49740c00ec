//! `#[device] impl`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Generics, Ident, ImplItem, ItemImpl, PathArguments, Result, Type};

use super::function::Function;
use super::twin::{Twin, bound_by_data};
use super::{Marker, operators, plain, taken};
use crate::names::{picker, twin_type};

/// One function of the block.
pub(super) struct Method {
    pub twin: Twin,
    /// Whether it has a plain form.
    is_plain: bool,
}

/// Unless it `has_plain_forms`, only kernels can call its functions.
pub(super) fn expand(mut block: ItemImpl, has_plain_forms: bool) -> Result<TokenStream> {
    let outer: Vec<_> = block
        .generics
        .type_params()
        .map(|param| param.ident.clone())
        .collect();
    let device_bound = {
        let generics = &block.generics;
        let bounds = &generics.where_clause;
        plain::device_bound(quote!(#generics #bounds))
    };
    let mut methods = Vec::new();
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let marker = Marker::take(&mut method.attrs)?;
        let mut function: Function = syn::parse2(method.to_token_stream())?;
        function.device_bound = device_bound;
        // A trait's method has the signature that the trait gives it.
        if block.trait_.is_none() {
            function.hold_result();
        }
        let is_plain = has_plain_forms && plain::has_signature(&function.signature);
        *item = ImplItem::Verbatim(if is_plain {
            plain::function(&function, marker)
        } else {
            quote!()
        });
        // What is `const` in plain Rust is an ordinary function in a kernel.
        function.signature.constness = None;
        methods.push(Method {
            twin: Twin::new(&function, Some(&outer))?,
            is_plain,
        });
    }
    let mut generics = block.generics.clone();
    let Some((path, _)) = &block.trait_ else {
        bound_by_data(&mut generics, false);
        let twins = inherent(&block, &generics, &methods, has_plain_forms)?;
        return Ok(quote!(#block #twins));
    };
    if let Some(twins) = operators::expand(&block, path, &methods)? {
        return Ok(quote!(#block #twins));
    }
    for Method { twin, .. } in methods.iter().filter(|method| method.twin.has_receiver) {
        taken::refuse_for_numbers(&twin.function.signature.ident, &block)?;
    }
    bound_by_data(&mut block.generics, true);
    let pickers = pickers_of_trait(&block, path, &methods)?;
    for method in &methods {
        block
            .items
            .push(ImplItem::Verbatim(method.twin.definition()?));
    }
    let proof = super::traits::proof();
    block.items.push(ImplItem::Verbatim(quote!(fn #proof() {})));
    Ok(quote!(#block #pickers))
}

fn inherent(
    block: &ItemImpl,
    generics: &Generics,
    methods: &[Method],
    has_plain_forms: bool,
) -> Result<TokenStream> {
    let self_type = &block.self_ty;
    let (parameters, _, bounds) = generics.split_for_impl();
    let mut functions = TokenStream::new();
    let mut forwarders = TokenStream::new();
    for Method { twin, is_plain } in methods {
        let Function {
            visibility,
            signature,
            ..
        } = &twin.function;
        let name = &signature.ident;
        functions.extend(twin.definition()?);
        let forwarder = forwarder(block, twin)?;
        if *is_plain {
            let picker = picker(name);
            functions.extend(
                twin.can_be_picked()
                    .then(|| twin.pick(quote!(#visibility fn #picker), quote!()))
                    .transpose()?,
            );
        } else if has_plain_forms || !twin.has_receiver {
            // No plain function has its name, so the twin can.
            functions.extend(twin.named(name.clone())?);
        }
        if forwarder.is_some() && !borrows(self_type) {
            taken::refuse_for_values(name)?;
        }
        forwarders.extend(forwarder);
    }
    let on_twin = on_twin(block, generics, forwarders)?;
    Ok(quote!(impl #parameters #self_type #bounds { #functions } #on_twin))
}

/// Whether it has a lifetime, as a struct that holds slices does.
fn borrows(ty: &Type) -> bool {
    ty.to_token_stream().to_string().contains('\'')
}

/// The method of the type's twin that calls `twin`, if that has a receiver.
pub(super) fn forwarder(block: &ItemImpl, twin: &Twin) -> Result<Option<TokenStream>> {
    // A twin has no lifetimes, so any will do.
    let mut self_type = (*block.self_ty).clone();
    crate::types::make_static(&mut self_type, |lifetime| lifetime.ident == "_");
    let handle = |how: &str| {
        let how = Ident::new(how, proc_macro2::Span::call_site());
        quote!(<#self_type as ::gpu_hl::__private::HasTwin>::#how(self))
    };
    let forwarder = twin.forwarder(&quote!(<#self_type>), &quote!(#self_type), handle)?;
    Ok(forwarder.map(|(signature, body)| quote!(#signature #body)))
}

/// An `impl` of the type's twin that has `methods`.
pub(super) fn on_twin(
    block: &ItemImpl,
    generics: &Generics,
    methods: TokenStream,
) -> Result<TokenStream> {
    if methods.is_empty() {
        return Ok(methods);
    }
    let mut twin = match &*block.self_ty {
        Type::Group(group) => syn::parse2::<syn::Path>(group.elem.to_token_stream())?,
        other => syn::parse2(other.to_token_stream())?,
    };
    if let Some(last) = twin.segments.last_mut() {
        last.ident = twin_type(&last.ident);
        if let PathArguments::AngleBracketed(list) = &mut last.arguments {
            let arguments = std::mem::take(&mut list.args).into_iter();
            list.args = arguments
                .filter(|argument| !matches!(argument, syn::GenericArgument::Lifetime(_)))
                .collect();
        }
    }
    let (parameters, _, bounds) = generics.split_for_impl();
    Ok(quote! {
        #[doc(hidden)]
        #[allow(unused, clippy::all, clippy::pedantic)]
        impl #parameters #twin #bounds { #methods }
    })
}

/// Lets `Type::function()` find a function of a trait. Only an inherent one comes before the
/// fallback of `body::calls`.
fn pickers_of_trait(block: &ItemImpl, path: &syn::Path, methods: &[Method]) -> Result<TokenStream> {
    let Type::Path(self_type) = &*block.self_ty else {
        return Ok(quote!());
    };
    let name = self_type.path.segments.last().map(|last| &last.ident);
    let is_own_type = name.is_some_and(|name| {
        crate::names::is_capitalized(name)
            && block
                .generics
                .type_params()
                .all(|param| param.ident != *name)
    });
    // A generic trait may have several impls for one type.
    let is_generic = path
        .segments
        .last()
        .is_some_and(|last| !last.arguments.is_empty());
    let mut pickers = TokenStream::new();
    for Method { twin, is_plain } in methods.iter().filter(|_| is_own_type && !is_generic) {
        let signature = &twin.function.signature;
        let names_associated_type = signature.to_token_stream().to_string().contains("Self ::");
        if *is_plain && !twin.has_receiver && twin.can_be_picked() && !names_associated_type {
            let picker = picker(&signature.ident);
            pickers.extend(twin.pick(quote!(pub fn #picker), quote!())?);
        }
    }
    let (parameters, _, bounds) = block.generics.split_for_impl();
    Ok(if pickers.is_empty() {
        pickers
    } else {
        quote!(#[allow(unreachable_pub)] impl #parameters #self_type #bounds { #pickers })
    })
}
