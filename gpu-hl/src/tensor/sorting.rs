//! Sorting along an axis.
//!
//! The primitive sorts in ascending order. Any other order is that of keys, which are an
//! element-wise function of the values.

use super::element::Class;
use super::graph::Untyped;
use super::{Ordered, Site, Tensor, Whole};
use crate::generator::Function;
use crate::ir::{BinaryOp, UnaryOp};
use crate::primitives::rows;
use crate::{DType, Result};

/// Sorts are stable, and put NaNs last in either direction. They start their kernels at once, and
/// do not wait. A tensor of no axes counts as one of the shape `[1]`.
impl<T: Ordered> Tensor<T> {
    /// The elements in ascending order along `axis`. -0 comes before +0.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let x = Tensor::from_slice(&stream, &[3, 1, 2, 5, 5, 4]).reshape([2, 3]);
    /// assert_eq!(x.sort(-1).to_vec()?, [1, 2, 3, 4, 5, 5]);
    /// assert_eq!(x.argsort_descending(-1).to_vec()?, [0, 2, 1, 0, 1, 2]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    pub fn sort(&self, axis: impl Whole) -> Self {
        self.derive(Site::here("sort"), |x, site| {
            sort(x, site, axis.to_i64(), Direction::Ascending)
        })
    }

    /// The elements in descending order along `axis`.
    #[track_caller]
    pub fn sort_descending(&self, axis: impl Whole) -> Self {
        self.derive(Site::here("sort_descending"), |x, site| {
            sort(x, site, axis.to_i64(), Direction::Descending)
        })
    }

    /// The positions along `axis` of the elements in ascending order. -0 and +0 are equal.
    #[track_caller]
    pub fn argsort(&self, axis: impl Whole) -> Tensor<i64> {
        self.derive(Site::here("argsort"), |x, site| {
            argsort(x, site, axis.to_i64(), Direction::Ascending)
        })
    }

    /// As [`argsort`](Self::argsort), in descending order. Equal elements still keep their order.
    #[track_caller]
    pub fn argsort_descending(&self, axis: impl Whole) -> Tensor<i64> {
        self.derive(Site::here("argsort_descending"), |x, site| {
            argsort(x, site, axis.to_i64(), Direction::Descending)
        })
    }
}

#[derive(Clone, Copy)]
enum Direction {
    Ascending,
    Descending,
}

impl Direction {
    /// What ascends where `x` runs in this direction. The keys of those keys are `x` again.
    fn keys(self, x: &Untyped, site: Site) -> Result<Untyped> {
        // Negating the least integer would overflow.
        let reversal = if x.dtype().is_floating() {
            UnaryOp::Neg
        } else {
            UnaryOp::Not
        };
        match self {
            Self::Ascending => Ok(x.clone()),
            Self::Descending => x.apply(site, Function::Unary(reversal), Class::Any, &[]),
        }
    }
}

fn sort(x: &Untyped, site: Site, axis: i64, direction: Direction) -> Result<Untyped> {
    Class::Ordered.admit(site, x.dtype())?;
    let sorted = direction
        .keys(x, site)?
        .along(site, axis, |keys| keys.sort_rows(site))?;
    direction.keys(&sorted, site)
}

fn argsort(x: &Untyped, site: Site, axis: i64, direction: Direction) -> Result<Untyped> {
    Class::Ordered.admit(site, x.dtype())?;
    direction
        .keys(x, site)?
        .along(site, axis, |keys| keys.argsort_rows(site))
}

/// These take a real tensor that has an axis.
impl Untyped {
    pub(super) fn sort_rows(&self, site: Site) -> Result<Self> {
        if self.count() == 0 || self.row_len() == 1 {
            return Ok(self.clone());
        }
        let keys = self.as_numbers(site)?;
        let sorted = rows::sort(self.stream(), keys.items()?, self.row_len())?;
        self.with_items(site, sorted, self.dtype())
    }

    pub(super) fn argsort_rows(&self, site: Site) -> Result<Self> {
        if self.count() == 0 {
            return self.cast(site, DType::I64);
        }
        let keys = match self.dtype().is_floating() {
            // That makes -0 into +0, and changes nothing else.
            true => self.binary(site, BinaryOp::Add, 0.0)?,
            false => self.as_numbers(site)?,
        };
        // The sort moves the positions in every pass, so narrow ones are quicker.
        let position = if u32::try_from(self.row_len()).is_ok() {
            DType::U32
        } else {
            DType::I64
        };
        let positions = rows::argsort(
            self.stream(),
            keys.items()?,
            self.row_len(),
            super::rows::item_type(position),
        )?;
        self.with_items(site, positions, position)?
            .cast(site, DType::I64)
    }
}
