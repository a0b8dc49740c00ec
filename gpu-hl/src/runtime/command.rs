//! Work for a device, in the one form that streams run and graphs keep.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::launch::{Compiled, LaunchShape};
use super::order::{Journal, Submitter, Unread};
use super::profile::ActivityKind;
use super::{Mode, Span, Stream};
use crate::backend::{
    Area, Argument, Direction, Extras, FaultRecord, INLINE_ARGUMENTS, ImageCopy, Launch, Location,
    Pitched, Product, Queue, Sampler,
};
use crate::codegen::Tag;
use crate::sync::lock;
use crate::{Error, MemoryKind, Result};

/// The memory that a command touches, and how.
pub(super) type Uses<'u, 'a> = &'u [(Span<'a>, Mode)];

/// Something for a queue to do. It names no memory: that is in a list of uses that goes with it.
#[derive(Clone, Debug)]
pub(super) enum Command<'c> {
    /// From the first use to the second, which is as long.
    Copy,
    /// From a box that spans the first use to one of the same size that spans the second.
    CopyPitched(Pitched, Pitched),
    /// Between an area of the first use's image, which that use stands for, and the second, which
    /// is as [`ImageCopy`] says.
    CopyImage(Area, Direction),
    /// Repeats a pattern of 1, 2 or 4 bytes, whose size divides the offset and the size of the one
    /// use.
    Fill(SmallVec<[u8; 4]>),
    /// Moves the one use, which is managed memory.
    Prefetch(Location),
    /// From the factors in the first two uses to the third, as [`Queue::multiply`] takes them.
    Multiply(Arc<Product>),
    Launch(Dispatch<'c>),
}

/// A launch of a kernel. It borrows its parts, since copying or counting them is a large share of
/// its cost.
#[derive(Clone, Debug)]
pub(super) struct Dispatch<'c> {
    pub kernel: Cow<'c, Arc<Compiled>>,
    pub shape: LaunchShape,
    /// One for each parameter.
    pub operands: Cow<'c, [Operand]>,
}

pub(super) type Operands = SmallVec<[Operand; INLINE_ARGUMENTS]>;

/// What one parameter of a kernel is given. Its discriminant is a whole word, as an [`Argument`]'s
/// is.
#[derive(Clone, Copy, Debug)]
#[repr(usize)]
pub(super) enum Operand {
    /// The use at this position.
    Buffer(usize),
    Scalar(u64),
    /// The use at this position, which is a whole image.
    Image(usize, Option<Sampler>),
}

impl Dispatch<'_> {
    /// Calls `then` with it as a back end takes it.
    #[inline(always)]
    pub(super) fn with_launch<R>(
        &self,
        uses: Uses<'_, '_>,
        record: Option<&dyn FaultRecord>,
        tag: Tag,
        then: impl FnOnce(&Launch<'_>) -> R,
    ) -> R {
        let Self {
            kernel,
            shape,
            operands,
        } = self;
        let region = |position: usize| uses[position].0.region();
        let mut arguments = SmallVec::<[_; INLINE_ARGUMENTS]>::new();
        for operand in operands.iter() {
            match *operand {
                Operand::Buffer(position) => arguments.push(Argument::Buffer(region(position))),
                Operand::Scalar(bits) => arguments.push(Argument::Scalar(bits)),
                Operand::Image(position, sampler) => {
                    arguments.push(Argument::Image(region(position).memory, sampler))
                }
            }
        }
        let program = &*kernel.raw;
        let record = record.filter(|_| kernel.has_checks());
        let LaunchShape {
            grid,
            group,
            shared_bytes,
            cooperative,
        } = *shape;
        let extras = Extras {
            shared_bytes,
            cooperative,
        };
        then(&Launch {
            program,
            grid,
            group,
            extras,
            arguments: &arguments,
            record,
            tag,
        })
    }
}

/// The widest pattern of zeros that can fill `bytes`.
pub(super) fn zeros_for(bytes: &std::ops::Range<usize>) -> &'static [u8] {
    if (bytes.start | bytes.end).is_multiple_of(4) {
        &[0; 4]
    } else {
        &[0]
    }
}

