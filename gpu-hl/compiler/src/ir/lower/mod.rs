//! Turns a valid kernel into the one that a back end runs: specialised, simplified, and safe for
//! any arguments.

mod checks;
mod clear;
mod expand;
mod facts;
mod ids;
mod images;
mod maths;
mod prune;
mod range;
mod rewrite;
mod simplify;
mod strength;
#[cfg(test)]
mod tests;
mod variables;
mod versioning;
mod written;

pub(super) use range::fold;

use super::{Kernel, KernelData, Param, Target};

/// What a launch has found out about its arguments. A kernel is compiled once for each variant that
/// it meets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// Every buffer has fewer than 2^31 scalars, and the grid has at most 2^31 lanes along each
    /// axis.
    pub narrow: bool,
    /// Bit `n % 64` is set if parameter `n` may be a buffer that does not start on a multiple of 16
    /// bytes.
    pub misaligned: u64,
}

/// A kernel that cannot touch memory outside its arrays, given arguments that fit its parameters
/// and its variant.
///
/// Beyond what holds of any valid kernel:
/// - each access is proved in range, is vouched for, or has a guard, and its index is `U32` or
///   `U64`;
/// - `index * stride + offset` does not wrap in the index's type where the guard holds, and an
///   offset may reach past its row;
/// - each image access is within its image, or its sampler's reach;
/// - no integer divisor is zero, and shared arrays are written before they are read;
/// - there is no `Broadcast`, `Line` or `SubgroupWidth`, and no subgroup operation or builtin at a
///   width of 1;
/// - `FloatToBfloat` is left only for NVIDIA's compute capability 8.0 and later;
/// - no function is called that the target lacks;
/// - with subgroup operations, a group is a whole number of subgroups.
#[derive(Debug)]
pub struct Lowered {
    pub kernel: KernelData,
    pub variant: Variant,
    pub target: Target,
}

impl Variant {
    /// The most scalars in a buffer of a narrow launch.
    pub const NARROW_SCALARS: u64 = (1 << 31) - 1;
    /// The most lanes along an axis of a narrow launch.
    pub const NARROW_LANES: u64 = 1 << 31;
    /// What most launches are.
    pub const COMMON: Self = Self {
        narrow: true,
        misaligned: 0,
    };
}

/// Whether lowering takes a kernel's author, and its own proofs about shared memory, at their word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Trust {
    Given,
    Withheld,
    /// Nor that the kernel is free of races.
    Watched,
}

impl Lowered {
    /// Recurses as deep as the kernel nests: call it on a deep stack.
    pub fn new(kernel: &Kernel, target: &Target, variant: Variant) -> Self {
        Self::with(kernel, target, variant, Trust::Given)
    }

    /// As `new`, but unchecked accesses are checked, and shared arrays that are not cleared are
    /// filled with junk.
    pub fn distrusting(kernel: &Kernel, target: &Target, variant: Variant) -> Self {
        Self::with(kernel, target, variant, Trust::Withheld)
    }

    /// As `distrusting`, but every access that could race is kept and has a `watch`, and there is
    /// no junk: the device reports a read of what nothing has written.
    pub fn watched(kernel: &Kernel, target: &Target, variant: Variant) -> Self {
        Self::with(kernel, target, variant, Trust::Watched)
    }

    fn with(kernel: &Kernel, target: &Target, variant: Variant, trust: Trust) -> Self {
        let kernel = expand::expand(KernelData::clone(kernel), target);
        let mut kernel = maths::expand(kernel, target);
        prune::flatten(&mut kernel);
        let mut kernel = rewrite::rewrite(&kernel, target, variant, trust);
        // The host tests a vector of lanes at once, so it gains from a copy of a loop without its
        // checks only where a group is one lane.
        let is_serial = target.is_processor() && kernel.group_size == Some([1, 1, 1]);
        if trust == Trust::Given || trust == Trust::Withheld && is_serial {
            versioning::version_loops(&mut kernel);
        }
        prune::remove_dead_code(&mut kernel);
        for (n, param) in kernel.params.iter().enumerate() {
            match *param {
                Param::Buffer(array) if variant.misaligned >> (n % 64) & 1 == 0 => {
                    kernel.arrays[array].align = 16
                }
                _ => {}
            }
        }
        for array in kernel
            .arrays
            .values_mut()
            .filter(|array| array.space.is_shared())
        {
            array.align = 16;
        }
        Self {
            kernel,
            variant,
            target: target.clone(),
        }
    }

    /// Whether it can report a fault, and so needs a record to write to.
    #[inline]
    pub fn has_checks(&self) -> bool {
        !self.kernel.sites.is_empty()
    }
}
