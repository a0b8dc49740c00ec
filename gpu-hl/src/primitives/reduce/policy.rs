//! The numbers that tune a reduction.

use crate::Stream;
use crate::lang::dynamic::Item;
use crate::lang::{CacheHint, Reader, Val, packed_size};
use crate::primitives::loops;

/// The items that are worth a group on a processor, and the most groups there.
const PROCESSOR_ITEMS: usize = 1 << 13;
const PROCESSOR_GROUPS: usize = 256;

/// The totals of a processor's lanes fill at most half of its vector registers.
const PROCESSOR_TOTAL_BYTES: usize = 128;

/// What one launch does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    /// Each group totals its items.
    Totals,
    /// One group combines those totals.
    Join,
    /// The last group to end does that too, which takes a device that orders memory between groups.
    Both,
}

impl Phase {
    pub(super) fn reads_input(self) -> bool {
        self != Self::Join
    }
}

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Policy {
    pub phase: Phase,
    pub group: usize,
    pub groups_per_unit: usize,
    /// The items that a lane reads before it combines any, a power of two.
    pub items: usize,
    /// How many times narrower than the widest a load is.
    pub narrowing: usize,
    pub hint: CacheHint,
    /// Whether the operator commutes, so that a lane can combine items that are not neighbours.
    pub commutes: bool,
    pub is_processor: bool,
    /// That of the [`Monoid`](super::dispatch::Monoid).
    pub has_rough_positions: bool,
}

impl Policy {
    /// The items that a lane reads at once, and how many of them lie side by side. Only the input
    /// knows how narrow its buffers are, as when bytes are added up in 64 bits.
    pub(super) fn items_and_chunk(self, input: &Reader<Item>) -> Val<(usize, usize)> {
        let chunk = (input.chunk_len().known().unwrap_or(1) / self.narrowing).max(1);
        let items = if packed_size::<Item>() <= 16 && chunk > 1 {
            self.items.max(2 * chunk)
        } else {
            self.items
        };
        (items, chunk.min(items)).into()
    }

    /// For up to `len` items that are read from elements of `bytes`, and become totals of
    /// `total_bytes`. Also gives the number of groups.
    pub(super) fn choose(
        stream: &Stream,
        bytes: usize,
        total_bytes: usize,
        len: usize,
        commutes: bool,
    ) -> (Self, usize) {
        let device = stream.device();
        let target = device.target();
        let phase = if target.forward_progress && target.atomics_64 {
            Phase::Both
        } else {
            Phase::Totals
        };
        if target.is_processor() {
            let policy = Self {
                phase,
                group: if commutes {
                    let fitting = PROCESSOR_TOTAL_BYTES / total_bytes.next_power_of_two();
                    loops::vector_lanes(target).min(fitting.max(4))
                } else {
                    1
                },
                groups_per_unit: 1,
                items: 1,
                narrowing: 1,
                hint: CacheHint::Normal,
                commutes,
                is_processor: true,
                has_rough_positions: false,
            };
            return (policy, (len / PROCESSOR_ITEMS).clamp(1, PROCESSOR_GROUPS));
        }
        let tuning = stream.tuning();
        let bytes = bytes.max(1).next_power_of_two();
        let is_small =
            (len.saturating_mul(bytes) / 4) >> tuning.family("reduce_small")("below_log2") == 0;
        let knob = tuning.family(if is_small { "reduce_small" } else { "reduce" });
        let items = (knob("items") * 4 / bytes).clamp(1, knob("items").max(64));
        // Totals of several words that are wider than the items would spill, unless fewer groups
        // share the registers.
        let is_widened = total_bytes >= 16 && total_bytes > bytes;
        let policy = Self {
            phase,
            // Wide items need more registers than the lanes of a large group have.
            group: target.fit_group(if bytes > 16 {
                knob("group").min(128)
            } else {
                knob("group")
            }),
            groups_per_unit: knob("resident").div_ceil(if is_widened { 2 } else { 1 }),
            items,
            narrowing: (target.vector_bytes as usize / knob("vector_bytes")).max(1),
            hint: if knob("streaming") == 1 {
                CacheHint::Streaming
            } else {
                CacheHint::Normal
            },
            commutes,
            is_processor: false,
            has_rough_positions: false,
        };
        // A device that tells of few compute units may still run many groups at once.
        let most = (device.info().compute_units as usize * policy.groups_per_unit * knob("waves"))
            .max(256);
        (policy, len.div_ceil(policy.group * items).clamp(1, most))
    }
}
