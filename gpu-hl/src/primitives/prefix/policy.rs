//! The numbers that tune scans, selections, reductions by key and run lengths.

use super::marks::MARKS_IN_WORD;
use crate::Stream;
use crate::collective::LookBackOptions;
use crate::lang::{Architecture, CacheHint, Target};
use crate::primitives::loops;

/// Except in a scan, a lane keeps a bit for each of its items in one word.
const MOST_ITEMS: usize = 64;
/// Positions and counts within a tile have 16 bits.
const LARGEST_TILE: usize = 1 << 15;
/// The most groups without look-back. Each adds up the totals of all before it.
pub(super) const MOST_SPANS: usize = 256;
/// What a reduction by key stages of a tile on a processor, which its nearest cache holds.
const PROCESSOR_TILE_BYTES: usize = 4096;

/// Primitives that are tuned together.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Family {
    Scan,
    Select,
    ReduceByKey,
    Runs,
}

/// What a call asks of the device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    pub family: Family,
    /// The size of what is read for an item, or of its widest part.
    pub item_bytes: usize,
    /// The shared memory that each item of a tile needs.
    pub staged_bytes: usize,
    /// The size of the job's [`Sum`](super::Job::Sum).
    pub sum_bytes: usize,
    /// Whether floats must give the same bits in every run.
    pub repeatable: bool,
    /// Whether the output starts on a multiple of 16 bytes.
    pub is_aligned: bool,
}

impl Demand {
    pub(crate) fn new(
        family: Family,
        item_bytes: usize,
        staged_bytes: usize,
        sum_bytes: usize,
    ) -> Self {
        Self {
            family,
            sum_bytes,
            item_bytes,
            staged_bytes,
            repeatable: false,
            is_aligned: true,
        }
    }
}

/// What one launch does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    /// Groups take tiles in order, and wait for the totals of those before.
    LookBack,
    /// A group totals a span of tiles, for `Spans`.
    Totals,
    /// A group finishes a span of tiles, one after another.
    Spans,
}

/// All that a kernel is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Policy {
    pub group: usize,
    pub groups_per_unit: usize,
    /// The items of a lane, and how many of them lie side by side.
    pub(super) items: usize,
    pub(super) chunk: usize,
    /// Whether the compiler must be kept from giving each of a lane's marks a register.
    pub(super) hides_marks: bool,
    /// Whether a chunk is stored at once. Where it is not aligned, its parts would not lie side by
    /// side.
    pub(super) stores_chunks: bool,
    /// The results that a lane gathers before it writes any.
    pub(super) spread: usize,
    pub(super) hint: CacheHint,
    pub(super) look_back: LookBackOptions,
    pub(super) phase: Phase,
    /// Whether groups [walk](super::Walk) through their tiles.
    pub is_processor: bool,
}

/// The size of a tile.
#[derive(Clone, Copy)]
struct TileSize {
    /// The lanes of a group.
    group: usize,
    /// The items of a lane.
    items: usize,
    /// How many of those lie side by side.
    chunk: usize,
}

impl Policy {
    /// Whether the launch writes the output, and not only totals for the next.
    pub(crate) fn writes_results(self) -> bool {
        self.phase != Phase::Totals
    }

    /// The length of the arrays that a job needs only to [stage](super::Job::stage) a tile.
    pub(crate) fn staged_len(self) -> usize {
        if self.is_processor {
            1
        } else {
            self.tile_len()
        }
    }

