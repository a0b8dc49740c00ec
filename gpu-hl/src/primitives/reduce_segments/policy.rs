//! The numbers that tune a reduction of segments.

use crate::Stream;
use crate::primitives::load_balancing::LoadBalance;

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Policy {
    pub balance: LoadBalance,
    /// How many groups should fit on a unit at once, which limits registers.
    pub resident: usize,
    /// The segments that a lane reads the ends of before it looks at any.
    pub rows: usize,
    /// The adjacent items that a lane has of each tile: a power of two up to 32.
    pub items: usize,
}

impl Policy {
    /// For items of `bytes`.
    pub(super) fn new(stream: &Stream, bytes: usize, is_direct: bool) -> Self {
        let target = stream.device().target();
        if target.is_processor() {
            return Self {
                balance: LoadBalance::of_processor(is_direct),
                resident: 1,
                rows: 1,
                items: 1,
            };
        }
        let tuning = stream.tuning();
        let bytes = bytes.max(1);
        let [group, resident, waves, items, rows] =
            ["group", "resident", "waves", "items", "rows"].map(tuning.family("reduce_segments"));
        // Finding each item takes registers.
        let items = if is_direct { items } else { items.min(8) };
        let items = 1 << (items * 4 / bytes).clamp(1, items.max(16)).ilog2();
        let group = target
            .fit_group(group.min(target.max_shared_bytes as usize / ((items + 1) * bytes + 16)));
        let least_steps = items * (2 * target.subgroup_width as usize).max(16);
        Self {
            balance: LoadBalance {
                is_direct,
                group,
                groups_per_unit: resident * waves,
                least_steps,
            },
            resident,
            rows,
            items,
        }
    }
}
