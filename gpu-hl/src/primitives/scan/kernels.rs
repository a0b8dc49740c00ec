//! Scanning a tile, and starting again at the edges of runs and segments.

use std::marker::PhantomData;

use crate::collective::group;
use crate::lang::{Ordering, Reader, Val, Writer, summation};
use crate::prelude::*;
use crate::primitives::prefix::{Job, Part, Policy, run};
use crate::primitives::running::Running;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Inclusive,
    /// Inclusive, with a start.
    InclusiveFrom,
    Exclusive,
}

/// `start` has one item, which a plain inclusive scan does not read.
#[kernel(group = policy.group, groups_per_unit = policy.groups_per_unit)]
pub(super) fn scan<T: Data, R: Running<T>>(
    #[host] policy: Policy,
    #[host] kind: Kind,
    #[host] checks_overflow: bool,
    input: Reader<T>,
    start: Reader<T>,
    op: impl Fn(T, T) -> T,
    output: Writer<T>,
    state: &mut [u64],
    next_state: &mut [u64],
) {
    // SAFETY: a tile's items are written when it is staged, and only those are read.
    let staged = unsafe { Shared::<[T]>::with_len(policy.tile_len()).uncleared() };
    let job = host!(Scanning {
        kind,
        checks_overflow,
        input,
        start,
        op: &op,
        output,
        staged,
        running: PhantomData::<R>
    });
    run(policy, &job, state, next_state);
}

struct Scanning<'k, T: Data, R> {
    kind: Kind,
    checks_overflow: bool,
    input: &'k Reader<T>,
    start: &'k Reader<T>,
    op: &'k dyn Fn(Val<T>, Val<T>) -> Val<T>,
    output: &'k Writer<T>,
    /// The inclusive scan of a tile by itself.
    staged: Shared<[T]>,
    running: PhantomData<R>,
}

impl<T: Data, R: Running<T>> Job for Scanning<'_, T, R> {
    type Sum = R;

    fn len(&self) -> Val<usize> {
        self.input.len().min(self.output.len())
    }

    #[device]
    fn combine(&self, earlier: R, later: R) -> R {
        R::join_by(earlier, later, self.op)
    }

    #[device]
    fn total(&self, #[host] part: Part) -> R {
        R::of(group::reduce(part.items, &part.load(self.input), self.op))
    }

    #[device]
    fn stage(&self, #[host] part: Part, loaded: impl FnOnce(), totalled: impl FnOnce(R)) -> R {
        let mut items = part.load(self.input);
        loaded();
        let total = R::of(group::inclusive_scan(part.items, &mut items, self.op));
        totalled(total);
        #[unroll]
        for row in 0..part.rows.items() {
            self.staged
                .chunk(part.rows.position(row), part.chunk())
                .copy_from_slice(&items.chunk(row, part.chunk()));
        }
        total
    }

    #[device]
    fn write(&self, #[host] part: Part, before: R, _total: R) {
        let has_start = host!(self.kind != Kind::Inclusive);
        let is_exclusive = host!(self.kind == Kind::Exclusive);
        let mut before = R::value(before);
        if has_start {
            before = if part.is_first() {
                self.start[0]
            } else {
                (self.op)(self.start[0], before)
            };
        }
        let after = |own: T| {
            if has_start || !part.is_first() {
                (self.op)(before, own)
            } else {
                own
            }
        };
        part.store(self.output, |index, len| {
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
            #[specialize]
            if host!(self.checks_overflow) {
                // The sum of all items is not among those of an exclusive scan, so it need not fit.
                let is_unused = is_exclusive && part.start + (index + 1) * len == self.len();
                let mut fits = true;
                #[unroll]
                for i in 0..len {
                    fits &= summation::step_fits(exclusive(i), inclusive(i))
                        | (i + 1 == len && is_unused);
                }
                summation::check_fits::<T>(fits);
            }
            results
        });
    }
}

/// `op` for items that say whether they forget all before them.
#[device]
pub(super) fn restarting<T: Data>(
    op: &dyn Fn((T, T)) -> T,
    (earlier, later): ((bool, T), (bool, T)),
) -> (bool, T) {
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
pub(super) fn starting<T: Data>(
    op: &dyn Fn((T, T)) -> T,
    (start, is_first, is_inside, item): (T, bool, bool, T),
) -> (bool, T) {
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
    let mut segment = global_id();
    while segment < ranges.len() {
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
        segment += global_size();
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
