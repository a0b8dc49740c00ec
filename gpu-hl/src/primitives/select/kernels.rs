//! Sending the items of a tile different ways.
//!
//! An item comes with the number of its way. The first `N` ways are counted, and the way `N` has
//! all other items. A tile is put in order in shared memory, so that each way's items leave it side
//! by side. A processor marks the items instead, and reads them again as it writes them.

use crate::collective::{Tile, group};
use crate::lang::dynamic::{Item, Type};
use crate::lang::{Reader, Val, Writer};
use crate::lazy::is_edge;
use crate::prelude::*;
use crate::primitives::prefix::{InputTile, ItemCount, Job, Marks, Policy, Walk, run};

/// Within a tile, the counts of the ways share a word.
const COUNT_BITS: usize = 16;

/// Only the first `ways` outputs are written. `counts` gets those of the first two ways.
#[kernel(types = Item::is(item), group = policy.group, groups_per_unit = policy.groups_per_unit)]
pub(super) fn split<const N: usize>(
    #[host] item: Type,
    #[host] policy: Policy,
    #[host] ways: usize,
    input: Reader<(u32, Item)>,
    first: Writer<Item>,
    second: Writer<Item>,
    third: Writer<Item>,
    counts: Writer<(u64, u64)>,
    state: &mut [u64],
    next_state: &mut [u64],
) {
    // SAFETY: the ranks of the items that are staged are all the numbers below their count, and
    // only those are read.
    let staged = unsafe { Shared::<[Item]>::with_len(policy.staged_len()).uncleared() };
    let outputs = host!([first, second, third]);
    run(
        policy,
        &host!(Splitting::<N> {
            input,
            outputs: &outputs[..ways],
            counts,
            staged
        }),
        state,
        next_state,
    );
}

struct Splitting<'k, const N: usize> {
    input: &'k Reader<(u32, Item)>,
    outputs: &'k [&'k Writer<Item>],
    counts: &'k Writer<(u64, u64)>,
    staged: Shared<[Item]>,
}

impl<const N: usize> Splitting<'_, N> {
    /// This lane's items, after setting their bits in the `marks` of their ways.
    #[device]
    fn load(&self, #[host] tile: InputTile, marks: &mut [u64]) -> Items<Item> {
        let mut items = items![Val::<Item>::zeroed(); tile.items.items()];
        tile.visit(self.input, |item, (its_way, value): (u32, Item)| {
            items[item] = value;
            #[unroll]
            for way in 0..N {
                marks[way] |= ((its_way == way as u32) as u64) << item;
            }
        });
        #[unroll]
        for way in 0..N {
            marks[way] = tile.packed(marks[way]);
        }
        items
    }

    /// The counts of all ways in one word.
    #[device]
    fn pack(marks: impl Fn(usize) -> u64) -> u32 {
        let mut counts = 0u32;
        #[unroll]
        for way in 0..N {
            counts += marks(way).count_ones() << (way * COUNT_BITS);
        }
        counts
    }

    #[device]
    fn count(counts: u32, way: usize) -> u32 {
        if way + 1 == N {
            counts >> (way * COUNT_BITS)
        } else {
            counts.bit_field((way * COUNT_BITS) as u32, COUNT_BITS as u32)
        }
    }

    #[device]
    fn widen(counts: u32) -> [ItemCount; N] {
        Items::from_fn(N, |way| ItemCount::of(Self::count(counts, way) as usize)).to_array::<N>()
    }

    /// The number of items of the ways before `way`.
    #[device]
    fn below(counts: u32, way: usize) -> u32 {
        let mut sum = 0u32;
        #[unroll]
        for earlier in 0..way {
            sum += Self::count(counts, earlier);
        }
        sum
    }

    /// Writes the counts of all tiles, if this is the last.
    #[device]
    fn write_counts(&self, #[host] tile: InputTile, before: [ItemCount; N], total: [ItemCount; N]) {
        if tile.is_last(self.len()) & (local_index() == 0) {
            let totals = self.combine(before, total);
            self.counts
                .set(0, (totals[0].items() as u64, totals[N - 1].items() as u64));
        }
    }

    fn keeps_rest(&self) -> bool {
        self.outputs.len() > N
    }

    fn output(&self, way: Val<usize>) -> &Writer<Item> {
        self.outputs[way.known().expect("the loop over the ways is unrolled")]
    }
}