impl Command<'_> {
    /// The same command, borrowing nothing.
    pub(super) fn keep(&self) -> Command<'static> {
        match self.clone() {
            Self::Copy => Command::Copy,
            Self::CopyPitched(from, to) => Command::CopyPitched(from, to),
            Self::CopyImage(area, direction) => Command::CopyImage(area, direction),
            Self::Fill(pattern) => Command::Fill(pattern),
            Self::Prefetch(to) => Command::Prefetch(to),
            Self::Multiply(product) => Command::Multiply(product),
            Self::Launch(Dispatch {
                kernel,
                shape,
                operands,
            }) => Command::Launch(Dispatch {
                kernel: Cow::Owned(kernel.into_owned()),
                shape,
                operands: operands.into_owned().into(),
            }),
        }
    }

    /// Writes zeros to `span`.
    pub(super) fn clear(span: Span<'_>) -> Self {
        Self::Fill(zeros_for(&span.range()).into())
    }

    /// Whether a driver's graph can hold it.
    pub(super) fn can_be_captured(&self) -> bool {
        !matches!(self, Self::Prefetch(_) | Self::Multiply(_))
    }

    pub(super) fn kernel(&self) -> Option<&Arc<Compiled>> {
        match self {
            Self::Launch(dispatch) => Some(&dispatch.kernel),
            _ => None,
        }
    }

    /// Its kernel, if it is a launch that can fault.
    pub(super) fn checked_kernel(&self) -> Option<&Arc<Compiled>> {
        self.kernel().filter(|kernel| kernel.has_checks())
    }

    /// Tells `journal`, which holds the `uses`, how data flows through it. It has a `slot` if it
    /// can fault.
    #[inline]
    pub(super) fn note(&self, journal: &mut Journal, uses: Uses<'_, '_>, slot: Option<u32>) {
        let unread = match self {
            Self::Prefetch(_) => return,
            Self::Copy => return journal.copy(uses[0].0, uses[1].0),
            Self::Launch(dispatch) => dispatch.kernel.unread,
            Self::CopyPitched(..) | Self::CopyImage(..) | Self::Fill(_) | Self::Multiply(_) => {
                Unread::unless(uses, |mode| mode == Mode::Read)
            }
        };
        let accesses = journal.accesses(uses, unread);
        journal.compute(accesses, slot);
    }

    /// Starts it as a command of its own.
    ///
    /// # Safety
    /// `uses` are as the variant says, and have been admitted to the submitter's epoch.
    #[inline]
    pub(super) unsafe fn issue(
        &self,
        submitter: &mut Submitter<'_>,
        uses: Uses<'_, '_>,
    ) -> Result<()> {
        // Only a launch of a kernel with checks gets a slot in the fault record.
        let checked = match self.kernel() {
            Some(kernel) => submitter.keep_kernel(kernel)?,
            None => None,
        };
        let slot = checked.map(|kernel| submitter.next_slot(kernel));
        let tag = Tag::new(slot.unwrap_or(0), 0);
        let issue = |submitter: &mut Submitter<'_>| {
            // SAFETY: the epoch has ordered the uses, and keeps the kernel and the record.
            unsafe { self.enqueue(submitter.queue(), uses, submitter.fault_record(), tag) }?;
            self.note(submitter.journal(), uses, slot);
            Ok(())
        };
        submitter.timed(|| self.describe(uses), issue)
    }

    /// Starts it as a step of a replay, which has been noted in the journal as a whole.
    ///
    /// # Safety
    /// As for [`issue`](Self::issue).
    pub(super) unsafe fn issue_step(
        &self,
        submitter: &mut Submitter<'_>,
        uses: Uses<'_, '_>,
        tag: Tag,
    ) -> Result<()> {
        if let Some(kernel) = self.kernel() {
            submitter.keep_kernel(kernel)?;
        }
        // SAFETY: the epoch has ordered the uses, and keeps the kernel and the record.
        let issue = |submitter: &mut Submitter<'_>| unsafe {
            self.enqueue(submitter.queue(), uses, submitter.fault_record(), tag)
        };
        submitter.timed(|| self.describe(uses), issue)
    }

    /// What a profile shows of it: its kind, its name and the bytes that it moves.
    fn describe(&self, uses: Uses<'_, '_>) -> (ActivityKind, &str, usize) {
        let bytes = uses.iter().map(|(span, _)| span.bytes).sum();
        // What crosses the bus is counted once, and what stays on one side as read and written.
        let copy = |bytes: usize| match [0, 1].map(|end| uses[end].0.kind() == MemoryKind::Device) {
            [false, true] => (ActivityKind::Copy, "upload", bytes),
            [true, false] => (ActivityKind::Copy, "download", bytes),
            _ => (ActivityKind::Copy, "copy", 2 * bytes),
        };
        match self {
            Self::Copy => copy(bytes / 2),
            Self::CopyPitched(from, _) => copy(from.bytes()),
            Self::CopyImage(..) => (ActivityKind::Copy, "image copy", 2 * uses[1].0.bytes),
            Self::Fill(_) => (ActivityKind::Fill, "fill", bytes),
            Self::Prefetch(_) => (ActivityKind::Copy, "prefetch", bytes),
            Self::Multiply(_) => (
                ActivityKind::Launch {
                    grid: [0; 3],
                    group: [0; 3],
                },
                "matmul",
                bytes,
            ),
            Self::Launch(Dispatch { kernel, shape, .. }) => (
                ActivityKind::Launch {
                    grid: shape.grid,
                    group: shape.group,
                },
                &kernel.name,
                bytes,
            ),
        }
    }

    /// # Safety
    /// `uses` are as the variant says, and the rules of [`Queue`] hold. A kernel with checks gets a
    /// record.
    #[inline]
    pub(super) unsafe fn enqueue(
        &self,
        queue: &dyn Queue,
        uses: Uses<'_, '_>,
        record: Option<&dyn FaultRecord>,
        tag: Tag,
    ) -> Result<()> {
        let region = |position: usize| uses[position].0.region();
        // SAFETY: the caller vouches for all of it.
        unsafe {
            match self {
                Self::Launch(dispatch) => {
                    dispatch.with_launch(uses, record, tag, |launch| queue.launch(launch))
                }
                _ if uses[0].0.bytes == 0 => Ok(()),
                Self::Copy => queue.copy(region(0), region(1)),
                Self::CopyPitched(from, to) => {
                    queue.copy_pitched((region(0), *from), (region(1), *to))
                }
                &Self::CopyImage(area, direction) => queue.copy_image(ImageCopy {
                    image: region(0).memory,
                    area,
                    buffer: region(1),
                    direction,
                }),
                Self::Fill(pattern) => queue.fill(region(0), pattern),
                Self::Prefetch(to) => queue.prefetch(region(0), *to),
                Self::Multiply(product) => queue.multiply(product.clone(), [0, 1, 2].map(region)),
            }
        }
    }
}

