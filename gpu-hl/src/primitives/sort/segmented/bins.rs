//! Lists of segments by their length: on the host [`Bins`], and in a kernel that fills them a
//! [`Listing`].

use super::super::merge::Staging;
use super::super::order::Key;
use super::super::policy::MergePolicy;
use super::super::radix::{self, Piece, Pieces, Plan, Spare};
use super::super::rows::Table;
use super::{LONG, NARROW, PIECES, kernels};
use crate::Result;
use crate::lang::Ordering::Relaxed;
use crate::lang::{Slice, Val};
use crate::prelude::*;
use crate::primitives::scratch::Scratch;

/// Where the lists of the classes start. The first is that of class 1, and after the last comes the
/// end.
pub(in super::super) type Lists = [u64; PIECES];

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
pub(super) fn list_start(starts: Lists, class: u32) -> u64 {
    let mut start = 0u64;
    #[unroll]
    for i in 1..PIECES {
        start = select(class as usize == i + 1, starts[i], start);
    }
    start
}

/// A segment of class `c` fits the slots of `2^c` lanes.
#[derive(Clone, Copy, Debug, Hash)]
pub(in super::super) struct Classes {
    /// The slots of a lane.
    items: usize,
    /// The last class that fits a group. Longer segments are cut into pieces.
    last: usize,
}

pub(in super::super) struct Bins {
    pub classes: Classes,
    staging: Staging,
    plan: Plan,
    starts: Lists,
    piece_len: usize,
    /// The most segments that no group can hold.
    long: usize,
    tally: Buffer<u32>,
    lists: Buffer<u64>,
    pieces: Buffer<Piece>,
}

impl Bins {
    /// Room for up to `count` segments of `table` that lie apart, and are longer than `unlisted`.
    /// The `tally` counts none yet.
    pub(in super::super) fn new<K: Storable, V: Storable>(
        stream: &Stream,
        table: &Table<'_, K, V>,
        key: &Key<'_, K>,
        count: usize,
        unlisted: usize,
        tally: Buffer<u32>,
    ) -> Result<Self> {
        let [_, policy] = MergePolicy::segments(stream, table.bytes());
        let capacity = table.positions.capacity()?;
        let classes = Classes {
            items: policy.items,
            last: policy.group.ilog2() as usize,
        };
        let most_above = |len: usize| count.min(capacity / (len + 1));
        let mut starts: Lists = [0; PIECES];
        for class in 0..classes.last {
            let shorter = if class == 0 {
                unlisted
            } else {
                policy.items << class
            };
            starts[class + 1] = starts[class] + most_above(shorter) as u64;
        }
        let plan = Plan::new(stream, table, key, true);
        let piece_len = plan.piece_len(stream.device().target(), capacity);
        let long = most_above(policy.tile());
        let pieces = stream.zeros(if long > 0 {
            long + capacity / piece_len
        } else {
            0
        })?;
        let staging = Staging::new(policy, table, key);
        let lists = stream.zeros(starts[classes.last] as usize)?;
        Ok(Self {
            classes,
            staging,
            plan,
            starts,
            piece_len,
            long,
            tally,
            lists,
            pieces,
        })
    }

    /// What a kernel passes on to [`Listing::new`].
    pub(in super::super) fn arguments(
        &mut self,
    ) -> (
        Lists,
        usize,
        &mut Buffer<u32>,
        Scratch<'_, u64>,
        &mut Buffer<Piece>,
    ) {
        // SAFETY: only the entries that the tally counts are read, and a `Listing` writes each of
        // those.
        (
            self.starts,
            self.piece_len,
            &mut self.tally,
            unsafe { Scratch::new(&mut self.lists, true) },
            &mut self.pieces,
        )
    }

