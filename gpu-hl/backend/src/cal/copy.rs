//! Copies and fills. A shader makes those between resources, and the host's own memory passes
//! through a remote one.
//!
//! Local buffers are never mapped: that moves the whole resource, and keeps other queues from the
//! rest of it.

use std::sync::Arc;

use super::context::{Bound, Context, ShaderRun};
use super::device::Gpu;
use super::memory::{Heap, Memory, Resource};
use super::program::{Executable, Program};
use crate::Result;
use crate::codegen::il::Transfer;
use crate::helpers::{Raw, downcast};
use crate::sync::lock;
use crate::{Area, Direction, ImageShape, Pitched, Region};

/// The most bytes that pass through a remote resource at once.
const STAGING_BYTES: usize = 4 << 20;

/// One end of a copy: a box of bytes in some memory.
#[derive(Clone)]
pub(super) struct End {
    pub memory: Memory,
    pub offset: usize,
    pub shape: Pitched,
}

impl End {
    pub(super) fn linear(memory: Memory, offset: usize, bytes: usize) -> Self {
        Self {
            memory,
            offset,
            shape: Pitched::tight([bytes, 1, 1]),
        }
    }

    pub(super) fn of(region: Region<'_>) -> Result<Self> {
        Ok(Self::linear(
            downcast::<Memory>(region.memory)?.clone(),
            region.offset,
            region.bytes,
        ))
    }

    pub(super) fn whole(resource: &Arc<Resource>, bytes: usize) -> Self {
        Self::linear(Memory::Resource(resource.clone()), 0, bytes)
    }

    pub(super) fn host(start: *mut u8, bytes: usize) -> Self {
        Self::linear(Memory::Host(Raw(start)), 0, bytes)
    }

    /// The box of `size` at `origin` in this one.
    fn part(&self, [x, y, z]: [usize; 3], size: [usize; 3]) -> Self {
        let offset = self.offset + x + y * self.shape.row_pitch + z * self.shape.slice_pitch;
        Self {
            memory: self.memory.clone(),
            offset,
            shape: Pitched { size, ..self.shape },
        }
    }

    fn words(&self) -> [u32; 3] {
        [self.offset, self.shape.row_pitch, self.shape.slice_pitch].map(|bytes| bytes as u32)
    }
}

/// # Safety
/// The boxes are of one size, lie at `source` and `target`, and nothing else touches them
/// meanwhile.
unsafe fn copy_rows((source, from): (*mut u8, &End), (target, to): (*mut u8, &End)) {
    for (from_row, to_row) in from.shape.rows().zip(to.shape.rows()) {
        // SAFETY: the caller vouches for the rows.
        unsafe {
            target
                .add(to.offset + to_row)
                .copy_from(source.add(from.offset + from_row), to.shape.size[0])
        };
    }
}

impl Gpu {
    fn transfer(&self) -> Result<Arc<Program>> {
        let mut program = lock(&self.transfer);
        if let Some(program) = &*program {
            return Ok(program.clone());
        }
        let executable = Arc::new(Executable::compile(self, "a copy", &Transfer::shader())?);
        let names = vec![c"uav0".into(), c"uav1".into()];
        Ok(program
            .insert(Arc::new(Program {
                executable,
                names,
                is_pixel_shader: false,
            }))
            .clone())
    }
}

/// # Safety
/// For each method, the boxes are of one size, and follow the rules of
/// [`Queue`](crate::Queue) for regions.
impl Context {
    unsafe fn transfer(&mut self, from: &End, to: &End, pattern: Option<u32>) -> Result<()> {
        let transfer = Transfer {
            size: to.shape.size.map(|n| n as u32),
            from: from.words(),
            to: to.words(),
            pattern,
        };
        let shader_run = ShaderRun {
            program: self.gpu.transfer()?,
            grid: [transfer.groups(), 1, 1],
            group: [Transfer::GROUP, 1, 1],
            parameters: transfer.parameters().collect(),
            bound: [from.memory.resource()?, to.memory.resource()?]
                .into_iter()
                .cloned()
                .map(Bound::Memory)
                .collect(),
        };
        // SAFETY: the shader reads `from` and changes only `to`.
        unsafe { self.run(&shader_run) }
    }

