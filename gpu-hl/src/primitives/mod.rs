//! Algorithms over a whole device. They are methods of [`Stream`](crate::Stream), and take
//! [lazy](crate::lazy) inputs.
//!
//! Each is one call, which takes its scratch memory from the pool and waits for nothing, so calls
//! chain and can be recorded in a graph. This module has the types that their arguments need.

// A public method is generic only for its caller's type checking. It turns its types into values,
// and calls a plain function, so that the work is compiled once: see `lang::dynamic`.
//
// In each folder, `mod.rs` has the calls, `dispatch.rs` the launches, `kernels.rs` the code of a
// tile, and `policy.rs` the numbers that tune it.
mod axes;
mod by_key;
mod copy_ranges;
mod difference;
mod each;
mod histogram;
mod index_type;
mod load_balancing;
mod loops;
mod merge;
mod prefix;
mod reduce;
mod reduce_segments;
pub(crate) mod rows;
mod running;
mod runs;
mod scan;
mod scratch;
mod search;
mod segments;
mod select;
mod sort;
mod sums;

pub use histogram::{Bins, Counter, Level};
pub use scan::Scan;
pub use segments::Segments;
pub use sort::SortOrder;
