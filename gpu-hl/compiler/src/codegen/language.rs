//! Printing a kernel for a reader, with no device.

use super::{Dialect, OpenClCompiler, il, print};
use crate::ir::{self, Kernel, Lowered, Target, Variant};

/// A language that kernels are printed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// CUDA C, for a current NVIDIA GPU.
    Cuda,
    /// OpenCL C 1.2, for any GPU. A kernel that orders memory between groups is in OpenCL C 2.0.
    OpenCl,
    /// AMD's Intermediate Language, for a Radeon HD 5870. If that cannot run the kernel, the first
    /// line says why.
    Il,
}

impl Language {
    /// The device that [`Kernel::source`] prints for.
    pub fn target(self) -> Target {
        match self {
            Self::Cuda => Target::cuda(9, 0),
            Self::OpenCl => Target::PORTABLE,
            Self::Il => il::target(64, true),
        }
    }
}

impl Kernel {
    /// The source that a device would compile for the usual launch: aligned buffers of fewer than
    /// 2^31 scalars.
    pub fn source(&self, language: Language) -> String {
        ir::with_deep_stack(|| {
            let lowered = Lowered::new(self, &language.target(), Variant::COMMON);
            match language {
                Language::Cuda => print(&lowered, Dialect::Cuda).text,
                Language::OpenCl => print(&lowered, Dialect::OpenCl(OpenClCompiler::PORTABLE)).text,
                Language::Il => match il::print(&lowered) {
                    il::Shader {
                        lack: Some(lack),
                        text,
                        ..
                    } => format!("; The hardware lacks {lack}.\n{text}"),
                    shader => shader.text,
                },
            }
        })
    }
}
