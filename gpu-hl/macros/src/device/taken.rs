//! The methods that a kernel's values have and plain Rust's do not. Rust would find them before a
//! user's of the same name.

use quote::ToTokens;
use syn::{Error, Ident, ItemImpl, Result};

use crate::names::is_in;

const OF_VALUES: &str = "get assign variable node bit_cast to_words clone clone_from to_owned";

const OF_NUMBERS: &str =
    "cast known load store swap compare_and_swap compare_exchange compare_exchange_weak";

const OF_FLOATS: &str = "cospi sinpi cyl_bessel_i0 cyl_bessel_i1 erf erfc erfcinv erfcx erfinv exp10 frexp gamma j0 j1 \
    ldexp ln_gamma normcdf normcdfinv rsqrt y0 y1 to_f32 to_f64";

const OF_INTEGERS: &str = "bit_field bit_select with_bit_field funnel_shl funnel_shr mul_high";

/// Rust has these only for signed integers.
const OF_UNSIGNED: &str = "abs signum is_positive is_negative unsigned_abs checked_abs overflowing_abs saturating_abs \
    saturating_neg wrapping_abs";

/// Rust has these only for unsigned integers.
const OF_SIGNED: &str = "div_ceil next_multiple_of is_multiple_of is_power_of_two next_power_of_two \
    checked_next_power_of_two";

const OF_ANY_NUMBER: &[&str] = &[OF_FLOATS, OF_INTEGERS, OF_UNSIGNED, OF_SIGNED];

pub(super) fn refuse_for_values(method: &Ident) -> Result<()> {
    refuse_if(is_in(OF_VALUES, method), method, "every value")
}

/// Refuses `method` if the `block` of a trait may be for a number that has one of its name.
pub(super) fn refuse_for_numbers(method: &Ident, block: &ItemImpl) -> Result<()> {
    let ty = block.self_ty.to_token_stream().to_string();
    let lists: &[&str] = match ty.as_str() {
        "f16" | "bf16" | "f32" | "f64" => &[OF_FLOATS],
        "u8" | "u16" | "u32" | "u64" | "usize" => &[OF_INTEGERS, OF_UNSIGNED],
        "i8" | "i16" | "i32" | "i64" | "isize" => &[OF_INTEGERS, OF_SIGNED],
        _ if block.generics.type_params().any(|param| param.ident == ty) => OF_ANY_NUMBER,
        _ => return Ok(()),
    };
    refuse_if(is_taken(method, lists), method, "a number")
}

/// A trait cannot tell which types will have its default `method`.
pub(super) fn refuse_as_default(method: &Ident) -> Result<()> {
    refuse_if(is_taken(method, OF_ANY_NUMBER), method, "a number")
}

fn is_taken(method: &Ident, lists: &[&str]) -> bool {
    let is_of_family = ["fast_", "fetch_"]
        .iter()
        .any(|family| method.to_string().starts_with(family));
    is_of_family || is_in(OF_NUMBERS, method) || lists.iter().any(|list| is_in(list, method))
}

fn refuse_if(is_taken: bool, method: &Ident, owner: &str) -> Result<()> {
    if !is_taken {
        return Ok(());
    }
    let reason = format!(
        "{owner} of a kernel has a method `{method}` of its own; give this one another name"
    );
    Err(Error::new_spanned(method, reason))
}
