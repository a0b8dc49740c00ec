//! Printing a kernel for a reader, with no device.

use super::{Dialect, print};
use crate::ir::{self, Kernel, Lowered, Target, Variant};

/// A language that kernels are printed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// CUDA C, for a current NVIDIA GPU.
    Cuda,
    /// OpenCL C 1.2, for any GPU.
    OpenCl,
}

impl Language {
    /// The device that [`Kernel::source`] prints for.
    pub fn target(self) -> Target {
        match self {
            Self::Cuda => Target::NVIDIA,
            Self::OpenCl => Target::PORTABLE,
        }
    }
}

impl Kernel {
    /// The source that a device would compile for the usual launch: aligned buffers of fewer than 2^31 scalars.
    pub fn source(&self, language: Language) -> String {
        let dialect = match language {
            Language::Cuda => Dialect::Cuda,
            Language::OpenCl => Dialect::OpenCl { inline_ptx: false },
        };
        ir::with_deep_stack(|| print(&Lowered::new(self, &language.target(), Variant::COMMON), dialect).text)
    }
}
