//! Kernels in CUDA C++, PTX, OpenCL C or IL. Declaring a kernel's signature takes one `unsafe`, and
//! its launches are typed.
//!
//! ```
//! use gpu_hl::native::{Code, Counted};
//! use gpu_hl::prelude::*;
//!
//! let device = Device::best()?;
//! if device.supports(Feature::OpenClPrograms) {
//!     let module = device.compile_native(&Code::opencl(
//!         "kernel void scale(float by, global float* x, uint n) { if (get_global_id(0) < n) x[get_global_id(0)] *= by; }",
//!     ))?;
//!     // SAFETY: it touches only the `n` elements of `x`.
//!     let scale = unsafe { module.kernel::<(f32, Counted<&mut [f32]>)>("scale") }?;
//!
//!     let stream = device.stream()?;
//!     let mut x = stream.upload(&[1.0f32, 2.0])?;
//!     scale.launch(&stream, LaunchConfig::linear(2), (3.0, &mut x))?;
//!     assert_eq!(stream.download(&x)?, [3.0, 6.0]);
//! }
//! # Ok::<(), gpu_hl::Error>(())
//! ```

mod check;
mod images;
mod kernel;
mod module;
mod signature;
#[cfg(test)]
mod tests;

pub use kernel::Kernel;
pub use module::Module;
pub use signature::{Arguments, Counted, Shared, Signature};

pub use super::memory::Global;
pub use crate::backend::native::{Binary, Code};
