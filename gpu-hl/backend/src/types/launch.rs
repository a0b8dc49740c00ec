//! One launch of a kernel, as a queue is given it.

use crate::codegen::Tag;
use crate::{FaultRecord, Memory, Program, Region, Sampler};

/// A kernel with its sizes and arguments.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "internal")]
pub struct Launch<'a> {
    pub program: &'a dyn Program,
    /// Groups along each axis; none is zero.
    pub grid: [u32; 3],
    /// Lanes along each axis of a group.
    pub group: [u32; 3],
    pub extras: Extras,
    /// One for each of the kernel's parameters, or for a native kernel, what its slots take.
    pub arguments: &'a [Argument<'a>],
    /// Given exactly if the kernel has checks.
    pub record: Option<&'a dyn FaultRecord>,
    /// Says where in the record its fault goes.
    pub tag: Tag,
}

/// What few launches ask for, and only where the kernel and the device allow it.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "internal")]
pub struct Extras {
    /// Dynamic shared memory for each group.
    pub shared_bytes: u32,
    /// Whether all groups must run at once.
    pub cooperative: bool,
}

/// A launch with up to this many arguments allocates nothing.
#[allow(missing_docs, reason = "internal")]
pub const INLINE_ARGUMENTS: usize = 32;

/// What a launch gives one parameter of its kernel.
// With a discriminant of a whole word it is copied in words. Smaller pieces stall the processor, at
// every launch.
#[derive(Clone, Copy, Debug)]
#[repr(usize)]
#[allow(missing_docs, reason = "internal")]
pub enum Argument<'a> {
    /// A whole number of elements, perhaps none, at an offset that is a multiple of the scalar's
    /// size.
    Buffer(Region<'a>),
    /// A scalar's representation, with zeros above it.
    Scalar(u64),
    /// An image of the parameter's type, with a sampler that it was prepared for if the parameter
    /// is a texture.
    Image(&'a dyn Memory, Option<Sampler>),
}
