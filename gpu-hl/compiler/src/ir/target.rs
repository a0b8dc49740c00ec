//! What kernels need to know of a device.

use super::MathFn;

/// The facts that shape a kernel's code. It names no back end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Target {
    /// The hardware whose instructions and tuning apply.
    pub architecture: Architecture,
    /// The lanes in a subgroup: a power of two from 1 to 64.
    pub subgroup_width: u32,
    /// The most lanes in a group.
    pub max_group_size: u32,
    /// The most lanes along each axis of a group.
    pub max_group_extent: [u32; 3],
    /// The most groups along each axis of a grid.
    pub max_grid: [u32; 3],
    /// The most group-shared memory that a kernel can have.
    pub max_shared_bytes: u32,
    /// The most bytes of private arrays in all the lanes of one group.
    pub max_group_private_bytes: u64,
    /// How many adjacent bytes a lane should move at once for speed; 1 where items are best taken
    /// one a lane.
    pub vector_bytes: u32,
    /// Whether it computes with `f64`.
    pub f64: bool,
    /// Whether it has atomics of 64 bits.
    pub atomics_64: bool,
    /// Whether it can order memory between groups: by a fence for the whole device, or by acquire
    /// and release in a buffer.
    pub device_fences: bool,
    /// Whether a group that has started keeps running while another waits for it, as look-back
    /// needs.
    pub forward_progress: bool,
    /// Whether tiles are multiplied by matrix units, and copied while other work goes on. The
    /// architecture says by which instructions.
    pub matrix_units: bool,
    #[doc(hidden)]
    pub lacking_functions: LackingFunctions,
}

/// The maths functions that a device does not have, or not within the stated errors. Lowering puts
/// gpu-hl's own formulas in their place. `MulAdd` is always left to the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LackingFunctions {
    /// Those of `F32`.
    pub single: &'static [MathFn],
    /// Those of `F64`.
    pub double: &'static [MathFn],
    /// Those of `F32` that the device computes after all, where a kernel allows approximations.
    pub approximated: &'static [MathFn],
}

impl LackingFunctions {
    /// For a device whose library is complete.
    pub const NONE: Self = Self {
        single: &[],
        double: &[],
        approximated: &[],
    };

    /// For a device that has no library.
    pub const ALL: Self = Self {
        single: MathFn::ALL,
        double: MathFn::ALL,
        approximated: &[],
    };
}

/// A family of hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Architecture {
    /// An NVIDIA GPU, through CUDA or OpenCL, or the host device posing as one.
    Nvidia {
        /// The compute capability's first number: 9 for an H100.
        major: u32,
        /// Its second number.
        minor: u32,
    },
    /// A processor: the host device, or one of OpenCL's CPU devices. It runs a group on one core,
    /// and does best with few lanes that each have a long run of work.
    Processor,
    /// Anything else.
    Other,
}

impl Target {
    /// A current NVIDIA GPU, such as an H100, without its matrix units.
    pub const NVIDIA: Self = Self {
        architecture: Architecture::Nvidia { major: 9, minor: 0 },
        subgroup_width: 32,
        max_group_size: 1024,
        max_group_extent: [1024, 1024, 64],
        max_grid: [i32::MAX as u32, 65_535, 65_535],
        max_shared_bytes: 227 << 10,
        max_group_private_bytes: u64::MAX,
        vector_bytes: 16,
        f64: true,
        atomics_64: true,
        device_fences: true,
        forward_progress: true,
        matrix_units: false,
        lacking_functions: LackingFunctions::NONE,
    };

    /// A device of which only a common OpenCL GPU's abilities are assumed.
    pub const PORTABLE: Self = Self {
        architecture: Architecture::Other,
        subgroup_width: 1,
        max_group_size: 256,
        max_group_extent: [256, 256, 64],
        max_shared_bytes: 32 << 10,
        forward_progress: false,
        ..Self::NVIDIA
    };

    /// An NVIDIA GPU of this compute capability, as CUDA drives it.
    pub const fn cuda(major: u32, minor: u32) -> Self {
        Self {
            architecture: Architecture::Nvidia { major, minor },
            matrix_units: major >= 8,
            ..Self::NVIDIA
        }
    }

    /// Whether it has Hopper's matrix units, which four subgroups drive together.
    #[doc(hidden)]
    pub fn has_warpgroups(&self) -> bool {
        self.matrix_units && self.architecture == Architecture::Nvidia { major: 9, minor: 0 }
    }

    /// Whether its architecture is [`Architecture::Processor`].
    #[doc(hidden)]
    pub fn is_processor(&self) -> bool {
        self.architecture == Architecture::Processor
    }

    /// Whether any device's subgroups can have so many `lanes`.
    #[doc(hidden)]
    pub fn is_subgroup_width(lanes: u32) -> bool {
        lanes.is_power_of_two() && lanes <= 64
    }
}
