//! Compiling kernels for a device, and starting them.

mod arguments;
mod compiled;
mod config;
mod fit;
mod launchable;
mod program;
mod repeat;

use gpu_hl_compiler::group_limit;

pub use arguments::{Arg, Arguments};
pub(super) use compiled::Compiled;
pub(super) use config::GroupRules;
pub use config::{Dims, LaunchConfig, LaunchShape};
pub(crate) use group_limit::with_fitting_groups;
pub(crate) use launchable::sealed;
pub use launchable::{Launchable, Occupancy};
pub use program::CompiledKernel;
pub(super) use program::Variants;
pub(super) use repeat::Repeats;
