//! The back ends of gpu-hl: one for each way to reach a device, all behind the same traits.
//!
//! Back ends are thin: they move bytes and start kernels in the order given, and check nothing that
//! the runtime can. Validation, ordering between streams, lifetimes, clearing and pooling are
//! written once, above the traits, in `gpu-hl`.
//!
//! | Folder | Holds |
//! |---|---|
//! | `traits` | What a back end must implement, with the contract of each method |
//! | `types` | The plain data that passes through those traits |
//! | `helpers` | Code that several back ends share |
//! | `native` | Programs in a device's own language, apart from any one back end |
//! | `cuda`, `opencl`, `cal`, `host` | The back ends themselves |
//! | `cache` | Compiled kernels on disk |
//!
//! **Depend on `gpu-hl`, not on this crate.** Only what `gpu-hl` re-exports is stable. The rest is
//! `pub` so that its runtime can use it, and counts on the checks that the runtime makes. Where a
//! re-exported type has such a method or field, that is `#[doc(hidden)]`.

// A doc comment here cannot name an item of `gpu-hl` by its path. So it links to the item's page,
// from where the comment appears in the documentation of `gpu-hl`.

pub mod cache;
mod cal;
pub mod cuda;
mod discovery;
mod helpers;
pub mod host;
pub mod native;
mod opencl;
// The compiler's sample kernels, which the back ends' tests compile and run.
#[cfg(test)]
#[path = "../../compiler/src/codegen/samples.rs"]
#[allow(dead_code, reason = "some serve only the printers' tests")]
mod samples;
#[allow(missing_docs, reason = "internal")]
mod traits;
mod types;

use gpu_hl_compiler::{AccessKind, DType, Error, Fault, FaultKind, RacingAccess, Result};
use gpu_hl_compiler::{codegen, error, ir};

pub use discovery::adapters;
pub use helpers::{folders, fork, nvtx, stdout, sync, threads};
pub use traits::*;
pub use types::*;
