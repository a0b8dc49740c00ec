//! From the types that a user writes to those of the handles that stand for them.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, GenericParam, Generics, Ident, PathArguments, Result, ReturnType, Token,
    Type, TypeParamBound, WherePredicate, parse_quote, parse_quote_spanned,
};

use crate::names::{is_capitalized, mentions};

/// Types of the language that are no values, and are the same within a kernel as outside.
pub(crate) const HANDLES: &[&str] = &[
    "Reader",
    "Writer",
    "Items",
    "Shared",
    "Slice",
    "NdSlice",
    "Subgroup",
    "Ordering",
    "Scope",
    "CacheHint",
];

pub(crate) const PRIMITIVES: [&str; 14] = [
    "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "isize", "usize", "f16", "bf16", "f32",
    "f64",
];

pub(crate) const NO_HEAP: &str = "kernels cannot allocate; use an array, `items![x; n]` or a slice";

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// Knows which of a function's type parameters are closures.
#[derive(Default)]
pub(crate) struct Types {
    closures: Vec<Ident>,
    parameters: Vec<Ident>,
    /// Whether `Self` is a type of the kernel, as in a `#[device] impl`, and not one of the host.
    is_within_device_block: bool,
}

impl Types {
    /// Rewrites the bounds of `generics` too.
    pub(crate) fn new(generics: &mut Generics) -> Result<Self> {
        let parameters = generics
            .type_params()
            .map(|param| param.ident.clone())
            .collect();
        let mut types = Self {
            parameters,
            ..Self::default()
        };
        for param in &mut generics.params {
            if let GenericParam::Type(param) = param
                && types.bounds(&mut param.bounds)?
            {
                types.closures.push(param.ident.clone());
            }
        }
        for predicate in generics
            .where_clause
            .iter_mut()
            .flat_map(|clause| &mut clause.predicates)
        {
            if let WherePredicate::Type(predicate) = predicate
                && types.bounds(&mut predicate.bounds)?
                && let Type::Path(bounded) = &predicate.bounded_ty
            {
                types.closures.extend(bounded.path.get_ident().cloned());
            }
        }
        Ok(types)
    }

    /// Notes that the function is in a `#[device]` impl or trait, which has these type parameters.
    pub(crate) fn enter_device_block(&mut self, parameters: &[Ident]) {
        self.parameters.extend_from_slice(parameters);
        self.is_within_device_block = true;
    }

    pub(crate) fn is_within_device_block(&self) -> bool {
        self.is_within_device_block
    }

