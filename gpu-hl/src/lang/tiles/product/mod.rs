//! Adds the product of two tiles to a third, in the fastest way that the target has for them.
//!
//! | Way | Needs |
//! |---|---|
//! | [`warpgroup`] | Hopper, groups of a multiple of 128 lanes, and 16-bit factors in rows of a multiple of 64 |
//! | [`subgroup`] | Matrix units, factors that are not plain `f32`, and a depth of whole steps |
//! | [`plain`] | Nothing |

mod plain;
mod subgroup;
mod warpgroup;

use super::memory::{self, Layout, Place};
use super::pipeline::{self, Loaded, Sequence, Stages, Work};
use super::registers::Grid;
use crate::ir::Scalar;
use crate::lang::trace::{self, Node};
use crate::lang::{Val, refuse};

/// A factor of a product.
#[derive(Clone)]
#[expect(missing_debug_implementations, reason = "only a sealed trait names it")]
pub struct Operand(pub(super) Source);

#[derive(Clone)]
pub(super) enum Source {
    Shared(Loaded),
    Registers(Grid),
}

/// A factor in shared memory. Its *outer* axis is the one that the product keeps, and its *depth*
/// the one that the product sums along.
#[derive(Clone, Copy)]
struct Side {
    tile: Loaded,
    /// Whether the depth runs along the rows that are stored.
    is_deep: bool,
}

/// The left factor.
#[derive(Clone, Copy)]
enum Left<'a> {
    Shared(Side),
    /// Of 16-bit floats, for matrix units.
    Registers(&'a Grid),
}

impl Source {
    fn shape(&self) -> [usize; 2] {
        match self {
            Self::Shared(tile) => tile.shape(),
            Self::Registers(grid) => grid.shape(),
        }
    }

    fn in_memory(&self) -> Loaded {
        match self {
            Self::Shared(tile) => *tile,
            Self::Registers(grid) => grid.written(Layout::of_factor(grid.format, grid.shape())),
        }
    }
}

impl Side {
    fn left(tile: Loaded) -> Self {
        Self {
            tile,
            is_deep: !tile.is_transposed,
        }
    }

    fn right(tile: Loaded) -> Self {
        Self {
            tile,
            is_deep: tile.is_transposed,
        }
    }

    fn layout(&self) -> Layout {
        self.tile.region.layout
    }

    fn depth(&self) -> usize {
        self.layout().shape[usize::from(self.is_deep)]
    }

    /// The place of the item that lies `further` from `at`. Each has the outer axis first.
    fn place(&self, mut at: [Val<u32>; 2], mut further: [usize; 2]) -> Place {
        if !self.is_deep {
            at.reverse();
            further.reverse();
        }
        self.tile.region.place(at, further)
    }
}

/// Whether a tile of `sums` is the product of these shapes. Refuses the kernel if not.
#[track_caller]
fn shapes_fit(sums: &Grid, left: [usize; 2], right: [usize; 2]) -> bool {
    let shape = sums.shape();
    let fits = left[1] == right[0] && shape == [left[0], right[1]] && !shape.contains(&1);
    if !fits {
        refuse(format_args!(
            "the product of tiles of {left:?} and {right:?} cannot be added to one of {shape:?}"
        ));
    }
    fits
}

/// Adds to the variables `sums`.
#[track_caller]
pub(super) fn add_product(sums: &Grid, left: &Source, right: &Source) {
    if !shapes_fit(sums, left.shape(), right.shape()) {
        return;
    }
    memory::temporarily(|| {
        let right = Side::right(right.in_memory());
        let left = match left {
            Source::Registers(grid)
                if grid.format.is_half() && subgroup::suits(sums, None, &right) =>
            {
                Left::Registers(grid)
            }
            _ => Left::Shared(Side::left(left.in_memory())),
        };
        let shared = match &left {
            Left::Shared(side) => Some(side),
            Left::Registers(_) => None,
        };
        match shared {
            _ if warpgroup::suits(
                sums,
                shared.map(Side::layout),
                right.layout(),
                right.depth(),
            ) =>
            {
                warpgroup::add_product(sums, left, &right, true);
            }
            Some(side) if !subgroup::suits(sums, shared, &right) => {
                plain::add_product(sums, side, &right)
            }
            _ => subgroup::add_product(sums, left, &right),
        }
    });
}

/// Adds the product of each pair of tiles to the variables `sums`.
#[track_caller]
pub(crate) fn add_products(sums: &Grid, left: Sequence, right: Sequence) {
    /// With fewer, too few copies would be under way while two steps are in use.
    const STAGES_FOR_OVERLAP: usize = 4;

    if !shapes_fit(sums, left.tile_shape(), right.tile_shape()) {
        return;
    }
    let sequences = [left, right];
    let count = pipeline::room_for_stages(&sequences);
    let depth = left.tile_shape()[1];
    if !warpgroup::suits(sums, Some(left.layout()), right.layout(), depth) {
        let work = Work {
            early: &|_, _| {},
            late: &|_, tiles| {
                add_product(sums, &Source::Shared(tiles[0]), &Source::Shared(tiles[1]))
            },
        };
        return pipeline::for_each_step(&sequences, Stages { count, lag: 0 }, &work);
    }

    // The matrix units go on by themselves. With a lag, they are still at one step when they are
    // given the next, and so never idle.
    let lag = usize::from(count >= STAGES_FOR_OVERLAP);
    let work = Work {
        early: &|_, tiles| {
            let left = Left::Shared(Side::left(tiles[0]));
            warpgroup::add_product(sums, left, &Side::right(tiles[1]), false);
        },
        late: &|_, _| warpgroup::wait(lag),
    };
    pipeline::for_each_step(&sequences, Stages { count, lag }, &work);
    warpgroup::finish(sums);
}

/// The word that holds some narrow `items`, from its lowest bits up.
fn packed(items: &[Node]) -> Node {
    trace::with(|trace| trace.repack(items, &[Scalar::U32])[0])
}

/// The four words of a left factor in registers that matrix units take for one band and one step of
/// 16. The lane holds just those items.
fn left_words(grid: &Grid, band: usize, step: usize) -> [Node; 4] {
    [0, 1, 2, 3].map(|word| {
        let row = &grid.items[2 * band + word % 2];
        packed(&row[4 * step + word / 2 * 2..][..2])
    })
}

/// The lane's sums of one band and 8 columns, in the order of the matrix units, as rows and
/// columns.
fn block_items(band: usize, block: usize) -> [[usize; 2]; 4] {
    [0, 1, 2, 3].map(|item| [2 * band + item / 2, 2 * block + item % 2])
}
