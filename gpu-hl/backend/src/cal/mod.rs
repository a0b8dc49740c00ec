//! AMD's CAL, on Radeon HD cards of the Evergreen family and Cayman. It has run on a software
//! driver only.
//!
//! A CAL context serves one thread, and cannot wait for another context or call the host. So each
//! queue is a thread with a `context` of its own. Resources belong to the device, and contexts bind
//! them for a launch at a time.

mod adapter;
mod context;
mod copy;
mod device;
mod fault;
mod image;
mod interop;
mod launch;
mod library;
mod memory;
mod native;
mod program;
mod queue;
mod scratch;

pub(crate) use adapter::adapters;