    /// Whether `path` may be a user's struct that holds slices, which is no value.
    fn may_borrow(&self, path: &syn::TypePath) -> bool {
        let Some(last) = path.path.segments.last() else {
            return false;
        };
        let is_associated = path.qself.is_some()
            || path
                .path
                .segments
                .iter()
                .rev()
                .skip(1)
                .any(|owner| is_capitalized(&owner.ident));
        // A single letter may be a type parameter of an `impl` that the macro does not see.
        let is_value = self.parameters.contains(&last.ident)
            || last.ident.to_string().len() == 1
            || ["Option", "Result", "Complex", "Vec2", "Vec3", "Vec4"]
                .iter()
                .any(|name| last.ident == name);
        // The library spells the lifetime of such a struct, which keeps `HasHandle` out of its API.
        let may_be_meant = !crate::is_in_library()
            || last.ident == "Self"
            || quote!(#last).to_string().contains('\'');
        is_capitalized(&last.ident) && !is_associated && !is_value && may_be_meant
    }

    /// Returns whether they are a closure's.
    fn bounds(&self, bounds: &mut Bounds) -> Result<bool> {
        let mut is_closure = false;
        let mut is_element = false;
        for bound in bounds.iter_mut() {
            let TypeParamBound::Trait(bound) = bound else {
                continue;
            };
            let Some(last) = bound.path.segments.last_mut() else {
                continue;
            };
            is_element |= last.ident == "Element" || last.ident == "Number";
            if let PathArguments::Parenthesized(signature) = &mut last.arguments {
                is_closure = true;
                for input in &mut signature.inputs {
                    input.ty = self.handle(&input.ty)?;
                }
                self.output(&mut signature.output)?;
            }
        }
        if is_element {
            bounds.push(parse_quote!(::gpu_hl::lang::Data));
        }
        Ok(is_closure)
    }

    pub(crate) fn output(&self, output: &mut ReturnType) -> Result<()> {
        if let ReturnType::Type(_, ty) = output {
            // The handle of a part of a slice is made within the function, so a Rust reference to
            // it could not leave.
            **ty = if is_slice_reference(ty) {
                value_type(ty)
            } else {
                self.handle(ty)?
            };
        }
        Ok(())
    }

    pub(crate) fn handle(&self, ty: &Type) -> Result<Type> {
        refuse_foreign(ty)?;
        let span = ty.span();
        let mut handle = ty.clone();
        match &mut handle {
            Type::Group(inner) => return self.handle(&inner.elem),
            Type::Paren(inner) => return self.handle(&inner.elem),
            Type::Infer(_) => {}
            Type::Tuple(tuple) if tuple.elems.is_empty() => {}
            Type::Macro(host) if host.mac.path.is_ident("host") => return host.mac.parse_body(),
            Type::Reference(reference) => {
                *reference.elem = match last_segment(&reference.elem) {
                    Some(("Image", arguments)) if reference.mutability.is_some() => {
                        parse_quote_spanned!(span=> ::gpu_hl::lang::ImageHandleMut #arguments)
                    }
                    _ => self.handle(&reference.elem)?,
                }
            }
            Type::Slice(syn::TypeSlice { elem, .. }) => {
                return Ok(parse_quote_spanned!(span=> ::gpu_hl::lang::Slice<#elem>));
            }
            Type::ImplTrait(_)
                if mentions(quote!(#ty), "Iterator") && !mentions(quote!(#ty), "Val") =>
            {
                let reason = "a device function cannot take or return an `impl Iterator`; take a slice or a closure";
                return Err(Error::new_spanned(ty, reason));
            }
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
            | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => {
                self.bounds(bounds)?;
            }
            Type::Ptr(_) | Type::FnPtr(_) => {
                return Err(Error::new(
                    span,
                    "kernels have no pointers; use a slice or a closure",
                ));
            }
            Type::Path(path)
                if path
                    .path
                    .get_ident()
                    .is_some_and(|name| self.closures.contains(name)) => {}
            Type::Path(path) if path.path.is_ident("Self") && !self.is_within_device_block => {}
            Type::Path(path)
                if path
                    .path
                    .segments
                    .last()
                    .is_some_and(|last| HANDLES.iter().any(|name| last.ident == name)) => {}
            _ => {
                return Ok(match last_segment(ty) {
                    Some(("Image", arguments)) => {
                        parse_quote_spanned!(span=> ::gpu_hl::lang::ImageHandle #arguments)
                    }
                    Some(("Texture", arguments)) => {
                        parse_quote_spanned!(span=> ::gpu_hl::lang::TextureHandle #arguments)
                    }
                    _ if matches!(ty, Type::Path(path) if self.may_borrow(path)) => {
                        parse_quote_spanned!(span=> <#ty as ::gpu_hl::__private::HasHandle>::Handle)
                    }
                    _ => value_type(ty),
                });
            }
        }
        Ok(handle)
    }
}

fn is_slice_reference(ty: &Type) -> bool {
    match ty {
        Type::Group(group) => is_slice_reference(&group.elem),
        Type::Reference(reference) => matches!(*reference.elem, Type::Slice(_)),
        _ => false,
    }
}

/// Whether `ty` is a reference to a value, as far as its spelling tells.
pub(crate) fn refers_to_value(ty: &Type) -> bool {
    let Type::Reference(syn::TypeReference { elem, .. }) = ty else {
        return false;
    };
    let has_lifetime = quote!(#elem).to_string().contains('\'');
    let is_other = HANDLES
        .iter()
        .chain(&["Self", "Image"])
        .any(|name| mentions(quote!(#elem), name));
    matches!(**elem, Type::Path(_) | Type::Array(_) | Type::Tuple(_)) && !has_lifetime && !is_other
}

/// The handle of a value of the type `ty`, in which each reference is a value too.
pub(crate) fn value_type(ty: &Type) -> Type {
    struct Visitor;
    impl syn::visit_mut::VisitMut for Visitor {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            syn::visit_mut::visit_type_mut(self, ty);
            if let Type::Reference(syn::TypeReference { elem, .. }) = ty {
                *ty = parse_quote_spanned!(elem.span()=> ::gpu_hl::lang::Reference<#elem>);
            }
        }
    }
    let mut value = ty.clone();
    syn::visit_mut::VisitMut::visit_type_mut(&mut Visitor, &mut value);
    parse_quote_spanned!(ty.span()=> ::gpu_hl::lang::Val<#value>)
}

/// Refuses the types that newcomers try, with what to write instead.
pub(crate) fn refuse_foreign(ty: &Type) -> Result<()> {
    let last = match ty {
        Type::Reference(reference) => return refuse_foreign(&reference.elem),
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    };
    let reason = match last.map(|last| (last.ident.to_string(), last.arguments.is_empty())) {
        Some((name, is_plain)) => match (&*name, is_plain) {
            ("Vec", false) | ("String", true) => NO_HEAP,
            ("u128" | "i128", true) => {
                "kernels have no 128-bit integers; `mul_high` gives the upper half of a product"
            }
            ("Buffer" | "Array" | "View" | "ViewMut", false) => {
                "within a kernel, a buffer is a `&[T]` or a `&mut [T]`"
            }
            _ => return Ok(()),
        },
        None => return Ok(()),
    };
    Err(Error::new_spanned(ty, reason))
}

/// For an image or a texture, which it is and its generic arguments other than lifetimes.
pub(crate) fn last_segment(ty: &Type) -> Option<(&'static str, TokenStream)> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last()?;
    let name = ["Image", "Texture"]
        .into_iter()
        .find(|name| last.ident == name)?;
    let PathArguments::AngleBracketed(list) = &last.arguments else {
        return None;
    };
    let arguments = list
        .args
        .iter()
        .filter(|argument| !matches!(argument, syn::GenericArgument::Lifetime(_)));
    Some((name, quote!(<#(#arguments),*>)))
}

/// Removes the attribute `#[name]`, and tells whether it was there.
pub(crate) fn take_attribute(attributes: &mut Vec<Attribute>, name: &str) -> bool {
    let before = attributes.len();
    attributes.retain(|attribute| !attribute.path().is_ident(name));
    attributes.len() < before
}

/// Replaces the `chosen` lifetimes of `ty` by `'static`.
pub(crate) fn make_static(ty: &mut Type, chosen: fn(&syn::Lifetime) -> bool) {
    struct Visitor(fn(&syn::Lifetime) -> bool);
    impl syn::visit_mut::VisitMut for Visitor {
        fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
            if self.0(lifetime) {
                *lifetime = parse_quote!('static);
            }
        }
    }
    syn::visit_mut::VisitMut::visit_type_mut(&mut Visitor(chosen), ty);
}
