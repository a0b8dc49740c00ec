//! The numbers that tune the sorts.

use super::order::SortKey;
use super::table::RowType;
use crate::Stream;
use crate::lang::{Architecture, Target};
use crate::primitives::loops;
use crate::primitives::merge::processor::TILE_LEN;

/// A sort keeps a bit for each of its passes in one word.
pub(super) const MOST_PASSES: u32 = 32;
/// The lanes that rank a stretch of keys together, and have counters of their own.
pub(super) const TEAM: usize = 32;

/// The shared memory that is left for collectives and broadcasts.
const RESERVE: usize = 1024;

/// A pass of a radix sort.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct RadixPolicy {
    /// A multiple of [`TEAM`], and a power of two if it is below the radix.
    pub group: usize,
    /// At most 8.
    pub digit_bits: u32,
    /// The keys of a lane.
    pub items: usize,
    pub groups_per_unit: usize,
    /// The keys that a lane ranks before it stages them, and loads as many of the next tile.
    pub batch: usize,
    /// Whether a tile looks back before it is staged, and not after.
    pub looks_back_early: bool,
    /// The earlier tiles that a lane reads at once when it looks back.
    pub window: usize,
    /// The nanoseconds between two looks at a tile that is not ready.
    pub poll_delay: u32,
    /// The shared memory that the histogram may take for copies of its counters, which keep lanes
    /// off each other's banks.
    pub histogram_bytes: usize,
    /// Whether counts take two words, as they must from 2^30 items.
    pub has_wide_counts: bool,
}

impl RadixPolicy {
    pub(super) fn new(
        stream: &Stream,
        row: RowType,
        key: &SortKey<'_>,
        capacity: usize,
        is_segmented: bool,
    ) -> Self {
        let target = stream.device().target();
        let tuning = stream.tuning();
        let row_bytes = row.bytes();
        let is_nvidia = matches!(target.architecture, Architecture::Nvidia { .. });
        // Large tiles would leave compute units idle.
        let is_small = capacity >> tuning.family("sort_small")("below_log2") == 0;
        // Each family is tuned for rows of some size.
        let (family, tuned_row) = if is_small {
            ("sort_small", 4)
        } else if row_bytes > 4 && row.has_values() {
            ("sort_pairs", 8)
        } else if row_bytes > 4 {
            ("sort_wide", 8)
        } else if is_segmented {
            ("sort_long_segments", 4)
        } else {
            ("sort", 4)
        };
        let knob = tuning.family(family);
        let mut policy = Self {
            group: if target.fit_group(knob("group")) == knob("group") {
                knob("group")
            } else {
                largest_group(target).max(TEAM)
            },
            digit_bits: (knob("digit_bits") as u32).max(key.bits.div_ceil(MOST_PASSES)),
            items: (knob("items") * tuned_row / row_bytes.max(tuned_row)).max(1),
            groups_per_unit: knob("resident"),
            batch: knob("batch"),
            looks_back_early: knob("early") == 1,
            window: knob("window"),
            poll_delay: knob("poll_delay") as u32,
            histogram_bytes: if is_nvidia && !is_small && !is_segmented {
                (64 << 10).min(room(target))
            } else {
                0
            },
            has_wide_counts: capacity >= 1 << 30 || !is_nvidia,
        };
        // A team has a counter for each digit, and as many words to find peers in unless its lanes
        // vote.
        let team_words = if target.subgroup_width as usize >= TEAM {
            1
        } else {
            2
        };
        // Each digit also has two words for its position, and one to check a key function.
        let digit_words = 2 + usize::from(!key.is_trusted);
        let counter_bytes =
            |policy: &Self| (policy.teams() * team_words + digit_words) * policy.radix() * 4;
        while policy.tile() * row_bytes + counter_bytes(&policy) > room(target) {
            match policy {
                Self { group: 257.., .. } => policy.group = policy.group.next_power_of_two() / 2,
                Self { items: 2.., .. } => policy.items -= 1,
                _ if policy.group > TEAM.max(target.subgroup_width as usize) => policy.group /= 2,
                _ => break,
            }
        }
        policy.groups_per_unit *= (knob("group") / policy.group).clamp(1, 4);
        policy
    }

    /// The values of a digit.
    pub(super) fn radix(&self) -> usize {
        1 << self.digit_bits
    }

    pub(super) fn tile(&self) -> usize {
        self.group * self.items
    }

    pub(super) fn teams(&self) -> usize {
        self.group / TEAM
    }
}

