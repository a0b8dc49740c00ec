//! The options of convolutions and filters, which are methods of [`Tensor`](crate::tensor::Tensor).
//!
//! ```
//! use gpu_hl::prelude::*;
//! use gpu_hl::tensor::filters::{Boundary, Mode};
//!
//! let stream = Device::best()?.stream()?;
//! let x = Tensor::from_slice(&stream, &[1, 2, 3]);
//! let weights = Tensor::from_slice(&stream, &[1, 0, 10]);
//! assert_eq!(x.convolve(&weights, Mode::Full).to_vec()?, [1, 2, 13, 20, 30]);
//! assert_eq!(x.convolve(&weights, Boundary::Wrap).to_vec()?, [32, 13, 21]);
//! # Ok::<(), gpu_hl::Error>(())
//! ```

// Each public function states its work as a `window` and weights. One of three methods then does
// it: `direct`, `separable` or `spectral`.
mod convolution;
mod cost;
mod direct;
mod options;
mod separable;
mod shifting;
mod smoothing;
mod spectral;
mod window;

pub use self::options::{Boundary, Convolution, Gaussian, Method, Mode};
