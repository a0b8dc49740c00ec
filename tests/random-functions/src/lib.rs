//! Random well-typed `#[device]` functions, and the comparison of their two forms.
//!
//! The build script, in `generator/`, writes a program for each seed: a function `entry` and the
//! functions and methods that it calls. Here each program runs as plain Rust and in a kernel, and
//! the two must give the same bits.
//!
//! This is a crate of its own so that it can be built without overflow checks, since a kernel's
//! integers wrap.

#![allow(
    break_with_label_and_loop,
    reason = "the parser gives this warning, so only the crate can allow it"
)]

mod compare;
mod support;

#[allow(
    warnings,
    clippy::all,
    reason = "random code has dead ends and odd ways to say things"
)]
#[allow(
    arithmetic_overflow,
    overflowing_literals,
    unconditional_panic,
    reason = "constants wrap like any other integers"
)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/batches.rs"));
}

pub use compare::Batch;

/// All the programs, a few to a kernel.
pub const BATCHES: &[Batch] = generated::BATCHES;
