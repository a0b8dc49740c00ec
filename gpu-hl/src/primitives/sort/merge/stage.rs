//! Sorting and merging a group's rows in shared memory.
//!
//! A lane owns `items` adjacent slots. If a comparison contradicts itself, the lanes' shares of a
//! merge do not join up, and rows would be lost. That is noticed, and the group then writes its
//! rows as it found them.

use super::super::order::Key;
use super::super::policy::MergePolicy;
use super::super::rows::{Rows, Table, sort_few};
use crate::collective::merge_path;
use crate::lang::Ordering::Relaxed;
use crate::lang::{self, Slice, Val};
use crate::prelude::*;

/// What shapes a [`Stage`].
#[derive(Clone, Copy, Debug, Hash)]
pub(in super::super) struct Staging {
    pub policy: MergePolicy,
    pub pairs: bool,
    /// Whether the comparison cannot contradict itself.
    pub is_trusted: bool,
}

impl Staging {
    pub(in super::super) fn new<K, V>(
        policy: MergePolicy,
        table: &Table<'_, K, V>,
        key: &Key<'_, K>,
    ) -> Self {
        Self {
            policy,
            pairs: table.pairs,
            is_trusted: key.is_trusted,
        }
    }
}

#[derive(Clone, Copy)]
pub(in super::super) struct Stage<K, V> {
    staging: Staging,
    rows: Rows<K, V>,
    /// Where each lane began in the first of two runs.
    splits: Slice<u32>,
    is_broken: Slice<u32>,
}

impl<K: Data, V: Data> Stage<K, V> {
    /// It fixes the size of the kernel's group.
    #[device]
    pub(in super::super) fn new(#[host] staging: Staging) -> Self {
        host!(lang::fix_group_size(staging.policy.group));
        host!(lang::groups_per_unit(staging.policy.groups_per_unit));
        // SAFETY: `fill` comes first, and writes every slot.
        let rows = unsafe { Rows::<K, V>::shared(staging.policy.tile(), staging.pairs) };
        let splits = Shared::<[u32]>::with_len(if staging.is_trusted {
            1
        } else {
            staging.policy.group + 1
        });
        let is_broken = Shared::<[u32]>::with_len(1);
        host!(Self {
            staging,
            rows,
            splits: *splits,
            is_broken: *is_broken
        })
    }

    /// Reads the rows, and waits for the group. `origin` gives a slot's position in `source`, and
    /// whether it has one.
    #[device]
    pub(in super::super) fn fill(
        self,
        #[host] source: Rows<K, V>,
        origin: impl Fn(u32) -> (usize, bool),
    ) {
        let rows = Items::from_fn(self.staging.policy.items, |item| {
            let (position, exists) = origin(self.striped(item));
            source.get_if(exists, position)
        });
        #[unroll]
        for item in 0..rows.len() {
            self.rows.set(self.striped(item), rows[item]);
        }
        barrier();
    }

    /// Waits for the group, and writes each slot to its `place`. `source` and `origin` are those of
    /// [`fill`](Self::fill).
    #[device]
    pub(in super::super) fn drain(
        self,
        #[host] source: Rows<K, V>,
        origin: impl Fn(u32) -> (usize, bool),
        #[host] destination: Rows<K, V>,
        place: impl Fn(u32) -> (usize, bool),
    ) {
        barrier();
        // Each lane reads below only the slots that it writes here.
        if !self.staging.is_trusted && self.is_broken[0] != 0 {
            for item in 0..self.staging.policy.items {
                let (position, exists) = origin(self.striped(item));
                self.rows
                    .set(self.striped(item), source.get_if(exists, position));
            }
        }
        #[unroll]
        for item in 0..self.staging.policy.items {
            let (position, exists) = place(self.striped(item));
            destination.set_if(exists, position, self.rows.get(self.striped(item)));
        }
    }

    /// Has each `2^levels` lanes sort the first `len` of their slots.
    #[device]
    pub(in super::super) fn sort(self, levels: u32, len: u32, less: impl Fn(K, K) -> bool) {
        let lane = local_index() as u32;
        let items = self.staging.policy.items as u32;
        let first = |level: u32| (lane >> level << level) * items;
        let end = first(levels) + len;
        if lane * items < end {
            self.sort_own(end - lane * items, &less);
        }
        for level in 1..levels + 1 {
            let middle = first(level) + (items << (level - 1));
            self.wait(level);
            self.merge(
                level,
                first(level),
                middle,
                end.min(first(level) + (items << level)),
                &less,
            );
        }
    }

    /// Merges the slots `start..middle` and `middle..end`, which belong to `2^level` lanes.
    #[device]
    pub(super) fn merge(
        self,
        level: u32,
        start: u32,
        middle: u32,
        end: u32,
        less: impl Fn(K, K) -> bool,
    ) {
        let items = self.staging.policy.items;
        let mut splits = self.splits;
        let mut is_broken = self.is_broken;
        let own = (local_index() * items) as u32;
        let is_active = (own < end) & (start < middle) & (middle < end);
        let mut merged = items![Val::<(K, V)>::zeroed(); items];
        let mut left = 0u32;
        if is_active {
            // The comparison sees only real keys, also where its answer is not needed.
            let last = (end - 1).min(self.staging.policy.tile() as u32 - 1);
            let key = |slot: u32| self.rows.key(slot.min(last));
            let lens = (middle - start, end - middle);
            let taken = merge_path(lens, own - start, |i, j| {
                less(key(middle + j), key(start + i))
            });
            left = start + taken;
            let mut right = middle + (own - start - taken);
            if !self.staging.is_trusted {
                splits[local_index()] = left;
            }
            let mut heads = (key(left), key(right));
            #[unroll]
            for item in 0..items {
                let is_right = (right < end) & ((left >= middle) | less(heads.1, heads.0));
                let slot = select(is_right, right, left);
                merged[item] = (
                    select(is_right, heads.1, heads.0),
                    self.rows.value(slot.min(last)),
                );
                (left, right) = select(is_right, (left, slot + 1), (slot + 1, right));
                if item + 1 < items {
                    let next = key(slot + 1);
                    heads = select(is_right, (heads.0, next), (next, heads.1));
                }
            }
        }
        self.wait(level);
        if is_active {
            #[unroll]
            for item in 0..items {
                self.rows.set(local_index() * items + item, merged[item]);
            }
            if !self.staging.is_trusted
                && own + (items as u32) < end
                && splits[local_index() + 1] != left
            {
                is_broken[0].store(1, Relaxed);
            }
        }
    }

    /// Sorts the first `len` of a lane's own slots, at least one.
    #[device]
    fn sort_own(self, len: u32, less: impl Fn(K, K) -> bool) {
        let items = self.staging.policy.items;
        let own = local_index() * self.staging.policy.items;
        let mut rows = Items::from_fn(items, |item| {
            self.rows.get(own + select((item as u32) < len, item, 0))
        });
        sort_few(&mut rows, len, less);
        #[unroll]
        for item in 0..items {
            self.rows.set(own + item, rows[item]);
        }
    }

    /// Waits for the `2^level` lanes that this one merges with.
    #[device]
    fn wait(self, level: u32) {
        let width = host!(lang::target().subgroup_width);
        if width > 1 && level <= width.trailing_zeros() {
            subgroup().barrier();
        } else {
            barrier();
        }
    }

    #[device]
    fn striped(self, item: usize) -> u32 {
        (item * self.staging.policy.group + local_index()) as u32
    }
}
