//! The typed form that every kernel passes through, its builder, its validator and its passes.
//!
//! A [`Builder`] assembles a [`KernelData`]. Validating that gives a [`Kernel`], which nothing can
//! change. Lowering a `Kernel` for a [`Target`] gives a [`Lowered`], which has its checks and is
//! what a back end compiles. `gpu_hl::ir` introduces the IR to users, and `docs/ir.md` defines it.

#[allow(missing_docs, reason = "internal")]
mod arena;
mod builder;
#[allow(missing_docs, reason = "internal")]
mod coverage;
#[allow(missing_docs, reason = "internal")]
mod data;
mod fold;
mod image;
mod kernel;
#[allow(missing_docs, reason = "internal")]
mod line;
#[allow(missing_docs, reason = "internal")]
mod lower;
mod ops;
mod scalar;
mod stack;
mod stmt;
mod target;
mod validate;

pub use builder::Builder;
pub use data::{Array, Label, Subroutine, Value, Var};
pub use image::{Channel, Image, ImageType};
pub use kernel::Kernel;
pub use ops::{AtomicOp, BinaryOp, Builtin, MathFn, Ordering, Scope, Shuffle, UnaryOp, Vote};
pub use scalar::{Constant, Layout, Scalar};
pub use stmt::{Access, CacheHint};
pub use target::{Architecture, Target};

// `gpu-hl` does not re-export these.
pub use arena::{Arena, Handle};
pub use builder::{Flow, Holder};
pub use coverage::Coverage;
pub use data::{
    ArrayInfo, Extent, KernelData, Param, Routine, RoutineInfo, ScalarParam, ScalarParamInfo, Site,
    SiteInfo, SiteKind, Space, Table, ValueInfo, VarInfo, Watch,
};
pub use image::{ImageAccess, ImageFact, ImageInfo, ImageUse, MAX_IMAGE_EXTENT};
pub use line::Line;
pub use lower::{Lowered, Variant};
pub use ops::Approximation;
pub use stack::with_deep_stack;
pub use stmt::{Assembly, Block, Expr, Stmt, Values};
pub use target::LackingFunctions;

/// How deeply blocks, loops and `if`s may nest in a kernel.
pub const MAX_DEPTH: usize = 1024;

/// How many bytes of private arrays a lane may have.
pub const MAX_PRIVATE_BYTES: usize = 8192;

/// How many bytes of constant arrays a kernel may have.
pub const MAX_CONSTANT_BYTES: usize = 64 << 10;
