//! Inputs that are computed where they are read, and outputs that compute where they are written.
//!
//! They become part of the kernel that takes them, so a chain of them costs no pass over memory and
//! no temporary.
//!
//! ```
//! use gpu_hl::prelude::*;
//!
//! let stream = Device::best()?.stream()?;
//! let (x, y) = (stream.upload(&[1.0f32, 2.0])?, stream.upload(&[4.0, 6.0])?);
//! let squares = zip(&x, &y).map(op!(|(x, y)| (x - y) * (x - y)));
//! assert_eq!(stream.sum(squares)?.read()?, 25.0);
//! # Ok::<(), gpu_hl::Error>(())
//! ```
//!
//! An array keeps its shape and order in them, and arrays that are paired must have one shape. One
//! input or output has at most 1,024 parts: buffers, operators and limits.
//!
//! A type of your own can implement [`Input`], [`Output`] or [`InPlace`], each with one method:
//!
//! ```
//! use gpu_hl::lazy::Lazy;
//! use gpu_hl::prelude::*;
//!
//! struct Scaled(Buffer<u8>, f32);
//!
//! impl<'a> Input<'a> for &'a Scaled {
//!     type Item = f32;
//!
//!     fn lazy(self) -> Lazy<'a, f32> {
//!         let scale = self.1;
//!         self.0.map(op!(|byte: u8| byte as f32 * scale))
//!     }
//! }
//!
//! let stream = Device::best()?.stream()?;
//! assert_eq!(stream.sum(&Scaled(stream.upload(&[2, 3])?, 0.5))?.read()?, 2.5);
//! # Ok::<(), gpu_hl::Error>(())
//! ```

mod arrangement;
mod c_operator;
mod in_place;
mod input;
mod length;
mod neighbours;
mod output;
mod result;
mod sources;
mod transfer;

pub use c_operator::{CArguments, CValue};
pub use in_place::{InPlace, Limited};
pub use input::{Input, Lazy, zip};
pub use output::{Output, Sink, discard, unzip};
pub use result::{Count, OnDevice};
pub use sources::{constant, counting};

pub(crate) use arrangement::Arrangement;
pub(crate) use in_place::DynLimited;
pub(crate) use length::Length;
pub(crate) use neighbours::{Side, inequality, is_edge};
pub(crate) use transfer::transfer;
