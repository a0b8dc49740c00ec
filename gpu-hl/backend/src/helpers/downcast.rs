//! Gets a back end's own types out of trait objects, and out of a launch's arguments.

use std::any::Any;

use crate::{Argument, Launch, Region, Sampler};
use crate::{Error, Result};

/// The back end's own type behind one of the traits.
#[inline]
pub(crate) fn downcast<T: Any>(object: &dyn Any) -> Result<&T> {
    object
        .downcast_ref()
        .ok_or_else(|| Error::invalid("an object of another back end was passed to this device"))
}

impl<'a> Launch<'a> {
    #[inline]
    pub(crate) fn region(&self, argument: usize) -> Result<Region<'a>> {
        match self.arguments.get(argument) {
            Some(&Argument::Buffer(region)) => Ok(region),
            _ => Err(mismatch()),
        }
    }

    #[inline]
    pub(crate) fn scalar(&self, argument: usize) -> Result<u64> {
        match self.arguments.get(argument) {
            Some(&Argument::Scalar(bits)) => Ok(bits),
            _ => Err(mismatch()),
        }
    }

    /// An image as the back end's own type, and its sampler if it has one.
    pub(crate) fn image<T: Any>(&self, argument: usize) -> Result<(&'a T, Option<Sampler>)> {
        match self.arguments.get(argument) {
            Some(&Argument::Image(image, sampler)) => Ok((downcast(image)?, sampler)),
            _ => Err(mismatch()),
        }
    }

    pub(crate) fn texture<T: Any>(&self, argument: usize) -> Result<(&'a T, Sampler)> {
        let (image, sampler) = self.image(argument)?;
        Ok((image, sampler.ok_or_else(mismatch)?))
    }

    #[inline]
    pub(crate) fn fault_record<T: Any>(&self) -> Result<&'a T> {
        downcast(self.record.ok_or_else(mismatch)?)
    }
}

#[cold]
fn mismatch() -> Error {
    Error::invalid("a launch's arguments do not fit its kernel")
}