/// A group that merges in shared memory.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct MergePolicy {
    /// A power of two.
    pub group: usize,
    /// The rows of a lane. An odd number keeps neighbouring lanes on different banks.
    pub items: usize,
    pub groups_per_unit: usize,
}

impl MergePolicy {
    /// For any sort that fits its one tile. Its lanes have few rows, so that they end soon.
    pub(super) fn tiny(stream: &Stream, row: RowType) -> Self {
        Self::fitted(stream, row, "sort_tiny")
    }

    /// For a sort of up to `capacity` rows by a comparison.
    pub(super) fn whole(stream: &Stream, row: RowType, capacity: usize) -> Self {
        let target = stream.device().target();
        if target.is_processor() {
            return Self::of_processor(target, row);
        }
        Some(Self::tiny(stream, row))
            .filter(|tiny| capacity <= tiny.tile())
            .unwrap_or_else(|| Self::fitted(stream, row, "sort_by"))
    }

    /// Several lanes share a tile of narrow rows, and two copies of it fit in the nearest cache.
    /// Both numbers are then powers of two. Otherwise one lane takes a tile where it lies.
    fn of_processor(target: &Target, row: RowType) -> Self {
        const WIDEST_ROW: usize = 16;
        const CACHE_BYTES: usize = 32 << 10;
        const MOST_ITEMS: usize = 256;
        /// What a merge keeps for more lanes would not fit in the registers.
        const MOST_LANES: usize = 8;

        let lanes = loops::vector_lanes(target).min(MOST_LANES);
        let (group, items) = if row.bytes() <= WIDEST_ROW && lanes > 1 {
            let fitting = room(target).min(CACHE_BYTES) / (2 * lanes * row.bytes().max(1));
            (lanes, 1 << fitting.clamp(2, MOST_ITEMS).ilog2())
        } else {
            (1, TILE_LEN)
        };
        Self {
            group,
            items,
            groups_per_unit: 1,
        }
    }

    /// For the tiles that a sort by a comparison begins with. They may be several of this policy's,
    /// which spares passes.
    pub(super) fn first(self, stream: &Stream, row: RowType) -> Self {
        let target = stream.device().target();
        let mut group = (self.group * stream.tuning().family("sort_by")("first_tiles"))
            .min(largest_group(target));
        // Wide rows need more registers than the lanes of a large group have.
        while group > self.group && (row.bytes() > 4 || !(Self { group, ..self }).fits(target, 4)) {
            group /= 2;
        }
        Self {
            group,
            groups_per_unit: (self.groups_per_unit * self.group).div_ceil(group),
            ..self
        }
    }

    /// For the segments that one lane sorts, and for the longer ones that fit a group. They have
    /// the same `items`.
    pub(super) fn segments(stream: &Stream, row: RowType) -> [Self; 2] {
        let longer = Self::fitted(stream, row, "sort_segments");
        let [group, groups_per_unit] =
            ["short_group", "short_resident"].map(stream.tuning().family("sort_segments"));
        let group = longer
            .group
            .min(group.max(stream.device().subgroup_width() as usize));
        [
            Self {
                group,
                groups_per_unit,
                ..longer
            },
            longer,
        ]
    }

    /// A family is tuned for rows of four bytes.
    fn fitted(stream: &Stream, row: RowType, family: &str) -> Self {
        let target = stream.device().target();
        let row_bytes = row.bytes();
        let [group, items, groups_per_unit] =
            ["group", "items", "resident"].map(stream.tuning().family(family));
        let mut policy = match row_bytes {
            ..=4 => Self {
                group,
                items,
                groups_per_unit,
            },
            _ => Self {
                group,
                items: (72 / row_bytes).min(items).min(9) | 1,
                groups_per_unit: groups_per_unit.min(1024 / group),
            },
        };
        policy.group = policy.group.min(largest_group(target));
        while !policy.fits(target, row_bytes) {
            match policy {
                Self {
                    items: 3..,
                    group: ..=128,
                    ..
                } => policy.items -= 2,
                _ if policy.group > (target.subgroup_width as usize).max(2) => policy.group /= 2,
                _ => break,
            }
        }
        policy
    }

    /// A lane also shares where its rows come from, and where it has split two runs.
    fn fits(&self, target: &Target, row_bytes: usize) -> bool {
        self.group * (self.items * row_bytes + 16) <= room(target)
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
    1 << target.fit_group(usize::MAX).ilog2()
}

fn room(target: &Target) -> usize {
    (target.max_shared_bytes as usize).saturating_sub(RESERVE)
}
