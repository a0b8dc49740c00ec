//! NVIDIA's GPUs, through the CUDA driver and NVRTC.
//!
//! A device is its primary context, so its memory can be handed to other CUDA libraries. Every
//! object holds that context, and reaches the driver only through `Context::current`,
//! which makes it current on the calling thread.

mod adapter;
mod architecture;
mod callback;
mod compiler;
mod context;
mod controls;
mod device;
mod fault;
mod function;
mod graph;
mod image;
mod interop;
mod ipc;
mod library;
mod memory;
#[cfg(test)]
mod mock;
mod native;
mod nccl;
mod packet;
mod peers;
mod program;
mod properties;
mod queue;
mod signal;
#[cfg(test)]
mod tests;

pub(crate) use adapter::adapters;
pub use adapter::enumerate;
pub(crate) use compiler::Compiler;
