//! Algorithms over a whole device. They are methods of [`Stream`](crate::Stream), and take [lazy](crate::lazy) inputs.
//!
//! Each is one call, which takes its scratch memory from the pool and waits for nothing, so calls chain and can be recorded
//! in a graph. This module has the types that their arguments need.

// In each folder, `mod.rs` has the calls, `dispatch.rs` the launches, `kernels.rs` the code of a tile, and `policy.rs` the
// numbers that tune it.
mod axes;
mod copy_ranges;
mod each;
mod histogram;
mod reduce_segments;
mod search;
mod segments;
mod sort;
mod stretches;

pub use histogram::{Bins, Counter, Level};
pub use segments::Segments;
pub use sort::SortOrder;
