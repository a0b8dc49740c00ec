//! Code that several back ends share. None of them has to use it.

mod cleanup;
mod downcast;
mod ffi;
mod lazy_clear;
pub(crate) mod nvtx;
mod per_sampler;
pub(super) mod queue_thread;
pub(crate) mod stdout;

pub(super) use cleanup::{log_failure, retry_once};
pub(super) use downcast::downcast;
pub(super) use ffi::{Raw, c_string, from_c_string};
pub(super) use lazy_clear::LazyClear;
pub(super) use per_sampler::PerSampler;
