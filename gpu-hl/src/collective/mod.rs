//! What the lanes of a group or a subgroup compute together, for use in kernels.
//!
//! ```
//! use gpu_hl::collective::{Tile, group};
//! use gpu_hl::prelude::*;
//!
//! #[kernel(group = 64)]
//! fn running_max(x: &[u32], y: &mut [u32]) {
//!     let tile = Tile::vectorised::<u32>(8).valid(x.len());
//!     let mut items = group::load(tile, x, 0);
//!     group::inclusive_scan(tile, &mut items, u32::max);
//!     group::store(tile, y, 0, &items);
//! }
//!
//! let device = Device::best()?;
//! let stream = device.stream()?;
//! let (x, mut y) = (stream.upload(&[3, 1, 4, 1, 5])?, stream.zeros(5)?);
//! running_max::compile(&device)?.launch(&stream, LaunchConfig::grid(1), (&x, &mut y))?;
//! assert_eq!(stream.download(&y)?, [3, 3, 4, 4, 5]);
//! # Ok::<(), gpu_hl::Error>(())
//! ```
//!
//! - Each lane holds a few items, and a [`Tile`] says where they lie in the whole and how many of them are valid.
//! - An operator must be associative. It need not commute or have an identity, and never sees padding.
//! - The kernel's group size must be fixed, to a multiple of the subgroup width.
//! - A call may follow another, or itself in a loop, with no barrier between them. The barriers that it has protect its
//!   own memory: a group of one subgroup needs none, so do not rely on them.

mod look_back;
mod reduce;
mod scan;
mod tile;
mod transfer;

pub use look_back::{LookBack, LookBackOptions};
pub use tile::Tile;

/// What a whole group does. All its lanes must make the same calls.
pub mod group {
    pub use super::reduce::{reduce, reduce_unordered};
    pub use super::scan::{
        exclusive_scan, exclusive_scan_with, exclusive_sum, inclusive_scan, inclusive_scan_from, inclusive_scan_with,
    };
    pub use super::transfer::{load, load_with, store, store_with};
}

pub mod subgroup;
