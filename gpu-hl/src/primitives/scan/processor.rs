//! Scanning on a processor, where one lane takes a tile from end to end.

use super::kernels::Scanning;
use crate::lang::dynamic::{Carry, Item};
use crate::lang::{Val, summation};
use crate::prelude::*;
use crate::primitives::loops;
use crate::primitives::prefix::{InputTile, Job, Walk};

impl Walk for Scanning<'_> {
    #[device]
    fn walk(&self, #[host] tile: InputTile, before: Carry) -> Carry {
        // SAFETY: a tile lies within the job's length.
        let input = unsafe { self.input.unchecked() };
        let total = if tile.writes_results() {
            self.scan_tile(
                tile.start,
                tile.end(),
                self.before(tile, before),
                tile.is_first(),
            )
        } else {
            let read = |index: usize, len: usize| input.chunk(index, len);
            loops::fold_tile(
                loops::item_block(),
                (tile.start, tile.end()),
                &read,
                self.op,
            )
        };
        self.running.start(total)
    }
}

impl Scanning<'_> {
    /// Writes the results from `from` to `to`, which lie within the job's length, and gives the
    /// total of those items.
    ///
    /// Each block is scanned by itself, and then put after all before it. So blocks do not wait for
    /// each other, and a float passes through few roundings.
    #[device]
    fn scan_tile(&self, from: usize, to: usize, before: Item, is_first: bool) -> Item {
        // SAFETY: the positions lie within the job's length.
        let input = unsafe { self.input.unchecked() };
        // SAFETY: as above.
        let output = unsafe { self.output.unchecked() };
        let is_exclusive = self.kind.is_exclusive();
        let mut in_tile = Val::<Item>::zeroed();
        let mut previous = before;
        let mut fits = true;
        loops::in_blocks(loops::item_block(), (from, to), &mut |index, len| {
            let mut items = input.chunk(index, len);
            #[unroll]
            for offset in 1..len {
                items[offset] = (self.op)(items[offset - 1], items[offset]);
            }
            let in_block = items[len - 1];
            let starts_tile = index * len == from;
            let has_before = self.kind.has_start() || !is_first;
            if has_before || !starts_tile {
                let before_block = if starts_tile {
                    before
                } else if has_before {
                    (self.op)(before, in_tile)
                } else {
                    in_tile
                };
                #[unroll]
                for offset in 0..len {
                    items[offset] = (self.op)(before_block, items[offset]);
                }
            }
            in_tile = if starts_tile {
                in_block
            } else {
                (self.op)(in_tile, in_block)
            };

            let exclusive = Items::from_fn(len, |i| if i == 0 { previous } else { items[i - 1] });
            previous = items[len - 1];
            if is_exclusive {
                output.set_chunk(index, &exclusive);
            } else {
                output.set_chunk(index, &items);
            }
            if self.checks_overflow {
                // The sum of all items is not among those of an exclusive scan, so it need not fit.
                let is_unused = is_exclusive && (index + 1) * len == self.len();
                #[unroll]
                for i in 0..len {
                    fits &=
                        summation::step_fits(exclusive[i], items[i]) | (i + 1 == len && is_unused);
                }
            }
        });
        if self.checks_overflow {
            summation::check_fits::<Item>(fits);
        }
        in_tile
    }
}
