//! The numbers that tune a copy of ranges.

use crate::Stream;
use crate::primitives::load_balancing::LoadBalance;

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Policy {
    /// It has more groups than fit at once, because short ranges cost more an item than long ones.
    pub balance: LoadBalance,
    /// How many groups should fit on a unit at once, which limits registers.
    pub resident: usize,
    /// The fewest items of a range that a whole subgroup copies. Shorter ones are copied together.
    pub long: usize,
    /// The items that a lane reads before it writes any, of a long range and of short ones.
    pub long_items: usize,
    pub short_items: usize,
    /// Whether overlaps in the output are looked for.
    pub claims: bool,
}

impl Policy {
    /// For items of `bytes`.
    pub(super) fn new(stream: &Stream, bytes: usize, is_direct: bool, claims: bool) -> Self {
        let target = stream.device().target();
        if target.is_processor() {
            return Self {
                balance: LoadBalance::of_processor(is_direct),
                resident: 1,
                long: 1,
                long_items: 1,
                short_items: 1,
                claims,
            };
        }
        let tuning = stream.tuning();
        let knob = tuning.family("copy_ranges");
        let width = target.subgroup_width as usize;
        let group = target.fit_group(knob("group"));
        let resident = knob("resident");
        let long_items = (knob("items") * 4 / bytes.max(1)).clamp(1, 2 * knob("items") - 1);
        let balance = LoadBalance {
            is_direct,
            group,
            groups_per_unit: resident * knob("waves"),
            least_steps: 32 * width.max(2),
        };
        let long = if width == 1 { 1 } else { 2 * width };
        Self {
            balance,
            resident,
            long,
            long_items,
            short_items: long_items.div_ceil(2).min(4),
            claims,
        }
    }
}
