//! What gpu-hl's `-sys` crates have in common, written once.
//!
//! That is [`Search`], which finds and opens a library, and the macros that turn a list of C
//! declarations into a function table. The list itself is written at build time by the crate
//! `gpu-hl-sys-build`, from a vendor's headers or from a snapshot.
//!
//! Programs do not depend on this crate: the `-sys` crates re-export what their callers need.

pub mod folders;
mod macros;
mod search;
mod symbols;
#[cfg(feature = "testing")]
pub mod testing;

pub use search::{Attempt, Library, LoadError, Search};
pub use symbols::{MissingSymbol, Symbols};

/// Where a module's declarations came from when its crate was built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BindingsSource {
    /// The snapshot that ships with the crate.
    Snapshot,
    /// bindgen, run on installed headers and limited to the items that the snapshot has.
    Headers,
    /// bindgen, with all that the installed headers declare, as `GPU_HL_BINDINGS=all` asks.
    AllHeaders,
}