    /// For up to `len` items.
    pub(super) fn choose(stream: &Stream, demand: Demand, len: usize) -> Self {
        let target = stream.device().target();
        if target.is_processor() {
            return Self::of_processor(target, demand);
        }
        let tuning = stream.tuning();
        let knob = tuning.family(match demand.family {
            // Large tiles would leave compute units idle.
            _ if len >> tuning.family("scan_small")("below_log2") == 0 => "scan_small",
            Family::Scan => "scan",
            Family::Select => "select",
            Family::ReduceByKey => "reduce_by_key",
            Family::Runs => "run_length",
        });
        let vector_bytes = knob("vector_bytes").min(target.vector_bytes as usize);
        let TileSize {
            group,
            items,
            chunk,
        } = TileSize::fitted(target, demand, knob("group"), knob("items"), vector_bytes);
        let is_nvidia = matches!(target.architecture, Architecture::Nvidia { .. });
        // Tickets have 32 bits.
        let looks_back =
            target.forward_progress && target.atomics_64 && len / (group * items) < 1 << 31;
        Self {
            group,
            groups_per_unit: knob("resident") * (knob("group") / group).clamp(1, 4),
            items,
            chunk,
            hides_marks: is_nvidia,
            stores_chunks: demand.is_aligned,
            spread: if is_nvidia && demand.item_bytes <= 8 {
                4
            } else {
                1
            },
            hint: if knob("streaming") == 1 {
                CacheHint::Streaming
            } else {
                CacheHint::Normal
            },
            look_back: LookBackOptions::default()
                .poll_delay(knob("poll_delay") as u32)
                .repeatable(demand.repeatable),
            phase: if looks_back {
                Phase::LookBack
            } else {
                Phase::Spans
            },
            is_processor: false,
        }
    }

    fn of_processor(target: &Target, demand: Demand) -> Self {
        let (group, items) = match demand.family {
            Family::Scan => (1, loops::tile_len(loops::block_len(demand.item_bytes))),
            Family::ReduceByKey => (1, (PROCESSOR_TILE_BYTES / demand.staged_bytes).max(1)),
            Family::Select | Family::Runs => (loops::vector_lanes(target), MARKS_IN_WORD),
        };
        Self {
            group,
            groups_per_unit: 1,
            items,
            chunk: 1,
            hides_marks: false,
            stores_chunks: false,
            spread: 1,
            hint: CacheHint::Normal,
            look_back: LookBackOptions::default(),
            phase: Phase::Spans,
            is_processor: true,
        }
    }

    pub(crate) fn tile_len(self) -> usize {
        self.group * self.items
    }
}

impl TileSize {
    /// For items of any size and within the device's limits, given the `group` and the `items` of a
    /// lane that are best for items of four bytes.
    fn fitted(
        target: &Target,
        demand: Demand,
        group: usize,
        items: usize,
        vector_bytes: usize,
    ) -> Self {
        let width = target.subgroup_width as usize;
        let sum_bytes = demand.sum_bytes;
        let bytes = demand.item_bytes.max(1);
        let most_items = if let Family::Scan = demand.family {
            usize::MAX
        } else {
            MOST_ITEMS
        };
        let mut items = (items / bytes.div_ceil(4)).clamp(1, most_items);
        // Wide totals need more registers than the lanes of a large group have.
        let group = if sum_bytes > 32 {
            group.min(128)
        } else {
            group
        };
        let mut subgroups = target.fit_group(group) / width;
        let chunk = (vector_bytes / bytes.next_power_of_two()).max(1);
        // Without subgroups, all of a lane's items lie side by side anyway.
        let chunk = if width == 1 { MOST_ITEMS } else { chunk };

        // Up to three collectives each keep two totals a subgroup, and a few more.
        let fits = |subgroups: usize, items: usize| {
            let shared = subgroups * width * items * demand.staged_bytes
                + 3 * (2 * subgroups + 4) * (sum_bytes + 8);
            shared <= target.max_shared_bytes as usize && subgroups * width * items <= LARGEST_TILE
        };
        // Smaller groups come before fewer items, since more of them then fit a unit.
        while subgroups > 1
            && !fits(
                subgroups,
                if subgroups * width > 256 {
                    items
                } else {
                    items.min(4)
                },
            )
        {
            subgroups /= 2;
        }
        while items > 1 && !fits(subgroups, items) {
            items -= 1;
        }
        let chunk = chunk.min(1 << items.ilog2());
        Self {
            group: subgroups * width,
            items: items - items % chunk,
            chunk,
        }
    }
}
