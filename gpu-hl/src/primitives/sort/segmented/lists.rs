//! Lists of segments by their length.
//!
//! The host makes room for them as [`SegmentLists`]. A kernel that finds segments fills them in
//! through a [`Listing`], and later kernels sort what is listed.

use super::super::merge::MergeConfig;
use super::super::order::SortKey;
use super::super::policy::MergePolicy;
use super::super::radix::{self, PieceEntry, PieceList, RadixConfig};
use super::super::table::{Spare, Table};
use super::{LONG, NARROW, PIECES, kernels};
use crate::Result;
use crate::lang::Ordering::Relaxed;
use crate::lang::expansion::{HasHandle, Passed};
use crate::lang::{Argument, Parameter, code, parameter};
use crate::prelude::*;
use crate::primitives::scratch::Scratch;

/// Where the lists of the classes start. The first is that of class 1, and after the last comes the
/// end.
pub(in super::super) type ListStarts = [u64; PIECES];

/// The bits of an entry that hold a length. Above them is a position.
const LEN_BITS: u32 = 16;

#[device]
pub(super) fn entry(start: usize, len: u32) -> u64 {
    (start as u64) << LEN_BITS | len as u64
}

#[device]
pub(super) fn parts(entry: u64) -> (usize, u32) {
    (
        (entry >> LEN_BITS) as usize,
        entry as u32 & ((1 << LEN_BITS) - 1),
    )
}

/// Indexing would move the array out of the kernel's parameters.
#[device]
pub(super) fn list_start(starts: ListStarts, class: u32) -> u64 {
    let mut start = 0u64;
    #[unroll]
    for i in 1..PIECES {
        start = select(class as usize == i + 1, starts[i], start);
    }
    start
}

/// A segment of class `c` fits the slots of `2^c` lanes.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(in super::super) struct Classes {
    /// The slots of a lane.
    items: usize,
    /// The last class that fits a group. Longer segments are cut into pieces.
    last: usize,
}

impl Classes {
    /// The class of a segment of `len` rows, from 1 to one after the last.
    #[device]
    fn of_len(self, len: usize) -> usize {
        let too_long = self.items << (self.last + 1);
        let lanes = (len.min(too_long) as u32)
            .div_ceil(self.items as u32)
            .max(2);
        (32 - (lanes - 1).leading_zeros()) as usize
    }
}

/// A kernel takes `&mut` of it for [`ListMemory`].
pub(in super::super) struct SegmentLists {
    pub classes: Classes,
    merge: MergeConfig,
    radix: RadixConfig,
    starts: ListStarts,
    piece_len: usize,
    /// The most segments that no group can hold.
    most_long: usize,
    tally: Buffer<u32>,
    entries: Buffer<u64>,
    pieces: Buffer<PieceEntry>,
}

impl SegmentLists {
    /// Room for up to `count` segments of `table` that lie apart, and are longer than `unlisted`.
    /// The `tally` counts none yet.
    pub(in super::super) fn new(
        stream: &Stream,
        table: &Table<'_>,
        key: &SortKey<'_>,
        count: usize,
        unlisted: usize,
        tally: Buffer<u32>,
    ) -> Result<Self> {
        let [_, policy] = MergePolicy::segments(stream, table.row);
        let capacity = table.capacity()?;
        let classes = Classes {
            items: policy.items,
            last: policy.group.ilog2() as usize,
        };
        let most_longer_than = |len: usize| count.min(capacity / (len + 1));
        let mut starts: ListStarts = [0; PIECES];
        for class in 0..classes.last {
            let shorter = if class == 0 {
                unlisted
            } else {
                policy.items << class
            };
            starts[class + 1] = starts[class] + most_longer_than(shorter) as u64;
        }

        let radix = RadixConfig::new(stream, table, key, true)?;
        let piece_len = radix.piece_len(stream.device().target(), capacity);
        let most_long = most_longer_than(policy.tile());
        // Only the last piece of a segment is short.
        let most_pieces = if most_long > 0 {
            most_long + capacity / piece_len
        } else {
            0
        };
        Ok(Self {
            classes,
            merge: MergeConfig::new(policy, table.row, key),
            radix,
            starts,
            piece_len,
            most_long,
            tally,
            pieces: stream.zeros(most_pieces)?,
            entries: stream.zeros(starts[classes.last] as usize)?,
        })
    }

