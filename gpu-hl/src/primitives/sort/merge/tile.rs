//! A tile of a sort by comparison, on its way through shared memory.
//!
//! The group loads its rows, a [`Merger`] sorts or merges them, and the group stores them. If the
//! merger finds that the comparison contradicts itself, the rows are stored as they were loaded, so
//! none is lost.

use super::super::order::SortKey;
use super::super::policy::MergePolicy;
use super::super::table::RowType;
use crate::collective::{MergeLayout, Merger, Rows};
use crate::lang::Ordering::Relaxed;
use crate::lang::dynamic::{Key, Types, Value};
use crate::prelude::*;

/// All that is fixed when a kernel with a [`MergeTile`] is built.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(in super::super) struct MergeConfig {
    pub policy: MergePolicy,
    pub row: RowType,
    /// Whether the comparison cannot contradict itself.
    pub is_trusted: bool,
}

impl MergeConfig {
    pub(in super::super) fn new(policy: MergePolicy, row: RowType, key: &SortKey<'_>) -> Self {
        Self {
            policy,
            row,
            is_trusted: key.is_trusted,
        }
    }

    pub(in super::super) fn types(self) -> Types {
        self.row.types()
    }

    fn layout(self) -> MergeLayout {
        MergeLayout {
            items: self.policy.items,
            finds_gaps: !self.is_trusted,
            is_within_subgroup: false,
        }
    }

    /// The slot of this lane's item number `item`, when the lanes take turns.
    #[device]
    fn striped(self, item: usize) -> u32 {
        (item * self.policy.group + local_index()) as u32
    }
}

/// Where a slot's row lies in global memory, and whether it has one.
pub(in super::super) type Place = (usize, bool);

#[derive(Data)]
pub(in super::super) struct MergeTile<'a> {
    #[host]
    config: MergeConfig,
    merger: Merger<'a, Key, Value>,
    /// One word, which is set once the merger has found a gap.
    has_gap: &'a mut [u32],
}

#[device(only)]
impl MergeTile<'_> {
    pub(in super::super) fn new(#[host] config: MergeConfig) -> Self {
        // SAFETY: `load` comes first, and writes every slot.
        let slots = unsafe { Rows::<Key, Value>::shared(config.policy.tile()) };
        let merger = Merger::new(config.layout(), slots);
        let mut has_gap = Shared::<[u32]>::with_len(1);
        MergeTile {
            config,
            merger,
            has_gap: &mut has_gap,
        }
    }

    /// Fills each slot from its `origin` in `source`, and waits for the group.
    pub(in super::super) fn load(
        &mut self,
        source: Rows<'_, Key, Value>,
        origin: &dyn Fn(u32) -> Place,
    ) {
        let config = self.config;
        let rows = Items::from_fn(config.policy.items, |item| {
            let (position, exists) = origin(config.striped(item));
            source.row_if(exists, position)
        });
        #[unroll]
        for item in 0..rows.len() {
            self.merger.slots.set(config.striped(item), rows[item]);
        }
        barrier();
    }

    /// Has each `2^levels` lanes sort the first `len` of their slots.
    pub(in super::super) fn sort(
        &mut self,
        levels: u32,
        len: u32,
        less: &dyn Fn(Key, Key) -> bool,
    ) {
        self.merger
            .sort(levels, len, less, &mut || self.has_gap[0].store(1, Relaxed));
    }

    /// Merges the slots before `middle` with those from there to `end`.
    pub(super) fn merge(&mut self, middle: u32, end: u32, less: &dyn Fn(Key, Key) -> bool) {
        let level = self.config.policy.group.trailing_zeros();
        self.merger.merge(level, (0, middle, end), less, &mut || {
            self.has_gap[0].store(1, Relaxed)
        });
    }

    /// Waits for the group, and writes each slot to its `place` in `destination`. `source` and
    /// `origin` are those of [`load`](Self::load).
    pub(in super::super) fn store(
        &mut self,
        source: Rows<'_, Key, Value>,
        origin: &dyn Fn(u32) -> Place,
        mut destination: Rows<'_, Key, Value>,
        place: &dyn Fn(u32) -> Place,
    ) {
        let config = self.config;
        barrier();
        // Each lane reads below only the slots that it writes here.
        if !config.is_trusted && self.has_gap[0] != 0 {
            for item in 0..config.policy.items {
                let (position, exists) = origin(config.striped(item));
                self.merger
                    .slots
                    .set(config.striped(item), source.row_if(exists, position));
            }
        }
        #[unroll]
        for item in 0..config.policy.items {
            let (position, exists) = place(config.striped(item));
            destination.set_if(
                exists,
                position,
                self.merger.slots.row(config.striped(item)),
            );
        }
    }
}
