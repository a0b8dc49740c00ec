//! The procedural macros of gpu-hl. Use them through that crate, which documents them.

mod body;
mod data;
mod device;
mod element;
mod kernel;
mod names;
mod operator;
mod spans;
mod types;

use proc_macro::TokenStream;

/// Whether gpu-hl itself is being compiled. Plain Rust calls its device functions with a kernel's
/// values, so they have no plain forms, and its kernels need not look for twins.
fn is_in_library() -> bool {
    std::env::var_os("CARGO_CRATE_NAME").is_some_and(|name| name == "gpu_hl")
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// It needs `#[repr(C)]` or `#[repr(transparent)]`, fields that are elements, and no padding or
/// generic parameters.
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(element::derive))
}

/// Its fields must be types that kernels hold.
#[proc_macro_derive(Data, attributes(host))]
pub fn derive_data(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(|input| data::derive(&input)))
}

/// A parameter marked `#[host]` is an argument of `compile`, and is plain Rust within the kernel.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(|function| kernel::expand(options.into(), function)))
}

/// A parameter marked `#[host]` keeps its Rust type.
#[proc_macro_attribute]
pub fn device(options: TokenStream, input: TokenStream) -> TokenStream {
    finish(device::expand(options.into(), input.into()))
}

/// It captures the variables with lower-case names that it does not bind.
#[proc_macro]
pub fn op(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(operator::expand))
}

/// Its value is that of its last expression.
#[proc_macro]
pub fn code(input: TokenStream) -> TokenStream {
    finish(body::statements(input.into()))
}

/// What the rules of a `macro_rules!` within a kernel expand to.
#[doc(hidden)]
#[proc_macro]
pub fn macro_body(input: TokenStream) -> TokenStream {
    finish(body::macro_body(input.into()))
}