    /// Sorts each segment that is listed.
    pub(in super::super) fn sort(
        self,
        stream: &Stream,
        table: &mut Table<'_>,
        key: &SortKey<'_>,
        spare: &mut Option<Spare>,
    ) -> Result<()> {
        if !self.entries.is_empty() {
            let compute_units = stream.device().info().compute_units.max(1) as usize;
            let resident = compute_units * self.merge.policy.groups_per_unit;
            let grid = LaunchConfig::grid(resident.min(self.entries.len()));
            let is_narrow = table.capacity()? <= NARROW;
            let arguments = (
                key.less(),
                self.starts,
                &self.tally,
                &self.entries,
                &mut table.columns,
            );
            kernels::sort_listed::launch(stream, grid, self.merge, is_narrow, arguments)?;
        }
        // The radix sort can use that memory.
        drop(self.entries);
        if self.most_long > 0 {
            let pieces = PieceList {
                piece_len: self.piece_len,
                most_pieces: self.pieces.len(),
                most_segments: self.most_long,
                pieces: self.pieces.view(),
                counts: self.tally.slice(PIECES..)?,
            };
            radix::sort_pieces(stream, table, key, self.radix, pieces, spare, None)?;
        }
        Ok(())
    }
}

/// What a kernel has of [`SegmentLists`].
#[derive(Data)]
pub(in super::super) struct ListMemory<'a> {
    starts: ListStarts,
    piece_len: usize,
    pub tally: &'a mut [u32],
    entries: &'a mut [u64],
    pieces: &'a mut [PieceEntry],
}

#[diagnostic::do_not_recommend]
impl Parameter for ListMemory<'static> {
    type Handle = <Self as HasHandle>::Handle;

    fn declare(_: &str) -> Self::Handle {
        let starts = parameter::<ListStarts>("list_starts");
        let piece_len = parameter::<usize>("piece_len");
        let tally = parameter::<&mut [u32]>("tally");
        let entries = parameter::<&mut [u64]>("entries");
        let pieces = parameter::<&mut [PieceEntry]>("pieces");
        code!(ListMemory {
            starts,
            piece_len,
            tally,
            entries,
            pieces
        })
    }
}

#[diagnostic::do_not_recommend]
impl<'a> Argument<'a, ListMemory<'static>> for &'a mut SegmentLists {
    fn pass(self, passed: &mut Passed<'a>) {
        passed.value(&self.starts);
        passed.value(&self.piece_len);
        passed.args.push(self.tally.view_mut().into());
        // SAFETY: only the entries that the tally counts are read, and a `Listing` writes each of
        // those.
        unsafe { Scratch::new(&mut self.entries) }.pass(passed);
        passed.args.push(self.pieces.view_mut().into());
    }
}

/// A group announces its segments, reserves room for them all, and then adds the same ones. So it
/// takes one atomic in global memory for each class, and not for each segment.
#[derive(Data)]
pub(in super::super) struct Listing<'a> {
    #[host]
    classes: Classes,
    lists: ListMemory<'a>,
    /// For each class, the group's segments that are announced and not yet added.
    counts: &'a mut [u32],
    /// For each class, where the group's room starts.
    firsts: &'a mut [u64],
}

#[device(only)]
impl Listing<'_> {
    pub(in super::super) fn new(#[host] classes: Classes, lists: ListMemory<'_>) -> Self {
        let mut counts = Shared::<[u32]>::with_len(PIECES);
        let mut firsts = Shared::<[u64]>::with_len(PIECES);
        Listing {
            classes,
            lists,
            counts: &mut counts,
            firsts: &mut firsts,
        }
    }

    pub(in super::super) fn announce(&mut self, len: usize) {
        self.counts[self.classes.of_len(len)].fetch_add(1, Relaxed);
    }

    /// It has the group wait.
    pub(in super::super) fn reserve(&mut self) {
        barrier();
        for class in (local_index() + 1..self.classes.last + 1).step_by(group_size()) {
            let count = self.counts[class];
            if count > 0 {
                let before = self.lists.tally[class].fetch_add(count, Relaxed);
                self.firsts[class] = list_start(self.lists.starts, class as u32) + before as u64;
            }
        }
        barrier();
    }

    pub(in super::super) fn add(&mut self, start: usize, len: usize) {
        let class = self.classes.of_len(len);
        if class <= self.classes.last {
            let first = self.firsts[class];
            let number = self.counts[class].fetch_sub(1, Relaxed) - 1;
            self.lists.entries[first + number as u64] = entry(start, len as u32);
        } else {
            let count = len.div_ceil(self.lists.piece_len) as u32;
            let segment = self.lists.tally[LONG].fetch_add(1, Relaxed);
            let first_piece = self.lists.tally[PIECES].fetch_add(count, Relaxed);
            for number in first_piece..first_piece + count {
                self.lists.pieces[number] = PieceEntry {
                    segment_start: start as u64,
                    segment_end: (start + len) as u64,
                    first_piece,
                    segment,
                };
            }
        }
    }
}
