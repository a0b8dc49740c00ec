//! The compiler of gpu-hl: all that happens to a kernel before a device sees it.
//!
//! A front end builds the [`ir`], which is validated once and then lowered for a device: that adds
//! the checks which make it safe. [`codegen`] prints the result for a driver. The front end for
//! snippets is [`c`], and the one for Rust is in `gpu-hl`. Both take their functions from [`math`].
//! Nothing here needs a device or a driver.
//!
//! **Depend on `gpu-hl`, not on this crate.** Only what `gpu-hl` re-exports is stable. The rest is
//! `pub` so that its other crates can use it. Where a re-exported type has such a method or field,
//! that is `#[doc(hidden)]`, and safe code still cannot use it to get past the validator or to
//! remove a check.

// A doc comment here cannot name an item of `gpu-hl` by its path. So it links to the item's page,
// from where the comment appears in the documentation of `gpu-hl`.

#[allow(missing_docs, reason = "internal, but for `Diagnostic`")]
pub mod c;
#[allow(missing_docs, reason = "internal, but for `Language`")]
pub mod codegen;
mod dtype;
pub mod error;
mod fault;
pub mod group_limit;
pub mod ir;
#[allow(missing_docs, reason = "internal")]
pub mod math;

pub use dtype::DType;
pub use error::{Error, Result};
pub use fault::{AccessKind, Fault, FaultKind, RacingAccess};
