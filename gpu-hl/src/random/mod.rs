//! Random numbers for kernels, from a counter-based generator.
//!
//! The generator has no state. Each function maps three numbers to its result, so lanes need no
//! memory, and the result does not depend on how the work is divided among them:
//!
//! | Parameter | Is |
//! |---|---|
//! | `seed` | Any number. It chooses the whole sequence. |
//! | `draw` | A number below 2^56 for each use of the seed, such as the step of a simulation |
//! | `position` | Any number, such as the lane's own |
//!
//! Results are independent if any of the three differs. Different functions make their results from
//! the same bits, so give each its own `draw`.
//!
//! ```
//! use gpu_hl::prelude::*;
//! use gpu_hl::random;
//!
//! #[kernel]
//! fn walk(seed: u64, steps: u64, places: &mut [f32]) {
//!     let walker = global_id();
//!     for step in 0..steps {
//!         let [kick, _, _, _] = random::normal_f32(seed, step, walker as u64);
//!         places[walker] += kick;
//!     }
//! }
//!
//! let stream = Device::best()?.stream()?;
//! let mut places = stream.zeros(256)?;
//! walk::launch(&stream, LaunchConfig::linear(256), (7, 100, &mut places))?;
//! let variance = stream.download(&places)?.iter().map(|x| x * x).sum::<f32>() / 256.0;
//! assert!((70.0..130.0).contains(&variance));
//! # Ok::<(), gpu_hl::Error>(())
//! ```
//!
//! Only kernels and operators can call these. [`Random`](crate::tensor::Random) fills tensors with
//! the same numbers. They are not fit for cryptography.

mod continuous;
mod discrete;
mod philox;

pub use continuous::{normal_f32, normal_f64, uniform_f32, uniform_f64};
pub use discrete::{MAX_POISSON_MEAN, integers, poisson};
pub use philox::{bits, philox};
