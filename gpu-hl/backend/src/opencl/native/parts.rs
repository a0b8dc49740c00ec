//! Sub-buffers, the only way to give a native kernel a pointer into the middle of a buffer.

use std::sync::{Arc, Mutex};

use opencl_sys::*;

use crate::Result;
use crate::opencl::library::Owned;
use crate::opencl::memory::sub_buffer;
use crate::sync::lock;

/// How many sub-buffers a buffer keeps.
const KEPT: usize = 16;

pub(super) type Part = Arc<Owned<cl_mem>>;

/// A buffer's latest sub-buffers, each with its offset and size, so that a launch that repeats
/// makes none.
#[derive(Debug, Default)]
pub(in crate::opencl) struct Parts(Mutex<Vec<([usize; 2], Part)>>);

impl Parts {
    /// Some bytes of `whole`, the buffer that owns this list.
    pub(super) fn get(&self, whole: &Owned<cl_mem>, origin: usize, size: usize) -> Result<Part> {
        let mut parts = lock(&self.0);
        if let Some((_, part)) = parts.iter().find(|(range, _)| *range == [origin, size]) {
            return Ok(part.clone());
        }
        let part = Arc::new(sub_buffer(whole, origin, size)?);
        // A command that is in a queue keeps a sub-buffer that is dropped here.
        parts.truncate(KEPT - 1);
        parts.insert(0, ([origin, size], part.clone()));
        Ok(part)
    }
}
