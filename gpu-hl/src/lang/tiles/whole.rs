//! One tile of the product of two whole matrices.

use half::{bf16, f16};

use super::WIDE;
use super::matrix::Matrix;
use super::memory::Region;
use super::pipeline::Sequence;
use super::product::add_products;
use super::registers::Grid;
use crate::DType;
use crate::ir::Array;
use crate::lang::expansion::le;
use crate::lang::trace::{self, TypeShape};
use crate::lang::{Data, Format, Val, select};

/// How a product is cut into tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tiling {
    pub lanes: usize,
    /// Of the result. The rows are a multiple of half the lanes, and the columns of 16.
    pub rows: usize,
    pub columns: usize,
    /// How far one step goes along the inner axis.
    pub depth: usize,
    /// How many groups should fit on a compute unit.
    pub resident: usize,
}

/// Two matrices in buffers. Each pair has the left one's first.
pub(crate) struct Factors {
    pub dtype: DType,
    pub buffers: [Array; 2],
    /// Where in its buffer each starts.
    pub starts: [Val<usize>; 2],
    /// Whether each is stored by columns.
    pub are_transposed: [bool; 2],
    /// The items from each of its rows to the next, or each of its columns.
    pub pitches: [Val<usize>; 2],
    /// The left one's rows, and the right one's columns.
    pub outer: [Val<usize>; 2],
    pub depth: Val<usize>,
}

fn shape_of(dtype: DType) -> TypeShape {
    match dtype {
        DType::F16 => f16::SHAPE,
        DType::BF16 => bf16::SHAPE,
        _ => TypeShape::Scalar(dtype.layout().scalar()),
    }
}

/// What the products of items of `dtype` are added up in.
pub(crate) fn sum_type(dtype: DType) -> DType {
    match dtype {
        DType::F64 => DType::F64,
        DType::I8 => DType::I32,
        _ => DType::F32,
    }
}

/// Puts the group's tile of the product in shared memory, as items of `result`. It starts at
/// `origin`, and sums along `count` items of the inner axis from the one with the number `first`
/// on.
pub(crate) fn product_tile(
    factors: &Factors,
    tiling: Tiling,
    [row, column]: [Val<usize>; 2],
    [first, count]: [Val<usize>; 2],
    result: DType,
) -> Region {
    let item = shape_of(factors.dtype);
    let matrix = |side: usize, mut extents: [Val<usize>; 2]| {
        let items =
            trace::with(|trace| trace.whole(factors.buffers[side], factors.dtype.layout(), item));
        if factors.are_transposed[side] {
            extents.reverse();
        }
        let strides = [factors.pitches[side], 1.into()];
        if factors.are_transposed[side] == (side == 0) {
            // Whole chunks are copied faster, and what lies beyond the outer axis is never used.
            let rounded = extents[1].next_multiple_of((WIDE / factors.dtype.size()).into());
            let end = factors.starts[side] + extents[0] * strides[0];
            let len = Val::<usize>::from_node(trace::with(|trace| trace.len(items)));
            extents[1] = select(le(rounded, strides[0]) & le(end, len), rounded, extents[1]);
        }
        let mut matrix = Matrix::new(items, item, factors.starts[side], extents, strides);
        matrix.is_transposed = factors.are_transposed[side];
        matrix
    };
    let depth = factors.depth.min(first + count);
    let left = matrix(0, [factors.outer[0], depth]);
    let right = matrix(1, [depth, factors.outer[1]]);

    let sum = Format::of_shape(shape_of(sum_type(factors.dtype)));
    let sums = Grid::zeros(sum, [tiling.rows, tiling.columns]);
    add_products(
        &sums,
        Sequence::new(left, [row, first], [tiling.rows, tiling.depth], 1),
        Sequence::new(right, [first, column], [tiling.depth, tiling.columns], 0),
    );
    sums.now().cast(Format::of_shape(shape_of(result))).shared()
}
