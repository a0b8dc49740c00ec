//! A function, rewritten so that running it builds its code into a kernel.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{
    Attribute, Block, Error, FnArg, Pat, Result, ReturnType, Signature, Type, Visibility,
    parse_quote,
};

use crate::body::{Body, LINTS};
use crate::types::{Types, refers_to_value, take_attribute, value_type};

/// A function, a method, or a trait's method that may have no body.
#[derive(Clone)]
pub(super) struct Function {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
    pub block: Option<Block>,
    /// A bound of the `impl` around it that plain Rust cannot compute with.
    pub device_bound: Option<&'static str>,
    /// Whether its result is a reference that kernels hold as a value.
    holds_result: bool,
}

impl syn::parse::Parse for Function {
    fn parse(input: syn::parse::ParseStream<'_>) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        let signature = input.parse()?;
        let block = if input.parse::<Option<syn::Token![;]>>()?.is_some() {
            None
        } else {
            Some(input.parse()?)
        };
        Ok(Self {
            attributes,
            visibility,
            signature,
            block,
            device_bound: None,
            holds_result: false,
        })
    }
}

/// What a signature's parameters come to.
#[derive(Default)]
pub(super) struct Parameters {
    /// Those that are a kernel's values: each pattern, and the name that it has in the new
    /// signature.
    patterns: Vec<(Pat, syn::Ident)>,
    on_host: Vec<syn::Ident>,
}

impl Function {
    pub(super) fn tokens(&self) -> TokenStream {
        let Self {
            signature, block, ..
        } = self;
        quote!(#signature #block)
    }

    /// Its `#[cfg]` attributes.
    pub(super) fn configuration(&self) -> TokenStream {
        self.attributes
            .iter()
            .filter(|attribute| attribute.path().is_ident("cfg"))
            .map(|cfg| quote!(#cfg))
            .collect()
    }

    /// Makes a value of a reference that it returns, unless that only names a part of a parameter.
    pub(super) fn hold_result(&mut self) {
        let ReturnType::Type(_, output) = &self.signature.output else {
            return;
        };
        let is_computed = self
            .block
            .as_ref()
            .is_some_and(crate::body::computes_reference);
        self.holds_result = is_computed && !crate::is_in_library() && refers_to_value(output);
    }

    /// The function for kernels alone, under its own name. `self` and `Self` are the host's.
    pub(super) fn in_place(mut self) -> Result<TokenStream> {
        let types = Types::new(&mut self.signature.generics)?;
        let name = self.signature.ident.clone();
        self.translate(types, name)
    }

    pub(super) fn translate_signature(&mut self, types: &Types) -> Result<Parameters> {
        match &mut self.signature.output {
            ReturnType::Type(_, output) if self.holds_result => **output = value_type(output),
            output => types.output(output)?,
        }
        let mut parameters = Parameters::default();
        for (position, input) in self.signature.inputs.iter_mut().enumerate() {
            let FnArg::Typed(input) = input else {
                parameters.on_host.push(format_ident!("self"));
                continue;
            };
            if take_attribute(&mut input.attrs, "host") {
                if let Pat::Ident(name) = &*input.pat {
                    parameters.on_host.push(name.ident.clone());
                }
                continue;
            }
            *input.ty = types.handle(&input.ty)?;
            let pattern = (*input.pat).clone();
            // The name stays for the documentation, and the body binds it again.
            let name = match &pattern {
                Pat::Ident(plain) => plain.ident.clone(),
                _ => format_ident!("argument{position}"),
            };
            *input.pat = parse_quote!(#name);
            parameters.patterns.push((pattern, name));
        }
        Ok(parameters)
    }

    pub(super) fn translate(mut self, types: Types, name: syn::Ident) -> Result<TokenStream> {
        refuse_qualifiers(&self.signature)?;
        let Parameters { patterns, on_host } = self.translate_signature(&types)?;
        let Self {
            mut attributes,
            visibility,
            mut signature,
            block,
            ..
        } = self;
        let is_never = |attribute: &Attribute| {
            attribute
                .meta
                .to_token_stream()
                .to_string()
                .replace(' ', "")
                == "inline(never)"
        };
        let is_subroutine = attributes.iter().any(is_never);
        attributes.retain(|attribute| !is_never(attribute));
        let Some(block) = block else {
            signature.ident = name;
            return Ok(quote!(#(#attributes)* #visibility #signature;));
        };
        let is_method = types.is_within_device_block();
        let mut body = Body::new(types);
        // A method may call a free function of its own name.
        if !is_method {
            body.refuse_calls_of(&signature.ident);
        }
        body.note_parameters(&signature);
        body.note_on_host(on_host);
        // The function stays in spite of an error, so that its callers have none.
        let mut code = body
            .function(&patterns, &block)
            .unwrap_or_else(Error::into_compile_error);
        if is_subroutine {
            code = subroutine(&signature, &patterns, &code)?;
        }
        let text = signature.ident.to_string();
        let call = (!crate::is_in_library()).then(
            || quote::quote_spanned!(signature.ident.span()=> let __call = ::gpu_hl::__private::Call::enter(#text);),
        );
        signature.ident = name;
        let lints: TokenStream = LINTS.parse()?;
        Ok(quote!(#(#attributes)* #lints #visibility #signature { #call #code }))
    }
}

pub(crate) fn refuse_qualifiers(signature: &Signature) -> Result<()> {
    match (&signature.asyncness, &signature.constness) {
        (Some(word), _) => Err(Error::new_spanned(word, "device code cannot be `async`")),
        (_, Some(word)) => Err(Error::new_spanned(word, "device code cannot be `const`")),
        _ => Ok(()),
    }
}

/// The arguments travel as nested pairs, so that there can be any number.
fn subroutine(
    signature: &Signature,
    parameters: &[(Pat, syn::Ident)],
    code: &TokenStream,
) -> Result<TokenStream> {
    let is_value =
        |input: &FnArg| matches!(input, FnArg::Typed(input) if matches!(*input.ty, Type::Path(_)));
    if parameters.len() < signature.inputs.len() || !signature.inputs.iter().all(is_value) {
        let reason =
            "a subroutine takes values only; without `#[inline(never)]`, it can take anything";
        return Err(Error::new_spanned(&signature.inputs, reason));
    }
    let names: Vec<_> = parameters.iter().map(|(_, name)| name).collect();
    let nothing = quote!(::gpu_hl::__private::literal([0u8; 0]));
    let packed = names.iter().rfold(
        nothing.clone(),
        |rest, name| quote!(::gpu_hl::__private::tuple((#name, #rest))),
    );
    let (result, end) = match signature.output {
        ReturnType::Default => (quote!({ { #code }; #nothing }), quote!(;)),
        ReturnType::Type(..) => (quote!({ #code }), quote!()),
    };
    let name = signature.ident.to_string();
    Ok(quote! {
        ::gpu_hl::__private::subroutine(#name, #packed, |__rest| {
            #(let (#names, __rest) = *__rest;)*
            #result
        }) #end
    })
}
