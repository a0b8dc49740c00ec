//! Code that several back ends share. None of them has to use it.

mod cleanup;
mod downcast;
mod ffi;
pub mod folders;
pub mod fork;
mod lazy_clear;
pub mod nvtx;
mod per_sampler;
pub(crate) mod queue_thread;
pub mod stdout;
pub mod sync;
pub mod threads;

pub(crate) use cleanup::{log_failure, retry_once};
pub(crate) use downcast::downcast;
pub(crate) use ffi::{Raw, c_string, from_c_string};
pub(crate) use lazy_clear::LazyClear;
pub(crate) use per_sampler::PerSampler;