    /// `to` is one row, and `pattern` holds a whole number of repeats.
    pub(super) unsafe fn fill(&mut self, to: &End, pattern: [u8; 4]) -> Result<()> {
        // SAFETY: the caller vouches for `to`, and the host writes it only once earlier work has
        // ended.
        unsafe {
            let Memory::Host(start) = &to.memory else {
                return self.transfer(to, to, Some(u32::from_le_bytes(pattern)));
            };
            self.settle()?;
            (to.offset..to.offset + to.shape.bytes())
                .for_each(|at| start.0.add(at).write(pattern[at % 4]));
        }
        Ok(())
    }

    /// Memory of the host's own is not used after it returns.
    pub(super) unsafe fn copy(&mut self, from: &End, to: &End) -> Result<()> {
        // SAFETY: the caller vouches for both, and the host touches them only once earlier work has
        // ended.
        unsafe {
            match (
                &from.memory,
                &to.memory,
                from.memory.host().zip(to.memory.host()),
            ) {
                (_, _, Some((source, target))) => self
                    .settle()
                    .map(|()| copy_rows((source, from), (target, to))),
                (Memory::Resource(_), Memory::Resource(_), _) => self.transfer(from, to, None),
                _ => self.copy_in_pieces(from, to),
            }
        }
    }

    /// One end is local, and the other is the host's own.
    unsafe fn copy_in_pieces(&mut self, from: &End, to: &End) -> Result<()> {
        let whole = to.shape.size;
        let mut room = STAGING_BYTES;
        let most = whole.map(|extent| {
            let taken = extent.min(room);
            room /= taken;
            taken
        });
        let bytes = most.iter().product::<usize>();
        let staging = match self.staging.take().filter(|staging| staging.bytes >= bytes) {
            Some(staging) => staging,
            None => Resource::linear(
                &self.gpu,
                Heap::Remote,
                bytes.next_power_of_two().max(64 << 10),
            )?,
        };
        self.staging = Some(staging.clone());
        let starts = |axis: usize| (0..whole[axis]).step_by(most[axis]);
        for origin in
            starts(2).flat_map(|z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])))
        {
            let size = [0, 1, 2].map(|axis| most[axis].min(whole[axis] - origin[axis]));
            let from = from.part(origin, size);
            let to = to.part(origin, size);
            let piece = End {
                shape: Pitched::tight(size),
                ..End::whole(&staging, 0)
            };
            // SAFETY: the piece fits the staging resource, which is idle while it is mapped, and
            // the caller vouches for the rest.
            unsafe {
                if let Some(target) = to.memory.host() {
                    self.transfer(&from, &piece, None)
                        .and_then(|()| self.settle())?;
                    staging.map(|source, _| {
                        copy_rows((source, &piece), (target, &to));
                        Ok(())
                    })?;
                } else if let Some(source) = from.memory.host() {
                    self.settle()?;
                    staging.map(|target, _| {
                        copy_rows((source, &from), (target, &piece));
                        Ok(())
                    })?;
                    self.transfer(&piece, &to, None)?;
                }
            }
        }
        Ok(())
    }

    /// A shader would convert the pixels, so the image is mapped.
    pub(super) unsafe fn copy_image(
        &mut self,
        (image, shape, area): (&Resource, ImageShape, Area),
        buffer: End,
        direction: Direction,
    ) -> Result<()> {
        self.settle()?;
        image.map(|start, pitch| {
            let (offset, rows) = ImageShape {
                size: [pitch.max(shape.size[0]), shape.size[1], 1],
                ..shape
            }
            .locate(area);
            let pixels = End {
                memory: Memory::Host(Raw(start)),
                offset,
                shape: rows,
            };
            let buffer = End {
                shape: shape.tight(area.size),
                ..buffer
            };
            let (from, to) = if direction == Direction::ToImage {
                (&buffer, &pixels)
            } else {
                (&pixels, &buffer)
            };
            // SAFETY: the area is within the mapping, and the caller vouches for the rest.
            unsafe { self.copy(from, to) }
        })
    }
}
