//! Memory, whether linear or an image.

use std::any::Any;
use std::fmt::Debug;
use std::ptr::NonNull;

use crate::Advice;
use crate::{Error, Result};

/// Linear memory or an image, freed on drop.
pub trait Memory: Any + Debug + Send + Sync {
    /// The address at which the host may read all of it, and write it if `writes`, until `unmap`.
    ///
    /// # Safety
    /// Its kind is not `Device`. Until `unmap`, no command or other mapping writes it, or if
    /// `writes`, touches it. Pinned memory needs no `unmap`, and only the accesses themselves must
    /// not conflict.
    unsafe fn map(&self, _writes: bool) -> Result<NonNull<u8>> {
        Err(Error::invalid("the host cannot reach this memory"))
    }

    /// # Safety
    /// `start` came from `map`, and is not used again.
    unsafe fn unmap(&self, _start: NonNull<u8>) -> Result<()> {
        Ok(())
    }

    /// For managed memory. The bytes lie within it, and there is at least one.
    fn advise(&self, _offset: usize, _bytes: usize, _advice: Advice) -> Result<()> {
        Ok(())
    }

    /// Whether commands keep it alive themselves, so that it can be dropped when a wait for them
    /// has failed.
    fn is_held_by_work(&self) -> bool {
        false
    }
}
