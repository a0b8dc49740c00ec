//! The one generator of kernels that do the same work for each element of an array.
//!
//! Tensors, snippets and lazy inputs each describe their work as a [`Program`]: loads, arithmetic,
//! reductions and stores, for one point of a space of axes. All that concerns speed happens here.
//!
//! 1. [`collapse`] merges the axes that no access tells apart.
//! 2. [`schedule`] shares the points out: a tile of them to each lane, and a row to a team of
//!    lanes.
//! 3. [`spec`] turns extents, strides and offsets into parameters, so that other shapes can use the
//!    same kernel.
//! 4. [`emit`] writes the IR. It computes each value once for a whole tile, and moves adjacent
//!    elements in one access.
//! 5. [`launch`] finds the kernel among those that the device keeps, and starts it.

mod collapse;
mod divisor;
mod emit;
mod function;
mod index;
mod launch;
pub(crate) mod layout;
mod program;
mod reducer;
mod schedule;
mod spec;
mod transfer;

pub(crate) use divisor::{Divisor, divide};
pub(crate) use function::Function;
pub(crate) use index::Index;
pub(crate) use launch::{Callee, Launcher, Literal, Operands, Routine, compile_together, kernel};
pub(crate) use program::{
    BufferInfo, CalleeInfo, Combine, Expr, ExprId, Place, Product, Program, ProgramBuilder, Store,
};
pub(crate) use reducer::Reducer;
pub(crate) use transfer::transfer;
