//! Merge sort of rows in shared memory, for [`merge_sort`](super::group::merge_sort) and for the
//! tiles of the device-wide sorts.
//!
//! A lane owns `items` adjacent slots, and first sorts those. Then each *level* merges the runs of
//! `2^(level - 1)` lanes in pairs. A lane finds where its slots begin in both runs by a binary
//! search along the merge path, merges its share into registers, and writes that back.
//!
//! If a comparison contradicts itself, a lane may not begin where the one before it ended, and rows
//! would be lost. That is a *gap*. The caller is told, and goes back to the rows that it had.

use super::{Rows, merge_path};
use crate::lang::{
    self, Data, Items, Shared, Val, barrier, device, group_lanes, local_index, select, subgroup,
};

/// What is fixed when a [`Merger`] is built.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(crate) struct MergeLayout {
    /// The slots of a lane. An odd number keeps neighbouring lanes on different banks.
    pub items: usize,
    /// Whether the comparison might contradict itself.
    pub finds_gaps: bool,
    /// Whether no run is longer than a subgroup's slots. The group then never waits as a whole.
    pub is_within_subgroup: bool,
}

#[derive(Data)]
pub(crate) struct Merger<'a, K, V> {
    #[host]
    layout: MergeLayout,
    /// The slots of all lanes of the group.
    pub slots: Rows<'a, K, V>,
    /// Where each lane began in the first of two runs, if gaps are looked for across subgroups.
    starts: &'a mut [u32],
}

#[device(only)]
impl<K: Data, V: Data> Merger<'_, K, V> {
    pub(crate) fn new(#[host] layout: MergeLayout, slots: Rows<'_, K, V>) -> Self {
        let starts_len = if layout.finds_gaps && !layout.is_within_subgroup {
            group_lanes() + 1
        } else {
            1
        };
        // SAFETY: a lane reads its successor's entry only if that lane has rows to merge, and so
        // has written it before they wait for each other.
        let mut starts = unsafe { Shared::<[u32]>::with_len(starts_len).uncleared() };
        Merger {
            layout,
            slots,
            starts: &mut starts,
        }
    }

    /// Has each `2^levels` lanes sort the first `len` of their slots, stably.
    ///
    /// A lane's own slots are all that it needs to have waited for.
    pub(crate) fn sort(
        &mut self,
        levels: u32,
        len: u32,
        less: &dyn Fn(K, K) -> bool,
        on_gap: &mut dyn FnMut(),
    ) {
        let lane = local_index() as u32;
        let items = self.layout.items as u32;
        // The first slot of the `2^level` lanes that this one is among.
        let first = |level: u32| (lane >> level << level) * items;
        let end = first(levels) + len;
        if lane * items < end {
            self.sort_own(end - lane * items, less);
        }
        for level in 1..levels + 1 {
            let start = first(level);
            let middle = start + (items << (level - 1));
            self.wait(level);
            self.merge(
                level,
                (start, middle, end.min(start + (items << level))),
                less,
                on_gap,
            );
        }
    }

    /// Merges the slots `start..middle` and `middle..end`, which belong to `2^level` lanes.
    pub(crate) fn merge(
        &mut self,
        level: u32,
        (start, middle, end): (u32, u32, u32),
        less: &dyn Fn(K, K) -> bool,
        on_gap: &mut dyn FnMut(),
    ) {
        let items = self.layout.items;
        let own = (local_index() * items) as u32;
        let is_active = (own < end) & (start < middle) & (middle < end);
        let mut merged = items![Val::<(K, V)>::zeroed(); items];
        // This lane's first slot of the first run, and its next.
        let mut first_left = 0u32;
        let mut left = 0u32;
        if is_active {
            // The comparison sees only real keys, also where its answer is not needed.
            let last = (end - 1).min(self.slots.len() as u32 - 1);
            let slots = self.slots;
            let key = |slot: u32| slots.key(slot.min(last));

            let lens = (middle - start, end - middle);
            let taken = merge_path(lens, own - start, |i, j| {
                less(key(middle + j), key(start + i))
            });
            left = start + taken;
            let mut right = middle + (own - start - taken);
            first_left = left;
            if self.layout.finds_gaps && !self.layout.is_within_subgroup {
                self.starts[local_index()] = left;
            }

            let mut heads = (key(left), key(right));
            #[unroll]
            for item in 0..items {
                let is_right = (right < end) & ((left >= middle) | less(heads.1, heads.0));
                let slot = select(is_right, right, left);
                merged[item] = (
                    select(is_right, heads.1, heads.0),
                    slots.value(slot.min(last)),
                );
                (left, right) = select(is_right, (left, slot + 1), (slot + 1, right));
                if item + 1 < items {
                    let next = key(slot + 1);
                    heads = select(is_right, (heads.0, next), (next, heads.1));
                }
            }
        }
        // All lanes have read the runs before any overwrites them.
        self.wait(level);
        // Within a subgroup, a lane learns where its successor began with no memory.
        let can_shuffle = self.layout.is_within_subgroup && subgroup().width() > 1;
        let shuffled = if can_shuffle {
            subgroup().shuffle_down(first_left, 1)
        } else {
            left
        };
        if is_active {
            #[unroll]
            for item in 0..items {
                self.slots.set(local_index() * items + item, merged[item]);
            }
            let has_successor = own + (items as u32) < end;
            if self.layout.finds_gaps && has_successor {
                let successors_first = if self.layout.is_within_subgroup {
                    shuffled
                } else {
                    self.starts[local_index() + 1]
                };
                if successors_first != left {
                    on_gap();
                }
            }
        }
    }

    /// Sorts the first `len` of a lane's own slots, at least one.
    fn sort_own(&mut self, len: u32, less: &dyn Fn(K, K) -> bool) {
        let items = self.layout.items;
        let own = local_index() * items;
        // The first row stands in for those beyond `len`.
        let row = |item: usize| self.slots.row(own + select((item as u32) < len, item, 0));
        let mut rows = Items::from_fn(items, row);
        sort_in_lane(&mut rows, len, less);
        #[unroll]
        for item in 0..items {
            self.slots.set(own + item, rows[item]);
        }
    }

    /// Waits for the `2^level` lanes that this one merges with.
    fn wait(&self, level: u32) {
        let width = lang::target().subgroup_width;
        if self.layout.is_within_subgroup || width > 1 && level <= width.trailing_zeros() {
            subgroup().barrier();
        } else {
            barrier();
        }
    }
}

/// Sorts the first `len` of a lane's own `rows`. All must have real keys.
///
/// It is an odd-even transposition sort, which is stable, and whose indices are all known.
#[device]
pub(crate) fn sort_in_lane<K: Data, V: Data>(
    rows: &mut [(K, V)],
    len: u32,
    less: &dyn Fn(K, K) -> bool,
) {
    #[unroll]
    for round in 0..rows.len() {
        #[unroll]
        for second in (1 + round % 2..rows.len()).step_by(2) {
            let (x, y) = (rows[second - 1], rows[second]);
            let swaps = ((second as u32) < len) & less(y.0, x.0);
            (rows[second - 1], rows[second]) = select(swaps, (y, x), (x, y));
        }
    }
}
