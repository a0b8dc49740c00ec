//! Scanning a tile, and starting again at the edges of runs and segments.

use crate::collective::group;
use crate::lang::dynamic::{Carry, Item};
use crate::lang::{Ordering, Reader, Val, Writer, summation, target};
use crate::prelude::*;
use crate::primitives::loops;
use crate::primitives::prefix::{InputTile, Job, Policy, run};
use crate::primitives::running::Running;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ScanKind {
    Inclusive,
    /// Inclusive, with a start.
    InclusiveFrom,
    Exclusive,
}

impl ScanKind {
    pub(super) fn has_start(self) -> bool {
        self != Self::Inclusive
    }

    pub(super) fn is_exclusive(self) -> bool {
        self == Self::Exclusive
    }
}

/// `start` ignores its argument, and a plain inclusive scan ignores `start`.
#[kernel(types = running.types(), group = policy.group, groups_per_unit = policy.groups_per_unit)]
pub(super) fn scan(
    #[host] policy: Policy,
    #[host] running: Running,
    #[host] kind: ScanKind,
    #[host] checks_overflow: bool,
    input: Reader<Item>,
    start: impl Fn(bool) -> Item,
    op: impl Fn(Item, Item) -> Item,
    output: Writer<Item>,
    state: &mut [u64],
    next_state: &mut [u64],
) {
    // SAFETY: a tile's items are written when it is staged, and only those are read.
    let staged = unsafe { Shared::<[Item]>::with_len(policy.staged_len()).uncleared() };
    let start = start(true);
    let job = host!(Scanning {
        kind,
        checks_overflow,
        input,
        start,
        op: &op,
        output,
        staged,
        running
    });
    run(policy, &job, state, next_state);
}

pub(super) struct Scanning<'k> {
    pub kind: ScanKind,
    pub checks_overflow: bool,
    pub input: &'k Reader<Item>,
    start: Val<Item>,
    pub op: &'k dyn Fn(Val<Item>, Val<Item>) -> Val<Item>,
    pub output: &'k Writer<Item>,
    /// The inclusive scan of a tile by itself.
    staged: Shared<[Item]>,
    pub running: Running,
}

impl Scanning<'_> {
    /// What comes before `tile`: the start if there is one, and the total of the `earlier` tiles.
    #[device]
    pub(super) fn before(&self, #[host] tile: InputTile, earlier: Carry) -> Item {
        let mut before = self.running.total(earlier);
        if self.kind.has_start() {
            before = if tile.is_first() {
                self.start
            } else {
                (self.op)(self.start, before)
            };
        }
        before
    }
}

impl Job for Scanning<'_> {
    type Sum = Carry;

    fn len(&self) -> Val<usize> {
        self.input.len().min(self.output.len())
    }

    #[device]
    fn combine(&self, earlier: Carry, later: Carry) -> Carry {
        self.running.join(earlier, later, self.op)
    }

    #[device]
    fn total(&self, #[host] tile: InputTile) -> Carry {
        self.running
            .start(group::reduce(tile.items, &tile.load(self.input), self.op))
    }

    #[device]
    fn stage(
        &self,
        #[host] tile: InputTile,
        loaded: &dyn Fn(),
        totalled: &mut dyn FnMut(Carry),
    ) -> Carry {
        let mut items = tile.load(self.input);
        loaded();
        let total = self
            .running
            .start(group::inclusive_scan(tile.items, &mut items, self.op));
        totalled(total);
        #[unroll]
        for row in 0..tile.rows.items() {
            self.staged
                .chunk(tile.rows.position(row), tile.chunk())
                .copy_from_slice(&items.chunk(row, tile.chunk()));
        }
        total
    }

    #[device]
    fn write(&self, #[host] tile: InputTile, before: Carry, _total: Carry) {
        let has_start = self.kind.has_start();
        let is_exclusive = self.kind.is_exclusive();
        let before = self.before(tile, before);
        let after = |own: Item| {
            if has_start || !tile.is_first() {
                (self.op)(before, own)
            } else {
                own
            }
        };
        tile.store(self.output, |index, len| {
            let own = self.staged.chunk(index, len).to_items();
            let inclusive = |i: usize| after(own[i]);
            let exclusive = |i: usize| {
                if i > 0 {
                    after(own[i - 1])
                } else if index > 0 {
                    after(self.staged[index * len - 1])
                } else {
                    before
                }
            };
            let results = Items::from_fn(len, |i| {
                if is_exclusive {
                    exclusive(i)
                } else {
                    inclusive(i)
                }
            });
            if self.checks_overflow {
                // The sum of all items is not among those of an exclusive scan, so it need not fit.
                let is_unused = is_exclusive && tile.start + (index + 1) * len == self.len();
                let mut fits = true;
                #[unroll]
                for i in 0..len {
                    fits &= summation::step_fits(exclusive(i), inclusive(i))
                        | (i + 1 == len && is_unused);
                }
                summation::check_fits::<Item>(fits);
            }
            results
        });
    }
}

/// `op` for items that say whether they forget all before them.
#[device]
pub(super) fn restarting(
    op: &dyn Fn((Item, Item)) -> Item,
    (earlier, later): ((bool, Item), (bool, Item)),
) -> (bool, Item) {
    (
        earlier.0 | later.0,
        if later.0 {
            later.1
        } else {
            op((earlier.1, later.1))
        },
    )
}

/// An item, after `start` if a stretch begins with it.
#[device]
pub(super) fn starting(
    op: &dyn Fn((Item, Item)) -> Item,
    (start, is_first, is_inside, item): (Item, bool, bool, Item),
) -> (bool, Item) {
    (
        is_first,
        if is_first & is_inside {
            op((start, item))
        } else {
            item
        },
    )
}

/// Sets the bits of the first and the last item of each segment. `marks` has a word of each kind
/// for every 32 items.
#[kernel]
pub(super) fn mark_segments(
    items: Reader<usize>,
    ranges: Reader<(u64, u64)>,
    marks: &mut [[u32; 2]],
) {
    let mut mark = |segment: usize| {
        let (start, end) = ranges[segment];
        let is_valid = (start <= end) & (end <= items.len() as u64);
        assert!(
            is_valid,
            "each segment must run forwards and end within the input"
        );
        if is_valid & (start < end) {
            let bit = |position: u64| 1u32 << (position % 32) as u32;
            let firsts = marks[start / 32][0].fetch_or(bit(start), Ordering::Relaxed);
            assert!(firsts & bit(start) == 0, "no two segments may overlap");
            marks[(end - 1) / 32][1].fetch_or(bit(end - 1), Ordering::Relaxed);
        }
    };
    if target().is_processor() {
        let (from, to) = loops::share(ranges.len(), 1);
        for segment in from..to {
            mark(segment);
        }
    } else {
        let mut segment = global_id();
        while segment < ranges.len() {
            mark(segment);
            segment += global_size();
        }
    }
}

/// Whether the item at `position` is in a segment, is the first of one, and is the last.
/// `edges_before` has the number of marks before each pair of words.
#[device]
pub(super) fn place(
    marks: &[[u32; 2]],
    edges_before: &[u32],
    position: usize,
) -> (bool, bool, bool) {
    let [firsts, lasts] = marks[position / 32];
    let bit = 1u32 << (position % 32) as u32;
    // Firsts and lasts take turns, up to the first overlap.
    let is_open =
        (edges_before[position / 32] + ((firsts ^ lasts) & (bit - 1)).count_ones()) & 1 == 1;
    let is_first = firsts & bit != 0;
    assert!(!(is_open & is_first), "no two segments may overlap");
    (is_open | is_first, is_first, lasts & bit != 0)
}
