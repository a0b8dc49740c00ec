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

mod arena;
mod builder;
mod coverage;
mod fold;
mod image;
mod kernel;
mod line;
mod lower;
mod ops;
mod scalar;
mod stack;
mod stmt;
mod target;
mod validate;

pub use builder::Builder;
pub(crate) use builder::Holder;
pub use image::{Channel, Image, ImageType};
pub use kernel::{Array, Kernel, Label, Subroutine, Value, Var};
pub use ops::{AtomicOp, BinaryOp, Builtin, MathFn, Ordering, Scope, Shuffle, UnaryOp, Vote};
pub use scalar::{Constant, Layout, Scalar};
pub use stmt::{Access, CacheHint};
pub use target::{Architecture, Target};

pub(crate) use arena::{Arena, Handle};
pub(crate) use coverage::Coverage;
pub(crate) use image::{ImageAccess, ImageFact, ImageInfo, ImageUse, MAX_IMAGE_EXTENT};
pub(crate) use kernel::{
    ArrayInfo, Extent, Param, Routine, RoutineInfo, ScalarParam, ScalarParamInfo, Site, SiteInfo,
    SiteKind, Space, Table, ValueInfo, VarInfo,
};
pub(crate) use line::Line;
pub(crate) use lower::{Lowered, Variant};
pub(crate) use ops::Approximation;
pub(crate) use stack::{with_deep_stack, with_deep_stack_here};
pub(crate) use stmt::{Block, Expr, Stmt};

/// How deeply blocks, loops and `if`s may nest in a kernel.
pub const MAX_DEPTH: usize = 1024;

/// How many bytes of private arrays a lane may have.
pub const MAX_PRIVATE_BYTES: usize = 8192;

/// How many bytes of constant arrays a kernel may have.
pub const MAX_CONSTANT_BYTES: usize = 64 << 10;
