//! The numbers that tune a reduction of segments.

use crate::lang::{Architecture, Target};
use crate::primitives::stretches::Sharing;

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Policy {
    /// Its groups should all fit on a unit at once, and registers are limited to that end.
    pub sharing: Sharing,
    /// The adjacent items that a lane has of each tile: a power of two up to 32.
    pub items: usize,
    /// Whether the segments are adjacent.
    pub is_direct: bool,
}

impl Policy {
    /// For items of `bytes`.
    pub(super) fn new(target: &Target, bytes: usize, is_direct: bool) -> Self {
        let (width, bytes) = (target.subgroup_width as usize, bytes.max(1));
        let (lane_bytes, group, groups_per_unit, least_tiles) = match target.architecture {
            Architecture::Nvidia { .. } => (if is_direct { 64 } else { 32 }, 128, 8, 2),
            _ if width == 1 => (16, 64, 8, 16),
            _ => (16, 64, 8, 4),
        };
        let items = 1 << (lane_bytes / bytes).clamp(1, 16).ilog2();
        let fitting = target.max_shared_bytes as usize / ((items + 1) * bytes + 16);
        let group = (group.min(target.max_group_size as usize).min(fitting) / width).max(1) * width;
        let least_steps = least_tiles * items * width;
        Self { sharing: Sharing { group, groups_per_unit, least_steps }, items, is_direct }
    }
}
