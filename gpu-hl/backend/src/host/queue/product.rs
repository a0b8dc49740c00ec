//! Matrix products, by the crate `matrixmultiply`.
//!
//! Each matrix of the result is cut into blocks, which threads share. A block is a whole number of
//! that crate's own tiles, so no element's bits depend on the cut, or on the number of cores.

use matrixmultiply::CGemmOption::Standard;
use matrixmultiply::{cgemm, dgemm, sgemm, zgemm};

use super::bytes::Address;
use crate::host::threads::{Job, Threads};
use crate::{DType, Product};

/// The sides of the crate's tiles divide this.
const TILE: usize = 16;
/// A block's side is not cut further if it is this short.
const SHORT_SIDE: usize = 64;
/// With several blocks for each, the cores end at about the same time.
const BLOCKS_PER_CORE: usize = 2;
/// Roughly how many products of `f32` one core adds up.
const TERMS_PER_NANOSECOND: usize = 32;

/// Roughly how many nanoseconds it takes on one core.
pub(super) fn cost(product: &Product) -> u64 {
    let elements = product.matrices() * product.rows * product.columns;
    let weight = product.dtype.size() / size_of::<f32>();
    (elements.saturating_mul(product.part_len * weight) / TERMS_PER_NANOSECOND) as u64
}

/// # Safety
/// The factors and the output are at these addresses, as [`Queue::multiply`] has them.
///
/// [`Queue::multiply`]: crate::Queue::multiply
pub(super) unsafe fn multiply(threads: &Threads, product: &Product, memory: [Address; 3]) {
    let blocks = Blocks::new(product, threads.cores());
    let compute = |number: u64| {
        // SAFETY: the caller vouches for the memory, and each block is claimed once.
        unsafe { blocks.compute(number as usize, &memory) }
    };
    threads.share(&Job {
        pieces: blocks.count() as u64,
        is_chained: false,
        cost: Some(cost(product)),
        work: &|claims| claims.flatten().for_each(compute),
    });
}

/// The output of a product, in blocks that are numbered row by row.
struct Blocks<'a> {
    product: &'a Product,
    height: usize,
    width: usize,
}

impl<'a> Blocks<'a> {
    /// Each block rearranges its parts of both factors, so they are as large as the cores allow.
    fn new(product: &'a Product, cores: usize) -> Self {
        let mut blocks = Self {
            product,
            height: product.rows,
            width: product.columns,
        };
        while blocks.count() < cores * BLOCKS_PER_CORE
            && blocks.height.max(blocks.width) > SHORT_SIDE
        {
            let longer = if blocks.height >= blocks.width {
                &mut blocks.height
            } else {
                &mut blocks.width
            };
            *longer = longer.div_ceil(2).next_multiple_of(TILE);
        }
        blocks
    }

    fn down(&self) -> usize {
        self.product.rows.div_ceil(self.height)
    }

    fn across(&self) -> usize {
        self.product.columns.div_ceil(self.width)
    }

    fn count(&self) -> usize {
        self.product.matrices() * self.down() * self.across()
    }

    /// The part of a factor that starts at `corner`, for the output's matrix with this `number`.
    fn factor(&self, side: usize, start: &Address, number: usize, corner: [usize; 2]) -> Matrix {
        let Product { batch, factors, .. } = self.product;
        let strides = &factors[side].strides;
        let row_stride = strides[batch.len()];
        let column_stride = strides[batch.len() + 1];
        let mut offset = corner[0] as isize * row_stride + corner[1] as isize * column_stride;
        let mut rest = number;
        for (extent, stride) in batch.iter().zip(strides).rev() {
            offset += (rest % extent) as isize * stride;
            rest /= extent;
        }
        let position = factors[side].origin.wrapping_add_signed(offset);
        Matrix {
            first: start.at(position * self.product.dtype.size()),
            row_stride,
            column_stride,
        }
    }

    /// # Safety
    /// As for [`multiply`], and no other thread has the block with this `number`.
    unsafe fn compute(&self, number: usize, [left, right, output]: &[Address; 3]) {
        let product = self.product;
        let column = number % self.across() * self.width;
        let row = number / self.across() % self.down() * self.height;
        let matrix = number / self.across() / self.down();
        let first_term = matrix / (product.matrices() / product.parts()) * product.part_len;

        let position = (matrix * product.rows + row) * product.columns + column;
        let result = Matrix {
            first: output.at(position * product.dtype.size()),
            row_stride: product.columns as isize,
            column_stride: 1,
        };
        let left = self.factor(0, left, matrix, [row, first_term]);
        let right = self.factor(1, right, matrix, [first_term, column]);
        let sizes = [
            self.height.min(product.rows - row),
            product.part_len.min(product.inner - first_term),
            self.width.min(product.columns - column),
        ];
        // SAFETY: each of the three is a part of one of the caller's matrices.
        unsafe { gemm(product.dtype, sizes, [left, right, result]) }
    }
}

/// Its strides count elements.
struct Matrix {
    first: *mut u8,
    row_stride: isize,
    column_stride: isize,
}

/// Sets `c`, of `m` rows and `n` columns, to the product of `a` and `b`, whose inner axis is `k`.
///
/// # Safety
/// The matrices hold `dtype`. Nothing writes `a` or `b`, and nothing else touches `c`.
unsafe fn gemm(dtype: DType, [m, k, n]: [usize; 3], [a, b, c]: [Matrix; 3]) {
    #[rustfmt::skip]
    macro_rules! call {
        ($function:ident($($option:expr),*), $one:expr, $zero:expr) => {
            $function(
                $($option,)* m, k, n,
                $one, a.first.cast(), a.row_stride, a.column_stride,
                b.first.cast(), b.row_stride, b.column_stride,
                $zero, c.first.cast(), c.row_stride, c.column_stride,
            )
        };
    }
    // SAFETY: the contract is the same. With a factor of zero, the old `c` is not read.
    unsafe {
        match dtype {
            DType::F32 => call!(sgemm(), 1.0, 0.0),
            DType::F64 => call!(dgemm(), 1.0, 0.0),
            DType::ComplexF32 => call!(cgemm(Standard, Standard), [1.0, 0.0], [0.0; 2]),
            DType::ComplexF64 => call!(zgemm(Standard, Standard), [1.0, 0.0], [0.0; 2]),
            _ => unreachable!("a product has one of those types"),
        }
    }
}
