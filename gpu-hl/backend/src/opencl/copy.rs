//! Copies and fills. OpenCL has a function for each pair of buffer and host memory, and none for
//! host memory alone.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use super::library::{Owned, call};
use super::memory::{Memory, Place, is_pageable, place, sub_buffer};
use super::queue::Queue;
use crate::Result;
use crate::helpers::downcast;
use crate::{Pitched, Queue as _, Region};

/// A fill is cut at the multiples of this, and later parts go to sub-buffers: NVIDIA's driver
/// faults on a fill whose offset is large, and the context is then lost.
const FILL_STEP: usize = 1 << 30;

impl Queue {
    /// # Safety
    /// As for [`crate::Queue::copy`].
    pub(super) unsafe fn copy_bytes(&self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        let (library, queue) = self.parts();
        let bytes = to.bytes;
        let none = null_mut();
        // SAFETY: the caller vouches for the regions, and keeps host memory alive until the command
        // has ended.
        unsafe {
            match (self.source(from)?, place(to)?) {
                (Place::Object(source, start), Place::Object(target, offset)) => {
                    call!(library.clEnqueueCopyBuffer(
                        queue,
                        source,
                        target,
                        start,
                        offset,
                        bytes,
                        0,
                        null(),
                        none
                    ))
                }
                (Place::Host(host), Place::Object(target, offset)) => {
                    call!(library.clEnqueueWriteBuffer(
                        queue,
                        target,
                        CL_FALSE,
                        offset,
                        bytes,
                        host,
                        0,
                        null(),
                        none
                    ))
                }
                (Place::Object(source, start), Place::Host(host)) => {
                    call!(library.clEnqueueReadBuffer(
                        queue,
                        source,
                        CL_FALSE,
                        start,
                        bytes,
                        host,
                        0,
                        null(),
                        none
                    ))
                }
                (Place::Host(_), Place::Host(_)) => self.through_scratch(bytes, |scratch| {
                    self.copy_bytes(from, scratch)?;
                    self.copy_bytes(scratch, to)
                }),
            }
        }
    }

    /// # Safety
    /// As for [`crate::Queue::copy_pitched`].
    pub(super) unsafe fn copy_boxes(
        &self,
        from: (Region<'_>, Pitched),
        to: (Region<'_>, Pitched),
    ) -> Result<()> {
        let (library, queue) = self.parts();
        let size = from.1.size;
        let zero = [0usize; 3];
        let origin = |offset: usize, shape: Pitched| {
            [
                offset % shape.row_pitch,
                offset % shape.slice_pitch / shape.row_pitch,
                offset / shape.slice_pitch,
            ]
        };
        macro_rules! rect {
            ($function:ident($($first:expr),*), $origins:expr, $shapes:expr $(, $host:expr)?) => {{
                let ([a, b], [c, d]): ([[usize; 3]; 2], [Pitched; 2]) = ($origins, $shapes);
                call!(library.$function(
                    queue, $($first),*, a.as_ptr(), b.as_ptr(), size.as_ptr(), c.row_pitch, c.slice_pitch, d.row_pitch,
                    d.slice_pitch, $($host,)? 0, null(), null_mut()
                ))
            }};
        }
        // SAFETY: as for `copy_bytes`. Each list has three numbers, and an origin is the region's
        // offset in three parts.
        unsafe {
            match (self.source(from.0)?, place(to.0)?) {
                // Within one buffer, OpenCL wants equal pitches.
                (Place::Object(source, start), Place::Object(target, offset))
                    if source != target =>
                {
                    let origins = [origin(start, from.1), origin(offset, to.1)];
                    rect!(
                        clEnqueueCopyBufferRect(source, target),
                        origins,
                        [from.1, to.1]
                    )
                }
                (Place::Host(host), Place::Object(target, offset)) => {
                    rect!(
                        clEnqueueWriteBufferRect(target, CL_FALSE),
                        [origin(offset, to.1), zero],
                        [to.1, from.1],
                        host
                    )
                }
                (Place::Object(source, start), Place::Host(host)) => {
                    rect!(
                        clEnqueueReadBufferRect(source, CL_FALSE),
                        [origin(start, from.1), zero],
                        [from.1, to.1],
                        host
                    )
                }
                _ => self.through_scratch(from.1.bytes(), |scratch| {
                    self.copy_boxes(from, (scratch, Pitched::tight(size)))?;
                    self.copy_boxes((scratch, Pitched::tight(size)), to)
                }),
            }
        }
    }

    /// # Safety
    /// As for [`crate::Queue::fill`].
    pub(super) unsafe fn fill_bytes(&self, to: Region<'_>, pattern: &[u8]) -> Result<()> {
        let Place::Object(memory, start) = place(to)? else {
            // SAFETY: the scratch buffer is as long as the region, for which the caller vouches.
            return self.through_scratch(to.bytes, |scratch| unsafe {
                self.fill_bytes(scratch, pattern)?;
                self.copy_bytes(scratch, to)
            });
        };
        let (library, queue) = self.parts();
        let size = pattern.len();
        let pattern = pattern.as_ptr().cast();
        let end = start + to.bytes;
        (start - start % FILL_STEP..end)
            .step_by(FILL_STEP)
            .try_for_each(|origin| {
                let first = start.max(origin);
                let last = end.min(origin + FILL_STEP);
                let part = (origin > 0)
                    .then(|| {
                        sub_buffer(
                            &downcast::<Memory>(to.memory)?.handle,
                            origin,
                            last - origin,
                        )
                    })
                    .transpose()?;
                let memory = part.as_ref().map_or(memory, Owned::raw);
                let offset = first - origin;
                let bytes = last - first;
                // SAFETY: the caller vouches for the region, within whose buffer the part lies. The
                // command keeps the part, and the pattern is copied before the call returns.
                unsafe {
                    call!(library.clEnqueueFillBuffer(
                        queue,
                        memory,
                        pattern,
                        size,
                        offset,
                        bytes,
                        0,
                        null(),
                        null_mut()
                    ))
                }
            })
    }

    /// NVIDIA's driver reads host memory that is not page-locked as a copy is enqueued, so earlier
    /// writes must be over.
    fn source(&self, region: Region<'_>) -> Result<Place> {
        if is_pageable(region) {
            self.finish()?;
        }
        place(region)
    }

    /// Lends a new buffer, which OpenCL keeps until the commands that use it have ended.
    pub(super) fn through_scratch(
        &self,
        bytes: usize,
        commands: impl FnOnce(Region<'_>) -> Result<()>,
    ) -> Result<()> {
        commands(Region {
            memory: &Memory::new(&self.context, CL_MEM_READ_WRITE, bytes)?,
            offset: 0,
            bytes,
        })
    }
}
