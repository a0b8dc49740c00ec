//! One product of one shape, and our side of it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::Random;

use crate::data::check_elements;

/// How BLAS names each choice of which factors are transposed.
const TRANSPOSITIONS: [(&str, [bool; 2]); 4] = [
    ("nn", [false, false]),
    ("nt", [false, true]),
    ("tn", [true, false]),
    ("tt", [true, true]),
];

/// The left and the right factor, as they lie in memory.
pub(crate) type Factors = [AnyTensor; 2];

#[derive(Clone)]
pub(crate) struct Problem {
    pub(super) dtype: DType,
    /// How many products there are. A single one has no axis for that.
    pub(super) batch: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) inner: usize,
    /// Whether each factor is the transpose of a matrix that is stored row by row.
    pub(super) transposed: [bool; 2],
}

impl Problem {
    pub(super) fn new(dtype: DType, batch: usize, [rows, columns, inner]: [usize; 3]) -> Self {
        Self {
            dtype,
            batch,
            rows,
            columns,
            inner,
            transposed: [false; 2],
        }
    }

    /// The same with tiny sizes, for `--small`.
    pub(super) fn shrunk(self) -> Self {
        let shrink = |size: usize| (size - 1) % 23 + 1;
        Self {
            batch: self.batch.min(3),
            rows: shrink(self.rows),
            columns: shrink(self.columns),
            inner: shrink(self.inner),
            ..self
        }
    }

    /// How many real multiplications and additions it takes.
    pub(super) fn operations(&self) -> usize {
        let per_term = if self.dtype.is_complex() { 8 } else { 2 };
        per_term * self.batch * self.rows * self.columns * self.inner
    }

    /// The rows and columns of each factor as it lies in memory.
    pub(super) fn stored_sizes(&self) -> [[usize; 2]; 2] {
        let mut sizes = [[self.rows, self.inner], [self.inner, self.columns]];
        for (sizes, is_transposed) in sizes.iter_mut().zip(self.transposed) {
            if is_transposed {
                sizes.reverse();
            }
        }
        sizes
    }

    pub(super) fn output_shape(&self) -> Vec<usize> {
        self.batched([self.rows, self.columns])
    }

    fn batched(&self, matrix: [usize; 2]) -> Vec<usize> {
        let batch = (self.batch > 1).then_some(self.batch);
        batch.into_iter().chain(matrix).collect()
    }

    /// Normally distributed numbers, which are drawn on the device and are then in its memory.
    pub(super) fn factors(&self, stream: &Stream) -> Result<Factors> {
        let mut random = Random::new(stream, 1);
        let [left, right] = self.stored_sizes().map(|sizes| -> Result<_> {
            let shape = self.batched(sizes);
            let count: usize = shape.iter().product();
            let mut normal = || random.normal::<f32>(count);
            let numbers = if self.dtype.is_complex() {
                normal().with_imag(normal()).cast_to(self.dtype)
            } else {
                normal().cast_to(self.dtype)
            };
            // Stored along one axis, so that one kernel serves every shape.
            numbers.evaluate()?;
            let factor = numbers.reshape(&shape);
            factor.evaluate()?;
            Ok(factor)
        });
        Ok([left?, right?])
    }

    /// The factors as they are multiplied.
    pub(super) fn views(&self, factors: &Factors) -> [AnyTensor; 2] {
        [0, 1].map(|side| {
            if self.transposed[side] {
                factors[side].matrix_transpose()
            } else {
                factors[side].clone()
            }
        })
    }

    pub(super) fn solve(&self, factors: &Factors) -> AnyTensor {
        let [left, right] = self.views(factors);
        left.matmul(&right)
    }

    /// Fails unless every element of `ours` is near the expected one, and gives the difference.
    pub(super) fn check(&self, ours: &AnyTensor, expected: &AnyTensor) -> Result<f64> {
        // A 16-bit result may be off by two units in the last place of the largest element. The
        // others differ by the order of their sums, which is less than TF32 would lose.
        let tolerance = match self.dtype.real() {
            DType::BF16 => 1.6e-2,
            DType::F16 => 2e-3,
            DType::F32 => 1e-4,
            _ => 1e-12,
        };
        check_elements(ours, expected, tolerance)
    }
}

/// As in `float32-8x100x200x300-nt`, which is 8 products of `[100, 300]` with a transposed
/// `[200, 300]`.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-", self.dtype)?;
        for extent in self.output_shape() {
            write!(f, "{extent}x")?;
        }
        let [left, right] = self.transposed.map(|is_so| if is_so { 't' } else { 'n' });
        write!(f, "{}-{left}{right}", self.inner)
    }
}

/// Reads what `Display` writes. The type may have Rust's name, and `-nn` may be left out.
impl FromStr for Problem {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (dtype, sizes, letters) = match Vec::from_iter(text.split('-'))[..] {
            [dtype, sizes] => (dtype, sizes, "nn"),
            [dtype, sizes, letters] => (dtype, sizes, letters),
            _ => bail!("a product is written as in bf16-100x200x300 or f32-8x16x16x16-nt"),
        };
        let dtype: DType = dtype.parse()?;
        ensure!(dtype.is_floating(), "the type must be one of floats");
        let sizes = sizes.split('x').map(str::parse::<usize>);
        let sizes = sizes.collect::<Result<Vec<_>, _>>()?;
        ensure!(!sizes.contains(&0), "no size may be 0");
        let problem = match sizes[..] {
            [rows, columns, inner] => Self::new(dtype, 1, [rows, columns, inner]),
            [batch, rows, columns, inner] => Self::new(dtype, batch, [rows, columns, inner]),
            _ => bail!("the sizes are MxNxK, or BATCHxMxNxK"),
        };
        match TRANSPOSITIONS.iter().find(|(name, _)| *name == letters) {
            Some(&(_, transposed)) => Ok(Self {
                transposed,
                ..problem
            }),
            None => bail!("the last part is nn, nt, tn or tt"),
        }
    }
}
