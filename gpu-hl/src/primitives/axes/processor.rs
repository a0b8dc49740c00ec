//! Combining the rows of matrices on a processor.
//!
//! Matrices are cut into patches, each a band of rows by a strip of columns. A group takes patches
//! that follow each other in memory.

use super::dispatch::Matrices;
use crate::lang::dynamic::Item;
use crate::lang::{Reader, Target, Val, Writer};
use crate::prelude::*;
use crate::primitives::loops;
use crate::primitives::running::{Running, after};

/// The items that are worth a group.
const GROUP_ITEMS: usize = 1 << 14;
/// The most groups.
const MOST_GROUPS: usize = 1 << 10;
/// The most columns in a patch.
const STRIP: usize = 1 << 10;
/// The fewest rows in a band. The processor fetches ahead in only so many rows at once.
const LEAST_BAND: usize = 16;
/// The most items that are read in any order, since the cache holds them.
const CACHED_ITEMS: usize = 1 << 16;

/// What the lanes of a group take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lanes {
    /// Adjacent columns. A single lane takes one after another.
    Columns(usize),
    /// Adjacent rows of the only column. Several lanes combine them in any order.
    Rows(usize),
}

impl Lanes {
    pub(super) fn choose(target: &Target, matrices: Matrices, is_sum: bool) -> Self {
        let lanes = loops::vector_lanes(target);
        if matrices.columns >= lanes {
            Self::Columns(lanes)
        } else if matrices.columns > 1 {
            Self::Columns(1)
        } else if is_sum && matrices.rows >= 8 * lanes {
            Self::Rows(lanes)
        } else {
            Self::Rows(1)
        }
    }

    fn count(self) -> usize {
        let (Self::Columns(lanes) | Self::Rows(lanes)) = self;
        lanes
    }
}

/// The rows in a band.
pub(super) fn band(Matrices { rows, columns, .. }: Matrices) -> usize {
    match rows * columns <= CACHED_ITEMS {
        true => rows,
        false => (GROUP_ITEMS / columns).max(LEAST_BAND),
    }
}

/// The number of groups.
pub(super) fn groups(matrices: Matrices, band: usize) -> usize {
    let Matrices {
        outer,
        rows,
        columns,
    } = matrices;
    let patches = outer * rows.div_ceil(band) * columns.div_ceil(STRIP);
    let worthwhile = (outer * rows * columns).div_ceil(GROUP_ITEMS);
    worthwhile.min(patches).min(MOST_GROUPS)
}

/// Makes one row of each `band` rows of a row-major `[outer, rows, columns]` array, after `start`
/// if there is one.
#[kernel(types = running.types(), group = lanes.count())]
pub(super) fn reduce_patches(
    #[host] lanes: Lanes,
    #[host] running: Running,
    input: Reader<Item>,
    shape: [usize; 3],
    band: usize,
    start: Option<Item>,
    op: impl Fn(Item, Item) -> Item,
    output: Writer<Item>,
) {
    let [outer, rows, columns] = shape;
    let is_whole = input.len() == outer * rows * columns;
    assert!(
        is_whole,
        "the input must have all the items of its shape, so that no row runs past the end"
    );
    // SAFETY: it is read only if it has all the items of the shape.
    let input = unsafe { input.unchecked() };

    let bands = rows.div_ceil(band);
    let strips = columns.div_ceil(STRIP);
    let (first_patch, end_patch) = loops::share(outer * bands * strips, 1);
    // These count along, since a patch may be too small to be worth a division.
    let mut strip = first_patch % strips;
    let mut output_row = first_patch / strips;
    let mut matrix = output_row / bands;
    let mut first_row = output_row % bands * band;
    for _ in first_patch..end_patch {
        let from = matrix * rows + first_row;
        let to = from + band.min(rows - first_row);
        #[specialize]
        match lanes {
            Lanes::Rows(_) => {
                let mut total = Val::<Item>::zeroed();
                if is_whole {
                    total = loops::fold_together(running, (from, to), &input, &op, &op);
                }
                if local_index() == 0 {
                    output.set(output_row, after(start, total, &op));
                }
            }
            Lanes::Columns(_) => {
                let end = ((strip + 1) * STRIP).min(columns);
                for first_column in (strip * STRIP..end).step_by(group_lanes()) {
                    let column = first_column + local_index();
                    let item = |row: usize| input[(from + row) * columns + column];
                    if column < end {
                        let mut total = Val::<Item>::zeroed();
                        if is_whole {
                            total = loops::fold_apart(running, to - from, &item, &op, &op);
                            total = after(start, total, &op);
                        }
                        output.set(output_row * columns + column, total);
                    }
                }
            }
        }

        strip += 1;
        if strip == strips {
            strip = 0;
            output_row += 1;
            first_row += band;
            if first_row >= rows {
                first_row = 0;
                matrix += 1;
            }
        }
    }
}
