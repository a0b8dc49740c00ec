//! Any OpenCL 1.2 to 3.0 device. Only the functions and the language of 1.2 are used, which all of
//! them have.

mod adapter;
mod build;
mod callback;
mod context;
mod controls;
mod copy;
mod device;
mod exit;
mod fault;
mod fences;
mod image;
mod interop;
mod library;
mod memory;
mod native;
mod program;
mod properties;
mod queue;
mod signal;
#[cfg(test)]
mod tests;
mod vendors;

pub(crate) use adapter::adapters;
