//! The numbers that tune a reduction.

use crate::Stream;
use crate::lang::CacheHint;

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Policy {
    pub group: usize,
    pub groups_per_unit: usize,
    /// The items that a lane reads before it combines any, and how many of them lie side by side.
    pub items: usize,
    pub chunk: usize,
    pub hint: CacheHint,
    /// Whether the operator commutes, so that a lane can combine items that are not neighbours.
    pub commutes: bool,
}

impl Policy {
    /// For up to `len` items that are read from elements of `bytes`. Also gives the number of groups.
    pub(super) fn choose(stream: &Stream, bytes: usize, len: usize, commutes: bool) -> (Self, usize) {
        let (device, tuning, bytes) = (stream.device(), stream.tuning(), bytes.max(1).next_power_of_two());
        let (target, small, large) = (device.target(), tuning.family("reduce_small"), tuning.family("reduce"));
        let is_small = len.saturating_mul(bytes) <= small("most_kib") << 10;
        // Wide items need more registers than the lanes of a large group have.
        let knob = if is_small && bytes <= 16 { &small } else { &large };
        let items = (knob("items") * 4 / bytes).clamp(1, knob("items"));
        let policy = Self {
            group: target.fit_group(knob("group")),
            groups_per_unit: if is_small { 1 } else { large("resident") },
            items,
            chunk: (knob("vector_bytes").min(target.vector_bytes as usize) / bytes).clamp(1, items),
            hint: if !is_small && large("streaming") == 1 { CacheHint::Streaming } else { CacheHint::Normal },
            commutes,
        };
        if is_small {
            return (policy, 1);
        }
        // Many groups keep each lane's sum short, and so its rounding error small.
        let most = (device.info().compute_units as usize * policy.groups_per_unit * large("waves")).max(256);
        (policy, len.div_ceil(policy.group * items).min(most))
    }
}
