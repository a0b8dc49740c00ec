//! Tiles of matrices, which a whole group loads, multiplies and stores.
//!
//! The public types are thin. The work is done on numbers whose type is a value, so it is compiled
//! once, and the generator builds the products of tensors from the same parts.
//!
//! | Module | Job |
//! |---|---|
//! | [`view`], [`tile`] | The public types |
//! | [`matrix`] | A matrix in a slice, and the copies between it and shared memory |
//! | [`copier`] | The same in the background, where the target can |
//! | [`memory`] | Where a tile lies in shared memory |
//! | [`pipeline`] | Copies that run some steps ahead of their use |
//! | [`registers`] | Which lane holds which items of a tile |
//! | [`product`] | Products, by matrix units or by multiply-adds |
//! | [`whole`] | One tile of the product of two whole matrices, for the generator |
//! | [`ptx`] | NVIDIA's instructions |

mod copier;
mod matrix;
mod memory;
mod pipeline;
mod product;
mod ptx;
mod registers;
mod tile;
mod view;
mod whole;

pub(super) use self::memory::Pool;
pub(crate) use self::memory::Region;
pub use self::tile::{Factor, MatrixItem, MatrixTile, matrix_tile};
pub use self::view::{MatrixView, SharedTile, TileSequence};
pub(crate) use self::whole::{Factors, Tiling, product_tile, sum_type};
use super::expansion::lt;
use super::staged::{constant, repeat, when};
use super::{Format, Val, group_lanes, local_index, refuse};
use crate::ir::Scalar;

/// The lanes that hold 16 rows of a tile. They are a subgroup on NVIDIA's GPUs.
pub(crate) const WARP: usize = 32;

/// The widest access, in bytes.
pub(crate) const WIDE: usize = 16;

/// The lanes of the group.
fn lanes() -> usize {
    let lanes = group_lanes().known();
    lanes.filter(|lanes| lanes.is_multiple_of(WARP)).unwrap_or_else(|| {
        refuse("tiles need a fixed group of a multiple of 32 lanes, as with `#[kernel(group = 128)]`");
        WARP
    })
}

fn lane() -> Val<u32> {
    local_index().cast()
}

/// Runs `body` for each number below `count`, in a loop in which the lanes take turns.
fn in_turns(count: usize, body: &dyn Fn(Val<u32>)) {
    let lanes = lanes();
    repeat(count.div_ceil(lanes), &|turn| {
        let number = turn * constant(lanes) + lane();
        let exists = (!count.is_multiple_of(lanes)).then(|| lt(number, constant(count)));
        when(exists, &|| body(number));
    });
}

/// How a number of `format` is stored.
fn stored(format: Format) -> Scalar {
    match format {
        Format::Plain(scalar) => scalar,
        Format::F16 | Format::BF16 => Scalar::U16,
    }
}

/// The greatest power of two that divides `count`, up to `most`.
fn run_within(count: usize, most: usize) -> usize {
    most.min(1 << count.trailing_zeros())
}
