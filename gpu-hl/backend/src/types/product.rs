//! Matrix products that a back end computes by itself.

use crate::DType;

/// A batch of matrix products.
///
/// The inner axis is cut into parts, and each gives a result of its own, for the caller to add up.
/// The output has the shape `[parts, batch.., rows, columns]`, row by row with no gaps.
#[derive(Clone, Debug)]
pub struct Product {
    /// `f32`, `f64` or a complex type.
    pub dtype: DType,
    /// The extents of the axes before the matrices'.
    pub batch: Vec<usize>,
    /// Of the left factor and the result.
    pub rows: usize,
    /// The columns of the left factor, and the rows of the right.
    pub inner: usize,
    /// Of the right factor and the result.
    pub columns: usize,
    /// The length of each part of the inner axis. The last may be shorter.
    pub part_len: usize,
    /// The left factor and the right.
    pub factors: [Strided; 2],
}

/// Where the elements of an array lie in its memory. Both fields count elements.
#[derive(Clone, Debug)]
pub struct Strided {
    /// The position of the element whose coordinates are all 0.
    pub origin: usize,
    /// One for each axis. They may be negative or 0.
    pub strides: Vec<isize>,
}

impl Product {
    /// How many parts the inner axis has.
    pub fn parts(&self) -> usize {
        self.inner.div_ceil(self.part_len)
    }

    /// How many matrices the output has.
    pub fn matrices(&self) -> usize {
        self.parts() * self.batch.iter().product::<usize>()
    }
}
