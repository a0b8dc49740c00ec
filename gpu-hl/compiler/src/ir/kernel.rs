//! A kernel that has passed the validator.

use std::ops::Deref;

use super::{KernelData, validate};
use crate::{Error, Result};

/// A valid kernel, ready to be compiled for any device.
// Lowering trusts what the validator has checked, and a launch trusts lowering. So the field is
// private, and nothing lends it out for writing.
#[derive(Clone, Debug)]
pub struct Kernel {
    data: KernelData,
}

impl Kernel {
    /// Validates `data`. It recurses over nested blocks, so it needs a deep stack.
    pub(super) fn new(data: KernelData) -> Result<Self> {
        match validate::validate(&data) {
            Ok(()) => Ok(Self { data }),
            Err(reason) => Err(Error::invalid_kernel(data.name, reason)),
        }
    }

    /// The name that errors and profiles show.
    #[inline]
    pub fn name(&self) -> &str {
        &self.data.name
    }

    /// The same kernel with another answer to [`Builder::fast_math`](super::Builder::fast_math),
    /// which no rule of the validator depends on.
    #[doc(hidden)]
    #[must_use]
    pub fn with_fast_math(mut self, allowed: bool) -> Self {
        self.data.fast_math = allowed;
        self
    }
}

#[doc(hidden)]
impl Deref for Kernel {
    type Target = KernelData;

    #[inline]
    fn deref(&self) -> &KernelData {
        &self.data
    }
}
