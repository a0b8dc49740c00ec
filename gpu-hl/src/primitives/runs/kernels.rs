//! From marked items to runs, and from runs to items.
//!
//! Encoding keeps one bit of each item, so its tiles are large, and a lane with no mark does
//! nothing but read. The item that stands for a run is read again.

use crate::collective::{Tile, group};
use crate::lang::{Reader, Val, Writer};
use crate::prelude::*;
use crate::primitives::prefix::{Job, Part, Policy, Tally, run};

/// Which items of a run are marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Marked {
    /// The last, and the next run follows at once.
    Last,
    /// The first and the last, which are not the same.
    FirstAndLast,
}

/// `runs` gets the item at the start of each run, and its length.
#[kernel(group = policy.group, groups_per_unit = policy.groups_per_unit)]
pub(super) fn encode<T: Data>(
    #[host] policy: Policy,
    #[host] marked: Marked,
    marks: Reader<bool>,
    items: Reader<T>,
    runs: Writer<(T, u64)>,
    count: Writer<u64>,
    state: &mut [u64],
    next_state: &mut [u64],
) {
    // SAFETY: the ranks of a tile's marks are all the numbers below their count, and only those
    // entries are read.
    let positions = unsafe { Shared::<[u16]>::with_len(policy.tile_len()).uncleared() };
    run(
        policy,
        &host!(Encoding {
            marked,
            marks,
            items,
            runs,
            count,
            positions
        }),
        state,
        next_state,
    );
}

struct Encoding<'k, T: Data> {
    marked: Marked,
    marks: &'k Reader<bool>,
    items: &'k Reader<T>,
    runs: &'k Writer<(T, u64)>,
    count: &'k Writer<u64>,
    /// Where the marks of a tile are.
    positions: Shared<[u16]>,
}

impl<T: Data> Encoding<'_, T> {
    /// A bit for each of this lane's items.
    #[device]
    fn load(&self, #[host] part: Part) -> u64 {
        let mut marks = 0u64;
        part.visit(self.marks, |item, is_marked: bool| {
            marks |= (is_marked as u64) << item
        });
        part.packed(marks)
    }

    #[device]
    fn total_of(#[host] part: Part, marks: u64) -> (Tally, Tally) {
        let end = if marks == 0 {
            0
        } else {
            part.items.position(63 - marks.leading_zeros() as usize) as u32 + 1
        };
        let join = |x: (u32, u32), y: (u32, u32)| (x.0 + y.0, x.1.max(y.1));
        let (count, end) = group::reduce(Tile::blocked(1), &[(marks.count_ones(), end)], join);
        (
            Tally::of(count as usize),
            Tally::of(part.start + end as usize),
        )
    }

    fn marks_per_run(&self) -> usize {
        if self.marked == Marked::Last { 1 } else { 2 }
    }
}

impl<T: Data> Job for Encoding<'_, T> {
    /// The number of marks, and the position after the last or zero.
    type Sum = (Tally, Tally);

    fn len(&self) -> Val<usize> {
        self.marks.len()
    }

    #[device]
    fn combine(&self, earlier: (Tally, Tally), later: (Tally, Tally)) -> (Tally, Tally) {
        (
            Tally::sum(earlier.0, later.0),
            select(Tally::count(later.0) > 0, later.1, earlier.1),
        )
    }

    #[device]
    fn total(&self, #[host] part: Part) -> (Tally, Tally) {
        Self::total_of(part, self.load(part))
    }

    #[device]
    fn stage(
        &self,
        #[host] part: Part,
        loaded: impl FnOnce(),
        totalled: impl FnOnce((Tally, Tally)),
    ) -> (Tally, Tally) {
        let marks = self.load(part);
        loaded();
        let total = Self::total_of(part, marks);
        totalled(total);
        let mut ranks = Items::from_fn(part.rows.items(), |row| {
            part.row_marks(marks, row).count_ones()
        });
        group::exclusive_scan(part.rows, &mut ranks, 0, |x, y| x + y);
        if marks != 0 {
            // SAFETY: a rank is below the number of the tile's items.
            let mut positions = unsafe { self.positions.unchecked() };
            #[unroll]
            for row in 0..part.rows.items() {
                let mut rest = part.row_marks(marks, row);
                let mut rank = ranks[row];
                while rest != 0 {
                    positions[rank] = (part.items.position(row * part.chunk()) as u32
                        + rest.trailing_zeros()) as u16;
                    (rest, rank) = (rest & (rest - 1), rank + 1);
                }
            }
        }
        total
    }

    #[device]
    fn write(&self, #[host] part: Part, before: (Tally, Tally), total: (Tally, Tally)) {
        let after = |rank: u32| part.start + self.positions[rank] as usize + 1;
        let earlier_marks = Tally::count(before.0);
        let earlier_end = Tally::count(before.1);
        let each = self.marks_per_run();
        let first = earlier_marks / each;
        let runs = (earlier_marks + Tally::count(total.0)) / each;
        part.spread(self.runs, first, (runs - first) as u32, |i| {
            let rank = (i + 1) * each as u32 - 1 - (earlier_marks % each) as u32;
            let start = if rank == 0 {
                earlier_end
            } else {
                after(rank - 1)
            } - (each - 1);
            (self.items[start], (after(rank) - start) as u64)
        });
        if part.is_last(self.len()) & (local_index() == 0) {
            self.count.set(0, runs as u64);
        }
    }
}

/// `ends` has the position after each run. A group writes tiles of `items` a lane, and searches
/// only the runs of a tile. Unless the output `is_kept`, they are only counted.
#[kernel]
pub(super) fn decode<T: Data>(
    items: usize,
    is_kept: bool,
    values: Reader<T>,
    ends: &[u64],
    output: Writer<T>,
    count: Writer<u64>,
) {
    let total = if values.len() == 0 {
        0
    } else {
        ends[values.len() - 1]
    };
    if global_id() == 0 {
        assert!(
            total <= output.len() as u64,
            "the output must have room for all the results"
        );
        count.set(0, total);
    }
    let len = select(is_kept, (total as usize).min(output.len()), 0);
    let size = group_lanes() * items;
    let mut start = group_id() * size;
    while start < len {
        let end = (start + size).min(len);
        let mut run = run_at(ends, 0, values.len() - 1, start);
        let last = run_at(ends, run, values.len() - 1, end - 1);
        let mut position = start + local_index();
        while position < end {
            run = run_at(ends, run, last, position);
            output.set(position, values[run]);
            position += group_lanes();
        }
        start += group_count() * size;
    }
}

/// The run that has `position`, which is one of those from `first` to `last`.
#[device]
fn run_at(ends: &[u64], mut first: usize, mut last: usize, position: usize) -> usize {
    while first < last {
        let middle = first + (last - first) / 2;
        if ends[middle] <= position as u64 {
            first = middle + 1;
        } else {
            last = middle;
        }
    }
    first
}
