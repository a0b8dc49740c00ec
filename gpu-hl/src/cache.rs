//! The disk cache of compiled kernels, which spares a program the compiles of its earlier runs.
//!
//! It is on by default, and no state of its folder is ever an error: the worst that happens is a
//! compile. `docs/cache.md` tells what is kept, and where.
//!
//! ```
//! use gpu_hl::cache;
//!
//! let mut settings = cache::settings();
//! settings.limit = 64 << 20;
//! cache::configure(settings);
//!
//! let cache::Stats { hits, misses, .. } = cache::stats();
//! println!("{hits} kernels were loaded, and {misses} compiled");
//! ```

pub use gpu_hl_backend::cache::{Settings, Stats, Usage, clear, configure, settings, stats, usage};
