//! The numbers that tune scans, selections, reductions by key and run lengths.

use crate::collective::LookBackOptions;
use crate::lang::{Architecture, CacheHint, Target};

/// Except in a scan, a lane keeps a bit for each of its items in one word.
const MOST_ITEMS: usize = 64;
/// Positions and counts within a tile have 16 bits.
const LARGEST_TILE: usize = 1 << 15;
/// The most groups without look-back. Each adds up the totals of all before it.
pub(super) const MOST_SPANS: usize = 256;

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
    /// Whether floats must give the same bits in every run.
    pub repeatable: bool,
    /// Whether a tile's input is gone once it is finished.
    pub in_place: bool,
}

impl Demand {
    pub(crate) fn new(family: Family, item_bytes: usize, staged_bytes: usize) -> Self {
        Self { family, item_bytes, staged_bytes, repeatable: false, in_place: false }
    }
}

/// What one launch does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Pass {
    /// A group has one tile, and waits for the totals of the groups before it.
    LookBack,
    /// A group has one tile, and totals the few before it by itself. That needs no state, so nothing is cleared.
    Recount,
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
    /// Whether full tiles have code of their own, which is faster and doubles the kernel.
    pub(super) whole_tiles: bool,
    pub(super) hint: CacheHint,
    pub(super) look_back: LookBackOptions,
    pub(super) pass: Pass,
}

/// The lanes of a group, the 4-byte items of a lane, and the groups that a compute unit should have room for.
#[derive(Clone, Copy)]
struct Shape(usize, usize, usize);

struct Tuning {
    /// For up to `recounted` tiles of it.
    small: Shape,
    recounted: usize,
    /// Below `large_from` items, where large tiles would leave compute units idle.
    medium: Shape,
    large_from: usize,
    large: Shape,
    whole_tiles: bool,
    /// For large inputs, which no cache holds.
    hint: CacheHint,
    first_delay: u32,
    poll_delay: u32,
}

fn hopper(family: Family) -> Tuning {
    Tuning {
        small: Shape(1024, 16, 1),
        recounted: 4,
        medium: Shape(256, 16, 4),
        large_from: 1 << 23,
        large: match family {
            Family::Scan => Shape(256, 96, 2),
            Family::Select => Shape(384, 48, 2),
            Family::ReduceByKey => Shape(384, 32, 2),
            Family::Runs => Shape(256, 64, 4),
        },
        whole_tiles: true,
        hint: CacheHint::Streaming,
        first_delay: 0,
        poll_delay: 128,
    }
}

/// One shape for all lengths, with little unrolling, since these devices compile slowly.
fn modest() -> Tuning {
    let shape = Shape(128, 8, 1);
    Tuning {
        small: shape,
        recounted: 2,
        medium: shape,
        large_from: usize::MAX,
        large: shape,
        whole_tiles: false,
        hint: CacheHint::Normal,
        first_delay: 0,
        poll_delay: 128,
    }
}

impl Policy {
    /// For up to `len` items, whose totals have `sum_bytes`.
    pub(super) fn choose(target: &Target, demand: Demand, sum_bytes: usize, len: usize) -> Self {
        let tuning =
            if let Architecture::Nvidia { .. } = target.architecture { hopper(demand.family) } else { modest() };
        let Tuning { first_delay, poll_delay, whole_tiles, .. } = tuning;
        let look_back =
            LookBackOptions { first_delay, poll_delay, reproducible: demand.repeatable, orders_memory: false };
        let policy = |shape: Shape, hint, pass| {
            let (group, items, chunk) = shape.fit(target, demand, sum_bytes);
            Self { group, groups_per_unit: shape.2, items, chunk, whole_tiles, hint, look_back, pass }
        };
        let looks_back = target.forward_progress && target.atomics_64;

        let small = policy(tuning.small, CacheHint::Normal, Pass::Recount);
        if looks_back && len.div_ceil(small.tile_len()) <= if demand.in_place { 1 } else { tuning.recounted } {
            return small;
        }
        let (shape, hint) =
            if len < tuning.large_from { (tuning.medium, CacheHint::Normal) } else { (tuning.large, tuning.hint) };
        let policy = policy(shape, hint, Pass::Spans);
        match looks_back && len.div_ceil(policy.tile_len()) <= target.max_grid[0] as usize {
            true => Self { pass: Pass::LookBack, ..policy },
            false => policy,
        }
    }

    pub(crate) fn tile_len(self) -> usize {
        self.group * self.items
    }
}

impl Shape {
    /// The group, the items of a lane and the chunk, for items of any size and within the device's limits.
    fn fit(self, target: &Target, demand: Demand, sum_bytes: usize) -> (usize, usize, usize) {
        let (Self(group, items, _), width) = (self, target.subgroup_width as usize);
        let bytes = demand.item_bytes.max(1);
        let most_items = if let Family::Scan = demand.family { usize::MAX } else { MOST_ITEMS };
        let mut items = (items / bytes.div_ceil(4)).clamp(1, most_items);
        // Wide totals need more registers than the lanes of a large group have.
        let group = if sum_bytes > 32 { group.min(128) } else { group };
        let most = target.max_group_size.min(target.max_group_extent[0]) as usize;
        let mut subgroups = (group.min(most) / width).max(1);
        let chunk = (target.vector_bytes as usize / bytes.next_power_of_two()).max(1);
        // Without subgroups, all of a lane's items lie side by side anyway.
        let chunk = if width == 1 { MOST_ITEMS } else { chunk };

        // Up to three collectives each keep two totals a subgroup, and a few more.
        let fits = |subgroups: usize, items: usize| {
            let shared = subgroups * width * items * demand.staged_bytes + 3 * (2 * subgroups + 4) * (sum_bytes + 8);
            shared <= target.max_shared_bytes as usize && subgroups * width * items <= LARGEST_TILE
        };
        while subgroups > 1 && !fits(subgroups, items.min(4)) {
            subgroups /= 2;
        }
        while items > 1 && !fits(subgroups, items) {
            items -= 1;
        }
        let chunk = chunk.min(1 << items.ilog2());
        (subgroups * width, items - items % chunk, chunk)
    }
}
