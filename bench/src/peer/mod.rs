//! The peer of the primitives: CUB, or the CPU on tiny inputs where there is no CUB.

mod cpu;
mod cub;
mod staging;

use std::fmt::Debug;

use anyhow::{Context, Result};
use bytemuck::Pod;
use gpu_hl::{AsView, Element, Stream, View};

use self::cpu::Cpu;
use self::cub::Cub;
use crate::data;
use crate::rows::{Setup, Skip};
use crate::timing::Work;

/// Items whose size is known at run time. Where a task takes these, they are unsigned integers, or
/// at 16 bytes a [`Pair`](crate::items::Pair).
#[derive(Clone, Copy)]
pub(crate) struct RawItems<'a> {
    bytes: &'a [u8],
    width: usize,
}

impl<'a> RawItems<'a> {
    pub(crate) fn of<T: Pod>(items: &'a [T]) -> Self {
        Self {
            bytes: bytemuck::cast_slice(items),
            width: size_of::<T>(),
        }
    }

    fn len(self) -> usize {
        self.bytes.len() / self.width
    }
}

/// What the peer does, and on which data. Each comment names the results, in order.
#[derive(Clone, Copy)]
pub(crate) enum Task<'a> {
    /// The sum.
    Sum(RawItems<'a>),
    /// The sum.
    SumFloats(&'a [f32]),
    /// The greatest item, and its first index as a `u64`.
    Argmax(&'a [f32]),
    /// The sums.
    ExclusiveSum(RawItems<'a>),
    /// The odd items, and their count.
    SelectOdd(RawItems<'a>),
    /// Each run's key, its sum, and the count of runs.
    SumByKey(&'a [u32], &'a [f32]),
    /// Each run's item, its length as a `u32`, and the count of runs.
    RunLengths(&'a [u32]),
    /// 256 counts.
    Histogram(&'a [u8]),
    /// The keys.
    Sort(RawItems<'a>),
    /// The keys and the values.
    SortPairs(RawItems<'a>, RawItems<'a>),
    /// The keys.
    MergeSort(&'a [u32]),
    /// The keys of both.
    Merge(&'a [u32], &'a [u32]),
    /// The sums.
    SumSegments {
        items: &'a [f32],
        offsets: &'a [u32],
    },
    /// The keys.
    SortSegments { keys: &'a [u32], offsets: &'a [u32] },
    /// The items, with each range at its place. CUB has a call that counts items and one that
    /// counts bytes.
    CopyRanges {
        items: &'a [u32],
        offsets: &'a [u32],
        places: &'a [u32],
        by_bytes: bool,
    },
}

/// CUB, or `None` for the CPU. A row makes it before any data, so that it is skipped at once if CUB
/// cannot run on its card.
pub(crate) struct PrimitivePeer(Option<cub::Library>);

/// A task whose data and scratch memory are in place.
pub(crate) struct Prepared<'a>(Box<dyn Implementation + 'a>);

/// CUB or the CPU, ready to do one task.
trait Implementation {
    fn work(&self) -> Work<'_>;

    /// Fills `bytes` from a result of the latest call, from its byte `start` on.
    fn read(&self, result: usize, start: usize, bytes: &mut [u8]) -> Result<()>;
}

impl PrimitivePeer {
    pub(crate) fn new(setup: &Setup) -> Result<Self> {
        match cub::Library::new(setup) {
            Err(error) if setup.small && error.is::<Skip>() => {
                eprintln!("the CPU stands in for CUB: {error}");
                Ok(Self(None))
            }
            library => Ok(Self(Some(library?))),
        }
    }

    pub(crate) fn prepare<'a>(&'a self, task: Task<'a>) -> Result<Prepared<'a>> {
        Ok(Prepared(match &self.0 {
            Some(library) => Box::new(Cub::new(library, task)?),
            None => Box::new(Cpu::new(task)),
        }))
    }
}

impl Prepared<'_> {
    pub(crate) fn work(&self) -> Work<'_> {
        self.0.work()
    }

    /// The first `len` items of a result.
    pub(crate) fn items<T: Pod + Send>(&self, result: usize, len: usize) -> Result<Vec<T>> {
        let mut items = data::blank(len);
        self.0
            .read(result, 0, bytemuck::cast_slice_mut(&mut items))?;
        Ok(items)
    }

    /// Fails unless a result starts with the bits of `ours`.
    pub(crate) fn check<T: Element + Debug>(
        &self,
        result: usize,
        stream: &Stream,
        ours: View<'_, T>,
    ) -> Result<()> {
        self.check_with(result, stream, ours, data::check_same)
    }

    /// Compares `ours` with the start of a result, a piece at a time, so that the host needs little
    /// new memory.
    pub(crate) fn check_with<T: Element, U: Pod + Send>(
        &self,
        result: usize,
        stream: &Stream,
        ours: View<'_, T>,
        check: impl Fn(&[T], &[U]) -> Result<()>,
    ) -> Result<()> {
        let piece = (1 << 26) / size_of::<T>();
        let mut got = data::blank::<T>(piece.min(ours.len()));
        let mut expected = data::blank(piece.min(ours.len()));
        (0..ours.len()).step_by(piece).try_for_each(|start| {
            let len = piece.min(ours.len() - start);
            stream.copy(&ours.slice(start..start + len)?, &mut got[..len])?;
            self.0.read(
                result,
                start * size_of::<U>(),
                bytemuck::cast_slice_mut(&mut expected[..len]),
            )?;
            check(&got[..len], &expected[..len])
                .with_context(|| format!("counting from element {start}"))
        })
    }

    pub(crate) fn count(&self, result: usize) -> Result<usize> {
        Ok(self.items::<u32>(result, 1)?[0] as usize)
    }
}
