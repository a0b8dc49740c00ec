//! The numbers that tune a histogram.

use crate::lang::Architecture;
use crate::primitives::loops;
use crate::{Device, Stream};

/// What a kernel is asked to do.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Task {
    pub channels: usize,
    /// Whether a sample is one byte. A slot is then a value in a channel, and not a bin.
    pub has_bytes: bool,
    pub has_region: bool,
    /// Whether there are edges on the device, whose order it checks.
    pub has_edges: bool,
    pub may_overflow: bool,
}

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Policy {
    pub task: Task,
    pub group: usize,
    /// How many groups should fit on a unit at once, and how many times more are launched.
    pub groups_per_unit: usize,
    waves: usize,
    /// The counters that a group has in shared memory. With none, it adds straight to the result.
    pub slots: usize,
    /// How many times it has each, a power of two. With as many as there are banks, no two lanes
    /// ever meet in one.
    pub copies: usize,
    /// The chunks that a lane reads before it counts any.
    pub chunks: usize,
    /// The fewest items that are worth a lane.
    least_items: usize,
    pub is_processor: bool,
}

impl Policy {
    pub(super) fn new(stream: &Stream, task: Task, bins: usize) -> Self {
        let target = stream.device().target();
        let tuning = stream.tuning();
        let [group, groups_per_unit, waves, chunks] =
            ["group", "resident", "waves", "chunks"].map(tuning.family("histogram"));
        let most_copies = if let Architecture::Nvidia { .. } = target.architecture {
            32
        } else {
            1
        };
        // Rounding up lets many numbers of bins share a kernel.
        let slots = if task.has_bytes {
            256 * task.channels
        } else {
            bins.next_power_of_two().max(256)
        };
        // How many copies fit on a unit, with a little left for the driver.
        let words = (target.max_shared_bytes as usize * 7 / 8 / 4).min(1 << 16);
        let room = words / slots;
        if target.is_processor() {
            let group = loops::vector_lanes(target);
            let batch_words = task.channels * super::processor::batch_len(group, task.channels);
            return Self {
                task,
                group,
                groups_per_unit: 1,
                // A core that is late then holds up little.
                waves: 8,
                slots: if slots + batch_words < words {
                    slots
                } else {
                    0
                },
                copies: 1,
                chunks: 1,
                // Adding a group's counters to the result takes an atomic operation each.
                least_items: slots.max(1 << 10) * 2,
                is_processor: true,
            };
        }
        let (group, groups_per_unit) = match room {
            1.. if room < groups_per_unit => (2 * group, room.min(2)),
            _ => (group, groups_per_unit),
        };
        Self {
            task,
            group: target.fit_group(group),
            groups_per_unit: groups_per_unit.min((1536 / group).max(1)),
            slots: if room > 0 { slots } else { 0 },
            copies: 1 << (room / groups_per_unit).clamp(1, most_copies).ilog2(),
            chunks,
            waves,
            least_items: 32,
            is_processor: false,
        }
    }

    /// Whether one group adds all items straight to the result. Cores that add to one result would
    /// mostly wait for each other's cache.
    pub(super) fn is_alone(self) -> bool {
        self.is_processor && self.slots == 0
    }

    /// The number of groups for `len` items.
    pub(super) fn groups(self, device: &Device, len: usize) -> usize {
        if self.is_alone() {
            return 1;
        }
        let worthwhile = len.div_ceil((self.group * self.least_items).max(self.slots));
        // No group has so many items that a counter of 32 bits in shared memory could wrap.
        worthwhile
            .min(device.info().compute_units as usize * self.groups_per_unit * self.waves)
            .max(len.div_ceil(1 << 26))
    }
}