impl<const N: usize> Job for Splitting<'_, N> {
    type Sum = [ItemCount; N];

    fn len(&self) -> Val<usize> {
        self.input.len()
    }

    #[device]
    fn combine(&self, earlier: [ItemCount; N], later: [ItemCount; N]) -> [ItemCount; N] {
        Items::from_fn(N, |way| earlier[way].plus(later[way])).to_array::<N>()
    }

    #[device]
    fn total(&self, #[host] tile: InputTile) -> [ItemCount; N] {
        let mut marks = items![0u64; N];
        self.load(tile, &mut marks);
        Self::widen(group::reduce(
            Tile::blocked(1),
            &[Self::pack(|way| marks[way])],
            |x, y| x + y,
        ))
    }

    #[device]
    fn stage(
        &self,
        #[host] tile: InputTile,
        loaded: &dyn Fn(),
        totalled: &mut dyn FnMut([ItemCount; N]),
    ) -> [ItemCount; N] {
        let mut marks = items![0u64; N];
        let staged = self.staged;
        let items = self.load(tile, &mut marks);
        loaded();
        let mut ranks = Items::from_fn(tile.rows.items(), |row| {
            Self::pack(|way| tile.row_marks(marks[way], row))
        });
        let counts = group::exclusive_scan(tile.rows, &mut ranks, 0, |x, y| x + y);
        totalled(Self::widen(counts));

        #[unroll]
        for item in 0..tile.items.items() {
            let row = item / tile.chunk();
            let mut place = Self::below(counts, N) + tile.items.position(item) as u32
                - Self::below(ranks[row], N);
            let mut is_kept = self.keeps_rest() & tile.items.has(item);
            #[unroll]
            for way in 0..N {
                let is_marked = marks[way] >> item & 1 == 1;
                let own = Self::below(counts, way) + Self::count(ranks[row], way);
                place = if self.keeps_rest() {
                    select(is_marked, own, place)
                } else {
                    own
                };
                is_kept |= is_marked;
                ranks[row] += (is_marked as u32) << (way * COUNT_BITS);
            }
            if is_kept {
                // SAFETY: a place is below the number of the tile's items.
                let mut staged = unsafe { staged.unchecked() };
                staged[place] = items[item];
            }
        }
        Self::widen(counts)
    }

    #[device]
    fn write(&self, #[host] tile: InputTile, before: [ItemCount; N], total: [ItemCount; N]) {
        // SAFETY: the ways together have at most the tile's items.
        let staged = unsafe { self.staged.unchecked() };
        let mut rest_before = tile.start;
        let mut below = 0u32;
        #[unroll]
        for way in 0..N {
            let count = total[way].items() as u32;
            tile.spread(self.output(way), before[way].items(), count, &|i| {
                staged[below + i]
            });
            (rest_before, below) = (rest_before - before[way].items(), below + count);
        }
        if self.keeps_rest() {
            tile.spread(
                self.output(N),
                rest_before,
                tile.items.count() as u32 - below,
                &|i| staged[below + i],
            );
        }
        self.write_counts(tile, before, total);
    }
}

impl<const N: usize> Walk for Splitting<'_, N> {
    #[device]
    fn walk(&self, #[host] tile: InputTile, before: [ItemCount; N]) -> [ItemCount; N] {
        // SAFETY: a tile lies within the job's length.
        let input = unsafe { self.input.unchecked() };
        let ways = if tile.writes_results() {
            self.outputs.len()
        } else {
            N
        };
        let marks = Marks::new(tile, ways);
        marks.find(&|position| input[position].0);
        let total = Items::from_fn(N, |way| ItemCount::of(marks.count(way))).to_array::<N>();
        if tile.writes_results() && local_index() == 0 {
            let mut rest_before = tile.start;
            #[unroll]
            for way in 0..ways {
                let output = self.output(way);
                let mut place = rest_before;
                if way < N {
                    place = before[way].items();
                    rest_before -= place;
                }
                let end =
                    place + InputTile::fitting(output, place, marks.count(way) as u32) as usize;
                marks.visit(way, &mut |position| {
                    if place < end {
                        output.set(place, input[position].1);
                    }
                    place += 1;
                });
            }
            self.write_counts(tile, before, total);
        }
        total
    }
}

/// The first way for an item that passes `test`, and the second for others.
#[device]
pub(super) fn tested(test: &dyn Fn(Item) -> bool, item: Item) -> (u32, Item) {
    (!test(item) as u32, item)
}

/// Sends the items of the second way that fail `test` the third.
#[device]
pub(super) fn tested_again(test: &dyn Fn(Item) -> bool, (way, item): (u32, Item)) -> (u32, Item) {
    (way + (way == 1 && !test(item)) as u32, item)
}

/// The first way for an item that starts a run, and the second for others.
#[device]
pub(super) fn tested_for_head(
    differ: &dyn Fn((Item, Item)) -> bool,
    neighbours: (Item, Item, bool),
) -> (u32, Item) {
    (!is_edge(differ, neighbours) as u32, neighbours.0)
}