impl Stream {
    /// Starts `command` after the earlier work, or records it.
    ///
    /// # Safety
    /// `uses` are as the command says, and one that is written overlaps no other.
    #[inline]
    pub(super) unsafe fn run(&self, command: &Command<'_>, uses: Uses<'_, '_>) -> Result<()> {
        match &self.recording {
            Some(recording) => {
                uses.iter()
                    .try_for_each(|(span, _)| self.device().must_own("a buffer", span.device()))?;
                if uses
                    .iter()
                    .any(|&(span, mode)| mode != Mode::Read && span.holds_a_value())
                {
                    return Err(Error::invalid(
                        "a graph cannot write a tensor, since a replay would change what was computed from it; \
                         use `into_array` first",
                    ));
                }
                lock(recording).push(command, uses);
                Ok(())
            }
            None => {
                let submit = || {
                    self.timeline
                        // SAFETY: the caller vouches for the uses, and `submit` admits them.
                        .submit(uses, |submitter| unsafe { command.issue(submitter, uses) })
                };
                // Trying again is safe: a fault record or a back end's scratch memory is made
                // before anything is enqueued.
                submit().or_else(|error| match error {
                    Error::OutOfMemory { .. } => {
                        self.device().pool().trim();
                        submit()
                    }
                    other => Err(other),
                })
            }
        }
    }
}
