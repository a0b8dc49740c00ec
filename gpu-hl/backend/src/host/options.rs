//! How the host device can be made to behave like other devices.

use crate::ir::{Architecture, LackingFunctions, Target};
use crate::{Error, Result};

/// Settings of the host device, for testing without a GPU the paths that a GPU takes.
///
/// ```
/// let options = gpu_hl::HostOptions::default().like_h100().interleave(7);
/// assert_ne!(options, gpu_hl::HostOptions::default());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostOptions {
    target: Target,
    pub(super) seed: Option<u64>,
    pub(super) checks: bool,
    interprets: bool,
    pub(super) cuda_capability: Option<u32>,
    pub(super) kernel_group_limit: u32,
}

impl Default for HostOptions {
    fn default() -> Self {
        // Consecutive items in consecutive lanes are moved as one vector, so a lane is best given
        // one item.
        let mut target = Target::NVIDIA;
        target.architecture = Architecture::Processor;
        target.vector_bytes = 1;
        Self {
            target,
            seed: None,
            checks: false,
            interprets: false,
            cuda_capability: None,
            kernel_group_limit: u32::MAX,
        }
    }
}

impl HostOptions {
    /// Sets the number of lanes in a subgroup, which is 32 by default. Opening the device fails
    /// unless it is a power of two from 1 to 64. Primitives then take the paths of a GPU with such
    /// subgroups, and not those for processors.
    #[must_use]
    pub fn subgroup_width(mut self, lanes: u32) -> Self {
        self.target.subgroup_width = lanes;
        if self.target.is_processor() {
            self.target.architecture = Architecture::Other;
        }
        self
    }

    /// Takes on an NVIDIA H100's subgroup width, limits and access width, so that kernels take the
    /// paths they do there.
    #[must_use]
    pub fn like_h100(self) -> Self {
        Self {
            target: Target::NVIDIA,
            ..self
        }
    }

    /// Lets no kernel have more than `lanes` in a group, while the device still reports its own
    /// limit. Some drivers do that to a kernel that needs many registers.
    ///
    /// ```
    /// use gpu_hl::{Device, HostOptions};
    ///
    /// let stream = Device::host(HostOptions::default().kernel_group_limit(64))?.stream()?;
    /// assert_eq!(stream.sum(&stream.upload(&[1, 2, 3])?)?.read()?, 6);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[must_use]
    pub fn kernel_group_limit(self, lanes: u32) -> Self {
        Self {
            kernel_group_limit: lanes,
            ..self
        }
    }

    /// Interprets kernels, and does not compile them to native code. The results are the same.
    #[must_use]
    pub fn interpret(self) -> Self {
        Self {
            interprets: true,
            ..self
        }
    }

    /// Keeps 128 groups running at once on one thread, and switches between their subgroups at
    /// barriers, fences and atomics in an order that `seed` decides. It is slow, and the same seed
    /// gives the same order.
    #[must_use]
    pub fn interleave(self, seed: u64) -> Self {
        Self {
            seed: Some(seed),
            ..self
        }
    }

    /// Looks for data races, as `GPU_HL_CHECK=1` has every host device do. It assumes no lock step,
    /// not even within a subgroup. The next wait reports
    /// [`FaultKind::DataRace`](crate::FaultKind::DataRace), or
    /// [`FaultKind::Unwritten`](crate::FaultKind::Unwritten) for a read of shared memory that has
    /// no value yet.
    #[must_use]
    pub fn check(self) -> Self {
        Self {
            checks: true,
            ..self
        }
    }

    /// Also compiles each kernel with NVRTC for a compute capability, such as 90 for 9.0, and fails
    /// if that does. It needs no GPU or driver, but opening the device fails without NVRTC. This
    /// implies [`like_h100`](Self::like_h100).
    #[must_use]
    pub fn compile_for_cuda(self, capability: u32) -> Self {
        let mut target = Target::NVIDIA;
        target.architecture = Architecture::Nvidia {
            major: capability / 10,
            minor: capability % 10,
        };
        Self {
            target,
            cuda_capability: Some(capability),
            ..self
        }
    }

    /// Why kernels are interpreted, unless they are compiled.
    pub(super) fn why_interpreted(&self) -> Option<&'static str> {
        let is_posing = matches!(self.target.architecture, Architecture::Nvidia { .. });
        if self.checks || super::is_check_requested().unwrap_or(false) {
            Some("it checks for races")
        } else if self.interprets || self.seed.is_some() || is_posing {
            Some("its options ask for that")
        } else {
            super::native::obstacle()
        }
    }

    pub(super) fn target(&self) -> Result<Target> {
        let mut target = self.target.clone();
        target.lacking_functions = LackingFunctions::ALL;
        match target.subgroup_width {
            width if Target::is_subgroup_width(width) => Ok(target),
            width => Err(Error::invalid(format!(
                "the host device's subgroup width must be a power of two from 1 to 64, not {width}"
            ))),
        }
    }
}
