//! Reducing the runs of a tile.
//!
//! A head is the first item of a run. A scan carries the number of heads and the total since the
//! last, so that each head learns the total of the run before it. Keys are compared as they are
//! read, and only those of heads are read again.

use crate::collective::group;
use crate::lang::dynamic::{Key, Types, Value};
use crate::lang::{Reader, Val, Writer};
use crate::prelude::*;
use crate::primitives::prefix::{InputTile, ItemCount, Job, Policy, Walk, run};

/// A tile's first row adds this to its number of heads, so that the scan forgets what it began
/// with.
const FIRST_ROW: u32 = 1 << 16;

/// `values` come with whether they are heads.
#[kernel(types = types, group = policy.group, groups_per_unit = policy.groups_per_unit)]
pub(super) fn reduce_runs(
    #[host] types: Types,
    #[host] policy: Policy,
    keys: Reader<Key>,
    values: Reader<(bool, Value)>,
    op: impl Fn(Value, Value) -> Value,
    unique: Writer<Key>,
    totals: Writer<Value>,
    count: Writer<u64>,
    state: &mut [u64],
    next_state: &mut [u64],
) {
    // SAFETY: the ranks of a tile's heads are all the numbers below their count, and only those
    // entries are read.
    let positions = unsafe { Shared::<[u16]>::with_len(policy.tile_len()).uncleared() };
    // SAFETY: as above.
    let ended = unsafe { Shared::<[Value]>::with_len(policy.tile_len()).uncleared() };
    run(
        policy,
        &host!(Reducing {
            keys,
            values,
            op: &op,
            unique,
            totals,
            count,
            positions,
            ended
        }),
        state,
        next_state,
    );
}

struct Reducing<'k> {
    keys: &'k Reader<Key>,
    values: &'k Reader<(bool, Value)>,
    op: &'k dyn Fn(Val<Value>, Val<Value>) -> Val<Value>,
    unique: &'k Writer<Key>,
    totals: &'k Writer<Value>,
    count: &'k Writer<u64>,
    /// For each head of a tile, where it is and the total of what the tile has of the run that it
    /// ends.
    positions: Shared<[u16]>,
    ended: Shared<[Value]>,
}

impl Reducing<'_> {
    /// This lane's values, after setting the bits of those that are `heads`.
    #[device]
    fn load(&self, #[host] tile: InputTile, heads: &mut u64) -> Items<Value> {
        let mut values = items![Val::<Value>::zeroed(); tile.items.items()];
        tile.visit(self.values, |item, (is_head, value): (bool, Value)| {
            *heads |= (is_head as u64) << item;
            values[item] = value;
        });
        *heads = tile.packed(*heads);
        values
    }

    /// Joins the heads and totals of two stretches of a tile.
    #[device]
    fn join(&self, earlier: (u32, Value), later: (u32, Value)) -> (u32, Value) {
        (
            earlier.0 + later.0,
            if later.0 > 0 {
                later.1
            } else {
                (self.op)(earlier.1, later.1)
            },
        )
    }

    #[device]
    fn row_totals(
        &self,
        #[host] tile: InputTile,
        heads: u64,
        values: &[Value],
    ) -> Items<(u32, Value)> {
        Items::from_fn(tile.rows.items(), |row| {
            let first = row * tile.chunk();
            let mut total = values[first];
            #[unroll]
            for item in first + 1..first + tile.chunk() {
                if tile.items.has(item) {
                    total = if heads >> item & 1 == 1 {
                        values[item]
                    } else {
                        (self.op)(total, values[item])
                    };
                }
            }
            (tile.row_marks(heads, row).count_ones(), total)
        })
    }

    /// Stages the heads of a row, given the heads of the tile before it and the total since the
    /// last.
    #[device]
    fn stage_row(
        &self,
        #[host] tile: InputTile,
        row: usize,
        heads: u64,
        values: &[Value],
        before: (u32, Value),
    ) {
        let mut rank = before.0 % FIRST_ROW;
        let mut total = before.1;
        // SAFETY: a rank is below the number of the tile's items.
        let mut positions = unsafe { self.positions.unchecked() };
        // SAFETY: as above.
        let mut ended = unsafe { self.ended.unchecked() };
        #[unroll]
        for item in row * tile.chunk()..(row + 1) * tile.chunk() {
            if heads >> item & 1 == 1 {
                (positions[rank], ended[rank]) = (tile.items.position(item) as u16, total);
                (rank, total) = (rank + 1, values[item]);
            } else if item == 0 && local_index() == 0 {
                total = values[item];
            } else if tile.items.has(item) {
                total = (self.op)(total, values[item]);
            }
        }
    }
}

