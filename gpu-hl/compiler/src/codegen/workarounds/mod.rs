//! Code that is printed only to avoid a mistake in some vendor's compiler.
//!
//! None of it changes what a kernel means. Each file says which compiler goes wrong and how, so
//! that it can be deleted once that compiler is out of use.

mod float_constants;
mod intel_vectoriser;
mod libclc;
pub(super) mod pocl_barriers;
mod ptxas_nan_range;
mod ptxas_negation;
