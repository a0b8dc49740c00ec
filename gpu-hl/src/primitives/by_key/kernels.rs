//! Reducing the runs of a tile.
//!
//! A head is the first item of a run. A scan carries the number of heads and the total since the
//! last, so that each head learns the total of the run before it. Keys are compared as they are
//! read, and only those of heads are read again.

use crate::collective::group;
use crate::lang::{Reader, Val, Writer};
use crate::prelude::*;
use crate::primitives::prefix::{Job, Part, Policy, Tally, run};

/// A tile's first row adds this to its number of heads, so that the scan forgets what it began
/// with.
const FIRST_ROW: u32 = 1 << 16;

/// `values` come with whether they are heads.
#[kernel(group = policy.group, groups_per_unit = policy.groups_per_unit)]
pub(super) fn reduce_runs<K: Data, V: Data>(
    #[host] policy: Policy,
    keys: Reader<K>,
    values: Reader<(bool, V)>,
    op: impl Fn(V, V) -> V,
    unique: Writer<K>,
    totals: Writer<V>,
    count: Writer<u64>,
    state: &mut [u64],
    next_state: &mut [u64],
) {
    // SAFETY: the ranks of a tile's heads are all the numbers below their count, and only those
    // entries are read.
    let positions = unsafe { Shared::<[u16]>::with_len(policy.tile_len()).uncleared() };
    // SAFETY: as above.
    let ended = unsafe { Shared::<[V]>::with_len(policy.tile_len()).uncleared() };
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

struct Reducing<'k, K: Data, V: Data> {
    keys: &'k Reader<K>,
    values: &'k Reader<(bool, V)>,
    op: &'k dyn Fn(Val<V>, Val<V>) -> Val<V>,
    unique: &'k Writer<K>,
    totals: &'k Writer<V>,
    count: &'k Writer<u64>,
    /// For each head of a tile, where it is and the total of what the tile has of the run that it
    /// ends.
    positions: Shared<[u16]>,
    ended: Shared<[V]>,
}

impl<K: Data, V: Data> Reducing<'_, K, V> {
    /// This lane's values, after setting the bits of those that are `heads`.
    #[device]
    fn load(&self, #[host] part: Part, heads: &mut u64) -> Items<V> {
        let mut values = items![Val::<V>::zeroed(); part.items.items()];
        part.visit(self.values, |item, (is_head, value): (bool, V)| {
            *heads |= (is_head as u64) << item;
            values[item] = value;
        });
        *heads = part.packed(*heads);
        values
    }

    /// Joins the heads and totals of two stretches of a tile.
    #[device]
    fn join(&self, earlier: (u32, V), later: (u32, V)) -> (u32, V) {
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
    fn row_totals(&self, #[host] part: Part, heads: u64, values: &[V]) -> Items<(u32, V)> {
        Items::from_fn(part.rows.items(), |row| {
            let first = row * part.chunk();
            let mut total = values[first];
            #[unroll]
            for item in first + 1..first + part.chunk() {
                if part.items.has(item) {
                    total = if heads >> item & 1 == 1 {
                        values[item]
                    } else {
                        (self.op)(total, values[item])
                    };
                }
            }
            (part.row_marks(heads, row).count_ones(), total)
        })
    }

    /// Stages the heads of a row, given the heads of the tile before it and the total since the
    /// last.
    #[device]
    fn stage_row(
        &self,
        #[host] part: Part,
        row: usize,
        heads: u64,
        values: &[V],
        before: (u32, V),
    ) {
        let mut rank = before.0 % FIRST_ROW;
        let mut total = before.1;
        // SAFETY: a rank is below the number of the tile's items.
        let mut positions = unsafe { self.positions.unchecked() };
        // SAFETY: as above.
        let mut ended = unsafe { self.ended.unchecked() };
        #[unroll]
        for item in row * part.chunk()..(row + 1) * part.chunk() {
            if heads >> item & 1 == 1 {
                (positions[rank], ended[rank]) = (part.items.position(item) as u16, total);
                (rank, total) = (rank + 1, values[item]);
            } else if item == 0 && local_index() == 0 {
                total = values[item];
            } else if part.items.has(item) {
                total = (self.op)(total, values[item]);
            }
        }
    }
}

impl<K: Data, V: Data> Job for Reducing<'_, K, V> {
    type Sum = (Tally, V);

    fn len(&self) -> Val<usize> {
        self.values.len()
    }

    #[device]
    fn combine(&self, earlier: (Tally, V), later: (Tally, V)) -> (Tally, V) {
        let total = if Tally::count(later.0) > 0 {
            later.1
        } else {
            (self.op)(earlier.1, later.1)
        };
        (Tally::sum(earlier.0, later.0), total)
    }

    #[device]
    fn total(&self, #[host] part: Part) -> (Tally, V) {
        let mut heads = 0u64;
        let values = self.load(part, &mut heads);
        let (count, total) =
            group::reduce(part.rows, &self.row_totals(part, heads, &values), |x, y| {
                self.join(x, y)
            });
        (Tally::of(count as usize), total)
    }

    #[device]
    fn stage(
        &self,
        #[host] part: Part,
        loaded: impl FnOnce(),
        totalled: impl FnOnce((Tally, V)),
    ) -> (Tally, V) {
        let mut heads = 0u64;
        let values = self.load(part, &mut heads);
        loaded();
        let mut rows = self.row_totals(part, heads, &values);
        rows[0].0 += select(local_index() == 0, FIRST_ROW, 0);
        let own = group::exclusive_scan(part.rows, &mut rows, (0, Val::<V>::zeroed()), |x, y| {
            self.join(x, y)
        });
        let total = (Tally::of((own.0 % FIRST_ROW) as usize), own.1);
        totalled(total);
        if heads != 0 {
            #[unroll]
            for row in 0..part.rows.items() {
                if part.row_marks(heads, row) != 0 {
                    self.stage_row(part, row, heads, &values, rows[row]);
                }
            }
        }
        total
    }

    #[device]
    fn write(&self, #[host] part: Part, before: (Tally, V), total: (Tally, V)) {
        let first = Tally::count(before.0);
        let count = Tally::count(total.0) as u32;
        part.spread(self.unique, first, count, |i| {
            self.keys[part.start + self.positions[i] as usize]
        });
        // The very first item is a head, which ends no run. So the operator never sees the zeros
        // before it.
        let skipped = part.is_first() as u32;
        part.spread(self.totals, first.max(1) - 1, count - skipped, |i| {
            if i + skipped > 0 {
                self.ended[i + skipped]
            } else if self.positions[0] > 0 {
                (self.op)(before.1, self.ended[0])
            } else {
                before.1
            }
        });
        if part.is_last(self.len()) {
            let runs = first + count as usize;
            part.spread(self.totals, runs - 1, 1, |_| self.combine(before, total).1);
            if local_index() == 0 {
                self.count.set(0, runs as u64);
            }
        }
    }
}
