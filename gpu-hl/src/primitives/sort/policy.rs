//! The numbers that tune the sorts.

use crate::lang::{Architecture, Target};

/// The bits of a digit.
pub(super) const DIGIT_BITS: u32 = 8;
/// The values of a digit.
pub(super) const RADIX: usize = 1 << DIGIT_BITS;
/// The lanes that rank a stretch of keys together, and have counters of their own.
pub(super) const TEAM: usize = 32;

/// The shared memory that is left for collectives and broadcasts.
const RESERVE: usize = 1024;
/// Up to so many items, small tiles are needed to keep an H100 busy.
const FEW_ITEMS: usize = 1 << 20;

/// A pass of a radix sort.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct RadixPolicy {
    /// A multiple of [`TEAM`], and a power of two if it is below [`RADIX`].
    pub group: usize,
    /// The keys of a lane.
    pub items: usize,
    pub groups_per_unit: usize,
    /// Whether a team finds its equal digits by votes, which takes a subgroup as wide as itself, or in shared memory.
    pub votes: bool,
    /// The earlier tiles that a lane reads at once when it looks back.
    pub window: usize,
    /// The nanoseconds between two looks at a tile that is not ready.
    pub poll_delay: u32,
    /// The shared memory that the histogram may take for copies of its counters, which keep lanes off each other's banks.
    pub histogram_bytes: usize,
    /// Whether counts take two words, as they must from 2^30 items.
    pub wide: bool,
}

impl RadixPolicy {
    /// `bytes` are the sizes of a key and a value.
    pub(super) fn new(target: &Target, bytes: [usize; 2], capacity: usize, is_segmented: bool) -> Self {
        let (row, is_nvidia) = (bytes[0] + bytes[1], matches!(target.architecture, Architecture::Nvidia { .. }));
        let (group, items, groups_per_unit) = match row {
            _ if !is_nvidia => (128, 4, 1),
            _ if capacity <= FEW_ITEMS => (256, (32 / row).clamp(1, 8), 2),
            ..=4 if is_segmented => (256, 24, 4),
            ..=4 => (512, 24, 2),
            5..=8 => (512, 16, 2),
            _ => (256, (192 / row).max(1), 3),
        };
        let has_copies = is_nvidia && capacity > FEW_ITEMS && !is_segmented;
        let mut policy = Self {
            group: group.min(largest_group(target)),
            items,
            groups_per_unit,
            votes: target.subgroup_width as usize >= TEAM,
            window: if is_nvidia { 8 } else { 2 },
            poll_delay: 32,
            histogram_bytes: if has_copies { (64 << 10).min(room(target)) } else { 0 },
            wide: capacity >= 1 << 30 || !is_nvidia,
        };
        let counters = |policy: &Self| (policy.teams() * if policy.votes { 1 } else { 2 } + 2) * RADIX * 4;
        while policy.tile() * row + counters(&policy) > room(target) {
            match policy {
                Self { group: 257.., .. } => policy.group = RADIX,
                Self { items: 2.., .. } => policy.items -= 1,
                _ if policy.group > TEAM.max(target.subgroup_width as usize) => policy.group /= 2,
                _ => break,
            }
        }
        policy
    }

    pub(super) fn tile(&self) -> usize {
        self.group * self.items
    }

    pub(super) fn teams(&self) -> usize {
        self.group / TEAM
    }
}

/// A group that merges in shared memory.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct MergePolicy {
    /// A power of two.
    pub group: usize,
    /// The rows of a lane. An odd number keeps neighbouring lanes on different banks.
    pub items: usize,
    pub groups_per_unit: usize,
}

impl MergePolicy {
    /// For a sort by a comparison, and for a radix sort that fits one tile.
    pub(super) fn whole(target: &Target, bytes: [usize; 2]) -> Self {
        Self::fitted(target, bytes, Self { group: 512, items: 17, groups_per_unit: 2 })
    }

    /// For the segments that one lane sorts, and for the longer ones that fit a group. They have the same `items`.
    pub(super) fn segments(target: &Target, bytes: [usize; 2]) -> [Self; 2] {
        let longer = Self::fitted(target, bytes, Self { group: 512, items: 9, groups_per_unit: 3 });
        [Self { group: longer.group.min(256), groups_per_unit: 5, ..longer }, longer]
    }

    /// `hopper` is for an H100 and rows of four bytes.
    fn fitted(target: &Target, bytes: [usize; 2], hopper: Self) -> Self {
        let row = bytes[0] + bytes[1];
        let mut policy = match target.architecture {
            Architecture::Nvidia { .. } if row <= 4 => hopper,
            Architecture::Nvidia { .. } => Self { items: (72 / row).min(9) | 1, groups_per_unit: 2, ..hopper },
            _ => Self { group: 128, items: 5, groups_per_unit: 1 },
        };
        policy.group = policy.group.min(largest_group(target));
        // A lane also shares where its rows come from, and where it has split two runs.
        while policy.group * (policy.items * row + 16) > room(target) {
            match policy {
                Self { items: 3.., group: ..=128, .. } => policy.items -= 2,
                _ if policy.group > (target.subgroup_width as usize).max(2) => policy.group /= 2,
                _ => break,
            }
        }
        policy
    }

    pub(super) fn tile(&self) -> usize {
        self.group * self.items
    }
}

/// The group of the kernels that do little for each lane.
pub(super) fn light_group(target: &Target) -> usize {
    largest_group(target).min(128)
}

fn largest_group(target: &Target) -> usize {
    1 << target.max_group_size.min(target.max_group_extent[0]).ilog2()
}

fn room(target: &Target) -> usize {
    (target.max_shared_bytes as usize).saturating_sub(RESERVE)
}
