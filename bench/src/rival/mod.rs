//! The peer of the primitives: CUB, or the CPU on tiny inputs where there is no CUB.

mod cub;
mod stand_in;

use std::fmt::Debug;

use anyhow::Result;
use bytemuck::Pod;

use self::cub::Cub;
use self::stand_in::StandIn;
use crate::data;
use crate::rows::{Setup, Skip};
use crate::timing::Work;

/// What the peer does, and on which data. Each comment names the results, in order.
#[derive(Clone, Copy)]
pub(crate) enum Task<'a> {
    /// The sum.
    Sum(&'a [f32]),
    /// The greatest item, and its first index as a `u64`.
    Argmax(&'a [f32]),
    /// The sums.
    ExclusiveSum(&'a [u32]),
    /// The odd items, and their count.
    SelectOdd(&'a [u32]),
    /// Each run's key, its sum, and the count of runs.
    SumByKey(&'a [u32], &'a [f32]),
    /// Each run's item, its length as a `u32`, and the count of runs.
    RunLengths(&'a [u32]),
    /// 256 counts.
    Histogram(&'a [u8]),
    /// The keys.
    Sort(&'a [u32]),
    /// The keys.
    SortWide(&'a [u64]),
    /// The keys and the values.
    SortPairs(&'a [u32], &'a [u32]),
    /// The keys.
    MergeSort(&'a [u32]),
    /// The sums.
    SumSegments { items: &'a [f32], offsets: &'a [u32] },
    /// The keys.
    SortSegments { keys: &'a [u32], offsets: &'a [u32] },
    /// The items, with each range at its place. CUB has a call that counts items and one that counts bytes.
    CopyRanges { items: &'a [u32], offsets: &'a [u32], places: &'a [u32], by_bytes: bool },
}

/// Whether CUB can run on this row's card. It is asked before any data is made.
pub(crate) struct Rival(Option<cub::Library>);

/// A task whose data and scratch memory are in place.
pub(crate) struct Prepared<'a>(Box<dyn Side + 'a>);

trait Side {
    fn work(&self) -> Work<'_>;

    /// Fills `bytes` from the start of a result of the latest call.
    fn read(&self, result: usize, bytes: &mut [u8]) -> Result<()>;
}

impl Rival {
    pub(crate) fn beside(setup: &Setup) -> Result<Self> {
        match cub::Library::beside(setup) {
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
            None => Box::new(StandIn::new(task)),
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
        self.0.read(result, bytemuck::cast_slice_mut(&mut items))?;
        Ok(items)
    }

    /// Fails unless a result starts with the bits of `ours`.
    pub(crate) fn check<T: Pod + Debug + Send + Sync>(&self, result: usize, ours: &[T]) -> Result<()> {
        let expected = self.items(result, ours.len())?;
        data::check(ours, ours.len(), |i| expected[i])
    }

    pub(crate) fn count(&self, result: usize) -> Result<usize> {
        Ok(self.items::<u32>(result, 1)?[0] as usize)
    }
}