    /// Sorts each segment that is listed.
    pub(in super::super) fn sort<K: Storable, V: Storable>(
        self,
        stream: &Stream,
        table: &mut Table<'_, K, V>,
        key: &Key<'_, K>,
        spare: &mut Spare<K, V>,
    ) -> Result<()> {
        let Self {
            staging,
            plan,
            starts,
            piece_len,
            long,
            tally,
            lists,
            pieces,
            ..
        } = self;
        if !lists.is_empty() {
            let resident = stream.device().info().compute_units.max(1) as usize
                * staging.policy.groups_per_unit;
            let grid = LaunchConfig::grid(resident.min(lists.len()));
            let less = key.less();
            let is_narrow = table.positions.capacity()? <= NARROW;
            let arguments = (
                &less,
                starts,
                &tally,
                &lists,
                &mut table.keys,
                &mut table.values,
            );
            kernels::sort_listed::<K, V>::launch(stream, grid, staging, is_narrow, arguments)?;
        }
        drop(lists);
        if long > 0 {
            let most = pieces.len();
            let list = pieces.view();
            let count = tally.slice(PIECES..)?;
            let pieces = Pieces {
                len: piece_len,
                most,
                segments: long,
                list,
                count,
            };
            radix::sort_pieces(stream, table, key, plan, pieces, spare, None)?;
        }
        Ok(())
    }
}

/// A group announces its segments, reserves room for them all, and then adds the same ones.
#[derive(Clone, Copy)]
pub(in super::super) struct Listing {
    classes: Classes,
    starts: Val<Lists>,
    piece_len: Val<usize>,
    tally: Slice<u32>,
    lists: Slice<u64>,
    pieces: Slice<Piece>,
    /// For each class, the group's segments that are announced and not yet added, and where its
    /// room starts.
    counts: Slice<u32>,
    firsts: Slice<u64>,
}

impl Listing {
    #[device]
    pub(in super::super) fn new(
        #[host] classes: Classes,
        starts: Lists,
        piece_len: usize,
        tally: &[u32],
        lists: &[u64],
        pieces: &[Piece],
    ) -> Self {
        let counts = Shared::<[u32]>::with_len(PIECES);
        let firsts = Shared::<[u64]>::with_len(PIECES);
        host!(Self {
            classes,
            starts,
            piece_len,
            tally: *tally,
            lists: *lists,
            pieces: *pieces,
            counts: *counts,
            firsts: *firsts
        })
    }

    #[device]
    pub(in super::super) fn announce(self, len: usize) {
        let mut counts = self.counts;
        counts[self.class(len)].fetch_add(1, Relaxed);
    }

    /// It has the group wait.
    #[device]
    pub(in super::super) fn reserve(self) {
        let mut tally = self.tally;
        let mut firsts = self.firsts;
        barrier();
        for class in (local_index() + 1..self.classes.last + 1).step_by(group_size()) {
            if self.counts[class] > 0 {
                let before = tally[class].fetch_add(self.counts[class], Relaxed);
                firsts[class] = list_start(self.starts, class as u32) + before as u64;
            }
        }
        barrier();
    }

    #[device]
    pub(in super::super) fn add(self, start: usize, len: usize) {
        let class = self.class(len);
        if class <= self.classes.last {
            let mut counts = self.counts;
            let mut lists = self.lists;
            lists[self.firsts[class] + (counts[class].fetch_sub(1, Relaxed) - 1) as u64] =
                entry(start, len as u32);
        } else {
            let mut tally = self.tally;
            let mut pieces = self.pieces;
            let count = len.div_ceil(self.piece_len) as u32;
            let segment = tally[LONG].fetch_add(1, Relaxed);
            let first = tally[PIECES].fetch_add(count, Relaxed);
            for number in first..first + count {
                pieces[number] = Piece {
                    start: start as u64,
                    end: (start + len) as u64,
                    first,
                    segment,
                };
            }
        }
    }

    /// From 1 to one beyond the last.
    #[device]
    fn class(self, len: usize) -> usize {
        let items = self.classes.items;
        let lanes = (len.min(items << (self.classes.last + 1)) as u32)
            .div_ceil(items as u32)
            .max(2);
        (32 - (lanes - 1).leading_zeros()) as usize
    }
}