impl Job for Reducing<'_> {
    type Sum = (ItemCount, Value);

    fn len(&self) -> Val<usize> {
        self.values.len()
    }

    #[device]
    fn combine(
        &self,
        earlier: (ItemCount, Value),
        later: (ItemCount, Value),
    ) -> (ItemCount, Value) {
        let total = if later.0.items() > 0 {
            later.1
        } else {
            (self.op)(earlier.1, later.1)
        };
        (earlier.0.plus(later.0), total)
    }

    #[device]
    fn total(&self, #[host] tile: InputTile) -> (ItemCount, Value) {
        let mut heads = 0u64;
        let values = self.load(tile, &mut heads);
        let (count, total) =
            group::reduce(tile.rows, &self.row_totals(tile, heads, &values), |x, y| {
                self.join(x, y)
            });
        (ItemCount::of(count as usize), total)
    }

    #[device]
    fn stage(
        &self,
        #[host] tile: InputTile,
        loaded: &dyn Fn(),
        totalled: &mut dyn FnMut((ItemCount, Value)),
    ) -> (ItemCount, Value) {
        let mut heads = 0u64;
        let values = self.load(tile, &mut heads);
        loaded();
        let mut rows = self.row_totals(tile, heads, &values);
        rows[0].0 += select(local_index() == 0, FIRST_ROW, 0);
        let own =
            group::exclusive_scan(tile.rows, &mut rows, (0, Val::<Value>::zeroed()), |x, y| {
                self.join(x, y)
            });
        let total = (ItemCount::of((own.0 % FIRST_ROW) as usize), own.1);
        totalled(total);
        if heads != 0 {
            #[unroll]
            for row in 0..tile.rows.items() {
                if tile.row_marks(heads, row) != 0 {
                    self.stage_row(tile, row, heads, &values, rows[row]);
                }
            }
        }
        total
    }

    #[device]
    fn write(
        &self,
        #[host] tile: InputTile,
        before: (ItemCount, Value),
        total: (ItemCount, Value),
    ) {
        let first = before.0.items();
        let count = total.0.items() as u32;
        tile.spread(self.unique, first, count, &|i| {
            self.keys[tile.start + self.positions[i] as usize]
        });
        // The very first item is a head, which ends no run. So the operator never sees the zeros
        // before it.
        let skipped = tile.is_first() as u32;
        tile.spread(self.totals, first.max(1) - 1, count - skipped, &|i| {
            if i + skipped > 0 {
                self.ended[i + skipped]
            } else if self.positions[0] > 0 {
                (self.op)(before.1, self.ended[0])
            } else {
                before.1
            }
        });
        if tile.is_last(self.len()) {
            let runs = first + count as usize;
            tile.spread(self.totals, runs - 1, 1, &|_| self.combine(before, total).1);
            if local_index() == 0 {
                self.count.set(0, runs as u64);
            }
        }
    }
}

impl Walk for Reducing<'_> {
    #[device]
    fn walk(&self, #[host] tile: InputTile, before: (ItemCount, Value)) -> (ItemCount, Value) {
        // SAFETY: a tile lies within the job's length.
        let values = unsafe { self.values.unchecked() };
        // SAFETY: the count is below the number of the items that have been read.
        let mut positions = unsafe { self.positions.unchecked() };
        // SAFETY: as above.
        let mut ended = unsafe { self.ended.unchecked() };
        let (starts_with_head, mut since_head) = values[tile.start];
        let mut count = starts_with_head as usize;
        positions[0] = 0;
        for position in tile.start + 1..tile.end() {
            let (is_head, value) = values[position];
            if is_head {
                if tile.writes_results() {
                    positions[count] = (position - tile.start) as u16;
                    ended[count] = since_head;
                }
                count += 1;
                since_head = value;
            } else {
                since_head = (self.op)(since_head, value);
            }
        }
        let total = (ItemCount::of(count), since_head);
        if tile.writes_results() {
            self.write(tile, before, total);
        }
        total
    }
}
