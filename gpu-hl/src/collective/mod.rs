//! What the lanes of a group or a subgroup compute together, for use in kernels.
//!
//! ```
//! use gpu_hl::collective::{Tile, group};
//! use gpu_hl::prelude::*;
//!
//! #[kernel(group = 64)]
//! fn running_max(x: &[u32], y: &mut [u32]) {
//!     let tile = Tile::vectorized::<u32>(8).valid(x.len());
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
//! - Each lane holds a few items, and a [`Tile`] says where they lie in the whole and how many of
//!   them are valid.
//! - An operator must be associative. It need not commute or have an identity, and never sees
//!   padding.
//! - The kernel's group size must be fixed, to a multiple of the subgroup width.
//! - A call may follow another, or itself in a loop, with no barrier between them. The barriers
//!   that it has protect its own memory: a group of one subgroup needs none, so do not rely on
//!   them.
//! - Where it takes `scratch`, that is shared memory of the length that the function named
//!   `.._scratch` gives. No lane may still be using it at the call, and after the call none is.
//!   What it held does not matter.

mod exchange;
mod fourier;
mod histogram;
mod look_back;
mod merge;
mod merge_sort;
mod merger;
mod neighbours;
mod radix_key;
mod radix_rank;
mod radix_sort;
mod ranker;
mod reduce;
mod rows;
mod run_length;
mod scan;
mod segmented;
mod tile;
mod transfer;

pub(crate) use look_back::look_back_state_len;
pub use look_back::{LookBack, LookBackOptions};
pub(crate) use merge::merge_into;
pub use merge::{merge_path, serial_merge};
pub(crate) use merger::{MergeLayout, Merger, sort_in_lane};
pub use radix_key::RadixKey;
pub use radix_rank::Ranks;
pub(crate) use ranker::{RankLayout, Ranker, sums_below};
pub(crate) use rows::Rows;
pub use segmented::segmented;
pub use tile::Tile;

/// What a whole group does. All its lanes must make the same calls.
pub mod group {
    pub use super::exchange::{exchange, exchange_scratch, scatter};
    pub use super::fourier::{fft, fft_scratch, ifft};
    pub use super::histogram::{add_to_histogram, histogram};
    pub use super::merge_sort::{merge_sort, merge_sort_scratch};
    pub use super::neighbours::{
        adjacent_difference_left, adjacent_difference_right, head_flags, tail_flags,
    };
    pub use super::radix_rank::{radix_digits, radix_rank, radix_rank_scratch, radix_rank_with};
    pub use super::radix_sort::{radix_sort, radix_sort_pairs, radix_sort_scratch};
    pub use super::reduce::{reduce, reduce_unordered};
    pub use super::run_length::{run_length_decode, run_length_decode_scratch};
    pub use super::scan::{
        exclusive_scan, exclusive_scan_with, exclusive_sum, inclusive_scan, inclusive_scan_from,
        inclusive_scan_with,
    };
    pub use super::segmented::{
        segmented_exclusive_scan, segmented_inclusive_scan, segmented_reduce,
    };
    pub use super::transfer::{load, load_with, store, store_with};
}

pub mod subgroup;
