//! Keeps the objects through which a driver samples an image.

use std::sync::Mutex;

use crate::Result;
use crate::Sampler;
use crate::sync::lock;

/// A driver's object for each sampler that an image has been prepared for, of which there are a
/// dozen at most.
#[derive(Debug)]
pub(crate) struct PerSampler<T>(pub Mutex<Vec<(Sampler, T)>>);

impl<T> PerSampler<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    /// What `read` takes from the sampler's object, which is made if it is the first time.
    pub(crate) fn get<R>(
        &self,
        sampler: Sampler,
        make: impl FnOnce() -> Result<T>,
        read: impl Fn(&T) -> R,
    ) -> Result<R> {
        let mut objects = lock(&self.0);
        if let Some((_, object)) = objects.iter().find(|(known, _)| *known == sampler) {
            return Ok(read(object));
        }
        let object = make()?;
        let result = read(&object);
        objects.push((sampler, object));
        Ok(result)
    }
}
