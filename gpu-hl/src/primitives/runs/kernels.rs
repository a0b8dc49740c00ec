//! From marked items to runs, and from runs to items.
//!
//! Encoding keeps one bit of each item, so its tiles are large, and a lane with no mark does
//! nothing but read. The item that stands for a run is read again.

use crate::collective::{Tile, group};
use crate::lang::dynamic::{Item, Type};
use crate::lang::{Reader, Val, Writer, target};
use crate::prelude::*;
use crate::primitives::prefix::{InputTile, ItemCount, Job, Marks, Policy, Walk, run};

/// Which items of a run are marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Marked {
    /// The last, and the next run follows at once.
    Last,
    /// The first and the last, which are not the same.
    FirstAndLast,
}

/// `runs` gets the item at the start of each run, and its length.
#[kernel(types = Item::is(item), group = policy.group, groups_per_unit = policy.groups_per_unit)]
pub(super) fn encode(
    #[host] item: Type,
    #[host] policy: Policy,
    #[host] marked: Marked,
    marks: Reader<bool>,
    items: Reader<Item>,
    runs: Writer<(Item, u64)>,
    count: Writer<u64>,
    state: &mut [u64],
    next_state: &mut [u64],
) {
    // SAFETY: the ranks of a tile's marks are all the numbers below their count, and only those
    // entries are read.
    let positions = unsafe { Shared::<[u16]>::with_len(policy.staged_len()).uncleared() };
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

struct Encoding<'k> {
    marked: Marked,
    marks: &'k Reader<bool>,
    items: &'k Reader<Item>,
    runs: &'k Writer<(Item, u64)>,
    count: &'k Writer<u64>,
    /// Where the marks of a tile are.
    positions: Shared<[u16]>,
}

impl Encoding<'_> {
    /// A bit for each of this lane's items.
    #[device]
    fn load(&self, #[host] tile: InputTile) -> u64 {
        let mut marks = 0u64;
        tile.visit(self.marks, |item, is_marked: bool| {
            marks |= (is_marked as u64) << item
        });
        tile.packed(marks)
    }

    #[device]
    fn total_of(#[host] tile: InputTile, marks: u64) -> (ItemCount, ItemCount) {
        let end = if marks == 0 {
            0
        } else {
            tile.items.position(63 - marks.leading_zeros() as usize) as u32 + 1
        };
        let join = |x: (u32, u32), y: (u32, u32)| (x.0 + y.0, x.1.max(y.1));
        let (count, end) = group::reduce(Tile::blocked(1), &[(marks.count_ones(), end)], join);
        (
            ItemCount::of(count as usize),
            ItemCount::of(tile.start + end as usize),
        )
    }

    fn marks_per_run(&self) -> usize {
        if self.marked == Marked::Last { 1 } else { 2 }
    }
}

impl Job for Encoding<'_> {
    /// The number of marks, and the position after the last or zero.
    type Sum = (ItemCount, ItemCount);

    fn len(&self) -> Val<usize> {
        self.marks.len()
    }

    #[device]
    fn combine(
        &self,
        earlier: (ItemCount, ItemCount),
        later: (ItemCount, ItemCount),
    ) -> (ItemCount, ItemCount) {
        (
            earlier.0.plus(later.0),
            select(later.0.items() > 0, later.1, earlier.1),
        )
    }

    #[device]
    fn total(&self, #[host] tile: InputTile) -> (ItemCount, ItemCount) {
        Self::total_of(tile, self.load(tile))
    }

    #[device]
    fn stage(
        &self,
        #[host] tile: InputTile,
        loaded: &dyn Fn(),
        totalled: &mut dyn FnMut((ItemCount, ItemCount)),
    ) -> (ItemCount, ItemCount) {
        let marks = self.load(tile);
        loaded();
        let total = Self::total_of(tile, marks);
        totalled(total);
        let mut ranks = Items::from_fn(tile.rows.items(), |row| {
            tile.row_marks(marks, row).count_ones()
        });
        group::exclusive_scan(tile.rows, &mut ranks, 0, |x, y| x + y);
        if marks != 0 {
            // SAFETY: a rank is below the number of the tile's items.
            let mut positions = unsafe { self.positions.unchecked() };
            #[unroll]
            for row in 0..tile.rows.items() {
                let mut rest = tile.row_marks(marks, row);
                let mut rank = ranks[row];
                while rest != 0 {
                    positions[rank] = (tile.items.position(row * tile.chunk()) as u32
                        + rest.trailing_zeros()) as u16;
                    (rest, rank) = (rest & (rest - 1), rank + 1);
                }
            }
        }
        total
    }

    #[device]
    fn write(
        &self,
        #[host] tile: InputTile,
        before: (ItemCount, ItemCount),
        total: (ItemCount, ItemCount),
    ) {
        let after = |rank: u32| tile.start + self.positions[rank] as usize + 1;
        let earlier_marks = before.0.items();
        let earlier_end = before.1.items();
        let each = self.marks_per_run();
        let first = earlier_marks / each;
        let runs = (earlier_marks + total.0.items()) / each;
        tile.spread(self.runs, first, (runs - first) as u32, &|i| {
            let rank = (i + 1) * each as u32 - 1 - (earlier_marks % each) as u32;
            let start = if rank == 0 {
                earlier_end
            } else {
                after(rank - 1)
            } - (each - 1);
            (self.items[start], (after(rank) - start) as u64)
        });
        if tile.is_last(self.len()) & (local_index() == 0) {
            self.count.set(0, runs as u64);
        }
    }
}

impl Walk for Encoding<'_> {
    #[device]
    fn walk(
        &self,
        #[host] tile: InputTile,
        before: (ItemCount, ItemCount),
    ) -> (ItemCount, ItemCount) {
        // SAFETY: a tile lies within the job's length.
        let are_marked = unsafe { self.marks.unchecked() };
        let marks = Marks::new(tile, 1usize);
        marks.find(&|position| !are_marked[position] as u32);
        let count = marks.count(0);
        if tile.writes_results() && local_index() == 0 {
            let each = self.marks_per_run();
            let mut rank = before.0.items();
            let mut earlier_end = before.1.items();
            let first = rank / each;
            let runs = (rank + count) / each;
            let end = first + InputTile::fitting(self.runs, first, (runs - first) as u32) as usize;
            marks.visit(0, &mut |position| {
                if rank % each == each - 1 && rank / each < end {
                    let start = earlier_end - (each - 1);
                    let len = position + 1 - start;
                    self.runs.set(rank / each, (self.items[start], len as u64));
                }
                rank += 1;
                earlier_end = position + 1;
            });
            if tile.is_last(self.len()) {
                self.count.set(0, runs as u64);
            }
        }
        (ItemCount::of(count), ItemCount::of(marks.end(0)))
    }
}

/// `ends` has the position after each run. A group writes tiles of `items` a lane, and searches
/// only the runs of a tile. Unless the output `is_kept`, they are only counted.
#[kernel(types = Item::is(item))]
pub(super) fn decode(
    #[host] item: Type,
    items: usize,
    is_kept: bool,
    values: Reader<Item>,
    ends: &[u64],
    output: Writer<Item>,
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
            if target().is_processor() {
                // The group is one lane, which writes run after run.
                let run_end = (ends[run] as usize).min(end);
                let value = values[run];
                for at in position..run_end {
                    output.set(at, value);
                }
                position = run_end;
                run += 1;
            } else {
                run = run_at(ends, run, last, position);
                output.set(position, values[run]);
                position += group_lanes();
            }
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
