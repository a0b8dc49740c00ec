//! Raw bindings to the CUDA driver API, NVRTC and NCCL, loaded at run time.
//!
//! Nothing is linked, so a program builds without a toolkit and starts without a driver. Each
//! library is a table of functions, such as [`driver::Driver`], whose methods have the
//! names, arguments and safety contracts of NVIDIA's functions. A method returns
//! [`MissingSymbol`] if the loaded library lacks its function, and otherwise what the function
//! returned.
//!
//! ```
//! use cuda_sys::driver::{CUresult, Driver};
//!
//! match Driver::load() {
//!     Ok(driver) => {
//!         let mut version = 0;
//!         // SAFETY: the pointer is to a live integer.
//!         let status = unsafe { driver.cuDriverGetVersion(&mut version) }?;
//!         assert_eq!(status, CUresult::CUDA_SUCCESS);
//!         println!("CUDA {version} from {}", driver.origin());
//!     }
//!     Err(error) => println!("{error}"),
//! }
//! # Ok::<(), cuda_sys::MissingSymbol>(())
//! ```
//!
//! The declarations are those of CUDA 13.0 and NCCL 2.28. They come from installed headers if the
//! `bindgen` feature is on and the headers match, and otherwise from a snapshot with the same
//! items.

pub mod driver;
pub mod nccl;
pub mod nvrtc;
pub mod nvtx;
// For the build script and the tests. It is no part of the API.
#[doc(hidden)]
pub mod toolkit;

pub use sys_support::{Attempt, BindingsSource, LoadError, MissingSymbol};
