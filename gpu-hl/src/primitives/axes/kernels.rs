//! Combining the rows of matrices, a lane for each few columns.

use super::policy::Policy;
use crate::lang::dynamic::{Carry, Item};
use crate::lang::{CacheHint, Reader, Val, Writer};
use crate::prelude::*;
use crate::primitives::running::Running;

/// Makes one row of each `band` rows of a row-major `[outer, rows, chunks]` array of chunks, after
/// `start` if there is one.
#[kernel(types = running.types(), group = policy.group, groups_per_unit = policy.groups_per_unit)]
pub(super) fn reduce_columns(
    #[host] policy: Policy,
    #[host] running: Running,
    input: Reader<Item>,
    shape: [usize; 3],
    band: usize,
    start: Option<Item>,
    op: impl Fn(Item, Item) -> Item,
    output: Writer<Item>,
) {
    let [outer, rows, chunks] = shape;
    let chunk = policy.chunk;
    let input = input.hint(CacheHint::Streaming);
    let bands = rows.div_ceil(band);
    let is_whole = input.len() == outer * rows * chunks * chunk;
    assert!(is_whole, "the input must have all the items of its shape");
    let mut place = global_id();
    while place < outer * bands * chunks {
        let mut totals = items![Val::<Carry>::zeroed(); chunk];
        if is_whole {
            let matrix = place / chunks / bands;
            let row = place / chunks % bands * band;
            let mut at = (matrix * rows + row) * chunks + place % chunks;
            let mut left = band.min(rows - row) - 1;
            let mut first_row = input.chunk(at, chunk);
            if let Some(start) = start {
                first_row = Items::from_fn(chunk, |column| op(start, first_row[column]));
            }
            totals = Items::from_fn(chunk, |column| running.start(first_row[column]));
            // Whole batches of rows, and then the rest one by one.
            #[unroll]
            for round in 0..policy.rows_at_once.min(2) {
                let batch = if round == 0 { policy.rows_at_once } else { 1 };
                while left >= batch {
                    let mut values = items![Val::<Item>::zeroed(); batch * chunk];
                    #[unroll]
                    for row in 0..batch {
                        values
                            .chunk(row, chunk)
                            .copy_from_slice(&input.chunk(at + (row + 1) * chunks, chunk));
                    }
                    #[unroll]
                    for column in 0..chunk {
                        let mut in_batch = values[column];
                        #[unroll]
                        for row in 1..batch {
                            in_batch = op(in_batch, values[row * chunk + column]);
                        }
                        totals[column] = running.join(totals[column], running.start(in_batch), &op);
                    }
                    (at, left) = (at + batch * chunks, left - batch);
                }
            }
        }
        output.set_chunk(
            place,
            &Items::from_fn(chunk, |column| running.total(totals[column])),
        );
        place += global_size();
    }
}
