//! The back ends: one for each way to reach a device, all behind the same traits.
//!
//! Back ends are thin: they move bytes and start kernels in the order given, and check nothing that
//! the runtime can. Validation, ordering between streams, lifetimes, clearing and pooling are
//! written once, above the traits.
//!
//! | Folder | Holds |
//! |---|---|
//! | `traits` | What a back end must implement, with the contract of each method |
//! | `types` | The plain data that passes through those traits |
//! | `helpers` | Code that several back ends share |
//! | `native` | Programs in a device's own language, apart from any one back end |
//! | `cuda`, `opencl`, `cal`, `host` | The back ends themselves |

mod cal;
mod cuda;
mod helpers;
pub(crate) mod host;
pub(crate) mod native;
mod opencl;
// The compiler's sample kernels, which the back ends' tests compile and run.
#[cfg(test)]
#[path = "../../compiler/src/codegen/samples.rs"]
#[allow(dead_code, reason = "some serve only the printers' tests")]
mod samples;
mod traits;
mod types;

use std::sync::Arc;

pub(crate) use helpers::{nvtx, stdout};
pub(crate) use traits::*;
pub use types::*;

use crate::{Result, fork};

/// The devices of one kind, or why there are none.
pub(crate) fn adapters(backend: Backend) -> Result<Vec<Arc<dyn Adapter>>> {
    fork::watch()?;
    match backend {
        Backend::Cuda => cuda::adapters(),
        Backend::OpenCl => opencl::adapters(),
        Backend::Cal => cal::adapters(),
        Backend::Host => Ok(vec![host::adapter(host::HostOptions::default())]),
    }
}
