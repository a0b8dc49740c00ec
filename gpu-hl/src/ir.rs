//! The typed form that every kernel passes through, and a builder for it.
//!
//! A [`Kernel`] describes one lane's work. Values are scalars and never change; variables and
//! arrays do. Control flow is structured: `if`, counted loops, and labelled blocks and loops that a
//! `break` leaves. Vectors, structs and complex numbers are several scalars, and one memory access
//! moves any number of adjacent ones.
//!
//! A `Kernel` can only come from [`Builder::finish`], which validates it, so later stages cannot
//! fail on its account. It holds no bounds checks: they are added for a device, along with all else
//! that makes it safe to launch.
//!
//! ```
//! use gpu_hl::ir::{Builder, Builtin, Scalar};
//!
//! let mut b = Builder::new("double");
//! let x = b.buffer_mut("x", Scalar::F32);
//! let (i, len) = (b.builtin(Builtin::GlobalId(0)), b.length(x));
//! let inside = b.lt(i, len);
//! b.when(inside, |b| {
//!     let value = b.load(x, i);
//!     let twice = b.add(value, value);
//!     b.store(x, i, twice);
//! });
//! assert_eq!(b.finish()?.name(), "double");
//! # Ok::<(), gpu_hl::Error>(())
//! ```

pub use gpu_hl_compiler::ir::{
    Access, Architecture, Array, AtomicOp, BinaryOp, Builder, Builtin, CacheHint, Channel,
    Constant, Image, ImageType, Kernel, Label, Layout, MAX_CONSTANT_BYTES, MAX_DEPTH,
    MAX_PRIVATE_BYTES, MathFn, Ordering, Scalar, Scope, Shuffle, Subroutine, Target, UnaryOp,
    Value, Var, Vote,
};

// The rest is for this crate alone.
pub(crate) use gpu_hl_compiler::ir::*;
