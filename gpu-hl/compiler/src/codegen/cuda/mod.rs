//! What the C printer writes only for NVIDIA's GPUs.
//!
//! Most of it is inline PTX. NVIDIA's OpenCL compiler takes that too, so the atomics and the
//! approximations also serve OpenCL C on those GPUs.

pub(super) mod atomic;
mod fast_math;
mod image;
