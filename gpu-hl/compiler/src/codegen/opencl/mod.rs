//! What the C printer writes only for OpenCL, and how OpenCL compilers differ in what they must be
//! given.

mod image;
pub(super) mod intel_subgroups;

/// What the printer needs to know of an OpenCL compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OpenClCompiler {
    /// Whether it is NVIDIA's, for compute capability 7.0 or later. That gives acquire and release,
    /// cache hints and subgroups of 32; without it, a subgroup width above 1 needs Intel's
    /// extensions, and is at most 32.
    pub inline_ptx: bool,
    /// Unused with `inline_ptx`.
    pub device_fence: DeviceFence,
    /// Whether it is Intel's for processors, whose vectoriser can crash on a kernel that has a
    /// loop.
    pub crashes_on_loops: bool,
    /// Whether its maths library is libclc, whose `f32` multiply-add needs a correction.
    pub has_libclc: bool,
}

/// What orders memory between groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceFence {
    /// `atomic_work_item_fence`, which came with OpenCL C 2.0.
    Standard,
    /// PTX's `membar.gl`, which every NVIDIA card has.
    Membar,
    /// Nothing more than orders it within a group, since the device never reorders accesses.
    Implicit,
}

impl OpenClCompiler {
    /// One that follows the standard, and adds nothing to it.
    pub const PORTABLE: Self = Self {
        inline_ptx: false,
        device_fence: DeviceFence::Standard,
        crashes_on_loops: false,
        has_libclc: false,
    };
}
