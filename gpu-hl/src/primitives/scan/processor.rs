//! Scanning on a processor, where one lane takes a tile from end to end.

use super::kernels::Scanning;
use crate::lang::dynamic::{Carry, Item};
use crate::lang::summation;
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
            loops::fold_tile(tile.start, tile.end(), &|at| input[at], self.op)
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
        let after = |own: Item| {
            if self.kind.has_start() || !is_first {
                (self.op)(before, own)
            } else {
                own
            }
        };
        let mut previous = before;
        let mut fits = true;
        let mut write = |position: usize, inclusive: Item, ends_block: bool| {
            output.set(position, if is_exclusive { previous } else { inclusive });
            if self.checks_overflow {
                // The sum of all items is not among those of an exclusive scan, so it need not fit.
                let is_unused = is_exclusive && ends_block && position + 1 == self.len();
                fits &= summation::step_fits(previous, inclusive) | is_unused;
            }
            previous = inclusive;
        };

        let mut in_tile = input[from];
        write(from, after(in_tile), true);
        loops::in_blocks(from + 1, to, loops::item_block(), &mut |first, len| {
            let before_block = after(in_tile);
            let mut in_block = input[first];
            #[unroll]
            for offset in 0..len {
                if offset > 0 {
                    in_block = (self.op)(in_block, input[first + offset]);
                }
                write(
                    first + offset,
                    (self.op)(before_block, in_block),
                    offset + 1 == len,
                );
            }
            in_tile = (self.op)(in_tile, in_block);
        });
        if self.checks_overflow {
            summation::check_fits::<Item>(fits);
        }
        in_tile
    }
}
