//! The numbers that tune a copy of ranges.

use crate::lang::{Architecture, Target};
use crate::primitives::stretches::Sharing;

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Policy {
    /// It has more groups than fit at once, because short ranges cost more an item than long ones.
    pub sharing: Sharing,
    /// How many groups should fit on a unit at once, which limits registers.
    pub resident: usize,
    /// The fewest items of a range that a whole subgroup copies. Shorter ones are copied together.
    pub long: usize,
    /// The items that a lane reads before it writes any, of a long range and of short ones.
    pub long_items: usize,
    pub short_items: usize,
    /// Whether the segments are adjacent.
    pub is_direct: bool,
    /// Whether overlaps in the output are looked for.
    pub claims: bool,
}

impl Policy {
    /// For items of `bytes`.
    pub(super) fn new(target: &Target, bytes: usize, is_direct: bool, claims: bool) -> Self {
        let width = target.subgroup_width as usize;
        let (group, resident, waves, least_rows, long_items) = match target.architecture {
            Architecture::Nvidia { .. } => (128, 10, 4, 32, (32 / bytes.max(1)).clamp(1, 16)),
            _ => (64, 4, 2, if width == 1 { 64 } else { 16 }, 1),
        };
        let group = (group.min(target.max_group_size as usize) / width).max(1) * width;
        let sharing = Sharing { group, groups_per_unit: resident * waves, least_steps: least_rows * width };
        let long = if width == 1 { 1 } else { 2 * width };
        Self { sharing, resident, long, long_items, short_items: long_items.div_ceil(2).min(4), is_direct, claims }
    }
}
