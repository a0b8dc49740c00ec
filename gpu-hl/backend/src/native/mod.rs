//! Programs in a device's own language: what they are made from, what is kept of them, and what a
//! back end does with them.

mod binary;
mod code;
mod format;
mod includes;

use std::fmt::Debug;
use std::ops::Range;

pub use binary::Binary;
pub use binary::{Class, KernelInfo, ParamInfo, ParamKind, TypeInfo};
pub use code::Code;
pub(crate) use code::Form;

use super::{Memory, Program};
use crate::Result;
use crate::cache::Key;

/// A device's compiler and loader. It is given only code and binaries of the language that the
/// device supports.
pub trait Toolchain: Sync {
    /// All that affects a binary, apart from the code.
    fn identity(&self) -> Result<Key>;

    /// Runs on a deep stack.
    fn compile(&self, code: &Code) -> Result<Binary>;

    /// A binary for another device is `Unsupported`.
    fn load(&self, binary: &Binary) -> Result<Box<dyn Module>>;
}

/// A loaded binary. Its kernels and its memories keep what they need of it.
pub trait Module: std::any::Any + Debug + Send + Sync {
    /// Its variables. It is asked once.
    fn banks(&self) -> Result<Vec<Bank>> {
        Ok(Vec::new())
    }

    /// What the offset of a region that a kernel takes must be a multiple of.
    fn view_alignment(&self) -> usize {
        1
    }

    /// Whether kernels reach dynamic shared memory without a parameter that points at it.
    fn has_dynamic_shared(&self) -> bool {
        false
    }

    /// Whether a texture is two parameters, an image and then a sampler.
    fn takes_samplers(&self) -> bool {
        false
    }

    /// The largest region that a parameter in constant memory takes.
    fn max_constant_bytes(&self) -> usize {
        usize::MAX
    }

    /// Its machine code as text, if the driver tells.
    fn disassembly(&self) -> Option<String> {
        None
    }

    /// The size of each of a kernel's parameters, if the driver tells.
    fn parameter_sizes(&self, _kernel: &KernelInfo) -> Result<Option<Vec<usize>>> {
        Ok(None)
    }

    /// A kernel whose launches fill `slots`, one for each parameter, from their arguments in order.
    /// It may have all the shared memory of the device.
    fn kernel(&self, kernel: &KernelInfo, slots: Vec<Slot>) -> Result<Box<dyn Program>>;
}

/// Some of a module's variables, as parts of one memory. The bytes between them must not be
/// touched.
#[derive(Debug)]
#[allow(missing_docs, reason = "internal")]
pub struct Bank {
    pub memory: Box<dyn Memory>,
    /// Whether kernels can write them.
    pub writable: bool,
    /// Each with its symbol.
    pub variables: Vec<(String, Range<usize>)>,
}

/// What a launch passes for one parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub enum Slot {
    /// One buffer argument.
    Buffer { writes: bool },
    /// The same, for a pointer to constant memory.
    Constant,
    /// As many scalar arguments as it takes to hold `bytes`, eight to each.
    Value { bytes: usize },
    /// A pointer to as many bytes of shared memory as one scalar argument says.
    Shared,
    /// A pointer to the launch's dynamic shared memory. It takes no argument.
    DynamicShared,
    /// One image argument.
    Image { writes: bool },
    /// The sampler of the argument before. It takes none of its own.
    Sampler,
}
